//! What a script does, without its JavaScript: checks, variables that are set, branches and loops.

mod claim;
mod control;
mod folding;
mod place;

use std::rc::Rc;

pub use claim::{Claim, Facts};
pub use place::{PlaceRoot, ValuePlace};

use crate::value::Value;

pub enum ScriptEffect {
    /// The title is that of its `pm.test`.
    Check {
        claim: Claim,
        title: Option<String>,
        origin: ScriptLine,
    },
    Fail(String),
    /// `source` is there if `value` only reads that place.
    Set {
        name: String,
        value: Value,
        source: Option<ValuePlace>,
    },
    Branch {
        claim: Claim,
        then: Vec<ScriptEffect>,
        otherwise: Vec<ScriptEffect>,
        origin: ScriptLine,
    },
    Loop {
        list: ValuePlace,
        item: String,
        body: Vec<ScriptEffect>,
    },
    /// The body is read as JSON, which fails if it is none.
    Parse,
    Todo(ScriptLine),
}

/// A statement as it was written.
#[derive(Clone)]
pub struct ScriptLine {
    /// Such as "the test script of Login".
    pub script: Rc<str>,
    pub line: usize,
    pub text: Rc<str>,
}

impl ScriptEffect {
    /// The variables that it may set.
    pub fn sets(&self) -> Vec<&String> {
        match self {
            Self::Set { name, .. } => vec![name],
            Self::Branch { then, otherwise, .. } => then.iter().chain(otherwise).flat_map(Self::sets).collect(),
            Self::Loop { body, .. } => body.iter().flat_map(Self::sets).collect(),
            _ => Vec::new(),
        }
    }
}

/// The steps of a test, and the statements that became a `todo`.
pub fn steps_around(
    before: Vec<ScriptEffect>,
    mut request: Value,
    after: Vec<ScriptEffect>,
) -> (Vec<Value>, Vec<ScriptLine>) {
    let mut writer = control::StepWriter::default();
    let mut steps = writer.steps(&before);
    let (rest, needs_json) = folding::fold_into(&mut request, after);
    writer.has_json = needs_json;
    let later = writer.steps(&rest);
    folding::capture_what_is_read(&mut request, &later, needs_json);
    steps.push(request);
    steps.extend(later);
    (steps, writer.gaps)
}
