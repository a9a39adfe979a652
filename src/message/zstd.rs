//! Reads every frame of a zstd body. The decoder on its own stops after the first.

use std::io::{self, Read};

use ruzstd::decoding::errors::{FrameDecoderError, ReadFrameHeaderError};
use ruzstd::decoding::{FrameDecoder, StreamingDecoder};

pub struct ZstdFrames<'a> {
    /// What follows the frames that have ended.
    rest: &'a [u8],
    frame: Option<StreamingDecoder<&'a [u8], FrameDecoder>>,
    /// How much the current frame has given.
    size: u64,
}

impl<'a> ZstdFrames<'a> {
    pub fn of(bytes: &'a [u8]) -> Self {
        Self { rest: bytes, frame: None, size: 0 }
    }
}

/// The decoder reads what a frame states of its content, but does not compare.
fn verify(frame: &FrameDecoder, size: u64) -> io::Result<()> {
    if frame.get_checksum_from_data().is_some_and(|stated| Some(stated) != frame.get_calculated_checksum()) {
        return Err(io::Error::other("a frame's checksum is wrong"));
    }
    // 0 is also the size of a frame that states none.
    if ![0, size].contains(&frame.content_size()) {
        return Err(io::Error::other("a frame does not have the size that it states"));
    }
    Ok(())
}

impl Read for ZstdFrames<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        const SKIPPABLE_HEADER: usize = 8;
        loop {
            if let Some(frame) = &mut self.frame {
                let length = frame.read(buffer)?;
                self.size += length as u64;
                if length > 0 || buffer.is_empty() {
                    return Ok(length);
                }
                verify(&frame.decoder, std::mem::take(&mut self.size))?;
                self.rest = *frame.get_ref();
                self.frame = None;
            }
            self.frame = match StreamingDecoder::new(self.rest) {
                _ if self.rest.is_empty() => return Ok(0),
                Ok(frame) => Some(frame),
                Err(FrameDecoderError::ReadFrameHeaderError(ReadFrameHeaderError::SkipFrame { length, .. })) => {
                    self.rest =
                        self.rest.get(SKIPPABLE_HEADER + length as usize..).ok_or(io::ErrorKind::UnexpectedEof)?;
                    None
                }
                Err(cause) => return Err(io::Error::other(cause)),
            };
        }
    }
}
