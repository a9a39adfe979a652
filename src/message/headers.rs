use std::borrow::Cow;

use http::HeaderMap;

/// Header pairs in order, with lower-case names.
///
/// They are copied into one buffer, each text after its length, because hyper's own values keep its whole read buffer
/// alive.
#[derive(Clone, Debug, Default)]
pub struct Headers(Vec<u8>);

impl Headers {
    pub fn append(&mut self, headers: &HeaderMap) {
        self.add(|| headers.iter().map(|(name, value)| (name.as_str(), value.as_bytes())));
    }

    pub fn add<'a, I: Iterator<Item = (&'a str, &'a [u8])>>(&mut self, pairs: impl Fn() -> I) {
        self.0.reserve_exact(pairs().map(|(name, value)| name.len() + value.len() + 2 * size_of::<u32>()).sum());
        for (name, value) in pairs() {
            self.0.extend((name.len() as u32).to_ne_bytes());
            self.0.extend(name.bytes().map(|byte| byte.to_ascii_lowercase()));
            self.0.extend((value.len() as u32).to_ne_bytes());
            self.0.extend_from_slice(value);
        }
    }

    pub fn extend(&mut self, more: Self) {
        self.0.extend(more.0);
    }

    fn pairs(&self) -> impl Iterator<Item = (&[u8], &[u8])> {
        let mut rest = self.0.as_slice();
        let mut next_text = move || {
            let (length, after) = rest.split_first_chunk()?;
            rest = after;
            rest.split_off(..u32::from_ne_bytes(*length) as usize)
        };
        std::iter::from_fn(move || next_text().zip(next_text()))
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, Cow<'_, str>)> {
        self.pairs().filter_map(|(name, value)| Some((str::from_utf8(name).ok()?, String::from_utf8_lossy(value))))
    }

    /// Every value of `name`, in any letter case. A value is never split at commas.
    pub fn all(&self, name: &str) -> impl Iterator<Item = Cow<'_, str>> {
        let named = self.pairs().filter(move |(known, _)| known.eq_ignore_ascii_case(name.as_bytes()));
        named.map(|(_, value)| String::from_utf8_lossy(value))
    }

    pub fn first(&self, name: &str) -> Option<Cow<'_, str>> {
        self.all(name).next()
    }

    pub fn size(&self) -> usize {
        self.0.len()
    }
}

impl From<&HeaderMap> for Headers {
    fn from(map: &HeaderMap) -> Self {
        let mut headers = Self::default();
        headers.append(map);
        headers
    }
}

/// `x-api-key` as `X-Api-Key`.
pub fn title_case(name: &str) -> String {
    let mut starts_word = true;
    let cased = |c: char| if std::mem::replace(&mut starts_word, c == '-') { c.to_ascii_uppercase() } else { c };
    name.chars().map(cased).collect()
}
