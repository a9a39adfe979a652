//! From the paths on a command line to a plan.

mod cases;
mod context;
mod expand;
mod file_cache;
mod order;
mod producers;
mod selected_test;
mod shared_recordings;
mod stored;
mod walk;

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use context::Context;
use expand::Expansion;
use file_cache::FileCache;
use itertools::Itertools;
use selected_test::SelectedTest;
pub use stored::{read_all, select_stored};

use crate::formats::data;
use crate::formats::reading::Reading;
use crate::formats::resource::{Definition, Resource};
use crate::limits;
use crate::model::{Environment, Identity, Kind, Pairs, Plan, Recordings};
use crate::source::{Diagnostic, shown, working_directory};
use crate::template::{DataRow, Layer};

#[derive(Clone, Default)]
pub struct SelectionRequest {
    /// An empty list stands for the working directory.
    pub paths: Vec<PathBuf>,
    /// A file or a name.
    pub environment: Option<String>,
    pub tags: Vec<String>,
    pub names: Vec<String>,
    /// The ids of the only tests to run.
    pub ids: Option<HashSet<String>>,
    pub env_files: Vec<PathBuf>,
    pub overrides: Layer,
    pub data: Option<PathBuf>,
    /// They replace those of the same name in every HTTP request.
    pub headers: Pairs,
    pub repeat: Option<usize>,
    pub max_tests: Option<usize>,
    pub lenient: bool,
    pub recordings: Recordings,
    /// Whether the suites and environments in the folders count too, as they do for `validate`.
    pub is_survey: bool,
}

#[derive(Default)]
pub struct Selection {
    /// Not to be run if any problem is an error.
    pub plan: Plan,
    pub problems: Vec<Diagnostic>,
    /// How many paths the ignore files hid.
    pub hidden: usize,
    /// Whether a config file asks for `-p`.
    pub parallel: bool,
    /// Whether any test has `Dependencies`.
    pub has_requests: bool,
    /// In a survey, every environment that was seen.
    pub environments: Vec<Arc<Environment>>,
    /// In a survey, how many files of steps were seen.
    pub step_files: usize,
    /// The layers that have secrets, which the source line of a problem could show.
    pub declared_secrets: Vec<Layer>,
}

struct Selector<'a> {
    request: &'a SelectionRequest,
    file_cache: FileCache,
    context: Context,
    expansion: Expansion,
    /// The one that `--env` names.
    environment: Option<Arc<Environment>>,
    no_environment: Arc<Environment>,
    env_files: Vec<Layer>,
    rows: Vec<DataRow>,
    /// Whether a test gets variables and headers from the folders above its file.
    inherits: bool,
    parallel: bool,
}

pub fn select(request: &SelectionRequest) -> Selection {
    let mut selection = select_paths(request);
    if request.recordings == Recordings::Rewrite {
        let cases_below = |folder: &Path, with_named_environment: bool| {
            let environment = request.environment.clone().filter(|_| with_named_environment);
            let paths = vec![folder.to_owned()];
            select_paths(&SelectionRequest { paths, environment, lenient: true, ..SelectionRequest::default() })
                .plan
                .cases
        };
        selection.plan.shared_recordings =
            shared_recordings::of(&selection.plan, request.environment.is_some(), cases_below);
    }
    selection
}

fn select_paths(request: &SelectionRequest) -> Selection {
    let (paths, problems) = canonical(&request.paths);
    let mut selector = Selector::new(request, &paths, problems);
    // Its suites come first, so that their tests are checked with their variables.
    let surveyed = if request.is_survey { selector.survey(&paths) } else { Vec::new() };
    let mut without_tests = Vec::new();
    for path in &paths {
        let has_tests = selector.expansion.add_path(&mut selector.file_cache, path);
        if !has_tests {
            without_tests.push(path);
        }
    }
    if !request.is_survey && without_tests.len() < paths.len() && !selector.file_cache.has_errors() {
        for path in without_tests {
            let problem = Diagnostic::error(format!("there is no test in {}", shown(path)));
            // A shell's `*` names the environment's file too, so a file is only worth a warning.
            selector.file_cache.problems.push(if path.is_dir() { problem } else { problem.into_warning() });
        }
    }
    let left_out = selector.tests_left_out_of(&paths);
    selector.file_cache.problems.extend(left_out);

    let identity = match selector.expansion.named_suites.as_slice() {
        [suite] if paths.len() == 1 => suite.clone(),
        _ => Identity::of(Kind::TestSuite, paths.iter().map(|path| shown(path)).join(" ")),
    };
    selector.finish(identity, &surveyed)
}

