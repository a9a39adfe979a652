//! Finds the recordings that tests outside a selection may use, so that a rewrite does not drop their fixtures.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use crate::formats::project_root;
use crate::model::{Case, Environment, Plan};

/// `cases_below` gives the cases of a folder: with the environment that `--env` names, or each with its own.
pub fn of(plan: &Plan, has_named_environment: bool, cases_below: impl Fn(&Path, bool) -> Vec<Case>) -> Vec<PathBuf> {
    let identity = |case: &Case| (case.test.span.source.path.clone(), case.test.span.range());
    let selected: HashSet<_> = plan.cases.iter().map(identity).collect();
    let files = plan.cases.iter().flat_map(|case| [&case.test.span.source, &case.environment.span.source]);
    let Some(home) = common_folder(files.map(|source| source.folder()).filter(|folder| folder.is_absolute())) else {
        return Vec::new();
    };
    let mut cases = cases_below(project_root(home).unwrap_or(home), false);
    // Any test could be run with it, so only those near the selection are taken to be meant for it.
    if has_named_environment {
        cases.extend(cases_below(home, true));
    }
    let others = cases.iter().filter(|case| !selected.contains(&identity(case)));
    let used_by_others: HashSet<_> =
        others.flat_map(|case| recordings_of(&case.environment)).flat_map(|path| path.canonicalize()).collect();
    let own = plan.environments(&[]).flat_map(|environment| recordings_of(environment));
    own.filter(|path| path.canonicalize().is_ok_and(|real| used_by_others.contains(&real))).cloned().collect()
}

fn recordings_of(environment: &Environment) -> impl Iterator<Item = &PathBuf> {
    environment.services.iter().filter_map(|service| Some(&service.recording.as_ref()?.path))
}

fn common_folder<'a>(folders: impl Iterator<Item = &'a Path>) -> Option<&'a Path> {
    folders.reduce(|common, folder| common.ancestors().find(|above| folder.starts_with(above)).unwrap_or(common))
}
