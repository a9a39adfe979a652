//! Rumour's requests, suites, env files and config files. A placeholder in them is plain substitution.

mod assertions;
mod extract;
mod request;
mod wiring;

use std::path::Path;
use std::sync::Arc;

use super::reader::{Field, Reader, Table};
use super::reading::Reading;
use super::recognise;
use super::resource::{Definition, Resource, Suite};
use super::syntax::{Data, Node, Syntax};
use crate::model::{Identity, Kind, Pairs};
use crate::source::{Diagnostic, Source};
use crate::template::{Expr, Layer, Template, Variable};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Role {
    Variables,
    Config,
    Suite,
    Request,
}

/// What a config file adds to the requests in and below its folder.
#[derive(Default)]
pub struct Config {
    pub headers: Pairs,
    pub variables: Layer,
    pub parallel: bool,
}

impl Role {
    /// `None` for a file that is not TOML.
    pub fn of(path: &Path) -> Option<Self> {
        let name = path.file_name()?.to_string_lossy().to_lowercase();
        Some(match name.strip_suffix(".toml")? {
            stem if stem.ends_with(".env") => Self::Variables,
            stem if stem.ends_with(".config") || stem == "collection" => Self::Config,
            stem if stem.ends_with(".suite") => Self::Suite,
            _ => Self::Request,
        })
    }
}

/// A request or a suite, which is identified by `name`. Unless it was `named`, another tool's file is passed over.
pub fn read(source: &Arc<Source>, name: &str, named: bool, reading: Reading) -> (Vec<Resource>, Vec<Diagnostic>) {
    let is_suite_file = Role::of(&source.path) == Some(Role::Suite);
    if !(named || is_suite_file || source.text.contains('[') || source.text.contains("request")) {
        return Default::default();
    }
    let document = match parse(source) {
        Ok(document) => document,
        Err(problem) if named || is_suite_file || recognise::has_our_line(&source.text) => {
            return (Vec::new(), vec![problem]);
        }
        Err(_) => return Default::default(),
    };
    let reader = Reader::new(reading.lenient);
    let field = reader.field(&document);
    let resource = match (document.get("request"), document.get("suite")) {
        (None, suite) if is_suite_file || suite.is_some_and(|suite| suite.get("requests").is_some()) => {
            read_suite(field, name)
        }
        (None, _) if !recognise::is_near_request(&document) && named => field.reject(recognise::not_ours(field.span())),
        (None, _) if !recognise::is_near_request(&document) => None,
        _ => request::read(field, Identity::of(Kind::Test, name)),
    };
    (Vec::from_iter(resource), reader.finish(&document))
}

fn parse(source: &Arc<Source>) -> Result<Node, Diagnostic> {
    let empty = || Node { span: source.span(0..0), data: Data::Map(Vec::new()) };
    Ok(Syntax::Toml.parse(source)?.pop().unwrap_or_else(empty))
}

fn read_suite(document: Field, path_name: &str) -> Option<Resource> {
    let top = document.table(&[&["suite", "variables", "requests"]])?;
    let header = top.read("suite", |suite| suite.table(&[&["name", "description", "ordered", "requests"]]));
    let listing = match header {
        Some(header) if header.get("requests").is_some() || top.get("requests").is_none() => {
            top.forbid("requests", "is under `[suite]` too");
            header
        }
        _ => top,
    };
    let suite = Suite {
        include: listing.at_least_one("requests", Field::reference),
        variables: top.or_empty("variables", variables),
        ordered: header.is_some_and(|header| header.flag("ordered")),
        shares_cookies: false,
        ..Suite::default()
    };
    let name = header.and_then(|header| header.read("name", Field::string));
    let description = header.and_then(|header| header.read("description", Field::string));
    Some(Resource {
        identity: Identity {
            name: name.unwrap_or_else(|| path_name.to_owned()),
            ..Identity::of(Kind::TestSuite, path_name)
        },
        description,
        span: document.span().clone(),
        definition: Definition::Suite(Arc::new(suite)),
    })
}

pub fn read_variables(source: &Arc<Source>, problems: &mut Vec<Diagnostic>) -> Layer {
    read_with(source, Reading::default(), problems, |document| Some(variables(document)))
}

pub fn read_config(source: &Arc<Source>, reading: Reading, problems: &mut Vec<Diagnostic>) -> Config {
    const TABLES: [&str; 3] = ["headers", "variables", "config"];
    read_with(source, reading, problems, |document| {
        // Other tools name their files `*.config.toml` too.
        document.node.entries().iter().find(|entry| crate::source::nearest(&entry.key, TABLES).is_some())?;
        let table = document.table(&[&TABLES])?;
        let switches = table.read("config", |config| config.table(&[&["heal", "parallel"]]));
        if let Some(switches) = switches.filter(|switches| switches.flag("heal")) {
            let problem = switches.key_span("heal").error("`heal` has no effect: a failure stays a failure");
            document.reader.report(problem.into_warning());
        }
        Some(Config {
            headers: table.or_empty("headers", pairs),
            variables: table.or_empty("variables", variables),
            parallel: switches.is_some_and(|switches| switches.flag("parallel")),
        })
    })
}

fn read_with<T: Default>(
    source: &Arc<Source>,
    reading: Reading,
    problems: &mut Vec<Diagnostic>,
    read: impl FnOnce(Field) -> Option<T>,
) -> T {
    let document = match parse(source) {
        Ok(document) => document,
        Err(problem) => {
            problems.push(problem);
            return T::default();
        }
    };
    let reader = Reader::new(reading.lenient);
    let value = read(reader.field(&document));
    problems.extend(reader.finish(&document));
    value.unwrap_or_default()
}

fn variables(map: Field) -> Layer {
    Arc::new(FromIterator::from_iter(map.entries(|entry, value| {
        let value = match &value.node.data {
            // A password can hold braces that are no placeholder.
            Data::Text(text) => match Template::parse(text, value.span()) {
                Ok(template) if template.as_literal().is_none() => template.into_raw().into(),
                _ => Expr::constant(text.as_str()),
            },
            _ => Expr::constant(value.node.to_value()),
        };
        Some((entry.key.clone(), Variable::plain(value)))
    })))
}

fn text(field: Field) -> Option<Template> {
    field.template().map(Template::into_raw)
}

fn pairs(map: Field) -> Pairs {
    Pairs(map.entries(|entry, values| {
        Some((entry.key.clone(), Expr::List(values.one_or_each(|value| text(value).map(Expr::Text)))))
    }))
}

/// Refuses a key of Rumour's that has no counterpart here.
fn refuse_unsupported(table: Table, key: &str, instead: &str) {
    if table.get(key).is_some() {
        table.0.reader.report(table.key_span(key).error(format!("`{key}` is not supported")).help(instead));
    }
}
