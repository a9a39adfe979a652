use std::sync::Arc;

use crate::model::Environment;
use crate::source::Diagnostic;

/// What is wrong with an environment, or with one test in it.
pub struct Problem {
    pub environment: Arc<Environment>,
    /// The test's place in the selection.
    pub place: Option<usize>,
    pub diagnostic: Diagnostic,
}
