//! A plan, without running it.

use itertools::Itertools;

use super::style::{DIM, counted, inert, paint};
use crate::model::{Control, Plan, Step};

pub fn mermaid(plan: &Plan) -> String {
    let mut chart = "flowchart TD\n".to_owned();
    let numbered = || (1..).zip(&plan.cases);
    for (number, case) in numbered() {
        chart += &format!("  t{number}[\"{number}. {}\"]\n", escaped(&case.test.identity.name));
    }
    for (number, case) in numbered() {
        chart.extend(case.after.iter().map(|earlier| format!("  t{} --> t{number}\n", earlier + 1)));
    }
    // A plain list of requests has no shape to show.
    for (number, case) in numbered().unique_by(|(_, case)| case.place) {
        let lists = case.environment.steps_of(&case.test);
        if lists.into_iter().flatten().any(|step| step.control().is_some()) {
            let mut steps = StepChart { test: number, nodes: 0, text: &mut chart };
            for (label, list) in ["before_each", "steps", "invariants", "after_each", "cleanup"].into_iter().zip(lists)
            {
                steps.add_chain(format!("t{number}"), label, list);
            }
        }
    }
    chart
}

/// The steps of one test, joined by dotted lines.
struct StepChart<'a> {
    test: usize,
    nodes: usize,
    text: &'a mut String,
}

impl StepChart<'_> {
    fn add_chain(&mut self, mut previous: String, label: &str, steps: &[Step]) {
        let mut label = format!("|{label}|");
        for step in steps {
            let node = self.add_after(&previous, &std::mem::take(&mut label), step);
            let [first, second] = step.inner();
            match step.control() {
                Some(Control::If { .. }) => {
                    self.add_chain(node.clone(), "then", first);
                    self.add_chain(node.clone(), "else", second);
                }
                Some(Control::Together(_)) => {
                    for member in first {
                        self.add_after(&node, "|at once|", member);
                    }
                }
                Some(Control::Use(used)) => self.add_chain(node.clone(), "steps", &used.group.steps),
                _ => self.add_chain(node.clone(), "do", first),
            }
            previous = node;
        }
    }

    /// Gives the id of the step's node.
    fn add_after(&mut self, previous: &str, label: &str, step: &Step) -> String {
        self.nodes += 1;
        let node = format!("t{}s{}", self.test, self.nodes);
        *self.text += &format!("  {previous} -.->{label} {node}(\"{}\")\n", escaped(&step.to_string()));
        node
    }
}

fn escaped(text: &str) -> String {
    let escape = |character: char| {
        if character.is_alphanumeric() || " _-./".contains(character) {
            character.to_string()
        } else {
            format!("#{};", u32::from(character))
        }
    };
    text.chars().map(escape).collect()
}

pub fn dry_run(plan: &Plan) -> String {
    let lines = (1..).zip(&plan.cases).map(|(number, case)| {
        let row = case.row.map(|row| format!(" [row {row}]")).unwrap_or_default();
        let first = case
            .test
            .steps
            .first()
            .map(|step| step.action().map_or_else(|| step.to_string(), |step| step.action.to_string()))
            .unwrap_or_default();
        format!("{number:>4}. {}{row} {}\n", inert(&case.test.identity.name), paint(DIM, inert(&first)))
    });
    lines.chain([format!("\n{} would run; nothing was sent\n", counted(plan.cases.len(), "test"))]).collect()
}
