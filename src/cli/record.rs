use std::path::{Path, PathBuf};
use std::sync::Arc;

use clap::Args;

use super::output::{say, say_on_stderr};
use super::selecting::VariableFlags;
use super::{CommandResult, Context, Exit, Refusal};
use crate::environment::Instance;
use crate::formats::Reading;
use crate::formats::documents::read_documents;
use crate::formats::syntax::Syntax;
use crate::invocation::{self, Loaded, Outputs};
use crate::mask::Secrets;
use crate::model::{Case, Environment, Event, Identity, Kind, Summary, Test, Verdict};
use crate::process::{self, Command};
use crate::record::{self, Draft};
use crate::report::{self, counted, inert};
use crate::run::{self, Observed};
use crate::select::SelectionRequest;
use crate::source::{Diagnostic, Source, shown, working_directory, write_file};
use crate::template::{Layer, Scope, TAG_VARIABLE, Variables};
use crate::value::{self, Style, Value, to_yaml};

#[derive(Args)]
#[command(after_help = "Exit codes: 0 the test was written, 1 only a draft was, 2 or 3 nothing was.")]
pub struct Record {
    /// A file or a name [default: the nearest in or above the current folder, else the only one below]
    #[arg(value_name = "ENV")]
    environment: Option<String>,
    /// The test to write
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
    /// The process to record, if there are several
    #[arg(long, value_name = "ID")]
    process: Option<String>,
    /// Replace FILE or FILE.draft
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    variables: VariableFlags,
    /// It uses the service at $SEAMTEST_URL [default: you do, until Ctrl-C]
    #[arg(last = true, value_name = "COMMAND")]
    command: Vec<String>,
}

impl Record {
    pub fn run(&self, context: &Context) -> CommandResult {
        if Syntax::of(&self.out) != Some(Syntax::Yaml) {
            return Err(Diagnostic::error(format!("{} is not the name of a YAML file", shown(&self.out))).into());
        }
        if let Some(existing) =
            [self.out.clone(), self.draft_path()].into_iter().find(|path| path.exists() && !self.force)
        {
            return Err(Diagnostic::error(format!("{} exists already", shown(&existing)))
                .help("--force replaces it")
                .into());
        }
        let environment = context
            .accept(self.load(context))?
            .selection
            .environments
            .first()
            .cloned()
            .ok_or_else(Refusal::already_reported)?;
        let (fronted, process) = record::with_front(&environment, self.process.as_deref())?;
        let mut misuse = None;
        let nothing = Test::empty(Identity::of(Kind::Test, "before_each"), &environment.span);
        let (used, _) = self
            .observe(context, &Arc::new(fronted), &nothing, &[], async |instance, scope| {
                misuse = self.use_service(instance, scope).await.err()
            })?
            .map_err(|failure| {
                say_on_stderr(&report::incident(&failure));
                Refusal { problems: Vec::new(), exit: Exit::Error }
            })?;
        let mut draft =
            Draft::of(&used, &process).map_err(|problem| Refusal::fault(misuse.clone().unwrap_or(problem)))?;
        let failure = match misuse {
            Some(problem) => Some(problem.message),
            None => self.complete(context, &environment, &mut draft)?,
        };
        self.write(&draft, failure)
    }

    fn load(&self, context: &Context) -> Loaded {
        let request = SelectionRequest { environment: self.environment.clone(), ..self.variables.request(context) };
        Loaded::environment(&request, &context.settings)
    }

    fn draft_path(&self) -> PathBuf {
        self.out.with_added_extension("draft")
    }

    /// Each use has a runtime of its own, since Ctrl-C ends only the first.
    fn observe(
        &self,
        context: &Context,
        environment: &Arc<Environment>,
        test: &Test,
        layers: &[Layer],
        sequel: impl AsyncFnOnce(&Instance, &Scope),
    ) -> Result<Result<(Observed, Secrets), Box<Summary>>, Refusal> {
        let observed = invocation::with_engine(self.load(context), &context.options(), async |engine, events| {
            let layers = [layers, &engine.plan().env_files].concat();
            let observed = run::observe(&engine, environment, test, &layers, sequel).await?;
            let incident = events
                .try_iter()
                .find_map(|event| if let Event::Incident(incident) = event { Some(incident) } else { None });
            incident.map_or(Ok((observed, engine.known_secrets())), Err)
        });
        observed.map_err(Refusal::fault)
    }

