use std::collections::HashSet;
use std::path::Path;
use std::sync::Arc;

use super::reader::{Field, Reader, Table, refuse_repeats};
use super::recognise::{self, Format};
use super::rumour::Wiring;
use super::tree::{Node, Syntax};
use super::{e2engine, native};
use crate::limits;
use crate::model::{Environment, Identity, Kind, Reference, Test};
use crate::source::{Diagnostic, Source, Span, shown};
use crate::template::Layer;
use crate::value::Value;

/// One document of a file, in whichever format.
#[derive(Clone, Debug)]
pub struct Resource {
    pub identity: Identity,
    pub description: Option<String>,
    /// The whole document.
    pub span: Span,
    pub definition: Definition,
}

#[derive(Clone, Debug)]
pub enum Definition {
    Environment(Arc<Environment>),
    Test(Arc<Test>, Option<Arc<Wiring>>),
    Suite(Arc<Suite>),
}

#[derive(Debug, Default)]
pub struct Suite {
    pub selectors: Selectors,
    /// Paths, relative to the suite's file.
    pub include: Vec<Reference>,
    pub variables: Layer,
    pub ordered: bool,
}

#[derive(Debug, Default)]
pub struct Selectors {
    pub ids: Vec<Reference>,
    pub names: Vec<Reference>,
    pub tags: Vec<Reference>,
}

#[derive(Clone, Copy, Default)]
pub struct Reading {
    /// Whether an unknown key is only a warning.
    pub lenient: bool,
    /// What the command says that the file is.
    pub kind: Option<Kind>,
    /// Whether `kind`, `id` and `version` go unchecked, as they do for a resource that is being stored.
    pub for_store: bool,
    /// Whether recordings go unread, since they will be written afresh.
    pub skips_recordings: bool,
}

impl Resource {
    pub fn kind(&self) -> Kind {
        match self.definition {
            Definition::Environment(_) => Kind::Environment,
            Definition::Test(..) => Kind::Test,
            Definition::Suite(_) => Kind::TestSuite,
        }
    }

    pub fn variables(&self) -> &Layer {
        match &self.definition {
            Definition::Environment(environment) => &environment.variables,
            Definition::Test(test, _) => &test.variables,
            Definition::Suite(suite) => &suite.variables,
        }
    }

    pub fn test(&self) -> Option<&Arc<Test>> {
        if let Definition::Test(test, _) = &self.definition { Some(test) } else { None }
    }

    pub fn environment(&self) -> Option<&Arc<Environment>> {
        if let Definition::Environment(environment) = &self.definition { Some(environment) } else { None }
    }

    /// The document's text, on the lines and columns where it was, so that later messages point at the right place.
    pub fn text(&self) -> String {
        let (text, range) = (&self.span.source.text, self.span.range());
        let line_start = text[..range.start].rfind('\n').map_or(0, |at| at + 1);
        let indent = " ".repeat(text[line_start..range.start].chars().count());
        format!("{}{indent}{}", "\n".repeat(self.span.line() - 1), &text[range])
    }

    /// What the document says beside its name and kind. The values of `secrets` are left out.
    pub fn spec(path: &Path, text: &str) -> Value {
        let document = Syntax::of(path).and_then(|syntax| syntax.parse(&Source::new(path, text)).ok()?.pop());
        let Some(Value::Object(mut fields)) = document.as_ref().map(Node::to_value) else { return Value::Null };
        if !fields.contains_key("seamtest") {
            return fields.remove("spec").unwrap_or_default();
        }
        fields.retain(|key, _| !matches!(key.as_str(), "kind" | "name" | "description"));
        let secrets = fields.get_mut("secrets").and_then(Value::as_object_mut);
        secrets.into_iter().flatten().for_each(|(_, secret)| *secret = crate::mask::MASK.into());
        fields.into()
    }

