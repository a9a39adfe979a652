//! What is known of one channel: its consumers, its unsettled deliveries, and the content that is under way.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use bytes::{Buf, BytesMut};

use super::confirms::Confirms;
use super::message::Act;
use super::table;
use super::wire::{BODY, CANCEL_OK, CONSUME, CONSUME_OK, DECLARE_QUEUE_OK, DELIVER, Frame, GET, GET_EMPTY, GET_OK};
use super::wire::{HEADER, MethodId, RETURN, take_short};
use crate::drivers::backend::WireError;
use crate::limits;

#[derive(Default)]
pub struct AmqpChannel {
    pub confirms: Option<Confirms>,
    /// With its frames so far.
    pub outgoing: Option<(Act, MessageContent, BytesMut)>,
    /// Whether the rest of a publish that was too large to hold is kept from the target.
    pub drops_bodies: bool,
    /// With its number and its queue, if it is to be settled.
    incoming: Option<(Option<(u64, String)>, MessageContent)>,
    /// Ours for the caller, which must not come between the frames of a delivery.
    pub own_frames: BytesMut,
    pub unsettled: BTreeMap<u64, (String, MessageContent)>,
    /// By tag, the queue of each whose deliveries are to be settled.
    consumers: HashMap<String, Option<String>>,
    /// The same for those that get their tag with the reply, and for each Get.
    asked: VecDeque<Option<String>>,
    /// An empty name stands for it.
    last_declared: String,
}

/// The header and the body of a message.
#[derive(Default)]
pub struct MessageContent {
    pub header: Vec<u8>,
    pub body: BytesMut,
    /// `None` before the header.
    bytes_left: Option<u64>,
    /// `None` if it is too large to hold.
    room: Option<Room>,
}

/// Bytes that count against what one connection may hold, until this is dropped.
struct Room(Arc<AtomicUsize>, usize);

impl Drop for Room {
    fn drop(&mut self) {
        self.0.fetch_sub(self.1, Ordering::Relaxed);
    }
}

impl MessageContent {
    /// `held` is how many bytes its connection holds.
    pub fn add(&mut self, frame: Frame, held: &Arc<AtomicUsize>) -> Result<(), WireError> {
        match (frame.kind, &mut self.bytes_left) {
            (HEADER, None) => {
                let size = table::body_size(frame.payload)?;
                let needed = usize::try_from(size).unwrap_or(usize::MAX).saturating_add(frame.payload.len());
                self.bytes_left = Some(size);
                if needed <= limits::BODY_SIZE.get()
                    && held.load(Ordering::Relaxed) + needed <= limits::CALLS_SIZE.get()
                {
                    held.fetch_add(needed, Ordering::Relaxed);
                    self.room = Some(Room(held.clone(), needed));
                    self.header = frame.payload.to_vec();
                }
            }
            (BODY, Some(left)) if (1..=*left).contains(&(frame.payload.len() as u64)) => {
                *left -= frame.payload.len() as u64;
                if self.room.is_some() {
                    self.body.extend_from_slice(frame.payload);
                }
            }
            _ => return Err(WireError::Malformed("the frames of a message do not fit together")),
        }
        Ok(())
    }

    pub fn is_whole(&self) -> bool {
        self.bytes_left == Some(0)
    }

    pub fn is_too_large(&self) -> bool {
        self.bytes_left.is_some() && self.room.is_none()
    }
}

impl AmqpChannel {
    pub fn is_between_deliveries(&self) -> bool {
        self.incoming.is_none()
    }

    /// Follows a method of the caller that leads to deliveries.
    pub fn note_request(&mut self, method: MethodId, mut arguments: &[u8]) -> Result<(), WireError> {
        if !matches!(method, CONSUME | GET) {
            return Ok(());
        }
        arguments.try_get_u16()?;
        let named = take_short(&mut arguments)?;
        let queue = if named.is_empty() { self.last_declared.clone() } else { named };
        if method == GET {
            let needs_no_ack = arguments.try_get_u8()? & 1 != 0;
            self.asked.push_back((!needs_no_ack).then_some(queue));
            return Ok(());
        }
        let tag = take_short(&mut arguments)?;
        let flags = arguments.try_get_u8()?;
        let queue = (flags & 0b10 == 0).then_some(queue);
        let gets_no_reply = flags & 0b1000 != 0;
        if gets_no_reply {
            _ = self.consumers.insert(tag, queue)
        } else {
            self.asked.push_back(queue)
        }
        Ok(())
    }

    /// Follows a method of the target that leads to deliveries, or begins one.
    pub fn note_reply(&mut self, method: MethodId, mut arguments: &[u8]) -> Result<(), WireError> {
        let queue = match method {
            DELIVER => self.consumers.get(&take_short(&mut arguments)?).cloned().flatten(),
            GET_OK => self.asked.pop_front().flatten(),
            RETURN => None,
            _ => {
                match method {
                    DECLARE_QUEUE_OK => self.last_declared = take_short(&mut arguments)?,
                    CONSUME_OK => {
                        _ = self.consumers.insert(take_short(&mut arguments)?, self.asked.pop_front().flatten())
                    }
                    CANCEL_OK => _ = self.consumers.remove(&take_short(&mut arguments)?),
                    GET_EMPTY => _ = self.asked.pop_front(),
                    _ => {}
                }
                return Ok(());
            }
        };
        let to_settle = queue.map(|queue| arguments.try_get_u64().map(|number| (number, queue))).transpose()?;
        self.incoming = Some((to_settle, MessageContent::default()));
        Ok(())
    }

    pub fn note_content(&mut self, frame: Frame, held: &Arc<AtomicUsize>) -> Result<(), WireError> {
        let Some((_, content)) = &mut self.incoming else { return Ok(()) };
        content.add(frame, held)?;
        if let Some((Some((number, queue)), content)) = self.incoming.take_if(|(_, content)| content.is_whole()) {
            self.unsettled.insert(number, (queue, content));
        }
        Ok(())
    }
}
