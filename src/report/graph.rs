//! A plan, without running it.

use super::style::{DIM, counted, inert, paint};
use crate::model::Plan;

pub fn mermaid(plan: &Plan) -> String {
    let escape = |character: char| {
        if character.is_alphanumeric() || " _-./".contains(character) {
            character.to_string()
        } else {
            format!("#{};", u32::from(character))
        }
    };
    let numbered = || (1..).zip(&plan.cases);
    let nodes = numbered().map(|(number, case)| {
        format!("  t{number}[\"{number}. {}\"]\n", case.test.identity.name.chars().map(escape).collect::<String>())
    });
    let edges = numbered()
        .flat_map(|(number, case)| case.after.iter().map(move |earlier| format!("  t{} --> t{number}\n", earlier + 1)));
    ["flowchart TD\n".to_owned()].into_iter().chain(nodes).chain(edges).collect()
}

pub fn dry_run(plan: &Plan) -> String {
    let lines = (1..).zip(&plan.cases).map(|(number, case)| {
        let row = case.row.map(|row| format!(" [row {row}]")).unwrap_or_default();
        let first = case.test.steps.first().map(|step| step.action.to_string()).unwrap_or_default();
        format!("{number:>4}. {}{row} {}\n", inert(&case.test.identity.name), paint(DIM, inert(&first)))
    });
    lines.chain([format!("\n{} would run; nothing was sent\n", counted(plan.cases.len(), "test"))]).collect()
}
