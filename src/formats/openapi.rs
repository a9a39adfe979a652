//! Reads an OpenAPI document and the files that it refers to, and joins them into one.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use url::Url;

use super::syntax::{Data, Node, Syntax};
use crate::contract::{BROKEN_REFERENCE, Contract, Document, below, keys_of};
use crate::limits;
use crate::message::percent_decoded;
use crate::source::{Diagnostic, Source, Span, shown};
use crate::value::Value;

/// The other files go into a list under this key of the first.
pub const OTHER_FILES: &str = "x-seamtest-files";
/// What is under these is data, in which `$ref` means nothing.
const DATA: [&str; 6] = ["example", "examples", "default", "const", "enum", "links"];
/// The keys under these are the user's names, so `default` or `example` is no keyword there.
const NAMING: [&str; 11] = [
    "properties",
    "patternProperties",
    "dependentSchemas",
    "responses",
    "schemas",
    "parameters",
    "headers",
    "$defs",
    "definitions",
    "requestBodies",
    "securitySchemes",
];

#[derive(Default)]
struct Bundle {
    files: Vec<Node>,
    /// The pointer to each file.
    prefixes: HashMap<PathBuf, String>,
    /// The pointer to each schema that has an `$id`.
    ids: HashMap<Url, String>,
    /// By the pointer of their resource, and their name.
    anchors: HashMap<(String, String), String>,
    dynamic_anchors: Vec<String>,
    references: Vec<Reference>,
}

/// A file, or a schema with an `$id`: what references in it start from.
#[derive(Clone)]
struct Resource {
    pointer: String,
    url: Option<Url>,
}

#[derive(Clone)]
struct Reference {
    /// Where its text is in the joined document.
    pointer: String,
    target: String,
    span: Span,
    resource: Resource,
}

pub fn read(path: &Path) -> Result<Contract, Vec<Diagnostic>> {
    let source = canonical(path).and_then(|path| Source::read(&path, &limits::FILE_SIZE));
    contract_in(&source.map_err(|problem| vec![problem])?)
}

pub fn contract_in(source: &Arc<Source>) -> Result<Contract, Vec<Diagnostic>> {
    let mut bundle = Bundle::default();
    bundle.add(source).map_err(|problem| vec![problem])?;
    // Reading a file adds its references.
    let mut files = Vec::new();
    while let Some(reference) = bundle.references.get(files.len()).cloned() {
        files.push(bundle.file_of(&reference));
    }
    let mut value = bundle.files[0].to_value();
    if let Some(root) = value.as_object_mut() {
        root.insert(OTHER_FILES.to_owned(), bundle.files[1..].iter().map(Node::to_value).collect());
    }
    let mut broken_references = Vec::new();
    for (reference, file) in bundle.references.iter().zip(files) {
        let target = match bundle.target(reference, file, &value) {
            Ok(target) => target,
            Err(problem) => {
                broken_references.push(problem.at(&reference.span));
                format!("{BROKEN_REFERENCE}{}", broken_references.len() - 1)
            }
        };
        bundle.point(&mut value, reference, &target);
    }
    let files = bundle.files;
    Contract::compile(Document { value, broken_references, locate: Box::new(move |pointer| locate(&files, pointer)) })
}

fn canonical(path: &Path) -> Result<PathBuf, Diagnostic> {
    path.canonicalize().map_err(|cause| Diagnostic::error(format!("cannot read {}: {cause}", shown(path))))
}

impl Bundle {
    /// Gives the pointer to it.
    fn add(&mut self, source: &Arc<Source>) -> Result<String, Diagnostic> {
        let document = Syntax::of(&source.path).unwrap_or(Syntax::Yaml).parse(source)?.into_iter().next();
        let document = document.ok_or_else(|| Diagnostic::error(format!("{} is empty", source.shown_path())))?;
        let pointer =
            self.files.len().checked_sub(1).map(|other| format!("/{OTHER_FILES}/{other}")).unwrap_or_default();
        self.prefixes.insert(source.path.clone(), pointer.clone());
        let resource = Resource { pointer: pointer.clone(), url: Url::from_file_path(&source.path).ok() };
        self.scan(&document, &pointer, &resource, false);
        self.files.push(document);
        Ok(pointer)
    }

