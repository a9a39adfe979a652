//! The checks that a step gets although it does not state them.

use crate::formats::reader::Table;
use crate::formats::syntax::{Entry, Node};
use crate::model::{Action, Content};
use crate::pattern::{Check, Pattern, Rule, Subject};

pub fn checks(table: Table, action: &Action, stated: &[Check]) -> Vec<Check> {
    let mut implied = Vec::new();
    let has_status = stated.iter().any(|check| matches!(check.subject, Subject::Status));
    if let Some(url) = table.get("websocket").filter(|_| !has_status) {
        implied.push(Check::new("status_code", Subject::Status, Pattern::equal_to(101, url.span())));
    }
    if let Some(address) = table.get("publish") {
        let is_taken = Pattern::equal_to(true, address.span()).labelled("that a queue takes the message");
        implied.push(Check::new("routed", Subject::Field("routed", Default::default()), is_taken));
    }
    let Action::Http(http) = action else { return implied };
    if let Some((count, take)) =
        http.events_to_take.zip(table.get("take")).filter(|_| !stated.iter().any(expects_a_refusal))
    {
        let length = Pattern::new(Rule::Len(Pattern::equal_to(count, take.span())), take.span());
        implied.push(Check::new("events", Subject::Events(Default::default()), length));
    }
    if matches!(http.content, Content::Graphql(_))
        && !table.get("expect").is_some_and(|expect| names_errors(expect.node))
    {
        let none = Pattern::new(Rule::Exists(false), table.key_span("graphql"));
        implied.push(Check::new(
            "errors",
            Subject::GraphqlErrors,
            none.labelled("none, since `expect.json` names none"),
        ));
    }
    implied
}

fn expects_a_refusal(Check { subject, pattern, .. }: &Check) -> bool {
    let allows_a_success = || (200..300).any(|status| pattern.matches(Some(&status.into())));
    matches!(subject, Subject::Status) && pattern.is_bound() && !allows_a_success()
}

fn names_errors(expect: &Node) -> bool {
    let has_them = |json: &Node| json.get("errors").or_else(|| json.get("$eq")?.get("errors")).is_some();
    let is_about_them = |query: &Entry| {
        let denies_them = query.value.get("$exists").is_some_and(|wanted| wanted.to_value() == false);
        query.key.trim_start_matches(['$', '.', '[', '"', '\'']).starts_with("errors") && !denies_them
    };
    let mut events =
        expect.get("events").into_iter().flat_map(|events| events.items().iter().chain(events.get("$contains")));
    expect.get("json").is_some_and(has_them)
        || expect.get("paths").is_some_and(|paths| paths.entries().iter().any(is_about_them))
        || events.any(|event| event.get("json").is_some_and(has_them))
}
