//! The async runtime, and what signals do to it.

use futures_util::StreamExt;
use tokio::runtime::Builder;
use tokio::sync::watch;

use crate::process::os;
use crate::source::Diagnostic;

pub const INTERRUPTED: u8 = 130;

/// Runs `work`, which sees `true` after the first Ctrl-C or TERM. The second ends the process at once.
///
/// With one of `threads`, `work` and all tasks share it. With more, the tasks have those to themselves.
pub fn block_on<T>(threads: usize, work: impl AsyncFnOnce(watch::Receiver<bool>) -> T) -> Result<T, Diagnostic> {
    os::allow_many_connections();
    let run = || -> std::io::Result<T> {
        let runtime = match threads {
            1 => Builder::new_current_thread().enable_all().build()?,
            _ => Builder::new_multi_thread().worker_threads(threads).enable_all().build()?,
        };
        let done = runtime.block_on(async {
            let (interrupt, interrupted) = watch::channel(false);
            let mut interrupts = os::interrupts()?;
            tokio::spawn(async move {
                while interrupts.next().await.is_some() {
                    if interrupt.send_replace(true) {
                        os::kill_all();
                        std::process::exit(INTERRUPTED.into());
                    }
                }
            });
            tokio::spawn(os::collect_orphans());
            Ok(work(interrupted).await)
        });
        // A name lookup that hangs must not hold up the exit.
        runtime.shutdown_background();
        os::end_orphans();
        done
    };
    run().map_err(|cause| Diagnostic::error(format!("cannot start: {cause}")))
}
