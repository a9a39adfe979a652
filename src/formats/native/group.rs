//! Files of `kind: Steps`, and the `use` that names one.

use std::path::Path;
use std::sync::Arc;

use itertools::Itertools;

use super::parts::{self, ENVELOPE};
use crate::formats::reader::{Field, Table, refuse_repeats};
use crate::formats::syntax::{Entry, Node, Syntax};
use crate::limits;
use crate::model::{GroupUse, Kind, Step, StepGroup, StepWalk};
use crate::source::{Diagnostic, Source, shown};

const KEYS: [&str; 5] = ["takes", "variables", "secrets", "returns", "steps"];
/// Of lists of steps inside each other, over all files. Reading and running them recurses.
const DEEPEST: usize = 40;
/// Groups that use each other twice double their steps at every level.
const MOST_STEPS: usize = 100_000;

type ReadStep = fn(Field) -> Option<Step>;

pub fn is_group(document: &Node) -> bool {
    let kind = document.get("kind").and_then(Node::as_text);
    document.get("seamtest").is_some() && kind.is_some_and(|kind| kind.eq_ignore_ascii_case(Kind::Steps.name()))
}

pub fn read(document: Field, read_step: ReadStep) -> Option<StepGroup> {
    let table = document.table(&[&ENVELOPE, &KEYS])?;
    let names = |key| table.or_empty(key, |list| list.one_or_each(parts::variable_name));
    let group = StepGroup {
        takes: names("takes"),
        variables: parts::variables(table),
        returns: names("returns"),
        steps: table.at_least_one("steps", read_step),
    };
    refuse_repeats(document.reader, "input", &group.takes);
    for input in group.takes.iter().filter(|input| group.variables.contains_key(&input.name)) {
        let problem = input.span.error(format!("`{}` has a default, so it need not be given", input.name));
        document.reader.report(problem.help("remove it from `takes`"));
    }
    let is_whole = table.get("steps").is_some_and(|steps| steps.node.items().len() == group.steps.len());
    let known = || inputs_of(&group).chain(StepWalk::in_scope(&group.steps).flat_map(Step::sets));
    for output in group.returns.iter().filter(|output| is_whole && !known().contains(&output.name)) {
        let problem = output.span.error(format!("no step here sets `{}`", output.name));
        document.reader.report(problem.suggest(&output.name, known().unique()));
    }
    if StepWalk::all(&group.steps).nth(MOST_STEPS).is_some() {
        return document
            .reject(Diagnostic::error(format!("with the files that it uses, this has more than {MOST_STEPS} steps")));
    }
    Some(group)
}

pub fn read_use(table: Table, file: Field, read_step: ReadStep) -> Option<GroupUse> {
    let input = |entry: &Entry, value: Field| Some((parts::identifier(entry, value), value.expr()?));
    let inputs = table.or_empty("with", |map| map.entries(input));
    let alias = table.read("as", parts::variable_name);
    let group = load(file, read_step)?;

    for (given, _) in inputs.iter().filter(|(given, _)| !inputs_of(&group).contains(&given.name)) {
        let problem = given.span.error(format!("`{}` is not an input of {}", given.name, file.text()?));
        file.reader.report(problem.help("it takes none").suggest(&given.name, inputs_of(&group)));
    }
    let with = table.get("with");
    for taken in group.takes.iter().filter(|taken| with.is_none_or(|with| with.node.get(&taken.name).is_none())) {
        let help = format!("add `with: {{{}: VALUE}}`", taken.name);
        file.refuse::<()>(format!("{} needs the input `{}`", file.text()?, taken.name), help);
    }
    if group.returns.is_empty() {
        table.forbid("as", "has nothing to name, since the file has no `returns`");
    }
    Some(GroupUse { path: file.string()?, group, inputs, alias: alias.map(|alias| alias.name) })
}

/// Reads a list of steps inside the current one, unless that is too deep.
pub fn deeper<T>(field: Field, read: impl FnOnce() -> T) -> Option<T> {
    let depth = &field.reader.step_files.depth;
    if depth.get() == DEEPEST {
        return field.reject(too_deep());
    }
    depth.set(depth.get() + 1);
    let value = read();
    depth.set(depth.get() - 1);
    Some(value)
}

fn inputs_of(group: &StepGroup) -> impl Iterator<Item = &String> {
    group.takes.iter().map(|input| &input.name).chain(group.variables.keys())
}

fn load(file: Field, read_step: ReadStep) -> Option<Arc<StepGroup>> {
    let written = file.text()?;
    let unopened =
        |cause| Diagnostic::error(format!("cannot open `{written}`: {cause}")).help("a path is relative to this file");
    let path = file.accept(parts::path_read_at_load(file)?.canonicalize().map_err(unopened))?;
    let files = &file.reader.step_files;
    if let Some(first) = files.open.borrow().iter().position(|open| *open == path) {
        let cycle = files.open.borrow()[first..].iter().chain([&path]).map(|path| shown(path)).join(" -> ");
        return file.refuse(format!("these files use each other: {cycle}"), "remove one `use`; `while` repeats steps");
    }
    let known = files.read.borrow().get(&path).cloned();
    let group = known.unwrap_or_else(|| {
        files.open.borrow_mut().push(path.clone());
        let group = deeper(file, || read_file(&path, file, read_step)).flatten().map(Arc::new);
        files.open.borrow_mut().pop();
        files.read.borrow_mut().insert(path, group.clone());
        group
    })?;
    if files.depth.get() + depth_of(&group.steps) > DEEPEST { file.reject(too_deep()) } else { Some(group) }
}

fn read_file(path: &Path, file: Field, read_step: ReadStep) -> Option<StepGroup> {
    let source = file.accept(Source::read(path, &limits::FILE_SIZE))?;
    let reader = file.reader.for_used_file();
    let group = match Syntax::of(path).unwrap_or(Syntax::Yaml).parse(&source) {
        Err(problem) => {
            reader.report(problem);
            None
        }
        Ok(documents) => {
            let Ok(document) = documents.iter().filter(|document| is_group(document)).exactly_one() else {
                let help = "it needs one document with `seamtest: 1` and `kind: Steps`";
                return file.refuse(format!("{} is not a file of steps", shown(path)), help);
            };
            parts::check_envelope(reader.field(document)).and_then(|_| read(reader.field(document), read_step))
        }
    };
    let problems = reader.into_problems();
    let has_errors = problems.iter().any(Diagnostic::is_error);
    for problem in problems {
        file.reader.report(problem);
    }
    if has_errors { file.reject(Diagnostic::error(format!("{} has errors", shown(path)))) } else { group }
}

fn depth_of(steps: &[Step]) -> usize {
    let lists =
        steps.iter().flat_map(|step| step.inner().into_iter().chain(step.group().map(|group| &group.steps[..])));
    1 + lists.filter(|list| !list.is_empty()).map(depth_of).max().unwrap_or_default()
}

fn too_deep() -> Diagnostic {
    Diagnostic::error(format!("steps are nested more than {DEEPEST} levels deep here, with the files that they use"))
}
