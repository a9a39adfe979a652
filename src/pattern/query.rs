use std::collections::HashMap;
use std::sync::LazyLock;

use jiff::Timestamp;
use regex::Regex;
use serde_json_path::JsonPath;

use crate::message::Unreadable;
use crate::source::{Diagnostic, is_slip};
use crate::value::{self, Decimal, Number, Path, Segment, Value};

const MOST_STARTS: usize = 32;

/// A quoted text, a name, a number, or a comparison whose right side is another query.
#[expect(clippy::unwrap_used, reason = "the expression is a constant")]
static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(
        r#"'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|\.(?<name>[^\W\d]\w*)|(?<number>-?\d[\d.eE+-]*)|(?<query>[=<>]\s*[@$])"#,
    )
    .unwrap()
});

/// A member that a filter compares with a number or a quoted text.
#[expect(clippy::unwrap_used, reason = "the expression is a constant")]
static COMPARED: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?:\.(?<name>[^\W\d]\w*)|\[['"](?<key>[^'"]*)['"]\])\s*[=!<>]=?\s*(?<literal>['"]?[\w.+:-]+)"#)
        .unwrap()
});

/// The quoted expression of `match` or `search`.
#[expect(clippy::unwrap_used, reason = "the expression is a constant")]
static SEARCHED: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"\b(?:match|search)\([^,]*,\s*['"](?<expression>[^'"]*)['"]\s*\)"#).unwrap());

/// An RFC 9535 query. Its form alone decides whether it gives one value or a list.
#[derive(Clone, Debug)]
pub struct Query {
    pub text: String,
    /// The plain path up to its first wildcard, slice, filter or descent.
    pub start: Path,
    path: JsonPath,
    singular: bool,
}

impl Query {
    pub fn parse(text: &str) -> Result<Self, Diagnostic> {
        let path =
            JsonPath::parse(text).map_err(|cause| Diagnostic::error(format!("this is not a JSONPath: {cause}")))?;
        // By the RFC, a function whose expression is malformed selects nothing.
        for found in SEARCHED.captures_iter(text) {
            super::regex(&found["expression"].replace(r"\\", r"\"))?;
        }
        let plain = &text[..text.find(['*', '?', ':', ',']).unwrap_or(text.len())];
        let mut starts = plain.rmatch_indices(['.', '[']).take(MOST_STARTS).map(|(end, _)| &text[..end]);
        let start = starts.find_map(plain_path).unwrap_or_default();
        Ok(Self { text: text.to_owned(), start, path, singular: is_singular(text) })
    }

    pub fn is_singular(&self) -> bool {
        self.singular
    }

    /// The plain path that a singular query spells, which a schema can check step by step.
    pub fn as_path(&self) -> Option<Path> {
        plain_path(&self.text)
    }

    /// Empty unless the query ends in a name.
    pub fn last_name(&self) -> &str {
        &self.text[self.text.trim_end_matches(|c: char| c.is_alphanumeric() || c == '_').len()..]
    }

    /// For a query that ends in `.NAME`: the values that it asks for that member.
    pub fn parents_in<'v>(&self, root: &'v Value) -> Vec<&'v Value> {
        let before_name = self.text.strip_suffix(self.last_name()).and_then(|text| text.strip_suffix('.'));
        before_name.and_then(|text| JsonPath::parse(text).ok()).map(|path| path.query(root).all()).unwrap_or_default()
    }

    /// The member names that the query has after a dot.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        TOKEN.captures_iter(&self.text).filter_map(|token| Some(token.name("name")?.as_str()))
    }

    pub fn select(&self, root: &Value) -> Result<Option<Value>, Unreadable> {
        if self.text.contains('?') {
            self.refuse_inexact(root)?;
            self.refuse_other_types(root)?;
        }
        let mut found = self.path.query(root).into_iter().cloned();
        Ok(if self.singular { found.next() } else { Some(found.collect()) })
    }

    /// Filters compare numbers as floats, so they would take two long ids for one.
    fn refuse_inexact(&self, root: &Value) -> Result<(), Unreadable> {
        let tokens: Vec<_> = TOKEN.captures_iter(&self.text).collect();
        let compares_members = tokens.iter().any(|token| token.name("query").is_some());
        let literals: Vec<Number> =
            tokens.iter().filter_map(|token| value::number_in(token.name("number")?.as_str())).collect();
        let float = |number: &Number| number.as_f64().map(f64::to_bits);
        let mut compared: HashMap<_, &Number> = literals.iter().map(|number| (float(number), number)).collect();
        for number in all_in(root).into_iter().filter_map(Value::as_number) {
            match compared.get(&float(number)) {
                Some(twin) if Decimal::of(twin) != Decimal::of(number) => {
                    return Err(Unreadable::Unknown(format!(
                        "a JSONPath filter cannot tell {twin} from {number}; use `$contains`, which is exact"
                    )));
                }
                None if compares_members => _ = compared.insert(float(number), number),
                _ => {}
            }
        }
        Ok(())
    }

    /// To a filter, `"500"` is neither more nor less than 100, so it would select nothing.
    fn refuse_other_types(&self, root: &Value) -> Result<(), Unreadable> {
        let below_start = self.start.find(root);
        let values = below_start.as_deref().map(all_in).unwrap_or_default();
        for compared in COMPARED.captures_iter(&self.text) {
            let name = compared.name("name").or(compared.name("key")).map_or("", |name| name.as_str());
            let unquoted = compared["literal"].trim_start_matches(['"', '\'']);
            refuse_misleading_members(name, unquoted, &values)?;
            let Some(literal) = value::scalar_in(unquoted) else { continue };
            let is_quoted = unquoted.len() < compared["literal"].len();
            let is_other_spelling = |member: &&Value| match member {
                Value::String(text) => !is_quoted && value::scalar_in(text).is_some(),
                other => is_quoted && value::type_name(other) == value::type_name(&literal),
            };
            if let Some(member) = values.iter().filter_map(|value| value.get(name)).find(is_other_spelling) {
                let found = value::type_name(member);
                return Err(Unreadable::Malformed(format!("the types differ: the filter's `{name}` is {found}")));
            }
        }
        Ok(())
    }
}

/// A filter finds nothing under a misspelt name, and compares times by their characters.
fn refuse_misleading_members(name: &str, literal: &str, values: &[&Value]) -> Result<(), Unreadable> {
    let mut members = values.iter().filter_map(|value| value.get(name)).peekable();
    let mut keys = values.iter().filter_map(|value| value.as_object()).flat_map(|object| object.keys());
    if members.peek().is_none()
        && let Some(near) = keys.find(|other| is_slip(name, other))
    {
        return Err(Unreadable::Malformed(format!("the filter finds no `{name}`, but there is `{near}`")));
    }
    let Ok(bound) = literal.parse::<Timestamp>() else { return Ok(()) };
    let is_misordered =
        |text: &&str| text.parse::<Timestamp>().is_ok_and(|time| time.cmp(&bound) != (*text).cmp(literal));
    match members.filter_map(Value::as_str).find(is_misordered) {
        Some(time) => {
            Err(Unreadable::Malformed(format!("a filter compares {time} as a text; `$contains` knows times")))
        }
        None => Ok(()),
    }
}

/// The grammar allows singular queries, and no others, in a comparison.
fn is_singular(text: &str) -> bool {
    JsonPath::parse(&format!("$[?{text}==1]")).is_ok()
}

fn plain_path(text: &str) -> Option<Path> {
    let below_root = text.strip_prefix('$').filter(|_| is_singular(text))?;
    let Path(segments) = Path::dotted(below_root.strip_prefix('.').unwrap_or(below_root))?;
    let keyed = |segment| if let Segment::Word(key) = segment { Segment::Key(key) } else { segment };
    Some(Path(segments.into_iter().map(keyed).collect()))
}

/// `root` and every value below it.
fn all_in(root: &Value) -> Vec<&Value> {
    let mut all = vec![root];
    let mut visited = 0;
    while let Some(&value) = all.get(visited) {
        match value {
            Value::Array(items) => all.extend(items),
            Value::Object(members) => all.extend(members.values()),
            _ => {}
        }
        visited += 1;
    }
    all
}
