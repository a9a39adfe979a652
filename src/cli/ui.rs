use std::net::Ipv4Addr;

use clap::Args;

use super::output::say;
use super::{Context, Refusal};
use crate::source::Diagnostic;
use crate::{invocation, net, ui};

#[derive(Args)]
pub struct UiCommand {
    /// The port on 127.0.0.1 [default: a free one]
    #[arg(long)]
    port: Option<u16>,
}

impl UiCommand {
    pub fn run(&self, context: &Context) -> Result<(), Refusal> {
        // One that cannot be opened is refused now, and not by the first page.
        context.store()?;
        let (named, settings) = (context.globals.store.clone(), context.settings.clone());
        let pages = ui::Ui::new(move || invocation::open_store(named.as_deref(), None, &settings));
        let served = invocation::block_on(1, async |mut interrupt| {
            let listener = net::listen((Ipv4Addr::LOCALHOST, self.port.unwrap_or_default()).into())?;
            say(&format!("Ctrl-C stops the pages at http://{}\n", listener.local_addr()?));
            tokio::select! {
                () = net::serve(listener, Default::default(), pages.clone()) => {}
                _ = interrupt.changed() => {}
            }
            Ok(())
        });
        let cannot_listen = |cause: std::io::Error| {
            let problem =
                Diagnostic::error(format!("cannot listen on port {}: {cause}", self.port.unwrap_or_default()));
            Refusal::fault(problem.help("stop what uses this port, or leave out --port to get a free one"))
        };
        served.map_err(Refusal::fault)?.map_err(cannot_listen)
    }
}
