//! A small payment service and its dependencies, to have something to test. None knows of seamtest.

mod api;
mod fraud;
mod ledger;
mod wire;

use std::env;

#[tokio::main(flavor = "current_thread")]
async fn main() -> wire::Result<()> {
    let port = env::var("PORT")?.parse()?;
    match env::args().nth(1).as_deref() {
        Some("api") => api::serve(port).await,
        Some("fraud") => fraud::serve(port).await,
        Some("ledger") => ledger::serve(port).await,
        _ => Err("usage: payments api|fraud|ledger".into()),
    }
}
