//! Executions and problems as people and other tools read them.

pub mod annotations;
mod compat;
mod contrast;
mod details;
mod graph;
pub mod html;
mod json;
mod junit;
pub mod load;
mod period;
mod problems;
mod style;
pub mod sweep;
mod table;
mod terminal;

pub use details::{call_line, contrasted, incident, test as test_in_full};
pub use graph::{dry_run, mermaid};
pub use json::{json, read_json, versioned};
pub use junit::junit;
pub use problems::problems;
pub use style::{BAD, BOLD, DIM, GOOD, counted, inert, paint, precise_time, short_id, time};
pub use table::table;
pub use terminal::{Detail, Terminal};
