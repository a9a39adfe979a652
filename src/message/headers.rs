use std::borrow::Cow;

use http::HeaderMap;

/// Header pairs in order, with lower-case names.
///
/// They are copied into one `name:value\n` buffer, because hyper's own values keep its whole read buffer alive.
#[derive(Clone, Debug, Default)]
pub struct Headers(Vec<u8>);

impl Headers {
    pub fn append(&mut self, headers: &HeaderMap) {
        self.0.reserve_exact(headers.iter().map(|(name, value)| name.as_str().len() + value.len() + 2).sum());
        for (name, value) in headers {
            for piece in [name.as_str().as_bytes(), b":", value.as_bytes(), b"\n"] {
                self.0.extend_from_slice(piece);
            }
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, Cow<'_, str>)> {
        self.0.split(|&byte| byte == b'\n').filter_map(|line| {
            let colon = line.iter().position(|&byte| byte == b':')?;
            Some((str::from_utf8(&line[..colon]).ok()?, String::from_utf8_lossy(&line[colon + 1..])))
        })
    }

    /// Every value of `name`, in any letter case. A value is never split at commas.
    pub fn all(&self, name: &str) -> impl Iterator<Item = Cow<'_, str>> {
        self.iter().filter(move |(known, _)| known.eq_ignore_ascii_case(name)).map(|(_, value)| value)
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
