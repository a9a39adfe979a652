/// A `multipart/form-data` body.
pub struct Multipart {
    boundary: String,
    bytes: Vec<u8>,
}

impl Multipart {
    pub fn new() -> Self {
        Self { boundary: format!("seamtest-{}", uuid::Uuid::new_v4().simple()), bytes: Vec::new() }
    }

    pub fn add(&mut self, name: &str, filename: Option<&str>, content_type: Option<&str>, content: &[u8]) {
        // As browsers do it, so that no name can end its quotes or its line.
        let one_line = |text: &str| text.replace('\r', "%0D").replace('\n', "%0A");
        let quoted = |text: &str| one_line(text).replace('"', "%22");
        let head = format!(
            "--{}\r\nContent-Disposition: form-data; name=\"{}\"{}{}\r\n\r\n",
            self.boundary,
            quoted(name),
            filename.map(|filename| format!("; filename=\"{}\"", quoted(filename))).unwrap_or_default(),
            content_type.map(|media_type| format!("\r\nContent-Type: {}", one_line(media_type))).unwrap_or_default(),
        );
        self.bytes.extend([head.as_bytes(), content, b"\r\n"].concat());
    }

    /// The content type and the bytes.
    pub fn finish(mut self) -> (String, Vec<u8>) {
        self.bytes.extend(format!("--{}--\r\n", self.boundary).into_bytes());
        (format!("multipart/form-data; boundary={}", self.boundary), self.bytes)
    }
}
