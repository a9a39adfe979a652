//! XML and HTML as one kind of tree, and XPath 1.0 on it.
//!
//! The XPath crates for 1.0 panic on some queries, take quadratic time on others, and need a prefix for a default namespace.

mod document;
mod html;
mod xml;
mod xpath;

use std::sync::LazyLock;

pub use document::{MarkupError, MarkupTree};
use regex::bytes::Regex;
pub use xpath::XPath;

use crate::message::{Headers, essence, parameter};

#[expect(clippy::unwrap_used, reason = "the expression is a constant")]
static DECLARED_ENCODING: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"(?i-u)(?:^<\?xml[^>]*encoding|<meta\s[^>]*charset)\s*=\s*["']?([\w.-]+)"#).unwrap());

#[expect(clippy::unwrap_used, reason = "the expression is a constant")]
static START_OF_HTML: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(?i)^\s*<(!doctype html|html)").unwrap());

/// It is HTML if its media type says so, or if it has no type of XML's and starts like a page.
pub fn parse(bytes: &[u8], headers: &Headers) -> Result<MarkupTree, MarkupError> {
    let media_type = headers.first("content-type").unwrap_or_default();
    let declared = DECLARED_ENCODING
        .captures(&bytes[..bytes.len().min(1024)])
        .filter(|_| parameter(&media_type, "charset").is_none());
    let declared = declared.and_then(|found| encoding_rs::Encoding::for_label_no_replacement(&found[1]));
    // A declaration that can be read as ASCII is not in UTF-16, whatever it says.
    let encoding = declared.map_or_else(|| headers.charset(), encoding_rs::Encoding::output_encoding);
    let (text, ..) = encoding.decode(bytes);
    let kind = essence(&media_type);
    if kind == "text/html" && !text.starts_with("<?xml")
        || !kind.ends_with("xml") && START_OF_HTML.is_match(text.as_bytes())
    {
        html::parse(&text)
    } else if kind == "text/html" {
        // Many servers call everything HTML, and XHTML has a declaration too.
        xml::parse(&text).or_else(|_| html::parse(&text))
    } else {
        xml::parse(&text)
    }
}