    /// Notes the references, and the names that they can use.
    fn scan(&mut self, node: &Node, pointer: &str, outer: &Resource, has_names: bool) {
        for (place, item) in node.items().iter().enumerate() {
            self.scan(item, &format!("{pointer}/{place}"), outer, false);
        }
        let id = node.get("$id").and_then(Node::as_text).and_then(|id| outer.url.as_ref()?.join(id).ok());
        let own = id.filter(|id| id.fragment().is_none_or(str::is_empty)).map(|mut id| {
            id.set_fragment(None);
            Resource { pointer: pointer.to_owned(), url: Some(id) }
        });
        if let Some(Resource { pointer, url: Some(id) }) = &own {
            self.ids.insert(id.clone(), pointer.clone());
        }
        let resource = own.as_ref().unwrap_or(outer);
        for entry in node.entries() {
            match (entry.key.as_str(), &entry.value.data) {
                (key @ ("$ref" | "$dynamicRef"), Data::Text(_)) => {
                    self.note(&entry.value, below(pointer, key), resource)
                }
                (key @ ("$anchor" | "$dynamicAnchor"), Data::Text(name)) => {
                    self.anchors.insert((resource.pointer.clone(), name.to_string()), pointer.to_owned());
                    self.dynamic_anchors.extend((key == "$dynamicAnchor").then(|| name.to_string()));
                }
                ("discriminator", _) if !has_names && let Some(mapping) = entry.value.get("mapping") => {
                    for mapped in mapping.entries() {
                        self.note(
                            &mapped.value,
                            below(&format!("{pointer}/discriminator/mapping"), &mapped.key),
                            resource,
                        );
                    }
                }
                (key, _) if !has_names && (DATA.contains(&key) || key.starts_with("x-")) => {}
                (key, Data::List(_) | Data::Map(_)) => {
                    self.scan(&entry.value, &below(pointer, key), resource, !has_names && NAMING.contains(&key));
                }
                _ => {}
            }
        }
    }

    fn note(&mut self, written: &Node, pointer: String, resource: &Resource) {
        let target = written.as_text().unwrap_or_default().to_owned();
        self.references.push(Reference { pointer, target, span: written.span.clone(), resource: resource.clone() });
    }

    /// The pointer to the file that it names, which is read if it is new.
    fn file_of(&mut self, reference: &Reference) -> Result<String, Diagnostic> {
        let source = &reference.span.source;
        let path = match reference.parts().0 {
            file if file.contains("://") || file.starts_with("//") => {
                let problem = Diagnostic::error("nothing is fetched from the network");
                return Err(problem.help("save that file, and refer to it by its path"));
            }
            "" => source.path.clone(),
            file => canonical(&source.folder().join(&*percent_decoded(file)))?,
        };
        match self.prefixes.get(&path) {
            Some(prefix) => Ok(prefix.clone()),
            None => self.add(&Source::read(&path, &limits::FILE_SIZE)?),
        }
    }

    /// An `$id` comes before a file. In a `mapping`, the name of a schema comes before both.
    fn target(
        &self,
        reference: &Reference,
        file: Result<String, Diagnostic>,
        value: &Value,
    ) -> Result<String, Diagnostic> {
        let Reference { pointer, target, resource, .. } = reference;
        let exists = |pointer: &String| value.pointer(pointer).is_some();
        let by_name = (!pointer.ends_with("/$ref")).then(|| below("/components/schemas", target)).filter(exists);
        let (address, fragment) = reference.parts();
        let fragment = percent_decoded(fragment);
        let within = |start: &String| match fragment.chars().next() {
            None | Some('/') => Some(format!("{start}{fragment}")).filter(exists),
            Some(_) => self.anchors.get(&(start.clone(), fragment.to_string())).cloned(),
        };
        let by_id = match address {
            "" => Some(&resource.pointer),
            _ => resource.url.as_ref().and_then(|url| self.ids.get(&url.join(address).ok()?)),
        };
        match by_name.or_else(|| within(by_id?)) {
            Some(found) => Ok(found),
            None => within(&file?).ok_or_else(|| Diagnostic::error("this reference leads nowhere")),
        }
    }

    /// A `$dynamicRef` that has only one anchor to choose from becomes a `$ref`.
    fn point(&self, value: &mut Value, reference: &Reference, target: &str) {
        let target = Value::from(format!("#{target}"));
        let rivals = self.dynamic_anchors.iter().filter(|name| *name == reference.parts().1);
        if let Some(holder) = reference.pointer.strip_suffix("/$dynamicRef")
            && rivals.count() < 2
            && let Some(Value::Object(schema)) = value.pointer_mut(holder)
            && !schema.contains_key("$ref")
        {
            schema.shift_remove("$dynamicRef");
            schema.insert("$ref".to_owned(), target);
        } else if let Some(text) = value.pointer_mut(&reference.pointer) {
            *text = target;
        }
    }
}

impl Reference {
    /// Before and after the `#`.
    fn parts(&self) -> (&str, &str) {
        self.target.split_once('#').unwrap_or((&self.target, ""))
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
