//! Child processes. Each has a process group of its own, and no group outlives this process.

mod child;
mod log;
pub mod watchdog;

use std::ffi::OsString;
use std::io;
use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;
use std::process::{ExitStatus, Stdio};

pub use child::Child;
pub use log::Log;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use watchdog::Group;

use crate::message::{Body, Gap, MAX_MATCHED_BYTES};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Command {
    pub program: String,
    pub arguments: Vec<String>,
    pub env: Vec<(String, String)>,
    pub cwd: PathBuf,
    /// The command as a user would have typed it.
    pub shown: String,
}

pub struct Output {
    pub status: ExitStatus,
    pub stdout: Body,
    pub stderr: Body,
}

impl Command {
    /// Runs to the end. What the command left running is killed, since it would hold the pipes open.
    pub async fn output(&self, stdin: Option<String>) -> io::Result<Output> {
        let input = if stdin.is_some() { Stdio::piped() } else { Stdio::null() };
        let (mut child, group) = self.spawn(input, Stdio::piped(), Stdio::piped())?;
        let (input, stdout, stderr) = (child.stdin.take(), child.stdout.take(), child.stderr.take());
        let feed = async {
            if let Some((mut pipe, text)) = input.zip(stdin) {
                // A command need not read what it is given.
                let _ = pipe.write_all(text.as_bytes()).await;
            }
            Ok(())
        };
        let exit = async {
            let status = child.wait().await;
            drop(group);
            status
        };
        let (status, stdout, stderr, ()) = tokio::try_join!(exit, capped(stdout), capped(stderr), feed)?;
        Ok(Output { status, stdout, stderr })
    }

    fn spawn(&self, stdin: Stdio, stdout: Stdio, stderr: Stdio) -> io::Result<(tokio::process::Child, Group)> {
        watchdog::start()?;
        // The system would give the same error for a missing folder as for a missing program.
        if !self.cwd.is_dir() {
            return Err(io::Error::other(format!("the folder {} does not exist", self.cwd.display())));
        }
        let program =
            if self.program.contains('/') { self.cwd.join(&self.program) } else { self.program.clone().into() };
        let mut command = tokio::process::Command::new(program);
        // Under `cargo run` these describe seamtest itself, and would make a child's cargo rebuild its dependencies.
        let is_about_us = |name: &OsString| {
            name.to_str().is_some_and(|it| it.starts_with("CARGO_PKG_") || it.starts_with("CARGO_MANIFEST_"))
        };
        std::env::vars_os().map(|(name, _)| name).filter(is_about_us).for_each(|name| _ = command.env_remove(name));
        let child = command
            .args(&self.arguments)
            .envs(self.env.iter().cloned())
            .current_dir(&self.cwd)
            .process_group(0)
            .stdin(stdin)
            .stdout(stdout)
            .stderr(stderr)
            .spawn()?;
        let group = Group::led_by(child.id().ok_or_else(|| io::Error::other("the process has no id"))?);
        Ok((child, group))
    }
}

async fn capped(pipe: Option<impl AsyncRead + Unpin>) -> io::Result<Body> {
    let Some(mut pipe) = pipe else { return Ok(Body::default()) };
    let mut bytes = Vec::new();
    (&mut pipe).take(MAX_MATCHED_BYTES as u64).read_to_end(&mut bytes).await?;
    let dropped = tokio::io::copy(&mut pipe, &mut tokio::io::sink()).await?;
    Ok(Body { bytes: bytes.into(), gap: (dropped > 0).then_some(Gap::TooLarge) })
}

/// As a shell reports it: death by a signal is 128 plus the signal.
pub fn exit_code(status: ExitStatus) -> i32 {
    status.code().unwrap_or_else(|| 128 + status.signal().unwrap_or_default())
}

/// How a process ended, to follow its name.
pub fn ending(status: ExitStatus) -> String {
    match status.signal().and_then(|number| nix::sys::signal::Signal::try_from(number).ok()) {
        Some(signal) => format!("was killed by {signal}"),
        None => format!("exited with {}", exit_code(status)),
    }
}
