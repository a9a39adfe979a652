use std::io::Write;
use std::path::Path;
use std::sync::Arc;

use rcgen::{
    BasicConstraints, CertificateParams, DnType, ExtendedKeyUsagePurpose, IsCa, Issuer, KeyPair, KeyUsagePurpose,
};
use rustls::ServerConfig;
use rustls::pki_types::PrivateKeyDer;
use tempfile::NamedTempFile;
use tokio_rustls::TlsAcceptor;

use super::provider;
use crate::net::{BoxError, TlsError, TransportError, root_cause};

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
