//! Patterns for variables: what `if`, `while` and `check` ask.

use super::truth::Truth;
use super::{Check, Finding, Pattern, Subject};
use crate::source::{Diagnostic, Span, is_slip};
use crate::template::{Placeholder, Variables, root_of};
use crate::value::{self, Path, Value};

/// It holds if each of its entries does.
#[derive(Clone, Debug, Default)]
pub struct Condition(pub Vec<VariableCheck>);

#[derive(Clone, Debug)]
pub struct VariableCheck {
    /// Of its name.
    pub span: Span,
    /// Its field is the variable's name.
    pub check: Check,
}

impl Condition {
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(VariableCheck::name)
    }

    pub fn bind(&self, variables: &dyn Variables) -> Result<Self, Diagnostic> {
        let bound = |VariableCheck { span, check }: &VariableCheck| {
            Ok(VariableCheck { span: span.clone(), check: check.bind(Some(variables))? })
        };
        self.0.iter().map(bound).collect::<Result<_, _>>().map(Self)
    }

    /// For one that is bound, against a mock's state. There, a name that was never set is null.
    pub fn findings_in_state(&self, state: &Value) -> Vec<Finding> {
        let of_entry = |entry: &VariableCheck| {
            let pattern = &entry.check.pattern;
            let actual = Path::dotted(entry.name()).and_then(|path| path.find(state)).filter(|value| !value.is_null());
            // A reply can take a value from a path, a header or a query, where a number is a text.
            let pattern =
                if actual.as_deref().is_some_and(Value::is_string) { &pattern.clone().loose() } else { pattern };
            entry.findings_of(pattern, actual.as_deref().or((!pattern.asks_for_existence()).then_some(&Value::Null)))
        };
        self.0.iter().flat_map(of_entry).collect()
    }

    /// Empty when it holds. One that cannot be decided is an error, unless another entry fails.
    pub fn findings(&self, variables: &dyn Variables) -> Result<Vec<Finding>, Diagnostic> {
        let mut findings = Vec::new();
        let mut doubt = None;
        for entry in &self.0 {
            match entry.findings(variables) {
                Ok(found) => findings.extend(found),
                Err(problem) => doubt = doubt.or(Some(problem)),
            }
        }
        doubt.filter(|_| findings.is_empty()).map_or(Ok(findings), Err)
    }
}

impl VariableCheck {
    pub fn new(name: &str, span: &Span, pattern: Pattern) -> Self {
        Self { span: span.clone(), check: Check::new(name, Subject::whole_json(), pattern) }
    }

    pub fn name(&self) -> &str {
        &self.check.field
    }

    /// A variable that it asks the existence of need not be set.
    pub fn as_placeholder(&self) -> Placeholder {
        let placeholder = Placeholder::named(self.name(), &self.span);
        if self.check.pattern.asks_for_existence() { placeholder.optional() } else { placeholder }
    }

    fn findings(&self, variables: &dyn Variables) -> Result<Vec<Finding>, Diagnostic> {
        let pattern = self.check.pattern.bind(variables)?;
        let actual = variables.value(self.name()).map_err(|problem| problem.at(&self.span))?;
        if actual.is_none() && !pattern.asks_for_existence() {
            return Err(self.unset(variables));
        }
        if let Some(conflict) = actual.is_none().then(|| conflict_in(self.name(), variables)).flatten() {
            return Err(self.span.error(format!("this cannot be decided: {conflict}")));
        }
        let truth = pattern.truth(actual.as_ref());
        let findings = self.findings_of(&pattern, actual.as_ref());
        match (truth, findings.first()) {
            (Truth::Undecided(doubt), Some(first)) => {
                let line = first.lines().join(", ");
                Err(first.span.error(format!("this cannot be decided: {line} ({doubt})")))
            }
            (_, Some(first)) if lacks_only_members(&pattern, actual.as_ref()) => {
                let problem = first.span.error(format!("this cannot be decided: `{}` has no value", first.field));
                Err(problem.help("`$exists` asks whether it has one"))
            }
            _ => Ok(findings),
        }
    }

    /// `pattern` is its own, with the placeholders filled.
    fn findings_of(&self, pattern: &Pattern, actual: Option<&Value>) -> Vec<Finding> {
        let named = |finding: Finding| {
            let below = finding.path.as_deref().and_then(|path| path.strip_prefix('$')).unwrap_or_default();
            let below = if finding.differences.is_empty() { below } else { "" };
            Finding { field: format!("{}{below}", self.name()), path: None, ..finding }
        };
        let mismatches = pattern.mismatches(actual, Path::default()).into_iter();
        mismatches.map(|mismatch| named(self.check.word(mismatch))).collect()
    }

    fn unset(&self, variables: &dyn Variables) -> Diagnostic {
        let name = self.name();
        let problem = self.span.error(format!("this cannot be decided: `{name}` has no value"));
        let members = name.rsplit_once('.').and_then(|(parent, last)| Some((variables.value(parent).ok()??, last)));
        match members {
            Some((Value::Object(members), last)) if !members.is_empty() => problem.suggest(last, members.keys()),
            _ if root_of(name) == name => problem.help("set it first, or ask with `$exists`"),
            _ => problem.help("`$exists` asks whether it has one"),
        }
    }
}

/// Whether all that is wrong are missing members, of which the pattern did not ask whether they exist.
fn lacks_only_members(pattern: &Pattern, actual: Option<&Value>) -> bool {
    let mismatches = pattern.mismatches(actual, Path::default());
    actual.is_some() && mismatches.iter().all(|one| one.actual.is_none() && !one.pattern.asks_for_existence())
}

/// For a dotted name that has no value: why that is no proof that nothing is there.
fn conflict_in(name: &str, variables: &dyn Variables) -> Option<String> {
    let mut parents = name.rmatch_indices('.').map(|(dot, _)| &name[..dot]).filter(|parent| *parent != "env");
    let (parent, reached) = parents.find_map(|parent| Some((parent, variables.value(parent).ok()??)))?;
    let key = name[parent.len() + 1..].split(['.', '[']).next()?;
    match &reached {
        Value::Null => None,
        Value::Array(_) if key.parse::<usize>().is_ok() => None,
        Value::Object(members) if members.contains_key(key) => None,
        Value::Object(members) => members
            .keys()
            .find(|other| is_slip(key, other))
            .map(|near| format!("`{parent}` has no `{key}`, but `{near}`")),
        other => Some(format!("`{parent}` is {}, and has no members", value::type_name(other))),
    }
}
