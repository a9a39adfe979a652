//! What is known at import of a value in a script.

use std::rc::Rc;

use indexmap::IndexMap;

use crate::import::postman::effects::{Claim, ValuePlace};
use crate::template::root_of;
use crate::value::{self, Value};

/// A script can double a value in each statement.
const MOST_PARTS: usize = 20_000;
const DEEPEST: usize = 40;

#[derive(Clone, PartialEq)]
pub enum Term {
    Undefined,
    /// Not a list and not an object.
    Constant(Value),
    List(Vec<Term>),
    /// Several variables can hold the same one.
    Record(IndexMap<String, Term>, ScriptIdentity),
    Regex(String),
    Place(ValuePlace),
    /// `place || {}`, whose members can be read also when it is not there.
    PlaceOrEmpty(ValuePlace),
    Length(ValuePlace),
    TypeOf(Box<Term>),
    /// The `i` of a loop over the first place. The second is its item.
    Counter(ValuePlace, ValuePlace),
    Claim(Claim),
    /// Pieces that are joined.
    Text(Vec<Term>),
    /// A text that is split at this separator.
    Split(Box<Term>, String),
    /// What stands between the braces of a placeholder.
    Computed(String, Computation),
    /// `Math.random() * span + start`.
    Random {
        span: i64,
        start: i64,
    },
    /// By its number among the functions that were met.
    Function(usize),
    /// A name that the script has not declared, such as `pm.response`.
    Global(String),
    Assertion(Box<Chain>),
    /// It depends on a branch or on a variable that has changed since. That does no harm until it is used.
    Unknown,
}

/// What a computed value is. For the last three, the placeholder gives a time.
#[derive(Clone, Copy, PartialEq)]
pub enum Computation {
    Text,
    Number,
    Json,
    Date,
    Moment,
    Milliseconds,
}

/// A `pm.expect(...)`, with the words that have followed it.
#[derive(Clone, PartialEq)]
pub struct Chain {
    pub subject: Term,
    pub words: Vec<&'static str>,
}

/// It equals its clones, and no other.
#[derive(Clone, Default)]
pub struct ScriptIdentity(Rc<()>);

impl PartialEq for ScriptIdentity {
    fn eq(&self, other: &Self) -> bool {
        Rc::ptr_eq(&self.0, &other.0)
    }
}

impl Term {
    pub fn constant(value: impl Into<Value>) -> Self {
        Self::Constant(value.into())
    }

    pub fn record(members: IndexMap<String, Self>) -> Self {
        Self::Record(members, ScriptIdentity::default())
    }

    pub fn of_value(value: Value) -> Self {
        match value {
            Value::Array(items) => Self::List(items.into_iter().map(Self::of_value).collect()),
            Value::Object(members) => {
                Self::record(members.into_iter().map(|(key, member)| (key, Self::of_value(member))).collect())
            }
            scalar => Self::Constant(scalar),
        }
    }

    pub fn of_number(number: f64) -> Option<Self> {
        let is_whole = number.fract() == 0.0 && number.abs() < 1e15;
        if is_whole { Some(Self::constant(number as i64)) } else { value::Number::from_f64(number).map(Self::constant) }
    }

    pub fn of_claim(claim: Claim) -> Self {
        if let Claim::Always(holds) = claim { Self::constant(holds) } else { Self::Claim(claim) }
    }

    pub fn assertion(subject: Self) -> Self {
        Self::Assertion(Box::new(Chain { subject, words: Vec::new() }))
    }

    pub fn joined(pieces: impl IntoIterator<Item = Self>) -> Self {
        let mut joined: Vec<Self> = Vec::new();
        for piece in
            pieces.into_iter().flat_map(|piece| if let Self::Text(inner) = piece { inner } else { vec![piece] })
        {
            match (joined.last_mut(), piece.as_constant_text()) {
                (Some(Self::Constant(Value::String(earlier))), Some(text)) => *earlier += &text,
                (_, Some(text)) => joined.push(Self::constant(text)),
                (_, None) => joined.push(piece),
            }
        }
        match &joined[..] {
            [] => Self::constant(""),
            [Self::Constant(_)] => joined.remove(0),
            _ => Self::Text(joined),
        }
    }

