use std::cell::Cell;

use super::axis::Axis;
use super::syntax::{Expression, LocationStep};
use crate::markup::document::MarkupTree;

/// Nodes visited and bytes of text copied. A query whose predicates search the document again would take hours.
const MOST_WORK: usize = 100_000_000;

#[derive(Debug, thiserror::Error)]
#[error("the XPath takes too much work on this document")]
pub struct TooMuchWork;

#[derive(Clone)]
pub enum XValue {
    /// In document order.
    Nodes(Vec<usize>),
    Truth(bool),
    Number(f64),
    Text(String),
}

/// The node that an expression looks at, and where that is among those that a predicate filters.
#[derive(Clone, Copy)]
pub struct Focus {
    pub node: usize,
    pub position: usize,
    pub size: usize,
}

pub struct Evaluation<'a> {
    pub document: &'a MarkupTree,
    work: Cell<usize>,
}

impl XValue {
    pub fn is_true(&self) -> bool {
        match self {
            Self::Nodes(nodes) => !nodes.is_empty(),
            Self::Truth(truth) => *truth,
            Self::Number(number) => *number != 0.0 && !number.is_nan(),
            Self::Text(text) => !text.is_empty(),
        }
    }

    /// The parser has seen to it that it has nodes where they are needed.
    pub fn into_nodes(self) -> Vec<usize> {
        if let Self::Nodes(nodes) = self { nodes } else { Vec::new() }
    }
}

impl<'a> Evaluation<'a> {
    pub fn new(document: &'a MarkupTree) -> Self {
        Self { document, work: Cell::new(0) }
    }

    pub fn value(&self, expression: &Expression, focus: Focus) -> Result<XValue, TooMuchWork> {
        self.spend(1)?;
        Ok(match expression {
            Expression::Text(text) => XValue::Text(text.clone()),
            Expression::Number(number) => XValue::Number(*number),
            Expression::Negation(inner) => XValue::Number(-self.number(self.value(inner, focus)?)?),
            Expression::Binary(operator, operands) => self.binary(operator, operands, focus)?,
            Expression::Call(name, arguments) => {
                let arguments = arguments.iter().map(|argument| self.value(argument, focus));
                self.call(name, arguments.collect::<Result<_, _>>()?, focus)?
            }
            Expression::Root => XValue::Nodes(vec![0]),
            Expression::Context => XValue::Nodes(vec![focus.node]),
            Expression::Filtered(nodes, predicates) => {
                XValue::Nodes(self.filtered(self.value(nodes, focus)?.into_nodes(), predicates)?)
            }
            Expression::Path(start, steps) => {
                let start = self.value(start, focus)?.into_nodes();
                XValue::Nodes(steps.iter().try_fold(start, |nodes, step| self.step(&nodes, step))?)
            }
        })
    }

    pub fn text_of(&self, node: usize) -> Result<String, TooMuchWork> {
        let text = self.document.text(node);
        self.spend(self.document.below(node).len() + text.len())?;
        Ok(text)
    }

    pub fn text(&self, value: XValue) -> Result<String, TooMuchWork> {
        Ok(match value {
            XValue::Nodes(nodes) => nodes.first().map(|&first| self.text_of(first)).transpose()?.unwrap_or_default(),
            XValue::Truth(truth) => truth.to_string(),
            // Adding zero takes the sign off a negative zero.
            XValue::Number(number) => (number + 0.0).to_string().replace("inf", "Infinity"),
            XValue::Text(text) => text,
        })
    }

    pub fn number(&self, value: XValue) -> Result<f64, TooMuchWork> {
        Ok(match value {
            XValue::Number(number) => number,
            XValue::Truth(truth) => truth.into(),
            other => {
                let text = self.text(other)?;
                let is_decimal = |text: &&str| text.bytes().all(|byte| byte.is_ascii_digit() || b"-.".contains(&byte));
                Some(text.trim_ascii()).filter(is_decimal).and_then(|text| text.parse().ok()).unwrap_or(f64::NAN)
            }
        })
    }

    fn spend(&self, work: usize) -> Result<(), TooMuchWork> {
        self.work.set(self.work.get().saturating_add(work));
        if self.work.get() > MOST_WORK { Err(TooMuchWork) } else { Ok(()) }
    }

