//! Whatever could fail in a query is found here, so that it fails at load and whatever the document holds.

use super::axis::Axis;
use super::syntax::{Expression, LocationStep, NameTest, NodeTest};
use super::tokens::{self, QueryError, is_name, text_in};
use crate::markup::document::NodeKind;

/// From the weakest binding to the strongest.
const OPERATORS: [&[&str]; 6] =
    [&["or"], &["and"], &["=", "!="], &["<", "<=", ">", ">="], &["+", "-"], &["*", "div", "mod"]];

/// Each with the least and the most arguments that it takes.
const FUNCTIONS: [(&str, usize, usize); 26] = [
    ("last", 0, 0),
    ("position", 0, 0),
    ("count", 1, 1),
    ("local-name", 0, 1),
    ("namespace-uri", 0, 1),
    ("name", 0, 1),
    ("string", 0, 1),
    ("concat", 2, usize::MAX),
    ("starts-with", 2, 2),
    ("contains", 2, 2),
    ("substring-before", 2, 2),
    ("substring-after", 2, 2),
    ("substring", 2, 3),
    ("string-length", 0, 1),
    ("normalize-space", 0, 1),
    ("translate", 3, 3),
    ("boolean", 1, 1),
    ("not", 1, 1),
    ("true", 0, 0),
    ("false", 0, 0),
    ("lang", 1, 1),
    ("number", 0, 1),
    ("sum", 1, 1),
    ("floor", 1, 1),
    ("ceiling", 1, 1),
    ("round", 1, 1),
];
const OF_NODES: [&str; 5] = ["count", "sum", "local-name", "namespace-uri", "name"];
const NODE_TYPES: [(&str, Option<NodeKind>); 4] = [
    ("node", None),
    ("text", Some(NodeKind::Text)),
    ("comment", Some(NodeKind::Comment)),
    ("processing-instruction", Some(NodeKind::Instruction)),
];
const DEEPEST: usize = 32;

struct Parser<'a> {
    rest: &'a [&'a str],
    depth: usize,
    names: Vec<NameTest>,
}

/// Also gives each name that the query asks for.
pub fn parse(text: &str) -> Result<(Expression, Vec<NameTest>), QueryError> {
    let tokens = tokens::split(text)?;
    let mut parser = Parser { rest: &tokens, depth: 0, names: Vec::new() };
    let expression = parser.expression()?;
    if parser.rest.is_empty() { Ok((expression, parser.names)) } else { Err(parser.unexpected()) }
}

impl<'a> Parser<'a> {
    fn expression(&mut self) -> Result<Expression, QueryError> {
        if self.depth == DEEPEST {
            return Err(QueryError::TooLong);
        }
        self.depth += 1;
        let expression = self.binary(&OPERATORS);
        self.depth -= 1;
        expression
    }

