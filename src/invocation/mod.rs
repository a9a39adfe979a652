//! One invocation's life: it ties files, engine, store, reports and signals together.

mod checkout;
mod collector;
mod coverage;
mod runtime;
pub mod stored;
mod watch;

use std::path::{Path, PathBuf};
use std::sync::{Arc, mpsc};

use collector::EventCollector;
pub use runtime::{INTERRUPTED, block_on};
pub use watch::Watcher;

use itertools::Itertools;

use crate::drivers::SchemaCache;
use crate::formats::Resource;
use crate::formats::{Settings, project_root};
use crate::mask::Secrets;
use crate::model::{Event, Plan, SuiteExecution, Verdict};
use crate::report::Terminal;
pub use crate::run::Options;
use crate::run::{self, Engine};
use crate::select::{self, Selection, SelectionRequest};
use crate::source::{Diagnostic, Source, working_directory};
use crate::store::Store;
use crate::template::{Layer, Scope};
use crate::validate;

/// A selection that has been checked as far as it can be without running.
pub struct Loaded {
    pub selection: Selection,
    pub schema_cache: SchemaCache,
}

/// Where a run leaves its evidence.
#[derive(Default)]
pub struct Outputs<'a> {
    pub terminal: Option<Terminal>,
    pub store: Option<Store>,
    /// Whether the run stays out of the list of suite executions, as that of one stored test does.
    pub is_unlisted: bool,
    /// Called once the run can be looked up.
    pub on_stored: Option<&'a (dyn Fn(&SuiteExecution) + Sync)>,
}

pub struct RunOutcome {
    pub run: SuiteExecution,
    /// Why the store does not have the whole run.
    pub store_failure: Option<Diagnostic>,
}

impl Loaded {
    /// With `wants_variables`, one that nothing will set is a load error too.
    pub fn tests(request: &SelectionRequest, settings: &Settings, wants_variables: bool) -> Self {
        Self::check(select::select(request), settings, wants_variables)
    }

    pub fn environment(request: &SelectionRequest, settings: &Settings) -> Self {
        Self::check(select::select_environment(request), settings, true)
    }

    fn check(mut selection: Selection, settings: &Settings, wants_variables: bool) -> Self {
        let schema_cache = SchemaCache::new(settings.buf_token.clone());
        let is_complete = !selection.problems.iter().any(Diagnostic::is_error);
        if !is_complete {
            leave_out_broken_files(&mut selection);
        }
        let Selection { plan, problems, environments, .. } = &mut selection;
        let place = |problem: &Diagnostic| problem.span.as_ref().map(|span| (span.source.path.clone(), span.range()));
        let found = validate::check_plan(plan, environments, &schema_cache);
        problems.extend(found.into_iter().map(|problem| problem.diagnostic));
        if is_complete {
            problems.extend(validate::check_flags(plan, environments));
        }
        if wants_variables && is_complete {
            let mut undefined = validate::undefined_variables(plan, environments);
            undefined.retain(|new| !problems.iter().any(|known| known.is_error() && place(known) == place(new)));
            problems.extend(undefined);
        }
        // A file of steps gives its problems once for each test that uses it.
        *problems = problems.drain(..).unique_by(|problem| (place(problem), problem.message.clone())).collect();
        Self { selection, schema_cache }
    }

    pub fn has_errors(&self) -> bool {
        self.selection.problems.iter().any(Diagnostic::is_error)
    }

    /// Those that a load error could show.
    pub fn secrets(&self) -> Secrets {
        let Selection { plan, problems, declared_secrets, .. } = &self.selection;
        let mut secrets = Secrets::default();
        if !problems.is_empty() {
            secrets.extend(Scope::new(declared_secrets.clone(), plan.overrides.clone()).secrets());
        }
        secrets
    }
}

/// What was read from a file with errors is incomplete, and would only give errors that follow from those.
fn leave_out_broken_files(Selection { plan, problems, environments, .. }: &mut Selection) {
    let errors = problems.iter().filter(|problem| problem.is_error());
    let broken: Vec<_> = errors.filter_map(|problem| Some(&problem.span.as_ref()?.source)).collect();
    let is_sound = |source: &Arc<Source>| !broken.iter().any(|other| Arc::ptr_eq(other, source));
    plan.cases.retain(|case| {
        is_sound(&case.test.span.source)
            && is_sound(&case.environment.span.source)
            && !case.environment.identity.id.is_empty()
    });
    environments.retain(|environment| is_sound(&environment.span.source));
}