    fn step(&self, starts: &[usize], step: &LocationStep) -> Result<Vec<usize>, TooMuchWork> {
        let mut reached = Vec::new();
        for &start in starts {
            let mut nodes = step.axis.nodes_from(start, self.document);
            // These two also pass the attributes and the ancestors on their way.
            let is_wide = matches!(step.axis, Axis::Following | Axis::Preceding);
            self.spend(if is_wide { self.document.nodes.len() } else { nodes.len() })?;
            nodes.retain(|&node| step.takes(node, self.document));
            reached.extend(self.filtered(nodes, &step.predicates)?);
            if reached.len() > 2 * self.document.nodes.len() {
                reached = in_document_order(reached);
            }
        }
        Ok(in_document_order(reached))
    }

    fn filtered(&self, mut nodes: Vec<usize>, predicates: &[Expression]) -> Result<Vec<usize>, TooMuchWork> {
        for predicate in predicates {
            let size = nodes.len();
            for (position, node) in (1..).zip(std::mem::take(&mut nodes)) {
                let is_kept = match self.value(predicate, Focus { node, position, size })? {
                    XValue::Number(number) => number == position as f64,
                    other => other.is_true(),
                };
                nodes.extend(is_kept.then_some(node));
            }
        }
        Ok(nodes)
    }

    fn binary(&self, operator: &str, [left, right]: &[Expression; 2], focus: Focus) -> Result<XValue, TooMuchWork> {
        let left = self.value(left, focus)?;
        let right = || self.value(right, focus);
        let arithmetic: fn(f64, f64) -> f64 = match operator {
            "or" => return Ok(XValue::Truth(left.is_true() || right()?.is_true())),
            "and" => return Ok(XValue::Truth(left.is_true() && right()?.is_true())),
            "|" => return Ok(XValue::Nodes(in_document_order([left.into_nodes(), right()?.into_nodes()].concat()))),
            "+" => |left, right| left + right,
            "-" => |left, right| left - right,
            "*" => |left, right| left * right,
            "div" => |left, right| left / right,
            "mod" => |left, right| left % right,
            _ => return self.compare_any(operator, left, right()?).map(XValue::Truth),
        };
        Ok(XValue::Number(arithmetic(self.number(left)?, self.number(right()?)?)))
    }

    /// A comparison with nodes holds if it holds for any of them.
    fn compare_any(&self, operator: &str, left: XValue, right: XValue) -> Result<bool, TooMuchWork> {
        let has_a_truth = matches!(left, XValue::Truth(_)) || matches!(right, XValue::Truth(_));
        let single_values = |value: XValue| match value {
            XValue::Nodes(_) if has_a_truth => Ok(vec![XValue::Truth(value.is_true())]),
            XValue::Nodes(nodes) => nodes.into_iter().map(|node| self.text_of(node).map(XValue::Text)).collect(),
            other => Ok(vec![other]),
        };
        let rights = single_values(right)?;
        for left in single_values(left)? {
            self.spend(rights.len())?;
            for right in &rights {
                if self.compare(operator, &left, right)? {
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }

    fn compare(&self, operator: &str, left: &XValue, right: &XValue) -> Result<bool, TooMuchWork> {
        let is_equality = matches!(operator, "=" | "!=");
        let order = match (left, right) {
            (XValue::Truth(_), _) | (_, XValue::Truth(_)) if is_equality => {
                left.is_true().partial_cmp(&right.is_true())
            }
            (XValue::Text(left), XValue::Text(right)) if is_equality => left.partial_cmp(right),
            _ => self.number(left.clone())?.partial_cmp(&self.number(right.clone())?),
        };
        Ok(order.map_or(operator == "!=", |order| match operator {
            "=" => order.is_eq(),
            "!=" => order.is_ne(),
            "<" => order.is_lt(),
            "<=" => order.is_le(),
            ">" => order.is_gt(),
            _ => order.is_ge(),
        }))
    }
}

fn in_document_order(mut nodes: Vec<usize>) -> Vec<usize> {
    nodes.sort_unstable();
    nodes.dedup();
    nodes
}
