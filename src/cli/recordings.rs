use clap::{Args, ValueEnum};

use crate::model::Recordings;

#[derive(Args)]
pub struct Updating {
    /// Forward the calls that a recording lacks, and add them; with =all, write each recording afresh
    #[arg(long, value_name = "WHICH", num_args = 0..=1, require_equals = true, default_missing_value = "missing")]
    #[arg(help_heading = "Recordings")]
    update_recordings: Option<Which>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Which {
    Missing,
    All,
}

impl Updating {
    pub fn recordings(&self) -> Recordings {
        match self.update_recordings {
            None => Recordings::Replay,
            Some(Which::Missing) => Recordings::Add,
            Some(Which::All) => Recordings::Rewrite,
        }
    }
}

/// `seamtest WORDS --update-recordings`, as a shell would take it.
pub fn record_command(words: impl IntoIterator<Item = String>) -> String {
    command_line(words) + " --update-recordings"
}

/// `seamtest WORDS`, as a shell would take it.
pub fn command_line(words: impl IntoIterator<Item = String>) -> String {
    let is_plain = |word: &str| word.chars().all(|letter| letter.is_alphanumeric() || "_-./".contains(letter));
    let quoted = |word: String| if is_plain(&word) { word } else { format!("'{}'", word.replace('\'', r"'\''")) };
    format!("seamtest {}", words.into_iter().map(quoted).collect::<Vec<_>>().join(" "))
}
