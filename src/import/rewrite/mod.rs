//! The formats that seamtest runs as they are. Their own readers read them, and the model is written out.

pub mod e2engine;
mod parts;
pub mod rumour;
mod step;
