//! What a pattern says of a value. Beside yes and no, there are two answers that a negation must not turn into a yes.

use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Truth {
    Holds,
    Fails,
    /// There is nothing to look at. A call that lacks the value does not match.
    Missing,
    /// The value is not of the kind that the pattern assumed. A call that has it may or may not be the one meant.
    Undecided(Doubt),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Doubt {
    /// With the name of the type that was found.
    OtherType(&'static str),
    Repeated,
    Garbled,
    Escaped,
    OtherSpelling,
    NoOrder,
    DottedKey,
    EmptyPiece,
    NearKey,
    DeeperKey,
    LineBreak,
    Indented,
    OtherForm,
    NotJson,
    Respelt,
}

impl From<bool> for Truth {
    fn from(holds: bool) -> Self {
        if holds { Self::Holds } else { Self::Fails }
    }
}

impl Truth {
    pub fn negated(self) -> Self {
        match self {
            Self::Holds => Self::Fails,
            Self::Fails => Self::Holds,
            other => other,
        }
    }

    /// One part that fails decides the whole.
    pub fn and(self, other: Self) -> Self {
        match (self, other) {
            (Self::Fails, _) | (_, Self::Fails) => Self::Fails,
            (Self::Undecided(doubt), _) | (_, Self::Undecided(doubt)) => Self::Undecided(doubt),
            (Self::Missing, _) | (_, Self::Missing) => Self::Missing,
            (Self::Holds, Self::Holds) => Self::Holds,
        }
    }

    pub fn or(self, other: Self) -> Self {
        self.negated().and(other.negated()).negated()
    }

    /// For a member or an item. Its object or list was there to look at, so the lack of it is an ordinary failure.
    pub fn of_part(self) -> Self {
        if self == Self::Missing { Self::Fails } else { self }
    }

    /// Keeps a failure, and doubts anything else.
    pub fn unless_failed(self, doubt: Doubt) -> Self {
        if self.of_part() == Self::Fails { Self::Fails } else { Self::Undecided(doubt) }
    }
}

impl fmt::Display for Doubt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::OtherType(found) => return write!(f, "the types differ: the value is {found}"),
            Self::Repeated => "there are several values; write a list, `$each`, or `$contains` with a pattern",
            Self::Garbled => "the text has bytes that are not of its charset",
            Self::Escaped => "the text has this only with its escapes undone; use `json` or `form`",
            Self::OtherSpelling => "it is the same time in another spelling; `$gte` with `$lte` takes both",
            Self::NoOrder => "the two texts have no clear order",
            Self::DottedKey => "this is one key, and the value has it as a path; nest the keys, or use `paths`",
            Self::EmptyPiece => "an empty piece is in every text",
            Self::NearKey => "there is no such key, but one that is spelt almost like it",
            Self::DeeperKey => "there is no such key here, but further down",
            Self::LineBreak => "only a final line break differs",
            Self::Indented => "only the white space around the text differs",
            Self::Respelt => "only the letter case of keywords, quotes or the schema `public` differ",
            Self::NotJson => "the text is not JSON",
            Self::OtherForm => "it is the same value in another form",
        })
    }
}
