//! Keeps the calls that a service forwarded, for its recording.

use std::sync::Arc;

use parking_lot::Mutex;

use super::mock_state::MockState;
use super::open_call::OpenCall;
use crate::model::Call;
use crate::net::Upstream;

pub enum CallRecorder {
    Off,
    Recording(Mutex<Vec<ForwardedCall>>),
    Checking(Box<Upstream>),
}

/// A forwarded call. Those with one mock state were made by one test, which will get their answers in this order.
pub struct ForwardedCall {
    pub mock_state: Arc<MockState>,
    pub call: Arc<Call>,
}

impl CallRecorder {
    pub fn take(&self) -> Vec<ForwardedCall> {
        if let Self::Recording(forwarded_calls) = self {
            std::mem::take(&mut forwarded_calls.lock())
        } else {
            Vec::new()
        }
    }

    pub(super) fn add(&self, open_call: &OpenCall) {
        if let Self::Recording(forwarded_calls) = self {
            forwarded_calls
                .lock()
                .push(ForwardedCall { mock_state: open_call.mock_state.clone(), call: open_call.call.clone() });
        }
    }
}
