//! A request's body, whose large files are read only while it is sent.

use std::fs::File;
use std::io::{self, Read};
use std::path::PathBuf;

use bytes::Bytes;
use futures_util::stream;
use hyper::body::Frame;

use super::http1::Payload;
use super::scripted;
use crate::message::{Body, Gap};

const PIECE_BYTES: u64 = 256 << 10;

#[derive(Clone, Debug, Default)]
pub struct BodyToSend {
    /// All of it, or what comes before its first large file.
    pub start: Bytes,
    /// Each with the bytes that follow it.
    files: Vec<(LargeFile, Bytes)>,
}

#[derive(Clone, Debug)]
pub struct LargeFile {
    pub path: PathBuf,
    pub length: u64,
}

impl From<Vec<u8>> for BodyToSend {
    fn from(bytes: Vec<u8>) -> Self {
        Bytes::from(bytes).into()
    }
}

impl From<String> for BodyToSend {
    fn from(text: String) -> Self {
        Bytes::from(text).into()
    }
}

impl From<Bytes> for BodyToSend {
    fn from(start: Bytes) -> Self {
        Self { start, files: Vec::new() }
    }
}

impl From<LargeFile> for BodyToSend {
    fn from(file: LargeFile) -> Self {
        Self { start: Bytes::new(), files: vec![(file, Bytes::new())] }
    }
}

impl FromIterator<Self> for BodyToSend {
    fn from_iter<I: IntoIterator<Item = Self>>(pieces: I) -> Self {
        let (mut start, mut files) = (Vec::new(), Vec::<(LargeFile, Vec<u8>)>::new());
        for piece in pieces {
            files.last_mut().map_or(&mut start, |(_, after)| after).extend_from_slice(&piece.start);
            files.extend(piece.files.into_iter().map(|(file, after)| (file, after.into())));
        }
        Self { start: start.into(), files: files.into_iter().map(|(file, after)| (file, after.into())).collect() }
    }
}

impl BodyToSend {
    pub fn length(&self) -> u64 {
        self.start.len() as u64 + self.files.iter().map(|(file, after)| file.length + after.len() as u64).sum::<u64>()
    }

    pub fn has_large_files(&self) -> bool {
        !self.files.is_empty()
    }

    /// What checks and evidence can see of it.
    pub fn kept(&self) -> Body {
        Body { bytes: self.start.clone(), gap: self.has_large_files().then_some(Gap::TooLarge) }
    }

    pub fn read_whole(self) -> io::Result<Bytes> {
        if !self.has_large_files() {
            return Ok(self.start);
        }
        let mut bytes = Vec::new();
        self.reader()?.read_to_end(&mut bytes)?;
        Ok(bytes.into())
    }

    pub(super) fn payload(&self) -> io::Result<Payload> {
        if !self.has_large_files() {
            return Ok(Payload::Whole(self.start.clone()));
        }
        let mut reader = self.reader()?;
        let pieces = std::iter::from_fn(move || {
            let mut piece = Vec::with_capacity(PIECE_BYTES as usize);
            match reader.by_ref().take(PIECE_BYTES).read_to_end(&mut piece) {
                Ok(0) => None,
                Ok(_) => Some(Ok(Frame::data(piece.into()))),
                Err(cause) => Some(Err(cause.into())),
            }
        });
        Ok(Payload::Streamed(scripted(stream::iter(pieces))))
    }

    /// A file that has grown is cut to the length that the request states.
    fn reader(&self) -> io::Result<Box<dyn Read + Send>> {
        let mut reader: Box<dyn Read + Send> = Box::new(io::Cursor::new(self.start.clone()));
        for (file, after) in &self.files {
            reader =
                Box::new(reader.chain(File::open(&file.path)?.take(file.length)).chain(io::Cursor::new(after.clone())));
        }
        Ok(reader)
    }
}
