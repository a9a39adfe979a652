//! A WebSocket as a client has it. The handshake is one of our own HTTP requests.

use std::sync::Arc;
use std::time::{Duration, Instant};

use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;
use futures_util::stream::{SplitSink, SplitStream};
use futures_util::{SinkExt, StreamExt};
use http::HeaderValue;
use http::header::{CONNECTION, SEC_WEBSOCKET_ACCEPT, SEC_WEBSOCKET_KEY, SEC_WEBSOCKET_VERSION, UPGRADE};
use ring::digest;
use tokio::sync::{Mutex, OwnedSemaphorePermit, Semaphore, mpsc};
use tokio::task::JoinHandle;
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::Message;
use tokio_tungstenite::tungstenite::protocol::frame::coding::CloseCode;
use tokio_tungstenite::tungstenite::protocol::{CloseFrame, Role, WebSocketConfig};

use super::handler::Switched;
use super::socket::{ReadBuffer, Socket};
use super::{Fetch, Outgoing, TransportError, read_whole, root_cause};
use crate::limits;
use crate::message::{Body, Response, Status};

/// From RFC 6455.
const KEY_SUFFIX: &str = "258EAFA5-E914-47DA-95CA-C5AB0DC85B11";
/// How long a server has to answer our goodbye.
const GOODBYE: Duration = Duration::from_millis(250);
/// What a waiting message takes beside its content.
const BYTES_OF_A_MESSAGE: usize = 128;

type Frames = WebSocketStream<Socket>;

#[derive(Clone)]
pub struct SocketMessage {
    pub bytes: Bytes,
    pub is_text: bool,
}

pub struct WebSocket {
    outgoing: Mutex<SplitSink<Frames, Message>>,
    incoming: Mutex<mpsc::UnboundedReceiver<(SocketMessage, OwnedSemaphorePermit)>>,
    /// Why no more messages will come.
    end: Arc<std::sync::OnceLock<String>>,
    /// It reads between the steps too, so that pings are answered.
    reader: JoinHandle<()>,
}

impl WebSocket {
    /// Gives no socket if the server does not switch protocols.
    pub async fn open(mut fetch: Fetch<'_>, request: &Outgoing) -> Result<(Response, Option<Self>), TransportError> {
        let started = Instant::now();
        let key = BASE64_STANDARD.encode(uuid::Uuid::new_v4());
        let mut request = request.clone();
        for (name, value) in [(CONNECTION, "Upgrade"), (UPGRADE, "websocket"), (SEC_WEBSOCKET_VERSION, "13")] {
            request.headers.entry(name).or_insert(HeaderValue::from_static(value));
        }
        request.headers.insert(SEC_WEBSOCKET_KEY, HeaderValue::try_from(&key).map_err(http::Error::from)?);

        let mut answer = fetch.hop(&request).await?.into_response();
        let connection = answer.extensions_mut().remove::<Switched>().and_then(Switched::into_connection);
        let (status, headers, body): (_, _, Body) = read_whole(answer).await?;
        fetch.keep_cookies(&headers, &request.url);
        let proof =
            BASE64_STANDARD.encode(digest::digest(&digest::SHA1_FOR_LEGACY_USE_ONLY, (key + KEY_SUFFIX).as_bytes()));
        let socket = match connection {
            Some(_) if headers.first(SEC_WEBSOCKET_ACCEPT.as_str()).as_deref() != Some(&proof) => {
                return Err(TransportError::NotWebSocket);
            }
            Some(connection) => Some(Self::over(connection).await),
            None => None,
        };
        Ok((Response { status: Status::Http(status), headers, body, elapsed: started.elapsed() }, socket))
    }

    async fn over(ReadBuffer { stream, unread }: ReadBuffer) -> Self {
        let largest = Some(limits::BODY_SIZE.get());
        let config =
            WebSocketConfig::default().read_buffer_size(8 << 10).max_message_size(largest).max_frame_size(largest);
        // The answers to pings wait here while the other side does not read.
        let config = config.max_write_buffer_size(limits::BODY_SIZE.get().saturating_mul(2) + config.write_buffer_size);
        let (outgoing, frames) =
            Frames::from_partially_read(stream, unread.to_vec(), Role::Client, Some(config)).await.split();
        let (sender, incoming) = mpsc::unbounded_channel();
        let end = Arc::<std::sync::OnceLock<_>>::default();
        let end_for_reader = end.clone();
        let reader = tokio::spawn(async move {
            let _ = end_for_reader.set(read_all(frames, &sender).await);
        });
        Self { outgoing: Mutex::new(outgoing), incoming: Mutex::new(incoming), end, reader }
    }

    pub async fn send(&self, SocketMessage { bytes, is_text }: SocketMessage) -> Result<(), TransportError> {
        if self.end.get().is_some() {
            return Err(self.ended());
        }
        let message =
            if is_text { Message::text(String::from_utf8_lossy(&bytes).into_owned()) } else { Message::Binary(bytes) };
        self.outgoing.lock().await.send(message).await.map_err(|cause| TransportError::SocketEnded(root_cause(&cause)))
    }

    /// The oldest message that has not been taken.
    pub async fn receive(&self) -> Result<SocketMessage, TransportError> {
        self.incoming.lock().await.recv().await.map(|(message, _)| message).ok_or_else(|| self.ended())
    }

    pub async fn close(&self) {
        let goodbye = async {
            let frame = CloseFrame { code: CloseCode::Normal, reason: "".into() };
            if self.outgoing.lock().await.send(Message::Close(Some(frame))).await.is_ok() {
                while self.receive().await.is_ok() {}
            }
        };
        let _ = tokio::time::timeout(GOODBYE, goodbye).await;
    }

    fn ended(&self) -> TransportError {
        TransportError::SocketEnded(self.end.get().cloned().unwrap_or_default())
    }
}

impl Drop for WebSocket {
    fn drop(&mut self) {
        self.reader.abort();
    }
}

/// Gives why it ended. With one body's worth of messages waiting, it reads no more until a step takes one.
async fn read_all(
    mut frames: SplitStream<Frames>,
    sender: &mpsc::UnboundedSender<(SocketMessage, OwnedSemaphorePermit)>,
) -> String {
    let room = Arc::new(Semaphore::new(limits::BODY_SIZE.get() + BYTES_OF_A_MESSAGE));
    loop {
        let message = match frames.next().await {
            Some(Ok(Message::Text(text))) => {
                SocketMessage { bytes: Bytes::copy_from_slice(text.as_bytes()), is_text: true }
            }
            Some(Ok(Message::Binary(bytes))) => SocketMessage { bytes: Bytes::copy_from_slice(&bytes), is_text: false },
            Some(Ok(Message::Close(frame))) => {
                // One more read sends our answer to it.
                let _ = futures_util::FutureExt::now_or_never(frames.next());
                let why = frame.map(|frame| format!(" with {} {}", frame.code, frame.reason)).unwrap_or_default();
                return format!("the server closed it{}", why.trim_end());
            }
            Some(Ok(_)) => continue,
            Some(Err(cause)) => return root_cause(&cause),
            None => return "the server closed it".to_owned(),
        };
        if let Ok(permit) = room.clone().acquire_many_owned((message.bytes.len() + BYTES_OF_A_MESSAGE) as u32).await {
            let _ = sender.send((message, permit));
        }
    }
}
