//! What the tests did not reach.

use serde::{Deserialize, Serialize};

/// The operations, methods or fixtures of one service or process.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Coverage {
    pub environment_name: String,
    pub id: String,
    /// `operation`, `method` or `fixture`.
    pub of: String,
    pub reached: Vec<String>,
    pub unreached: Vec<String>,
}

impl Coverage {
    pub fn total(&self) -> usize {
        self.reached.len() + self.unreached.len()
    }
}
