mod axis;
mod evaluate;
mod functions;
mod parse;
mod syntax;
#[cfg(test)]
mod tests;
mod tokens;

pub use evaluate::TooMuchWork;
use evaluate::{Evaluation, Focus, XValue};
use syntax::{Expression, NameTest};

use super::document::{MarkupTree, Name};
use crate::source::{Diagnostic, is_slip};

const ADDED_BY_BROWSERS: [&str; 4] = ["html", "head", "body", "tbody"];

/// An XPath 1.0 query.
#[derive(Debug)]
pub struct XPath {
    expression: Expression,
    /// Each name that it asks for.
    names: Vec<NameTest>,
}

impl XPath {
    pub fn parse(text: &str) -> Result<Self, Diagnostic> {
        let (expression, names) =
            parse::parse(text).map_err(|cause| Diagnostic::error(format!("this is not an XPath: {cause}")))?;
        Ok(Self { expression, names })
    }

    /// Whether it gives nodes, and not a number, a text or a truth value.
    pub fn selects_nodes(&self) -> bool {
        self.expression.gives_nodes()
    }

    /// The text of each node, in document order, or else its one value as text.
    pub fn texts(&self, document: &MarkupTree) -> Result<Vec<String>, TooMuchWork> {
        let evaluation = Evaluation::new(document);
        match evaluation.value(&self.expression, Focus { node: 0, position: 1, size: 1 })? {
            XValue::Nodes(nodes) => nodes.into_iter().map(|node| evaluation.text_of(node)).collect(),
            other => Ok(vec![evaluation.text(other)?]),
        }
    }

    /// Why finding nothing is no proof: the document has one of its names under another prefix, or spelt almost alike.
    pub fn doubt(&self, document: &MarkupTree, means_its_spelling: bool) -> Option<String> {
        let is_asked_for = |name: &&Name| self.names.iter().any(|test| test.fits(name, document));
        let lacking = self.names.iter().filter(|test| !document.names.iter().any(|name| test.fits(name, document)));
        lacking.filter_map(|test| Some((test, test.local.as_ref()?))).find_map(|(test, local)| {
            if document.is_html && ADDED_BY_BROWSERS.contains(&local.as_str()) {
                return Some(format!("the page has no `{local}`; a browser adds one, but it is not in the text"));
            }
            // An empty `<items>` has no `<item>`, and that is no slip.
            let is_misspelt = |name: &Name| is_slip(local, &name.local) && name.local.strip_suffix('s') != Some(local);
            let mut others = document.names.iter().filter(|name| !is_asked_for(name));
            let near = others.find(|name| name.local == *local || !means_its_spelling && is_misspelt(name))?;
            Some(format!("the document has no `{test}`, but `{}`", near.as_written()))
        })
    }
}
