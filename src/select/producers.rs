//! Adds the requests that the selected ones get their variables from.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use super::file_cache::FileCache;
use super::{SelectedTest, Selector};
use crate::formats::resource::Resource;
use crate::model::Reference;

/// For each folder that was searched, the first request below it that sets a variable without reading it.
#[derive(Default)]
struct Index(HashMap<PathBuf, HashMap<String, Resource>>);

/// The selected tests, while producers are being added to them.
struct Growing<'a> {
    tests: &'a mut Vec<SelectedTest>,
    index_by_place: HashMap<usize, usize>,
    /// The variables that some test sets without reading them.
    produced: HashSet<String>,
}

pub fn pull_in(selector: &mut Selector, selected_tests: &mut Vec<SelectedTest>) {
    let mut index = Index::default();
    let mut growing = Growing {
        index_by_place: selected_tests.iter().enumerate().map(|(index, selected)| (selected.place, index)).collect(),
        produced: selected_tests.iter().flat_map(SelectedTest::sources).cloned().collect(),
        tests: selected_tests,
    };
    let mut next = 0;
    while let Some(selected) = growing.tests.get(next).cloned() {
        let mut needs = Vec::new();
        for file in selected.member.dependencies.iter().flat_map(|dependencies| &dependencies.producers) {
            if let Some(producer) = declared(&mut selector.file_cache, selected.folder(), file)
                && let Some(added) = growing.add(selector, &producer)
            {
                needs.push(added);
            }
        }
        for used in selected.uses.iter().filter(|used| !used.has_value) {
            if !growing.produced.contains(&used.name)
                && let Some(producer) = index.nearest(&mut selector.file_cache, selected.folder(), &used.name)
            {
                growing.add(selector, &producer);
            }
        }
        growing.tests[next].needs = needs;
        next += 1;
    }
}

impl Growing<'_> {
    /// Gives the producer's index among the tests, whether it is new or not.
    fn add(&mut self, selector: &mut Selector, producer: &Resource) -> Option<usize> {
        let place = selector.expansion.add(&mut selector.file_cache, producer)?;
        if let Some(&known) = self.index_by_place.get(&place) {
            return Some(known);
        }
        // Naming it reports its problems.
        selector.file_cache.named(&producer.span.source.path);
        let added = selector.selected_test(place);
        let index = self.tests.len();
        self.produced.extend(added.sources().cloned());
        self.index_by_place.insert(place, index);
        self.tests.push(added);
        Some(index)
    }
}

/// The producer that a test names: by its path, or else by its file name in the nearest folder.
fn declared(file_cache: &mut FileCache, folder: &Path, file: &Reference) -> Option<Resource> {
    let path = folder.join(&file.name).canonicalize().ok().or_else(|| {
        let mut upwards = file_cache.walker.upwards(folder).into_iter();
        upwards.find_map(|above| {
            file_cache.walker.walk(above).documents.into_iter().find(|path| path.ends_with(&file.name))
        })
    });
    let Some(path) = path else {
        file_cache.problems.push(file.span.error(format!("there is no request file `{}`", file.name)));
        return None;
    };
    let producer = file_cache.named(&path).iter().find(|resource| resource.test().is_some()).cloned();
    if producer.is_none() && !file_cache.is_broken(&path) {
        file_cache.problems.push(file.span.error(format!("`{}` is not a request", file.name)));
    }
    producer
}

impl Index {
    fn nearest(&mut self, file_cache: &mut FileCache, folder: &Path, name: &str) -> Option<Resource> {
        for above in file_cache.walker.upwards(folder) {
            let producers =
                self.0.entry(above.to_owned()).or_insert_with(|| Self::of(file_cache.requests_below(above)));
            if let Some(producer) = producers.get(name) {
                return Some(producer.clone());
            }
        }
        None
    }

    fn of(resources: Vec<Resource>) -> HashMap<String, Resource> {
        let mut first = HashMap::new();
        for (resource, test) in resources.iter().flat_map(|resource| Some((resource, resource.test()?))) {
            for name in test.produces().filter(|name| !test.placeholders().any(|used| used.name == **name)) {
                first.entry(name.clone()).or_insert_with(|| resource.clone());
            }
        }
        first
    }
}
