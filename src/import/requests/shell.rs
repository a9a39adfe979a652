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
            '$' if self.rest.next_if_eq(&'\'').is_some() => self.with_escapes()?,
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

    /// The rest of a `$'...'`, whose escapes can spell the bytes of one character.
    fn with_escapes(&mut self) -> Option<String> {
        let mut bytes = Vec::new();
        loop {
            match self.next()? {
                '\'' => break,
                '\\' => bytes.extend(self.escape()?),
                letter => bytes.extend(letter.to_string().bytes()),
            }
        }
        self.command.is_computed |= str::from_utf8(&bytes).is_err();
        Some(String::from_utf8_lossy(&bytes).into_owned())
    }

    fn escape(&mut self) -> Option<Vec<u8>> {
        if self.rest.peek()?.is_digit(8) {
            return Some(vec![self.number(8, 3) as u8]);
        }
        let letter = self.next()?;
        let named = "abefnrtv".chars().zip([7, 8, 27, 12, b'\n', b'\r', b'\t', 11]).find(|(name, _)| *name == letter);
        Some(match letter {
            _ if let Some((_, byte)) = named => vec![byte],
            'x' => vec![self.number(16, 2) as u8],
            'u' | 'U' => {
                let code = self.number(16, if letter == 'u' { 4 } else { 8 });
                char::from_u32(code).unwrap_or(char::REPLACEMENT_CHARACTER).to_string().into()
            }
            '\\' | '\'' | '"' | '?' => letter.to_string().into(),
            other => format!("\\{other}").into(),
        })
    }

    fn number(&mut self, base: u32, most_digits: usize) -> u32 {
        let digits = self.rest.peeking_take_while(|next| next.is_digit(base)).take(most_digits);
        digits.filter_map(|digit| digit.to_digit(base)).fold(0, |number, digit| number * base + digit)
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
