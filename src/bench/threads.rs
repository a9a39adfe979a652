//! Runs a share of the load on each of several threads.

use std::io;
use std::time::Duration;

use crate::run::Engine;

/// Each thread has a runtime and an engine of its own. This one calls `meanwhile` at each `interval` until they have ended.
pub fn on_each<T: Send>(
    count: usize,
    engine: &Engine,
    work: impl AsyncFn(&Engine, usize) -> T + Sync,
    interval: Duration,
    meanwhile: impl Fn(),
) -> io::Result<Vec<T>> {
    // All are built first, since the threads wait for each other.
    let runtimes: Vec<_> = (0..count)
        .map(|_| tokio::runtime::Builder::new_current_thread().enable_all().build())
        .collect::<Result<_, _>>()?;
    let (ended, results) = std::sync::mpsc::channel();
    Ok(std::thread::scope(|scope| {
        for (number, runtime) in runtimes.into_iter().enumerate() {
            let (new_engine, work, ended) = (engine.for_another_thread(), &work, ended.clone());
            scope.spawn(move || {
                let result = runtime.block_on(work(&new_engine(), number));
                runtime.shutdown_background();
                ended.send(result).ok()
            });
        }
        drop(ended);
        let mut all = Vec::new();
        loop {
            match results.recv_timeout(interval) {
                Ok(result) => all.push(result),
                Err(std::sync::mpsc::RecvTimeoutError::Timeout) => meanwhile(),
                Err(std::sync::mpsc::RecvTimeoutError::Disconnected) => return all,
            }
        }
    }))
}