/// The environment that `--env` names, or else the working directory's, in a plan without tests.
pub fn select_environment(request: &SelectionRequest) -> Selection {
    let here = [working_directory().to_owned()];
    let Selector { mut file_cache, mut context, mut environment, env_files, .. } =
        Selector::new(request, &here, Vec::new());
    if environment.is_none() {
        environment = context.environment(&mut file_cache, working_directory());
    }
    if environment.is_none() {
        let below = file_cache.walker.walk(working_directory()).documents;
        environment = context::chosen_among(&file_cache.resources_with_environments(&below), &mut file_cache.problems);
    }
    if environment.is_none() && !file_cache.has_errors() {
        file_cache
            .problems
            .push(Diagnostic::error("there is no environment in, above or below this folder").help("name its file"));
    }
    let plan =
        Plan { env_files, overrides: request.overrides.clone(), recordings: request.recordings, ..Plan::default() };
    let declared_secrets = file_cache.declared_secrets();
    let environments = Vec::from_iter(environment);
    Selection { plan, problems: file_cache.problems, environments, declared_secrets, ..Selection::default() }
}

impl<'a> Selector<'a> {
    fn new(request: &'a SelectionRequest, paths: &[PathBuf], problems: Vec<Diagnostic>) -> Self {
        let skips_recordings = request.recordings == Recordings::Rewrite;
        let mut file_cache =
            FileCache::new(paths, Reading { lenient: request.lenient, skips_recordings, ..Reading::default() });
        file_cache.problems = problems;
        let folder = paths.first().and_then(|path| if path.is_dir() { Some(&**path) } else { path.parent() });
        let no_environment = Arc::new(Environment::none());
        let mut environment = None;
        if let Some(wanted) = &request.environment {
            match context::named_environment(&mut file_cache, wanted, folder.unwrap_or(working_directory())) {
                Ok(found) => environment = Some(found),
                Err(problem) => {
                    file_cache.problems.extend(problem);
                    environment = Some(no_environment.clone());
                }
            }
        }
        let mut env_files = Vec::new();
        for path in &request.env_files {
            env_files.extend(context::env_file(&mut file_cache, &working_directory().join(path)));
        }
        let rows = match &request.data {
            Some(path) => file_cache.report_error(data::read_rows(&working_directory().join(path))).unwrap_or_default(),
            None => Vec::new(),
        };
        Self {
            request,
            file_cache,
            context: Context::default(),
            expansion: Expansion::default(),
            environment,
            no_environment,
            env_files,
            rows,
            inherits: true,
            parallel: false,
        }
    }

    fn finish(mut self, identity: Identity, surveyed: &[Resource]) -> Selection {
        let environments = context::environments_among(surveyed);
        let step_files = surveyed.iter().filter(|resource| resource.kind() == Kind::Steps).count();
        let places = self.narrow(!environments.is_empty() || step_files > 0);
        let mut selected_tests = Vec::with_capacity(places.len());
        for place in places {
            selected_tests.push(self.selected_test(place));
        }
        producers::pull_in(&mut self, &mut selected_tests);
        let produced: HashSet<&String> = selected_tests.iter().flat_map(SelectedTest::produces).collect();
        let wanted = selected_tests.iter().flat_map(|selected| &selected.uses).filter(|used| !used.has_value);
        let lacking = wanted.map(|used| &used.name).filter(|name| !produced.contains(name)).cloned().collect();
        for selected in &mut selected_tests {
            selected.add_spare_capture(&lacking);
        }
        let Self { request, mut file_cache, expansion, env_files, rows, parallel, .. } = self;
        file_cache.problems.extend(duplicate_names(&selected_tests));
        let limit = request.max_tests.unwrap_or(limits::TESTS.get());
        let cases = order::turns(&selected_tests)
            .and_then(|turns| cases::lay_out(&selected_tests, &turns, &rows, request.repeat, limit));
        let cases = file_cache.report_error(cases).unwrap_or_default();
        Selection {
            plan: Plan {
                identity,
                cases,
                passes: rows.len().max(1) * request.repeat.unwrap_or(1),
                suites: expansion.suites,
                env_files,
                overrides: request.overrides.clone(),
                recordings: request.recordings,
                shared_recordings: Vec::new(),
                shard: None,
            },
            declared_secrets: file_cache.declared_secrets(),
            problems: file_cache.problems,
            hidden: file_cache.hidden,
            parallel,
            has_requests: selected_tests.iter().any(|selected| selected.member.dependencies.is_some()),
            environments,
            step_files,
        }
    }

