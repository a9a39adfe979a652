//! Reads an OpenAPI document and the files that it refers to, and joins them into one.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::syntax::{Data, Node, Syntax};
use crate::contract::{Contract, Document, keys_of};
use crate::limits;
use crate::message::percent_decoded;
use crate::source::{Diagnostic, Source, Span, shown};
use crate::value::Value;

/// The other files go into a list under this key of the first.
const OTHER_FILES: &str = "x-seamtest-files";
/// What is under these is data, in which `$ref` means nothing.
const DATA: [&str; 6] = ["example", "examples", "default", "const", "enum", "links"];
/// The keys under these are the user's names, so `default` or `example` is no keyword there.
const NAMING: [&str; 7] = ["properties", "responses", "schemas", "parameters", "headers", "$defs", "requestBodies"];

#[derive(Default)]
struct Bundle {
    files: Vec<Node>,
    /// The pointers that references lead to, each with the reference as it is written.
    targets: Vec<(String, Node)>,
    problems: Vec<Diagnostic>,
}

pub fn read(path: &Path) -> Result<Contract, Vec<Diagnostic>> {
    let source = canonical(path).and_then(|path| Source::read(&path, &limits::FILE_SIZE));
    contract_in(&source.map_err(|problem| vec![problem])?)
}

pub fn contract_in(source: &Arc<Source>) -> Result<Contract, Vec<Diagnostic>> {
    let mut bundle = Bundle::default();
    bundle.add(source).map_err(|problem| vec![problem])?;
    let mut values = Vec::new();
    while let Some(node) = bundle.files.get(values.len()).cloned() {
        values.push(bundle.value(&node, false));
    }
    let mut value = values.remove(0);
    let Bundle { files, targets, mut problems } = bundle;
    if let Some(root) = value.as_object_mut() {
        root.insert(OTHER_FILES.to_owned(), values.into());
    }
    let dangling = targets.iter().filter(|(pointer, _)| value.pointer(pointer).is_none());
    problems.extend(dangling.map(|(_, written)| written.span.error("this reference leads nowhere")));
    if !problems.is_empty() {
        return Err(problems);
    }
    Contract::compile(Document { value, locate: Box::new(move |pointer| locate(&files, pointer)) })
}

fn canonical(path: &Path) -> Result<PathBuf, Diagnostic> {
    path.canonicalize().map_err(|cause| Diagnostic::error(format!("cannot read {}: {cause}", shown(path))))
}

impl Bundle {
    fn add(&mut self, source: &Arc<Source>) -> Result<(), Diagnostic> {
        let document = Syntax::of(&source.path).unwrap_or(Syntax::Yaml).parse(source)?.into_iter().next();
        self.files.push(document.ok_or_else(|| Diagnostic::error(format!("{} is empty", shown(&source.path))))?);
        Ok(())
    }

    /// The pointer to a file, which is read if it is new.
    fn prefix_of(&mut self, path: &Path) -> Result<String, Diagnostic> {
        let place = self.files.iter().position(|known| known.span.source.path == path).unwrap_or(self.files.len());
        if place == self.files.len() {
            self.add(&Source::read(path, &limits::FILE_SIZE)?)?;
        }
        Ok(place.checked_sub(1).map(|other| format!("/{OTHER_FILES}/{other}")).unwrap_or_default())
    }

    fn value(&mut self, node: &Node, has_names: bool) -> Value {
        match &node.data {
            Data::List(items) => items.iter().map(|item| self.value(item, false)).collect(),
            Data::Map(entries) => Value::from_iter(entries.iter().map(|entry| {
                let value = match (entry.key.as_str(), &entry.value.data) {
                    ("$ref", Data::Text(target)) => self.reference(target, &entry.value).into(),
                    (key, _) if !has_names && (DATA.contains(&key) || key.starts_with("x-")) => entry.value.to_value(),
                    (key, _) => self.value(&entry.value, !has_names && NAMING.contains(&key)),
                };
                (&entry.key, value)
            })),
            _ => node.to_value(),
        }
    }

    fn reference(&mut self, target: &str, written: &Node) -> String {
        let (file, fragment) = target.split_once('#').unwrap_or((target, ""));
        let source = &written.span.source;
        let prefix = match file {
            _ if file.contains("://") || file.starts_with("//") => {
                Err(Diagnostic::error("nothing is fetched from the network")
                    .help("save that file, and refer to it by its path"))
            }
            "" => self.prefix_of(&source.path),
            _ => canonical(&source.folder().join(&*percent_decoded(file))).and_then(|path| self.prefix_of(&path)),
        };
        let pointer = prefix.map(|prefix| prefix + &percent_decoded(fragment));
        match &pointer {
            Ok(pointer) => self.targets.push((pointer.clone(), written.clone())),
            Err(problem) => self.problems.push(problem.clone().at(&written.span)),
        }
        format!("#{}", pointer.unwrap_or_default())
    }
}

fn locate(files: &[Node], pointer: &str) -> Span {
    let mut keys = keys_of(pointer).peekable();
    let other = keys.next_if_eq(OTHER_FILES).and_then(|_| files.get(keys.next()?.parse::<usize>().ok()? + 1));
    let mut node = other.unwrap_or(&files[0]);
    let mut span = node.entries().first().map_or(&node.span, |first| &first.key_span);
    for key in keys {
        let entry = node.entries().iter().find(|entry| entry.key == key).map(|entry| (&entry.value, &entry.key_span));
        let item = || node.items().get(key.parse::<usize>().ok()?).map(|item| (item, &item.span));
        let Some((child, child_span)) = entry.or_else(item) else { break };
        node = child;
        span = child_span;
    }
    span.clone()
}
