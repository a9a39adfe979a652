//! The encodings in which a secret can hide. Each decodes a text, and knows where every byte of the result came from.

use std::ops::Range;

use base64::Engine;
use base64::engine::general_purpose::{GeneralPurpose, NO_PAD};

/// No UTF-8 text has it, so no secret is found across it.
const SEPARATOR: u8 = 0xff;
const BASE64: GeneralPurpose =
    GeneralPurpose::new(&base64::alphabet::STANDARD, NO_PAD.with_decode_allow_trailing_bits(true));

#[derive(Clone, Copy)]
pub enum Disguise {
    Percent,
    /// A form's `+` for a space.
    Plus,
    /// JSON's escapes, and those that YAML and most languages add.
    Backslash,
    /// XML's and HTML's.
    Entity,
    /// `''` in YAML and SQL, and `""` in CSV.
    DoubledQuote,
    Base64,
}

/// One escape: its length, and what it stands for.
enum Escape {
    Byte(usize, u8),
    Character(usize, char),
}

impl Disguise {
    pub const ALL: [Self; 6] =
        [Self::Percent, Self::Plus, Self::Backslash, Self::Entity, Self::DoubledQuote, Self::Base64];

    /// A quick look that spares most texts most decoders.
    pub fn may_be_in(self, text: &[u8]) -> bool {
        match self {
            Self::Percent => text.contains(&b'%'),
            Self::Plus => text.contains(&b'+'),
            Self::Backslash => text.contains(&b'\\'),
            Self::Entity => text.contains(&b'&'),
            Self::DoubledQuote => text.windows(2).any(|pair| pair == b"''" || pair == b"\"\""),
            Self::Base64 => true,
        }
    }

    /// Gives `emit` each decoded byte with the part of `text` that holds it. Results below `shortest` may be left out.
    pub fn decode(self, text: &[u8], shortest: usize, emit: &mut impl FnMut(u8, Range<usize>)) {
        if matches!(self, Self::Base64) {
            return decode_base64(text, shortest, emit);
        }
        let mut at = 0;
        while at < text.len() {
            let start = at;
            match self.escape_at(&text[at..]).unwrap_or(Escape::Byte(1, text[at])) {
                Escape::Byte(length, byte) => {
                    at += length;
                    emit(byte, start..at);
                }
                Escape::Character(length, character) => {
                    at += length;
                    for byte in character.encode_utf8(&mut [0; 4]).bytes() {
                        emit(byte, start..at);
                    }
                }
            }
        }
    }

    fn escape_at(self, text: &[u8]) -> Option<Escape> {
        match (self, text) {
            (Self::Percent, [b'%', ..]) => Some(Escape::Byte(3, number_in(text.get(1..3)?, 16)?.try_into().ok()?)),
            (Self::Plus, [b'+', ..]) => Some(Escape::Byte(1, b' ')),
            (Self::Backslash, [b'\\', ..]) => backslash_at(text),
            (Self::Entity, [b'&', ..]) => entity_at(text),
            (Self::DoubledQuote, [quote @ (b'\'' | b'"'), next, ..]) if quote == next => Some(Escape::Byte(2, *quote)),
            _ => None,
        }
    }
}

fn number_in(digits: &[u8], radix: u32) -> Option<u32> {
    u32::from_str_radix(str::from_utf8(digits).ok().filter(|text| !text.starts_with('+'))?, radix).ok()
}

fn backslash_at(text: &[u8]) -> Option<Escape> {
    let unit_at = |at: usize| u16::try_from(number_in(text.get(at..at + 6)?.strip_prefix(b"\\u")?, 16)?).ok();
    Some(match *text.get(1)? {
        b'u' => {
            let character = char::decode_utf16([unit_at(0)?, unit_at(6).unwrap_or_default()]).next()?.ok()?;
            Escape::Character(6 * character.len_utf16(), character)
        }
        b'x' => Escape::Byte(4, number_in(text.get(2..4)?, 16)?.try_into().ok()?),
        b'n' => Escape::Byte(2, b'\n'),
        b'r' => Escape::Byte(2, b'\r'),
        b't' => Escape::Byte(2, b'\t'),
        b'b' => Escape::Byte(2, 0x08),
        b'f' => Escape::Byte(2, 0x0c),
        sign => sign.is_ascii_punctuation().then_some(Escape::Byte(2, sign))?,
    })
}

fn entity_at(text: &[u8]) -> Option<Escape> {
    let end = text.iter().take(12).position(|byte| *byte == b';')?;
    let character = match &text[1..end] {
        b"amp" => '&',
        b"lt" => '<',
        b"gt" => '>',
        b"quot" => '"',
        b"apos" => '\'',
        [b'#', b'x' | b'X', digits @ ..] => char::from_u32(number_in(digits, 16)?)?,
        [b'#', digits @ ..] => char::from_u32(number_in(digits, 10)?)?,
        _ => return None,
    };
    Some(Escape::Character(end + 1, character))
}

/// Decodes each run of either alphabet, across line breaks. A run can begin with other letters, so it is read from
/// each of its first four.
fn decode_base64(text: &[u8], shortest: usize, emit: &mut impl FnMut(u8, Range<usize>)) {
    let is_digit = |byte: &u8| byte.is_ascii_alphanumeric() || b"+/-_".contains(byte);
    let mut start = 0;
    for run in text.split(|byte| !is_digit(byte) && !b"\r\n".contains(byte)) {
        if run.len() * 3 / 4 >= shortest {
            let places: Vec<usize> = (start..start + run.len()).filter(|&place| is_digit(&text[place])).collect();
            for skipped in 0..places.len().min(4) {
                decode_run(text, &places[skipped..], shortest, emit);
            }
        }
        start += run.len() + 1;
    }
}

/// Most runs are no base64 at all, so only the stretches that read as text are kept.
fn decode_run(text: &[u8], places: &[usize], shortest: usize, emit: &mut impl FnMut(u8, Range<usize>)) {
    let standard = |&place: &usize| match text[place] {
        b'-' => b'+',
        b'_' => b'/',
        digit => digit,
    };
    // One digit alone holds no byte.
    let digits: Vec<u8> = places[..places.len() - usize::from(places.len() % 4 == 1)].iter().map(standard).collect();
    let decoded = BASE64.decode(digits).unwrap_or_default();
    let mut at = 0;
    for stretch in decoded.utf8_chunks() {
        if stretch.valid().len() >= shortest {
            for (index, byte) in (at..).zip(stretch.valid().bytes()) {
                emit(byte, places[index * 4 / 3]..places[index * 4 / 3 + 1] + 1);
            }
            emit(SEPARATOR, 0..0);
        }
        at += stretch.valid().len() + stretch.invalid().len();
    }
}
