//! Kills our process groups even after SIGKILL, when none of our own code can run.
//!
//! A second copy of this binary is told of each group through a pipe, and kills those that are left when the pipe
//! closes. A parent-death signal would miss grandchildren.

use std::collections::BTreeSet;
use std::io::{self, BufRead, Write};
use std::process::{Child, Command, Stdio};
use std::sync::LazyLock;
use std::time::Duration;

use nix::sys::signal::{self, Signal, killpg};
use nix::unistd::Pid;
use parking_lot::{Mutex, MutexGuard};

use crate::process::WATCHDOG_SUBCOMMAND;

/// The line for an orderly end.
const DISMISSED: i32 = 0;
/// A program that is being started shows no variables for a moment, and one that is being killed can start another.
const SWEEPS: [Duration; 3] = [Duration::ZERO, Duration::from_millis(20), Duration::from_millis(200)];

struct Registry {
    watchdog: Option<Child>,
    groups: BTreeSet<i32>,
}

static REGISTRY: Mutex<Registry> = Mutex::new(Registry { watchdog: None, groups: BTreeSet::new() });
/// The name of an environment variable that all our descendants inherit.
static MARK: LazyLock<String> = LazyLock::new(|| format!("SEAMTEST_RUN_{}", uuid::Uuid::new_v4().simple()));

fn registry() -> MutexGuard<'static, Registry> {
    REGISTRY.lock()
}

/// Must come before `command` is started.
pub fn guard(command: &mut Command) -> io::Result<()> {
    let mut registry = registry();
    if registry.watchdog.is_none() {
        let mut watchdog = Command::new(std::env::current_exe()?);
        watchdog.arg(WATCHDOG_SUBCOMMAND).stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        super::set_apart(&mut watchdog);
        registry.watchdog = Some(watchdog.spawn()?);
        registry.send(&*MARK);
    }
    command.env(&*MARK, "1");
    Ok(())
}

pub(super) fn has_started_a_process() -> bool {
    registry().watchdog.is_some()
}

/// Whether a child is the watchdog or leads one of our groups.
pub(super) fn is_waited_for(id: i32) -> bool {
    let registry = registry();
    registry.groups.contains(&id)
        || registry.watchdog.as_ref().is_some_and(|watchdog| watchdog.id().cast_signed() == id)
}

/// The watchdog's whole life. After the mark, a line holds a group's id when it starts, and the negated id at its end.
pub fn watch() {
    let mut lines = io::stdin().lock().lines().map_while(Result::ok);
    let mut groups = BTreeSet::new();
    let mut mark = lines.next();
    for id in lines.flat_map(|line| line.parse::<i32>()) {
        match id {
            DISMISSED => mark = None,
            1.. => _ = groups.insert(id),
            _ => _ = groups.remove(&id.saturating_neg()),
        }
    }
    kill(&groups);
    for (mark, pause) in mark.iter().flat_map(|mark| SWEEPS.map(|pause| (mark, pause))) {
        std::thread::sleep(pause);
        kill_marked(mark);
    }
}

/// Where there is a `/proc`, this finds a child that we had no time to tell of, and any that left its group.
fn kill_marked(mark: &str) {
    let entry = format!("{mark}=1");
    for process in std::fs::read_dir("/proc").into_iter().flatten().flatten() {
        let is_marked = || {
            std::fs::read(process.path().join("environ"))
                .is_ok_and(|all| all.split(|byte| *byte == 0).any(|pair| pair == entry.as_bytes()))
        };
        if let Some(id) = process.file_name().to_str().and_then(|name| name.parse().ok()).filter(|_| is_marked()) {
            let _ = signal::kill(Pid::from_raw(id), Signal::SIGKILL);
        }
    }
}

/// After an orderly end no descendant is left, so the watchdog need not look for any.
pub fn dismiss_watchdog() {
    registry().send(DISMISSED);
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
pub struct Group(i32);

impl Group {
    pub fn led_by(leader: u32) -> Self {
        let id = leader.cast_signed();
        let mut registry = registry();
        registry.groups.insert(id);
        registry.send(id);
        Self(id)
    }

    pub fn ask_to_end(&self) {
        self.signal(Signal::SIGTERM);
    }

    pub fn kill(&self) {
        self.signal(Signal::SIGKILL);
    }

    fn signal(&self, signal: Signal) {
        // It fails only when the group is gone already.
        let _ = killpg(Pid::from_raw(self.0), signal);
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        self.kill();
        let mut registry = registry();
        registry.groups.remove(&self.0);
        registry.send(-self.0);
    }
}

impl Registry {
    fn send(&mut self, line: impl std::fmt::Display) {
        if let Some(pipe) = self.watchdog.as_mut().and_then(|watchdog| watchdog.stdin.as_mut()) {
            let _ = pipe.write_all(format!("{line}\n").as_bytes());
        }
    }
}