    fn binary(&mut self, levels: &[&[&'static str]]) -> Result<Expression, QueryError> {
        let Some((operators, stronger)) = levels.split_first() else { return self.union() };
        let mut left = self.binary(stronger)?;
        while let Some(operator) = operators.iter().find(|operator| self.rest.first() == Some(operator)) {
            self.next()?;
            left = Expression::Binary(operator, Box::new([left, self.binary(stronger)?]));
        }
        Ok(left)
    }

    fn union(&mut self) -> Result<Expression, QueryError> {
        if self.take("-") {
            return Ok(Expression::Negation(Box::new(self.union()?)));
        }
        let mut left = self.path()?;
        while self.take("|") {
            left = Expression::Binary("|", Box::new([nodes(left, "|")?, nodes(self.path()?, "|")?]));
        }
        Ok(left)
    }

    fn path(&mut self) -> Result<Expression, QueryError> {
        let starts_a_step = |token: &str| is_name(token) || ["*", "@", ".", ".."].contains(&token);
        let is_node_type = |name: &str| NODE_TYPES.iter().any(|(known, _)| *known == name);
        let mut steps = Vec::new();
        let start = match self.rest {
            ["/", after @ ..] if !after.first().is_some_and(|next| starts_a_step(next)) => {
                self.next()?;
                return Ok(Expression::Root);
            }
            ["/" | "//", ..] => Expression::Root,
            [name, "(", ..] if is_name(name) && !is_node_type(name) => self.filtered()?,
            [first, ..] if starts_a_step(first) => {
                steps.push(self.step()?);
                Expression::Context
            }
            _ => self.filtered()?,
        };
        while let [slashes @ ("/" | "//"), ..] = self.rest {
            steps.extend((*slashes == "//").then(|| LocationStep::to_any(Axis::DescendantOrSelf)));
            self.next()?;
            steps.push(self.step()?);
        }
        Ok(if steps.is_empty() { start } else { Expression::Path(Box::new(nodes(start, "/")?), steps) })
    }

    fn filtered(&mut self) -> Result<Expression, QueryError> {
        let primary = match self.next()? {
            "(" => self.enclosed(")")?,
            token if let Some(text) = text_in(token) => Expression::Text(text.to_owned()),
            token if is_name(token) => self.call(token)?,
            token => Expression::Number(token.parse().map_err(|_| QueryError::Unexpected(token.to_owned()))?),
        };
        let predicates = self.predicates()?;
        Ok(if predicates.is_empty() {
            primary
        } else {
            Expression::Filtered(Box::new(nodes(primary, "[")?), predicates)
        })
    }

    fn call(&mut self, written: &str) -> Result<Expression, QueryError> {
        let unknown = || QueryError::Unknown { name: written.to_owned(), what: "a function" };
        let (name, least, most) = FUNCTIONS.into_iter().find(|(known, ..)| *known == written).ok_or_else(unknown)?;
        self.expect("(")?;
        let mut arguments = Vec::new();
        while !self.take(")") {
            if !arguments.is_empty() {
                self.expect(",")?;
            }
            let argument = self.expression()?;
            arguments.push(if OF_NODES.contains(&name) { nodes(argument, name)? } else { argument });
        }
        if !(least..=most).contains(&arguments.len()) {
            return Err(QueryError::Arguments(name));
        }
        if arguments.is_empty() && most == 1 {
            arguments.push(Expression::Context);
        }
        Ok(Expression::Call(name, arguments))
    }

    fn step(&mut self) -> Result<LocationStep, QueryError> {
        let axis = match self.rest {
            [dots @ ("." | ".."), ..] => {
                self.next()?;
                return Ok(LocationStep::to_any(if *dots == "." { Axis::Itself } else { Axis::Parent }));
            }
            [name, "::", after @ ..] => {
                self.rest = after;
                let known = Axis::NAMED.into_iter().find(|(known, _)| known == name);
                known.ok_or_else(|| QueryError::Unknown { name: (*name).to_owned(), what: "an axis" })?.1
            }
            ["@", after @ ..] => {
                self.rest = after;
                Axis::Attribute
            }
            _ => Axis::Child,
        };
        Ok(LocationStep { axis, test: self.node_test()?, predicates: self.predicates()? })
    }

    fn node_test(&mut self) -> Result<NodeTest, QueryError> {
        let written = self.next()?;
        if let Some((_, kind)) = NODE_TYPES.into_iter().find(|(known, _)| *known == written)
            && self.take("(")
        {
            let has_target =
                kind == Some(NodeKind::Instruction) && self.rest.first().is_some_and(|next| text_in(next).is_some());
            let target = if has_target { text_in(self.next()?).map(str::to_owned) } else { None };
            self.expect(")")?;
            return Ok(kind.map_or(NodeTest::Any, |kind| NodeTest::Kind(kind, target)));
        }
        if written != "*" && !is_name(written) {
            return Err(QueryError::Unexpected(written.to_owned()));
        }
        let (prefix, local) = written.split_once(':').map_or((None, written), |(prefix, local)| (Some(prefix), local));
        let test = NameTest { prefix: prefix.map(str::to_owned), local: (local != "*").then(|| local.to_owned()) };
        self.names.extend(test.local.is_some().then(|| test.clone()));
        Ok(NodeTest::Name(test))
    }

    fn predicates(&mut self) -> Result<Vec<Expression>, QueryError> {
        let mut predicates = Vec::new();
        while self.take("[") {
            predicates.push(self.enclosed("]")?);
        }
        Ok(predicates)
    }

    fn enclosed(&mut self, closing: &str) -> Result<Expression, QueryError> {
        let inner = self.expression()?;
        self.expect(closing)?;
        Ok(inner)
    }

    fn next(&mut self) -> Result<&'a str, QueryError> {
        self.rest.split_off_first().copied().ok_or(QueryError::Unfinished)
    }

    fn take(&mut self, token: &str) -> bool {
        self.rest.first() == Some(&token) && self.next().is_ok()
    }

    fn expect(&mut self, token: &str) -> Result<(), QueryError> {
        if self.take(token) { Ok(()) } else { Err(self.unexpected()) }
    }

    fn unexpected(&self) -> QueryError {
        self.rest.first().map_or(QueryError::Unfinished, |token| QueryError::Unexpected((*token).to_owned()))
    }
}

fn nodes(expression: Expression, needed_by: &'static str) -> Result<Expression, QueryError> {
    if expression.gives_nodes() { Ok(expression) } else { Err(QueryError::NeedsNodes(needed_by)) }
}
