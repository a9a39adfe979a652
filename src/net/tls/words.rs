//! Says what went wrong in a TLS handshake, and what to do about it.

use std::error::Error;
use std::io;

use rustls::{AlertDescription, CertificateError};

use crate::net::root_cause;

const UNTRUSTED: &str =
    "its certificate is not from an authority that is trusted; name that, or a self-signed certificate, in `tls.ca`";

/// Any other error is given as its innermost cause.
pub fn in_words(error: &(dyn Error + 'static)) -> String {
    let found = std::iter::successors(Some(error), |&outer| cause_of(outer)).find_map(|cause| cause.downcast_ref());
    found.map_or_else(|| root_cause(error), of_tls)
}

/// An I/O error does not give what it holds as its source.
fn cause_of<'a>(error: &'a (dyn Error + 'static)) -> Option<&'a (dyn Error + 'static)> {
    match error.downcast_ref::<io::Error>() {
        Some(wrapper) => Some(wrapper.get_ref()?),
        None => error.source(),
    }
}

fn of_tls(error: &rustls::Error) -> String {
    use AlertDescription::*;
    match error {
        rustls::Error::InvalidCertificate(problem) => return of_certificate(problem),
        rustls::Error::General(cause) => cause,
        rustls::Error::InvalidMessage(_) => "it does not speak TLS; use http://, or leave `tls` out",
        rustls::Error::AlertReceived(CertificateRequired) => {
            "it asks for a client certificate; give `tls.cert` and `tls.key`"
        }
        rustls::Error::AlertReceived(
            BadCertificate
            | UnknownCA
            | CertificateExpired
            | CertificateRevoked
            | CertificateUnknown
            | UnsupportedCertificate
            | DecryptError,
        ) => "it does not accept the client certificate",
        rustls::Error::AlertReceived(NoApplicationProtocol) => "it does not offer this version of HTTP over TLS",
        rustls::Error::AlertReceived(UnrecognisedName) => "it has no certificate for this host name",
        rustls::Error::AlertReceived(ProtocolVersion) | rustls::Error::PeerIncompatible(_) => {
            "it has no version of TLS or no cipher in common with seamtest, which speaks TLS 1.2 and 1.3"
        }
        rustls::Error::AlertReceived(HandshakeFailure) => {
            "it refused the TLS handshake; it may need a client certificate, have only old ciphers, or have a key of a \
             kind that seamtest cannot verify: P-521, Ed448 or RSA-PSS"
        }
        other => return format!("the TLS handshake failed: {other}"),
    }
    .to_owned()
}

fn of_certificate(problem: &CertificateError) -> String {
    use CertificateError::*;
    match problem {
        UnknownIssuer | BadSignature => UNTRUSTED.to_owned(),
        Expired | ExpiredContext { .. } => "its certificate has expired".to_owned(),
        NotValidYet | NotValidYetContext { .. } => "its certificate is not valid yet".to_owned(),
        NotValidForNameContext { expected, presented } => {
            // Each is spelt like `DnsName("shop")`.
            let hosts = presented.iter().filter(|name| name.starts_with("DnsName") || name.starts_with("IpAddress"));
            let names = hosts.filter_map(|name| name.split(['(', ')']).nth(1)).map(|name| name.trim_matches('"'));
            let names = names.collect::<Vec<_>>().join(", ");
            let but = if names.is_empty() {
                "and lists no host as a subjectAltName".to_owned()
            } else {
                format!("but for {names}")
            };
            format!("its certificate is not for {}, {but}", expected.to_str())
        }
        InvalidPurpose | InvalidPurposeContext { .. } => "its certificate is not one for a server".to_owned(),
        BadEncoding => "its certificate is malformed, as with a serial number of more than 20 bytes".to_owned(),
        // These have no variant of their own.
        Other(cause) if cause.to_string().contains("CaUsedAsEndEntity") => UNTRUSTED.to_owned(),
        Other(cause) if cause.to_string().contains("UnsupportedCertVersion") => {
            "its certificate is of X.509 version 1; make one with a subjectAltName".to_owned()
        }
        Other(cause) if cause.to_string().contains("UnsupportedCriticalExtension") => {
            "its certificate has a critical extension that seamtest does not know".to_owned()
        }
        other => format!("its certificate cannot be used: {other}"),
    }
}
