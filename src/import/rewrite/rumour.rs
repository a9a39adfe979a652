//! Rumour's requests. The order that it finds, and what the folders hand down, are written out in a suite.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use itertools::Itertools;
use serde_json::json;

use super::parts::Notation;
use super::step::StepRewriter;
use crate::import::attachments::Attachments;
use crate::import::credentials::{MovedSecrets, is_name_of_secret};
use crate::import::folder::{FileContent, Imported};
use crate::import::names::UniqueNames;
use crate::model::{Capture, Case};
use crate::pattern::Subject;
use crate::select::{SelectionRequest, select};
use crate::source::Diagnostic;
use crate::template::{Layer, Scope};
use crate::value::{self, Map, Style, Value, to_yaml};

pub fn convert(sources: &[PathBuf]) -> Result<Imported, Diagnostic> {
    let selection = select(&SelectionRequest { paths: sources.to_vec(), ..SelectionRequest::default() });
    selection.problems.into_iter().find(Diagnostic::is_error).map_or(Ok(()), Err)?;
    let cases = selection.plan.cases;
    if let Some(other) =
        cases.iter().find(|case| case.test.span.source.path.extension().is_none_or(|ending| ending != "toml"))
    {
        return Err(other.test.span.error("this is not a request of Rumour").help("import each format by itself"));
    }
    let mut suite = SuiteRewriter::new(&cases);
    let mut imported = Imported::of("request");
    let mut tests = cases.iter().enumerate().map(|(place, case)| suite.test(place, case, &mut imported)).collect_vec();
    let mut document = json!({"seamtest": 1, "kind": "TestSuite", "ordered": true});
    for (key, declared) in [("variables", take_shared_variables(&mut tests)), ("secrets", suite.secrets.declarations())]
    {
        document
            .as_object_mut()
            .filter(|_| !declared.is_empty())
            .map(|keys| keys.insert(key.to_owned(), declared.into()));
    }
    document["include"] =
        tests.iter().map(|(place, _)| place.iter().map(|part| part.to_string_lossy()).join("/")).collect();
    imported.notes.extend(suite.secrets.note());
    for (place, file) in tests.into_iter().chain([("suite.yaml".into(), document)]) {
        imported.add_file(place, FileContent::Text(to_yaml(&file, Style::Compact)))?;
    }
    imported.files.extend(suite.attachments.into_files());
    Ok(imported)
}

struct SuiteRewriter<'a> {
    cases: &'a [Case],
    /// The folder that all requests are in.
    root: &'a Path,
    notation: Notation,
    /// The variables that some request reads.
    used: HashSet<String>,
    /// Those that the requests so far capture.
    captured: HashSet<String>,
    secrets: MovedSecrets,
    attachments: Attachments,
}

impl<'a> SuiteRewriter<'a> {
    fn new(cases: &'a [Case]) -> Self {
        let used: HashSet<_> = cases.iter().flat_map(names_read_by).collect();
        let folders = cases.iter().map(|case| case.test.span.source.folder());
        let root = folders
            .reduce(|shared, folder| shared.ancestors().find(|above| folder.starts_with(above)).unwrap_or(shared));
        let (mut names, captured) =
            (UniqueNames::default(), cases.iter().flat_map(captures_of).flat_map(Capture::names).unique());
        let renamed =
            captured.sorted_by_key(|name| name.contains('.')).map(|name| (name.clone(), names.like(name))).collect();
        Self {
            cases,
            root: root.unwrap_or(Path::new("")),
            notation: Notation { renamed },
            used,
            captured: HashSet::new(),
            secrets: MovedSecrets::default(),
            attachments: Attachments::default(),
        }
    }

