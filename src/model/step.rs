//! Steps as a tree.

use std::fmt;
use std::sync::Arc;

use itertools::Itertools;

use super::{ActionStep, CallChecks, Capture, Interval, Reference};
use crate::pattern::Condition;
use crate::source::Span;
use crate::template::{Expr, Layer, Placeholder};

#[derive(Clone, Debug)]
pub enum Step {
    Action(Box<ActionStep>),
    Control(Box<ControlStep>),
}

/// A step that sends nothing itself.
#[derive(Clone, Debug)]
pub struct ControlStep {
    pub name: Option<String>,
    pub span: Span,
    pub control: Control,
    /// Without those of the steps that it holds.
    pub uses: Vec<Placeholder>,
}

#[derive(Clone, Debug)]
pub enum Control {
    /// In order, so that a value can use an earlier one.
    Set(Vec<(Reference, Expr)>),
    Check(Condition),
    Todo(String),
    If {
        condition: Condition,
        then: Vec<Step>,
        otherwise: Vec<Step>,
    },
    Each(EachLoop),
    While(WhileLoop),
    Together(Together),
    Use(GroupUse),
    Process(ProcessOrder),
    /// Among invariants: it counts the calls of the whole test that took effect.
    Calls(CallChecks),
}

#[derive(Clone, Debug)]
pub struct EachLoop {
    pub items: Expr,
    pub item_name: Reference,
    pub may_be_empty: bool,
    pub body: Vec<Step>,
}

#[derive(Clone, Debug)]
pub struct WhileLoop {
    pub condition: Condition,
    pub max: usize,
    pub max_span: Span,
    pub body: Vec<Step>,
}

#[derive(Clone, Debug)]
pub struct Together {
    /// Each is an action that is sent once, and expects no calls of its own.
    pub members: Vec<Step>,
    pub calls: CallChecks,
    pub quiet: Option<Interval>,
}

#[derive(Clone, Debug)]
pub struct GroupUse {
    /// As it is written.
    pub path: String,
    pub group: Arc<StepGroup>,
    pub inputs: Vec<(Reference, Expr)>,
    /// The object that gets what the group returns. Without it, each is a variable.
    pub alias: Option<String>,
}

/// A file of steps that others use. It has variables of its own.
#[derive(Clone, Debug)]
pub struct StepGroup {
    pub takes: Vec<Reference>,
    /// The inputs that have a default.
    pub variables: Layer,
    pub returns: Vec<Reference>,
    pub steps: Vec<Step>,
}

#[derive(Clone, Debug)]
pub struct ProcessOrder {
    pub process: Reference,
    /// A restart has both.
    pub stops: Option<StopSignal>,
    pub starts: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum StopSignal {
    Term,
    Kill,
}

impl Step {
    pub fn span(&self) -> &Span {
        match self {
            Self::Action(step) => &step.span,
            Self::Control(step) => &step.span,
        }
    }

    pub fn uses(&self) -> &[Placeholder] {
        match self {
            Self::Action(step) => &step.uses,
            Self::Control(step) => &step.uses,
        }
    }

    pub fn action(&self) -> Option<&ActionStep> {
        if let Self::Action(step) = self { Some(step) } else { None }
    }

    pub fn control(&self) -> Option<&Control> {
        if let Self::Control(step) = self { Some(&step.control) } else { None }
    }

    pub fn condition(&self) -> Option<&Condition> {
        match self.control()? {
            Control::Check(condition) | Control::If { condition, .. } | Control::While(WhileLoop { condition, .. }) => {
                Some(condition)
            }
            _ => None,
        }
    }

    pub fn group(&self) -> Option<&Arc<StepGroup>> {
        if let Control::Use(used) = self.control()? { Some(&used.group) } else { None }
    }

    pub fn process_order(&self) -> Option<&ProcessOrder> {
        if let Control::Process(order) = self.control()? { Some(order) } else { None }
    }

