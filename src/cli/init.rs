use std::path::PathBuf;

use clap::Args;

use super::Refusal;
use super::output::say;
use crate::formats::project_root;
use crate::source::{self, Diagnostic};

const FILES: [(&str, &str); 2] = [
    ("seams/environment.yaml", include_str!("starter/environment.yaml")),
    ("seams/greeting.yaml", include_str!("starter/greeting.yaml")),
];
const PROJECT_FILE: (&str, &str) = ("seamtest.toml", "# This file marks the project's root. Settings go here.\n");

#[derive(Args)]
pub struct Init {
    /// Where to write it [default: the current folder]
    folder: Option<PathBuf>,
}

impl Init {
    pub fn run(&self) -> Result<(), Refusal> {
        let folder = self.folder.clone().unwrap_or_default();
        let has_root = project_root(&source::working_directory().join(&folder)).is_some();
        let files: Vec<_> = FILES
            .into_iter()
            .chain((!has_root).then_some(PROJECT_FILE))
            .map(|(name, text)| (folder.join(name), text))
            .collect();
        if let Some((path, _)) = files.iter().find(|(path, _)| path.exists()) {
            return Err(Diagnostic::error(format!("{} exists already, so nothing was written", path.display())).into());
        }
        for (path, text) in &files {
            source::write_file(path, text).map_err(Refusal::fault)?;
            say(&format!("wrote {}\n", path.display()));
        }
        say(&format!("\nnext: seamtest run {}\n", folder.join("seams").display()));
        Ok(())
    }
}
