use std::borrow::Cow;

use super::truth::{Doubt, Truth};
use super::{Domain, Mismatch, Pattern, Rule, Subject, View, shape};
use crate::message::Unreadable;
use crate::schema::Spelling;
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
    /// A value is not of the kind that the pattern assumed. A fixture does not answer, and a count cannot be sure.
    Undecided(String),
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
        let is_text = matches!(
            subject,
            Subject::Header(_) | Subject::Query(_) | Subject::Form(_) | Subject::Text | Subject::XPath(_)
        );
        Self { field: field.into(), subject, pattern: if is_text { pattern.loose() } else { pattern } }
    }

    pub fn is_of_field(&self, field: &str) -> bool {
        matches!(self.subject, Subject::Field(name, _) if name == field)
    }

    /// Fills the placeholders, if there are `variables` yet.
    pub fn bind(&self, variables: Option<&dyn Variables>) -> Result<Self, Diagnostic> {
        let pattern = variables.map_or_else(|| Ok(self.pattern.clone()), |variables| self.pattern.bind(variables))?;
        let pattern =
            if matches!(self.subject, Subject::Duration) { pattern.conform(&Domain::Duration)? } else { pattern };
        Ok(Self { field: self.field.clone(), subject: self.subject.clone(), pattern })
    }

    pub fn answer(&self, view: &View) -> MatchResult {
        let truth = match self.of_large_json(view) {
            Some((truth, _)) => Ok(truth),
            None => self.look_at(view).map(|actual| self.truth(actual.as_deref(), view)),
        };
        match truth {
            Ok(Truth::Holds) => MatchResult::Yes,
            Ok(Truth::Fails | Truth::Missing) => MatchResult::No,
            Ok(Truth::Undecided(doubt)) => MatchResult::Undecided(self.explain(view).unwrap_or(doubt.to_string())),
            Err(Unreadable::Malformed(_)) if self.subject.needs_body() && view.has_empty_body() => MatchResult::No,
            Err(Unreadable::Malformed(cause)) => MatchResult::Undecided(cause),
            Err(Unreadable::Unknown(cause)) => MatchResult::Unknown(cause),
        }
    }

    /// Empty when the check holds, and an error when nobody can tell.
    pub fn findings(&self, view: &View) -> Result<Vec<Finding>, Diagnostic> {
        if let Some((_, mismatches)) = self.of_large_json(view) {
            return Ok(mismatches.into_iter().map(|mismatch| self.word(mismatch)).collect());
        }
        let root = || self.subject.json_root().map(|(_, path)| path).unwrap_or_default();
        let cause = match self.look_at(view) {
            Ok(actual) if self.is_misled_by_escapes(actual.as_deref(), view) => Doubt::Escaped.to_string(),
            Ok(actual) if self.is_misled_by_spelling(actual.as_deref(), view) => {
                let note = Some(Doubt::Respelt.to_string());
                let actual = actual.map(Cow::into_owned);
                return Ok(vec![self.word(Mismatch {
                    path: root(),
                    pattern: self.pattern.clone(),
                    actual,
                    note,
                    differences: Vec::new(),
                })]);
            }
            // Most checks hold, and then no path need be built.
            Ok(actual) if self.pattern_for(view).matches(actual.as_deref()) => return Ok(Vec::new()),
            Ok(actual) => {
                let mismatches = self.pattern_for(view).mismatches(actual.as_deref(), root());
                return Ok(mismatches.into_iter().map(|mismatch| self.word(mismatch)).collect());
            }
            Err(Unreadable::Unknown(cause)) => {
                return Err(self.pattern.span().error(format!("this cannot be checked: {cause}")));
            }
            Err(Unreadable::Malformed(cause)) => cause,
        };
        let pattern = self.pattern.clone();
        let whole = Mismatch { path: root(), pattern, actual: None, note: Some(cause), differences: Vec::new() };
        let text =
            view.text().ok().filter(|text| !text.is_empty() && !view.codec.has_schema() && self.subject.needs_body());
        Ok(vec![Finding { actual: text.map(Into::into), ..self.word(whole) }])
    }

    /// The value for the pattern. Finding nothing is an error where the message has another shape than was assumed.
    fn look_at<'v>(&self, view: &'v View) -> Result<Option<Cow<'v, Value>>, Unreadable> {
        if matches!(self.subject, Subject::Details) && self.pattern.is_in_camel_case() {
            return Ok(view.details(Spelling::FullCamel).map(Cow::Owned));
        }
        let found = self.subject.read(view, self.reads_a_list())?;
        if matches!(self.subject, Subject::Events(_)) && self.pattern.has_a_negation() && view.ends_inside_an_event() {
            return Err(Unreadable::Malformed(
                "the stream ends inside an event, which has no empty line after it".to_owned(),
            ));
        }
        // A field that is null, such as the value of a key that Redis lacks, stands for nothing.
        if matches!(self.subject, Subject::Field(..))
            && found.as_deref().is_some_and(Value::is_null)
            && self.pattern.asks_for_existence()
        {
            return Ok(None);
        }
        let selection = self.subject.selection();
        if found
            .as_deref()
            .is_some_and(|value| selection.is_none() || value.as_array().is_none_or(|hits| !hits.is_empty()))
        {
            return Ok(found);
        }
        if let Some(cause) = shape::conflict(&self.subject, view, self.pattern.asks_for_existence()) {
            return Err(Unreadable::Malformed(cause));
        }
        let lacks_start =
            || selection.zip(view.json().ok()).is_some_and(|(query, root)| query.start.find(root).is_none());
        let counts_as_missing = self.pattern.asks_for_existence() || self.pattern.is_negative() && lacks_start();
        Ok(found.filter(|_| !counts_as_missing))
    }

    /// Whether a header or parameter that came once is shown to the pattern as a list of one.
    pub(super) fn reads_a_list(&self) -> bool {
        self.pattern.wants_list() || self.counts_values()
    }

    /// `None` unless the body is large JSON that need not be built for this.
    fn of_large_json(&self, view: &View) -> Option<(Truth, Vec<Mismatch>)> {
        let Subject::Json(path) = &self.subject else { return None };
        self.pattern.of_unparsed(view.large_json()?.find(path)?, path)
    }

    /// For one cookie, node or part, `$len` would count its characters or its members.
    fn counts_values(&self) -> bool {
        match &self.subject {
            Subject::Header(name) => name.eq_ignore_ascii_case("set-cookie") && self.pattern.asks_only_for_a_length(),
            Subject::XPath(query) => query.selects_nodes() && self.pattern.asks_only_for_a_length(),
            Subject::Part(..) => self.pattern.asks_only_for_a_length(),
            _ => false,
        }
    }

    fn truth(&self, actual: Option<&Value>, view: &View) -> Truth {
        if self.is_misled_by_escapes(actual, view) {
            Truth::Undecided(Doubt::Escaped)
        } else if self.is_misled_by_spelling(actual, view) {
            Truth::Undecided(Doubt::Respelt)
        } else {
            self.pattern_for(view).truth(actual)
        }
    }

    fn pattern_for(&self, view: &View) -> Cow<'_, Pattern> {
        let (Subject::Field(name, _), Some(fields)) = (&self.subject, view.codec.fields()) else {
            return Cow::Borrowed(&self.pattern);
        };
        match fields.untyped_items(name).as_slice() {
            [] => Cow::Borrowed(&self.pattern),
            places => Cow::Owned(self.pattern.loose_at(places)),
        }
    }

    /// Whether a search of a field finds nothing only because the caller has written it in another way.
    fn is_misled_by_spelling(&self, actual: Option<&Value>, view: &View) -> bool {
        let (Subject::Field(name, _), Some(fields)) = (&self.subject, view.codec.fields()) else { return false };
        let as_sent = self.pattern.matches(actual);
        as_sent == self.pattern.is_negative()
            && fields.respellings(name).iter().any(|other| self.pattern.matches(Some(other)) != as_sent)
    }

    /// Whether a search of the body's text finds nothing only because JSON or a form has escaped what it looks for.
    fn is_misled_by_escapes(&self, actual: Option<&Value>, view: &View) -> bool {
        if !matches!(self.subject, Subject::Text) {
            return false;
        }
        let Some(unescaped) = view.unescaped_text() else { return false };
        let as_sent = self.pattern.matches(actual);
        as_sent == self.pattern.is_negative() && as_sent != self.pattern.matches(Some(&unescaped.into()))
    }

    /// Where the first doubt arises, and why.
    fn explain(&self, view: &View) -> Option<String> {
        let finding = self.findings(view).ok()?.into_iter().next()?;
        let line = finding.lines().into_iter().next()?;
        Some(finding.note.map_or_else(|| line.clone(), |note| format!("{line} ({note})")))
    }

    /// The members of a JSON body that `checks` look at. `None` if they may look at any.
    pub fn keys_needed_by(checks: &[Self]) -> Option<Vec<&str>> {
        let mut keys = Vec::new();
        for check in checks {
            for subject in check.subject.choices() {
                match (subject, &check.pattern.0.rule) {
                    (Subject::Json(Path(segments)), rule) => match (segments.first(), rule) {
                        (Some(Segment::Key(key) | Segment::Word(key)), _) => keys.push(key.as_str()),
                        (None, Rule::Fields(fields)) if check.pattern.0.label.is_none() => {
                            keys.extend(fields.iter().map(|(key, _)| key.as_str()));
                        }
                        _ => return None,
                    },
                    (Subject::JsonPath(_) | Subject::FirstOf(_) | Subject::Graphql(_), _) => return None,
                    (Subject::GraphqlErrors, _) => keys.push("errors"),
                    _ => {}
                }
            }
        }
        // Such a key may be meant as a path, which leads through another member.
        Some(keys).filter(|keys| !keys.iter().any(|key| key.contains(['.', '['])))
    }

    pub(super) fn word(&self, mismatch: Mismatch) -> Finding {
        let span = mismatch.span().clone();
        let Mismatch { path, pattern, actual, note, differences } = mismatch;
        let root = self.subject.json_root().map(|(root, _)| root);
        let unit = if matches!(self.subject, Subject::Duration) { " ms" } else { "" };
        let spell = |path: &Path| format!("{}{path}", root.unwrap_or("$"));
        // In JSON, quotes are what tells 5 from "5". Elsewhere they would be noise.
        let in_words =
            |actual: Value| if root.is_some() { actual.to_string() } else { value::text(&actual).into_owned() };
        // Outside the JSON body, a `$` would not say what it stands for.
        let is_inside_a_text = root.is_none() && matches!(path.0.first(), Some(Segment::Key(_)));
        let is_named_by_field = is_inside_a_text
            || matches!(self.subject, Subject::Field(..))
            || self.subject.needs_plain_body() && root.is_some();
        let first_place = differences.first().map_or(&path, |first| &first.path);
        Finding {
            field: if is_named_by_field { format!("{}{path}", self.field) } else { self.field.clone() },
            path: root.filter(|_| !is_named_by_field).map(|_| spell(first_place)),
            expected: if root.is_some() { pattern.to_string() } else { format!("{pattern:#}{unit}") },
            actual: actual.map(|actual| in_words(actual) + unit),
            note,
            differences: differences
                .into_iter()
                .map(|found| (spell(&found.path), found.expected, found.actual))
                .collect(),
            span,
        }
    }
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
