use std::path::PathBuf;

use clap::Args;

use super::output::say;
use super::{CommandResult, Exit};
use crate::import::{self, ForeignFormat, Imported};
use crate::report::{counted, inert};
use crate::source::shown;

#[derive(Args)]
#[command(after_help = "Exit codes: 0 all was converted, 1 something was left out, 2 nothing was written.")]
pub struct Import {
    /// Files or folders of another tool
    #[arg(value_name = "SOURCE", required = true)]
    sources: Vec<PathBuf>,
    /// The folder to write, which must be new or empty
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// Their format [default: told from their content]
    #[arg(long, value_name = "FORMAT")]
    from: Option<ForeignFormat>,
}

impl Import {
    pub fn run(&self) -> CommandResult {
        let Imported { files, noun, converted, left_out, notes } =
            import::convert(&self.sources, self.from, &self.out)?;
        import::write(&self.out, &files)?;
        for (label, remarks) in [("note", &notes), ("left out", &left_out)] {
            for remark in remarks {
                say(&format!("{label}: {}\n", inert(remark)));
            }
        }
        say(&format!(
            "wrote {}: {} converted, {} left out\n",
            shown(&self.out),
            counted(converted, noun),
            left_out.len()
        ));
        Ok(if left_out.is_empty() { Exit::Passed } else { Exit::Failed })
    }
}
