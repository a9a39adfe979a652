//! Adds the requests that the selected ones get their variables from.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use super::file_cache::FileCache;
use super::{SelectedTest, Selector};
use crate::files::resource::Resource;
use crate::model::Reference;

/// For each folder that was searched, the first request below it that sets a variable without reading it.
#[derive(Default)]
struct Index(HashMap<PathBuf, HashMap<String, Resource>>);

pub fn pull_in(selector: &mut Selector, entries: &mut Vec<SelectedTest>) {
    let mut index = Index::default();
    let mut produced: HashSet<String> = entries.iter().flat_map(SelectedTest::sources).cloned().collect();
    let mut by_place: HashMap<usize, usize> =
        entries.iter().enumerate().map(|(index, entry)| (entry.place, index)).collect();
    let mut next = 0;
    while let Some(entry) = entries.get(next).cloned() {
        let mut add = |selector: &mut Selector, producer: &Resource, produced: &mut HashSet<String>| {
            let place = selector.expansion.add(&mut selector.file_cache, producer)?;
            Some(*by_place.entry(place).or_insert_with(|| {
                // Naming it reports its problems.
                selector.file_cache.named(&producer.span.source.path);
                let pulled = selector.entry(place);
                produced.extend(pulled.sources().cloned());
                entries.push(pulled);
                entries.len() - 1
            }))
        };
        let mut needs = Vec::new();
        for file in entry.member.dependencies.iter().flat_map(|dependencies| &dependencies.producers) {
            let producer = declared(&mut selector.file_cache, entry.folder(), file);
            needs.extend(producer.and_then(|producer| add(selector, &producer, &mut produced)));
        }
        for used in entry.uses.iter().filter(|used| !used.has_value) {
            if !produced.contains(&used.name)
                && let Some(producer) = index.nearest(&mut selector.file_cache, entry.folder(), &used.name)
            {
                add(selector, &producer, &mut produced);
            }
        }
        entries[next].needs = needs;
        next += 1;
    }
}

/// The request that `[[dependencies]]` names: by its path, or else by its file name in the nearest folder.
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
    file_cache.named(&path).iter().find(|resource| resource.test().is_some()).cloned()
}

impl Index {
    fn nearest(&mut self, file_cache: &mut FileCache, folder: &Path, name: &str) -> Option<Resource> {
        file_cache.walker.upwards(folder).into_iter().find_map(|above| {
            self.0
                .entry(above.to_owned())
                .or_insert_with(|| Self::of(file_cache.glance_below(above)))
                .get(name)
                .cloned()
        })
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
