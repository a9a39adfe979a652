use super::BodyToSend;
use crate::message::parameter;

/// A `multipart/form-data` body.
pub struct Multipart {
    media_type: String,
    boundary: String,
    pieces: Vec<BodyToSend>,
}

impl Multipart {
    /// `stated` is the user's own `Content-Type`. Its boundary is used, or one is added to it.
    pub fn new(stated: Option<&str>) -> Self {
        let media_type = stated.unwrap_or("multipart/form-data").trim_end_matches([';', ' ']);
        match parameter(media_type, "boundary") {
            Some(own) => Self { media_type: media_type.to_owned(), boundary: own.to_owned(), pieces: Vec::new() },
            None => {
                let boundary = format!("seamtest-{}", uuid::Uuid::new_v4().simple());
                Self { media_type: format!("{media_type}; boundary={boundary}"), boundary, pieces: Vec::new() }
            }
        }
    }

    pub fn add(&mut self, name: &str, filename: Option<&str>, content_type: Option<&str>, content: BodyToSend) {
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
        self.pieces.extend([head.into(), content, "\r\n".to_owned().into()]);
    }

    /// The content type and the body.
    pub fn finish(mut self) -> (String, BodyToSend) {
        self.pieces.push(format!("--{}--\r\n", self.boundary).into());
        (self.media_type, self.pieces.into_iter().collect())
    }
}