    /// Gives a stored resource the identity that the store has for it.
    fn identified_as(mut self, identity: Identity) -> Self {
        match &mut self.definition {
            Definition::Environment(environment) => Arc::make_mut(environment).identity = identity.clone(),
            Definition::Test(test, _) => Arc::make_mut(test).identity = identity.clone(),
            Definition::Suite(_) => {}
        }
        Self { identity, ..self }
    }
}

impl Selectors {
    pub(super) fn read<'a>(field: Field<'a>, value: impl Fn(Field<'a>) -> Option<Reference>) -> Option<Self> {
        const KEYS: [&str; 3] = ["ids", "names", "tags"];
        let table: Table = field.table(&[&KEYS])?;
        let [ids, names, tags] = KEYS.map(|key| table.each(key, &value));
        [&ids, &names, &tags].into_iter().for_each(|values| refuse_repeats(field.reader, "selector", values));
        if KEYS.iter().all(|key| table.get(key).is_none_or(|values| values.node.items().is_empty())) {
            return field.refuse("there is no selector", "list at least one value under `ids`, `names` or `tags`");
        }
        Some(Self { ids, names, tags })
    }

    pub fn is_empty(&self) -> bool {
        self.ids.is_empty() && self.names.is_empty() && self.tags.is_empty()
    }

    /// The places in `tests` of those that are selected, in the order of their ids.
    ///
    /// A name or an id that fits no test is an error. A tag that fits none is a warning, unless nothing is left.
    pub fn resolve(&self, tests: &[Resource], problems: &mut Vec<Diagnostic>) -> Vec<usize> {
        let tests: Vec<_> =
            tests.iter().map(|it| (&it.identity, it.test().map_or(&[][..], |test| &test.tags))).collect();
        let set = |values: &[Reference]| values.iter().map(|it| it.name.clone()).collect::<HashSet<_>>();
        let (ids, names, tags) = (set(&self.ids), set(&self.names), set(&self.tags));
        let is_selected = |(identity, own_tags): &(&Identity, &[String])| {
            ids.contains(&identity.id)
                || names.contains(&identity.name)
                || own_tags.iter().any(|tag| tags.contains(tag))
        };
        let mut selected: Vec<usize> = (0..tests.len()).filter(|&place| is_selected(&tests[place])).collect();
        selected.sort_by_key(|&place| &tests[place].0.id);

        let unmatched = |what: &str, values: &[Reference], known: HashSet<&String>| -> Vec<Diagnostic> {
            let values = values.iter().filter(|value| !known.contains(&value.name));
            let mut sorted = Vec::from_iter(&known);
            sorted.sort();
            values
                .map(|it| it.span.error(format!("no test has the {what} `{}`", it.name)).suggest(&it.name, &sorted))
                .collect()
        };
        problems.extend(unmatched("id", &self.ids, tests.iter().map(|(test, _)| &test.id).collect()));
        problems.extend(unmatched("name", &self.names, tests.iter().map(|(test, _)| &test.name).collect()));
        let tagless = unmatched("tag", &self.tags, tests.iter().flat_map(|(_, tags)| *tags).collect());
        problems.extend(tagless.into_iter().map(|it| if selected.is_empty() { it } else { it.into_warning() }));
        selected
    }
}