    fn test(&mut self, index: usize, case: &Case, imported: &mut Imported) -> (PathBuf, Value) {
        let path = &case.test.span.source.path;
        let place = path.strip_prefix(self.root).unwrap_or(path).with_extension("yaml");
        let mut test = json!({"seamtest": 1, "name": case.test.identity.name, "variables": self.variables(case)});
        // Rumour passes over a request whose producer has failed, or has not given a value.
        let scope = Scope::new(case.layers(), Layer::default());
        let awaited =
            names_read_by(case).into_iter().filter(|name| self.captured.contains(name) && !scope.defines(name));
        let awaited = awaited
            .map(|name| self.notation.name(&name).to_owned())
            .chain(case.needs.iter().map(|needed| passed_flag(*needed)));
        let awaited: Map = awaited.map(|name| (name, json!({"$ne": null}))).collect();
        let mut steps = Vec::from_iter(
            (!awaited.is_empty()).then(|| json!({"name": "earlier tests have set these", "check": awaited})),
        );
        for original in case.test.steps.iter().filter_map(|step| step.action()) {
            let mut rewriter = StepRewriter {
                notation: &self.notation,
                attachments: &mut self.attachments,
                test: &place,
                gaps: Vec::new(),
            };
            let mut own = rewriter.steps(original);
            imported.converted += usize::from(rewriter.gaps.is_empty());
            imported.left_out.extend(rewriter.gaps.iter().map(|gap| format!("{gap}: this has no counterpart")));
            for capture in original.captures.iter().filter(|_| own[0].get("todo").is_none()).collect_vec() {
                self.add_capture(&mut own[0], capture, &scope);
            }
            steps.extend(own);
        }
        if self.cases.iter().any(|later| later.needs.contains(&index)) {
            steps.push(json!({"set": {passed_flag(index): true}}));
        }
        test["steps"] = steps.into();
        if let Some(retries) = case.test.retries {
            test["retries"] = retries.into();
        }
        (place, test)
    }

    /// Those that it reads, with the values that they have for it.
    fn variables(&mut self, case: &Case) -> Map {
        let scope = Scope::new(case.layers(), Layer::default());
        let mut variables = Map::new();
        for (name, variable) in
            names_read_by(case).into_iter().filter_map(|name| Some((name.clone(), scope.declared(&name)?)))
        {
            let declared = if case.declared.iter().any(|layer| layer.contains_key(&name)) {
                &name
            } else {
                crate::template::root_of(&name)
            };
            match variable.value.as_constant().filter(|constant| is_name_of_secret(&name) && *constant != "") {
                Some(secret) => self.secrets.add(self.notation.name(declared), &value::text(&secret)),
                None => {
                    _ = variables.insert(self.notation.name(declared).to_owned(), self.notation.value(&variable.value))
                }
            }
        }
        variables
    }

    /// In Rumour, a value that is not there fails nothing.
    fn add_capture(&mut self, step: &mut Value, capture: &Capture, scope: &Scope) {
        for name in capture.names().filter(|name| self.used.contains(*name)) {
            let ours = self.notation.name(name);
            let mut written = match &capture.subject {
                Subject::FirstOf(places) if places.len() > 2 => {
                    json!({"from": "$['token','access_token','accessToken']", "regex": "\"([^\"]+)\""})
                }
                subject => json!({"from": subject.most_likely().as_capture()}),
            };
            let declared = scope
                .declared(name)
                .filter(|_| !is_name_of_secret(name))
                .and_then(|variable| variable.value.as_constant());
            written["default"] = if self.captured.contains(name) {
                format!("{{{{{ours} | default: null}}}}").into()
            } else {
                declared.unwrap_or_default()
            };
            if capture.secret || is_name_of_secret(name) {
                written["secret"] = true.into();
            }
            step["capture"][ours] = written;
            self.captured.insert(name.clone());
        }
    }
}

fn passed_flag(index: usize) -> String {
    format!("test_{}_passed", index + 1)
}

fn names_read_by(case: &Case) -> Vec<String> {
    let scope = Scope::new(case.layers(), Layer::default());
    scope.reach(case.test.placeholders()).into_iter().map(|used| used.name.clone()).collect()
}

fn captures_of(case: &Case) -> impl Iterator<Item = &Capture> {
    case.test.steps.iter().flat_map(|step| step.captures())
}

/// Those that have one value in all tests that declare them.
fn take_shared_variables(tests: &mut [(PathBuf, Value)]) -> Map {
    let declared = tests.iter().flat_map(|(_, test)| test["variables"].as_object()).flatten();
    let by_name = declared.map(|(name, value)| (name.clone(), value.clone())).into_group_map();
    let agreed =
        by_name.into_iter().filter_map(|(name, values)| Some((name, values.into_iter().all_equal_value().ok()?)));
    let shared: Map = agreed.sorted_by(|(left, _), (right, _)| left.cmp(right)).collect();
    for test in tests.iter_mut().filter_map(|(_, test)| test.as_object_mut()) {
        test["variables"].as_object_mut().into_iter().for_each(|own| own.retain(|name, _| !shared.contains_key(name)));
        test.retain(|_, value| *value != json!({}));
    }
    shared
}
