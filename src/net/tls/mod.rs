use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rcgen::{
    BasicConstraints, CertificateParams, DnType, ExtendedKeyUsagePurpose, IsCa, Issuer, KeyPair, KeyUsagePurpose,
};
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::ring;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::{ClientConfig, DigitallySignedStruct, RootCertStore, ServerConfig, SignatureScheme};
use tempfile::NamedTempFile;
use tokio_rustls::TlsAcceptor;

use super::{BoxError, TlsError, TransportError, root_cause};
use crate::source::shown;

/// Whom a client trusts, and how it proves who it is.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Trust {
    /// The only authority to trust. Without one, the system's are.
    pub ca: Option<PathBuf>,
    /// Trusted beside the system's authorities.
    pub also: Option<PathBuf>,
    /// A certificate and its key.
    pub identity: Option<(PathBuf, PathBuf)>,
    pub insecure: bool,
}

impl Trust {
    pub fn client_config(&self, secure: bool) -> Result<ClientConfig, TransportError> {
        let mut roots = RootCertStore::empty();
        if secure && !self.insecure && self.ca.is_none() {
            roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
        }
        if let Some(file) = self.ca.as_ref().or(self.also.as_ref()) {
            roots.add_parsable_certificates(certificates(file)?);
        }
        let builder = ClientConfig::builder_with_provider(provider())
            .with_safe_default_protocol_versions()
            .map_err(|cause| TlsError::Setup { cause: root_cause(&cause) })?
            .with_root_certificates(roots);
        let mut config = match &self.identity {
            None => builder.with_no_client_auth(),
            Some((certificate, key)) => {
                let chain = certificates(certificate)?;
                let key = PrivateKeyDer::from_pem_file(key)
                    .map_err(|cause| TlsError::UnreadableKey { file: shown(key), cause: root_cause(&cause) })?;
                builder
                    .with_client_auth_cert(chain, key)
                    .map_err(|cause| TlsError::ClientCertificate { cause: root_cause(&cause) })?
            }
        };
        if self.insecure {
            let schemes = config.crypto_provider().signature_verification_algorithms.supported_schemes();
            config.dangerous().set_certificate_verifier(Arc::new(Unverified(schemes)));
        }
        Ok(config)
    }
}

#[expect(deprecated, reason = "the other provider needs CMake to build, and tests need no post-quantum keys")]
fn provider() -> Arc<rustls::crypto::CryptoProvider> {
    Arc::new(ring::default_provider())
}

fn certificates(file: &Path) -> Result<Vec<CertificateDer<'static>>, TlsError> {
    let read = CertificateDer::pem_file_iter(file).and_then(Iterator::collect::<Result<Vec<_>, _>>);
    match read {
        Err(cause) => Err(TlsError::UnreadableCertificate { file: shown(file), cause: root_cause(&cause) }),
        Ok(certificates) if certificates.is_empty() => Err(TlsError::NoCertificate { file: shown(file) }),
        Ok(certificates) => Ok(certificates),
    }
}

/// A certificate authority that lives as long as a run, and the server certificate that it signed.
pub struct Authority {
    file: NamedTempFile,
    pub acceptor: TlsAcceptor,
}

impl Authority {
    pub fn new(hosts: Vec<String>) -> Result<Self, TransportError> {
        Self::generate(hosts).map_err(|cause| TlsError::RunCertificate { cause: root_cause(&*cause) }.into())
    }

    /// The PEM file that clients must trust.
    pub fn file(&self) -> &Path {
        self.file.path()
    }

    fn generate(hosts: Vec<String>) -> Result<Self, BoxError> {
        let ca_key = KeyPair::generate()?;
        let mut ca = CertificateParams::default();
        ca.distinguished_name.push(DnType::CommonName, "seamtest authority");
        ca.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        ca.key_usages = vec![KeyUsagePurpose::KeyCertSign, KeyUsagePurpose::CrlSign];
        let mut file = tempfile::Builder::new().prefix("seamtest-ca-").suffix(".pem").tempfile()?;
        file.write_all(ca.self_signed(&ca_key)?.pem().as_bytes())?;

        let key = KeyPair::generate()?;
        let mut server = CertificateParams::new(hosts)?;
        server.distinguished_name.push(DnType::CommonName, "seamtest service");
        server.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
        server.use_authority_key_identifier_extension = true;
        let certificate = server.signed_by(&key, &Issuer::new(ca, ca_key))?;
        let mut config = ServerConfig::builder_with_provider(provider())
            .with_safe_default_protocol_versions()?
            .with_no_client_auth()
            .with_single_cert(vec![certificate.der().clone()], PrivateKeyDer::try_from(key.serialize_der())?)?;
        config.alpn_protocols = vec![b"h2".to_vec(), b"http/1.1".to_vec()];
        Ok(Self { file, acceptor: Arc::new(config).into() })
    }
}

/// Takes any certificate, for `insecure: true`.
#[derive(Debug)]
struct Unverified(Vec<SignatureScheme>);

impl ServerCertVerifier for Unverified {
    fn verify_server_cert(
        &self,
        _: &CertificateDer<'_>,
        _: &[CertificateDer<'_>],
        _: &ServerName<'_>,
        _: &[u8],
        _: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        _: &[u8],
        _: &CertificateDer<'_>,
        _: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        Ok(HandshakeSignatureValid::assertion())
    }

    fn verify_tls13_signature(
        &self,
        _: &[u8],
        _: &CertificateDer<'_>,
        _: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        Ok(HandshakeSignatureValid::assertion())
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.0.clone()
    }
}
