//! Process groups and signals.

mod watchdog;

use std::io::{self, PipeReader};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, ExitStatus};

use futures_util::{Stream, stream};
use nix::sys::resource::{Resource, getrlimit, setrlimit};
use nix::sys::signal::Signal;
use tokio::net::unix::pipe;
use tokio::signal::unix::{SignalKind, signal};
pub(super) use watchdog::{Group, guard};
pub use watchdog::{dismiss_watchdog, kill_all, watch};

/// Keeps the terminal's Ctrl-C from it.
pub fn set_apart(command: &mut Command) {
    command.process_group(0);
}

pub(super) fn reader(pipe: PipeReader) -> io::Result<pipe::Receiver> {
    pipe::Receiver::from_owned_fd(pipe.into())
}

/// The number and the name of the signal that killed it.
pub(super) fn signal_of(status: ExitStatus) -> Option<(i32, String)> {
    status
        .signal()
        .map(|number| (number, Signal::try_from(number).map_or(format!("signal {number}"), |it| it.to_string())))
}

/// Each Ctrl-C and TERM.
pub fn interrupts() -> io::Result<impl Stream<Item = ()> + Send + Unpin> {
    let (mut ctrl_c, mut term) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    Ok(stream::select(stream::poll_fn(move |it| ctrl_c.poll_recv(it)), stream::poll_fn(move |it| term.poll_recv(it))))
}

pub fn allow_many_connections() {
    const ENOUGH: u64 = 10_240;
    if let Ok((soft @ ..ENOUGH, hard)) = getrlimit(Resource::RLIMIT_NOFILE) {
        // With the old limit, only very many jobs run out.
        let _ = setrlimit(Resource::RLIMIT_NOFILE, hard.min(ENOUGH).max(soft), hard);
    }
}
