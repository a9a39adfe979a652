use std::path::PathBuf;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use super::{
    CommandLine, FilePath, Fixture, HostPattern, Identity, Interval, Kind, Pairs, Proto, ProtocolName, Reached,
    Reference, Step, StepWalk, Test, TlsSpec,
};
use crate::contract::Contract;
use crate::pattern::{Ignored, RequestSpec};
use crate::source::{Diagnostic, Span, listing};
use crate::template::{Layer, Placeholder, TAG_VARIABLE, Template};

/// The variable that names a fresh folder for each copy of an environment.
pub const TEMP_DIR: &str = "seamtest.temp_dir";
/// The start of the variables that give the address of the forward proxy.
pub const PROXY: &str = "seamtest.proxy";

#[derive(Clone, Debug)]
pub struct Environment {
    pub identity: Identity,
    pub span: Span,
    pub is_default: bool,
    pub isolation: Option<Isolation>,
    /// How long the services must be silent before the verdicts are final.
    pub settle: Duration,
    pub variables: Layer,
    pub processes: Vec<Process>,
    pub services: Vec<Service>,
    pub setup: Vec<Step>,
    pub teardown: Vec<Step>,
    /// They run inside each test.
    pub before_each: Vec<Step>,
    pub after_each: Vec<Step>,
    /// The placeholders in its processes and services.
    pub uses: Vec<Placeholder>,
}

impl Environment {
    pub fn empty(identity: Identity, span: &Span) -> Self {
        Self {
            identity,
            span: span.clone(),
            is_default: false,
            isolation: None,
            settle: Duration::from_millis(100),
            variables: Layer::default(),
            processes: Vec::new(),
            services: Vec::new(),
            setup: Vec::new(),
            teardown: Vec::new(),
            before_each: Vec::new(),
            after_each: Vec::new(),
            uses: Vec::new(),
        }
    }

    /// What tests run in when they have no environment.
    pub fn none() -> Self {
        Self::empty(Identity::default(), &Span::of_argument(""))
    }

    pub fn setup_as_test(&self) -> Test {
        Test { steps: self.setup.clone(), ..Test::empty(Identity::of(Kind::Test, "setup"), &self.span) }
    }

    /// As a cleanup, so that every step runs.
    pub fn teardown_as_test(&self) -> Test {
        Test { cleanup: self.teardown.clone(), ..Test::empty(Identity::of(Kind::Test, "teardown"), &self.span) }
    }

    /// `before_each` and `after_each`, for the checks that any test gets.
    pub fn hooks_as_test(&self) -> Test {
        let empty = Test::empty(Identity::of(Kind::Test, "before_each and after_each"), &self.span);
        Test { steps: self.before_each.clone(), cleanup: self.after_each.clone(), ..empty }
    }

    /// The lists of steps that run in `test`, in their order.
    pub fn steps_of<'a>(&'a self, test: &'a Test) -> [&'a [Step]; 5] {
        [&self.before_each, &test.steps, &test.invariants, &self.after_each, &test.cleanup]
    }

    /// Whether `test` stops or starts a process, so that no other test can run beside it.
    pub fn is_disturbed_by(&self, test: &Test) -> bool {
        !self.processes.is_empty()
            && self.steps_of(test).into_iter().flat_map(StepWalk::all).any(|step| step.process_order().is_some())
    }

    /// The variables that it makes when it starts: addresses, and what `setup` captures.
    pub fn made_names(&self) -> Vec<String> {
        let ports = self
            .processes
            .iter()
            .flat_map(|process| process.ports.iter().map(|port| format!("{}.{port}", process.id.name)));
        let ids =
            self.processes.iter().map(|process| &process.id).chain(self.services.iter().map(|service| &service.id));
        let places =
            ids.map(|id| id.name.clone()).chain(ports).chain(self.first_with_hosts().map(|_| PROXY.to_owned()));
        let addresses =
            places.flat_map(|place| ["host", "port", "address", "url"].map(|part| format!("{place}.{part}")));
        let captured = StepWalk::in_scope(&self.setup).flat_map(Step::sets).cloned();
        let certificate = self.first_with_certificates().map(|_| "tls.ca".to_owned());
        addresses
            .chain(captured)
            .chain(certificate)
            .chain(["instance", TEMP_DIR, TAG_VARIABLE].map(str::to_owned))
            .collect()
    }

    pub fn first_with_hosts(&self) -> Option<&Service> {
        self.services.iter().find(|service| !service.hosts.is_empty())
    }

    pub fn first_with_certificates(&self) -> Option<&Service> {
        self.services.iter().find(|service| service.tls).or(self.first_with_hosts())
    }

    pub fn service(&self, id: &Reference) -> Option<&Service> {
        self.services.iter().find(|service| service.id.name == id.name)
    }

    /// For one that seamtest starts.
    pub fn place_of_own_process(&self, Reference { name, span }: &Reference) -> Result<usize, Diagnostic> {
        let ids = || self.processes.iter().map(|process| &process.id.name);
        match ids().position(|id| id == name) {
            Some(place) if self.processes[place].launch.is_some() => Ok(place),
            Some(_) => Err(span.error(format!("`{name}` has no `command`, so seamtest can neither stop nor start it"))),
            None if self.services.iter().any(|service| service.id.name == *name) => Err(span
                .error(format!("`{name}` is a service, and not a process"))
                .help("a fixture with `fault: reset` makes a service fail")),
            None => Err(span.error(format!("the environment has no process `{name}`")).suggest(name, ids())),
        }
    }

    /// The places of its processes in the order of their start. Those of one wave start together.
    pub fn waves(&self) -> Result<Vec<Vec<usize>>, Diagnostic> {
        let ids = || self.processes.iter().map(|process| &process.id.name);
        let mut awaited = self.processes.iter().flat_map(|process| &process.after);
        if let Some(unknown) = awaited.find(|earlier| !ids().any(|id| *id == earlier.name)) {
            return Err(unknown
                .span
                .error(format!("there is no process `{}`", unknown.name))
                .suggest(&unknown.name, ids()));
        }
        let mut waves = Vec::new();
        let mut waiting: Vec<usize> = (0..self.processes.len()).collect();
        while let Some(&first) = waiting.first() {
            let is_waiting = |id: &Reference| waiting.iter().any(|&place| self.processes[place].id.name == id.name);
            let (blocked, free): (Vec<usize>, Vec<usize>) =
                waiting.iter().partition(|&&place| self.processes[place].after.iter().any(is_waiting));
            if free.is_empty() {
                let ids = listing(blocked.iter().map(|&place| &self.processes[place].id.name));
                return Err(self.processes[first].id.span.error(format!("these processes wait for each other: {ids}")));
            }
            waves.push(free);
            waiting = blocked;
        }
        Ok(waves)
    }
}

