//! Arguments and exit codes.

mod bench;
mod compat;
mod diff;
mod graph;
mod history;
mod import;
mod init;
mod invalid_value;
mod nouns;
mod output;
mod printable;
mod prune;
mod record;
mod recordings;
mod report_files;
mod reports;
mod run;
mod run_flags;
mod selecting;
mod sharding;
mod show;
mod sweep;
mod ui;
mod up;
mod validate;

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::{Args, CommandFactory, FromArgMatches, Parser, Subcommand};
use compat::{check, create, delete, exit_codes, get, unsupported};
use output::say;
use printable::OutputFormat;

use crate::formats::{JSON_SCHEMA, Settings};
use crate::invocation;
use crate::mask::Secrets;
use crate::model::Verdict;
use crate::process::{WATCHDOG_SUBCOMMAND, os};
use crate::source::Diagnostic;
use crate::store::{self, Store};

/// Tests a service at its seams: starts it, mocks or proxies its dependencies, and checks every call that it makes
#[derive(Parser)]
#[command(name = "seamtest", version, max_term_width = 110)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    globals: Globals,
}

#[derive(Args)]
#[command(next_help_heading = "Global options")]
struct Globals {
    /// Print less: the totals of a run, the id of what was stored
    #[arg(short, long, global = true)]
    quiet: bool,
    /// Print more: each request of a run, whole resources
    #[arg(short, long, global = true)]
    verbose: bool,
    /// How to print resources and executions [default: table for lists, else yaml]
    #[arg(short, long, global = true, value_name = "FORMAT")]
    output: Option<OutputFormat>,
    /// Leave out the first line of a table
    #[arg(long, global = true)]
    no_headers: bool,
    /// Make unknown keys warnings instead of errors
    #[arg(long, global = true)]
    lenient: bool,
    /// The SQLite file or postgres:// URL that keeps executions [default: in .seamtest/ at the project's root]
    #[arg(long, global = true, env = "SEAMTEST_STORE", hide_env_values = true, value_name = "FILE_OR_URL")]
    store: Option<PathBuf>,
}

// Building the flags of every command would take a sixth of a short run.
#[derive(Subcommand)]
#[command(defer = true)]
enum Command {
    /// Run tests, folders and suites, or a stored resource
    Run(Box<run_flags::RunFlags>),
    /// Check everything that can be known without running
    Validate(validate::Validate),
    /// Write a small project that passes at once
    Init(init::Init),
    /// Convert the files of Postman, WireMock, Hurl and others
    Import(import::Import),
    /// Write a test from what you do with a service
    Record(record::Record),
    /// Start an environment and show its calls, until Ctrl-C
    Up(up::Up),
    /// Run tests as load: measure their latency, and still check every answer and call
    Bench(Box<bench::Bench>),
    /// Fail each call that the tests cause, in five ways, and show what the service does
    Sweep(Box<sweep::Sweep>),
    /// Print the order of the tests as a Mermaid graph
    Graph(graph::Graph),
    /// Print a stored execution as its run did
    Show(show::Show),
    /// Write the reports of a stored run, or merge those of shards
    Report(reports::Report),
    /// List verdicts and times over past runs, and which tests are flaky
    History(history::History),
    /// Show what changed since the last pass, or between two executions
    Diff(diff::Diff),
    /// Serve the store to a browser on this machine
    Ui(ui::UiCommand),
    /// Delete old runs from the store
    Prune(prune::Prune),
    /// Store a resource
    Create(create::Create),
    /// Store resources, replacing those of the same name
    Apply(create::Apply),
    /// Print stored resources and executions
    Get(get::Get),
    /// Delete a stored resource or execution
    Delete(delete::Delete),
    /// Wait for an execution, and exit with 0 only if it passed
    Check(check::CheckCommand),
    /// Print the JSON Schema of seamtest's own format, for editors
    Schema,
    /// Print a script that completes seamtest's arguments in a shell
    Completions { shell: clap_complete::Shell },
    /// Print the version
    Version,
    #[command(name = WATCHDOG_SUBCOMMAND, hide = true)]
    Watchdog,
}

#[derive(Clone, Copy, PartialEq)]
enum Exit {
    Passed = 0,
    Failed = 1,
    Usage = 2,
    Error = 3,
    Interrupted = invocation::INTERRUPTED as isize,
}

/// Why a command did not do its job.
struct Refusal {
    problems: Vec<Diagnostic>,
    exit: Exit,
}

type CommandResult = Result<Exit, Refusal>;

struct Context {
    globals: Globals,
    settings: Settings,
}

