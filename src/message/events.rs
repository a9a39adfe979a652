//! Server-sent events.

pub const EVENTS_TYPE: &str = "text/event-stream";

#[derive(Debug, Default, PartialEq)]
pub struct ServerEvent {
    pub name: Option<String>,
    pub id: Option<String>,
    pub data: String,
}

/// Reads the events of a stream that may still grow.
#[derive(Default)]
pub struct EventReader {
    /// How many bytes it has read. After an event, that is where the event ends.
    pub position: usize,
    unfinished: ServerEvent,
    /// Whether a line was neither empty, a comment nor a field of an event.
    pub has_seen_other_text: bool,
}

impl EventReader {
    /// `stream` is all of it so far. As in a browser, an event counts once it has data and an empty line after it.
    pub fn next(&mut self, stream: &[u8]) -> Option<ServerEvent> {
        loop {
            let line = self.next_line(stream)?;
            let line = String::from_utf8_lossy(line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line));
            let (field, value) = line.split_once(':').unwrap_or((&line, ""));
            let value = value.strip_prefix(' ').unwrap_or(value);
            match field {
                "event" => self.unfinished.name = Some(value.to_owned()).filter(|name| !name.is_empty()),
                "id" => self.unfinished.id = Some(value.to_owned()),
                "data" => self.unfinished.data.extend([value, "\n"]),
                _ if line.is_empty() => {
                    let mut event = std::mem::take(&mut self.unfinished);
                    if event.data.pop().is_some() {
                        return Some(event);
                    }
                }
                "" | "retry" => {}
                _ => self.has_seen_other_text = true,
            }
        }
    }

    /// Once it has given every event of `stream`: whether there is the start of another, or any other text.
    pub fn has_a_rest(&self, stream: &[u8]) -> bool {
        let last_line = stream.get(self.position..).unwrap_or_default().trim_ascii();
        !self.unfinished.data.is_empty() || !last_line.is_empty() && !last_line.starts_with(b":")
    }

    fn next_line<'a>(&mut self, stream: &'a [u8]) -> Option<&'a [u8]> {
        // The two halves of a CRLF can come apart.
        if stream.get(self.position.saturating_sub(1)..=self.position) == Some(b"\r\n") {
            self.position += 1;
        }
        let rest = stream.get(self.position..)?;
        let length = memchr::memchr2(b'\r', b'\n', rest)?;
        self.position += length + 1;
        Some(&rest[..length])
    }
}

impl ServerEvent {
    /// `None` if its name or id has a line break, which would start another field.
    pub fn encode(&self) -> Option<String> {
        let mut text = String::new();
        for (field, value) in [("event", &self.name), ("id", &self.id)] {
            match value {
                Some(value) if value.contains(['\r', '\n']) => return None,
                Some(value) => text += &format!("{field}: {value}\n"),
                None => {}
            }
        }
        for line in self.data.replace("\r\n", "\n").split(['\r', '\n']) {
            text += &format!("data: {line}\n");
        }
        Some(text + "\n")
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn events_read_the_same_however_the_stream_is_cut(
            all in prop::collection::vec(("[a-z]{1,3}", "[ a:\n]{0,6}"), 0..4), ending in "\n|\r|\r\n", piece in 1_usize..9
        ) {
            let sent: Vec<_> = all.into_iter().map(|(name, data)| ServerEvent { name: Some(name), id: None, data }).collect();
            let stream: String = sent.iter().map(|event| format!(": ping\n\n{}", event.encode().unwrap())).collect();
            let stream = (stream + "data: unfinished\n").replace('\n', &ending).into_bytes();
            let mut reader = EventReader::default();
            let mut read = Vec::new();
            for end in (0..stream.len()).step_by(piece).chain([stream.len()]) {
                read.extend(std::iter::from_fn(|| reader.next(&stream[..end])));
            }
            prop_assert_eq!(read, sent);
        }
    }
}
