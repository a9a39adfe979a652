//! What databases, caches, mail servers and brokers have in common. HTTP carries none of them.

mod call;
mod driver;
mod error;
mod listener;
mod protocol;
mod relay;
mod step;

pub use call::{Decoded, finish};
pub use driver::BackendDriver;
pub use error::WireError;
pub use listener::{Handling, Listener, Treatment};
pub use protocol::{Backend, Dialer};
pub use relay::{Outbox, RelayEnd, Session, relay};
pub use step::{DirectRequest, Order};
