//! Who answers a caller's lines: the target, or we ourselves.

use super::wire::SmtpReply;
use crate::drivers::backend::{Dialer, WireError};
use crate::net::socket::ReadBuffer;

const EXTENSIONS: &str =
    "250-seamtest\r\n250-PIPELINING\r\n250-8BITMIME\r\n250-SMTPUTF8\r\n250 AUTH PLAIN LOGIN CRAM-MD5 XOAUTH2";

pub enum MailServer {
    Target(ReadBuffer),
    /// With how many more lines the login that is under way takes.
    Own(usize),
}

impl MailServer {
    /// With its greeting.
    pub async fn open(dialer: Option<&Dialer>) -> Result<(Self, SmtpReply), WireError> {
        let Some(dialer) = dialer else { return Ok((Self::Own(0), SmtpReply::new("220 seamtest ESMTP"))) };
        let begins_with_tls = dialer.upstream.base.scheme() == "smtps";
        let mut target =
            ReadBuffer::new(if begins_with_tls { dialer.connect().await? } else { dialer.connect_plain().await? });
        let greeting = SmtpReply::read(&mut target).await?;
        if dialer.upstream.wants_tls && !begins_with_tls {
            for command in ["EHLO seamtest\r\n", "STARTTLS\r\n"] {
                target.send(command.as_bytes()).await?;
                let reply = SmtpReply::read(&mut target).await?;
                if !reply.is_success() {
                    return Err(WireError::Refused(format!("the target has no TLS: {}", reply.0.trim_end())));
                }
            }
            target = ReadBuffer::new(dialer.begin_tls(target.stream).await?);
        }
        Ok((Self::Target(target), greeting))
    }

    /// `verb` is the line's first word in upper case, or empty for a further line of a login.
    pub async fn ask(&mut self, verb: &str, line: &[u8]) -> Result<SmtpReply, WireError> {
        match self {
            Self::Target(target) => {
                target.send(line).await?;
                SmtpReply::read(target).await
            }
            Self::Own(lines_of_login) => {
                Ok(SmtpReply::new(own_reply(verb, &String::from_utf8_lossy(line), lines_of_login)))
            }
        }
    }

    /// For the bytes of a message before its last line.
    pub async fn send(&mut self, bytes: &[u8]) -> Result<(), WireError> {
        if let Self::Target(target) = self {
            target.send(bytes).await?;
        }
        Ok(())
    }
}

fn own_reply(verb: &str, line: &str, lines_of_login: &mut usize) -> &'static str {
    match verb {
        "EHLO" => EXTENSIONS,
        "HELO" | "MAIL" | "RCPT" | "RSET" | "NOOP" | "." => "250 OK",
        "DATA" => "354 Go on",
        "VRFY" => "252 Any address is taken",
        "QUIT" => "221 Bye",
        "AUTH" => {
            let mut words = line.split_whitespace().skip(1);
            let has_two_parts = words.next().is_some_and(|mechanism| mechanism.eq_ignore_ascii_case("LOGIN"));
            *lines_of_login = (1 + usize::from(has_two_parts)).saturating_sub(words.count());
            challenge(*lines_of_login, has_two_parts || line.to_ascii_uppercase().contains("CRAM"))
        }
        "" if *lines_of_login > 0 && line.trim() == "*" => "501 The login is cancelled",
        "" if *lines_of_login > 0 => {
            *lines_of_login -= 1;
            challenge(*lines_of_login, true)
        }
        _ => "502 This command is not known",
    }
}

/// Any login is taken. The words are `Username:` and `Password:` in base64, and serve CRAM-MD5 as its challenge too.
fn challenge(lines_left: usize, has_words: bool) -> &'static str {
    match lines_left {
        0 => "235 Logged in",
        _ if !has_words => "334 ",
        1 => "334 UGFzc3dvcmQ6",
        _ => "334 VXNlcm5hbWU6",
    }
}
