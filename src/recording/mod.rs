//! Writes recordings from the calls that were forwarded, and checks them against their targets.

mod drift;
mod writer;

pub use drift::DriftCheck;
pub use writer::RecordingWriter;
