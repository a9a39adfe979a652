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
        let pages = ui::Ui::new(context.store()?);
        let served = invocation::block_on(1, async |mut interrupt| {
            let listener = net::listen((Ipv4Addr::LOCALHOST, self.port.unwrap_or_default()).into())?;
            say(&format!("Ctrl-C stops the pages at http://{}\n", listener.local_addr()?));
            tokio::select! {
                () = net::serve(listener, Default::default(), pages.clone()) => {}
                _ = interrupt.changed() => {}
            }
            Ok(())
        });
        let cannot_listen =
            |cause: std::io::Error| Refusal::fault(Diagnostic::error(format!("cannot listen: {cause}")));
        served.map_err(Refusal::fault)?.map_err(cannot_listen)
    }
}
