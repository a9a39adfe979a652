use tokio::sync::watch;

/// Holds one of several requests back until each has its connection, so that all are written at the same moment.
///
/// One that is dropped, as after a connection that failed, holds no other back.
pub struct Gate {
    /// A request is ready once it has dropped its receiver.
    unready: watch::Receiver<()>,
    all: watch::Sender<()>,
}

impl Gate {
    pub fn for_all(requests: usize) -> Vec<Self> {
        let (all, unready) = watch::channel(());
        (0..requests).map(|_| Self { unready: unready.clone(), all: all.clone() }).collect()
    }

    pub async fn pass(self) {
        drop(self.unready);
        self.all.closed().await;
    }
}
