use clap::{Args, ValueEnum};

use crate::cli::invalid_value::InvalidValue;
use crate::cli::nouns::{self, ExecutionNoun, Noun};
use crate::cli::printable::OutputFormat;
use crate::cli::{Context, Refusal};
use crate::source::Diagnostic;
use crate::store::Page;

const RESOURCE_ORDERS: [(&str, &str); 5] =
    [("id", "id"), ("name", "name"), ("version", "version"), ("createdAt", "created_at"), ("updatedAt", "updated_at")];
const EXECUTION_ORDERS: [(&str, &str); 4] =
    [("id", "id"), ("status", "status"), ("startedAt", "started_at"), ("finishedAt", "finished_at")];

#[derive(Args)]
pub struct Get {
    /// environment (env), test (t), testsuite (ts), testexecution (te) or testsuiteexecution (tse); with an s, a list
    #[arg(value_parser = noun_and_number)]
    noun: (Noun, bool),
    /// A name, or the start of a name or an id
    #[arg(value_name = "REF", value_parser = nouns::reference)]
    reference: Option<String>,
    /// The most rows of a list; 0 is the most that the settings allow
    #[arg(long, default_value_t)]
    limit: usize,
    /// For resources id, name, version, createdAt or updatedAt; for executions id, status, startedAt or finishedAt
    #[arg(long, value_name = "COLUMN")]
    order_by: Option<String>,
    /// [default: asc, but the newest first for executions in no given order]
    #[arg(long)]
    order_direction: Option<Direction>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Direction {
    Asc,
    Desc,
}

/// Also gives whether it is a plural.
fn noun_and_number(word: &str) -> Result<(Noun, bool), InvalidValue> {
    if let Ok(noun) = nouns::noun(word) {
        return Ok((noun, false));
    }
    let singular = word.strip_suffix('s').ok_or(InvalidValue::Noun)?;
    Ok((nouns::noun(singular)?, true))
}

impl Get {
    pub fn run(&self, context: &Context) -> Result<(), Refusal> {
        let store = context.store()?;
        let globals = &context.globals;
        match (self.noun, &self.reference) {
            ((_, false), None) => {
                return Err(Diagnostic::error("say which one").help("add its name or id, or an s for a list").into());
            }
            ((_, true), Some(_)) => {
                return Err(Diagnostic::error("a list takes no reference").help("leave the s out").into());
            }
            ((Noun::Resource(kind), _), Some(wanted)) => globals.print_one(&store.resource(kind, wanted)?),
            ((Noun::Execution(ExecutionNoun::TestExecution), _), Some(wanted)) => {
                globals.print_one(&store.test_execution(wanted)?)
            }
            ((Noun::Execution(_), _), Some(wanted)) => globals.print_one(&store.run(wanted)?),
            ((Noun::Resource(kind), _), None) => {
                globals.print_list(&store.resources(kind, &self.page(&RESOURCE_ORDERS, context)?)?)
            }
            ((Noun::Execution(ExecutionNoun::TestExecution), _), None) => {
                globals.print_list(&store.test_executions(&self.page(&EXECUTION_ORDERS, context)?)?);
            }
            ((Noun::Execution(_), _), None) => {
                let mut runs = Vec::new();
                for run in store.runs(&self.page(&EXECUTION_ORDERS, context)?)? {
                    // A table does not show the tests, so they need not be loaded.
                    runs.push(if globals.format(true) == OutputFormat::Table { run } else { store.with_tests(run)? });
                }
                globals.print_list(&runs);
            }
        }
        Ok(())
    }

    fn page(&self, orders: &[(&str, &'static str)], context: &Context) -> Result<Page, Diagnostic> {
        let column = |wanted: &String| {
            let unknown = || {
                Diagnostic::error(format!("this list cannot be ordered by `{wanted}`"))
                    .suggest(wanted, orders.iter().map(|(name, _)| *name))
            };
            orders.iter().find(|(name, _)| name == wanted).map(|(_, column)| *column).ok_or_else(unknown)
        };
        let is_newest_first = matches!(self.noun.0, Noun::Execution(_)) && self.order_by.is_none();
        let most = context.settings.list_max_size;
        Ok(Page {
            order_by: self.order_by.as_ref().map(column).transpose()?,
            descending: self.order_direction.map_or(is_newest_first, |direction| direction == Direction::Desc),
            limit: if self.limit == 0 { most } else { self.limit.min(most) },
        })
    }
}
