use crate::markup::document::MarkupTree;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Axis {
    Ancestor,
    AncestorOrSelf,
    Attribute,
    Child,
    Descendant,
    DescendantOrSelf,
    Following,
    FollowingSibling,
    Parent,
    Preceding,
    PrecedingSibling,
    Itself,
}

impl Axis {
    pub const NAMED: [(&str, Self); 12] = [
        ("ancestor", Self::Ancestor),
        ("ancestor-or-self", Self::AncestorOrSelf),
        ("attribute", Self::Attribute),
        ("child", Self::Child),
        ("descendant", Self::Descendant),
        ("descendant-or-self", Self::DescendantOrSelf),
        ("following", Self::Following),
        ("following-sibling", Self::FollowingSibling),
        ("parent", Self::Parent),
        ("preceding", Self::Preceding),
        ("preceding-sibling", Self::PrecedingSibling),
        ("self", Self::Itself),
    ];

    /// The nearest first.
    pub fn nodes_from(self, node: usize, document: &MarkupTree) -> Vec<usize> {
        let is_content = |other: &usize| !document.is_attribute(*other);
        let upwards = std::iter::successors(Some(node), |&below| document.parent(below));
        let parent_of_siblings = document.parent(node).filter(|_| is_content(&node));
        let after = document.below(node).end;
        match self {
            Self::Itself => vec![node],
            Self::Parent => Vec::from_iter(document.parent(node)),
            Self::Ancestor => upwards.skip(1).collect(),
            Self::AncestorOrSelf => upwards.collect(),
            Self::Attribute => document.below(node).take_while(|other| !is_content(other)).collect(),
            Self::Child => document.children(node).collect(),
            Self::Descendant => document.below(node).filter(is_content).collect(),
            Self::DescendantOrSelf => [node].into_iter().chain(document.below(node).filter(is_content)).collect(),
            Self::Following => (after..document.nodes.len()).filter(is_content).collect(),
            Self::Preceding => {
                (0..node).rev().filter(is_content).filter(|&other| document.below(other).end <= node).collect()
            }
            Self::FollowingSibling => {
                parent_of_siblings.into_iter().flat_map(|parent| document.siblings_from(after, parent)).collect()
            }
            Self::PrecedingSibling => {
                let siblings = parent_of_siblings.into_iter().flat_map(|parent| document.children(parent));
                let mut earlier: Vec<_> = siblings.take_while(|&sibling| sibling < node).collect();
                earlier.reverse();
                earlier
            }
        }
    }
}
