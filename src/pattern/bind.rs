use std::time::Duration;

use super::{Comparison, Operator, Pattern, Rule};
use crate::message::grpc::Code;
use crate::schema::Shape;
use crate::source::Diagnostic;
use crate::template::{Expr, Template, Variables};
use crate::value::{self, Value};

/// What a pattern is compared with, where that decides how its values may be spelt.
#[derive(Clone)]
pub enum Domain {
    HttpStatus,
    GrpcStatus,
    /// Compared in milliseconds.
    Duration,
    Message(Shape),
    /// Base64 whose padding may be left out.
    Base64,
    /// Objects with just these keys, or lists of them. All but `json` and `variables` hold a text.
    Record(&'static [&'static str]),
    /// A word that is seen in upper case, however it came.
    AnyCase,
    /// A text that is seen as this function writes it.
    Rewritten(fn(&str) -> String),
}

impl Pattern {
    /// Fills the placeholders.
    pub fn bind(&self, variables: &dyn Variables) -> Result<Self, Diagnostic> {
        let rule = match &self.0.rule {
            _ if self.0.bound => return Ok(self.clone()),
            Rule::Unbound(Operator::Regex, Expr::Text(template)) => regex_from(template, variables),
            Rule::Unbound(operator, operand) => operator.rule(operand.fill(variables)?),
            other => other.map(|child| child.bind(variables)),
        };
        Ok(self.with_rule(rule.map_err(|problem| problem.at(self.span()))?))
    }

    /// Spells keys and values as `domain` does, and refuses those that it cannot hold. Placeholders are left.
    pub fn conform(&self, domain: &Domain) -> Result<Self, Diagnostic> {
        if let (Rule::Compare(Comparison::Ne, value), Domain::Base64) = (&self.0.rule, domain) {
            return Ok(self.with_rule(Rule::Not(Self::equal_to(value.clone(), self.span()).conform(domain)?)));
        }
        Ok(self.with_rule(self.0.rule.conform(domain).map_err(|problem| problem.at(self.span()))?))
    }
}

/// A value can be meant as a piece of the expression or as plain text, so it matches as either.
fn regex_from(template: &Template, variables: &dyn Variables) -> Result<Rule, Diagnostic> {
    let (as_expression, as_text) = (template.text(variables)?, template.escaped(variables, regex::escape)?);
    let expression = super::regex(&as_expression)?;
    let either = (as_expression != as_text).then(|| super::regex(&format!("(?:{as_expression})|(?:{as_text})")));
    Ok(Rule::Regex(either.and_then(Result::ok).unwrap_or(expression)))
}

impl Rule {
    fn map(&self, change: impl Fn(&Pattern) -> Result<Pattern, Diagnostic>) -> Result<Self, Diagnostic> {
        let each = |patterns: &[Pattern]| patterns.iter().map(&change).collect::<Result<_, _>>();
        Ok(match self {
            Self::Fields(fields) => {
                let changed = fields.iter().map(|(key, field)| Ok((key.clone(), change(field)?)));
                Self::Fields(changed.collect::<Result<_, Diagnostic>>()?)
            }
            Self::Items(items) => Self::Items(each(items)?),
            Self::Unordered(items) => Self::Unordered(each(items)?),
            Self::All(parts) => Self::All(each(parts)?),
            Self::Contains(item) => Self::Contains(change(item)?),
            Self::Each { item, may_be_empty } => Self::Each { item: change(item)?, may_be_empty: *may_be_empty },
            Self::Len(length) => Self::Len(change(length)?),
            Self::Not(inner) => Self::Not(change(inner)?),
            Self::Json(inner) => Self::Json(change(inner)?),
            Self::Loose(inner) => Self::Loose(change(inner)?),
            leaf => leaf.clone(),
        })
    }