/// How calls are told apart between tests.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Isolation {
    /// One test at a time; an untagged call belongs to the test that is running, or ran last
    #[default]
    Serial,
    /// Many tests on one running service; an untagged call makes an error of each test that it could have failed
    Trace,
    /// Each worker has its own copy of the environment
    Instance,
    /// Eight tests at a time; an untagged call is served, reported and not counted
    Tagged,
}

#[derive(Clone, Debug)]
pub struct Process {
    pub id: Reference,
    pub endpoint: ProcessAddress,
    /// The names of further free ports.
    pub ports: Vec<String>,
    /// `None` for one that is already running.
    pub launch: Option<Launch>,
    pub ready: Probe,
    pub ready_timeout: Interval,
    pub after: Vec<Reference>,
    /// Sent with every request to it.
    pub headers: Pairs,
    pub contract: Option<Arc<Contract>>,
}

#[derive(Clone, Debug)]
pub enum ProcessAddress {
    FreePort,
    Port(Template),
    Url(Template),
}

#[derive(Clone, Debug)]
pub struct Launch {
    pub build: Option<CommandLine>,
    pub command: CommandLine,
    pub stop: Option<CommandLine>,
    pub env: Pairs,
    pub cwd: Option<FilePath>,
}

#[derive(Clone, Debug)]
pub enum Probe {
    Port,
    Get(Template),
    Log(Template),
    Command(CommandLine),
    GrpcHealth,
    Exit,
}

#[derive(Clone, Debug)]
pub struct Service {
    pub id: Reference,
    /// `HOST:PORT`, or a port on the default interface. Without one, a free port.
    pub address: Option<Template>,
    /// Calls to these reach it through the forward proxy.
    pub hosts: Vec<HostPattern>,
    pub protocol: ProtocolName,
    /// For gRPC.
    pub proto: Option<Proto>,
    /// Where calls go that no fixture answers.
    pub target: Option<Target>,
    /// Its own, and then those of its recording.
    pub fixtures: Vec<Fixture>,
    pub recording: Option<Recording>,
    pub contract: Option<Arc<Contract>>,
    /// Once its schema is known, its gRPC methods, each with whether a call has reached it.
    pub methods: Arc<OnceLock<Vec<(String, Reached)>>>,
    pub attribution: Attribution,
    /// The untagged calls that belong to no test.
    pub background: Vec<RequestSpec>,
    /// The writes that may be sent twice. `None` if it does not say.
    pub repeatable: Option<Vec<RequestSpec>>,
    /// Where its calls have one, written as a capture is.
    pub idempotency_key: Option<String>,
    pub tls: bool,
}

impl Service {
    pub fn new(id: Reference) -> Self {
        Self {
            id,
            address: None,
            hosts: Vec::new(),
            protocol: ProtocolName::Http,
            proto: None,
            target: None,
            fixtures: Vec::new(),
            recording: None,
            contract: None,
            methods: Arc::default(),
            attribution: Attribution::Tag,
            background: Vec::new(),
            repeatable: None,
            idempotency_key: None,
            tls: false,
        }
    }
}

/// What tells whose a call to a service is.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Attribution {
    #[default]
    Tag,
    /// Its tags are not to be trusted.
    Time,
    /// Its tags, or else the short tags that it holds.
    Content,
}

#[derive(Clone, Debug)]
pub struct Recording {
    pub path: PathBuf,
    pub ignored: Arc<Ignored>,
    /// The place of its first fixture among the service's.
    pub first: usize,
}

/// What a run does with recordings.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Recordings {
    #[default]
    Replay,
    /// Forward what they lack, and add it.
    Add,
    Rewrite,
    /// Replay, and then ask the targets whether the answers still hold.
    Check,
}

#[derive(Clone, Debug)]
pub struct Target {
    pub address: Template,
    pub tls: Option<TlsSpec>,
}

impl Target {
    /// Whether each call goes on to the host that it names.
    pub fn is_origin(&self) -> bool {
        self.address.as_literal().is_some_and(|text| text == "origin")
    }
}
