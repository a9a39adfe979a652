use super::{Argument, Filter, Part, Placeholder, Template};
use crate::source::{Diagnostic, Span};

const LITERAL_BRACES: &str = r#"write {{"{{"}} for two literal braces"#;

impl Template {
    pub fn parse(text: &str, span: &Span) -> Result<Self, Diagnostic> {
        let mut template = Self { parts: Vec::new(), span: span.clone() };
        let mut rest = text;
        while let Some(first_brace) = rest.find("{{") {
            // In `{{{name}}}` the placeholder is the innermost pair.
            let braces = rest[first_brace..].bytes().take_while(|&byte| byte == b'{').count();
            let (before, opened) = rest.split_at(first_brace + braces - 2);
            template.push_text(before);
            let length = find_unquoted(opened, "}}")
                .ok_or_else(|| span.narrowed_to(opened).error("this `{{` is never closed").help(LITERAL_BRACES))?;
            let (written, after) = opened.split_at(length + 2);
            let inside = opened[2..length].trim();
            match serde_json::from_str::<String>(inside) {
                Ok(literal) => template.push_text(&literal),
                Err(_) => template.parts.push(Part::Placeholder(placeholder(inside, span.narrowed_to(written))?)),
            }
            rest = after;
        }
        template.push_text(rest);
        Ok(template)
    }

    fn push_text(&mut self, text: &str) {
        match self.parts.last_mut() {
            _ if text.is_empty() => {}
            Some(Part::Text(last)) => last.push_str(text),
            _ => self.parts.push(Part::Text(text.to_owned())),
        }
    }
}

fn placeholder(inside: &str, span: Span) -> Result<Placeholder, Diagnostic> {
    let mut pieces = Vec::new();
    let mut rest = inside;
    while let Some(bar) = find_unquoted(rest, "|") {
        pieces.push(rest[..bar].trim());
        rest = &rest[bar + 1..];
    }
    pieces.push(rest.trim());

    let name = pieces[0];
    if name.is_empty() || name.contains(['{', '}', '\n']) {
        return Err(span.error("a placeholder needs a variable's name").help(LITERAL_BRACES));
    }
    let filters = Filter::parse_all(&pieces[1..]).map_err(|problem| problem.at(&span))?;
    let as_placeholder = |filter: &Filter| match &filter.argument {
        Some(Argument::Variable(name)) => Some(Placeholder::named(name, &span)),
        _ => None,
    };
    let arguments = filters.iter().filter_map(as_placeholder).collect();
    Ok(Placeholder { name: name.to_owned(), filters, arguments, span })
}

fn find_unquoted(text: &str, needle: &str) -> Option<usize> {
    let mut quote = None;
    let mut chars = text.char_indices();
    while let Some((at, c)) = chars.next() {
        match (quote, c) {
            (None, _) if text[at..].starts_with(needle) => return Some(at),
            (None, '"' | '\'') => quote = Some(c),
            (Some('"'), '\\') => drop(chars.next()),
            (Some(open), _) if open == c => quote = None,
            _ => {}
        }
    }
    None
}
