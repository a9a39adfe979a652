//! Compiles or fetches each proto once a run.

use std::cell::RefCell;
use std::collections::HashMap;
use std::time::Duration;

use http::HeaderMap;
use url::Url;

use crate::message::Status;
use crate::model::{Proto, ProtoSource};
use crate::net::grpc::{Channel, reflection};
use crate::net::{self, Client, Fetch, Outgoing, Transport};
use crate::schema::{self, DescriptorPool, Schema};
use crate::source::{Diagnostic, shown};

const BUF_REGISTRY: &str = "https://buf.build";
const FETCH_TIMEOUT: Duration = Duration::from_secs(30);

#[derive(Clone, Default)]
pub struct SchemaCache {
    buf_token: Option<String>,
    pools: RefCell<HashMap<Origin, Result<DescriptorPool, Diagnostic>>>,
}

/// A reflected pool is also known by its server.
type Origin = (ProtoSource, Option<Url>);

impl SchemaCache {
    pub fn new(buf_token: Option<String>) -> Self {
        Self { buf_token, ..Self::default() }
    }

    /// `None` for a proto that only the network has.
    pub fn local(&self, proto: &Proto) -> Option<Result<Schema, Diagnostic>> {
        let key = (proto.source.clone(), None);
        if !self.pools.borrow().contains_key(&key) {
            let pool = match &proto.source {
                ProtoSource::Files { files, import_paths } => schema::compile_files(files, import_paths),
                ProtoSource::Inline(service) => service.compile(),
                ProtoSource::DescriptorSet(path) => std::fs::read(path)
                    .map_err(|cause| Diagnostic::error(format!("cannot read {}: {cause}", shown(path))))
                    .and_then(|bytes| schema::decode_set(&bytes)),
                ProtoSource::Buf(_) | ProtoSource::Reflection => return None,
            };
            self.pools.borrow_mut().insert(key.clone(), pool);
        }
        Some(schema_in(self.pools.borrow().get(&key)?.clone(), proto))
    }

    /// `server` is asked if the proto comes by reflection.
    pub async fn schema(
        &self,
        proto: &Proto,
        client: &Client,
        server: Option<(Channel<'_>, &HeaderMap)>,
    ) -> Result<Schema, Diagnostic> {
        if let Some(schema) = self.local(proto) {
            return schema;
        }
        let server = server.filter(|_| proto.source == ProtoSource::Reflection);
        let key = (proto.source.clone(), server.map(|(channel, _)| channel.origin.clone()));
        if let Some(known) = self.pools.borrow().get(&key) {
            return schema_in(known.clone(), proto);
        }
        let fetch = async {
            match (&proto.source, server) {
                (ProtoSource::Buf(module), _) => self.buf_module(module, client).await,
                (_, Some((channel, metadata))) => {
                    schema::link_files(reflection::fetch(channel, metadata).await.map_err(Diagnostic::error)?)
                }
                _ => Err(Diagnostic::error("there is no server to ask for the schema")),
            }
        };
        let too_slow = |_| Err(Diagnostic::error(format!("the schema did not come within {FETCH_TIMEOUT:?}")));
        let pool = tokio::time::timeout(FETCH_TIMEOUT, fetch).await.unwrap_or_else(too_slow);
        if pool.is_ok() {
            self.pools.borrow_mut().insert(key, pool.clone());
        }
        schema_in(pool, proto)
    }

    async fn buf_module(&self, module: &str, client: &Client) -> Result<DescriptorPool, Diagnostic> {
        let failure = |cause: String| Diagnostic::error(format!("cannot fetch buf.build/{module}: {cause}"));
        let registry = std::env::var("SEAMTEST_BUF_URL").unwrap_or_else(|_| BUF_REGISTRY.to_owned());
        let url = Url::parse(&format!("{}/{module}/descriptor/main", registry.trim_end_matches('/')));
        let token = self.buf_token.iter().map(|token| ("authorization".to_owned(), format!("Bearer {token}")));
        let headers = net::header_map(token.chain([("accept".to_owned(), "application/octet-stream".to_owned())]))
            .map_err(|fault| failure(fault.to_string()))?;
        let request = Outgoing { headers, ..Outgoing::get(url.map_err(|cause| failure(cause.to_string()))?) };
        let transport = Transport::default();
        let response = Fetch { max_redirects: 10, ..Fetch::new(client, &transport) }.send(&request).await;
        match response.map_err(|fault| failure(fault.to_string()))? {
            response if response.status == Status::Http(200) => schema::decode_set(&response.body.bytes),
            response => Err(failure(format!("the registry answers {}", response.status))),
        }
    }
}

fn schema_in(pool: Result<DescriptorPool, Diagnostic>, proto: &Proto) -> Result<Schema, Diagnostic> {
    pool.and_then(|pool| Schema::new(&pool, proto.service.as_deref())).map_err(|problem| problem.at(&proto.span))
}
