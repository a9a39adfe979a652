//! A small payment service and its ledger, to have something to test. Neither knows of seamtest.

mod api;
mod ledger;
mod wire;

use std::env;

#[tokio::main(flavor = "current_thread")]
async fn main() -> wire::Result<()> {
    let port = env::var("PORT")?.parse()?;
    match env::args().nth(1).as_deref() {
        Some("api") => api::serve(port).await,
        Some("ledger") => ledger::serve(port).await,
        _ => Err("usage: payments api|ledger".into()),
    }
}
