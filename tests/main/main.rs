//! Tests of the real binary, as a user runs it.

#![expect(clippy::unwrap_used, reason = "a panic is how a test fails")]

mod backends;
mod bench;
mod cases;
mod compat;
mod contracts;
mod crashes;
mod differences;
mod docs;
mod encodings;
mod evidence;
mod examples;
mod growth;
mod hosts;
mod layering;
mod lifecycle;
mod limits;
mod listeners;
mod postgresql;
mod protos;
mod proxy;
mod record;
mod recordings;
mod scale;
mod shards;
mod store_paths;
mod stored;
mod support;
mod wire;
