//! Descendants that have left their process group, such as daemons.
//!
//! On Linux this process adopts each one whose parent ends, so that none can hide, and can end them all after a run.

use std::time::{Duration, Instant};

use nix::sys::signal::{Signal, kill};
use nix::sys::wait::{WaitPidFlag, waitpid};
use nix::unistd::Pid;
use tokio::signal::unix::{SignalKind, signal};

use super::watchdog;
use crate::limits;

/// A process that is no child yet sends no signal at its end, so the list is read again.
const PAUSE: Duration = Duration::from_millis(2);

/// Must come before the first process is started.
pub(super) fn adopt() {
    // Where this fails, only the process groups are ended.
    #[cfg(target_os = "linux")]
    let _ = nix::sys::prctl::set_child_subreaper(true);
}

/// Collects each orphan that ends, since it would look alive to a script that waits for it.
pub async fn collect_orphans() {
    let Ok(mut child_ended) = signal(SignalKind::child()) else { return };
    while child_ended.recv().await.is_some() {
        collect_ended();
    }
}

/// Asks the orphans to end, and kills those that have not after `stop_timeout`.
pub fn end_orphans() {
    let patience = limits::STOP_TIMEOUT.duration();
    let started = Instant::now();
    let mut asked = Vec::new();
    // One that cannot be killed, as in a read from a dead disk, must not hold up the exit for good.
    while let orphans @ [_, ..] = collect_ended().as_slice()
        && started.elapsed() < patience + Duration::from_secs(1)
    {
        for &orphan in orphans {
            if started.elapsed() > patience {
                let _ = kill(orphan, Signal::SIGKILL);
            } else if !asked.contains(&orphan) {
                let _ = kill(orphan, Signal::SIGTERM);
                asked.push(orphan);
            }
        }
        std::thread::sleep(PAUSE);
    }
}

/// Gives those that still run.
fn collect_ended() -> Vec<Pid> {
    loop {
        let listed = orphans();
        let mut running = Vec::new();
        for &orphan in &listed {
            if waitpid(orphan, Some(WaitPidFlag::WNOHANG)).is_ok_and(|status| status.pid().is_none()) {
                running.push(orphan);
            }
        }
        // One that has ended may have left children of its own since the list was read.
        if running.len() == listed.len() {
            return running;
        }
    }
}

/// The children that nothing else waits for. The system gives them to the main thread.
fn orphans() -> Vec<Pid> {
    if !watchdog::has_started_a_process() {
        return Vec::new();
    }
    let children =
        std::fs::read_to_string(format!("/proc/self/task/{}/children", std::process::id())).unwrap_or_default();
    let ids = children.split_whitespace().filter_map(|id| id.parse().ok());
    ids.filter(|&id| !watchdog::is_waited_for(id)).map(Pid::from_raw).collect()
}
