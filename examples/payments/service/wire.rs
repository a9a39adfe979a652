//! Just enough HTTP and unary gRPC for the two programs.

use std::convert::Infallible;
use std::io;

use bytes::Bytes;
use http::{HeaderMap, Request, Response};
use http_body_util::combinators::BoxBody;
use http_body_util::{BodyExt, Full};
use hyper::service::service_fn;
use hyper_util::rt::{TokioExecutor, TokioIo};
use hyper_util::server::conn::auto;
use prost::Message;
use tokio::net::TcpListener;

pub type Result<T> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;
pub type Reply = Response<BoxBody<Bytes, Infallible>>;

pub const OK: u16 = 0;
pub const NOT_FOUND: u16 = 5;
pub const FAILED_PRECONDITION: u16 = 9;
pub const UNIMPLEMENTED: u16 = 12;

pub async fn serve<F>(port: u16, handle: impl Fn(Request<Bytes>) -> F + Clone + Send + Sync + 'static) -> Result<()>
where
    F: Future<Output = Result<Reply>> + Send,
{
    let listener = TcpListener::bind(("127.0.0.1", port)).await?;
    loop {
        let (stream, handle) = (listener.accept().await?.0, handle.clone());
        stream.set_nodelay(true)?;
        let service = service_fn(move |request: Request<hyper::body::Incoming>| {
            let (handle, (head, body)) = (handle.clone(), request.into_parts());
            async move {
                let body = body.collect().await.map_err(io::Error::other)?.to_bytes();
                handle(Request::from_parts(head, body)).await.map_err(io::Error::other)
            }
        });
        tokio::spawn(async {
            auto::Builder::new(TokioExecutor::new()).serve_connection(TokioIo::new(stream), service).await
        });
    }
}

pub fn frame(message: &impl Message) -> Bytes {
    [&[0][..], &(message.encoded_len() as u32).to_be_bytes(), &message.encode_to_vec()].concat().into()
}

pub fn unframe<M: Message + Default>(body: &[u8]) -> Result<M> {
    Ok(M::decode(body.get(5..).ok_or("there is no gRPC message")?)?)
}

pub fn grpc_reply(status: u16, body: Bytes) -> Result<Reply> {
    let trailers = HeaderMap::from_iter([("grpc-status".try_into()?, status.into())]);
    let body = Full::new(body).with_trailers(std::future::ready(Some(Ok(trailers))));
    Ok(Response::builder().header("content-type", "application/grpc").body(body.boxed())?)
}
