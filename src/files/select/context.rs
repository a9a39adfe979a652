//! What a test gets from the folders above it: variables, headers and an environment.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

use super::library::Library;
use crate::files::resource::Resource;
use crate::files::rumour;
use crate::model::{Environment, Pairs};
use crate::source::{Diagnostic, listing, shown};
use crate::template::Layer;

/// From the root down to one folder.
#[derive(Clone, Default)]
pub struct Inherited {
    pub env_files: Vec<Layer>,
    pub config_variables: Vec<Layer>,
    /// The nearest file's come first.
    pub headers: Pairs,
    pub parallel: bool,
}

#[derive(Default)]
pub struct Context {
    inherited: HashMap<PathBuf, Rc<Inherited>>,
    environments: HashMap<PathBuf, Option<Arc<Environment>>>,
    own_environments: HashMap<PathBuf, Option<Arc<Environment>>>,
}

impl Context {
    /// The environment that a file declares beside its tests.
    pub fn own_environment(&mut self, library: &mut Library, file: &Path) -> Option<Arc<Environment>> {
        let known = self.own_environments.entry(file.to_owned());
        known.or_insert_with(|| chosen_among(&library.known(file), &mut library.problems)).clone()
    }

    pub fn inherited(&mut self, library: &mut Library, folder: &Path) -> Rc<Inherited> {
        if let Some(known) = self.inherited.get(folder) {
            return known.clone();
        }
        let mut so_far = Rc::<Inherited>::default();
        for above in library.walker.upwards(folder).into_iter().rev() {
            let known = self.inherited.entry(above.to_owned());
            so_far = known.or_insert_with(|| Rc::new(so_far.with_files_in(library, above))).clone();
        }
        so_far
    }

    /// The environment in `folder`, or in the nearest folder above it that has any.
    pub fn environment(&mut self, library: &mut Library, folder: &Path) -> Option<Arc<Environment>> {
        if let Some(known) = self.environments.get(folder) {
            return known.clone();
        }
        let listing = library.walker.list(folder);
        let here = chosen_among(&library.near_environments(&listing.documents), &mut library.problems);
        let found = here.or_else(|| {
            let parent = *library.walker.upwards(folder).get(1)?;
            self.environment(library, parent)
        });
        self.environments.insert(folder.to_owned(), found.clone());
        found
    }
}

impl Inherited {
    fn with_files_in(&self, library: &mut Library, folder: &Path) -> Self {
        let (mut inherited, listing) = (self.clone(), library.walker.list(folder));
        for path in &listing.env_files {
            inherited.env_files.extend(env_file(library, path));
        }
        for path in &listing.config_files {
            let Some(source) = library.source(path) else { continue };
            let mut config = rumour::read_config(&source, library.reading, &mut library.problems);
            inherited.config_variables.push(config.variables);
            inherited.parallel |= config.parallel;
            config.headers.fall_back_on(&inherited.headers);
            inherited.headers = config.headers;
        }
        inherited
    }
}

pub fn env_file(library: &mut Library, path: &Path) -> Option<Layer> {
    Some(rumour::read_variables(&library.source(path)?, &mut library.problems))
}

/// The environment that `--env` means: a file's, or one of that name in or above `folder`, or anywhere in the project.
pub fn named_environment(
    library: &mut Library,
    wanted: &str,
    folder: &Path,
) -> Result<Arc<Environment>, Option<Diagnostic>> {
    let path = Path::new(wanted).canonicalize();
    if let Some(path) = path.ok().filter(|path| path.is_file()) {
        return match environments_among(&library.named(&path)) {
            found if !found.is_empty() => choose(&found).map_err(Some),
            _ if library.is_broken(&path) => Err(None),
            _ => Err(Some(Diagnostic::error(format!("there is no environment in {wanted}")))),
        };
    }
    let upwards = library.walker.upwards(folder);
    let mut known = Vec::new();
    // Each folder above by itself, and then all that is below the topmost.
    for above in upwards.iter().map(Some).chain([None]) {
        let documents = match above {
            Some(above) => library.walker.list(above).documents.clone(),
            None => library.walker.walk(upwards.last().unwrap_or(&folder)).documents,
        };
        known = environments_among(&library.near_environments(&documents));
        let named: Vec<_> = known.iter().filter(|environment| environment.identity.name == wanted).cloned().collect();
        if !named.is_empty() {
            return choose(&named).map_err(Some);
        }
    }
    let problem = Diagnostic::error(format!("`{wanted}` is neither a file nor the name of an environment"));
    Err(Some(problem.suggest(wanted, known.iter().map(|environment| &environment.identity.name))))
}

pub fn environments_among(resources: &[Resource]) -> Vec<Arc<Environment>> {
    resources.iter().flat_map(Resource::environment).cloned().collect()
}

/// `None` if there is no environment. After a tie the run does not start, so any will do.
pub fn chosen_among(resources: &[Resource], problems: &mut Vec<Diagnostic>) -> Option<Arc<Environment>> {
    let candidates = Some(environments_among(resources)).filter(|found| !found.is_empty())?;
    Some(choose(&candidates).unwrap_or_else(|tie| {
        if !problems.iter().any(|known| known.message == tie.message) {
            problems.push(tie);
        }
        Arc::new(Environment::none())
    }))
}

fn choose(candidates: &[Arc<Environment>]) -> Result<Arc<Environment>, Diagnostic> {
    let defaults: Vec<_> = candidates.iter().filter(|environment| environment.is_default).collect();
    match (candidates, defaults.as_slice()) {
        ([only], _) | (_, &[only]) => Ok(only.clone()),
        _ => {
            let names = candidates.iter().map(|it| format!("{} ({})", it.identity.name, shown(&it.span.source.path)));
            let problem = Diagnostic::error(format!("more than one environment could be meant: {}", listing(names)));
            Err(problem.help("choose with --env, or mark one with `default: true`"))
        }
    }
}
