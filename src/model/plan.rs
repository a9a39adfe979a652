use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use itertools::Itertools;

use super::{Environment, Identity, Recordings, Shard, Test};
use crate::source::Diagnostic;
use crate::template::{DataRow, Layer};

/// Everything that one run will do.
#[derive(Debug, Default)]
pub struct Plan {
    /// The suite's, or else one named after the paths.
    pub identity: Identity,
    /// In the order in which one worker would run them.
    pub cases: Vec<Case>,
    /// How often the cases go through the selection: once for each row of `--data` in each round.
    pub passes: usize,
    pub suites: Vec<SuiteMembers>,
    /// From `-e`. Environments see them too.
    pub env_files: Vec<Layer>,
    /// From `-V` and `--secret`. They outrank everything.
    pub overrides: Layer,
    pub recordings: Recordings,
    /// The recordings that tests outside the selection may use, and of which no fixture may therefore be dropped.
    pub shared_recordings: Vec<PathBuf>,
    /// With it, `cases` are those of one shard.
    pub shard: Option<Shard>,
}

/// One run of one test: a test with three data rows is three cases.
#[derive(Clone, Debug)]
pub struct Case {
    pub test: Arc<Test>,
    pub environment: Arc<Environment>,
    /// Its variables above the environment's, from the lowest precedence to the highest, without its rows.
    pub declared: Arc<[Layer]>,
    /// The number of its data row, from 1.
    pub row: Option<usize>,
    /// Its row of `--data`.
    pub row_of_flag: Option<DataRow>,
    /// Its place among the rows of its test.
    pub own_row: Option<usize>,
    /// Its round under `--repeat`, from 1.
    pub round: Option<usize>,
    /// Cases of one session pass their captures along and stay on one copy of the environment.
    pub session: Option<usize>,
    /// Whether it uses its session's cookie jar.
    pub shares_cookies: bool,
    /// The cases that must have ended first. All come earlier in the plan.
    pub after: Vec<usize>,
    /// Those among them without whose pass this one is skipped.
    pub needs: Vec<usize>,
    /// The test's place in the selection, which all its rows and rounds share.
    pub place: usize,
    /// In a shard, its index among the cases of all shards.
    pub position: Option<usize>,
    /// Why it ends as an error without being run.
    pub refusal: Option<Arc<Diagnostic>>,
}

/// The tests that one suite file stands for, nested suites included.
#[derive(Clone, Debug)]
pub struct SuiteMembers {
    pub file: String,
    pub places: Vec<Range<usize>>,
}

impl Plan {
    /// Those of its cases, and then `others`, each once.
    pub fn environments<'a>(&'a self, others: &'a [Arc<Environment>]) -> impl Iterator<Item = &'a Arc<Environment>> {
        self.cases.iter().map(|case| &case.environment).chain(others).unique_by(|environment| Arc::as_ptr(environment))
    }
}

impl Case {
    pub fn new(test: Arc<Test>, environment: Arc<Environment>, declared: Arc<[Layer]>, place: usize) -> Self {
        Self {
            test,
            environment,
            declared,
            own_row: None,
            row: None,
            row_of_flag: None,
            round: None,
            session: None,
            shares_cookies: false,
            after: Vec::new(),
            needs: Vec::new(),
            place,
            position: None,
            refusal: None,
        }
    }

    /// Its variables above the environment's, from the lowest precedence to the highest.
    pub fn layers(&self) -> Vec<Layer> {
        let rows = self.row_of_flag.iter().chain(self.own_row.and_then(|place| self.test.rows.get(place)));
        self.declared.iter().cloned().chain(rows.map(DataRow::layer)).collect()
    }

    /// Whether it can use what earlier tests did.
    pub fn follows_others(&self) -> bool {
        self.session.is_some() && !self.after.is_empty() || !self.needs.is_empty()
    }
}
