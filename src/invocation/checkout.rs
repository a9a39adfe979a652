//! The branch and the commit that a run is of. They are read from git's files, since starting git takes as long as a short run.

use std::fs::read_to_string;
use std::path::Path;

use crate::model::Checkout;

/// CI checks out a commit, and names its branch in one of these.
const BRANCH_VARIABLES: [&str; 3] = ["GITHUB_HEAD_REF", "GITHUB_REF_NAME", "CI_COMMIT_REF_NAME"];

/// Empty outside a repository.
pub fn of_folder(folder: &Path) -> Checkout {
    folder.ancestors().find_map(of_work_tree).unwrap_or_default()
}

fn of_work_tree(root: &Path) -> Option<Checkout> {
    let line_in = |file: &Path| Some(read_to_string(file).ok()?.trim().to_owned());
    // In a linked work tree, `.git` is a file that names the folder, and the branches are in a further one.
    let link = line_in(&root.join(".git"));
    let own = root.join(link.as_deref().and_then(|line| line.strip_prefix("gitdir: ")).unwrap_or(".git"));
    let head = line_in(&own.join("HEAD"))?;
    let Some(reference) = head.strip_prefix("ref: ") else {
        let branch = BRANCH_VARIABLES.iter().flat_map(std::env::var).find(|name| !name.is_empty());
        return Some(Checkout { branch, commit: Some(head) });
    };
    let common = own.join(line_in(&own.join("commondir")).unwrap_or_default());
    let packed = || {
        let lines = read_to_string(common.join("packed-refs")).ok()?;
        lines.lines().find_map(|line| Some(line.strip_suffix(reference)?.strip_suffix(' ')?.to_owned()))
    };
    let branch = reference.trim_start_matches("refs/heads/").to_owned();
    Some(Checkout { branch: Some(branch), commit: line_in(&common.join(reference)).or_else(packed) })
}
