use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::Args;

use super::bench::positive_duration;
use super::output::{print_report, say, say_on_stderr};
use super::recordings::command_line;
use super::report_files::{self, ReportKind};
use super::selecting::{Selecting, at_least_one};
use super::{CommandResult, Context, Exit, Refusal, sharding};
use crate::formats::approval;
use crate::invocation::{self, Loaded, Options};
use crate::model::{Event, Isolation, SuiteExecution, Summary, SweepFault, SweepReport, Verdict};
use crate::report;
use crate::source::{self, shown, working_directory};
use crate::sweep::{self, Approvals, Narrowing, SweepOptions};

#[derive(Args)]
#[command(after_help = "The tests run once as they are, and then once for each fault in each call that they cause.\n\
                        Exit codes: 0 passed, 1 a trial or a test failed, 2 bad usage or no call to sweep, 3 error, 130 interrupted.")]
pub struct Sweep {
    #[command(flatten)]
    selecting: Selecting,
    /// Sweep a call in every test that causes it, and not only in the shortest
    #[arg(long, help_heading = "Trials")]
    all: bool,
    /// Only these faults
    #[arg(long = "fault", value_name = "FAULT", value_delimiter = ',', help_heading = "Trials")]
    faults: Vec<SweepFault>,
    /// Only the calls to these services
    #[arg(long = "service", value_name = "ID", value_delimiter = ',', help_heading = "Trials")]
    services: Vec<String>,
    /// Only the calls of this operation, as in 'POST /charges'
    #[arg(long = "operation", value_name = "TEXT", help_heading = "Trials")]
    operations: Vec<String>,
    /// Only the steps of this operation, as in 'POST /payments'
    #[arg(long = "request", value_name = "TEXT", help_heading = "Trials")]
    requests: Vec<String>,
    /// Only the Ith of N parts of the trials, counted from 1
    #[arg(long, value_name = "I/N", value_parser = sharding::shard, help_heading = "Trials")]
    shard: Option<(usize, usize)>,
    /// How long a faulted step may take before it counts as hung
    #[arg(long, value_name = "TIME", default_value = "5s", value_parser = positive_duration, help_heading = "Trials")]
    patience: Duration,
    /// More attempts than this, beyond those of the baseline, are a storm
    #[arg(long, value_name = "N", default_value_t = 20, value_parser = clap::value_parser!(u16), help_heading = "Trials")]
    max_attempts: u16,
    /// Run up to N tests or trials at once, where the isolation allows
    #[arg(short, long, value_name = "N", value_parser = at_least_one(), help_heading = "Trials")]
    jobs: Option<usize>,
    /// How calls are told apart between trials [default: the environment's]
    #[arg(long, help_heading = "Trials")]
    isolation: Option<Isolation>,
    /// Allow targets and processes that are not on loopback, although a sweep repeats writes
    #[arg(long, help_heading = "Trials")]
    allow_remote: bool,
    /// Run the tests once, and list the trials
    #[arg(long, conflicts_with_all = ["approve", "write", "junit", "html"], help_heading = "Trials")]
    dry_run: bool,
    /// Write the outcomes to sweep.approved.yaml; from then on, only a change for the worse fails
    #[arg(long, help_heading = "Results")]
    approve: bool,
    /// Write each failing trial into this folder as an ordinary test
    #[arg(long, value_name = "DIR", help_heading = "Results")]
    write: Option<PathBuf>,
    /// Print the trials as JSON; the lines for people go to the standard error
    #[arg(long, help_heading = "Results")]
    json: bool,
    /// Write a JUnit XML report
    #[arg(long, value_name = "FILE", help_heading = "Results")]
    junit: Option<PathBuf>,
    /// Write the matrix, with a sequence diagram for each cell, as one HTML page
    #[arg(long, value_name = "FILE", help_heading = "Results")]
    html: Option<PathBuf>,
}

impl Sweep {
    pub fn run(&self, context: &Context) -> CommandResult {
        let Loaded { selection, schema_cache } =
            context.accept(Loaded::tests(&self.selecting.request(context), &context.settings, false))?;
        let plan = &selection.plan;
        if let problems @ [_, ..] = &sweep::remote_places(plan)[..]
            && !self.allow_remote
        {
            super::output::print_problems(problems, &crate::run::declared_secrets(plan));
            return Err(Refusal::already_reported());
        }
        for (path, kind) in [(&self.junit, ReportKind::Junit), (&self.html, ReportKind::Html)] {
            path.iter().try_for_each(|path| report_files::make_room(path, kind, plan))?;
        }
        let approval_file = self.root().join(approval::FILE_NAME);
        let approvals = Approvals::read(&approval_file)?;
        let options = Options {
            jobs: self.jobs,
            isolation: self.isolation,
            is_for_a_sweep: true,
            record_command: self.selecting.record_command(),
            ..context.options()
        };
        let command = |narrowing: &[&str]| self.command(narrowing);
        let show = report::load::progress(!context.globals.quiet);
        show("running the tests without faults".to_owned());
        let swept = invocation::after_a_run(plan, &options, schema_cache, async |engine, baseline| {
            sweep::run(engine, baseline, &self.options(&command), &approvals, &show).await
        });
        drop(show);
        let (baseline, swept) = swept.map_err(Refusal::fault)?;
        let Some((report, events)) = swept else { return self.stop_at_baseline(baseline, context) };
        let mut report = report?;
        for event in events {
            match event {
                Event::Incident(incident) => report.incidents.push(*incident),
                Event::Note(note) if !report.notes.contains(&note) => report.notes.push(note),
                _ => {}
            }
        }
        if self.approve && !report.interrupted {
            let is_whole = self.is_whole();
            Approvals::approve(&approval_file, &mut report.trials, is_whole)
                .map_err(|problems| Refusal { problems, exit: Exit::Error })?;
            report.notes.push(format!("the outcomes are in {}; review and commit it", shown(&approval_file)));
        }
        sweep::conclude(&mut report, self.dry_run);
        let text =
            if self.dry_run { report::sweep::list(&report) } else { report::sweep::text(&report, context.detail()) };
        if self.json {
            say_on_stderr(&text)
        } else {
            say(&text)
        }
        self.write_reports(
            &report,
            |file| report::sweep::junit(&report, file),
            |file| file.write_all(report::html::sweep_report(&report).as_bytes()),
        )
    }

