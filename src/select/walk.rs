//! Lists folders, as the project's ignore files say.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

use ignore::gitignore::Gitignore;

use crate::formats::project_root;
use crate::formats::rumour::Role;
use crate::formats::syntax::Syntax;
use crate::source::{Diagnostic, shown, working_directory};

const IGNORE_FILES: [&str; 2] = [".gitignore", ".ignore"];
const NEVER_ENTERED: [&str; 3] = [".git", ".seamtest", ".rumour"];

/// The entries of one folder that can matter, sorted. All paths are canonical.
#[derive(Default)]
pub struct Listing {
    pub documents: Vec<PathBuf>,
    pub env_files: Vec<PathBuf>,
    pub config_files: Vec<PathBuf>,
    folders: Vec<PathBuf>,
    hidden: usize,
    failure: Option<Diagnostic>,
}

pub struct Walker {
    /// They stand in for the root of files that are in no project.
    anchors: Vec<PathBuf>,
    roots: HashMap<PathBuf, Option<Arc<Path>>>,
    rules: HashMap<PathBuf, Vec<Rc<Gitignore>>>,
    listings: HashMap<PathBuf, Rc<Listing>>,
}

#[derive(Default)]
pub struct Walk {
    /// In the plain order of their paths.
    pub documents: Vec<PathBuf>,
    pub hidden: usize,
    pub failures: Vec<Diagnostic>,
}

impl Walker {
    pub fn new(named: &[PathBuf]) -> Self {
        let named = named.iter().flat_map(|path| if path.is_dir() { Some(&**path) } else { path.parent() });
        let home = dirs::home_dir();
        // A search that started this high up would read a whole disk.
        let here = Some(working_directory()).filter(|here| here.parent().is_some() && Some(*here) != home.as_deref());
        let anchors = here.into_iter().chain(named).map(Path::to_owned).collect();
        Self { anchors, roots: HashMap::new(), rules: HashMap::new(), listings: HashMap::new() }
    }

    /// Where searches upwards from `folder` end.
    pub fn root_of(&mut self, folder: &Path) -> Option<Arc<Path>> {
        if let Some(root) = self.roots.get(folder) {
            return root.clone();
        }
        let workspace = || folder.ancestors().filter(|above| above.join("workspace.env.toml").exists()).last();
        let anchor = || self.anchors.iter().find(|anchor| folder.starts_with(anchor)).map(PathBuf::as_path);
        let root = project_root(folder).or_else(|| workspace().into_iter().chain(anchor()).min()).map(Arc::from);
        self.roots.insert(folder.to_owned(), root.clone());
        root
    }

    /// `folder` and those above it, up to its root.
    pub fn upwards<'a>(&mut self, folder: &'a Path) -> Vec<&'a Path> {
        let root = self.root_of(folder).unwrap_or_else(|| folder.into());
        folder.ancestors().take_while(|above| above.starts_with(&root)).collect()
    }

    pub fn walk(&mut self, folder: &Path) -> Walk {
        let mut walk = Walk::default();
        let mut unvisited = vec![folder.to_owned()];
        let mut seen = HashSet::from([folder.to_owned()]);
        while let Some(next) = unvisited.pop() {
            let listing = self.list(&next);
            walk.documents.extend_from_slice(&listing.documents);
            walk.hidden += listing.hidden;
            walk.failures.extend(listing.failure.clone());
            // A link to a folder further up would widen the selection.
            for below in listing.folders.iter().filter(|below| !folder.starts_with(below)) {
                if seen.insert(below.clone()) {
                    unvisited.push(below.clone());
                }
            }
        }
        walk.documents.sort_by(|left, right| left.as_os_str().cmp(right.as_os_str()));
        walk.documents.dedup();
        walk
    }

    pub fn list(&mut self, folder: &Path) -> Rc<Listing> {
        if let Some(listing) = self.listings.get(folder) {
            return listing.clone();
        }
        let listing = Rc::new(self.read(folder).unwrap_or_else(|cause| {
            let failure = Diagnostic::error(format!("cannot read the folder {}: {cause}", shown(folder)));
            Listing { failure: Some(failure), ..Listing::default() }
        }));
        self.listings.insert(folder.to_owned(), listing.clone());
        listing
    }

    fn read(&mut self, folder: &Path) -> std::io::Result<Listing> {
        let rules: Vec<_> = self.upwards(folder).into_iter().flat_map(|above| self.rules_in(above)).collect();
        let mut listing = Listing::default();
        for entry in std::fs::read_dir(folder)? {
            let entry = entry?;
            let written = entry.path();
            let kind = entry.file_type()?;
            let path =
                if kind.is_symlink() { written.canonicalize().unwrap_or(written.clone()) } else { written.clone() };
            let is_folder = kind.is_dir() || (kind.is_symlink() && path.is_dir());
            let is_ignored = || {
                let mut verdicts = rules.iter().map(|rules| rules.matched(&written, is_folder));
                verdicts.find(|verdict| !verdict.is_none()).is_some_and(|verdict| verdict.is_ignore())
            };
            match Role::of(&written) {
                _ if is_folder && NEVER_ENTERED.iter().any(|name| entry.file_name() == *name) => {}
                // A link that leads nowhere may have been a test. Emacs marks an open file with one.
                _ if entry.file_name().as_encoded_bytes().starts_with(b".#") => {}
                _ if !(is_folder || kind.is_file() || path.is_file() || !path.exists()) => {}
                Some(Role::Variables) if !is_folder => listing.env_files.push(path),
                Some(Role::Config) if !is_folder => listing.config_files.push(path),
                _ if !is_folder && Syntax::of(&path).is_none() => {}
                _ if is_ignored() => listing.hidden += 1,
                _ if is_folder => listing.folders.push(path),
                _ => listing.documents.push(path),
            }
        }
        listing.documents.sort_by(|left, right| left.as_os_str().cmp(right.as_os_str()));
        listing.config_files.sort();
        listing.env_files.sort_by_key(|path| {
            (!path.ends_with("workspace.env.toml"), path.ends_with("folder.env.toml"), path.clone())
        });
        Ok(listing)
    }

    /// The strongest first.
    fn rules_in(&mut self, folder: &Path) -> Vec<Rc<Gitignore>> {
        let read = || {
            let files = IGNORE_FILES.iter().rev().map(|name| folder.join(name)).filter(|file| file.is_file());
            files.map(|file| Rc::new(Gitignore::new(file).0)).collect()
        };
        self.rules.entry(folder.to_owned()).or_insert_with(read).clone()
    }
}
