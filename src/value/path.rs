use std::borrow::Cow;
use std::fmt;
use std::sync::LazyLock;

use regex::Regex;

use super::Value;

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Segment {
    Key(String),
    /// Negative indexes count from the end.
    Index(i64),
    /// A word between dots: a key of an object, or an index or the `length` of an array.
    Word(String),
}

/// The way to one value inside another.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Path(pub Vec<Segment>);

#[expect(clippy::unwrap_used, reason = "the expression is a constant")]
static SEGMENT: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"^(?:\.([^.\[\]]+)|\.?\[\s*(?:(-?[0-9]+)|'([^'\\]*)'|"([^"\\]*)")\s*\])"#).unwrap());

impl Path {
    /// Reads `books.0.id`, `books[0].id` or `[0]["odd key"]`.
    pub fn dotted(text: &str) -> Option<Self> {
        if !text.contains(['[', ']']) {
            let words = text.split('.').map(|word| (!word.is_empty()).then(|| Segment::Word(word.to_owned())));
            return words.collect::<Option<_>>().map(Self);
        }
        let text = format!(".{text}");
        let mut rest = text.as_str();
        let mut segments = Vec::new();
        while !rest.is_empty() {
            let found = SEGMENT.captures(rest)?;
            segments.push(match (found.get(1), found.get(2)) {
                (Some(word), _) => Segment::Word(word.as_str().to_owned()),
                (_, Some(index)) => Segment::Index(index.as_str().parse().ok()?),
                _ => Segment::Key(found.get(3).or(found.get(4))?.as_str().to_owned()),
            });
            rest = &rest[found[0].len()..];
        }
        Some(Self(segments))
    }

    pub fn find<'a>(&self, root: &'a Value) -> Option<Cow<'a, Value>> {
        let mut value = root;
        for (position, segment) in self.0.iter().enumerate() {
            value = match (segment, value) {
                (Segment::Key(key) | Segment::Word(key), Value::Object(fields)) => fields.get(key)?,
                (Segment::Index(index), Value::Array(items)) => {
                    let from_start = if *index < 0 { items.len() as i64 + index } else { *index };
                    items.get(usize::try_from(from_start).ok()?)?
                }
                (Segment::Word(word), Value::Array(items)) if word == "length" && position + 1 == self.0.len() => {
                    return Some(Cow::Owned(items.len().into()));
                }
                (Segment::Word(word), Value::Array(items)) => items.get(word.parse::<usize>().ok()?)?,
                _ => return None,
            };
        }
        Some(Cow::Borrowed(value))
    }
}

/// The segments in JSONPath's notation, without the leading `$`.
impl fmt::Display for Path {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|segment| match segment {
            Segment::Index(index) => write!(f, "[{index}]"),
            Segment::Word(word) if word.parse::<usize>().is_ok() => write!(f, "[{word}]"),
            Segment::Key(key) | Segment::Word(key) => {
                let is_name =
                    key.starts_with(|c: char| !c.is_numeric()) && key.chars().all(|c| c.is_alphanumeric() || c == '_');
                if is_name { write!(f, ".{key}") } else { write!(f, "[{}]", Value::from(key.as_str())) }
            }
        })
    }
}
