use super::{Domain, Mismatch, Pattern, Rule, Subject, View};
use crate::message::Unreadable;
use crate::schema::{MessageDescriptor, Shape};
use crate::source::{Diagnostic, Span};
use crate::template::Variables;
use crate::value::{self, Path, Segment, Value};

/// A pattern for one part of a message.
#[derive(Clone, Debug)]
pub struct Check {
    /// What executions call the part, such as `status_code` or `headers.Location`.
    pub field: String,
    pub subject: Subject,
    pub pattern: Pattern,
}

#[derive(Clone, Debug, PartialEq)]
pub enum MatchResult {
    Yes,
    No,
    /// The body could not be seen, for this reason.
    Unknown(String),
}

/// A mismatch in words.
#[derive(Clone, Debug)]
pub struct Finding {
    pub field: String,
    /// A JSONPath, for a finding in a JSON body.
    pub path: Option<String>,
    pub expected: String,
    /// `None` when there is no such value.
    pub actual: Option<String>,
    pub note: Option<String>,
    /// Path, expected and actual of each place where two whole documents differ.
    pub differences: Vec<(String, Option<Value>, Option<Value>)>,
    pub span: Span,
}

impl Check {
    pub fn new(field: impl Into<String>, subject: Subject, pattern: Pattern) -> Self {
        let is_text = matches!(subject, Subject::Header(_) | Subject::Query(_) | Subject::Form(_) | Subject::Text);
        Self { field: field.into(), subject, pattern: if is_text { pattern.loose() } else { pattern } }
    }

    /// Fills the placeholders, if there are `variables` yet, and holds the pattern against what it will see.
    pub fn bind(
        &self,
        variables: Option<&dyn Variables>,
        message: Option<&MessageDescriptor>,
    ) -> Result<Self, Diagnostic> {
        let pattern = variables.map_or_else(|| Ok(self.pattern.clone()), |variables| self.pattern.bind(variables))?;
        let mut subject = self.subject.clone();
        let domain = match (&mut subject, message) {
            (Subject::Status, Some(_)) => Some(Domain::GrpcStatus),
            (Subject::Duration, _) => Some(Domain::Duration),
            (Subject::Json(path), Some(message)) => {
                Some(Domain::Message(follow(path, Shape::of(message)).map_err(|problem| problem.at(pattern.span()))?))
            }
            (Subject::Messages(_), Some(message)) => Some(Domain::Message(Shape::stream_of(message))),
            (Subject::JsonPath(query), Some(message)) => {
                query.names().try_for_each(|name| Shape::reaches(message, name)).map_err(|it| it.at(pattern.span()))?;
                None
            }
            (Subject::Messages(_) | Subject::Details, None) => {
                return Err(pattern.span().error(format!("only gRPC has `{}`", self.field)));
            }
            _ => None,
        };
        let pattern = domain.map_or_else(|| Ok(pattern.clone()), |domain| pattern.conform(&domain))?;
        Ok(Self { field: self.field.clone(), subject, pattern })
    }

    pub fn answer(&self, view: &View) -> MatchResult {
        match self.subject.read(view, self.pattern.wants_list()) {
            Ok(actual) if self.pattern.matches(actual.as_deref()) => MatchResult::Yes,
            Ok(_) | Err(Unreadable::Malformed(_)) => MatchResult::No,
            Err(Unreadable::Unknown(cause)) => MatchResult::Unknown(cause),
        }
    }

    /// Empty when the check holds, and an error when nobody can tell.
    pub fn findings(&self, view: &View) -> Result<Vec<Finding>, Diagnostic> {
        let root = self.subject.json_root().map(|(_, path)| path).unwrap_or_default();
        match self.subject.read(view, self.pattern.wants_list()) {
            Ok(actual) => {
                Ok(self.pattern.mismatches(actual.as_deref(), root).into_iter().map(|it| self.word(it)).collect())
            }
            Err(Unreadable::Unknown(cause)) => {
                Err(self.pattern.span().error(format!("this cannot be checked: {cause}")))
            }
            Err(Unreadable::Malformed(cause)) => {
                let pattern = self.pattern.clone();
                let whole = Mismatch { path: root, pattern, actual: None, note: Some(cause), differences: Vec::new() };
                let text = view.text().ok().filter(|text| !text.is_empty() && !view.is_grpc());
                Ok(vec![Finding { actual: text.map(Into::into), ..self.word(whole) }])
            }
        }
    }

    /// Adds the keys of a JSON body that it looks at. False if it may look at any.
    pub(super) fn adds_keys_to<'a>(&'a self, keys: &mut Vec<&'a str>) -> bool {
        self.subject.choices().iter().all(|subject| match subject {
            Subject::Json(path) => match (path.0.first(), &self.pattern.0.rule) {
                (Some(Segment::Key(key) | Segment::Word(key)), _) => {
                    keys.push(key);
                    true
                }
                (None, Rule::Fields(fields)) if self.pattern.0.label.is_none() => {
                    keys.extend(fields.iter().map(|(key, _)| key.as_str()));
                    true
                }
                _ => false,
            },
            other => !matches!(other, Subject::JsonPath(_) | Subject::FirstOf(_)),
        })
    }

    fn word(&self, mismatch: Mismatch) -> Finding {
        let span = mismatch.span().clone();
        let Mismatch { path, pattern, actual, note, differences } = mismatch;
        let root = self.subject.json_root().map(|(root, _)| root);
        let unit = if matches!(self.subject, Subject::Duration) { " ms" } else { "" };
        let spell = |path: &Path| format!("{}{path}", root.unwrap_or("$"));
        // In JSON, quotes are what tells 5 from "5". Elsewhere they would be noise.
        let in_words =
            |actual: Value| if root.is_some() { actual.to_string() } else { value::text(&actual).into_owned() };
        Finding {
            field: self.field.clone(),
            path: root.map(|_| spell(differences.first().map_or(&path, |first| &first.path))),
            expected: if root.is_some() { pattern.to_string() } else { format!("{pattern:#}{unit}") },
            actual: actual.map(|actual| in_words(actual) + unit),
            note,
            differences: differences.into_iter().map(|it| (spell(&it.path), it.expected, it.actual)).collect(),
            span,
        }
    }
}

/// Respells the keys of `path` as the proto does, and gives what lies at its end.
fn follow(path: &mut Path, from: Shape) -> Result<Shape, Diagnostic> {
    path.0.iter_mut().try_fold(from, |shape, segment| match segment {
        Segment::Index(_) => shape.item(),
        Segment::Key(key) | Segment::Word(key) => {
            let (name, below) = shape.field(key)?;
            *key = name;
            Ok(below)
        }
    })
}

impl Finding {
    /// One line for each difference, such as `$.amount is 5, not 7`.
    pub fn lines(&self) -> Vec<String> {
        let line = |place: &str, expected: Option<String>, actual: Option<String>| match (expected, actual) {
            (Some(expected), Some(actual)) => format!("{place} is {actual}, not {expected}"),
            (Some(expected), None) => format!("{place} is missing; it should be {expected}"),
            (None, actual) => format!("{place} is {}, and should not be there", actual.unwrap_or_default()),
        };
        if self.differences.is_empty() {
            return vec![line(
                self.path.as_ref().unwrap_or(&self.field),
                Some(self.expected.clone()),
                self.actual.clone(),
            )];
        }
        let text = |value: &Option<Value>| value.as_ref().map(Value::to_string);
        self.differences.iter().map(|(path, expected, actual)| line(path, text(expected), text(actual))).collect()
    }
}
