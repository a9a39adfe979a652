//! The nodes of a document in one list, in document order. An element is followed by its attributes and its descendants.

use std::ops::Range;

use indexmap::{IndexMap, IndexSet};

use crate::limits;

pub struct MarkupTree {
    /// The first is the root, which stands above the top element.
    pub(super) nodes: Vec<Node>,
    pub(super) names: IndexSet<Name>,
    /// The first namespace that each prefix is bound to.
    pub(super) prefixes: IndexMap<String, String>,
    pub(super) is_html: bool,
    /// While it is built: the elements that have not been closed.
    open: Vec<usize>,
}

pub(super) struct Node {
    pub kind: NodeKind,
    pub parent: u32,
    /// The place after its last descendant.
    end: u32,
    name: u32,
    text: String,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum NodeKind {
    Root,
    Element,
    Attribute,
    Text,
    Comment,
    Instruction,
}

#[derive(Default, PartialEq, Eq, Hash)]
pub(super) struct Name {
    pub prefix: String,
    pub local: String,
    pub namespace: String,
}

#[derive(Clone, Debug, thiserror::Error)]
pub enum MarkupError {
    #[error("the body is not valid XML: {0}")]
    Malformed(String),
    #[error("the body is not HTML: it has no element")]
    NoElement,
    #[error("the document is nested deeper than {}", limits::DEPTH)]
    TooDeep,
    #[error("the document has more nodes than {}", limits::NODES)]
    TooManyNodes,
    #[error("the document declares entities, which are neither fetched nor expanded")]
    DeclaresEntities,
}

impl Name {
    pub fn plain(local: impl Into<String>) -> Self {
        Self { local: local.into(), ..Self::default() }
    }

    pub fn as_written(&self) -> String {
        if self.prefix.is_empty() { self.local.clone() } else { format!("{}:{}", self.prefix, self.local) }
    }
}

impl MarkupTree {
    pub(super) fn new(is_html: bool) -> Self {
        let root = Node { kind: NodeKind::Root, parent: 0, end: 1, name: 0, text: String::new() };
        Self { nodes: vec![root], names: [Name::default()].into(), prefixes: IndexMap::new(), is_html, open: vec![0] }
    }

    pub(super) fn open_element(&mut self, name: Name) -> Result<(), MarkupError> {
        if self.depth() == limits::DEPTH.get() {
            return Err(MarkupError::TooDeep);
        }
        self.add(NodeKind::Element, Some(name), "")?;
        self.open.push(self.nodes.len() - 1);
        Ok(())
    }

    /// Closes the innermost elements until `depth` are left.
    pub(super) fn close_elements(&mut self, depth: usize) {
        let end = self.nodes.len() as u32;
        for element in self.open.drain((depth + 1).min(self.open.len())..) {
            self.nodes[element].end = end;
        }
    }

    /// Adds a node to the innermost open element. Texts that follow each other are one node.
    pub(super) fn add(&mut self, kind: NodeKind, name: Option<Name>, text: &str) -> Result<(), MarkupError> {
        let parent = self.open.last().copied().unwrap_or_default() as u32;
        let is_text = kind == NodeKind::Text;
        if let Some(last) = self.nodes.last_mut().filter(|last| is_text && last.kind == kind && last.parent == parent) {
            last.text.push_str(text);
        } else if self.nodes.len() > limits::NODES.get() {
            return Err(MarkupError::TooManyNodes);
        } else if !(is_text && text.is_empty()) {
            let name = name.map_or(0, |name| self.names.insert_full(name).0 as u32);
            self.nodes.push(Node { kind, parent, end: self.nodes.len() as u32 + 1, name, text: text.to_owned() });
            self.nodes[0].end = self.nodes.len() as u32;
        }
        Ok(())
    }

    /// How many elements are open.
    pub(super) fn depth(&self) -> usize {
        self.open.len() - 1
    }

    /// The outermost first.
    pub(super) fn open_names(&self) -> impl DoubleEndedIterator<Item = &str> + ExactSizeIterator {
        self.open[1..].iter().map(|&element| self.name(element).local.as_str())
    }

    pub(super) fn has_an_element(&self) -> bool {
        self.children(0).any(|child| self.nodes[child].kind == NodeKind::Element)
    }

    pub(super) fn name(&self, node: usize) -> &Name {
        &self.names[self.nodes[node].name as usize]
    }

    pub(super) fn parent(&self, node: usize) -> Option<usize> {
        (node > 0).then(|| self.nodes[node].parent as usize)
    }

    /// Its attributes, its descendants, and theirs.
    pub(super) fn below(&self, node: usize) -> Range<usize> {
        node + 1..self.nodes[node].end as usize
    }

    pub(super) fn is_attribute(&self, node: usize) -> bool {
        self.nodes[node].kind == NodeKind::Attribute
    }

    pub(super) fn children(&self, node: usize) -> impl Iterator<Item = usize> {
        self.siblings_from(node + 1, node).filter(|&child| !self.is_attribute(child))
    }

    /// `first` and the nodes after it that have this `parent`.
    pub(super) fn siblings_from(&self, first: usize, parent: usize) -> impl Iterator<Item = usize> {
        let end = self.below(parent).end;
        let inside = move |node: usize| (node < end).then_some(node);
        std::iter::successors(inside(first), move |&sibling| inside(self.below(sibling).end))
    }

    /// What XPath calls its string-value.
    pub(super) fn text(&self, node: usize) -> String {
        let texts = self.nodes[self.below(node)].iter().filter(|below| below.kind == NodeKind::Text);
        [&self.nodes[node]].into_iter().chain(texts).map(|piece| piece.text.as_str()).collect()
    }
}
