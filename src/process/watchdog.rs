//! Kills our process groups even after SIGKILL, when none of our own code can run.
//!
//! A second copy of this binary is told of each group through a pipe, and kills those that are left when the pipe
//! closes. A parent-death signal would miss grandchildren.

use std::collections::BTreeSet;
use std::io::{self, BufRead, Write};
use std::os::unix::process::CommandExt;
use std::process::{ChildStdin, Command, Stdio};
use std::sync::{Mutex, MutexGuard, PoisonError};

use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;

/// The hidden subcommand that runs [`watch`].
pub const SUBCOMMAND: &str = "internal-watchdog";

struct Registry {
    pipe: Option<ChildStdin>,
    groups: BTreeSet<i32>,
}

static REGISTRY: Mutex<Registry> = Mutex::new(Registry { pipe: None, groups: BTreeSet::new() });

fn registry() -> MutexGuard<'static, Registry> {
    REGISTRY.lock().unwrap_or_else(PoisonError::into_inner)
}

pub(super) fn start() -> io::Result<()> {
    let mut registry = registry();
    if registry.pipe.is_none() {
        let mut watchdog = Command::new(std::env::current_exe()?);
        watchdog.arg(SUBCOMMAND).process_group(0).stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        registry.pipe = watchdog.spawn()?.stdin;
    }
    Ok(())
}

/// The watchdog's whole life. A line holds a group's id when it starts, and the negated id when it has ended.
pub fn watch() {
    let mut groups = BTreeSet::new();
    for id in io::stdin().lock().lines().map_while(Result::ok).flat_map(|line| line.parse::<i32>()) {
        let _ = if id > 0 { groups.insert(id) } else { groups.remove(&id.saturating_neg()) };
    }
    kill(&groups);
}

/// For an exit that cannot wait for processes to stop in order.
pub fn kill_all() {
    kill(&registry().groups);
}

fn kill(groups: &BTreeSet<i32>) {
    for &id in groups {
        let _ = killpg(Pid::from_raw(id), Signal::SIGKILL);
    }
}

/// A process group of ours, which is killed when this is dropped.
pub(super) struct Group(i32);

impl Group {
    pub fn led_by(leader: u32) -> Self {
        let id = leader.cast_signed();
        let mut registry = registry();
        registry.groups.insert(id);
        registry.tell(id);
        Self(id)
    }

    pub fn signal(&self, signal: Signal) {
        // It fails only when the group is gone already.
        let _ = killpg(Pid::from_raw(self.0), signal);
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        self.signal(Signal::SIGKILL);
        let mut registry = registry();
        registry.groups.remove(&self.0);
        registry.tell(-self.0);
    }
}

impl Registry {
    fn tell(&mut self, id: i32) {
        if let Some(pipe) = &mut self.pipe {
            let _ = pipe.write_all(format!("{id}\n").as_bytes());
        }
    }
}
