//! From users' files to a plan. `native`, `e2engine` and `rumour` are the only code that knows a format.

mod data;
mod documents;
mod e2engine;
mod native;
mod openapi;
mod reader;
mod reading;
mod recognise;
mod resource;
mod rumour;
pub mod select;
mod selectors;
mod settings;
mod tree;

pub use documents::{read_alone, read_stored};
pub use native::{JSON_SCHEMA, recording};
pub use reading::Reading;
pub use resource::{Definition, Resource};
pub use settings::{Settings, project_root};

#[cfg(feature = "fuzz")]
pub use {documents::read_text, openapi::contract_in};
