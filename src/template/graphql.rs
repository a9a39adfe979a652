use super::{Template, Variables};
use crate::source::Diagnostic;
use crate::value::Value;

impl Template {
    /// A GraphQL document. Unless it comes first or is `raw`, a value stays inside its string, or is one word.
    pub fn graphql(&self, variables: &dyn Variables) -> Result<String, Diagnostic> {
        let mut is_sound = true;
        let document = self.fill(variables, |filled, text| {
            if ends_inside_a_string(filled) {
                let quoted = Value::from(text).to_string();
                filled.push_str(&quoted[1..quoted.len() - 1]);
            } else {
                is_sound &=
                    filled.is_empty() || text.chars().all(|letter| letter.is_alphanumeric() || "_.+-".contains(letter));
                filled.push_str(text);
            }
        })?;
        let problem = || self.span.error("a value here is more than one word, and would change the query");
        is_sound.then_some(document).ok_or_else(|| problem().help("pass it under `variables`, or add `| raw`"))
    }
}

fn ends_inside_a_string(document: &str) -> bool {
    let mut is_inside = false;
    let mut characters = document.chars();
    while let Some(character) = characters.next() {
        match (character, is_inside) {
            ('"', _) => is_inside = !is_inside,
            ('\\', true) => _ = characters.next(),
            ('#', false) => _ = characters.find(|&next| next == '\n'),
            _ => {}
        }
    }
    is_inside
}
