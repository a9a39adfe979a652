//! Finds secrets in a text, and in whatever that decodes to.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::hash::BuildHasher;
use std::ops::Bound::{Included, Unbounded};
use std::ops::Range;

use super::encodings::Disguise;

/// How many encodings can lie over each other.
const DEEPEST: usize = 6;
/// A shorter secret would be found by chance in what is no base64.
const SHORTEST_IN_BASE64: usize = 3;
/// A text that was cut off inside a secret is masked if it has this much of it.
const SHORTEST_START: usize = 3;

/// Secrets can be added at any time, and the cost of a search hardly depends on their number.
#[derive(Clone, Debug, Default)]
pub struct Needles {
    all: BTreeSet<Vec<u8>>,
    /// One bit for each byte that a secret starts with.
    first_bytes: [u128; 2],
    shortest: Option<usize>,
    has_spaces: bool,
}

struct Search<'a> {
    needles: &'a Needles,
    is_cut_off: bool,
    /// Hashes of the decoded texts so far. Most encodings can be undone in any order, with the same result.
    seen: HashSet<u64>,
}

impl Needles {
    pub fn len(&self) -> usize {
        self.all.len()
    }

    pub fn contains(&self, secret: &str) -> bool {
        self.all.contains(secret.as_bytes())
    }

    pub fn add(&mut self, secret: &str) {
        let Some(&first) = secret.as_bytes().first() else { return };
        self.first_bytes[usize::from(first >> 7)] |= 1 << (first & 0x7f);
        self.shortest = Some(self.shortest.map_or(secret.len(), |known| known.min(secret.len())));
        self.has_spaces |= secret.contains(' ');
        self.all.insert(secret.into());
    }

    /// The parts of `text` that hold a secret, in no order. They can overlap.
    pub fn find_in(&self, text: &[u8], is_cut_off: bool) -> Vec<Range<usize>> {
        if self.all.is_empty() {
            return Vec::new();
        }
        Search { needles: self, is_cut_off, seen: HashSet::new() }.in_layer(text, DEEPEST)
    }

    /// The length of the longest secret that `text` starts with.
    fn longest_at(&self, mut text: &[u8]) -> Option<usize> {
        loop {
            let below = self.all.range::<[u8], _>((Unbounded, Included(text))).next_back()?;
            let shared = below.iter().zip(text).take_while(|(left, right)| left == right).count();
            if shared == below.len() {
                return Some(shared);
            }
            text = &text[..shared];
        }
    }

    fn has_one_that_starts_with(&self, start: &[u8]) -> bool {
        self.all.range::<[u8], _>((Included(start), Unbounded)).next().is_some_and(|above| above.starts_with(start))
    }
}

impl Search<'_> {
    fn in_layer(&mut self, text: &[u8], depth: usize) -> Vec<Range<usize>> {
        let shortest = self.needles.shortest.unwrap_or_default();
        let mut found = self.as_it_stands(text);
        if depth == 0 || text.len() <= shortest && !self.is_cut_off {
            return found;
        }
        let shortest = shortest.max(SHORTEST_IN_BASE64);
        for disguise in Disguise::ALL {
            let is_idle = matches!(disguise, Disguise::Plus) && !self.needles.has_spaces;
            if is_idle || !disguise.may_be_in(text) {
                continue;
            }
            let mut decoded = Vec::new();
            disguise.decode(text, shortest, &mut |byte, _| decoded.push(byte));
            if decoded.is_empty() || decoded == text || !self.seen.insert(self.seen.hasher().hash_one(&decoded)) {
                continue;
            }
            let within = self.in_layer(&decoded, depth - 1);
            found.extend(traced_back(&within, disguise, text, shortest));
        }
        found
    }

    fn as_it_stands(&self, text: &[u8]) -> Vec<Range<usize>> {
        let first_bytes = &self.needles.first_bytes;
        let starts =
            (0..text.len()).filter(|&at| first_bytes[usize::from(text[at] >> 7)] >> (text[at] & 0x7f) & 1 == 1);
        let secret_at = |at: usize| match &text[at..] {
            rest if self.is_cut_off && rest.len() >= SHORTEST_START && self.needles.has_one_that_starts_with(rest) => {
                Some(at..text.len())
            }
            rest => self.needles.longest_at(rest).map(|length| at..at + length),
        };
        starts.filter_map(secret_at).collect()
    }
}

/// Where in `text` the `parts` of its decoded form came from. It is decoded again, since a find is rare.
fn traced_back(parts: &[Range<usize>], disguise: Disguise, text: &[u8], shortest: usize) -> Vec<Range<usize>> {
    if parts.is_empty() {
        return Vec::new();
    }
    let ends = parts.iter().flat_map(|part| [part.start, part.end - 1]);
    let mut origins: HashMap<usize, Range<usize>> = ends.map(|index| (index, 0..0)).collect();
    let mut index = 0;
    disguise.decode(text, shortest, &mut |_, origin| {
        if let Some(wanted) = origins.get_mut(&index) {
            *wanted = origin;
        }
        index += 1;
    });
    let traced = parts.iter().map(|part| origins[&part.start].start..origins[&(part.end - 1)].end);
    traced.filter(|part| !part.is_empty()).collect()
}
