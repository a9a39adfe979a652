//! A message with the source line that it is about.

use super::style::{BAD, BOLD, DIM, WARY, inert, paint};
use crate::mask::Secrets;
use crate::source::{Diagnostic, Location};

/// How much of a long line is shown on either side of the mark.
const CONTEXT_CHARS: usize = 100;

pub fn problems(problems: &[Diagnostic], secrets: &Secrets) -> String {
    let render = |problem: &Diagnostic| {
        let (style, word) = if problem.is_error() { (BAD, "error") } else { (WARY, "warning") };
        let mut text =
            format!("{}: {}\n", paint(style.bold(), word), paint(BOLD, inert(&secrets.text(&problem.message))));
        text.extend(problem.span.iter().map(|span| snippet(&secrets.location(span.location()))));
        text.extend(
            problem.help.iter().map(|help| format!("  {} {}\n", paint(BOLD, "help:"), inert(&secrets.text(help)))),
        );
        text
    };
    problems.iter().map(render).collect::<Vec<_>>().join("\n")
}

pub fn snippet(Location { file, line, column, length, text }: &Location) -> String {
    let piece = |from: usize, count: usize| {
        inert(&text.chars().skip(from).take(count).collect::<String>().replace('\t', " ")).into_owned()
    };
    let (start, length) = (column.saturating_sub(1), *length.min(&CONTEXT_CHARS));
    let skipped = start.saturating_sub(CONTEXT_CHARS);
    let (before, marked, after) =
        (piece(skipped, start - skipped), piece(start, length), piece(start + length, CONTEXT_CHARS));
    let before = if skipped > 0 { format!("…{before}") } else { before };
    let (number, width) = (line.to_string(), |text: &str| unicode_width::UnicodeWidthStr::width(text));
    let (gap, bar) = (" ".repeat(number.len()), paint(DIM, "|"));
    let marks = paint(BAD, "^".repeat(width(&marked).max(1)));
    format!(
        " {gap}{} {}:{line}:{column}\n {} {bar} {before}{marked}{after}\n {gap} {bar} {}{marks}\n",
        paint(DIM, "-->"),
        inert(file),
        paint(DIM, &number),
        " ".repeat(width(&before)),
    )
}