pub fn main() -> ExitCode {
    let arguments: Vec<_> = std::env::args_os().collect();
    let words: Vec<_> = arguments.iter().skip(1).map(|word| word.to_string_lossy().into_owned()).collect();
    let parsed = unsupported::declare(Cli::command()).try_get_matches_from(&arguments);
    let wants_help = parsed.as_ref().is_err_and(|message| !message.use_stderr());
    if !wants_help {
        report_files::remove_old_named_in(&words);
    }
    let refused = parsed.as_ref().map(unsupported::used).unwrap_or_default();
    if !refused.is_empty() {
        output::print_problems(&refused, &Secrets::default());
        return ExitCode::from(Exit::Usage as u8);
    }
    let cli = match parsed.and_then(|matches| Cli::from_arg_matches(&matches)) {
        Ok(cli) => cli,
        Err(message) => {
            let _ = message.print();
            let misuse = if exit_codes::is_e2engine_command(&words) { Exit::Failed } else { Exit::Usage };
            let exit = if message.use_stderr() { misuse } else { Exit::Passed };
            return ExitCode::from(exit as u8);
        }
    };
    let keeps_e2engine_codes = cli.command.keeps_e2engine_codes();
    let exit = match cli.command.run(cli.globals) {
        Ok(exit) => exit,
        Err(Refusal { problems, exit }) => {
            output::print_problems(&problems, &Secrets::default());
            exit
        }
    };
    os::dismiss_watchdog();
    let exit = if keeps_e2engine_codes && matches!(exit, Exit::Usage | Exit::Error) { Exit::Failed } else { exit };
    ExitCode::from(exit as u8)
}

impl Command {
    fn run(self, globals: Globals) -> CommandResult {
        let context = |globals| Settings::load().map(|settings| Context { globals, settings });
        match self {
            Self::Run(flags) => return run::run(&flags, &context(globals)?),
            Self::Validate(command) => return command.run(&context(globals)?),
            Self::Import(command) => return command.run(),
            Self::Record(command) => return command.run(&context(globals)?),
            Self::Up(command) => return command.run(&context(globals)?),
            Self::Sweep(command) => return command.run(&context(globals)?),
            Self::Bench(command) => return command.run(&context(globals)?),
            Self::Graph(command) => command.run(&context(globals)?)?,
            Self::Show(command) => command.run(&context(globals)?)?,
            Self::Report(command) => return command.run(&context(globals)?),
            Self::History(command) => command.run(&context(globals)?)?,
            Self::Diff(command) => command.run(&context(globals)?)?,
            Self::Ui(command) => command.run(&context(globals)?)?,
            Self::Prune(command) => command.run(&context(globals)?)?,
            Self::Create(command) => command.run(&context(globals)?)?,
            Self::Apply(command) => command.run(&context(globals)?)?,
            Self::Get(command) => command.run(&context(globals)?)?,
            Self::Delete(command) => command.run(&context(globals)?)?,
            Self::Check(command) => command.run(&context(globals)?)?,
            Self::Init(command) => command.run()?,
            Self::Schema => say(JSON_SCHEMA),
            Self::Completions { shell } => {
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut Cli::command(), "seamtest", &mut script);
                say(&String::from_utf8_lossy(&script));
            }
            Self::Version => globals.print_one(&printable::Version),
            Self::Watchdog => os::watch(),
        }
        Ok(Exit::Passed)
    }
}

impl Context {
    fn store(&self) -> Result<Store, Refusal> {
        self.store_near(None)
    }

    fn store_near(&self, path: Option<&Path>) -> Result<Store, Refusal> {
        invocation::open_store(self.globals.store.as_deref(), path, &self.settings).map_err(Refusal::fault)
    }
}

impl Exit {
    fn of(status: Verdict, is_interrupted: bool) -> Self {
        match status {
            _ if is_interrupted => Self::Interrupted,
            Verdict::Passed => Self::Passed,
            Verdict::Failed => Self::Failed,
            _ => Self::Error,
        }
    }
}

impl Refusal {
    /// For a failure that is not a mistake in the arguments or the files.
    fn fault(problem: Diagnostic) -> Self {
        Self { problems: vec![problem], exit: Exit::Error }
    }

    /// For bad usage whose problems have been printed.
    fn already_reported() -> Self {
        Vec::new().into()
    }
}

impl From<Vec<Diagnostic>> for Refusal {
    fn from(problems: Vec<Diagnostic>) -> Self {
        Self { problems, exit: Exit::Usage }
    }
}

impl From<Diagnostic> for Refusal {
    fn from(problem: Diagnostic) -> Self {
        vec![problem].into()
    }
}

impl From<store::Error> for Refusal {
    fn from(error: store::Error) -> Self {
        if matches!(error, store::Error::Refused(_)) {
            Diagnostic::from(error).into()
        } else {
            Self::fault(error.into())
        }
    }
}
