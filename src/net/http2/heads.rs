//! Counts the requests that a caller has sent, from the frames alone.

const PREFACE_BYTES: usize = 24;
const HEADERS: u8 = 1;
const CONTINUATION: u8 = 9;
const END_HEADERS: u8 = 4;

pub struct HeadCounter {
    /// How many requests have come with their whole head.
    pub count: usize,
    last_stream: u32,
    /// The bytes that have come of the next frame's header.
    header: Vec<u8>,
    /// How much is still to come of the current frame's payload.
    to_skip: usize,
    /// Whether the current frame completes the head of a request.
    ends_a_head: bool,
}

impl Default for HeadCounter {
    fn default() -> Self {
        Self { count: 0, last_stream: 0, header: Vec::new(), to_skip: PREFACE_BYTES, ends_a_head: false }
    }
}

impl HeadCounter {
    pub fn add(&mut self, mut bytes: &[u8]) {
        loop {
            let skipped = self.to_skip.min(bytes.len());
            self.to_skip -= skipped;
            bytes = &bytes[skipped..];
            if self.to_skip > 0 {
                return;
            }
            self.count += usize::from(std::mem::take(&mut self.ends_a_head));
            let (of_header, rest) = bytes.split_at(bytes.len().min(9 - self.header.len()));
            self.header.extend_from_slice(of_header);
            bytes = rest;
            let Some(&header) = self.header.first_chunk() else { return };
            self.header.clear();
            self.begin_frame(header);
        }
    }

    fn begin_frame(&mut self, [high, middle, low, kind, flags, stream @ ..]: [u8; 9]) {
        self.to_skip = u32::from_be_bytes([0, high, middle, low]) as usize;
        let stream = u32::from_be_bytes(stream) & u32::MAX >> 1;
        // Headers on a stream that is open already are trailers.
        self.ends_a_head =
            matches!(kind, HEADERS | CONTINUATION) && flags & END_HEADERS != 0 && stream > self.last_stream;
        if self.ends_a_head {
            self.last_stream = stream;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn heads_are_counted_however_the_bytes_are_split() {
        let frame = |kind, flags, stream, payload: &[u8]| {
            [&[0, 0, payload.len() as u8, kind, flags, 0, 0, 0, stream], payload].concat()
        };
        let frames = [
            vec![0; PREFACE_BYTES],
            frame(HEADERS, END_HEADERS, 1, b"head"),
            frame(0, 0, 1, &frame(HEADERS, END_HEADERS, 9, b"data")),
            frame(HEADERS, END_HEADERS, 1, b"trailers"),
            frame(HEADERS, 0, 3, b"start"),
            frame(CONTINUATION, END_HEADERS, 3, b""),
            frame(HEADERS, END_HEADERS, 5, b"cut off"),
        ];
        let bytes = frames.concat();
        for size in 1..bytes.len() {
            let mut counter = HeadCounter::default();
            bytes[..bytes.len() - 1].chunks(size).for_each(|chunk| counter.add(chunk));
            assert_eq!(counter.count, 2, "in pieces of {size}");
        }
    }
}
