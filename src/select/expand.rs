//! Turns paths into a list of tests. Suites nest to any depth, so nothing here recurses.

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use indexmap::IndexMap;

use super::file_cache::FileCache;
use crate::formats::resource::{Definition, Dependencies, Resource, Suite};
use crate::model::{Identity, SuiteMembers, Test};
use crate::source::{Diagnostic, Span};
use crate::template::{Layer, root_of};

#[derive(Clone)]
pub struct Member {
    pub test: Arc<Test>,
    pub dependencies: Option<Arc<Dependencies>>,
    /// Those of the suite that was named, merged with those of its nested suites.
    pub suite_variables: Layer,
    pub link: Option<Link>,
}

/// A place in an ordered suite. The tests of a folder or an unordered suite in it share one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Link {
    pub chain: usize,
    pub step: usize,
    pub shares_cookies: bool,
}

#[derive(Default)]
pub struct Expansion {
    /// Each test once, where it was first mentioned. Its index is its place.
    pub members: Vec<Member>,
    pub suites: Vec<SuiteMembers>,
    /// The suites that were named on the command line.
    pub named_suites: Vec<Identity>,
    places: HashMap<*const Test, usize>,
    expanded: HashMap<*const Suite, Expanded>,
    links: usize,
}

struct Expanded {
    places: Vec<Range<usize>>,
    nested: Vec<Arc<Suite>>,
}

/// A suite whose entries are being gone through.
struct OpenSuite {
    suite: Arc<Suite>,
    file: String,
    /// The last first. An entry is what one path or the selectors stand for.
    entries: Vec<(Span, Vec<Resource>)>,
    /// What is left of the current entry, the last first.
    current: Vec<Resource>,
    mention: Span,
    link: Option<Link>,
    so_far: Expanded,
}

impl Expansion {
    /// False if the path has no test and no suite.
    pub fn add_path(&mut self, file_cache: &mut FileCache, path: &Path) -> bool {
        let resources = resources_at(file_cache, path);
        for resource in &resources {
            if matches!(resource.definition, Definition::Suite(_)) {
                self.named_suites.push(resource.identity.clone());
            }
            self.add(file_cache, resource);
        }
        !resources.is_empty()
    }

    pub fn add(&mut self, file_cache: &mut FileCache, resource: &Resource) -> Option<usize> {
        match &resource.definition {
            Definition::Test(test, dependencies) => return Some(self.place(test, dependencies, None)),
            Definition::Suite(suite) if !self.expanded.contains_key(&Arc::as_ptr(suite)) => {
                let first = self.members.len();
                let root = OpenSuite::new(file_cache, resource, suite, None);
                self.expand(file_cache, root);
                let variables = self.merged_variables(suite);
                let places = self.expanded.get(&Arc::as_ptr(suite)).into_iter().flat_map(|found| found.places.clone());
                let mut earlier = places.flatten().take_while(|place| *place < first).map(|place| &self.members[place]);
                file_cache.problems.extend(earlier.find_map(|member| unused_value(member, &variables, resource)));
                for member in &mut self.members[first..] {
                    member.suite_variables = variables.clone();
                }
            }
            _ => {}
        }
        None
    }

    /// Makes all members so far those of `suite`, whose selectors were resolved elsewhere.
    pub fn put_under(&mut self, suite: &Suite) {
        for (step, member) in self.members.iter_mut().enumerate() {
            member.suite_variables = suite.variables.clone();
            member.link = suite.ordered.then_some(Link { chain: 1, step, shares_cookies: suite.shares_cookies });
        }
    }

    fn place(&mut self, test: &Arc<Test>, dependencies: &Option<Arc<Dependencies>>, link: Option<Link>) -> usize {
        let next = self.members.len();
        let place = *self.places.entry(Arc::as_ptr(test)).or_insert(next);
        if place == next {
            self.members.push(Member {
                test: test.clone(),
                dependencies: dependencies.clone(),
                suite_variables: Layer::default(),
                link,
            });
        }
        place
    }

    fn expand(&mut self, file_cache: &mut FileCache, root: OpenSuite) {
        let mut open = HashSet::from([Arc::as_ptr(&root.suite)]);
        let mut stack = vec![root];
        while let Some(top) = stack.last_mut() {
            let Some(resource) = self.next_in(top) else {
                let Some(done) = stack.pop() else { break };
                open.remove(&Arc::as_ptr(&done.suite));
                let places = self.close(done);
                if let Some(parent) = stack.last_mut() {
                    parent.so_far.places.extend_from_slice(&places);
                }
                continue;
            };
            match &resource.definition {
                Definition::Test(test, dependencies) => {
                    let place = self.place(test, dependencies, top.link);
                    top.so_far.places.push(place..place + 1);
                }
                Definition::Suite(suite) if open.contains(&Arc::as_ptr(suite)) => {
                    file_cache.problems.push(cycle(&stack, suite))
                }
                Definition::Suite(suite) => {
                    top.so_far.nested.push(suite.clone());
                    if let Some(known) = self.expanded.get(&Arc::as_ptr(suite)) {
                        top.so_far.places.extend_from_slice(&known.places);
                    } else {
                        let nested = OpenSuite::new(file_cache, &resource, suite, top.link);
                        open.insert(Arc::as_ptr(suite));
                        stack.push(nested);
                    }
                }
                Definition::Environment(_) | Definition::Steps(_) => {}
            }
        }
    }

    fn next_in(&mut self, open: &mut OpenSuite) -> Option<Resource> {
        while open.current.is_empty() {
            let (mention, resources) = open.entries.pop()?;
            open.mention = mention;
            open.current = resources;
            open.current.reverse();
            if open.suite.ordered {
                self.links += 1;
                open.link = Some(Link {
                    chain: open.link.map_or(self.links, |link| link.chain),
                    step: self.links,
                    shares_cookies: open.suite.shares_cookies || open.link.is_some_and(|link| link.shares_cookies),
                });
            }
        }
        open.current.pop()
    }

