//! Splits a shell script into commands and words. The crates for this know no `$'...'`, which browsers write.

use std::iter::Peekable;
use std::str::Chars;

use itertools::Itertools;

use super::seen::AROUND_VARIABLE;

#[derive(Default)]
pub struct ShellCommand {
    pub line: usize,
    pub words: Vec<String>,
    /// Whether only a shell could work out a part of it, such as `$(date)`.
    pub is_computed: bool,
}

struct Splitter<'a> {
    rest: Peekable<Chars<'a>>,
    line: usize,
    command: ShellCommand,
    word: Option<String>,
}

/// The error is the line of a quote that is never closed.
pub fn commands_in(script: &str) -> Result<Vec<ShellCommand>, usize> {
    let script = script.replace("\r\n", "\n") + "\n";
    let mut splitter =
        Splitter { rest: script.chars().peekable(), line: 1, command: ShellCommand::default(), word: None };
    let mut commands = Vec::new();
    while let Some(letter) = splitter.next() {
        let line = splitter.line;
        match letter {
            '#' if splitter.word.is_none() => splitter.rest.peeking_take_while(|next| *next != '\n').for_each(drop),
            ' ' | '\t' => splitter.end_word(),
            '\n' | ';' | '&' | '|' => {
                splitter.end_word();
                commands.push(std::mem::take(&mut splitter.command));
            }
            _ => splitter.add(letter).ok_or(line)?,
        }
    }
    Ok(commands.into_iter().filter(|command| !command.words.is_empty()).collect())
}

impl Splitter<'_> {
    fn next(&mut self) -> Option<char> {
        self.rest.next().inspect(|letter| self.line += usize::from(*letter == '\n'))
    }

    fn end_word(&mut self) {
        self.command.words.extend(self.word.take());
    }

    /// Reads the piece of a word that starts with `first`.
    fn add(&mut self, first: char) -> Option<()> {
        if self.command.words.is_empty() && self.word.is_none() {
            self.command.line = self.line;
        }
        let piece = match first {
            '\\' => match self.next()? {
                '\n' => return Some(()),
                escaped => escaped.to_string(),
            },
            '\'' => self.until('\'', |_, letter| Some(letter.to_string()))?,
            '$' if self.rest.next_if_eq(&'\'').is_some() => self.until('\'', Self::with_escapes)?,
            '"' => self.until('"', Self::in_double_quotes)?,
            other => self.expanded(other),
        };
        self.word.get_or_insert_default().push_str(&piece);
        Some(())
    }

    fn until(&mut self, quote: char, read: fn(&mut Self, char) -> Option<String>) -> Option<String> {
        let mut text = String::new();
        loop {
            match self.next()? {
                letter if letter == quote => return Some(text),
                letter => text += &read(self, letter)?,
            }
        }
    }

    fn in_double_quotes(&mut self, letter: char) -> Option<String> {
        if letter != '\\' {
            return Some(self.expanded(letter));
        }
        Some(match self.next()? {
            '\n' => String::new(),
            escaped @ ('"' | '\\' | '$' | '`') => escaped.to_string(),
            other => format!("\\{other}"),
        })
    }

    fn with_escapes(&mut self, letter: char) -> Option<String> {
        let meant = match (letter == '\\').then(|| self.next()) {
            None => letter,
            Some(Some('n')) => '\n',
            Some(Some('r')) => '\r',
            Some(Some('t')) => '\t',
            Some(Some(kind @ ('x' | 'u'))) => {
                let digits: String = self
                    .rest
                    .peeking_take_while(char::is_ascii_hexdigit)
                    .take(if kind == 'x' { 2 } else { 4 })
                    .collect();
                u32::from_str_radix(&digits, 16).ok().and_then(char::from_u32).unwrap_or(char::REPLACEMENT_CHARACTER)
            }
            Some(other) => other?,
        };
        Some(meant.to_string())
    }

    fn expanded(&mut self, letter: char) -> String {
        self.command.is_computed |= letter == '`' || letter == '$' && self.rest.peek() == Some(&'(');
        if letter != '$' {
            return letter.to_string();
        }
        let has_braces = self.rest.next_if_eq(&'{').is_some();
        let name: String = self.rest.peeking_take_while(|next| next.is_ascii_alphanumeric() || *next == '_').collect();
        self.command.is_computed |= has_braces && self.rest.next_if_eq(&'}').is_none();
        if name.is_empty() { "$".to_owned() } else { format!("{0}{name}{0}", *AROUND_VARIABLE) }
    }
}
