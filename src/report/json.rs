//! `--json`: one suite execution.

use std::io::{self, Write};
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::compat::rumour_keys;
use crate::limits;
use crate::model::{Plan, SuiteExecution};
use crate::source::{Diagnostic, Source, shown};
use crate::value::Value;

/// Goes up only when a key changes its meaning or goes.
const FORMAT: u32 = 1;

#[derive(Serialize)]
struct Report<'a, T> {
    format: u32,
    #[serde(flatten)]
    content: &'a T,
    #[serde(flatten)]
    rumour: Option<Value>,
}

/// With the `rumour_plan` that the run was made from, it has Rumour's keys too.
pub fn json(run: &SuiteExecution, rumour_plan: Option<&Plan>, out: &mut dyn Write) -> io::Result<()> {
    let report = Report { format: FORMAT, content: run, rumour: rumour_plan.map(|plan| rumour_keys(run, plan)) };
    serde_json::to_writer_pretty(&mut *out, &report)?;
    writeln!(out)
}

/// What [`json`] wrote.
pub fn read_json(path: &Path) -> Result<SuiteExecution, Diagnostic> {
    #[derive(Deserialize)]
    struct Version {
        format: u32,
    }
    let source = Source::read(path, &limits::REPORT_SIZE)?;
    let unfit = |cause: serde_json::Error| {
        let problem = Diagnostic::error(format!("{} is not the JSON of a run: {cause}", shown(path)));
        if source.text.is_empty() { problem.help("a run that is killed leaves an empty file") } else { problem }
    };
    match serde_json::from_str::<Version>(&source.text).map_err(unfit)?.format {
        FORMAT => serde_json::from_str(&source.text).map_err(unfit),
        other => {
            Err(Diagnostic::error(format!("{} has the format {other}, which is that of a newer seamtest", shown(path))))
        }
    }
}

pub fn versioned(content: &impl Serialize) -> String {
    serde_json::to_string_pretty(&Report { format: FORMAT, content, rumour: None }).unwrap_or_default() + "\n"
}
