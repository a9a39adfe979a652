//! Lists of steps, and the steps that send nothing themselves.

use super::{action, expect, group, parts, pattern};
use crate::formats::reader::{Field, Table};
use crate::formats::syntax::{Data, Entry};
use crate::model::{Control, ControlStep, EachLoop, ProcessOrder, Step, StopSignal, Together, WhileLoop};
use crate::source::{listing, nearest};

/// Each verb with the keys that can stand beside it.
const VERBS: [(&str, &[&str]); 11] = [
    ("if", &["then", "else"]),
    ("each", &["as", "do", "allow_empty"]),
    ("while", &["max", "do"]),
    ("together", &["calls", "only", "quiet"]),
    ("use", &["with", "as"]),
    ("set", &[]),
    ("check", &[]),
    ("todo", &[]),
    ("stop", &["signal"]),
    ("start", &[]),
    ("restart", &["signal"]),
];

pub fn read(field: Field) -> Option<Step> {
    // Beside any verb, `calls` is a key of that step.
    let count =
        || (action::verbs().iter().all(|verb| field.node.get(verb).is_none())).then_some(("calls", &["only"][..]));
    let has = |(verb, _): &(&str, _)| field.node.get(verb).is_some();
    let Some((verb, own_keys)) = VERBS.into_iter().find(has).or_else(|| count().filter(has)) else {
        return request(field);
    };
    let table = Table(field);
    if let Some(other) = action::verbs().iter().find(|other| table.get(other).is_some()) {
        let help = match verb {
            "if" => "put the request in a list under `then`",
            "each" | "while" => "put the request in a list under `do`",
            _ => "make them two steps",
        };
        return field.reject(table.key_span(verb).error(format!("`{verb}` cannot stand beside `{other}`")).help(help));
    }
    field.table(&[&[verb, "name"], own_keys])?;
    let subject = table.get(verb)?;
    let (control, uses) = field.collecting(|| control(table, verb, subject));
    let span = if subject.node.as_text().is_some() { subject.span() } else { table.key_span(verb) }.clone();
    let name = table.read("name", Field::string);
    Some(Step::Control(Box::new(ControlStep { name, span, control: control?, uses })))
}

/// Of a step without any verb, not even a misspelt one, it is not known which keys it may have.
fn request(field: Field) -> Option<Step> {
    let (of_requests, others) = (action::verbs(), VERBS.map(|(verb, _)| verb));
    let is_near_a_verb = |entry: &Entry| nearest(&entry.key, of_requests.iter().chain(&others)).is_some();
    // Asked first, since the search for a misspelt verb would slow the reading of every step.
    let has_a_verb = of_requests.iter().any(|verb| field.node.get(verb).is_some());
    if field.node.is_map() && !has_a_verb && !field.node.entries().iter().any(is_near_a_verb) {
        let help =
            format!("a step that sends has one of {}; any other has one of {}", listing(of_requests), listing(others));
        return field.refuse("this step does not say what it does", help);
    }
    action::read(field, &others).map(Step::from)
}

fn control(table: Table, verb: &str, subject: Field) -> Option<Control> {
    match verb {
        "if" => {
            let condition = pattern::condition(subject);
            let then = inner_list(table, "then");
            let otherwise = if table.get("else").is_some() { inner_list(table, "else") } else { Vec::new() };
            Some(Control::If { condition: condition?, then, otherwise })
        }
        "each" => each_loop(table, subject).map(Control::Each),
        "while" => {
            let condition = pattern::condition(subject);
            let max = table.required("max", |max| max.whole(1..=1_000_000_000));
            let body = inner_list(table, "do");
            let max_span = table.get("max")?.span().clone();
            Some(Control::While(WhileLoop { condition: condition?, max: max?, max_span, body }))
        }
        "together" => together(table, subject).map(Control::Together),
        "use" => group::read_use(table, subject, read).map(Control::Use),
        "set" if subject.node.is_map() && subject.node.entries().is_empty() => {
            subject.refuse("this sets nothing", "write it like `{page: 1}`")
        }
        "set" => {
            let value = |entry: &Entry, value: Field| Some((parts::identifier(entry, value), value.expr()?));
            Some(Control::Set(subject.entries(value)))
        }
        "calls" => Some(Control::Calls(expect::calls(table))),
        "check" => pattern::condition(subject).map(Control::Check),
        "todo" => subject.string().map(Control::Todo),
        _ => {
            let signals = [("TERM", StopSignal::Term), ("KILL", StopSignal::Kill)];
            let signal = table.read("signal", |signal| signal.choice("a signal", &signals));
            let stops = (verb != "start").then(|| signal.unwrap_or(StopSignal::Term));
            Some(Control::Process(ProcessOrder { process: parts::name(subject)?, stops, starts: verb != "stop" }))
        }
    }
}

fn inner_list(table: Table, key: &str) -> Vec<Step> {
    group::deeper(table.0, || table.at_least_one(key, read)).unwrap_or_default()
}

fn each_loop(table: Table, list: Field) -> Option<EachLoop> {
    let may_be_a_list = matches!(&list.node.data, Data::Text(text) if text.starts_with("{{") && text.ends_with("}}"));
    let items = match &list.node.data {
        Data::List(_) => list.expr(),
        _ if may_be_a_list => list.expr(),
        _ => list.refuse("`each` needs a list", r#"write it like `[a, b]`, or like `"{{ids}}"`"#),
    };
    let item_name = table.required("as", parts::variable_name);
    let body = inner_list(table, "do");
    Some(EachLoop { items: items?, item_name: item_name?, may_be_empty: table.flag("allow_empty"), body })
}

fn together(table: Table, list: Field) -> Option<Together> {
    if matches!(&list.node.data, Data::List(members) if members.len() < 2) {
        list.refuse::<()>("`together` needs at least two steps", "list the requests that race each other");
    }
    let member = |field: Field| {
        let step = read(field)?;
        let Some(action) = step.action() else {
            return field
                .refuse("only a request or a command can be sent together", "move this step out of `together`");
        };
        Table(field).forbid("until", "cannot be in `together`, where each step is sent once");
        if !action.calls.is_empty() || action.quiet.is_some() {
            let help = "put `calls`, `only` and `quiet` beside `together`";
            return field.refuse("calls cannot be told apart between steps that are sent together", help);
        }
        Some(step)
    };
    Some(Together {
        members: list.each(member),
        calls: expect::calls(table),
        quiet: table.read("quiet", parts::interval),
    })
}
