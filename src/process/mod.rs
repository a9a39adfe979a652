//! Child processes. Each has a process group of its own, and no group outlives this process.

mod child;
mod log;
#[cfg_attr(unix, path = "unix/mod.rs")]
#[cfg_attr(windows, path = "windows.rs")]
pub mod os;

use std::ffi::OsString;
use std::io;
use std::path::PathBuf;
use std::process::{ExitStatus, Stdio};

pub use child::Child;
pub use log::Log;
use os::Group;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};

use crate::limits;
use crate::message::{Body, Gap};

/// The hidden subcommand that runs [`os::watch`].
pub const WATCHDOG_SUBCOMMAND: &str = "internal-watchdog";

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
        let input = child.stdin.take();
        let stdout = child.stdout.take();
        let stderr = child.stderr.take();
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
        // The system would give the same error for a missing folder as for a missing program.
        if !self.cwd.is_dir() {
            return Err(io::Error::other(format!("the folder {} does not exist", self.cwd.display())));
        }
        let program =
            if self.program.contains('/') { self.cwd.join(&self.program) } else { self.program.clone().into() };
        let mut command = tokio::process::Command::new(program);
        // Under `cargo run` these describe seamtest itself, and would make a child's cargo rebuild its dependencies.
        let is_about_us = |name: &OsString| {
            name.to_str().is_some_and(|name| name.starts_with("CARGO_PKG_") || name.starts_with("CARGO_MANIFEST_"))
        };
        for name in std::env::vars_os().map(|(name, _)| name).filter(is_about_us) {
            command.env_remove(name);
        }
        os::guard(command.as_std_mut())?;
        os::set_apart(command.as_std_mut());
        let child = command
            .args(&self.arguments)
            .envs(self.env.iter().cloned())
            .current_dir(&self.cwd)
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
    (&mut pipe).take(limits::BODY_SIZE.get() as u64).read_to_end(&mut bytes).await?;
    let dropped = tokio::io::copy(&mut pipe, &mut tokio::io::sink()).await?;
    Ok(Body { bytes: bytes.into(), gap: (dropped > 0).then_some(Gap::TooLarge) })
}

/// As a shell reports it: death by a signal is 128 plus the signal.
pub fn exit_code(status: ExitStatus) -> i32 {
    status.code().unwrap_or_else(|| 128 + os::signal_of(status).map_or(0, |(number, _)| number))
}

/// How a process ended, to follow its name.
pub fn ending(status: ExitStatus) -> String {
    match os::signal_of(status) {
        Some((_, signal)) => format!("was killed by {signal}"),
        None => format!("exited with {}", exit_code(status)),
    }
}
