//! Waits for a change to the project's files, those that its ignore files name left aside.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use itertools::Itertools;
use notify::{RecursiveMode, Watcher as _};
use tokio::sync::mpsc;

use super::runtime;
use crate::formats::project_root;
use crate::source::{Diagnostic, working_directory};

/// An editor saves a file in several steps.
const BURST: Duration = Duration::from_millis(50);

pub struct Watcher {
    roots: Vec<PathBuf>,
    /// The files as they were when the last run began.
    seen: Snapshot,
    /// Those that changed while it ran. If they do so again, the runs themselves write them.
    written: HashSet<PathBuf>,
}

type Snapshot = HashMap<PathBuf, (Option<SystemTime>, u64)>;

impl Watcher {
    pub fn new(paths: &[PathBuf]) -> Self {
        let named = paths
            .iter()
            .flat_map(|path| path.canonicalize())
            .chain(paths.is_empty().then(|| working_directory().to_owned()));
        let folder_of = |path: PathBuf| if path.is_dir() { path } else { path.with_file_name("") };
        let roots = named
            .map(folder_of)
            .map(|folder| project_root(&folder).map_or(folder.clone(), PathBuf::from))
            .unique()
            .collect();
        let mut watcher = Self { roots, seen: Snapshot::new(), written: HashSet::new() };
        watcher.seen = watcher.look(|_| {});
        watcher
    }

    /// Calls `on_guard` once no change can be missed any more. False when the wait was interrupted.
    pub fn next_change(&mut self, on_guard: impl FnOnce()) -> Result<bool, Diagnostic> {
        let (stirred, mut stirs) = mpsc::unbounded_channel();
        let on_event = move |event: notify::Result<notify::Event>| {
            if !event.is_ok_and(|event| event.kind.is_access()) {
                let _ = stirred.send(());
            }
        };
        let mut notifier = notify::recommended_watcher(on_event)
            .map_err(|cause| Diagnostic::error(format!("cannot watch the files: {cause}")))?;
        let mut look =
            |watcher: &Self| watcher.look(|folder| drop(notifier.watch(folder, RecursiveMode::NonRecursive)));
        let before = std::mem::take(&mut self.seen);
        self.seen = look(self);
        let changed: HashSet<_> = before
            .into_iter()
            .filter(|(path, state)| self.seen.get(path).is_some_and(|now| now != state))
            .map(|(path, _)| path)
            .collect();
        let was_edited = !changed.is_subset(&self.written);
        self.written = changed;
        if was_edited {
            return Ok(true);
        }
        runtime::block_on(1, async |mut interrupt| {
            on_guard();
            while tokio::select!(stir = stirs.recv() => stir.is_some(), _ = interrupt.changed() => false) {
                while tokio::time::timeout(BURST, stirs.recv()).await.is_ok() {}
                let now = look(self);
                if now != self.seen {
                    self.seen = now;
                    return true;
                }
            }
            false
        })
    }

    fn look(&self, mut visit_folder: impl FnMut(&std::path::Path)) -> Snapshot {
        let walk = |root| {
            ignore::WalkBuilder::new(root)
                .hidden(false)
                .require_git(false)
                .filter_entry(|entry| entry.file_name() != ".git")
                .build()
        };
        let mut snapshot = Snapshot::new();
        for (entry, facts) in
            self.roots.iter().flat_map(walk).flatten().flat_map(|entry| Some((entry.clone(), entry.metadata().ok()?)))
        {
            if facts.is_dir() {
                visit_folder(entry.path());
            } else {
                snapshot.insert(entry.into_path(), (facts.modified().ok(), facts.len()));
            }
        }
        snapshot
    }
}
