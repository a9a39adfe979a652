//! A job object that holds this process and all below it, and ends them when this one has gone.

use std::io::{self, PipeReader};
use std::os::windows::io::OwnedHandle;
use std::os::windows::process::CommandExt;
use std::process::{Command, ExitStatus, Stdio};
use std::sync::LazyLock;

use futures_util::{Stream, stream};
use win32job::{ExtendedLimitInfo, Job, JobError};

const CREATE_NEW_PROCESS_GROUP: u32 = 0x200;

/// A process of ours and those below it, which are killed when this is dropped.
pub(super) struct Group(u32);

pub(super) fn guard(_: &mut Command) -> io::Result<()> {
    static JOB: LazyLock<Result<Job, JobError>> = LazyLock::new(|| {
        let job = Job::create_with_limit_info(ExtendedLimitInfo::new().limit_kill_on_job_close())?;
        job.assign_current_process().map(|()| job)
    });
    JOB.as_ref().map(drop).map_err(|cause| io::Error::other(cause.to_string()))
}

impl Group {
    pub fn led_by(leader: u32) -> Self {
        Self(leader)
    }

    /// Windows has no TERM for a console program.
    pub fn ask_to_end(&self) {
        self.kill();
    }

    pub fn kill(&self) {
        let mut taskkill = Command::new("taskkill");
        // It fails only when the process is gone already.
        let _ = taskkill
            .args(["/T", "/F", "/PID", &self.0.to_string()])
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .status();
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        self.kill();
    }
}

/// Keeps the terminal's Ctrl-C from it.
pub fn set_apart(command: &mut Command) {
    command.creation_flags(CREATE_NEW_PROCESS_GROUP);
}

pub(super) fn reader(pipe: PipeReader) -> io::Result<tokio::fs::File> {
    Ok(tokio::fs::File::from_std(OwnedHandle::from(pipe).into()))
}

pub(super) fn signal_of(_: ExitStatus) -> Option<(i32, String)> {
    None
}

/// Each Ctrl-C.
pub fn interrupts() -> io::Result<impl Stream<Item = ()> + Send + Unpin> {
    let mut ctrl_c = tokio::signal::windows::ctrl_c()?;
    Ok(stream::poll_fn(move |context| ctrl_c.poll_recv(context)))
}

// The job does the watchdog's work, and there is no limit on open files to raise.

pub fn watch() {}

pub fn dismiss_watchdog() {}

pub fn kill_all() {}

pub async fn collect_orphans() {}

pub fn end_orphans() {}

pub fn allow_many_connections() {}
