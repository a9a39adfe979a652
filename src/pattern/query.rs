use std::collections::HashMap;
use std::sync::LazyLock;

use regex::Regex;
use serde_json_path::JsonPath;

use crate::message::Unreadable;
use crate::source::Diagnostic;
use crate::value::{self, Decimal, Number, Path, Segment, Value};

/// A quoted text, a name, a number, or a comparison whose right side is another query.
#[expect(clippy::unwrap_used, reason = "the expression is a constant")]
static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(
        r#"'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|\.(?<name>[^\W\d]\w*)|(?<number>-?\d[\d.eE+-]*)|(?<query>[=<>]\s*[@$])"#,
    )
    .unwrap()
});

/// An RFC 9535 query. Its form alone decides whether it gives one value or a list.
#[derive(Clone, Debug)]
pub struct Query {
    pub text: String,
    path: JsonPath,
    singular: bool,
}

impl Query {
    pub fn parse(text: &str) -> Result<Self, Diagnostic> {
        let path =
            JsonPath::parse(text).map_err(|cause| Diagnostic::error(format!("this is not a JSONPath: {cause}")))?;
        // The grammar allows singular queries, and no others, in a comparison.
        let singular = JsonPath::parse(&format!("$[?{text}==1]")).is_ok();
        Ok(Self { text: text.to_owned(), path, singular })
    }

    /// The plain path that a singular query spells, which a schema can check step by step.
    pub fn as_path(&self) -> Option<Path> {
        let below_root = self.text.strip_prefix('$').filter(|_| self.singular)?;
        let Path(segments) = Path::dotted(below_root.strip_prefix('.').unwrap_or(below_root))?;
        let keyed = segments.into_iter().map(|it| if let Segment::Word(key) = it { Segment::Key(key) } else { it });
        Some(Path(keyed.collect()))
    }

    /// The member names that the query has after a dot.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        TOKEN.captures_iter(&self.text).filter_map(|token| Some(token.name("name")?.as_str()))
    }

    pub fn select(&self, root: &Value) -> Result<Option<Value>, Unreadable> {
        if self.text.contains('?') {
            self.refuse_inexact(root)?;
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
        let mut unvisited = vec![root];
        while let Some(value) = unvisited.pop() {
            match value {
                Value::Array(items) => unvisited.extend(items),
                Value::Object(fields) => unvisited.extend(fields.values()),
                Value::Number(number) => match compared.get(&float(number)) {
                    Some(twin) if Decimal::of(twin) != Decimal::of(number) => {
                        return Err(Unreadable::Unknown(format!(
                            "a JSONPath filter cannot tell {twin} from {number}; use `$contains`, which is exact"
                        )));
                    }
                    None if compares_members => drop(compared.insert(float(number), number)),
                    _ => {}
                },
                _ => {}
            }
        }
        Ok(())
    }
}