    /// A file with a suite stands for that suite, so the tests beside it run only if it selects them.
    fn tests_left_out_of(&self, paths: &[PathBuf]) -> Vec<Diagnostic> {
        if self.expansion.named_suites.is_empty() || self.request.is_survey {
            return Vec::new();
        }
        let selected: HashSet<_> = self.expansion.members.iter().map(|member| Arc::as_ptr(&member.test)).collect();
        let resources: Vec<_> = paths.iter().flat_map(|path| self.file_cache.known(path).to_vec()).collect();
        let left_out = resources
            .iter()
            .filter_map(|resource| resource.test())
            .filter(|test| !selected.contains(&Arc::as_ptr(test)));
        let warning = "this test does not run, since the suite in its file does not select it";
        left_out.map(|test| test.span.error(warning).into_warning()).collect()
    }

    /// Warnings for each `--tag` and `--name` that fits no test.
    fn idle_filters(&self) -> Vec<Diagnostic> {
        let tests = || self.expansion.members.iter().map(|member| &member.test);
        let known_tags = || tests().flat_map(|test| &test.tags);
        let known_names = || tests().map(|test| &test.identity.name);
        let tags = self.request.tags.iter().filter(|tag| !known_tags().contains(tag));
        let of_tags = tags
            .map(|tag| Diagnostic::error(format!("no test has the tag `{tag}`")).suggest(tag, known_tags().unique()));
        let names = self.request.names.iter().filter(|part| !known_names().any(|name| name.contains(*part)));
        let of_names = names
            .map(|part| Diagnostic::error(format!("no test has `{part}` in its name")).suggest(part, known_names()));
        of_tags.chain(of_names).map(Diagnostic::into_warning).collect()
    }

    /// Expands the suites in the folders, which a run passes over, and gives all that is in them.
    fn survey(&mut self, paths: &[PathBuf]) -> Vec<Resource> {
        let mut resources = Vec::new();
        for path in paths {
            resources.extend(self.file_cache.at(path));
        }
        for suite in resources.iter().filter(|resource| matches!(resource.definition, Definition::Suite(_))) {
            self.expansion.add(&mut self.file_cache, suite);
        }
        resources
    }

    /// The places that `--tag`, `--name` and `--failed` leave.
    fn narrow(&mut self, may_be_empty: bool) -> Vec<usize> {
        let SelectionRequest { tags, names, ids, .. } = self.request;
        let members = &self.expansion.members;
        let is_wanted = |place: &usize| {
            let test = &members[*place].test;
            (tags.is_empty() || tags.iter().any(|tag| test.tags.contains(tag)))
                && (names.is_empty() || names.iter().any(|name| test.identity.name.contains(name)))
                && ids.as_ref().is_none_or(|ids| ids.contains(&test.identity.id))
        };
        let places: Vec<usize> = (0..members.len()).filter(is_wanted).collect();
        if places.is_empty() && !may_be_empty && !self.file_cache.has_errors() {
            let nothing = Diagnostic::error("no test is selected");
            self.file_cache.problems.push(match (members.is_empty(), tags.first(), names.first()) {
                (true, ..) => {
                    nothing.help("name a test, a suite or a folder that has tests; `seamtest init` writes a first one")
                }
                _ if ids.is_some() => nothing.help("--failed leaves none, since each passed when it last ran"),
                (_, Some(tag), _) => nothing.suggest(tag, members.iter().flat_map(|member| &member.test.tags)),
                (_, _, Some(name)) => nothing.suggest(name, members.iter().map(|member| &member.test.identity.name)),
                _ => nothing,
            });
        } else if !self.file_cache.has_errors() {
            let idle = self.idle_filters();
            self.file_cache.problems.extend(idle);
        }
        places
    }
}

fn canonical(paths: &[PathBuf]) -> (Vec<PathBuf>, Vec<Diagnostic>) {
    if paths.is_empty() {
        return (vec![working_directory().to_owned()], Vec::new());
    }
    let open = |path: &PathBuf| {
        path.canonicalize().map_err(|cause| Diagnostic::error(format!("cannot open {}: {cause}", path.display())))
    };
    paths.iter().map(open).partition_result()
}

fn duplicate_names(selected_tests: &[SelectedTest]) -> Vec<Diagnostic> {
    let mut first = HashMap::with_capacity(selected_tests.len());
    let mut problems = Vec::new();
    for selected in selected_tests {
        let test = &selected.member.test;
        if let Some(other) = first.insert(&test.identity.id, &test.span) {
            let help = format!("the other is at {}:{}; rename one", other.source.shown_path(), other.line());
            problems.push(test.span.error(format!("two tests have the name `{}`", test.identity.name)).help(help));
        }
    }
    problems
}
