//! The commands, flags and exit codes that scripts written for E2Engine and Rumour use.

pub mod check;
pub mod create;
pub mod delete;
pub mod exit_codes;
pub mod get;
pub mod run_stored;
pub mod unsupported;
