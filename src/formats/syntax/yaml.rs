use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use granit_parser::{ErrorKind, Event, Parser, ScalarStyle};

use super::{Data, Entry, Node, too_deep, too_many_nodes, within_depth};
use crate::source::{Diagnostic, Source, Span};
use crate::value::{Number, number_in};

const QUOTE_IT: &str = r#"a value with a placeholder needs quotes, as in "{{name}}""#;
/// A text counts as one node for each so many bytes, so that aliases cannot multiply a long one.
const BYTES_PER_NODE: usize = 64;

pub fn parse(source: &Arc<Source>, max_weight: usize) -> Result<Vec<Node>, Diagnostic> {
    let mut builder = Builder { max_weight, ..Builder::default() };
    for event in Parser::new_from_str(&source.text) {
        let (event, place) = event.map_err(|cause| {
            let at = cause.marker().byte_offset().unwrap_or_default();
            if matches!(cause.kind(), ErrorKind::RecursionLimitExceeded) {
                return too_deep(&source.span(at..at));
            }
            let problem = source.span(at..at).error(format!("this is not valid YAML: {}", cause.info()));
            let line = problem.span.as_ref().map(|span| span.location().text).unwrap_or_default();
            if line.contains("{{") && !line.contains(['"', '\'']) { problem.help(QUOTE_IT) } else { problem }
        })?;
        builder.take(event, source.span(place.byte_range().unwrap_or_default()))?;
    }
    Ok(builder.documents)
}

/// A node with its weight and its height, which an alias to it adds again.
#[derive(Clone)]
struct Weighed {
    node: Node,
    weight: usize,
    height: usize,
}

/// A list or map whose end has not come yet. A map's keys and values alternate.
struct OpenCollection {
    start: Span,
    anchor: usize,
    children: Vec<Node>,
    weight_before: usize,
    height: usize,
}

#[derive(Default)]
struct Builder {
    documents: Vec<Node>,
    open: Vec<OpenCollection>,
    anchors: HashMap<usize, Weighed>,
    weight: usize,
    max_weight: usize,
}

impl Builder {
    fn take(&mut self, event: Event, span: Span) -> Result<(), Diagnostic> {
        match event {
            Event::Scalar { value, style, anchor_id, tag, .. } => {
                let is_text = tag.as_ref().is_some_and(|tag| tag.core_suffix() == Some("str"));
                let weight = 1 + value.len() / BYTES_PER_NODE;
                let data = match style {
                    ScalarStyle::Plain { .. } if !is_text => plain(&value),
                    _ => Data::Text(value.into_owned()),
                };
                self.add_weight(weight, &span)?;
                self.add(Weighed { node: Node { span, data }, weight, height: 1 }, anchor_id)
            }
            Event::Alias { anchor_id, .. } => {
                let unknown = || span.error("this alias refers to a node that holds it");
                self.add_weight(self.anchors.get(&anchor_id).ok_or_else(unknown)?.weight, &span)?;
                self.add(self.anchors[&anchor_id].clone(), 0)
            }
            Event::SequenceStart { anchor_id, .. } | Event::MappingStart { anchor_id, .. } => {
                within_depth(self.open.len() + 1, &span)?;
                self.open.push(OpenCollection {
                    start: span,
                    anchor: anchor_id,
                    children: Vec::new(),
                    weight_before: self.weight,
                    height: 0,
                });
                Ok(())
            }
            Event::SequenceEnd { .. } | Event::MappingEnd { .. } => {
                let Some(open) = self.open.pop() else { return Ok(()) };
                let span = span.source.span(open.start.range().start..span.range().end);
                let data = if matches!(event, Event::MappingEnd { .. }) {
                    map(open.children)?
                } else {
                    Data::List(open.children)
                };
                self.add_weight(1, &span)?;
                let weight = self.weight - open.weight_before;
                let height = open.height + 1;
                self.add(Weighed { node: Node { span, data }, weight, height }, open.anchor)
            }
            _ => Ok(()),
        }
    }

    fn add_weight(&mut self, weight: usize, span: &Span) -> Result<(), Diagnostic> {
        self.weight += weight;
        if self.weight > self.max_weight { Err(too_many_nodes(span)) } else { Ok(()) }
    }

    fn add(&mut self, weighed: Weighed, anchor: usize) -> Result<(), Diagnostic> {
        within_depth(self.open.len() + weighed.height, &weighed.node.span)?;
        if anchor != 0 {
            self.anchors.insert(anchor, weighed.clone());
        }
        match self.open.last_mut() {
            Some(parent) => {
                parent.height = parent.height.max(weighed.height);
                parent.children.push(weighed.node);
            }
            None if matches!(weighed.node.data, Data::Null) => {}
            None => self.documents.push(weighed.node),
        }
        Ok(())
    }
}

fn map(children: Vec<Node>) -> Result<Data, Diagnostic> {
    let mut entries = Vec::new();
    let mut merged = Vec::new();
    let mut children = children.into_iter();
    while let (Some(key), Some(mut value)) = (children.next(), children.next()) {
        // A value that is left out has no place of its own to point at.
        if value.span.range().is_empty() {
            value.span = key.span.clone();
        }
        match (key.data, value.data) {
            (Data::Text(name), Data::Map(more)) if name == "<<" => merged.extend(more),
            (Data::Text(name), Data::List(maps)) if name == "<<" => {
                merged.extend(maps.iter().flat_map(Node::entries).cloned())
            }
            (Data::Text(name) | Data::Scalar(_, name), data) => {
                entries.push(Entry { key: name, key_span: key.span, value: Node { span: value.span, data } });
            }
            (Data::Null, data) => {
                entries.push(Entry {
                    key: "null".to_owned(),
                    key_span: key.span,
                    value: Node { span: value.span, data },
                });
            }
            (Data::List(_) | Data::Map(_), _) => return Err(key.span.error("a key must be text").help(QUOTE_IT)),
        }
    }
    if !merged.is_empty() {
        let mut taken: HashSet<String> = entries.iter().map(|entry| entry.key.clone()).collect();
        for entry in merged {
            if taken.insert(entry.key.clone()) {
                entries.push(entry);
            }
        }
    }
    Data::map(entries)
}

/// YAML 1.2's core schema, in which `no` is text. So is `007`, which is far more often a code than a number.
fn plain(text: &str) -> Data {
    let radix = |prefix, radix| Number::from_u128(u128::from_str_radix(text.strip_prefix(prefix)?, radix).ok()?);
    match text.trim_start_matches(['-', '+']).as_bytes() {
        _ if matches!(text, "" | "~" | "null" | "Null" | "NULL") => Data::Null,
        _ if matches!(text, "true" | "True" | "TRUE") => Data::scalar(true, text),
        _ if matches!(text, "false" | "False" | "FALSE") => Data::scalar(false, text),
        [b'0', b'0'..=b'9', ..] => Data::Text(text.to_owned()),
        _ => match radix("0x", 16).or_else(|| radix("0o", 8)).or_else(|| number_in(text)) {
            Some(number) => Data::scalar(number, text),
            None => Data::Text(text.to_owned()),
        },
    }
}
