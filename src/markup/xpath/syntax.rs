//! A query as a tree.

use std::fmt;

use super::axis::Axis;
use crate::markup::document::{MarkupTree, Name, NodeKind};

#[derive(Debug)]
pub enum Expression {
    Text(String),
    Number(f64),
    Negation(Box<Expression>),
    Binary(&'static str, Box<[Expression; 2]>),
    Call(&'static str, Vec<Expression>),
    Root,
    /// The node that is being looked at.
    Context,
    /// Predicates on nodes in document order.
    Filtered(Box<Expression>, Vec<Expression>),
    Path(Box<Expression>, Vec<LocationStep>),
}

#[derive(Debug)]
pub struct LocationStep {
    pub axis: Axis,
    pub test: NodeTest,
    pub predicates: Vec<Expression>,
}

#[derive(Debug)]
pub enum NodeTest {
    Any,
    /// An instruction's can have a target.
    Kind(NodeKind, Option<String>),
    Name(NameTest),
}

#[derive(Clone, Debug)]
pub struct NameTest {
    pub prefix: Option<String>,
    /// `None` for `*`.
    pub local: Option<String>,
}

impl Expression {
    pub fn gives_nodes(&self) -> bool {
        matches!(self, Self::Root | Self::Context | Self::Filtered(..) | Self::Path(..) | Self::Binary("|", _))
    }
}

impl LocationStep {
    pub fn to_any(axis: Axis) -> Self {
        Self { axis, test: NodeTest::Any, predicates: Vec::new() }
    }

    pub fn takes(&self, node: usize, document: &MarkupTree) -> bool {
        let kind = document.nodes[node].kind;
        match &self.test {
            NodeTest::Any => true,
            NodeTest::Kind(wanted, target) => {
                kind == *wanted && target.as_ref().is_none_or(|target| *target == document.name(node).local)
            }
            NodeTest::Name(test) => {
                let wanted = if self.axis == Axis::Attribute { NodeKind::Attribute } else { NodeKind::Element };
                kind == wanted && test.fits(document.name(node), document)
            }
        }
    }
}

impl NameTest {
    /// A name without a prefix is one that the document writes without one, in whichever namespace.
    pub fn fits(&self, name: &Name, document: &MarkupTree) -> bool {
        let has_its_local_name = self.local.as_ref().is_none_or(|local| *local == name.local);
        match (&self.prefix, &self.local) {
            (None, None) => true,
            (None, Some(local)) if document.is_html => local.eq_ignore_ascii_case(&name.local),
            (Some(_), _) if document.is_html => self.to_string().eq_ignore_ascii_case(&name.local),
            (None, _) => has_its_local_name && name.prefix.is_empty(),
            (Some(prefix), _) => {
                has_its_local_name && (*prefix == name.prefix || document.prefixes.get(prefix) == Some(&name.namespace))
            }
        }
    }
}

impl fmt::Display for NameTest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.prefix.iter().try_for_each(|prefix| write!(f, "{prefix}:"))?;
        f.write_str(self.local.as_deref().unwrap_or("*"))
    }
}
