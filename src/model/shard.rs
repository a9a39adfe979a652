use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

/// One of the parts of a selection that several processes run.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Shard {
    /// From 1.
    pub index: usize,
    pub count: usize,
    /// What `--run-id` said. Shards with the same one are one execution.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub run_id: Option<String>,
    /// Tells this process's execution from that of a rerun of the shard.
    pub attempt: String,
    /// A digest of the whole selection, on which all shards must agree.
    pub selection: String,
    /// Of the whole selection.
    pub tests_count: usize,
}

/// The id of the execution that `--run-id` names.
pub fn id_of_run(run_id: &str) -> String {
    hex::encode(Sha256::new().chain_update("run\0").chain_update(run_id).finalize())
}