    pub fn as_str(&self) -> Option<&str> {
        self.as_constant()?.as_str()
    }

    pub fn as_constant(&self) -> Option<&Value> {
        if let Self::Constant(value) = self { Some(value) } else { None }
    }

    pub fn as_whole_number(&self) -> Option<i64> {
        self.as_constant()?.as_i64().filter(|number| number.unsigned_abs() < 1 << 48)
    }

    /// As `String(...)` gives it.
    pub fn as_constant_text(&self) -> Option<String> {
        match self {
            Self::Undefined => Some("undefined".to_owned()),
            Self::List(items) => {
                items.iter().map(Self::as_constant_text).collect::<Option<Vec<_>>>().map(|texts| texts.join(","))
            }
            other => Some(value::text(other.as_constant()?).into_owned()),
        }
    }

    pub fn is_text(&self) -> bool {
        let is_body = matches!(self, Self::Place(place) if place.is_text());
        is_body
            || matches!(self, Self::Constant(Value::String(_)) | Self::Text(_) | Self::Computed(_, Computation::Text))
    }

    /// Whether it is a list or an object of the script's own.
    pub fn is_written_out(&self) -> bool {
        matches!(self, Self::List(_) | Self::Record(..))
    }

    pub fn is_number(&self) -> bool {
        matches!(self, Self::Constant(Value::Number(_)) | Self::Length(_) | Self::Computed(_, Computation::Number))
    }

    /// The variables and built-ins that it reads.
    pub fn names(&self) -> Vec<String> {
        match self {
            Self::Place(place) | Self::PlaceOrEmpty(place) | Self::Length(place) | Self::Counter(place, _) => {
                vec![place.root.variable()]
            }
            Self::Claim(claim) => claim.names(),
            // Any word may be a filter's argument.
            Self::Computed(expression, _) => expression.split(' ').map(|word| root_of(word).to_owned()).collect(),
            other => other.parts().into_iter().flat_map(Self::names).collect(),
        }
    }

    /// Whether each use would give another value.
    pub fn is_fresh(&self) -> bool {
        let starts_afresh = |expression: &str| {
            ["uuid", "random", "now", "timestamp"].contains(&expression.split(' ').next().unwrap_or_default())
        };
        matches!(self, Self::Computed(expression, _) if starts_afresh(expression))
            || self.parts().into_iter().any(Self::is_fresh)
    }

    /// Sets a member of that record, wherever it is in this term.
    pub fn set_member(&mut self, record: &ScriptIdentity, key: &str, member: &Self) {
        match self {
            Self::Record(members, identity) if identity == record => _ = members.insert(key.to_owned(), member.clone()),
            Self::Record(members, _) => members.values_mut().for_each(|inner| inner.set_member(record, key, member)),
            Self::List(items) => items.iter_mut().for_each(|inner| inner.set_member(record, key, member)),
            _ => {}
        }
    }

    /// How often it holds that record.
    pub fn count_of(&self, record: &ScriptIdentity) -> usize {
        let own = matches!(self, Self::Record(_, identity) if identity == record);
        usize::from(own) + self.parts().into_iter().map(|part| part.count_of(record)).sum::<usize>()
    }

    pub fn is_within_bounds(&self) -> bool {
        self.size(DEEPEST).is_some_and(|size| size <= MOST_PARTS)
    }

    fn size(&self, depth: usize) -> Option<usize> {
        let own = match self {
            Self::Constant(Value::String(text)) | Self::Computed(text, _) | Self::Global(text) => text.len() / 10,
            // Each of its parts can be a level of steps.
            Self::Claim(claim) => claim.names().len() * 100,
            _ => 0,
        };
        self.parts().into_iter().try_fold(own + 1, |sum, part| Some(sum + part.size(depth.checked_sub(1)?)?))
    }

    fn parts(&self) -> Vec<&Self> {
        match self {
            Self::List(parts) | Self::Text(parts) => parts.iter().collect(),
            Self::Record(members, _) => members.values().collect(),
            Self::TypeOf(inner) | Self::Split(inner, _) => vec![inner],
            Self::Assertion(chain) => vec![&chain.subject],
            _ => Vec::new(),
        }
    }
}
