use std::collections::HashMap;
use std::sync::{Mutex, PoisonError};

use http::{Request, Response};
use http_body_util::BodyExt;
use hyper_rustls::{HttpsConnector, HttpsConnectorBuilder};
use hyper_util::client::legacy::{self, connect::HttpConnector};
use hyper_util::rt::TokioExecutor;

use super::direct::Direct;
use super::server::{MAX_HEADER_BYTES, MAX_HEADERS};
use super::{Stream, TransportError, Trust, root_cause};

type Pool = legacy::Client<HttpsConnector<HttpConnector>, Stream>;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum HttpVersion {
    /// HTTP/2 if TLS agrees on it, and otherwise HTTP/1.1.
    #[default]
    Negotiated,
    Http1,
    Http2,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Transport {
    pub version: HttpVersion,
    pub trust: Trust,
}

/// Keeps connections alive, in one pool for each way of connecting.
#[derive(Default)]
pub struct Client {
    /// Plain pools, then TLS pools. They are apart so that a run without TLS never loads the system's roots.
    pools: [Mutex<HashMap<Transport, Pool>>; 2],
    /// Whether header names go out as they came in, as a proxy's must.
    preserves_case: bool,
    pub(super) direct: Direct,
}

impl Client {
    pub fn for_forwarding() -> Self {
        Self { preserves_case: true, ..Self::default() }
    }

    pub async fn send(
        &self,
        request: Request<Stream>,
        transport: &Transport,
    ) -> Result<Response<Stream>, TransportError> {
        let authority = request.uri().authority().cloned();
        let pool = self.pool(transport, request.uri().scheme_str() == Some("https"))?;
        let response = pool.request(request).await.map_err(|error| {
            let authority = authority.map(|authority| authority.to_string()).unwrap_or_default();
            let cause = root_cause(&error);
            if error.is_connect() {
                TransportError::CannotConnect { authority, cause }
            } else {
                TransportError::NoAnswer { authority, cause }
            }
        })?;
        Ok(response.map(|body| body.map_err(Into::into).boxed_unsync()))
    }

    fn pool(&self, transport: &Transport, secure: bool) -> Result<Pool, TransportError> {
        let mut pools = self.pools[usize::from(secure)].lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(pool) = pools.get(transport) {
            return Ok(pool.clone());
        }
        let mut tcp = HttpConnector::new();
        tcp.set_nodelay(true);
        tcp.enforce_http(false);
        let tls = HttpsConnectorBuilder::new().with_tls_config(transport.trust.client_config(secure)?).https_or_http();
        let connector = match transport.version {
            HttpVersion::Negotiated => tls.enable_all_versions().wrap_connector(tcp),
            HttpVersion::Http1 => tls.enable_http1().wrap_connector(tcp),
            HttpVersion::Http2 => tls.enable_http2().wrap_connector(tcp),
        };
        let pool = legacy::Client::builder(TokioExecutor::new())
            .http1_title_case_headers(true)
            .http1_preserve_header_case(self.preserves_case)
            .http1_max_headers(MAX_HEADERS)
            .http2_only(transport.version == HttpVersion::Http2)
            .http2_max_header_list_size(MAX_HEADER_BYTES)
            .build(connector);
        pools.insert(transport.clone(), pool.clone());
        Ok(pool)
    }
}
