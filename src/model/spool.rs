//! Keeps the evidence of a long run in a temporary file, so that memory does not grow with it.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::sync::Arc;

use parking_lot::Mutex;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::{Summary, from_record};

/// The file has no name, and goes with the last summary that is in it.
#[derive(Debug)]
pub struct Spool(Mutex<File>);

/// It is written as the summary itself, wherever it is kept.
#[derive(Clone, Debug)]
pub enum KeptSummary {
    InMemory(Box<Summary>),
    Spooled { spool: Arc<Spool>, start: u64, length: usize },
}

impl Spool {
    pub fn new() -> io::Result<Arc<Self>> {
        Ok(Arc::new(Self(Mutex::new(tempfile::tempfile()?))))
    }

    fn append(&self, record: &[u8]) -> io::Result<u64> {
        let mut file = self.0.lock();
        let start = file.seek(SeekFrom::End(0))?;
        file.write_all(record).map(|()| start)
    }

    fn read(&self, start: u64, length: usize) -> io::Result<Summary> {
        let mut file = self.0.lock();
        let mut record = vec![0; length];
        file.seek(SeekFrom::Start(start))?;
        file.read_exact(&mut record)?;
        Ok(from_record(&record)?)
    }
}

impl KeptSummary {
    pub fn get(&self) -> Cow<'_, Summary> {
        match self {
            Self::InMemory(summary) => Cow::Borrowed(summary),
            Self::Spooled { spool, start, length } => {
                Cow::Owned(spool.read(*start, *length).unwrap_or_else(|cause| Summary {
                    error: Some(format!("the evidence cannot be read from its temporary file: {cause}")),
                    ..Summary::default()
                }))
            }
        }
    }

    /// It stays in memory if that fails.
    pub fn move_to(&mut self, spool: &Arc<Spool>) -> io::Result<()> {
        if let Self::InMemory(summary) = self {
            let record = serde_json::to_vec(summary)?;
            *self = Self::Spooled { spool: spool.clone(), start: spool.append(&record)?, length: record.len() };
        }
        Ok(())
    }
}

impl From<Summary> for KeptSummary {
    fn from(summary: Summary) -> Self {
        Self::InMemory(Box::new(summary))
    }
}

impl Serialize for KeptSummary {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.get().serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for KeptSummary {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Box::deserialize(deserializer).map(Self::InMemory)
    }
}
