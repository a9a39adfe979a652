//! A script's exit code is that of its last command, so the failure of an earlier line is lost.

use crate::model::CommandLine;
use crate::source::Diagnostic;

/// The first words of lines that steer the script, or that do not fail.
const HARMLESS: &str = "if then elif else fi for while until do done case esac { } ( ) ;; : true echo printf export \
    unset set trap umask sleep exit exec";

pub fn unseen_failure(command: &CommandLine) -> Option<Diagnostic> {
    let CommandLine::Shell(template) = command else { return None };
    let script = template.to_string();
    let commands = commands_in(&script);
    let unguarded = commands.split_last()?.1.iter().take_while(|command| !stops_at_failures(command));
    let first = unguarded.into_iter().find(|command| can_fail_unseen(command))?;
    let line = template.span.narrowed_to(first.lines().next().unwrap_or_default());
    let problem = line.error("if this line fails, the script goes on, and can still exit with 0");
    Some(problem.help("start the script with `set -e`, or join its lines with `&&`").into_warning())
}

fn stops_at_failures(command: &str) -> bool {
    let is_the_option = |word: &str| word == "errexit" || word.starts_with('-') && word.contains('e');
    command.starts_with("set ") && command.split([' ', ';']).any(is_the_option)
}

fn can_fail_unseen(command: &str) -> bool {
    let word = command.split([' ', ';']).next().unwrap_or_default();
    let is_plain_assignment = word.contains('=') && !command.contains("$(") && !command.contains('`');
    let is_handled = command.contains("||") || command.ends_with(['&', '{']) || command.ends_with(";;");
    !(HARMLESS.split_whitespace().any(|harmless| harmless == word) || is_plain_assignment || is_handled)
}

/// The script's lines, of which those that belong together are one. Comments and here-documents are left out.
fn commands_in(script: &str) -> Vec<String> {
    let mut commands = Vec::new();
    let mut unfinished = String::new();
    let mut lines = script.lines().map(str::trim);
    while let Some(line) = lines.next() {
        if line.is_empty() || line.starts_with('#') {
            continue;
        }
        unfinished.push_str(line);
        if let Some((_, marker)) = line.split_once("<<") {
            let end =
                marker.trim_start_matches(['-', ' ']).split(' ').next().unwrap_or_default().trim_matches(['"', '\'']);
            lines.find(|line| *line == end);
        }
        if line.ends_with(['\\', '|']) || line.ends_with("&&") || crate::template::open_quote(&unfinished).is_some() {
            unfinished.push('\n');
        } else {
            commands.push(std::mem::take(&mut unfinished));
        }
    }
    commands.extend(Some(unfinished).filter(|rest| !rest.is_empty()));
    commands
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::source::Span;
    use crate::template::Template;

    fn is_warned_of(script: &str) -> bool {
        unseen_failure(&CommandLine::Shell(Template::literal(script, &Span::of_argument(script)))).is_some()
    }

    #[test]
    fn only_a_line_that_can_fail_unseen_is_warned_of() {
        for script in ["false\ntrue\n", "id=$(login)\necho $id", "if true; then\n  grep a b\nfi\nls", "ls\nset -e\nls"]
        {
            assert!(is_warned_of(script), "{script}");
        }
        for script in [
            "false\n",
            "# first\nset -eu\nfalse\ntrue",
            "false &&\ntrue",
            "curl \\\n  url |\n  jq .",
            "false || exit 1\ntrue",
            "python3 -c '\nfirst()\nsecond()\n'",
            "cat <<'END'\nfirst\nsecond\nEND",
            "name=value\necho $name\nserver &\nls",
        ] {
            assert!(!is_warned_of(script), "{script}");
        }
    }
}
