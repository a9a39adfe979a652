use crate::net::TransportError;

/// Why a conversation with a target, or with a caller, cannot go on.
#[derive(Debug, thiserror::Error)]
pub enum WireError {
    #[error(transparent)]
    Transport(#[from] TransportError),
    #[error("the connection broke: {0}")]
    Io(#[from] std::io::Error),
    #[error("the target closed the connection")]
    Closed,
    #[error("the bytes do not follow the protocol: {0}")]
    Malformed(&'static str),
    #[error("a message is larger than can be read: {}", crate::limits::BODY_SIZE)]
    TooLarge,
    #[error("the target refuses the login: {0}")]
    Login(String),
    #[error("{0}")]
    Refused(String),
}

impl WireError {
    pub const CUT_SHORT: Self = Self::Malformed("a message is shorter than its parts");
}

impl From<bytes::TryGetError> for WireError {
    fn from(_: bytes::TryGetError) -> Self {
        Self::CUT_SHORT
    }
}
