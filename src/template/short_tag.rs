//! The value of `{{seamtest.tag}}`, which a test puts into its own data so that calls can be told by their content.

use std::fmt;

pub const TAG_VARIABLE: &str = "seamtest.tag";

/// No hex digits, so that two tags never overlap.
const PREFIX: &str = "st";
const DIGITS: usize = 12;

/// The first digits of an attempt's tag.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct ShortTag(u64);

impl ShortTag {
    pub fn of(tag: &str) -> Self {
        Self::at_start_of(tag.as_bytes()).unwrap_or_default()
    }

    /// In any letter case, since services change that of codes and addresses.
    pub fn all_in(bytes: &[u8]) -> impl Iterator<Item = Self> {
        memchr::memchr2_iter(b's', b'S', bytes).filter_map(|start| {
            let (prefix, rest) = bytes[start..].split_at_checked(PREFIX.len())?;
            prefix.eq_ignore_ascii_case(PREFIX.as_bytes()).then(|| Self::at_start_of(rest))?
        })
    }

    fn at_start_of(digits: &[u8]) -> Option<Self> {
        let add = |number: u64, digit: &u8| Some(number << 4 | u64::from(char::from(*digit).to_digit(16)?));
        digits.get(..DIGITS)?.iter().try_fold(0, add).map(Self)
    }
}

impl fmt::Display for ShortTag {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{PREFIX}{:0DIGITS$x}", self.0)
    }
}
