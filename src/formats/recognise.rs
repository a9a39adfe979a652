//! Tells our files from other tools', and spots one of ours that has a typo in the key that marks it.

use std::sync::LazyLock;

use regex::Regex;

use super::syntax::Node;
use crate::model::Kind;
use crate::source::{Diagnostic, Span, nearest};

/// How the first line of a recording starts.
pub const RECORDING_HEADING: &str = "# Recorded by seamtest.";

pub enum Format {
    Native,
    E2Engine,
}

#[expect(clippy::unwrap_used, reason = "the expression is a constant")]
static SURE_MARK: LazyLock<Regex> = LazyLock::new(|| {
    let version = r#"(?:^|[{,])[ \t-]*["']?seamtest["']?[ \t]*[:=]?[ \t]*["']?1\b"#;
    let step = r#"^[ \t]*-[ \t{]+["']?(?:GET|POST|PUT|PATCH|DELETE|HEAD|OPTIONS)["']?:[ \t]*["']?(?:\{\{|http)"#;
    Regex::new(&format!(r"(?m-u){version}|{step}|^[ \t]*\[(?:request|suite)\b")).unwrap()
});

#[expect(clippy::unwrap_used, reason = "the expression is a constant")]
static LIKELY_MARK: LazyLock<Regex> = LazyLock::new(|| {
    let kind = r#"["']?kind["']?[ \t]*:[ \t]*["']?(?i:test|environment)"#;
    Regex::new(&format!(r#"(?m-u)^[ \t{{]*["']?(?:seamtest|kind)["']?[ \t]*:|[{{,][ \t]*{kind}"#)).unwrap()
});

/// Templates of Kubernetes manifests have a `kind` too.
#[expect(clippy::unwrap_used, reason = "the expression is a constant")]
static KUBERNETES_MARK: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"(?m-u)^[ \t]{0,4}(?:- )?\{?["']?apiVersion["']?[ \t]*:"#).unwrap());

/// Whether a file that does not parse was meant for us.
pub fn has_our_line(text: &str) -> bool {
    let is_ours = SURE_MARK.is_match(text) || LIKELY_MARK.is_match(text) && !KUBERNETES_MARK.is_match(text);
    is_ours && !text.starts_with(RECORDING_HEADING)
}

/// Beside one of our documents, such a one is no piece of ours that a stray `---` has cut off.
pub fn is_another_tools(document: &Node) -> bool {
    ["apiVersion", "openapi"].iter().any(|key| document.get(key).is_some())
        || document.is_map() && document.entries().iter().all(|entry| entry.key.starts_with("x-"))
}

/// A quick look that spares parsing every test of a folder in search of its environment.
pub fn may_hold_environment(text: &str) -> bool {
    text.match_indices("kind").any(|(at, key)| {
        text[at + key.len()..].trim_start_matches(['"', '\'', ':', ' ', '\t', '\r', '\n']).starts_with(['e', 'E'])
    })
}

pub fn not_ours(span: &Span) -> Diagnostic {
    span.error("this is not a test, an environment or a suite")
        .help("a seamtest file has `seamtest: 1`, an E2Engine resource `kind` and `spec`, a Rumour request `[request]`")
}

/// `None` for a document of some other tool. `is_resource` says that the command has named its kind.
pub fn format_of(document: &Node, is_resource: bool) -> Result<Option<Format>, Diagnostic> {
    // In a CI file, `seamtest` can be the name of a job.
    if document.get("seamtest").is_some_and(|version| !version.is_map()) {
        return Ok(Some(Format::Native));
    }
    if let Some(item) =
        document.items().iter().find(|item| item.get("seamtest").is_some_and(|version| !version.is_map()))
    {
        return Err(item
            .span
            .error("a test cannot be an item of a list")
            .help("put `---` between the tests of a YAML file"));
    }
    let kind = document.get("kind").and_then(Node::as_text);
    let is_our_kind = kind.is_some_and(|kind| nearest(kind, Kind::ALL.map(Kind::name)).is_some());
    let has_any = |node: &Node, keys: &[&str]| keys.iter().any(|key| node.get(key).is_some());
    let has_our_spec =
        document.get("spec").is_some_and(|spec| has_any(spec, &["request", "expect", "services", "selectors"]));
    let has_our_steps = document.get("steps").is_some_and(|steps| {
        let ours = ["GET", "POST", "PUT", "PATCH", "DELETE", "HEAD", "OPTIONS", "grpc", "exec", "expect", "capture"];
        steps.items().iter().any(|step| has_any(step, &ours) || step.get("method").and(step.get("url")).is_some())
    });
    let misspelt =
        document.entries().iter().find(|entry| !entry.value.is_map() && nearest(&entry.key, ["seamtest"]).is_some());
    match misspelt {
        _ if document.get("apiVersion").is_some() => Ok(None),
        Some(entry) => {
            Err(entry.key_span.error(format!("unknown key `{}`", entry.key)).help("did you mean `seamtest`?"))
        }
        None if has_our_steps
            || is_our_kind && has_any(document, &["steps", "processes", "services", "include", "selectors"]) =>
        {
            Err(document.span.error("this looks like a seamtest file, but does not say so").help("add `seamtest: 1`"))
        }
        None => Ok((is_resource || is_our_kind || has_our_spec).then_some(Format::E2Engine)),
    }
}

/// Whether a TOML file that has no `[request]` was meant to have one.
pub fn is_near_request(document: &Node) -> bool {
    document.entries().iter().any(|entry| {
        entry.value.is_map()
            && (nearest(&entry.key, ["request", "suite"]).is_some() || ["assert", "extract"].contains(&&*entry.key))
    })
}
