//! seamtest tests a service at its seams. The library exists for the binary alone, and has no public API.

mod bench;
mod cli;
mod contract;
mod drivers;
mod environment;
mod formats;
#[cfg(feature = "fuzz")]
pub mod fuzz;
mod history;
mod import;
mod invocation;
mod judge;
mod limits;
mod markup;
mod mask;
mod message;
mod model;
mod net;
mod pattern;
mod process;
mod record;
mod recording;
mod report;
mod run;
mod schema;
mod seam;
mod select;
mod source;
mod store;
mod sweep;
mod template;
mod ui;
mod validate;
mod value;

pub use cli::main;

/// Property tests take the same cases on every run.
#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    proptest::test_runner::Config { rng_seed, failure_persistence: None, cases: 1000, ..Default::default() }
}
