//! The functions of XPath 1.0, but for `id`, which needs a DTD.

use itertools::Itertools;

use super::axis::Axis;
use super::evaluate::{Evaluation, Focus, TooMuchWork, XValue};

impl Evaluation<'_> {
    /// The parser has checked the name and the number of the arguments.
    pub fn call(&self, name: &str, arguments: Vec<XValue>, focus: Focus) -> Result<XValue, TooMuchWork> {
        let mut arguments = arguments.into_iter();
        let first = arguments.next().unwrap_or(XValue::Truth(false));
        let mut text = || arguments.next().map_or(Ok(String::new()), |argument| self.text(argument));
        Ok(match name {
            "last" => XValue::Number(focus.size as f64),
            "position" => XValue::Number(focus.position as f64),
            "count" => XValue::Number(first.into_nodes().len() as f64),
            "local-name" | "namespace-uri" | "name" => {
                // The root has no name.
                let of_node = self.document.name(first.into_nodes().first().copied().unwrap_or_default());
                XValue::Text(match name {
                    "local-name" => of_node.local.clone(),
                    "namespace-uri" => of_node.namespace.clone(),
                    _ => of_node.as_written(),
                })
            }
            "true" | "false" => XValue::Truth(name == "true"),
            "boolean" => XValue::Truth(first.is_true()),
            "not" => XValue::Truth(!first.is_true()),
            "lang" => XValue::Truth(self.is_in_language(focus.node, &self.text(first)?)),
            "number" => XValue::Number(self.number(first)?),
            "floor" => XValue::Number(self.number(first)?.floor()),
            "ceiling" => XValue::Number(self.number(first)?.ceil()),
            "round" => XValue::Number(rounded(self.number(first)?)),
            "sum" => {
                let numbers = first.into_nodes().into_iter().map(|node| self.number(XValue::Nodes(vec![node])));
                XValue::Number(numbers.sum::<Result<_, _>>()?)
            }
            "starts-with" => XValue::Truth(self.text(first)?.starts_with(&text()?)),
            "contains" => XValue::Truth(self.text(first)?.contains(&text()?)),
            "substring-before" | "substring-after" => {
                let whole = self.text(first)?;
                let (before, after) = whole.split_once(&text()?).unwrap_or_default();
                XValue::Text(if name == "substring-before" { before } else { after }.to_owned())
            }
            "substring" => {
                let bounds: Vec<f64> = arguments.map(|bound| self.number(bound).map(rounded)).try_collect()?;
                XValue::Text(substring(&self.text(first)?, &bounds))
            }
            "string-length" => XValue::Number(self.text(first)?.chars().count() as f64),
            "normalize-space" => XValue::Text(self.text(first)?.split_ascii_whitespace().join(" ")),
            "translate" => XValue::Text(translated(&self.text(first)?, &text()?, &text()?)),
            // `string` and `concat`.
            _ => XValue::Text([first].into_iter().chain(arguments).map(|piece| self.text(piece)).try_collect()?),
        })
    }

    fn is_in_language(&self, node: usize, wanted: &str) -> bool {
        let document = self.document;
        let elements = Axis::AncestorOrSelf.nodes_from(node, document).into_iter();
        let mut attributes = elements.flat_map(|element| Axis::Attribute.nodes_from(element, document));
        let stated = attributes.find(|&attribute| document.name(attribute).as_written() == "xml:lang");
        let with_dash = |language: &str| language.to_ascii_lowercase() + "-";
        stated.is_some_and(|attribute| with_dash(&document.text(attribute)).starts_with(&with_dash(wanted)))
    }
}

/// Halves go up, also below zero.
fn rounded(number: f64) -> f64 {
    (number + 0.5).floor()
}

/// `bounds` are the start, from 1, and perhaps the length.
fn substring(text: &str, bounds: &[f64]) -> String {
    let start = bounds.first().copied().unwrap_or_default();
    let end = bounds.get(1).map_or(f64::INFINITY, |length| start + length);
    (1..)
        .zip(text.chars())
        .filter(|(position, _)| (start..end).contains(&f64::from(*position)))
        .map(|(_, kept)| kept)
        .collect()
}

fn translated(text: &str, from: &str, to: &str) -> String {
    let replaced =
        |letter| from.chars().position(|listed| listed == letter).map_or(Some(letter), |place| to.chars().nth(place));
    text.chars().filter_map(replaced).collect()
}
