//! What a test gets from the folders above it: variables, headers and an environment.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

use super::file_cache::FileCache;
use crate::formats::resource::Resource;
use crate::formats::rumour;
use crate::model::{Environment, Pairs};
use crate::source::{Diagnostic, listing};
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
    pub fn own_environment(&mut self, file_cache: &mut FileCache, file: &Path) -> Option<Arc<Environment>> {
        let resources = file_cache.known(file);
        // A file of many tests is searched once. For a file of one, the search costs less than keeping its result.
        if resources.len() == 1 {
            return chosen_among(&resources, &mut file_cache.problems);
        }
        let choose = || chosen_among(&resources, &mut file_cache.problems);
        self.own_environments.entry(file.to_owned()).or_insert_with(choose).clone()
    }

    pub fn inherited(&mut self, file_cache: &mut FileCache, folder: &Path) -> Rc<Inherited> {
        if let Some(known) = self.inherited.get(folder) {
            return known.clone();
        }
        let mut so_far = Rc::<Inherited>::default();
        for above in file_cache.walker.upwards(folder).into_iter().rev() {
            if let Some(known) = self.inherited.get(above) {
                so_far = known.clone();
            } else {
                so_far = Rc::new(so_far.with_files_in(file_cache, above));
                self.inherited.insert(above.to_owned(), so_far.clone());
            }
        }
        so_far
    }

    /// The environment in `folder`, or in the nearest folder above it that has any.
    pub fn environment(&mut self, file_cache: &mut FileCache, folder: &Path) -> Option<Arc<Environment>> {
        if let Some(known) = self.environments.get(folder) {
            return known.clone();
        }
        let listing = file_cache.walker.list(folder);
        let mut found =
            chosen_among(&file_cache.resources_with_environments(&listing.documents), &mut file_cache.problems);
        if found.is_none()
            && let Some(parent) = file_cache.walker.upwards(folder).get(1)
        {
            found = self.environment(file_cache, parent);
        }
        self.environments.insert(folder.to_owned(), found.clone());
        found
    }
}

impl Inherited {
    fn with_files_in(&self, file_cache: &mut FileCache, folder: &Path) -> Self {
        let mut inherited = self.clone();
        let listing = file_cache.walker.list(folder);
        for path in &listing.env_files {
            inherited.env_files.extend(env_file(file_cache, path));
        }
        for path in &listing.config_files {
            let Some(source) = file_cache.source(path) else { continue };
            let mut config = rumour::read_config(&source, file_cache.reading, &mut file_cache.problems);
            inherited.config_variables.push(config.variables);
            inherited.parallel |= config.parallel;
            config.headers.fall_back_on(&inherited.headers);
            inherited.headers = config.headers;
        }
        inherited
    }
}

pub fn env_file(file_cache: &mut FileCache, path: &Path) -> Option<Layer> {
    Some(rumour::read_variables(&file_cache.source(path)?, &mut file_cache.problems))
}

/// The environment that `--env` means: a file's, or one of that name in or above `folder`, or anywhere in the project.
///
/// An error of `None` means that the file's own problems have been reported.
pub fn named_environment(
    file_cache: &mut FileCache,
    wanted: &str,
    folder: &Path,
) -> Result<Arc<Environment>, Option<Diagnostic>> {
    let path = Path::new(wanted).canonicalize();
    if let Some(path) = path.ok().filter(|path| path.is_file()) {
        return match environments_among(&file_cache.named(&path)) {
            found if !found.is_empty() => choose(&found).map_err(Some),
            _ if file_cache.is_broken(&path) => Err(None),
            _ => Err(Some(Diagnostic::error(format!("there is no environment in {wanted}")))),
        };
    }
    let upwards = file_cache.walker.upwards(folder);
    let mut known = Vec::new();
    // Each folder above by itself, and then all that is below the topmost.
    for above in upwards.iter().map(Some).chain([None]) {
        let documents = match above {
            Some(above) => file_cache.walker.list(above).documents.clone(),
            None => file_cache.walker.walk(upwards.last().unwrap_or(&folder)).documents,
        };
        known = environments_among(&file_cache.resources_with_environments(&documents));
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

/// `None` if there is no environment. A tie is reported and stops the run, so an empty environment stands in.
pub fn chosen_among(resources: &[Resource], problems: &mut Vec<Diagnostic>) -> Option<Arc<Environment>> {
    let candidates = environments_among(resources);
    if candidates.is_empty() {
        return None;
    }
    match choose(&candidates) {
        Ok(chosen) => Some(chosen),
        Err(tie) => {
            if !problems.iter().any(|known| known.message == tie.message) {
                problems.push(tie);
            }
            Some(Arc::new(Environment::none()))
        }
    }
}

fn choose(candidates: &[Arc<Environment>]) -> Result<Arc<Environment>, Diagnostic> {
    let defaults: Vec<_> = candidates.iter().filter(|environment| environment.is_default).collect();
    match (candidates, defaults.as_slice()) {
        ([only], _) | (_, &[only]) => Ok(only.clone()),
        _ => {
            let names = candidates
                .iter()
                .map(|candidate| format!("{} ({})", candidate.identity.name, candidate.span.source.shown_path()));
            let problem = Diagnostic::error(format!("more than one environment could be meant: {}", listing(names)));
            Err(problem.help("choose with --env, or mark one with `default: true`"))
        }
    }
}
