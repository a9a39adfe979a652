//! Questions about the syntax tree.

use tree_sitter::Node;

use crate::contract::strict_regex;

pub const FUNCTIONS: [&str; 3] = ["function_declaration", "function_expression", "arrow_function"];

/// Its named children, without comments.
pub fn parts(node: Node) -> Vec<Node> {
    node.named_children(&mut node.walk()).filter(|child| !child.is_extra()).collect()
}

/// The statements of a block, or else the node itself.
pub fn body(node: Node) -> Vec<Node> {
    if matches!(node.kind(), "statement_block" | "else_clause") { parts(node) } else { vec![node] }
}

/// It and all below it, but for what is inside a node whose kind `is_closed`.
pub fn descendants<'a>(node: Node<'a>, is_closed: impl Fn(&str) -> bool) -> impl Iterator<Item = Node<'a>> {
    let mut unvisited = vec![node];
    std::iter::from_fn(move || {
        let next = unvisited.pop()?;
        unvisited.extend(if is_closed(next.kind()) { Vec::new() } else { parts(next) });
        Some(next)
    })
}

/// Whether it can end the function that it is in.
pub fn has_return(node: Node) -> bool {
    descendants(node, |kind| FUNCTIONS.contains(&kind)).any(|inner| inner.kind() == "return_statement")
}

/// The identifiers that something in it assigns to.
pub fn assigned(node: Node) -> impl Iterator<Item = Node> {
    let target = |inner: Node<'_>| {
        matches!(inner.kind(), "assignment_expression" | "augmented_assignment_expression" | "update_expression")
    };
    descendants(node, |_| false)
        .filter(move |inner| target(*inner))
        .filter_map(|inner| inner.named_child(0))
        .filter(|left| left.kind() == "identifier")
}

/// The names that a `let` or a `const` declares.
pub fn declared_for_block(statement: Node) -> impl Iterator<Item = Node> {
    let declarators = if statement.kind() == "lexical_declaration" { parts(statement) } else { Vec::new() };
    let targets = declarators.into_iter().filter_map(|declarator| declarator.child_by_field_name("name"));
    targets.flat_map(|target| descendants(target, |_| false)).filter(|name| name.kind().contains("identifier"))
}

/// What an escape sequence in a string stands for.
pub fn unescaped(sequence: &str) -> Option<String> {
    let letter = match sequence.strip_prefix('\\')? {
        "n" => '\n',
        "t" => '\t',
        "r" => '\r',
        "\n" | "\r\n" => return Some(String::new()),
        code if let Some(digits) = code.strip_prefix(['x', 'u']) => {
            char::from_u32(u32::from_str_radix(digits.trim_matches(['{', '}']), 16).ok()?)?
        }
        other => other.chars().next().filter(|letter| !letter.is_ascii_digit() && !"bfv".contains(*letter))?,
    };
    Some(letter.to_string())
}

/// In our own notation. `None` for one with lookaround, a back reference or a flag that keeps state.
pub fn regex(pattern: &str, flags: &str) -> Option<String> {
    let kept = flags.replace(['g', 'u'], "");
    let spelt = if kept.is_empty() { strict_regex(pattern) } else { format!("(?{kept}){}", strict_regex(pattern)) };
    regex::Regex::new(&spelt).ok().map(|_| spelt)
}
