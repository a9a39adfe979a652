//! What the store needs of a database. Its SQL is common to both but for the words of a dialect, with `?1` for a parameter.

use std::time::Duration;

use super::Result;
use super::dialect::SqlDialect;

#[derive(Clone, Copy)]
pub enum Cell<'a> {
    Text(Option<&'a str>),
    Number(Option<i64>),
}

/// Each column as text. NULL is empty.
pub type Row = Vec<String>;

pub trait Database: Send {
    fn dialect(&self) -> &'static SqlDialect;

    /// Gives the number of rows that it changed.
    fn execute(&self, statement: &str, cells: &[Cell]) -> Result<usize>;

    fn rows(&self, query: &str, cells: &[Cell]) -> Result<Vec<Row>>;

    /// Starts a transaction, once no other process has one.
    fn begin(&self) -> Result<()>;

    fn commit(&self) -> Result<()>;

    /// How many rows are best written by one statement.
    fn batch_size(&self) -> usize;

    /// How many migration steps have been applied.
    fn format(&self) -> Result<usize>;

    /// Comes before a transaction that changes the schema.
    fn prepare_upgrade(&self) -> Result<()>;

    fn upgrade(&self, step: &str, to_format: usize) -> Result<()>;

    /// Takes a lock that ends with this connection, however the process ends.
    fn hold(&mut self, name: &str) -> Result<()>;

    /// False if another process still holds it after `timeout`.
    fn await_release(&self, name: &str, timeout: Duration) -> Result<bool>;

    /// Gives the space of deleted rows back.
    fn compact(&self) -> Result<()>;
}

impl<'a> From<&'a str> for Cell<'a> {
    fn from(text: &'a str) -> Self {
        Self::Text(Some(text))
    }
}

impl<'a> From<&'a String> for Cell<'a> {
    fn from(text: &'a String) -> Self {
        Self::Text(Some(text))
    }
}

impl From<Option<usize>> for Cell<'_> {
    fn from(number: Option<usize>) -> Self {
        Self::Number(number.map(|number| number.try_into().unwrap_or(i64::MAX)))
    }
}

impl From<usize> for Cell<'_> {
    fn from(number: usize) -> Self {
        Some(number).into()
    }
}
