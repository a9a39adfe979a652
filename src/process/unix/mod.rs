//! Process groups and signals.

mod orphans;
mod watchdog;

use std::io::{self, PipeReader};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, ExitStatus};

use futures_util::{Stream, stream};
use nix::sys::resource::{Resource, getrlimit, setrlimit};
use nix::sys::signal::Signal;
pub use orphans::{collect_orphans, end_orphans};
use tokio::net::unix::pipe;
use tokio::signal::unix::{SignalKind, signal};
pub(super) use watchdog::Group;
pub use watchdog::{dismiss_watchdog, kill_all, watch};

/// Must come before `command` is started, so that nothing that it starts outlives this process.
pub(super) fn guard(command: &mut Command) -> io::Result<()> {
    orphans::adopt();
    watchdog::guard(command)
}

/// Keeps the terminal's Ctrl-C from it.
pub fn set_apart(command: &mut Command) {
    command.process_group(0);
}

pub(super) fn reader(pipe: PipeReader) -> io::Result<pipe::Receiver> {
    pipe::Receiver::from_owned_fd(pipe.into())
}

/// The number and the name of the signal that killed it.
pub(super) fn signal_of(status: ExitStatus) -> Option<(i32, String)> {
    status.signal().map(|number| {
        (number, Signal::try_from(number).map_or(format!("signal {number}"), |signal| signal.to_string()))
    })
}

/// Each Ctrl-C and TERM.
pub fn interrupts() -> io::Result<impl Stream<Item = ()> + Send + Unpin> {
    let mut ctrl_c = signal(SignalKind::interrupt())?;
    let mut term = signal(SignalKind::terminate())?;
    Ok(stream::select(
        stream::poll_fn(move |context| ctrl_c.poll_recv(context)),
        stream::poll_fn(move |context| term.poll_recv(context)),
    ))
}

pub fn allow_many_connections() {
    const ENOUGH: u64 = 10_240;
    if let Ok((soft @ ..ENOUGH, hard)) = getrlimit(Resource::RLIMIT_NOFILE) {
        // With the old limit, only very many jobs run out.
        let _ = setrlimit(Resource::RLIMIT_NOFILE, hard.min(ENOUGH).max(soft), hard);
    }
}
