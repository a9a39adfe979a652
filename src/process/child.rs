use std::io;
use std::process::{ExitStatus, Stdio};
use std::time::Duration;

use tokio::sync::watch;
use tokio::time::{Instant, timeout, timeout_at};

use super::os::{self, Group};
use super::{Command, Log};

use crate::limits;

/// How long a dead process's last words may take, when a grandchild keeps the pipe open.
const LAST_WORDS: Duration = Duration::from_millis(200);

/// A process that runs in the background. Dropping it kills its whole group.
pub struct Child {
    pub log: Log,
    /// With the time at which it came.
    exit: watch::Receiver<Option<(ExitStatus, Instant)>>,
    group: Group,
}

impl Child {
    pub fn start(command: &Command) -> io::Result<Self> {
        // One pipe for both outputs keeps their lines in order.
        let (reader, writer) = io::pipe()?;
        let (mut child, group) = command.spawn(Stdio::null(), writer.try_clone()?.into(), writer.into())?;
        let (report, exit) = watch::channel(None);
        tokio::spawn(async move { report.send(child.wait().await.ok().map(|status| (status, Instant::now()))) });
        Ok(Self { log: Log::follow(os::reader(reader)?), exit, group })
    }

    /// Waits for the exit, and for the log to be complete.
    pub async fn exited(&self) -> ExitStatus {
        let status = self.exit.clone().wait_for(Option::is_some).await.ok().and_then(|status| *status);
        let Some((status, at)) = status else { return std::future::pending().await };
        let _ = timeout_at(at + LAST_WORDS, self.log.ended()).await;
        status
    }

    /// `None` while it runs.
    pub fn status(&self) -> Option<ExitStatus> {
        self.exit.borrow().map(|(status, _)| status)
    }

    /// Asks the whole group to end, and kills what does not.
    pub async fn stop(&self) {
        self.end_by(&[Group::ask_to_end, Group::kill]).await;
    }

    pub async fn kill(&self) {
        self.end_by(&[Group::kill]).await;
    }

    async fn end_by(&self, means: &[fn(&Group)]) {
        for end in means {
            end(&self.group);
            // A shell dies at once, while the server that it started still shuts down. That one holds the pipe.
            if timeout(limits::STOP_TIMEOUT.duration(), async { tokio::join!(self.exited(), self.log.ended()) })
                .await
                .is_ok()
            {
                break;
            }
        }
    }
}
