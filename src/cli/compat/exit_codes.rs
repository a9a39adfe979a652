//! Which commands exit as E2Engine's do.

use crate::cli::Command;
use crate::cli::nouns::kind_named;

impl Command {
    /// Scripts written for E2Engine know only 0 and 1.
    pub fn keeps_e2engine_codes(&self) -> bool {
        match self {
            Self::Run(run) => run.stored_form().is_some() && !run.check,
            Self::Validate(validate) => validate.single_form().is_some(),
            other => matches!(
                other,
                Self::Create(_) | Self::Apply(_) | Self::Get(_) | Self::Delete(_) | Self::Check(_) | Self::Version
            ),
        }
    }
}

/// For arguments that did not parse, and so only a guess.
pub fn is_e2engine_command(words: &[String]) -> bool {
    let takes_kind = |pair: &[String]| matches!(pair[0].as_str(), "run" | "validate") && kind_named(&pair[1]).is_some();
    let command = words.iter().find(|word| {
        ["run", "validate", "create", "apply", "get", "delete", "check", "version"].contains(&word.as_str())
    });
    command.is_some_and(|command| !matches!(command.as_str(), "run" | "validate")) || words.windows(2).any(takes_kind)
}
