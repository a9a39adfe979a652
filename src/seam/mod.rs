//! What the listener of one service knows.

use std::sync::{Arc, OnceLock};

use super::MockState;
use super::fixtures::Fixtures;
use super::recorder::CallRecorder;
use super::router::CallRouter;
use crate::contract::Contract;
use crate::model::Reached;
use crate::net::{Client, Upstream};
use crate::schema::Schema;

pub(super) struct Seam {
    pub id: Arc<str>,
    /// Among its environment's services.
    pub place: usize,
    pub is_grpc: bool,
    pub trusts_tags: bool,
    /// Where calls go that no fixture answers.
    pub upstream: Option<Upstream>,
    pub recorder: CallRecorder,
    /// How to add a call to its recording.
    pub remedy: Option<Arc<str>>,
    pub contract: Option<Arc<Contract>>,
    /// Unset until a schema that comes by reflection is there.
    pub mock: OnceLock<Mock>,
    pub router: Arc<CallRouter>,
    pub client: Arc<Client>,
    /// For the calls that are no test's.
    pub common_mock_state: Arc<MockState>,
}

pub(super) struct Mock {
    pub schema: Option<Schema>,
    pub fixtures: Fixtures,
    /// By path.
    pub reached: Vec<(String, Reached)>,
}
