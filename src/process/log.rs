use std::collections::VecDeque;

use tokio::io::{AsyncRead, AsyncReadExt};
use tokio::sync::watch;

use crate::limits;

/// The end of what a process has printed, on both its outputs.
#[derive(Clone)]
pub struct Log(watch::Receiver<Tail>);

#[derive(Default)]
struct Tail {
    bytes: VecDeque<u8>,
    /// How many bytes were printed in all.
    position: usize,
}

impl Log {
    pub(super) fn follow(mut pipe: impl AsyncRead + Unpin + Send + 'static) -> Self {
        let (writer, reader) = watch::channel(Tail::default());
        tokio::spawn(async move {
            let mut chunk = [0; 16 << 10];
            while let Ok(length @ 1..) = pipe.read(&mut chunk).await {
                writer.send_modify(|tail| {
                    tail.bytes.extend(&chunk[..length]);
                    tail.bytes.drain(..tail.bytes.len().saturating_sub(limits::KEPT_LOG.get()));
                    tail.position += length;
                });
            }
        });
        Self(reader)
    }

    pub fn position(&self) -> usize {
        self.0.borrow().position
    }

    pub fn since(&self, position: usize) -> String {
        self.0.borrow().since(position)
    }

    /// Whether the log came to match before it ended.
    pub async fn shows(&self, pattern: &regex::Regex) -> bool {
        self.0.clone().wait_for(|tail| pattern.is_match(&tail.text_from(0))).await.is_ok()
    }

    /// Waits until the log is past `position`. False when it has ended.
    pub async fn grows_past(&self, position: usize) -> bool {
        self.0.clone().wait_for(|tail| tail.position > position).await.is_ok()
    }

    pub fn is_held_open(&self) -> bool {
        self.0.has_changed().is_ok()
    }

    /// Waits until no process holds the pipe any more.
    pub(super) async fn ended(&self) {
        self.grows_past(usize::MAX).await;
    }
}

impl Tail {
    /// It starts where a line does, since the end of a secret could not be masked without its start.
    fn since(&self, position: usize) -> String {
        let is_line_end = |byte: &u8| *byte == b'\n';
        let wanted = self.bytes.len().saturating_sub(self.position.saturating_sub(position));
        let start = match self.bytes.range(..wanted).rposition(is_line_end) {
            _ if wanted == self.bytes.len() => wanted,
            Some(line_end) => line_end + 1,
            None if self.position == self.bytes.len() => 0,
            None => self.bytes.iter().position(is_line_end).map_or(self.bytes.len(), |line_end| line_end + 1),
        };
        self.text_from(start)
    }

    fn text_from(&self, start: usize) -> String {
        String::from_utf8_lossy(&self.bytes.range(start..).copied().collect::<Vec<u8>>()).into_owned()
    }
}
