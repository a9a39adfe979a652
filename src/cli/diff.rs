use clap::Args;
use itertools::Itertools;

use super::output::say;
use super::printable::timestamp;
use super::show::Execution;
use super::{Context, Refusal};
use crate::history::{self, Change, ExecutionDiff};
use crate::model::TestExecution;
use crate::report::{BAD, BOLD, DIM, GOOD, contrasted, counted, inert, paint, short_id};
use crate::source::Diagnostic;
use crate::store::Store;

#[derive(Args)]
pub struct Diff {
    /// Two runs or two test executions, or one to compare with the last pass [default: the last run that did not pass]
    #[arg(value_name = "ID", num_args = 0..=2)]
    ids: Vec<String>,
    /// Also show the volatile values that are set aside
    #[arg(long)]
    all: bool,
}

impl Diff {
    pub fn run(&self, context: &Context) -> Result<(), Refusal> {
        let store = context.store()?;
        let mut found: Vec<Execution> = self.ids.iter().map(|id| Execution::find(&store, Some(id))).try_collect()?;
        if found.is_empty() {
            let last_failed = store.last_run(true)?.ok_or_else(|| Diagnostic::error("no stored run has failed"))?;
            if store.last_run(false)?.is_some_and(|last| last.id != last_failed.id) {
                say(&paint(
                    DIM,
                    format_args!(
                        "the last run that did not pass is {}; there are later ones\n\n",
                        short_id(&last_failed.id)
                    ),
                ));
            }
            found.push(Execution::Run(last_failed.into()));
        }
        let blocks: Vec<String> = match found.as_slice() {
            [Execution::Test(test)] => vec![since_last_pass(&store, test, self.all)?],
            [Execution::Run(run)] => run
                .tests
                .iter()
                .filter(|test| test.status.is_bad())
                .map(|test| since_last_pass(&store, test, self.all))
                .try_collect()?,
            [Execution::Test(before), Execution::Test(after)] => {
                vec![render(&ExecutionDiff::new(before, after, None), self.all)]
            }
            [Execution::Run(before), Execution::Run(after)] => between_runs(&before.tests, &after.tests, self.all),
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

fn since_last_pass(store: &Store, test: &TestExecution, shows_all: bool) -> Result<String, Refusal> {
    let none = || format!("{}\n  the store has {}\n", paint(BOLD, inert(&test.label())), history::NO_EARLIER_PASS);
    Ok(history::against_last_pass(store, test)?.map_or_else(none, |diff| render(&diff, shows_all)))
}

fn between_runs(before: &[TestExecution], after: &[TestExecution], shows_all: bool) -> Vec<String> {
    let mut unpaired: indexmap::IndexMap<_, _> = before.iter().map(|test| (test.label(), test)).collect();
    let only = |label: &str, which: &str| format!("{}\n  it is only in the {which} run\n", paint(BOLD, inert(label)));
    let mut blocks = Vec::new();
    for test in after {
        let Some(old) = unpaired.swap_remove(&test.label()) else {
            blocks.push(only(&test.label(), "second"));
            continue;
        };
        let comparison = ExecutionDiff::new(old, test, None);
        if comparison.before.status != test.status || !comparison.changes.is_empty() || shows_all {
            blocks.push(render(&comparison, shows_all));
        }
    }
    blocks.extend(unpaired.keys().map(|label| only(label, "first")));
    blocks
}

fn render(diff @ ExecutionDiff { before, after, changes, set_aside }: &ExecutionDiff, shows_all: bool) -> String {
    let side =
        |test: &TestExecution| format!("{} at {} ({})", test.status, timestamp(test.started_at), short_id(&test.id));
    let mut lines = vec![
        paint(BOLD, inert(&after.label())),
        paint(GOOD, format_args!("- {}", side(before))),
        paint(BAD, format_args!("+ {}", side(after))),
    ];
    lines.extend(changes.iter().flat_map(lines_of));
    if changes.is_empty() && set_aside.is_empty() {
        lines.push("  the messages are the same".to_owned());
    }
    if !set_aside.is_empty() {
        let is_listed = shows_all || diff.has_only_volatile_clues();
        let ending = if is_listed { ":" } else { "; --all shows them" };
        lines.push(paint(DIM, format_args!("  {} set aside{ending}", counted(set_aside.len(), "volatile value"))));
        lines.extend(set_aside.iter().filter(|_| is_listed).flat_map(lines_of));
    }
    lines.join("\n") + "\n"
}

fn lines_of(Change { place, before, after, .. }: &Change) -> [String; 3] {
    let [before, after] = contrasted([before, after].map(|text| text.as_deref().unwrap_or_default()), 400);
    [
        format!("  {}", inert(place)),
        format!("  {} {before}", paint(GOOD, "-")),
        format!("  {} {after}", paint(BAD, "+")),
    ]
}
