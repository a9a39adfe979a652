//! Reads a script's JavaScript without running it. What is known at import is computed, and the rest becomes effects.
//!
//! Throughout, `None` means that something has no exact counterpart. Its statement then becomes a `todo`.

mod blocks;
mod chai;
mod chai_response;
mod comparisons;
mod dates;
mod display;
mod expressions;
mod loops;
mod methods;
mod operands;
mod operators;
mod sandbox;
mod scopes;
mod statements;
mod syntax;
mod term;

use std::cell::OnceCell;
use std::rc::Rc;

use scopes::Scopes;
use term::ScriptIdentity;
use tree_sitter::{Node, Parser, Tree};

use super::effects::{Claim, Facts, ScriptEffect, ScriptLine};
use super::variables::CollectionVariables;
use crate::import::names::UniqueNames;
use crate::value::Value;

/// Of the statements and expressions that one script may go through, since its functions can call each other.
const MOST_NODES: usize = 50_000;
/// Of expressions, statements and calls inside each other.
const DEEPEST: usize = 60;

pub struct Script {
    /// Such as "the test script of Login".
    pub place: Rc<str>,
    pub text: String,
    /// `None` inside for a text that is not JavaScript.
    tree: OnceCell<Option<Tree>>,
}

/// What the scripts around one request can know of it.
pub struct ScriptContext {
    method: String,
    title: Option<String>,
    /// That of the request after it.
    next_title: Option<String>,
    has_answer: bool,
    raw_body: Option<String>,
    /// Those of the variables that stand for the scripts' own.
    local_names: UniqueNames,
}

struct Translator<'a> {
    script: &'a Script,
    context: &'a mut ScriptContext,
    variables: &'a mut CollectionVariables,
    scopes: Scopes,
    /// Each with the frame in which it was made.
    functions: Vec<(Node<'a>, ScriptIdentity)>,
    /// Those of the block that is being read.
    effects: Vec<ScriptEffect>,
    /// What must hold for the script not to throw. It waits, since a later check often implies it.
    assumed: Vec<Claim>,
    facts: Facts,
    statement: ScriptLine,
    /// That of the `pm.test` that is being read.
    title: Option<String>,
    nodes_left: usize,
    depth: usize,
}

impl ScriptContext {
    pub fn new(method: String, title: Option<String>, next_title: Option<String>) -> Self {
        Self { method, title, next_title, has_answer: false, raw_body: None, local_names: UniqueNames::default() }
    }

    /// The scripts that follow run after the request, which had this body.
    pub fn note_answer(&mut self, raw_body: &Value) {
        self.has_answer = true;
        // A dynamic variable would get another value than was sent.
        self.raw_body = raw_body.as_str().filter(|text| !text.contains("{{$")).map(str::to_owned);
    }
}

impl Script {
    pub fn new(place: String, text: String) -> Self {
        Self { place: place.into(), text, tree: OnceCell::new() }
    }

    pub fn effects(&self, context: &mut ScriptContext, variables: &mut CollectionVariables) -> Vec<ScriptEffect> {
        let whole = ScriptLine { script: self.place.clone(), line: 1, text: self.text.trim().into() };
        let Some(tree) = self.tree.get_or_init(|| parse(&self.text)) else { return vec![ScriptEffect::Todo(whole)] };
        let mut translator = Translator {
            script: self,
            context,
            variables,
            scopes: Scopes::default(),
            functions: Vec::new(),
            effects: Vec::new(),
            assumed: Vec::new(),
            facts: Facts::default(),
            statement: whole.clone(),
            title: None,
            nodes_left: MOST_NODES,
            depth: 0,
        };
        let assigned: Vec<_> =
            syntax::assigned(tree.root_node()).map(|name| translator.text(name).to_owned()).collect();
        translator.variables.assigned_by_scripts.extend(assigned);
        translator.statements(&syntax::parts(tree.root_node()));
        translator.check_assumptions();
        if translator.nodes_left == 0 { vec![ScriptEffect::Todo(whole)] } else { translator.effects }
    }
}

fn parse(text: &str) -> Option<Tree> {
    let mut parser = Parser::new();
    parser.set_language(&tree_sitter_javascript::LANGUAGE.into()).ok()?;
    parser.parse(text, None).filter(|tree| !tree.root_node().has_error())
}

impl<'a> Translator<'a> {
    fn text(&self, node: Node) -> &'a str {
        self.script.text.get(node.byte_range()).unwrap_or_default()
    }

    /// Reads something inside the current node, within the bounds.
    fn deeper<T>(&mut self, read: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        self.nodes_left = self.nodes_left.checked_sub(1).filter(|_| self.depth < DEEPEST)?;
        self.depth += 1;
        let result = read(self);
        self.depth -= 1;
        result
    }
}
