//! The bounds on what seamtest reads and keeps. They are set once, from `seamtest.toml`, before any work starts.

use std::fmt;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

const MIB: usize = 1 << 20;

pub static FILE_SIZE: Limit = Limit::size("max_file_size", 16 * MIB);
/// Of a data file or a recording.
pub static DATA_SIZE: Limit = Limit::size("max_data_size", 128 * MIB);
/// Of a shard's JSON that is to be merged.
pub static REPORT_SIZE: Limit = Limit::size("max_report_size", 1024 * MIB);
/// Readers recurse, and the YAML parser stops at 255.
pub static DEPTH: Limit = Limit { most: 250, ..Limit::count("max_depth", 128) };
pub static NODES: Limit = Limit::count("max_nodes", 1_000_000);
pub static TESTS: Limit = Limit::count("max_resolved_tests", 100_000);
/// Of a CSV file. A spreadsheet has as many.
pub static COLUMNS: Limit = Limit::count("max_columns", 16_384);
/// Of a body that is matched, after decompression.
pub static BODY_SIZE: Limit = Limit::size("max_body_size", 16 * MIB);
pub static KEPT_OF_PASS: Limit = Limit::size("kept_body_of_pass", 64 << 10);
pub static KEPT_OF_FAILURE: Limit = Limit::size("kept_body_of_failure", MIB);
/// Of one test. A pattern for a count is tried on every number up to it.
pub static CALLS: Limit = Limit { most: 10_000_000, ..Limit::count("max_calls", 10_000) };
pub static CALLS_SIZE: Limit = Limit::size("max_calls_size", 64 * MIB);
/// Those that wait to be shown by `up`.
pub static KEPT_CALLS: Limit = Limit::count("kept_calls", 10_000);
pub static KEPT_STRAYS: Limit = Limit::count("kept_strays", 1000);
pub static KEPT_LOG: Limit = Limit::size("kept_log", MIB);
/// From TERM to KILL.
pub static STOP_TIMEOUT: Limit = Limit { unit: Unit::Milliseconds, ..Limit::count("stop_timeout", 5000) };

pub static ALL: [&Limit; 16] = [
    &FILE_SIZE,
    &DATA_SIZE,
    &REPORT_SIZE,
    &DEPTH,
    &NODES,
    &TESTS,
    &COLUMNS,
    &BODY_SIZE,
    &KEPT_OF_PASS,
    &KEPT_OF_FAILURE,
    &CALLS,
    &CALLS_SIZE,
    &KEPT_CALLS,
    &KEPT_STRAYS,
    &KEPT_LOG,
    &STOP_TIMEOUT,
];

pub struct Limit {
    pub setting: &'static str,
    pub unit: Unit,
    /// The highest value that it can be given.
    pub most: usize,
    value: AtomicUsize,
}

#[derive(Clone, Copy)]
pub enum Unit {
    Count,
    Bytes,
    Milliseconds,
}

impl Limit {
    const fn count(setting: &'static str, usual: usize) -> Self {
        Self { setting, unit: Unit::Count, most: u32::MAX as usize, value: AtomicUsize::new(usual) }
    }

    /// A place in a file has 32 bits, and UTF-16 can grow by half when it is decoded.
    const fn size(setting: &'static str, usual: usize) -> Self {
        Self { unit: Unit::Bytes, most: 2048 * MIB, ..Self::count(setting, usual) }
    }

    pub fn get(&self) -> usize {
        self.value.load(Ordering::Relaxed)
    }

    pub fn duration(&self) -> Duration {
        Duration::from_millis(self.get() as u64)
    }

    pub fn set(&self, value: usize) {
        self.value.store(value, Ordering::Relaxed);
    }
}

/// Its value and its name, for the message of a refusal.
impl fmt::Display for Limit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.unit {
            Unit::Count => self.get().fmt(f),
            Unit::Bytes => bytesize::ByteSize(self.get() as u64).fmt(f),
            Unit::Milliseconds => write!(f, "{:?}", self.duration()),
        }?;
        write!(f, " (`{}` in seamtest.toml)", self.setting)
    }
}
