//! The options with which a file is read, whatever its format.

use super::reader::Field;
use crate::model::Kind;
use crate::source::Diagnostic;

#[derive(Clone, Copy, Default)]
pub struct Reading {
    /// Whether an unknown key is only a warning.
    pub lenient: bool,
    /// What the command says that the file is.
    pub kind: Option<Kind>,
    /// Whether `kind`, `id` and `version` go unchecked, as they do for a resource that is being stored.
    pub for_store: bool,
    /// Whether recordings go unread, since they will be written afresh.
    pub skips_recordings: bool,
}

/// Reads `kind` in any letter case, and checks it against the kind that the command names.
pub(super) fn read_kind(field: Field, reading: Reading, kinds: &[Kind]) -> Option<Kind> {
    let text = field.text()?;
    match (kinds.iter().copied().find(|kind| kind.name().eq_ignore_ascii_case(text)), reading.kind) {
        (Some(found), Some(wanted)) if found != wanted => {
            let message = format!("the kind is {}, but the command is for {}", found.name(), wanted.name());
            let help = match found {
                Kind::Steps => "a test names such a file with `use`".to_owned(),
                _ => format!("use `{}` in the command", found.noun()),
            };
            field.refuse(message, help)
        }
        (Some(found), _) => Some(found),
        (None, Some(wanted)) if reading.for_store => Some(wanted),
        (None, _) => field.reject(
            Diagnostic::error(format!("`{text}` is not a kind")).suggest(text, kinds.iter().map(|kind| kind.name())),
        ),
    }
}
