//! Which of a document's media types describes a message.

use crate::message::{essence, parameter, parameters};

/// How closely `range` describes `media_type`, if it does. Greater is closer.
///
/// A parameter that the message leaves out only lowers the rank, since many omit `charset`.
pub fn closeness(range: &str, media_type: &str) -> Option<(usize, usize, isize)> {
    let actual = essence(media_type);
    let (kind, subtype) = actual.split_once('/').unwrap_or((&actual, ""));
    let by_suffix = subtype.rsplit_once('+').map(|(_, suffix)| format!("{kind}/*+{suffix}"));
    let ranges = [Some("*/*".to_owned()), Some(format!("{kind}/*")), by_suffix, Some(actual.clone())];
    let written = Some(essence(range));
    let rank = ranges.iter().position(|known| *known == written)?;
    let (mut shared, mut left_out) = (0, 0);
    for (name, wanted) in parameters(range) {
        match parameter(media_type, name) {
            Some(sent) if sent.eq_ignore_ascii_case(wanted) => shared += 1,
            Some(_) => return None,
            None => left_out += 1,
        }
    }
    Some((rank, shared, -left_out))
}
