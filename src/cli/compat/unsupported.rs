//! Rumour's flags and commands that have no counterpart here. They are refused by name, not as unknown.

use clap::{Arg, ArgAction, ArgMatches, Command};

use crate::source::Diagnostic;

const NO_HEALING: &str = "a failure stays a failure here; --retries N tries again and marks a later pass as flaky";

/// The long name, the short one, whether it takes a value, and what to use instead.
const FLAGS: [(&str, Option<char>, bool, &str); 13] = [
    ("heal", Some('H'), false, NO_HEALING),
    ("hard-heal", Some('X'), false, NO_HEALING),
    ("auto-cleanup", Some('C'), false, "list the DELETE request in a suite, or use `cleanup` in seamtest's own format"),
    ("interactive", Some('i'), false, "--stop-on-fail stops at a failure, and --watch runs again after an edit"),
    ("resume", Some('r'), false, "--failed runs the tests that did not pass"),
    ("record", None, true, "every run is stored; `seamtest show` prints it"),
    ("replay", None, true, "an environment with fixtures answers in place of a server"),
    ("download-dir", Some('d'), true, "bodies are kept in the execution; --json prints them"),
    ("body", Some('b'), true, "put a placeholder in the body and set it with -V"),
    ("extract", Some('E'), true, "add it under [extract] in the request's file"),
    ("report", None, false, "--html FILE writes a report, and `seamtest ui` shows all runs"),
    ("resources", None, false, "--dry-run lists the requests"),
    ("profile", None, false, "-v shows each request's time"),
];

const COMMANDS: [(&str, &str); 4] = [
    ("watch", "use `seamtest run --watch`"),
    ("doc", "`seamtest graph` prints the order as Mermaid"),
    ("vault", "pass --secret KEY=VALUE; {{vault.KEY}} reads it"),
    ("export", "a workspace is plain files; archive its folder"),
];

pub fn declare(command: Command) -> Command {
    let flags = FLAGS.map(|(long, short, takes_value, _)| {
        Arg::new(long).long(long).short(short).hide(true).action(if takes_value {
            ArgAction::Append
        } else {
            ArgAction::Count
        })
    });
    let anything = Arg::new("rest").num_args(0..).allow_hyphen_values(true);
    command
        .mut_subcommand("run", |run| run.args(flags))
        .subcommands(COMMANDS.map(|(name, _)| Command::new(name).hide(true).arg(&anything)))
}

pub fn used(matches: &ArgMatches) -> Vec<Diagnostic> {
    let refusal =
        |name: String, instead: &str| Diagnostic::error(format!("Rumour's {name} is not supported")).help(instead);
    let commands = COMMANDS.iter().filter(|(name, _)| matches.subcommand_name() == Some(name));
    let is_given = |long| {
        matches
            .subcommand_matches("run")
            .is_some_and(|run| run.value_source(long) == Some(clap::parser::ValueSource::CommandLine))
    };
    let flags = FLAGS.iter().filter(|(long, ..)| is_given(long)).map(|(long, short, _, instead)| {
        refusal(short.map_or_else(|| format!("--{long}"), |short| format!("-{short} (--{long})")), instead)
    });
    commands.map(|(name, instead)| refusal(format!("command `{name}`"), instead)).chain(flags).collect()
}
