//! Reads each file once, and reports its problems once.

use std::collections::{HashMap, HashSet};
use std::path::{MAIN_SEPARATOR, Path, PathBuf};
use std::sync::Arc;

use rayon::prelude::*;

use super::walk::Walker;
use crate::formats::documents::read_documents;
use crate::formats::reading::Reading;
use crate::formats::recognise;
use crate::formats::resource::Resource;
use crate::formats::rumour::{self, Role};
use crate::formats::syntax::Syntax;
use crate::limits;
use crate::source::{Diagnostic, Source, shown};
use crate::template::Layer;

/// With fewer files, starting threads costs more than it saves.
const MANY_FILES: usize = 64;

pub struct FileCache {
    pub walker: Walker,
    pub reading: Reading,
    pub problems: Vec<Diagnostic>,
    /// How many paths the ignore files kept out of the walks.
    pub hidden: usize,
    files: HashMap<PathBuf, File>,
    walked: HashSet<PathBuf>,
}

#[derive(Default)]
struct File {
    resources: Arc<[Resource]>,
    /// Emptied when they are reported.
    problems: Vec<Diagnostic>,
    is_broken: bool,
}

impl FileCache {
    pub fn new(named: &[PathBuf], reading: Reading) -> Self {
        Self {
            walker: Walker::new(named),
            reading,
            problems: Vec::new(),
            hidden: 0,
            files: HashMap::new(),
            walked: HashSet::new(),
        }
    }

    /// The resources of a file that somebody asked for by its path.
    pub fn named(&mut self, path: &Path) -> Arc<[Resource]> {
        if self.files.get(path).is_none_or(|file| file.resources.is_empty() && !file.is_broken) {
            let file = read(path, self.root_of(path).as_deref(), true, self.reading);
            self.files.insert(path.to_owned(), file);
        }
        self.take(path)
    }

    /// Every resource of a file, or in and below a folder.
    pub fn at(&mut self, path: &Path) -> Vec<Resource> {
        if path.is_dir() { self.below(path) } else { self.named(path).to_vec() }
    }

    fn below(&mut self, folder: &Path) -> Vec<Resource> {
        let walk = self.walker.walk(folder);
        if self.walked.insert(folder.to_owned()) {
            self.hidden += walk.hidden;
            self.problems.extend(walk.failures);
        }
        self.resources_in(&walk.documents)
    }

    /// Rumour's requests in and below a folder. A file's problems are reported only once it is [named](Self::named).
    pub fn requests_below(&mut self, folder: &Path) -> Vec<Resource> {
        let mut paths = self.walker.walk(folder).documents;
        paths.retain(|path| Role::of(path) == Some(Role::Request));
        self.load(&paths);
        paths.iter().flat_map(|path| self.files.get(path)).flat_map(|file| file.resources.iter().cloned()).collect()
    }

    /// The resources of those among `paths` that may hold an environment.
    pub fn resources_with_environments(&mut self, paths: &[PathBuf]) -> Vec<Resource> {
        let may_hold_one = |path: &&PathBuf| match self.files.get(*path) {
            _ if Role::of(path).is_some() => false,
            Some(file) if !file.is_broken => file.resources.iter().any(|resource| resource.environment().is_some()),
            _ => {
                Source::read(path, &limits::FILE_SIZE).is_ok_and(|source| recognise::may_hold_environment(&source.text))
            }
        };
        let paths: Vec<_> = paths.iter().filter(may_hold_one).cloned().collect();
        self.resources_in(&paths)
    }

    /// What was read from a file already.
    pub fn known(&self, path: &Path) -> Arc<[Resource]> {
        self.files.get(path).map(|file| file.resources.clone()).unwrap_or_default()
    }

    pub fn is_broken(&self, path: &Path) -> bool {
        self.files.get(path).is_some_and(|file| file.is_broken)
    }

    pub fn declared_secrets(&self) -> Vec<Layer> {
        let layers = self.files.values().flat_map(|file| file.resources.iter()).map(Resource::variables);
        layers.filter(|layer| layer.values().any(|variable| variable.secret)).cloned().collect()
    }

    pub fn has_errors(&self) -> bool {
        self.problems.iter().any(Diagnostic::is_error)
    }

    pub fn source(&mut self, path: &Path) -> Option<Arc<Source>> {
        self.report_error(Source::read(path, &limits::FILE_SIZE))
    }

    /// Adds an error to the problems, so that loading can go on.
    pub fn report_error<T>(&mut self, result: Result<T, Diagnostic>) -> Option<T> {
        match result {
            Ok(value) => Some(value),
            Err(problem) => {
                self.problems.push(problem);
                None
            }
        }
    }

    /// Reads these files, and reports their problems.
    fn resources_in(&mut self, paths: &[PathBuf]) -> Vec<Resource> {
        self.load(paths);
        let mut resources = Vec::new();
        for path in paths {
            resources.extend_from_slice(&self.take(path));
        }
        resources
    }

    fn load(&mut self, paths: &[PathBuf]) {
        let unread: Vec<_> = paths.iter().filter(|path| !self.files.contains_key(*path)).collect();
        let unread: Vec<_> = unread.into_iter().map(|path| (path, self.root_of(path))).collect();
        let reading = self.reading;
        let load = |(path, root): &(&PathBuf, Option<Arc<Path>>)| {
            ((*path).clone(), read(path, root.as_deref(), false, reading))
        };
        if unread.len() < MANY_FILES {
            self.files.extend(unread.iter().map(load));
        } else {
            self.files.par_extend(unread.par_iter().map(load));
        }
    }

    fn take(&mut self, path: &Path) -> Arc<[Resource]> {
        let Some(file) = self.files.get_mut(path) else { return Arc::default() };
        self.problems.append(&mut file.problems);
        file.resources.clone()
    }

    fn root_of(&mut self, file: &Path) -> Option<Arc<Path>> {
        self.walker.root_of(file.parent()?)
    }
}

/// The file's path in the project at `root`.
fn name_of(path: &Path, root: Option<&Path>) -> String {
    root.and_then(|root| Some(path.strip_prefix(root).ok()?.display().to_string().replace(MAIN_SEPARATOR, "/")))
        .unwrap_or_else(|| shown(path))
}

fn read(path: &Path, root: Option<&Path>, named: bool, reading: Reading) -> File {
    let name = &name_of(path, root);
    let refusal = |why: &str| (Vec::new(), vec![Diagnostic::error(format!("{} {why}", shown(path)))]);
    let (resources, problems) = match (Syntax::of(path), Role::of(path)) {
        (None, _) => refusal("is not a .yaml, .yml, .json or .toml file"),
        (_, Some(Role::Variables | Role::Config)) => refusal("holds settings for requests, and is not one itself"),
        (Some(syntax), role) => match Source::read(path, &limits::FILE_SIZE) {
            Ok(source) if role.is_some() => rumour::read(&source, name, named, reading),
            Ok(source) => read_documents(&source, syntax, name, named, reading),
            Err(problem) if named || may_be_ours(path) => (Vec::new(), vec![problem]),
            Err(_) => Default::default(),
        },
    };
    File { is_broken: problems.iter().any(Diagnostic::is_error), resources: resources.into(), problems }
}

/// For a file that cannot be read as text. One that cannot be opened at all could hold a test.
fn may_be_ours(path: &Path) -> bool {
    use std::io::Read;
    let mut start = Vec::new();
    let Ok(file) = std::fs::File::open(path) else { return true };
    let read = file.take(64 << 10).read_to_end(&mut start);
    read.is_err() || recognise::has_our_line(&String::from_utf8_lossy(&start))
}
