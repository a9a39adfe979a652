//! One collection: its folders, what they hand down to their requests, and its suite.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use itertools::Itertools;
use serde_json::json;

use super::effects;
use super::export::{EnvironmentFile, Item, text_of};
use super::request::{RequestConverter, method_of};
use super::script::{Script, ScriptContext};
use super::variables::{CollectionVariables, Declarations};
use crate::import::attachments::Attachments;
use crate::import::folder::{FileContent, Imported};
use crate::import::names::{UniqueNames, file_stem};
use crate::import::soundness;
use crate::import::step::{require_compared_secrets, todo_step};
use crate::source::{Diagnostic, listing, shown};
use crate::value::{Style, Value, to_yaml};

pub struct SuiteConverter<'a> {
    source: &'a Path,
    /// Where its files go.
    folder: &'a Path,
    imported: &'a mut Imported,
    attachments: &'a mut Attachments,
    variables: CollectionVariables,
    names: UniqueNames,
    /// As JSON text, which takes a tenth of the memory of a tree. They wait until all secrets are known.
    tests: Vec<(PathBuf, String)>,
    scripts: usize,
    /// The places of the scripts that have left a `todo`.
    unconverted_scripts: HashSet<String>,
}

/// A request, with what it has from the folders above it.
#[derive(Clone, Default)]
struct Inheritance<'a> {
    item: Option<&'a Item>,
    titles: Vec<String>,
    path: PathBuf,
    auth: Option<&'a Value>,
    settings: Value,
    before: Vec<Rc<Script>>,
    after: Vec<Rc<Script>>,
}

impl<'a> SuiteConverter<'a> {
    pub fn new(
        source: &'a Path,
        folder: &'a Path,
        imported: &'a mut Imported,
        attachments: &'a mut Attachments,
    ) -> Self {
        Self {
            source,
            folder,
            imported,
            attachments,
            variables: CollectionVariables::default(),
            names: UniqueNames::default(),
            tests: Vec::new(),
            scripts: 0,
            unconverted_scripts: HashSet::new(),
        }
    }

    pub fn convert(mut self, collection: &Item, environments: &[EnvironmentFile]) -> Result<(), Diagnostic> {
        let (globals, environments): (Vec<_>, Vec<_>) = environments.iter().partition(|file| file.has_globals);
        globals.iter().for_each(|file| self.variables.declare(&file.values));
        self.variables.declare(&collection.variable);
        if let [only] = environments[..] {
            self.variables.declare(&only.values);
        }
        let mut requests = Vec::new();
        let titles = Vec::from_iter(self.folder.file_name().map(|name| name.to_string_lossy().into_owned()));
        self.list_requests(collection, Inheritance { titles, ..Inheritance::default() }, &mut requests);
        if requests.is_empty() {
            return Err(Diagnostic::error(format!("{} has no request to convert", shown(self.source))));
        }
        // Each is dropped in its turn, and with it the syntax trees of its scripts.
        let mut requests = requests.into_iter().peekable();
        while let Some(request) = requests.next() {
            self.add_test(&request, requests.peek().and_then(|next| next.titles.last()))?;
        }
        for environment in environments.iter().filter(|_| environments.len() > 1) {
            self.add_environment(environment)?;
        }
        self.finish(&text_of(&collection.info["name"]))
    }

