//! Conditions with JavaScript's meaning, in which a missing member is an ordinary value.

use serde_json::json;

use super::place::ValuePlace;
use crate::import::expectations::{excludes_null, opposite};
use crate::import::step::names_read_by;
use crate::value::Value;

/// A script can make any number of checks, and each is held against all that are kept.
const MOST_FACTS: usize = 100;

/// Each pattern is a map of operators.
#[derive(Clone, PartialEq)]
pub enum Claim {
    Always(bool),
    /// Of a member.
    Exists(ValuePlace, bool),
    /// The value is there, and matches.
    Fits(ValuePlace, Value),
    /// It is missing, or does not match.
    Misfits(ValuePlace, Value),
    All(Vec<Claim>),
    Any(Vec<Claim>),
}

impl Claim {
    /// Neither missing nor null.
    pub fn present(place: &ValuePlace) -> Self {
        Self::Fits(place.clone(), json!({"$ne": null}))
    }

    pub fn undefined(place: &ValuePlace) -> Self {
        if place.is_member() { Self::Exists(place.clone(), false) } else { Self::present(place).not() }
    }

    pub fn not(self) -> Self {
        match self {
            Self::Always(holds) => Self::Always(!holds),
            Self::Exists(place, exists) => Self::Exists(place, !exists),
            Self::Fits(place, pattern) => Self::Misfits(place, pattern),
            Self::Misfits(place, pattern) => Self::Fits(place, pattern),
            Self::All(parts) => Self::Any(parts.into_iter().map(Self::not).collect()),
            Self::Any(parts) => Self::All(parts.into_iter().map(Self::not).collect()),
        }
    }

    pub fn negated_if(self, is_negated: bool) -> Self {
        if is_negated { self.not() } else { self }
    }

    /// Leaves out each part that another implies.
    pub fn all(parts: impl IntoIterator<Item = Self>) -> Self {
        let mut kept: Vec<Self> = Vec::new();
        for part in parts.into_iter().flat_map(Self::into_conjuncts) {
            if part == Self::Always(false) {
                return part;
            }
            if part != Self::Always(true) && !kept.iter().rev().take(MOST_FACTS).any(|earlier| earlier.implies(&part)) {
                while kept.pop_if(|earlier| part.implies(earlier)).is_some() {}
                kept.push(part);
            }
        }
        if kept.len() > 1 { Self::All(kept) } else { kept.pop().unwrap_or(Self::Always(true)) }
    }

    /// Several values for one place become one `$in`.
    pub fn any(parts: impl IntoIterator<Item = Self>) -> Self {
        let either = Self::all(parts.into_iter().map(Self::not)).not();
        let Self::Any(parts) = &either else { return either };
        let values_of = |part: &Self| match (part, &parts[0]) {
            (Self::Fits(place, pattern), Self::Fits(first, _)) if place == first && pattern.as_object()?.len() == 1 => {
                pattern.get("$eq").map(|one| vec![one.clone()]).or_else(|| pattern.get("$in")?.as_array().cloned())
            }
            _ => None,
        };
        match (parts.iter().map(values_of).collect::<Option<Vec<_>>>(), &parts[0]) {
            (Some(values), Self::Fits(place, _)) => Self::Fits(place.clone(), json!({"$in": values.concat()})),
            _ => either,
        }
    }

    /// `if_so` where it holds, and `if_not` elsewhere.
    pub fn choosing(self, if_so: Self, if_not: Self) -> Self {
        match (if_so, if_not) {
            (Self::Always(true), other) => Self::any([self, other]),
            (other, Self::Always(true)) => Self::any([self.not(), other]),
            (if_so, if_not) => Self::any([Self::all([self.clone(), if_so]), Self::all([self.not(), if_not])]),
        }
    }

    pub fn is_constant(&self) -> bool {
        matches!(self, Self::Always(_))
    }

    pub fn into_conjuncts(self) -> Vec<Self> {
        if let Self::All(parts) = self { parts } else { vec![self] }
    }

    /// It may say no where it does.
    pub fn implies(&self, other: &Self) -> bool {
        let is_about_presence =
            |pattern: &Value| *pattern == json!({"$ne": null}) || *pattern == json!({"$is": "truthy"});
        match (self, other) {
            _ if self == other => true,
            (Self::All(parts), _) => parts.iter().any(|part| part.implies(other)),
            (Self::Fits(place, _) | Self::Exists(place, true), Self::Exists(wanted, true)) => {
                place == wanted || place.is_below(wanted)
            }
            (Self::Fits(place, _) | Self::Exists(place, true), Self::Fits(wanted, pattern))
                if place.is_below(wanted) =>
            {
                is_about_presence(pattern)
            }
            (Self::Fits(place, own), Self::Fits(wanted, pattern)) if place == wanted => {
                *pattern == json!({"$ne": null}) && excludes_null(own)
            }
            _ => false,
        }
    }

    /// The variables that it reads, also those that hold the answer.
    pub fn names(&self) -> Vec<String> {
        match self {
            Self::Always(_) => Vec::new(),
            Self::Exists(place, _) => vec![place.root.variable()],
            Self::Fits(place, pattern) | Self::Misfits(place, pattern) => {
                [vec![place.root.variable()], names_read_by(pattern)].concat()
            }
            Self::All(parts) | Self::Any(parts) => parts.iter().flat_map(Self::names).collect(),
        }
    }
}

/// Whether a pattern fails for null, and so does its opposite.
pub fn needs_a_value(pattern: &Value) -> bool {
    ["$regex", "$contains", "$len", "$unordered"].iter().any(|operator| pattern.get(operator).is_some())
}

/// What holds at some point of a script, since it was checked or is the condition of a branch.
#[derive(Clone, Default)]
pub struct Facts(Vec<Claim>);

impl Facts {
    pub fn add(&mut self, claim: Claim) {
        self.0.extend(claim.into_conjuncts());
        self.0.drain(..self.0.len().saturating_sub(MOST_FACTS));
    }

    pub fn forget(&mut self, variable: &str) {
        self.0.retain(|fact| !fact.names().iter().any(|name| name == variable));
    }

    pub fn hold(&self, claim: &Claim) -> bool {
        let is_plain =
            matches!(claim, Claim::Fits(place, _) if place.is_never_null() && *claim == Claim::present(place));
        is_plain || self.0.iter().any(|fact| fact.implies(claim))
    }

    pub fn has_type(&self, place: &ValuePlace, name: &str) -> bool {
        self.hold(&Claim::Fits(place.clone(), json!({"$is": name})))
    }

    /// The same claim, without what is known.
    pub fn simplified(&self, claim: Claim) -> Claim {
        match claim {
            Claim::All(parts) => Claim::all(parts.into_iter().map(|part| self.simplified(part))),
            Claim::Any(parts) => Claim::any(parts.into_iter().map(|part| self.simplified(part))),
            _ if self.hold(&claim) => Claim::Always(true),
            _ if self.hold(&claim.clone().not()) => Claim::Always(false),
            Claim::Misfits(place, pattern) if self.is_decided_by_opposite(&place, &pattern) => {
                Claim::Fits(place, opposite(&pattern))
            }
            other => other,
        }
    }

    fn is_decided_by_opposite(&self, place: &ValuePlace, pattern: &Value) -> bool {
        let is_there = !place.is_member() || self.hold(&Claim::Exists(place.clone(), true));
        self.hold(&Claim::present(place)) || is_there && !needs_a_value(pattern)
    }
}
