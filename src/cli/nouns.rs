//! The words by which E2Engine's commands name what is stored.

use clap::ValueEnum;

use super::invalid_value::InvalidValue;
use crate::model::Kind;

#[derive(Clone, Copy, ValueEnum)]
#[value(rename_all = "lower")]
pub enum ResourceNoun {
    #[value(alias = "env")]
    Environment,
    #[value(alias = "t")]
    Test,
    #[value(alias = "ts")]
    TestSuite,
}

#[derive(Clone, Copy, ValueEnum)]
#[value(rename_all = "lower")]
pub enum ExecutionNoun {
    #[value(alias = "te")]
    TestExecution,
    #[value(alias = "tse")]
    TestSuiteExecution,
}

#[derive(Clone, Copy)]
pub enum Noun {
    Resource(Kind),
    Execution(ExecutionNoun),
}

impl ResourceNoun {
    pub fn kind(self) -> Kind {
        match self {
            Self::Environment => Kind::Environment,
            Self::Test => Kind::Test,
            Self::TestSuite => Kind::TestSuite,
        }
    }
}

pub fn kind_named(word: &str) -> Option<Kind> {
    ResourceNoun::from_str(word, false).ok().map(ResourceNoun::kind)
}

pub fn noun(word: &str) -> Result<Noun, InvalidValue> {
    let execution = || ExecutionNoun::from_str(word, false).ok().map(Noun::Execution);
    kind_named(word).map(Noun::Resource).or_else(execution).ok_or(InvalidValue::Noun)
}

/// E2Engine's bounds, which also keep a stray letter from matching, and deleting, something.
pub fn reference(text: &str) -> Result<String, InvalidValue> {
    if (3..=200).contains(&text.chars().count()) { Ok(text.to_owned()) } else { Err(InvalidValue::Reference) }
}
