//! The vocabulary that every format is read into and every report is written from.

mod action;
mod call;
mod checks;
mod coverage;
mod deviation;
mod environment;
mod event;
mod evidence;
mod execution;
mod fixture;
mod hosts;
mod load;
mod merge;
mod nesting;
mod operation;
mod parts;
mod plan;
mod protocol;
mod reached;
mod shard;
mod split;
mod spool;
mod step;
mod sweep;
mod test;
mod verdict;
mod walk;

use sha2::{Digest, Sha256};

pub use action::{
    Action, ActionStep, Auth, DirectAction, DirectOrder, ExecAction, GrpcAction, HttpAction, MessageToPublish,
    SocketAction, Url,
};
pub use call::{Call, CallOutcome, MockError, NearMiss, Strays, Tag};
pub use checks::{CallCheck, CallChecks, Capture, Certainty};
pub use coverage::Coverage;
pub use deviation::{DeviationKind, DeviationRecord, DifferenceRecord};
pub use environment::{
    Attribution, Environment, Isolation, Launch, PROXY, Probe, Process, ProcessAddress, Recording, Recordings, Service,
    TEMP_DIR, Target,
};
pub use event::{Event, Revision};
pub use evidence::{
    CallRecord, Exchange, LogExcerpt, MessageByProtocol, MessageRecord, StepRecord, Summary, from_record,
};
pub use execution::{
    Attempt, Checkout, Counts, SeriesKey, SuiteExecution, SuiteSummary, TestExecution, Totals, UNSET, elapsed,
};
pub use fixture::{Fault, Fixture, Reply, STATE_PREFIX};
pub use hosts::HostPattern;
pub use load::{Bucket, Cause, Latency, LoadReport, StepThroughput, ThresholdResult, Throughput, TimeSlice, Warmup};
pub use nesting::{Nesting, NestingKind};
pub use operation::{CallOperation, Effect, without_ids};
pub use parts::{
    CommandLine, Content, EventToSend, FilePath, GraphqlRequest, Interval, Pairs, Part, Proto, ProtoSource, TlsSpec,
};
pub use plan::{Case, Plan, SuiteMembers};
pub use protocol::{Protocol, ProtocolName};
pub use reached::Reached;
pub use shard::{Shard, id_of_run};
pub use spool::{KeptSummary, Spool};
pub use step::{
    Control, ControlStep, EachLoop, GroupUse, ProcessOrder, Step, StepGroup, StopSignal, Together, WhileLoop,
};
pub use sweep::{SweepFault, SweepReport, TrialKey, TrialOutcome, TrialRecord};
pub use test::{REPLY, Test};
pub use verdict::Verdict;
pub use walk::StepWalk;

use crate::source::Span;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    Environment,
    Test,
    TestSuite,
    Steps,
}

impl Kind {
    /// Those that the store keeps.
    pub const ALL: [Self; 3] = [Self::Environment, Self::Test, Self::TestSuite];

    pub fn name(self) -> &'static str {
        match self {
            Self::Environment => "Environment",
            Self::Test => "Test",
            Self::TestSuite => "TestSuite",
            Self::Steps => "Steps",
        }
    }

    pub fn noun(self) -> String {
        self.name().to_lowercase()
    }
}

#[derive(Clone, Debug, Default)]
pub struct Identity {
    pub id: String,
    pub name: String,
}

impl Identity {
    /// The id depends on the kind and the name alone, so order and history survive edits and moves.
    pub fn of(kind: Kind, name: impl Into<String>) -> Self {
        let name = name.into();
        Self {
            id: in_hex(Sha256::new().chain_update(kind.name()).chain_update([0]).chain_update(&name).finalize().into()),
            name,
        }
    }
}

/// 64 hex digits. The first 12, which tables show, never read as a decimal number.
pub fn new_id() -> String {
    loop {
        let id = in_hex(Sha256::digest(uuid::Uuid::new_v4()).into());
        if !id[..12].bytes().all(|digit| digit.is_ascii_digit()) {
            return id;
        }
    }
}

/// A tag that is no execution's id, and so need be unique only within its run.
pub fn new_tag() -> String {
    let mut bytes = [0; 32];
    fastrand::fill(&mut bytes);
    in_hex(bytes)
}

/// Several times faster than `hex::encode`, which adds one character at a time.
fn in_hex(bytes: [u8; 32]) -> String {
    let mut digits = [0; 64];
    // The lengths fit.
    let _ = hex::encode_to_slice(bytes, &mut digits);
    str::from_utf8(&digits).unwrap_or_default().to_owned()
}

/// A name that refers to something declared elsewhere.
#[derive(Clone, Debug)]
pub struct Reference {
    pub name: String,
    pub span: Span,
}
