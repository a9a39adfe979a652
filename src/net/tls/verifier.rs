//! Decides whether a server's certificate is trusted.

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{self, WebPkiSupportedAlgorithms};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{CertificateError, DigitallySignedStruct, Error, RootCertStore, SignatureScheme};
use x509_cert::Certificate;
use x509_cert::der::Decode;
use x509_cert::der::oid::db::{rfc4519, rfc5280};
use x509_cert::ext::pkix::ExtendedKeyUsage;

#[derive(Debug)]
pub struct Verifier {
    pub roots: RootCertStore,
    /// Those in the file that the user named. A server may present one of them itself.
    pub named: Vec<CertificateDer<'static>>,
    pub algorithms: WebPkiSupportedAlgorithms,
    /// For `insecure: true`.
    pub is_off: bool,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        presented: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        host: &ServerName<'_>,
        _: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        if self.is_off {
            return Ok(ServerCertVerified::assertion());
        }
        let parsed = ParsedCertificate::try_from(presented)?;
        let fields = || Certificate::from_der(presented).map_err(|_| CertificateError::BadEncoding);
        // `openssl req -x509` marks its certificate as an authority, which the web's rules forbid a server to present.
        if self.named.contains(presented) {
            let fields = fields()?;
            verify_dates(&fields, now)?;
            verify_purpose(&fields)?;
        } else {
            verify_server_cert_signed_by_trust_anchor(&parsed, &self.roots, intermediates, now, self.algorithms.all)?;
        }
        match verify_server_name(&parsed, host) {
            Err(_) if self.named.contains(presented) && has_only_common_name(&fields()?, host) => {}
            verified => verified?,
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.unless_off(|| crypto::verify_tls12_signature(message, certificate, signed, &self.algorithms))
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.unless_off(|| crypto::verify_tls13_signature(message, certificate, signed, &self.algorithms))
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}

impl Verifier {
    fn unless_off(
        &self,
        verify: impl FnOnce() -> Result<HandshakeSignatureValid, Error>,
    ) -> Result<HandshakeSignatureValid, Error> {
        if self.is_off {
            return Ok(HandshakeSignatureValid::assertion());
        }
        // The same error for a certificate's own signature means that its authority is not trusted.
        verify().map_err(|cause| match cause {
            Error::InvalidCertificate(CertificateError::BadSignature) => Error::General(
                "its signature in the handshake does not verify; an RSA key needs at least 2048 bits".to_owned(),
            ),
            other => other,
        })
    }
}

fn verify_dates(certificate: &Certificate, now: UnixTime) -> Result<(), CertificateError> {
    let validity = certificate.tbs_certificate.validity;
    match now.as_secs() {
        now if now < validity.not_before.to_unix_duration().as_secs() => Err(CertificateError::NotValidYet),
        now if now > validity.not_after.to_unix_duration().as_secs() => Err(CertificateError::Expired),
        _ => Ok(()),
    }
}

fn verify_purpose(certificate: &Certificate) -> Result<(), CertificateError> {
    match certificate.tbs_certificate.get::<ExtendedKeyUsage>() {
        Ok(Some((_, purposes))) if !purposes.0.contains(&rfc5280::ID_KP_SERVER_AUTH) => {
            Err(CertificateError::InvalidPurpose)
        }
        _ => Ok(()),
    }
}

/// As in OpenSSL, the common name counts in a certificate that lists no other names.
fn has_only_common_name(certificate: &Certificate, host: &ServerName) -> bool {
    let fields = &certificate.tbs_certificate;
    let lists_names =
        fields.extensions.iter().flatten().any(|extension| extension.extn_id == rfc5280::ID_CE_SUBJECT_ALT_NAME);
    let mut common_names =
        fields.subject.0.iter().flat_map(|part| part.0.iter()).filter(|part| part.oid == rfc4519::CN);
    !lists_names && common_names.any(|name| name.value.value().eq_ignore_ascii_case(host.to_str().as_bytes()))
}
