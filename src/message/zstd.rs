//! Reads every frame of a zstd body. The decoder on its own stops after the first.

use std::io::{self, Read};

use ruzstd::decoding::errors::{FrameDecoderError, ReadFrameHeaderError};
use ruzstd::decoding::{FrameDecoder, StreamingDecoder};

pub struct ZstdFrames<'a> {
    /// What follows the frames that have ended.
    pub rest: &'a [u8],
    pub frame: Option<StreamingDecoder<&'a [u8], FrameDecoder>>,
}

impl Read for ZstdFrames<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        const SKIPPABLE_HEADER: usize = 8;
        loop {
            if let Some(frame) = &mut self.frame {
                match frame.read(buffer)? {
                    0 if !buffer.is_empty() => self.rest = *frame.get_ref(),
                    length => return Ok(length),
                }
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
