mod background;
pub mod http2;
mod puppet;
mod wire;

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

pub use background::Background;
use serde_json::Value;
use tempfile::TempDir;
pub use wire::Wire;

pub const SEAMTEST: &str = env!("CARGO_BIN_EXE_seamtest");
pub const REPOSITORY: &str = env!("CARGO_MANIFEST_DIR");

/// A temporary folder that is a project of its own, with its own store and its own puppet.
pub struct Project {
    folder: TempDir,
    pub puppet: String,
    /// Free ports for the formats that must state one. `PORT_1` in a file stands for the first.
    pub ports: [u16; 4],
    /// The URL of its store, when the tests run under `tests/postgres`.
    pub postgres: Option<String>,
}

pub struct Ran {
    pub code: i32,
    pub out: String,
    pub err: String,
}

impl Project {
    pub fn new() -> Self {
        let postgres = std::env::var("TEST_POSTGRES").ok().map(|server| {
            let schema = format!("project_{}", uuid::Uuid::new_v4().simple());
            sql(&server, &format!("CREATE SCHEMA {schema} AUTHORIZATION careful"));
            format!("{server}?options=-csearch_path%3D{schema}")
        });
        Self { postgres, ..Self::on_sqlite() }
    }

    pub fn on_sqlite() -> Self {
        let (folder, ports) = (TempDir::new().unwrap(), [(); 4].map(|()| free_port()));
        let project = Self { folder, puppet: puppet::start(), ports, postgres: None };
        project.write("seamtest.toml", "");
        project
    }

    pub fn copy_of(folder: &Path) -> Self {
        let project = Self::new();
        for file in files_below(folder) {
            let (name, bytes) = (file.strip_prefix(folder).unwrap(), std::fs::read(&file).unwrap());
            match String::from_utf8(bytes) {
                Ok(text) => project.write(name, &text),
                Err(binary) => project.write_bytes(name, binary.as_bytes()),
            };
        }
        project
    }

    pub fn path(&self) -> PathBuf {
        self.folder.path().canonicalize().unwrap()
    }

    /// `PUPPET_URL` and `PORT_n` are replaced.
    pub fn write(&self, name: impl AsRef<Path>, text: &str) -> &Self {
        let ports = (1..).zip(self.ports);
        let text = ports.fold(text.replace("PUPPET_URL", &self.puppet), |text, (n, port)| {
            text.replace(&format!("PORT_{n}"), &port.to_string())
        });
        self.write_bytes(name, text.as_bytes())
    }

    pub fn write_bytes(&self, name: impl AsRef<Path>, bytes: &[u8]) -> &Self {
        let path = self.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, bytes).unwrap();
        self
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path().join(name)).unwrap()
    }

    /// A line for the shell, in which `seamtest` is the binary under test.
    pub fn shell(&self, line: &str) -> Command {
        let binaries = Path::new(SEAMTEST).parent().unwrap().display();
        let mut command = Command::new("sh");
        let is_ours = |name: &String| {
            let starts = ["E2ENGINE_", "SEAMTEST_", "GITHUB_", "CLICOLOR", "NO_COLOR", "CARGO_PKG_", "CARGO_MANIFEST_"];
            starts.iter().any(|start| name.starts_with(start))
        };
        std::env::vars().map(|(name, _)| name).filter(is_ours).for_each(|name| _ = command.env_remove(name));
        command.envs(self.postgres.iter().map(|url| ("SEAMTEST_STORE", url)));
        command.args(["-c", line]).current_dir(self.path()).stdin(Stdio::null());
        command
            .env("PATH", format!("{binaries}:{}", std::env::var("PATH").unwrap()))
            .env("XDG_CONFIG_HOME", self.path());
        command
    }

    pub fn run(&self, line: &str) -> Ran {
        let output = self.shell(line).output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Ran { code: output.status.code().unwrap(), out: text(output.stdout), err: text(output.stderr) }
    }

    /// A test can start before its run is in the store.
    pub fn await_stored_run(&self) {
        let is_running = |_| self.run("seamtest get testsuiteexecutions").exits(0).out.contains("running");
        assert!((0..2000).any(is_running), "no run is stored as running");
    }

    pub fn start(&self, line: &str) -> Background {
        Background::start(self.shell(&format!("exec {line} 2>&1")))
    }
}

impl Ran {
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, code, "the exit code, after:\n{}{}", self.out, self.err);
        self
    }

    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(self.out.contains(text) || self.err.contains(text), "`{text}` is not in:\n{}{}", self.out, self.err);
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.out).unwrap_or_else(|cause| panic!("{cause}:\n{}{}", self.out, self.err))
    }
}

pub fn sql(url: &str, statements: &str) {
    postgres::Client::connect(url, postgres::NoTls).unwrap().batch_execute(statements).unwrap();
}

/// The text under `key` of each item.
pub fn each<'a>(list: &'a Value, key: &str) -> Vec<&'a str> {
    list.as_array().unwrap().iter().map(|item| item[key].as_str().unwrap()).collect()
}

/// Sorted.
pub fn files_below(folder: &Path) -> Vec<PathBuf> {
    let walk = ignore::WalkBuilder::new(folder).standard_filters(false).sort_by_file_path(Ord::cmp).build();
    walk.map(|entry| entry.unwrap().into_path()).filter(|path| path.is_file()).collect()
}

/// It lies below the range that the system hands out, so nothing else gets it before the test binds it.
fn free_port() -> u16 {
    use std::sync::atomic::{AtomicU32, Ordering};
    static TRIED: AtomicU32 = AtomicU32::new(0);
    let candidate = || (10_000 + (std::process::id() * 61 + TRIED.fetch_add(1, Ordering::Relaxed)) % 20_000) as u16;
    std::iter::repeat_with(candidate).find(|port| std::net::TcpListener::bind(("127.0.0.1", *port)).is_ok()).unwrap()
}
