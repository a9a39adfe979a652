//! Settings, from the lowest precedence to the highest: E2Engine's config file, `seamtest.toml`, `E2ENGINE_` variables.

use std::net::{IpAddr, Ipv4Addr};
use std::path::{Path, PathBuf};
use std::time::Duration;

use bytesize::ByteSize;

use super::reader::{Field, Reader};
use super::syntax::{Data, Node, Syntax};
use crate::limits::{self, Limit, Unit};
use crate::source::{Diagnostic, Source, working_directory};
use crate::value;

const PROJECT_FILE: &str = "seamtest.toml";
const MAX_TESTS_KEY: &str = "runtime.max_resolved_tests";
const WORKER_TIMEOUT_KEY: &str = "runner.worker.test_timeout";
const PROJECT_KEYS: [&str; 3] = ["test_timeout", "request_timeout", "listen_interface"];

#[derive(Clone, Debug)]
pub struct Settings {
    pub list_max_size: usize,
    pub store_name: String,
    /// How many tests run at once under `tagged`.
    pub workers: usize,
    pub test_timeout: Duration,
    pub request_timeout: Duration,
    pub check_timeout: Duration,
    pub max_resolved_tests: Option<usize>,
    pub buf_token: Option<String>,
    /// Whether a stored run goes on in the background, as with E2Engine's socket transport.
    pub detaches: bool,
    pub listen_interface: IpAddr,
}

/// The nearest folder, from `start` upwards, that has `seamtest.toml` or `.git`.
pub fn project_root(start: &Path) -> Option<&Path> {
    start.ancestors().find(|folder| folder.join(PROJECT_FILE).exists() || folder.join(".git").exists())
}

impl Settings {
    /// It also sets the [`limits`].
    pub fn load() -> Result<Self, Vec<Diagnostic>> {
        let config = std::env::var_os("E2ENGINE_CONFIG_PATH").map(PathBuf::from).or_else(|| {
            let folder = std::env::var_os("XDG_CONFIG_HOME").map(PathBuf::from).or_else(dirs::config_dir)?;
            Some(folder.join("e2engine/config.yml"))
        });
        let project = project_root(working_directory()).map(|root| root.join(PROJECT_FILE));
        let config = parse_if_present(config).map_err(|problem| vec![problem])?;
        let project = parse_if_present(project).map_err(|problem| vec![problem])?;

        let reader = Reader::default();
        if let Some(project) = &project {
            reader.field(project).table(&[&PROJECT_KEYS, &limits::ALL.map(|limit| limit.setting)]);
        }
        let settings = Sources { reader: &reader, config, project }.settings();
        let problems = reader.into_problems();
        if problems.is_empty() { Ok(settings) } else { Err(problems) }
    }
}

fn parse_if_present(path: Option<PathBuf>) -> Result<Option<Node>, Diagnostic> {
    let Some(path) = path.filter(|path| path.exists()) else { return Ok(None) };
    let source = Source::read(&path, &limits::FILE_SIZE)?;
    Ok(Syntax::of(&path).unwrap_or(Syntax::Yaml).parse(&source)?.into_iter().next())
}

