//! From users' files to tests, suites and environments. `native`, `e2engine` and `rumour` are the only code that knows a format.

pub mod data;
pub mod documents;
mod e2engine;
mod native;
pub mod openapi;
mod reader;
pub mod reading;
pub mod recognise;
pub mod resource;
pub mod rumour;
mod selectors;
mod settings;
mod step_files;
pub mod syntax;

pub use documents::{read_alone, read_stored};
pub use native::{JSON_SCHEMA, METHODS, approval, recording, variant};
pub use reading::Reading;
pub use resource::{Definition, Resource};
pub use settings::{Settings, project_root};

#[cfg(feature = "fuzz")]
pub use {documents::read_text, openapi::contract_in};
