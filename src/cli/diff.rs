use clap::Args;
use itertools::Itertools;

use super::output::say;
use super::printable::timestamp;
use super::show::Execution;
use super::{Context, Refusal};
use crate::history::{self, Change, ExecutionDiff};
use crate::model::TestExecution;
use crate::report::{BAD, BOLD, DIM, GOOD, clipped, counted, inert, paint, short_id};
use crate::source::Diagnostic;
use crate::store::Store;

#[derive(Args)]
pub struct Diff {
    /// Two runs or two test executions, or one to compare with the last pass [default: the last run that did not pass]
    #[arg(value_name = "ID", num_args = 0..=2)]
    ids: Vec<String>,
}

impl Diff {
    pub fn run(&self, context: &Context) -> Result<(), Refusal> {
        let store = context.store()?;
        let mut found: Vec<Execution> = self.ids.iter().map(|id| Execution::find(&store, Some(id))).try_collect()?;
        if found.is_empty() {
            let last_failed = store.last_run(true)?.ok_or_else(|| Diagnostic::error("no stored run has failed"))?;
            found.push(Execution::Run(last_failed.into()));
        }
        let blocks: Vec<String> = match found.as_slice() {
            [Execution::Test(test)] => vec![since_last_pass(&store, test)?],
            [Execution::Run(run)] => run
                .tests
                .iter()
                .filter(|test| test.status.is_bad())
                .map(|test| since_last_pass(&store, test))
                .try_collect()?,
            [Execution::Test(before), Execution::Test(after)] => vec![render(&ExecutionDiff::new(before, after, None))],
            [Execution::Run(before), Execution::Run(after)] => between_runs(&before.tests, &after.tests),
            _ => {
                return Err(Diagnostic::error("one is a run and the other a test execution")
                    .help("name two of a kind")
                    .into());
            }
        };
        say(&if blocks.is_empty() { "no test has changed or failed\n".to_owned() } else { blocks.join("\n") });
        Ok(())
    }
}

fn since_last_pass(store: &Store, test: &TestExecution) -> Result<String, Refusal> {
    let never = || format!("{}\n  it had never passed before\n", paint(BOLD, inert(&test.label())));
    Ok(history::against_last_pass(store, test)?.map_or_else(never, |comparison| render(&comparison)))
}

fn between_runs(before: &[TestExecution], after: &[TestExecution]) -> Vec<String> {
    let mut unpaired: indexmap::IndexMap<_, _> = before.iter().map(|test| (test.label(), test)).collect();
    let only = |label: &str, which: &str| format!("{}\n  it is only in the {which} run\n", paint(BOLD, inert(label)));
    let mut blocks = Vec::new();
    for test in after {
        let Some(old) = unpaired.swap_remove(&test.label()) else {
            blocks.push(only(&test.label(), "second"));
            continue;
        };
        let comparison = ExecutionDiff::new(old, test, None);
        if comparison.before.status != test.status || !comparison.changes.is_empty() {
            blocks.push(render(&comparison));
        }
    }
    blocks.extend(unpaired.keys().map(|label| only(label, "first")));
    blocks
}

fn render(ExecutionDiff { before, after, changes, set_aside }: &ExecutionDiff) -> String {
    let side =
        |test: &TestExecution| format!("{} at {} ({})", test.status, timestamp(test.started_at), short_id(&test.id));
    let mut lines = vec![
        paint(BOLD, inert(&after.label())),
        paint(GOOD, format_args!("- {}", side(before))),
        paint(BAD, format_args!("+ {}", side(after))),
    ];
    for Change { place, before, after } in changes {
        let value = |text: &Option<String>| text.as_deref().map_or("(nothing)".to_owned(), |text| clipped(text, 400));
        lines.extend([
            format!("  {}", inert(place)),
            paint(GOOD, format_args!("  - {}", value(before))),
            paint(BAD, format_args!("  + {}", value(after))),
        ]);
    }
    if changes.is_empty() {
        lines.push("  the messages are the same".to_owned());
    }
    if *set_aside > 0 {
        lines.push(paint(DIM, format_args!("  {} set aside", counted(*set_aside, "volatile value"))));
    }
    lines.join("\n") + "\n"
}
