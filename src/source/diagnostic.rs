use std::fmt;

use serde::Serialize;

use super::Span;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Severity {
    Error,
    Warning,
}

/// The kind of rule that a file broke, for `validate -v`.
#[derive(Clone, Copy, Debug, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum BrokenRule {
    Required,
    Unknown,
    Type,
    Value,
}

/// A problem, where it is and what to do about it.
#[derive(Clone, Debug)]
pub struct Diagnostic {
    pub severity: Severity,
    pub rule: BrokenRule,
    pub message: String,
    pub span: Option<Span>,
    pub help: Option<String>,
    /// The keys that lead to the span, such as `spec.services[0].id`.
    pub field: Option<Box<str>>,
}

impl Diagnostic {
    pub fn error(message: impl fmt::Display) -> Self {
        Self {
            severity: Severity::Error,
            rule: BrokenRule::Value,
            message: message.to_string(),
            span: None,
            help: None,
            field: None,
        }
    }

    /// Points at `span`, unless the problem already has a more exact place.
    pub fn at(mut self, span: &Span) -> Self {
        self.span.get_or_insert_with(|| span.clone());
        self
    }

    pub fn help(self, help: impl Into<String>) -> Self {
        Self { help: Some(help.into()), ..self }
    }

    pub fn rule(self, rule: BrokenRule) -> Self {
        Self { rule, ..self }
    }

    pub fn into_warning(self) -> Self {
        Self { severity: Severity::Warning, ..self }
    }

    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }

    /// Suggests the candidate nearest to `word`, or lists them when none is near.
    pub fn suggest<S: AsRef<str>>(self, word: &str, candidates: impl IntoIterator<Item = S>) -> Self {
        let candidates: Vec<S> = candidates.into_iter().collect();
        if candidates.is_empty() {
            return self;
        }
        let help = did_you_mean(word, &candidates).unwrap_or_else(|| format!("use one of {}", listing(&candidates)));
        self.help(help)
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(span) = &self.span {
            write!(f, "{span}: ")?;
        }
        f.write_str(&self.message)?;
        self.help.iter().try_for_each(|help| write!(f, " ({help})"))
    }
}

impl std::error::Error for Diagnostic {}

/// The candidate that `word` is most likely a slip for. Letter case and separators cost nothing.
pub fn nearest<S: AsRef<str>>(word: &str, candidates: impl IntoIterator<Item = S>) -> Option<S> {
    let plain =
        |text: &str| text.chars().filter(|c| !matches!(c, '_' | '-')).take(200).collect::<String>().to_lowercase();
    let word = plain(word);
    let reach = (word.chars().count() / 3).clamp(1, 3);
    candidates
        .into_iter()
        .map(|candidate| (strsim::osa_distance(&word, &plain(candidate.as_ref())), candidate))
        .filter(|(distance, _)| *distance <= reach)
        .min_by_key(|(distance, _)| *distance)
        .map(|(_, candidate)| candidate)
}

/// Whether two different names are more likely one name and a slip than two names. `row1` and `row2` are two.
pub fn is_slip(name: &str, other: &str) -> bool {
    if name == other || name.len().abs_diff(other.len()) > 4 || name.len() > 100 {
        return false;
    }
    let plain = |text: &str| text.replace(['_', '-'], "").to_lowercase();
    let (name, other) = (plain(name), plain(other));
    let have_same_digits = name.matches(char::is_numeric).eq(other.matches(char::is_numeric));
    name == other || name.len().max(other.len()) >= 4 && have_same_digits && strsim::osa_distance(&name, &other) == 1
}

pub fn did_you_mean<S: AsRef<str>>(word: &str, candidates: impl IntoIterator<Item = S>) -> Option<String> {
    nearest(word, candidates).map(|near| format!("did you mean `{}`?", near.as_ref()))
}

/// Names in backticks, cut off where a reader would stop.
pub fn listing<S: AsRef<str>>(names: impl IntoIterator<Item = S>) -> String {
    const MOST: usize = 30;
    let mut quoted: Vec<String> = names.into_iter().take(MOST + 1).map(|name| format!("`{}`", name.as_ref())).collect();
    if let Some(beyond) = quoted.get_mut(MOST) {
        *beyond = "…".to_owned();
    }
    quoted.join(", ")
}