fn amount(field: Field, limit: &Limit) -> Option<usize> {
    let (amount, most) = match limit.unit {
        Unit::Count => return field.whole(1..=limit.most as i128),
        Unit::Milliseconds => (field.duration()?.as_millis() as u64, format!("{} ms", limit.most)),
        Unit::Bytes => {
            let Ok(size) = field.text()?.parse::<ByteSize>() else {
                return field.refuse("this is not a size", r#"write it like "16MiB""#);
            };
            (size.0, ByteSize(limit.most as u64).to_string())
        }
    };
    let fitting = Some(amount as usize).filter(|amount| (1..=limit.most).contains(amount));
    fitting.or_else(|| field.refuse("this is out of range", format!("use more than 0, and at most {most}")))
}

fn ip_address(field: Field) -> Option<IpAddr> {
    match field.text()?.parse() {
        Ok(address) => Some(address),
        Err(_) => field.refuse("this is not an IP address", "write it like 127.0.0.1"),
    }
}

/// The `E2ENGINE_` variable for a key of the config file.
fn variable(config_key: &str) -> Option<Node> {
    let name = format!("E2ENGINE_{}", config_key.replace('.', "_").to_uppercase());
    let text = std::env::var(&name).ok().filter(|text| !text.is_empty() && !config_key.is_empty())?;
    let source = Source::new("(environment)", format!("{name}={text}"));
    let data = value::scalar_in(&text).map_or(Data::Text(text.clone()), |scalar| Data::Scalar(Box::new(scalar), text));
    Some(Node { span: source.span(name.len() + 1..source.text.len()), data })
}

struct Sources<'a> {
    reader: &'a Reader,
    /// E2Engine's. Its keys that mean nothing here are passed over.
    config: Option<Node>,
    project: Option<Node>,
}

impl Sources<'_> {
    fn settings(&self) -> Settings {
        let positive = |field: Field| field.whole(1..=i128::from(u32::MAX));
        self.get("db.driver", "", |driver| driver.choice("a supported driver", &[("sqlite", ())]));
        let token = |key| self.get(key, "", |token| token.string());
        for limit in limits::ALL {
            let config_key = if std::ptr::eq(limit, &limits::TESTS) { MAX_TESTS_KEY } else { "" };
            if let Some(amount) = self.get(config_key, limit.setting, |field| amount(field, limit)) {
                limit.set(amount);
            }
        }
        let worker_timeout = self.get(WORKER_TIMEOUT_KEY, "", |field| field.duration());
        let project_timeout = self.get("", "test_timeout", |field| field.duration());
        let is_overridden = variable(WORKER_TIMEOUT_KEY).is_some();
        let test_timeout = if is_overridden { worker_timeout } else { project_timeout.or(worker_timeout) };
        let request_timeout = self.get("", "request_timeout", |field| field.duration());
        Settings {
            list_max_size: self.get("output.list_max_size", "", positive).unwrap_or(50),
            store_name: self.get("db.name", "", |name| name.string()).unwrap_or_else(|| "seamtest.sqlite".to_owned()),
            workers: self.get("runner.workers_pool_size", "", positive).unwrap_or(8),
            test_timeout: test_timeout.unwrap_or(Duration::from_secs(300)),
            // In E2Engine a test is one request, so its limit is the request's too.
            request_timeout: request_timeout.or(worker_timeout).unwrap_or(Duration::from_secs(30)),
            check_timeout: self
                .get("runtime.execution_check_timeout", "", |field| field.duration())
                .unwrap_or(Duration::from_secs(30)),
            max_resolved_tests: self.get(MAX_TESTS_KEY, limits::TESTS.setting, |_| Some(limits::TESTS.get())),
            buf_token: token("runtime.service.buf_descriptor_loader_token")
                .or_else(|| token("runtime.service_provider.buf_descriptor_loader_token")),
            detaches: self
                .get("transport.kind", "", |kind| kind.choice("a transport", &[("direct", false), ("socket", true)]))
                .unwrap_or_default(),
            listen_interface: self
                .get("runtime.e2engine_listen_interface", "listen_interface", ip_address)
                .unwrap_or(Ipv4Addr::LOCALHOST.into()),
        }
    }

    /// An empty key stands for a setting that the file cannot have.
    fn get<T>(&self, config_key: &str, project_key: &str, read: impl FnOnce(Field) -> Option<T>) -> Option<T> {
        let variable = variable(config_key);
        let configured = || config_key.split('.').try_fold(self.config.as_ref()?, Node::get);
        let node = variable.as_ref().or_else(|| self.project.as_ref()?.get(project_key)).or_else(configured)?;
        if matches!(node.data, Data::Null) { None } else { read(self.reader.field(node)) }
    }
}
