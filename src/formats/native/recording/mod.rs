//! A recording: a list of fixtures in a file of its own.

mod transcribe;

use std::path::Path;

pub use transcribe::{TranscribeError, then, when};

use super::fixture;
use crate::formats::reader::Field;
use crate::formats::recognise::RECORDING_HEADING;
use crate::formats::syntax::{Data, Node, Syntax};
use crate::limits;
use crate::model::{Fixture, Recording};
use crate::source::{Diagnostic, Source};
use crate::value::{self, Map, Value};

/// A fixture with the text that it has, or will have, in its file.
struct Entry {
    value: Value,
    text: Option<String>,
}

/// A file that is not there yet has no fixture.
pub(super) fn read(recording: &Recording, mention: Field) -> Vec<Fixture> {
    let Some(Some(list)) = mention.accept(parse(&recording.path)) else { return Vec::new() };
    Field { node: &list, ..mention }.each(|field| fixture::read(field, &recording.ignored))
}

fn parse(path: &Path) -> Result<Option<Node>, Diagnostic> {
    if !path.exists() {
        return Ok(None);
    }
    list_in(&Source::read(path, &limits::DATA_SIZE)?)
}

fn list_in(source: &std::sync::Arc<Source>) -> Result<Option<Node>, Diagnostic> {
    let mut documents = Syntax::of(&source.path).unwrap_or(Syntax::Yaml).parse_data(source)?.into_iter();
    let list = documents.next();
    let second = documents.next();
    match second.or_else(|| list.clone().filter(|node| !matches!(node.data, Data::List(_)))) {
        Some(other) => Err(other.span.error("a recording is one list of fixtures")),
        None => Ok(list),
    }
}

/// A file's next text, with how many fixtures are new in it and how many of its old ones this run did not record.
pub struct RevisedRecording {
    pub text: String,
    pub added: usize,
    pub unused: usize,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Update {
    /// Adds what the file lacks.
    Add,
    /// Also replaces the fixtures that were recorded again.
    Replace,
    /// Also drops the others.
    Afresh,
}

/// `recorded` holds each `when` with its replies.
///
/// Unless it is written afresh, what the file has keeps its order, its comments and its spelling.
pub fn revised(
    path: &Path,
    recorded: Vec<(Value, Vec<Value>)>,
    update: Update,
) -> Result<RevisedRecording, Diagnostic> {
    let afresh = update == Update::Afresh;
    let old = if afresh { parse(path).ok().flatten() } else { parse(path)? };
    let indent = old.as_ref().filter(|_| !afresh).map(indent_of).unwrap_or_default();
    let (heading, old) = old.as_ref().map(entries_of).unwrap_or_default();
    let old_with = |when: &Value| old.iter().find(|entry| value::equal(&entry.value["when"], when));
    let mut new = Vec::new();
    for (when, mut replies) in
        recorded.into_iter().filter(|(when, _)| update != Update::Add || old_with(when).is_none())
    {
        // Keys that were added by hand, such as `recheck`, outlive a rewrite.
        let old_keys = old_with(&when).and_then(|entry| entry.value.as_object()).into_iter().flatten();
        let kept_keys: Map = old_keys
            .filter(|(key, _)| !matches!(key.as_str(), "when" | "then"))
            .map(|(key, value)| (key.clone(), value.clone()))
            .collect();
        let then = if replies.len() == 1 { replies.remove(0) } else { replies.into() };
        let fixture =
            [("when", when), ("then", then), ("exact", true.into())].map(|(key, value)| (key.to_owned(), value));
        new.push(Entry { value: fixture.into_iter().chain(kept_keys).collect(), text: None });
    }
    new.sort_by_cached_key(Entry::rank);
    let is_unused = |old: &Entry| !new.iter().any(|entry| value::equal(&entry.value["when"], &old.value["when"]));
    let old: Vec<_> = old.into_iter().filter(is_unused).collect();
    let added = new.len();
    let unused = old.len();
    // No old fixture matched a new one's request, and a new one matches no other, so it can stand anywhere.
    let all =
        itertools::Itertools::merge_by(old.into_iter().filter(|_| !afresh), new, |old, new| old.rank() <= new.rank());
    let text = if Syntax::of(path) == Some(Syntax::Json) {
        format!("{:#}\n", Value::from_iter(all.map(|entry| entry.value)))
    } else {
        let heading = heading
            .filter(|_| !afresh)
            .unwrap_or_else(|| format!("{RECORDING_HEADING} These are ordinary fixtures, and can be edited.\n"));
        let written = |value: Value| {
            crate::value::to_yaml(&vec![value].into(), crate::value::Style::Compact)
                .split_inclusive('\n')
                .flat_map(|line| [&*indent, line])
                .collect()
        };
        all.fold(heading, |text, entry| text + &entry.text.unwrap_or_else(|| written(entry.value)))
    };
    // What could not be read again must not replace what can.
    if text.len() > limits::DATA_SIZE.get() {
        return Err(Diagnostic::error(format!("it would be larger than {}", limits::DATA_SIZE)));
    }
    list_in(&Source::new(path, text.as_str())).map_err(|problem| Diagnostic { span: None, ..problem })?;
    Ok(RevisedRecording { text, added, unused })
}

/// The text before the first fixture, and the fixtures. Texts are known only if each item starts a line with `-`.
fn entries_of(list: &Node) -> (Option<String>, Vec<Entry>) {
    let text = &list.span.source.text;
    let indent = indent_of(list);
    let dash = format!("{indent}-");
    let mut lines: Vec<_> = text.lines().collect();
    // A dash after the last line marks where the last item ends.
    lines.push(&dash);
    let is_start = |line: &str| line.strip_prefix(&dash).is_some_and(|rest| rest.is_empty() || rest.starts_with(' '));
    let dashes: Vec<_> = (0..lines.len()).filter(|&line| is_start(lines[line])).collect();
    let is_block = dashes.len() == list.items().len() + 1 && dashes.len() > 1;
    // A comment above an item goes with it.
    let is_comment = |line: &&&str| {
        line.strip_prefix(&indent).unwrap_or(line).starts_with('#') && !line.starts_with(RECORDING_HEADING)
    };
    let start = |place: usize| match dashes[place] {
        end if end + 1 == lines.len() => end,
        dash => dash - lines[..dash].iter().rev().take_while(is_comment).count(),
    };
    let joined = |from, to| lines[from..to].iter().map(|line| format!("{line}\n")).collect::<String>();
    let entry = |(place, item): (usize, &Node)| Entry {
        value: item.to_value(),
        text: is_block.then(|| joined(start(place), start(place + 1))),
    };
    (is_block.then(|| joined(0, start(0))), list.items().iter().enumerate().map(entry).collect())
}

/// What stands before the dash of the first item.
fn indent_of(list: &Node) -> String {
    let line = list.span.location().text;
    line.split_once('-')
        .map(|(before, _)| before)
        .filter(|before| before.trim().is_empty())
        .unwrap_or_default()
        .to_owned()
}

impl Entry {
    /// The sort key: its path or method, and then its whole `when`.
    fn rank(&self) -> (String, String) {
        let when = &self.value["when"];
        let route = when.get("path").or_else(|| when.as_object()?.values().next());
        (route.map(|route| value::text(route).into_owned()).unwrap_or_default(), when.to_string())
    }
}