    fn close(&mut self, OpenSuite { suite, file, mut so_far, .. }: OpenSuite) -> Vec<Range<usize>> {
        so_far.places = joined(so_far.places);
        let places = so_far.places.clone();
        self.suites.push(SuiteMembers { file, places: places.clone() });
        self.expanded.insert(Arc::as_ptr(&suite), so_far);
        places
    }

    /// The last suite to be mentioned wins. Going backwards, that is the first one met, so each is visited once.
    fn merged_variables(&self, root: &Arc<Suite>) -> Layer {
        let mut merged = IndexMap::new();
        let mut seen = HashSet::new();
        let mut stack = vec![(root, false)];
        while let Some((suite, is_on_the_way_out)) = stack.pop() {
            if is_on_the_way_out {
                for (name, variable) in suite.variables.iter() {
                    merged.entry(name.clone()).or_insert_with(|| variable.clone());
                }
            } else if seen.insert(Arc::as_ptr(suite)) {
                stack.push((suite, true));
                let nested = self.expanded.get(&Arc::as_ptr(suite)).into_iter().flat_map(|expanded| &expanded.nested);
                stack.extend(nested.map(|nested| (nested, false)));
            }
        }
        Arc::new(merged)
    }
}

/// A test runs once, so one that was mentioned before `suite` does not get its `variables`.
fn unused_value(member: &Member, variables: &Layer, suite: &Resource) -> Option<Diagnostic> {
    let value_in = |layer: &Layer, name: &str| layer.get(name).map(|variable| variable.value.as_written());
    let differs = |name: &&str| {
        variables.contains_key(*name) && value_in(variables, name) != value_in(&member.suite_variables, name)
    };
    let name = member.test.placeholders().map(|used| root_of(&used.name)).find(differs)?;
    let test = &member.test.identity.name;
    let problem =
        suite.span.error(format!("{test} was mentioned earlier, and does not run with this suite's `{name}`"));
    Some(problem.help("run this suite on its own").into_warning())
}

impl OpenSuite {
    fn new(file_cache: &mut FileCache, resource: &Resource, suite: &Arc<Suite>, link: Option<Link>) -> Self {
        let mut entries = entries_of(file_cache, resource, suite);
        entries.reverse();
        Self {
            suite: suite.clone(),
            file: resource.span.source.shown_path().to_owned(),
            entries,
            current: Vec::new(),
            mention: resource.span.clone(),
            link,
            so_far: Expanded { places: Vec::new(), nested: Vec::new() },
        }
    }
}

/// Sorts the ranges, and joins those that touch or overlap.
fn joined(mut ranges: Vec<Range<usize>>) -> Vec<Range<usize>> {
    ranges.sort_by_key(|range| range.start);
    let mut joined: Vec<Range<usize>> = Vec::new();
    for range in ranges {
        match joined.last_mut() {
            Some(last) if range.start <= last.end => last.end = last.end.max(range.end),
            _ => joined.push(range),
        }
    }
    joined
}

/// A folder stands for its tests. A file stands for its suites, or else for its tests.
fn resources_at(file_cache: &mut FileCache, path: &Path) -> Vec<Resource> {
    let is_folder = path.is_dir();
    let mut resources = file_cache.at(path);
    let is_suite = |resource: &Resource| matches!(resource.definition, Definition::Suite(_));
    let wants_suites = !is_folder && resources.iter().any(is_suite);
    resources.retain(|resource| if wants_suites { is_suite(resource) } else { resource.test().is_some() });
    resources
}

fn entries_of(file_cache: &mut FileCache, resource: &Resource, suite: &Suite) -> Vec<(Span, Vec<Resource>)> {
    let folder = resource.span.source.folder();
    let mut entries = Vec::new();
    for entry in &suite.include {
        match folder.join(entry.name.replace('\\', "/")).canonicalize() {
            Ok(path) => {
                let found = resources_at(file_cache, &path);
                if found.is_empty() && !file_cache.has_errors() {
                    file_cache.problems.push(entry.span.error(format!("there is no test in `{}`", entry.name)));
                } else {
                    entries.push((entry.span.clone(), found));
                }
            }
            Err(cause) => {
                let beside = file_cache.walker.list(folder);
                let names = beside.documents.iter().flat_map(|path| path.file_name()?.to_str());
                let help = crate::source::did_you_mean(&entry.name, names)
                    .unwrap_or("a path is relative to this file".to_owned());
                file_cache.problems.push(entry.span.error(format!("cannot open `{}`: {cause}", entry.name)).help(help));
            }
        }
    }
    if !suite.selectors.is_empty() {
        let tests = resources_at(file_cache, folder);
        let selected = suite.selectors.resolve(&tests, &mut file_cache.problems);
        entries.extend(selected.into_iter().map(|place| (resource.span.clone(), vec![tests[place].clone()])));
    }
    entries
}

fn cycle(stack: &[OpenSuite], again: &Arc<Suite>) -> Diagnostic {
    let cycle: Vec<&OpenSuite> = stack.iter().skip_while(|open| !Arc::ptr_eq(&open.suite, again)).collect();
    let files: Vec<&str> = cycle.iter().chain(cycle.first()).map(|open| open.file.as_str()).collect();
    let problem = Diagnostic::error(format!("these suites include each other: {}", files.join(" -> ")));
    let problem = match cycle.last() {
        Some(open) => problem.at(&open.mention),
        None => problem,
    };
    problem.help("remove one of these entries")
}
