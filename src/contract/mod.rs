//! OpenAPI documents, and whether HTTP messages keep to them.

mod check;
mod compile;
mod dialect;
mod path;
mod schemas;

use std::fmt;
use std::sync::atomic::{AtomicBool, Ordering};

use path::PathTemplate;
use schemas::{SchemaId, Schemas};

use crate::message::Method;
use crate::source::Span;
use crate::value::Value;

const CIRCULAR_REFERENCES: &str = "these references go round in a circle";

/// A document whose references all point into itself.
pub struct Document {
    pub value: Value,
    /// Where a JSON pointer leads in the files, or as near to that as it can.
    pub locate: Locate,
}

type Locate = Box<dyn Fn(&str) -> Span + Send + Sync>;

pub struct Contract {
    operations: Vec<Operation>,
    of_requests: Schemas,
    of_responses: Schemas,
    locate: Locate,
}

pub struct Operation {
    method: Method,
    path: PathTemplate,
    /// The paths of its servers, any of which can be a prefix of `path`. The last is empty.
    bases: Vec<String>,
    pointer: String,
    parameters: Vec<Parameter>,
    body: Option<Content>,
    /// By `200`, `2XX` or `DEFAULT`.
    responses: Vec<(String, ResponseSpec)>,
    is_reached: AtomicBool,
}

/// Also a response's header.
struct Parameter {
    name: String,
    place: Place,
    is_required: bool,
    style: Style,
    schema: Option<SchemaId>,
    pointer: String,
}

#[derive(Clone, Copy, PartialEq)]
enum Place {
    Path,
    Query,
    Header,
    Cookie,
}

/// How a value becomes text.
#[derive(Clone, Copy)]
enum Style {
    /// A list repeats the name, or has this between its items.
    Plain(Option<char>),
    Json,
    /// An object with each member as `name[key]`.
    Deep,
    /// An object with each member as a parameter of its own.
    Spread,
}

struct Content {
    is_required: bool,
    /// By media type or range.
    schemas: Vec<(String, Option<SchemaId>)>,
    pointer: String,
}

struct ResponseSpec {
    headers: Vec<Parameter>,
    body: Option<Content>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Side {
    Request,
    Response,
}

#[derive(Clone, Debug)]
pub struct Breach {
    pub side: Side,
    /// The document's keyword, such as `required` or `responses`.
    pub rule: String,
    pub what: String,
    /// Where the rule is written.
    pub span: Span,
}

impl Contract {
    /// Each as `GET /items/{id}`, with whether a request has reached it.
    pub fn coverage(&self) -> impl Iterator<Item = (String, bool)> {
        self.operations.iter().map(|operation| (operation.to_string(), operation.is_reached.load(Ordering::Relaxed)))
    }

    /// Those that a fixture's or an expected call's route can match. `{name}` and a final `*` in `path` match anything.
    pub fn operations_on(&self, method: Option<&Method>, path: Option<&str>) -> Result<Vec<&Operation>, Breach> {
        let is_on_path = |operation: &&Operation| {
            path.is_none_or(|path| operation.below_bases(path).any(|rest| operation.path.overlaps(rest)))
        };
        let on_path: Vec<_> = self.operations.iter().filter(is_on_path).collect();
        let found: Vec<_> = on_path
            .iter()
            .copied()
            .filter(|operation| method.is_none_or(|method| operation.method == method))
            .collect();
        if found.is_empty() {
            Err(self.no_operation(method, path.unwrap_or("*"), on_path.first().copied()))
        } else {
            Ok(found)
        }
    }

    fn no_operation(&self, method: Option<&Method>, path: &str, on_path: Option<&Operation>) -> Breach {
        let start: String = path.chars().take(200).collect();
        let distance = |operation: &&Operation| strsim::levenshtein(&operation.path.to_string(), &start);
        let nearest = on_path.or_else(|| self.operations.iter().min_by_key(distance));
        let method = method.map(|method| format!("{method} ")).unwrap_or_default();
        let hint = nearest.map(|operation| format!("; the nearest is {operation}")).unwrap_or_default();
        let what = format!("there is no operation {method}{path}{hint}");
        self.breach(Side::Request, "paths", what, nearest.map_or("/paths", |operation| &operation.pointer))
    }

    fn breach(&self, side: Side, rule: &str, what: String, pointer: &str) -> Breach {
        Breach { side, rule: rule.to_owned(), what, span: (self.locate)(pointer) }
    }
}

impl Operation {
    fn below_bases<'a>(&'a self, path: &'a str) -> impl Iterator<Item = &'a str> {
        self.bases.iter().flat_map(|base| path.strip_prefix(base)).map(|rest| if rest.is_empty() { "/" } else { rest })
    }
}

impl fmt::Debug for Contract {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (self.locate)("").fmt(f)
    }
}

impl fmt::Display for Operation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.method, self.path)
    }
}

impl fmt::Display for Breach {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the rule `{}`: {}", self.rule, self.what)
    }
}

/// The JSON pointer to `key` in what `pointer` leads to.
pub fn below(pointer: &str, key: &str) -> String {
    format!("{pointer}/{}", key.replace('~', "~0").replace('/', "~1"))
}

pub fn keys_of(pointer: &str) -> impl Iterator<Item = String> {
    pointer.split('/').skip(1).map(|key| key.replace("~1", "/").replace("~0", "~"))
}

impl Document {
    /// Follows the references from `pointer`. Gives the last pointer and its value, or `None` for a circle of them.
    fn resolve(&self, pointer: &str) -> Option<(String, &Value)> {
        let mut pointer = pointer;
        for _ in 0..64 {
            let value = self.value.pointer(pointer)?;
            match value["$ref"].as_str().and_then(|target| target.strip_prefix('#')) {
                Some(target) => pointer = target,
                None => return Some((pointer.to_owned(), value)),
            }
        }
        None
    }
}
