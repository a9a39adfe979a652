//! The async runtime, and what signals do to it.

use nix::sys::resource::{Resource, getrlimit, setrlimit};
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::watch;

use crate::process::watchdog;
use crate::source::Diagnostic;

pub const INTERRUPTED: u8 = 130;

/// Runs `work`, which sees `true` after the first Ctrl-C or TERM. The second ends the process at once.
///
/// One thread serves and sends faster than several that steal each other's work.
pub fn block_on<T>(work: impl AsyncFnOnce(watch::Receiver<bool>) -> T) -> Result<T, Diagnostic> {
    allow_many_connections();
    let run = || -> std::io::Result<T> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let done = runtime.block_on(async {
            let (interrupt, interrupted) = watch::channel(false);
            let (mut ctrl_c, mut term) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
            tokio::spawn(async move {
                while tokio::select!(it = ctrl_c.recv() => it, it = term.recv() => it).is_some() {
                    if interrupt.send_replace(true) {
                        watchdog::kill_all();
                        std::process::exit(INTERRUPTED.into());
                    }
                }
            });
            Ok(work(interrupted).await)
        });
        // A name lookup that hangs must not hold up the exit.
        runtime.shutdown_background();
        done
    };
    run().map_err(|cause| Diagnostic::error(format!("cannot start: {cause}")))
}

fn allow_many_connections() {
    const ENOUGH: u64 = 10_240;
    if let Ok((soft @ ..ENOUGH, hard)) = getrlimit(Resource::RLIMIT_NOFILE) {
        // With the old limit, only very many jobs run out.
        let _ = setrlimit(Resource::RLIMIT_NOFILE, hard.min(ENOUGH).max(soft), hard);
    }
}
