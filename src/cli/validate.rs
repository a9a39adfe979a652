use std::path::Path;

use clap::Args;
use itertools::Itertools;

use super::output::{print_problems, say_on_stderr};
use super::selecting::Selecting;
use super::{CommandResult, Context, Exit, Refusal, nouns};
use crate::formats::{self, Reading};
use crate::invocation::{Loaded, secrets_of, stored};
use crate::model::Kind;
use crate::report::counted;
use crate::select::SelectionRequest;
use crate::source::Diagnostic;

#[derive(Args)]
#[command(
    override_usage = "seamtest validate [OPTIONS] [PATH]...\n       seamtest validate env|test|testsuite FILE",
    after_help = "The second form checks one file alone, as E2Engine does: nothing that it names is looked up."
)]
pub struct Validate {
    #[command(flatten)]
    selecting: Selecting,
}

impl Validate {
    pub fn single_form(&self) -> Option<(Kind, &Path)> {
        let [noun, file] = self.selecting.paths.as_slice() else { return None };
        Some((nouns::kind_named(noun.to_str()?)?, file.as_path())).filter(|_| !file.is_dir())
    }

    pub fn run(&self, context: &Context) -> CommandResult {
        if let Some((kind, file)) = self.single_form() {
            return validate_alone(kind, file, context);
        }
        let request = SelectionRequest { is_survey: true, ..self.selecting.request(context) };
        let selection = context.accept(Loaded::tests(&request, &context.settings, true))?.selection;
        let mut tests: Vec<_> = selection.plan.cases.iter().map(|case| case.place).collect();
        tests.sort_unstable();
        tests.dedup();
        let counts = [
            (tests.len(), "test"),
            (selection.plan.suites.len(), "suite"),
            (selection.environments.len(), "environment"),
        ];
        let counts =
            counts.into_iter().chain(Some((selection.step_files, "step file")).filter(|(number, _)| *number > 0));
        context.globals.emit(&format!("valid: {}", counts.map(|(number, noun)| counted(number, noun)).join(", ")));
        Ok(Exit::Passed)
    }
}

fn validate_alone(kind: Kind, file: &Path, Context { globals, .. }: &Context) -> CommandResult {
    let (resources, mut problems) =
        formats::read_alone(file, Reading { lenient: globals.lenient, kind: Some(kind), ..Reading::default() });
    let is_valid = !problems.iter().any(Diagnostic::is_error);
    if globals.verbose && !is_valid {
        problems.retain(Diagnostic::is_error);
        say_on_stderr(&globals.render(&problems, false));
        return Err(Refusal::already_reported());
    }
    print_problems(&problems, &secrets_of(&resources));
    if !is_valid {
        say_on_stderr(&format!("\ninvalid {} spec\n", kind.noun()));
        return Err(Refusal::already_reported());
    }
    if globals.verbose {
        for resource in &resources {
            globals.print_one(&stored::storable(resource));
        }
    } else {
        globals.emit(&format!("{} spec is valid", crate::message::title_case(&kind.noun())));
    }
    Ok(Exit::Passed)
}
