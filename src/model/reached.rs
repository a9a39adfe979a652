use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

/// A mark that all copies of a fixture or a method share.
#[derive(Clone, Debug, Default)]
pub struct Reached(Arc<AtomicBool>);

impl Reached {
    pub fn set(&self) {
        self.0.store(true, Ordering::Relaxed);
    }

    pub fn is_set(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }
}
