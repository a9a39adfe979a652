use std::sync::Arc;

use crate::judge::Judgement;
use crate::model::{Call, Summary};
use crate::run::engine::Engine;
use crate::run::evidence::{self, EvidenceBuilder};

/// The evidence of something that went wrong outside the tests.
pub fn incident_of(engine: &Engine, judgement: &Judgement, calls: &[Arc<Call>]) -> Box<Summary> {
    evidence::collect_secrets(&mut engine.secrets.borrow_mut(), calls);
    let secrets = engine.secrets.borrow();
    let evidence = EvidenceBuilder::new(&secrets, judgement.verdict());
    let calls = calls.iter().map(|call| evidence.call(call, false)).collect();
    Box::new(Summary { calls, ..evidence.judgement(judgement, None) })
}