/// What to hide in the problems of files that are read without a plan.
pub fn secrets_of(resources: &[Resource]) -> Secrets {
    let layers = resources.iter().map(Resource::variables).cloned().collect();
    let mut secrets = Secrets::default();
    secrets.extend(Scope::new(layers, Layer::default()).secrets());
    secrets
}

pub fn execute(
    plan: &Plan,
    options: &Options,
    schema_cache: SchemaCache,
    outputs: Outputs,
) -> Result<RunOutcome, Diagnostic> {
    let run = SuiteExecution { checkout: checkout::of_folder(working_directory()), ..SuiteExecution::scheduled(plan) };
    let ids = run.tests.iter().map(|test| test.id.clone()).collect();
    let (events, told) = mpsc::channel();
    std::thread::scope(|threads| {
        let collector = threads.spawn(|| EventCollector::collect(run, plan, outputs, told));
        let ran = runtime::block_on(options.threads, async |interrupt| {
            run::run_plan(&Engine::new(plan, ids, options, schema_cache, events, interrupt)).await
        });
        collector.thread().unpark();
        let outcome = collector.join().map_err(|_| Diagnostic::error("the results could not be collected"));
        ran.and(outcome)
    })
}

/// For work that stores nothing, and reads the engine's events itself.
pub fn with_engine<T>(
    Loaded { selection, schema_cache }: Loaded,
    options: &Options,
    work: impl AsyncFnOnce(Engine, &mpsc::Receiver<Event>) -> T,
) -> Result<T, Diagnostic> {
    let (events, told) = mpsc::channel();
    runtime::block_on(options.threads, async |interrupt| {
        work(Engine::new(&selection.plan, Vec::new(), options, schema_cache, events, interrupt), &told).await
    })
}

/// What work after a run gives, with the engine's events since the run.
type Sequel<T> = (T, Vec<Event>);

/// Runs the plan without a store. If it passes, `work` goes on with the same engine.
pub fn after_a_run<T>(
    plan: &Plan,
    options: &Options,
    schema_cache: SchemaCache,
    work: impl AsyncFnOnce(&Engine, &SuiteExecution) -> T,
) -> Result<(SuiteExecution, Option<Sequel<T>>), Diagnostic> {
    let run = SuiteExecution::scheduled(plan);
    let ids = run.tests.iter().map(|test| test.id.clone()).collect();
    let (events, told) = mpsc::channel();
    runtime::block_on(options.threads, async |interrupt| {
        let engine = Engine::new(plan, ids, options, schema_cache, events, interrupt);
        let mut collector = EventCollector::new(run, Outputs::default());
        run::run_plan(&engine).await;
        told.try_iter().for_each(|event| collector.note(event));
        let RunOutcome { run, .. } = collector.end(plan);
        let result = if run.status == Verdict::Passed { Some(work(&engine, &run).await) } else { None };
        (run, result.map(|result| (result, told.try_iter().collect())))
    })
}

/// That of the working directory, or else that of `near`.
pub fn root_of_project(near: Option<&Path>) -> Option<PathBuf> {
    let of_near = || project_root(&near?.canonicalize().ok()?).map(Path::to_owned);
    project_root(working_directory()).map(Path::to_owned).or_else(of_near)
}

/// The store that was `named`, else the one under `E2ENGINE_DATA_DIR`, in the project of `near`, or in the user's data.
pub fn open_store(named: Option<&Path>, near: Option<&Path>, settings: &Settings) -> Result<Store, Diagnostic> {
    if let Some(path) = named {
        return match path.to_string_lossy().split_once("://") {
            Some(("postgres" | "postgresql", _)) => Store::on_server(&path.to_string_lossy()),
            Some((scheme, _)) => Err(Diagnostic::error(format!("a `{scheme}` store is not supported"))
                .help("name a SQLite file, or a postgres:// URL")),
            None => Store::in_file(&working_directory().join(path)),
        };
    }
    let root = root_of_project(near);
    let folder = match (std::env::var_os("E2ENGINE_DATA_DIR").filter(|folder| !folder.is_empty()), root) {
        (Some(folder), _) => PathBuf::from(folder),
        (None, Some(root)) => {
            let folder = root.join(".seamtest");
            if std::fs::create_dir(&folder).is_ok() {
                // If this fails, so does opening the store, which says why.
                let _ = std::fs::write(folder.join(".gitignore"), "*\n");
            }
            folder
        }
        (None, None) => dirs::data_dir()
            .ok_or_else(|| Diagnostic::error("there is no folder for the store").help("name one with --store"))?
            .join("seamtest"),
    };
    Store::in_file(&working_directory().join(folder).join(&settings.store_name))
}