/// The resources of a YAML or JSON file. `default_name` names those that have no name.
///
/// Unless the file was `named`, documents that belong to some other tool are passed over.
pub(super) fn read_documents(
    source: &Arc<Source>,
    syntax: Syntax,
    default_name: &str,
    named: bool,
    reading: Reading,
) -> (Vec<Resource>, Vec<Diagnostic>) {
    let documents = match syntax.parse(source) {
        Ok(documents) => documents,
        Err(problem) if named || recognise::has_our_line(&source.text) => return (Vec::new(), vec![problem]),
        Err(_) => return Default::default(),
    };
    let (mut resources, mut problems) = (Vec::new(), Vec::new());
    for (document, number) in documents.iter().zip(1..) {
        let reader = match recognise::format_of(document, reading.kind.is_some()) {
            Ok(Some(Format::Native)) => {
                let name = if number == 1 { default_name.to_owned() } else { format!("{default_name} #{number}") };
                let reader = Reader::new(reading.lenient);
                resources.extend(native::read(reader.field(document), name, reading));
                reader
            }
            Ok(Some(Format::E2Engine)) => {
                let reader = Reader::new(reading.lenient).skipping_null();
                resources.extend(e2engine::read(reader.field(document), reading));
                reader
            }
            Ok(None) if !named => continue,
            other => {
                problems.push(other.err().unwrap_or_else(|| recognise::not_ours(&document.span)));
                continue;
            }
        };
        problems.extend(reader.finish(document));
    }
    if named && documents.is_empty() {
        problems.push(Diagnostic::error(format!("{} is empty", shown(&source.path))));
    }
    (resources, problems)
}

/// One file by itself: nothing that it refers to is looked up.
pub fn read_alone(path: &Path, reading: Reading) -> (Vec<Resource>, Vec<Diagnostic>) {
    let source = || {
        let syntax = Syntax::of(path).filter(|syntax| *syntax != Syntax::Toml);
        let unsupported = || Diagnostic::error(format!("{} is not a .yaml, .yml or .json file", shown(path)));
        let absolute = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
        Ok((syntax.ok_or_else(unsupported)?, Source::read(&absolute, &limits::FILE_SIZE)?))
    };
    match source() {
        Ok((syntax, source)) => read_documents(&source, syntax, &shown(&source.path), true, reading),
        Err(problem) => (Vec::new(), vec![problem]),
    }
}

/// A file of any format, as if it had been named.
#[cfg(feature = "fuzz")]
pub fn read_text(source: &Arc<Source>) -> (Vec<Resource>, Vec<Diagnostic>) {
    use super::rumour::{self, Role};
    let (reading, mut problems) = (Reading::default(), Vec::new());
    match Role::of(&source.path) {
        None => return read_documents(source, Syntax::of(&source.path).unwrap_or(Syntax::Yaml), "a", true, reading),
        Some(Role::Variables) => drop(rumour::read_variables(source, &mut problems)),
        Some(Role::Config) => drop(rumour::read_config(source, reading, &mut problems)),
        Some(_) => return rumour::read(source, "a", true, reading),
    }
    (Vec::new(), problems)
}

/// A resource from the text that [`Resource::text`] gave, and the path that it came from.
pub fn read_stored(kind: Kind, identity: Identity, origin: &Path, text: &str) -> Result<Resource, Vec<Diagnostic>> {
    // It was checked when it was stored, perhaps with `--lenient`.
    let reading = Reading { lenient: true, kind: Some(kind), for_store: true, ..Reading::default() };
    let syntax = Syntax::of(origin).unwrap_or(Syntax::Yaml);
    let (mut resources, mut problems) =
        read_documents(&Source::new(origin, text), syntax, &identity.name, true, reading);
    problems.retain(Diagnostic::is_error);
    resources.pop().filter(|_| problems.is_empty()).map(|resource| resource.identified_as(identity)).ok_or(problems)
}

/// Reads `kind` in any letter case, and holds it against what the command says.
pub(super) fn read_kind(field: Field, reading: Reading) -> Option<Kind> {
    let text = field.text()?;
    match (Kind::ALL.into_iter().find(|kind| kind.name().eq_ignore_ascii_case(text)), reading.kind) {
        (Some(found), Some(wanted)) if found != wanted => {
            let message = format!("the kind is {}, but the command is for {}", found.name(), wanted.name());
            field.refuse(message, format!("use `{}` in the command", found.noun()))
        }
        (Some(found), _) => Some(found),
        (None, Some(wanted)) if reading.for_store => Some(wanted),
        (None, _) => {
            field.reject(Diagnostic::error(format!("`{text}` is not a kind")).suggest(text, Kind::ALL.map(Kind::name)))
        }
    }
}
