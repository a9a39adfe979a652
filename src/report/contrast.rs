//! Finds where two texts differ that a reader could take for the same.

/// How much of what the two have in common is shown on each side of the difference.
const CONTEXT_CHARS: usize = 60;

/// One of the two texts. `before` and `after` are cut short, with `…` in the place of the rest.
pub struct MarkedText<'a> {
    pub before: String,
    pub differing: &'a str,
    pub after: String,
    differs_only_in_space: bool,
}

/// `None` if they have too little in common for a mark to help.
pub fn marked<'a>(left: &'a str, right: &'a str) -> Option<[MarkedText<'a>; 2]> {
    let start = common_bytes(left.chars(), right.chars());
    let end = common_bytes(left[start..].chars().rev(), right[start..].chars().rev());
    let without_space = |text: &'a str| text.chars().filter(|character| !character.is_whitespace());
    let differs_only_in_space = without_space(left).eq(without_space(right));
    let are_alike = (start + end) * 2 > left.len().min(right.len()).max(8) || differs_only_in_space;
    let (before, after) = (&left[..start], &left[left.len() - end..]);
    let before = before
        .char_indices()
        .nth_back(CONTEXT_CHARS)
        .map_or(before.to_owned(), |(at, _)| format!("…{}", &before[at..]));
    let after =
        after.char_indices().nth(CONTEXT_CHARS).map_or(after.to_owned(), |(at, _)| format!("{}…", &after[..at]));
    let mark = |text: &'a str| MarkedText {
        before: before.clone(),
        differing: &text[start..text.len() - end],
        after: after.clone(),
        differs_only_in_space,
    };
    (are_alike && left != right).then(|| [mark(left), mark(right)])
}

fn common_bytes(left: impl Iterator<Item = char>, right: impl Iterator<Item = char>) -> usize {
    left.zip(right).take_while(|(left, right)| left == right).map(|(character, _)| character.len_utf8()).sum()
}

impl MarkedText<'_> {
    /// With a sign for each space, and an escape for each character that looks like one or like nothing.
    pub fn visible_difference(&self) -> String {
        let shows_spaces = self.differs_only_in_space || self.differing.trim().is_empty();
        let visible = |character: char| match character {
            ' ' if shows_spaces => "·".to_owned(),
            ' ' => " ".to_owned(),
            _ if character.is_whitespace() || matches!(character, '\u{200b}'..='\u{200d}' | '\u{feff}') => {
                character.escape_default().to_string()
            }
            _ => character.to_string(),
        };
        self.differing.chars().map(visible).collect()
    }
}
