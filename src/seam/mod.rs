//! The place between a service and one of its dependencies. Every call passes here: it is given to a test, recorded, and
//! met by fixtures and faults. A driver brings the calls, and carries out what was decided.

mod call_log;
mod decide;
mod driver;
mod fixtures;
mod mock_state;
mod open_call;
mod recorder;
mod reply;
mod router;
mod state;
mod tag;
mod watch;

pub use call_log::CallLog;
pub use decide::{Candidates, Decision, Responder};
pub use driver::{BrokeOff, Driver, Endpoint, Piece, PreparedReply, Refusal};
pub use fixtures::{BoundFixture, Fixtures};
pub use mock_state::MockState;
pub use open_call::OpenCall;
pub use recorder::{CallRecorder, ForwardedCall};
pub use router::CallRouter;
pub use state::{Mock, OwnMark, Seam, mark_as_own};
pub use tag::traceparent;
pub use watch::{CallWatch, FaultPlan, WatchedCall};
