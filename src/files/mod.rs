//! From users' files to a plan. `native`, `e2engine` and `rumour` are the only code that knows a format.

mod data;
mod e2engine;
mod native;
mod openapi;
mod reader;
mod recognise;
mod resource;
mod rumour;
pub mod select;
mod settings;
mod tree;

pub use native::{JSON_SCHEMA, recording};
pub use resource::{Definition, Reading, Resource, read_alone, read_stored};
pub use settings::{Settings, project_root};

#[cfg(feature = "fuzz")]
pub use {openapi::contract_in, resource::read_text};