    fn conform(&self, domain: &Domain) -> Result<Self, Diagnostic> {
        match (self, domain) {
            (Self::Compare(Comparison::Eq, Value::String(text)), Domain::Base64) => {
                Ok(Self::Compare(Comparison::In, paddings_of(text)))
            }
            (_, Domain::Base64) => self.map(|part| part.conform(domain)),
            (Self::Fields(fields), Domain::Record(keys)) => fields
                .iter()
                .map(|(key, field)| member_of_record(key, field, keys))
                .collect::<Result<_, _>>()
                .map(Self::Fields),
            (Self::Len(_) | Self::Json(_), Domain::Record(_)) => Ok(self.clone()),
            (_, Domain::Record(_)) => self.map(|part| part.conform(domain)),
            (Self::Regex(regex), Domain::AnyCase) => super::regex(&format!("(?i){regex}")).map(Self::Regex),
            (Self::Contains(piece), Domain::AnyCase) => piece.conform(domain).map(Self::Contains),
            (Self::Compare(comparison, value), _) => domain.comparison(*comparison, value),
            (Self::Not(inner), Domain::Message(shape))
                if shape.is_bytes() && matches!(inner.0.rule, Self::Contains(_)) =>
            {
                Err(Diagnostic::error("bytes are seen as base64, in which a piece of them has another spelling"))
            }
            (Self::Schema(schema), Domain::Message(shape)) => {
                for written in &schema.names {
                    if let Some((name, _)) = shape.field(written).ok().filter(|(name, _)| name != written) {
                        return Err(Diagnostic::error(format!("a schema sees `{name}`, and not `{written}`")));
                    }
                }
                Ok(self.clone())
            }
            (Self::All(_) | Self::Not(_) | Self::Loose(_), _) => self.map(|part| part.conform(domain)),
            (Self::Fields(fields), Domain::Message(shape)) => {
                let conformed = fields.iter().map(|(key, field)| {
                    let (name, shape) = shape.field(key).map_err(|problem| problem.at(field.span()))?;
                    Ok((name, field.conform(&Domain::Message(shape))?))
                });
                conformed.collect::<Result<_, _>>().map(Self::Fields)
            }
            (Self::Contains(_), Domain::Message(shape)) if shape.item().is_err() => Ok(self.clone()),
            (Self::Items(_) | Self::Unordered(_) | Self::Each { .. } | Self::Contains(_), Domain::Message(shape)) => {
                let items = Domain::Message(shape.item()?);
                self.map(|item| item.conform(&items))
            }
            (Self::Items(_), _) => Err(Diagnostic::error("a list never matches here").help("write `{$in: [...]}`")),
            _ => Ok(self.clone()),
        }
    }
}

impl Domain {
    fn comparison(&self, comparison: Comparison, value: &Value) -> Result<Rule, Diagnostic> {
        let has_no_order = matches!(self, Self::GrpcStatus) || matches!(self, Self::Message(shape) if shape.is_enum());
        let spelt = match (comparison, value) {
            (Comparison::In, Value::Array(values)) => values.iter().map(|value| self.spell(value)).collect(),
            (order, _) if order.is_ordering() && has_no_order => {
                Err(Diagnostic::error("names have no order").help("list them under `$in`"))
            }
            // A bound need not be a value of the field: an integer can be more than 0.5.
            (order, Value::Number(_)) if order.is_ordering() && !matches!(self, Self::Duration) => {
                self.spell(value).or_else(|_| Ok(value.clone()))
            }
            _ => self.spell(value),
        };
        // Nothing takes an exact time, so a bare duration is a limit.
        let is_limit = matches!((self, comparison), (Self::Duration, Comparison::Eq));
        Ok(Rule::Compare(if is_limit { Comparison::Lte } else { comparison }, spelt?))
    }

    fn spell(&self, value: &Value) -> Result<Value, Diagnostic> {
        let text = value::text(value);
        match self {
            Self::HttpStatus => match text.parse::<u16>() {
                Ok(status @ 100..=999) => Ok(status.into()),
                _ => Err(Diagnostic::error(format!("`{text}` is not an HTTP status"))
                    .help("write a number such as 200, or a range such as `{$gte: 200, $lt: 300}`")),
            },
            Self::GrpcStatus => Code::named(&text).map(|code| code.to_string().into()),
            Self::Duration => value::duration_in(&text).map(milliseconds).map_err(Diagnostic::error),
            Self::Message(shape) => shape.canonical(value),
            Self::AnyCase => Ok(text.to_uppercase().into()),
            Self::Rewritten(rewrite) => Ok(rewrite(&text).into()),
            Self::Base64 | Self::Record(_) => Ok(value.clone()),
        }
    }
}

fn member_of_record(key: &str, pattern: &Pattern, keys: &[&str]) -> Result<(String, Pattern), Diagnostic> {
    match key {
        _ if !keys.contains(&key) => Err(pattern.span().error(format!("there is no `{key}` here")).suggest(key, keys)),
        "json" | "variables" => Ok((key.to_owned(), pattern.clone())),
        _ => Ok((key.to_owned(), pattern.clone().loose())),
    }
}

fn paddings_of(base64: &str) -> Value {
    let bare = base64.trim_end_matches('=');
    Value::from(vec![bare.to_owned(), format!("{bare:=<0$}", bare.len().next_multiple_of(4))])
}

pub(super) fn milliseconds(duration: Duration) -> Value {
    match duration.subsec_micros() % 1000 {
        0 => (duration.as_millis() as u64).into(),
        _ => (duration.as_micros() as f64 / 1000.0).into(),
    }
}