    pub fn calls(&self) -> Option<&CallChecks> {
        match self {
            Self::Action(step) => Some(&step.calls),
            Self::Control(step) => match &step.control {
                Control::Together(Together { calls, .. }) | Control::Calls(calls) => Some(calls),
                _ => None,
            },
        }
    }

    /// From its answer, and from its calls.
    pub fn captures(&self) -> impl Iterator<Item = &Capture> {
        let of_calls = self.calls().into_iter().flat_map(CallChecks::captures);
        self.action().into_iter().flat_map(|step| &step.captures).chain(of_calls)
    }

    /// The variables that it sets itself, other than by a capture.
    pub fn assigned(&self) -> Vec<&String> {
        match self.control() {
            Some(Control::Set(values)) => values.iter().map(|(variable, _)| &variable.name).collect(),
            Some(Control::Use(GroupUse { alias: Some(alias), .. })) => vec![alias],
            Some(Control::Use(used)) => used.group.returns.iter().map(|variable| &variable.name).collect(),
            _ => Vec::new(),
        }
    }

    /// All the variables that it sets itself.
    pub fn sets(&self) -> impl Iterator<Item = &String> {
        self.captures().flat_map(Capture::names).chain(self.assigned())
    }

    /// For a loop over a list.
    pub fn item_name(&self) -> Option<&String> {
        if let Control::Each(each) = self.control()? { Some(&each.item_name.name) } else { None }
    }

    /// The lists that it holds. Those of a group are not among them.
    pub fn inner(&self) -> [&[Self]; 2] {
        match self.control() {
            Some(Control::If { then, otherwise, .. }) => [then, otherwise],
            Some(
                Control::Each(EachLoop { body, .. })
                | Control::While(WhileLoop { body, .. })
                | Control::Together(Together { members: body, .. }),
            ) => [body, &[]],
            _ => [&[], &[]],
        }
    }

    /// Changes each action in it, also those of its groups.
    pub fn change_actions(&mut self, change: &mut impl FnMut(&mut ActionStep)) {
        let lists: [&mut [Self]; 2] = match self {
            Self::Action(step) => return change(step),
            Self::Control(step) => match &mut step.control {
                Control::If { then, otherwise, .. } => [then, otherwise],
                Control::Each(EachLoop { body, .. })
                | Control::While(WhileLoop { body, .. })
                | Control::Together(Together { members: body, .. }) => [body, &mut []],
                Control::Use(used) => [&mut Arc::make_mut(&mut used.group).steps, &mut []],
                Control::Set(_) | Control::Check(_) | Control::Todo(_) | Control::Process(_) | Control::Calls(_) => {
                    return;
                }
            },
        };
        for step in lists.into_iter().flatten() {
            step.change_actions(change);
        }
    }
}

impl From<ActionStep> for Step {
    fn from(step: ActionStep) -> Self {
        Self::Action(Box::new(step))
    }
}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Action(step) => step.fmt(f),
            Self::Control(step) => match &step.name {
                Some(name) => f.write_str(name),
                None => step.control.fmt(f),
            },
        }
    }
}

impl fmt::Display for Control {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Set(values) => write!(f, "set {}", values.iter().map(|(variable, _)| &variable.name).format(", ")),
            Self::Check(condition) => write!(f, "check {}", condition.names().format(", ")),
            Self::Todo(text) => write!(f, "todo {text}"),
            Self::If { condition, .. } => write!(f, "if {}", condition.names().format(", ")),
            Self::Each(each) => write!(f, "each {}", each.item_name.name),
            Self::While(repeat) => write!(f, "while {}", repeat.condition.names().format(", ")),
            Self::Calls(_) => f.write_str("calls"),
            Self::Together(_) => f.write_str("together"),
            Self::Use(used) => write!(f, "use {}", used.path),
            Self::Process(ProcessOrder { process, stops, starts }) => {
                let verb = if stops.is_none() {
                    "start"
                } else if *starts {
                    "restart"
                } else {
                    "stop"
                };
                let how = if *stops == Some(StopSignal::Kill) { " with KILL" } else { "" };
                write!(f, "{verb} {}{how}", process.name)
            }
        }
    }
}
