//! Tests of the real binary, as a user runs it.

#![expect(clippy::unwrap_used, reason = "a panic is how a test fails")]

mod bench;
mod cases;
mod docs;
mod evidence;
mod examples;
mod layering;
mod lifecycle;
mod proxy;
mod recordings;
mod scale;
mod stored;
mod support;
