//! Resources that go into the store or come from it, and so inherit nothing from folders.

use std::path::PathBuf;

use itertools::Itertools;

use super::file_cache::FileCache;
use super::{Selection, SelectionRequest, Selector, canonical};
use crate::formats::reading::Reading;
use crate::formats::resource::{Definition, Resource};
use crate::formats::rumour::Role;
use crate::model::Kind;
use crate::source::{Diagnostic, shown};

/// Every resource in these files and folders that can be stored, which Rumour's and files of steps cannot.
pub fn read_all(paths: &[PathBuf], reading: Reading) -> (Vec<Resource>, Vec<Diagnostic>) {
    let (paths, mut problems) = canonical(paths);
    let mut file_cache = FileCache::new(&paths, reading);
    let mut found = Vec::new();
    for path in &paths {
        found.extend(file_cache.at(path));
    }
    found.retain(|resource| Role::of(&resource.span.source.path).is_none() && resource.kind() != Kind::Steps);
    let resources: Vec<_> =
        found.into_iter().unique_by(|resource| (resource.span.source.path.clone(), resource.span.range())).collect();
    problems.append(&mut file_cache.problems);
    for duplicate in resources.iter().duplicates_by(|resource| &resource.identity.id) {
        problems.push(duplicate.span.error(format!(
            "another {} has the name `{}` too",
            duplicate.kind().noun(),
            duplicate.identity.name
        )));
    }
    if resources.is_empty() && problems.is_empty() {
        let named = paths.iter().map(|path| shown(path)).join(", ");
        problems.push(Diagnostic::error(format!("there is no YAML or JSON resource in {named}")));
    }
    (resources, problems)
}

/// `subject` is the suite that selected `tests`, or the one test.
pub fn select_stored(
    subject: &Resource,
    tests: &[Resource],
    environment: &Resource,
    request: &SelectionRequest,
) -> Selection {
    let mut selector = Selector::new(request, &[], Vec::new());
    selector.environment = environment.environment().cloned();
    selector.inherits = false;
    for test in tests {
        selector.expansion.add(&mut selector.file_cache, test);
    }
    if let Definition::Suite(suite) = &subject.definition {
        selector.expansion.put_under(suite);
    }
    selector.finish(subject.identity.clone(), &[])
}
