//! The arguments that say which tests are meant, and with which variables.

use std::path::PathBuf;
use std::sync::Arc;

use clap::Args;
use clap::builder::RangedU64ValueParser;
use itertools::chain;

use super::invalid_value::InvalidValue;
use super::recordings::record_command;
use super::{Context, Refusal, output};
use crate::invocation::{Loaded, Options};
use crate::report::counted;
use crate::select::SelectionRequest;
use crate::template::Variable;

#[derive(Args, Clone)]
pub struct VariableFlags {
    /// Read variables from a TOML file, above those that the folders have
    #[arg(short = 'e', long = "env-file", value_name = "FILE")]
    env_files: Vec<PathBuf>,
    /// Set a variable, above everything else
    #[arg(short = 'V', long = "var", alias = "variable", value_name = "KEY=VALUE", value_parser = assignment)]
    variables: Vec<(String, String)>,
    /// The same for a value that is masked wherever it shows
    #[arg(long = "secret", value_name = "KEY=VALUE", value_parser = assignment)]
    secrets: Vec<(String, String)>,
}

#[derive(Args, Clone)]
pub struct Selecting {
    /// Files, folders or suites [default: the current folder]
    #[arg(value_name = "PATH")]
    pub paths: Vec<PathBuf>,
    /// The environment [default: the only one in the test's folder, or in the nearest folder above it]
    #[arg(long = "env", value_name = "FILE_OR_NAME")]
    environment: Option<String>,
    /// Only the tests that have one of these tags
    #[arg(long = "tag", value_name = "TAG", value_delimiter = ',')]
    tags: Vec<String>,
    /// Only the tests whose name contains one of these
    #[arg(long = "name", value_name = "TEXT")]
    names: Vec<String>,
    /// Run everything once for each row of a CSV or JSON file
    #[arg(long, value_name = "FILE")]
    data: Option<PathBuf>,
    #[command(flatten)]
    variables: VariableFlags,
}

pub fn thread_count() -> RangedU64ValueParser<usize> {
    RangedU64ValueParser::new().range(1..=256)
}

pub fn at_least_one() -> RangedU64ValueParser<usize> {
    RangedU64ValueParser::new().range(1..=1_000_000)
}

fn assignment(text: &str) -> Result<(String, String), InvalidValue> {
    match text.split_once('=') {
        Some((name, value)) if !name.is_empty() => Ok((name.to_owned(), value.to_owned())),
        _ => Err(InvalidValue::Assignment),
    }
}

impl VariableFlags {
    pub fn request(&self, context: &Context) -> SelectionRequest {
        let given = self.variables.iter().map(|pair| (pair, false)).chain(self.secrets.iter().map(|pair| (pair, true)));
        let overrides = given
            .map(|((name, value), secret)| (name.clone(), Variable { secret, ..Variable::constant(value.as_str()) }));
        SelectionRequest {
            env_files: self.env_files.clone(),
            overrides: Arc::new(overrides.collect()),
            max_tests: context.settings.max_resolved_tests,
            lenient: context.globals.lenient,
            ..SelectionRequest::default()
        }
    }
}

impl Selecting {
    pub fn is_narrowed(&self) -> bool {
        !self.tags.is_empty() || !self.names.is_empty()
    }

    /// The arguments that select the same files with the same variables. A secret's value is left for its owner to fill in.
    pub fn words_without_filters(&self) -> Vec<String> {
        let text = |path: &PathBuf| path.display().to_string();
        let VariableFlags { env_files, variables, secrets } = &self.variables;
        let flags = chain!(
            self.environment.iter().map(|name| ("--env", name.clone())),
            self.data.iter().map(|path| ("--data", text(path))),
            env_files.iter().map(|path| ("--env-file", text(path))),
            variables.iter().map(|(name, value)| ("--var", format!("{name}={value}"))),
            secrets.iter().map(|(name, _)| ("--secret", format!("{name}=***"))),
        );
        self.paths.iter().map(text).chain(flags.flat_map(|(flag, value)| [flag.to_owned(), value])).collect()
    }

    pub fn record_command(&self) -> String {
        let paths = self.paths.iter().map(|path| path.display().to_string());
        let environment = self.environment.iter().flat_map(|name| ["--env".to_owned(), name.clone()]);
        record_command(["run".to_owned()].into_iter().chain(paths).chain(environment))
    }

    pub fn request(&self, context: &Context) -> SelectionRequest {
        let Self { paths, environment, tags, names, data, variables } = self.clone();
        SelectionRequest { paths, environment, tags, names, data, ..variables.request(context) }
    }
}

impl Context {
    /// Prints the warnings and the errors. Only a selection without errors comes back.
    pub fn accept(&self, loaded: Loaded) -> Result<Loaded, Refusal> {
        output::print_problems(&loaded.selection.problems, &loaded.secrets());
        if loaded.selection.hidden > 0 && (!self.globals.quiet || loaded.has_errors()) {
            output::say_on_stderr(&format!("note: ignore files hid {}\n", counted(loaded.selection.hidden, "path")));
        }
        if loaded.has_errors() { Err(Refusal::already_reported()) } else { Ok(loaded) }
    }

    /// The options of a run before any flag changes them.
    pub fn options(&self) -> Options {
        Options {
            threads: 1,
            jobs: None,
            isolation: None,
            retries: 0,
            stop_on_fail: false,
            delay: std::time::Duration::ZERO,
            request_timeout: self.settings.request_timeout,
            test_timeout: self.settings.test_timeout,
            jobs_when_tagged: self.settings.workers,
            interface: self.settings.listen_interface,
            record_command: String::new(),
            is_for_a_sweep: false,
        }
    }
}