    fn options<'a>(&self, command: &'a dyn Fn(&[&str]) -> String) -> SweepOptions<'a> {
        SweepOptions {
            narrowing: Narrowing {
                in_every_test: self.all,
                faults: self.faults.clone(),
                services: self.services.clone(),
                operations: self.operations.clone(),
                requests: self.requests.clone(),
                shard: self.shard,
            },
            patience: self.patience,
            max_attempts: self.max_attempts.into(),
            is_dry_run: self.dry_run,
            folder_for_tests: self.write.clone(),
            command,
        }
    }

    fn root(&self) -> PathBuf {
        let near = self.selecting.paths.first().map(PathBuf::as_path);
        invocation::root_of_project(near).unwrap_or_else(|| working_directory().to_owned())
    }

    /// Whether it has every trial of the project.
    fn is_whole(&self) -> bool {
        let is_the_root = |path: &Path| path.canonicalize().is_ok_and(|path| path == self.root());
        let has_all_paths = match &self.selecting.paths[..] {
            [] => is_the_root(working_directory()),
            paths => paths.iter().any(|path| is_the_root(path)),
        };
        let is_narrowed = [&self.services, &self.operations, &self.requests].iter().any(|names| !names.is_empty());
        has_all_paths && !is_narrowed && self.faults.is_empty() && self.shard.is_none() && !self.selecting.is_narrowed()
    }

    /// It keeps the paths that were given, since a suite or a folder can give a test its variables.
    fn command(&self, narrowing: &[&str]) -> String {
        let mut words = vec!["sweep".to_owned()];
        words.extend(self.selecting.words_without_filters());
        words.extend(narrowing.iter().map(|word| (*word).to_owned()));
        let own = [
            (
                "--patience",
                (self.patience != Duration::from_secs(5)).then(|| format!("{}ms", self.patience.as_millis())),
            ),
            ("--max-attempts", (self.max_attempts != 20).then(|| self.max_attempts.to_string())),
            ("--isolation", self.isolation.map(|isolation| format!("{isolation:?}").to_lowercase())),
        ];
        words.extend(own.into_iter().filter_map(|(flag, value)| Some([flag.to_owned(), value?])).flatten());
        words.extend(self.allow_remote.then(|| "--allow-remote".to_owned()));
        command_line(words)
    }

    /// The reports are then those of that run.
    fn stop_at_baseline(&self, baseline: SuiteExecution, context: &Context) -> CommandResult {
        const NOTE: &str = "nothing was swept, since a sweep needs tests that pass";
        context.terminal(self.json, context.detail()).replay(&baseline, false);
        say_on_stderr(&format!("{NOTE}\n"));
        let unpassed =
            baseline.tests.iter().filter(|test| test.status.is_bad()).map(|test| test.summary().into_owned());
        let incidents: Vec<Summary> =
            unpassed.chain(baseline.summary.iter().flat_map(|summary| summary.incidents.clone())).collect();
        let report = SweepReport {
            name: baseline.testsuite_name.clone(),
            status: if baseline.status == Verdict::Failed { Verdict::Failed } else { Verdict::Error },
            interrupted: baseline.summary.as_ref().is_some_and(|summary| summary.interrupted),
            duration_us: baseline.duration().as_micros() as u64,
            trials: Vec::new(),
            incidents,
            notes: vec![NOTE.to_owned()],
        };
        self.write_reports(&report, |file| report::junit(&baseline, file), |file| report::html::report(&baseline, file))
    }

    fn write_reports(
        &self,
        report: &SweepReport,
        junit: impl Fn(&mut dyn Write) -> io::Result<()>,
        html: impl Fn(&mut dyn Write) -> io::Result<()>,
    ) -> CommandResult {
        if self.json {
            print_report(&report::versioned(report)).map_err(Refusal::fault)?;
        }
        self.junit.iter().try_for_each(|path| source::write_file_with(path, &junit)).map_err(Refusal::fault)?;
        self.html.iter().try_for_each(|path| source::write_file_with(path, &html)).map_err(Refusal::fault)?;
        Ok(Exit::of(report.status, report.interrupted))
    }
}