    async fn use_service(&self, instance: &Instance, scope: &Scope) -> Result<(), Diagnostic> {
        let text = |name: &str| scope.value(name).map(|found| value::text(&found.unwrap_or_default()).into_owned());
        let (url, tag) = (text(&format!("{}.url", record::FRONT))?, text(TAG_VARIABLE)?);
        say(&format!("recording at {url}\n"));
        if !instance.environment.before_each.is_empty() {
            say(&format!("`before_each` has run with the tag {tag}\n"));
        }
        let Some((program, arguments)) = self.command.split_first() else {
            say("Ctrl-C ends the recording\n");
            return std::future::pending().await;
        };
        let env = vec![("SEAMTEST_URL".to_owned(), url), ("SEAMTEST_TAG".to_owned(), tag)];
        let command = Command {
            program: program.clone(),
            arguments: arguments.to_vec(),
            env,
            cwd: working_directory().to_owned(),
            shown: String::new(),
        };
        let output = command
            .output(None)
            .await
            .map_err(|cause| Diagnostic::error(format!("cannot start `{program}`: {cause}")))?;
        let last_words = String::from_utf8_lossy(&output.stderr.bytes);
        let failure = format!(
            "`{program}` {}: {}",
            process::ending(output.status),
            last_words.trim().lines().last().unwrap_or("it gave no reason")
        );
        if output.status.success() { Ok(()) } else { Err(Diagnostic::error(failure)) }
    }

    /// Gives why the test does not pass, if it does not.
    fn complete(
        &self,
        context: &Context,
        environment: &Arc<Environment>,
        draft: &mut Draft,
    ) -> Result<Option<String>, Refusal> {
        let patient = match parsed(&draft.patient(environment), &self.draft_path()) {
            Ok(test) => test,
            Err(problem) => return Ok(Some(problem.message)),
        };
        let (mut replays, mut secrets) = (Vec::new(), Secrets::default());
        for number in 1..=2 {
            say(&format!("replay {number} of 2\n"));
            match self.observe(context, environment, &patient, std::slice::from_ref(&draft.secrets), async |_, _| {})? {
                Ok((replay, known)) => {
                    replays.push(replay);
                    secrets = known;
                }
                Err(failure) => {
                    say_on_stderr(&report::incident(&failure));
                    return Ok(Some(
                        "in a fresh environment, the requests do not get the answers that they got".to_owned(),
                    ));
                }
            }
        }
        draft.add_expectations(environment, &replays, &secrets);
        let test = match parsed(&draft.test, &self.draft_path()) {
            Ok(test) => test,
            Err(problem) => return Ok(Some(problem.message)),
        };
        let Loaded { mut selection, schema_cache } = self.load(context);
        let layers = [std::slice::from_ref(&draft.secrets), &selection.plan.env_files].concat();
        selection.plan.cases.push(Case::new(test, environment.clone(), layers.into(), 0));
        let outputs = Outputs { terminal: Some(context.terminal(false, context.detail())), ..Outputs::default() };
        let outcome =
            invocation::execute(&selection.plan, &context.options(), schema_cache, outputs).map_err(Refusal::fault)?;
        Ok((outcome.run.status != Verdict::Passed).then(|| "it does not pass".to_owned()))
    }

    fn write(&self, draft: &Draft, failure: Option<String>) -> CommandResult {
        for note in &draft.notes {
            say(&format!("note: {}\n", inert(note)));
        }
        let text = to_yaml(&draft.test, Style::Compact);
        let Some(reason) = failure else {
            write_file(&self.out, &text).map_err(Refusal::fault)?;
            say(&format!("wrote {}: {}\n", shown(&self.out), counted(draft.steps(), "step")));
            return Ok(Exit::Passed);
        };
        // It comes last, so that the lines which were shown keep their numbers.
        write_file(
            &self.draft_path(),
            &format!("{text}# This is a draft, since {}\n", inert(&reason).replace('\n', " ")),
        )
        .map_err(Refusal::fault)?;
        say(&format!("wrote only {}, since {}\n", shown(&self.draft_path()), inert(&reason)));
        Ok(Exit::Failed)
    }
}

fn parsed(test: &Value, path: &Path) -> Result<Arc<Test>, Diagnostic> {
    let source = Source::new(working_directory().join(path), to_yaml(test, Style::Compact));
    let (resources, problems) = read_documents(&source, Syntax::Yaml, "the recorded test", true, Reading::default());
    problems.into_iter().find(Diagnostic::is_error).map_or(Ok(()), Err)?;
    resources.first().and_then(|resource| resource.test().cloned()).ok_or_else(|| Diagnostic::error("it is no test"))
}