    fn list_requests<'c>(&mut self, item: &'c Item, mut above: Inheritance<'c>, requests: &mut Vec<Inheritance<'c>>) {
        above.auth = Some(&item.auth).filter(|auth| is_stated(auth)).or(above.auth);
        for (key, setting) in item.settings.as_object().into_iter().flatten() {
            above.settings[key] = setting.clone();
        }
        for (hook, text) in item.event.iter().filter_map(|hook| Some((hook, hook.text()?))) {
            let (list, kind) = if hook.listen == "prerequest" {
                (&mut above.before, "pre-request")
            } else {
                (&mut above.after, "test")
            };
            let owner =
                if above.path.as_os_str().is_empty() { "the collection".to_owned() } else { above.titles.join(" / ") };
            list.push(Rc::new(Script::new(self.names.numbered(format!("the {kind} script of {owner}"), " #"), text)));
            self.scripts += 1;
        }
        let children = item.item.as_deref().unwrap_or_default();
        let digits = children.len().to_string().len().max(2);
        for (number, child) in (1..).zip(children) {
            let title = text_of(&child.name).split_whitespace().join(" ");
            let mut below = above.clone();
            below.path.push(format!("{number:0digits$}-{}", file_stem(&title)));
            below.titles.push(if title.is_empty() { number.to_string() } else { title });
            self.list_requests(child, below, requests);
        }
        if item.item.is_none() && item.info.is_null() {
            requests.push(Inheritance { item: Some(item), ..above });
        }
    }

    fn add_test(&mut self, inherited: &Inheritance, next_title: Option<&String>) -> Result<(), Diagnostic> {
        let written = inherited.item.and_then(|item| item.request.as_ref()).map_or("null", |raw| raw.get());
        let request: Value = serde_json::from_str(written)
            .map_err(|cause| Diagnostic::error(format!("{}: {cause}", shown(self.source))))?;
        let path = self.folder.join(&inherited.path).with_added_extension("yaml");
        let name = self.names.numbered(inherited.titles.join(" / "), " #");
        let mut context =
            ScriptContext::new(method_of(&request), inherited.titles.last().cloned(), next_title.cloned());
        let mut before = Vec::new();
        for script in &inherited.before {
            before.extend(script.effects(&mut context, &mut self.variables));
        }
        let auth = Some(&request["auth"]).filter(|auth| is_stated(auth)).or(inherited.auth).unwrap_or(&Value::Null);
        let folder = self.source.parent().unwrap_or(Path::new("."));
        let mut converter = RequestConverter {
            variables: &mut self.variables,
            attachments: self.attachments,
            folder,
            test: &path,
            gaps: Vec::new(),
        };
        let step = converter.step(&request, auth, &inherited.settings);
        let lacks = converter.gaps;
        context.note_answer(&request["body"]["raw"]);
        let mut after = Vec::new();
        for script in &inherited.after {
            after.extend(script.effects(&mut context, &mut self.variables));
        }
        let converted = step.and_then(|step| {
            let (steps, gaps) = effects::steps_around(before, step, after);
            soundness::check_steps(&steps).map(|()| (steps, gaps))
        });
        let steps: Vec<Value> = match converted {
            Ok((steps, gaps)) => {
                self.imported.converted += usize::from(gaps.is_empty() && lacks.is_empty());
                self.imported
                    .left_out
                    .extend(lacks.iter().map(|lack| format!("{}, {name}: {}", shown(self.source), lack.message)));
                for gap in gaps.into_iter().filter(|gap| self.unconverted_scripts.insert(gap.script.to_string())) {
                    let first_line = text_of(&todo_step(gap.text.lines().next().unwrap_or_default())["todo"]);
                    let start = &first_line[..first_line.floor_char_boundary(80)];
                    self.imported.left_out.push(format!(
                        "{}, {}, line {}: {start}",
                        shown(self.source),
                        gap.script,
                        gap.line
                    ));
                }
                lacks
                    .iter()
                    .map(|lack| todo_step(&format!("complete the request, since {}", lack.message)))
                    .chain(steps)
                    .collect()
            }
            Err(cause) => {
                self.imported.left_out.push(format!("{}, {name}: {}", shown(self.source), cause.message));
                let scripts = inherited.before.iter().chain(&inherited.after);
                self.unconverted_scripts.extend(scripts.clone().map(|script| script.place.to_string()));
                let own = todo_step(&format!("write this request by hand, since {}", cause.message));
                [own].into_iter().chain(scripts.map(|script| todo_step(&script.text))).collect()
            }
        };
        self.tests.push((path, json!({"seamtest": 1, "name": name, "steps": steps}).to_string()));
        Ok(())
    }

    /// As a file for `-e`.
    fn add_environment(&mut self, environment: &EnvironmentFile) -> Result<(), Diagnostic> {
        let line =
            |(name, value): (String, Value)| format!("{} = {}\n", Value::from(name), Value::from(text_of(&value)));
        let text = self.variables.plain_values(&environment.values)?.into_iter().map(line).collect();
        let stem = self.names.numbered(file_stem(&environment.name), "-");
        let path = self.folder.join(".environments").join(stem).with_added_extension("toml");
        self.note(format!("for the environment in {}, add -e {}", shown(&environment.path), path.display()));
        self.imported.files.push((path, FileContent::Text(text)));
        Ok(())
    }

    fn finish(mut self, title: &str) -> Result<(), Diagnostic> {
        let is_in_a_test = |text: &str| {
            let quoted = Value::from(text).to_string();
            self.tests.iter().any(|(_, test)| test.contains(quoted.trim_matches('"')))
        };
        let Declarations { variables, secrets, without_value } = self.variables.declarations(is_in_a_test)?;
        let embedded = self.variables.secrets.embedded();
        let mut suite =
            json!({"seamtest": 1, "kind": "TestSuite", "name": file_stem(title), "ordered": true, "cookies": "shared"});
        for (key, declared) in
            [("variables", variables), ("secrets", secrets)].into_iter().filter(|(_, declared)| !declared.is_empty())
        {
            suite[key] = declared.into();
            embedded.replace_in(&mut suite[key]);
        }
        let relative = |path: &PathBuf| {
            path.strip_prefix(self.folder).unwrap_or(path).iter().map(|part| part.to_string_lossy()).join("/")
        };
        suite["include"] = self.tests.iter().map(|(path, _)| relative(path)).collect();
        self.imported.files.push((self.folder.join("suite.yaml"), FileContent::Text(to_yaml(&suite, Style::Compact))));
        for (path, text) in std::mem::take(&mut self.tests) {
            let mut test: Value = serde_json::from_str(&text)
                .map_err(|cause| Diagnostic::error(format!("{}: {cause}", path.display())))?;
            embedded.replace_in(&mut test);
            require_compared_secrets(&mut test["steps"], |name| self.variables.is_from_environment(name));
            self.imported.files.push((path, FileContent::Text(to_yaml(&test, Style::Compact))));
        }
        let of_values = (!without_value.is_empty())
            .then(|| format!("these variables have no value, so give them with -V: {}", listing(without_value)));
        let whole = self.scripts - self.unconverted_scripts.len();
        let of_scripts = (self.scripts > 0).then(|| format!("scripts without a `todo`: {whole} of {}", self.scripts));
        for note in [self.variables.secrets.note(), of_values, of_scripts].into_iter().flatten() {
            self.note(note);
        }
        Ok(())
    }

    fn note(&mut self, note: String) {
        self.imported.notes.push(format!("{}: {note}", shown(self.source)));
    }
}

fn is_stated(auth: &Value) -> bool {
    auth["type"].as_str().is_some_and(|kind| kind != "inherit")
}
