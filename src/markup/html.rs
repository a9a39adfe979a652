//! Builds the tree that a page's tags spell, with the end tags that HTML implies. Unlike a browser, it adds no element.

use html5gum::{DefaultEmitter, Token, Tokenizer};

use super::document::{MarkupError, MarkupTree, Name, NodeKind};

const WITHOUT_CONTENT: &str = "area base br col embed hr img input link meta param source track wbr";
const BLOCKS: &str = "address article aside blockquote details div dl fieldset figure footer form h1 h2 h3 h4 h5 h6 header \
    hr main nav ol p pre section table ul li dt dd";

/// The tags that start; the open elements that they end; and those beyond which they end nothing.
const IMPLIED_ENDS: [(&str, &str, &str); 9] = [
    (BLOCKS, "p", "button td th caption object template"),
    ("li", "li", "ul ol menu"),
    ("dt dd", "dt dd", "dl"),
    ("td th", "td th", "table"),
    ("tr", "tr caption colgroup", "table"),
    ("thead tbody tfoot", "thead tbody tfoot tr caption colgroup", "table"),
    ("option", "option", "select datalist"),
    ("optgroup", "option optgroup", "select"),
    ("body", "head", "html"),
];

pub fn parse(text: &str) -> Result<MarkupTree, MarkupError> {
    let mut emitter = DefaultEmitter::default();
    emitter.naively_switch_states(true);
    let mut document = MarkupTree::new(true);
    for Ok(token) in Tokenizer::new_with_emitter(text, emitter) {
        match token {
            Token::StartTag(tag) => {
                let name = String::from_utf8_lossy(&tag.name);
                end_implied(&mut document, &name);
                document.open_element(Name::plain(&*name))?;
                for (key, value) in &tag.attributes {
                    let key = Name::plain(String::from_utf8_lossy(key));
                    document.add(NodeKind::Attribute, Some(key), &String::from_utf8_lossy(value))?;
                }
                if tag.self_closing || is_among(&name, WITHOUT_CONTENT) {
                    document.close_elements(document.depth() - 1);
                }
            }
            Token::EndTag(tag) => {
                let depth = document.open_names().rposition(|open| open.as_bytes() == &tag.name[..]);
                document.close_elements(depth.unwrap_or(document.depth()));
            }
            Token::String(text) if document.depth() == 0 && text.trim_ascii().is_empty() => {}
            Token::String(text) => document.add(NodeKind::Text, None, &String::from_utf8_lossy(&text))?,
            Token::Comment(text) => document.add(NodeKind::Comment, None, &String::from_utf8_lossy(&text))?,
            Token::Doctype(_) | Token::ProcessingInstruction(_) | Token::Error(_) => {}
        }
    }
    document.close_elements(0);
    if document.has_an_element() { Ok(document) } else { Err(MarkupError::NoElement) }
}

fn end_implied(document: &mut MarkupTree, started: &str) {
    for (_, ended, fences) in IMPLIED_ENDS.iter().filter(|(starts, ..)| is_among(started, starts)) {
        let reached = document.open_names().enumerate().rev().take_while(|(_, open)| !is_among(open, fences));
        if let Some((depth, _)) = reached.filter(|(_, open)| is_among(open, ended)).last() {
            document.close_elements(depth);
        }
    }
}

fn is_among(name: &str, names: &str) -> bool {
    names.split_ascii_whitespace().any(|listed| listed == name)
}
