//! Keeps the calls that a service forwarded, for its recording.

use std::sync::{Arc, Mutex};

use super::open_call::OpenCall;
use super::{MockState, locked};
use crate::model::Call;
use crate::net::Upstream;

pub(super) enum CallRecorder {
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
    pub fn add(&self, open_call: &OpenCall) {
        if let Self::Recording(forwarded_calls) = self {
            locked(forwarded_calls)
                .push(ForwardedCall { mock_state: open_call.mock_state.clone(), call: open_call.call.clone() });
        }
    }
}
