//! A certificate authority that lives as long as an environment. Its key is never written anywhere.

use std::io::Write;
use std::path::Path;
use std::sync::Arc;

use rcgen::{
    BasicConstraints, CertificateParams, DnType, ExtendedKeyUsagePurpose, IsCa, Issuer, KeyPair, KeyUsagePurpose,
};
use rustls::ServerConfig;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tempfile::NamedTempFile;
use tokio_rustls::TlsAcceptor;

use super::provider;
use crate::net::{BoxError, TlsError, TransportError, root_cause};

pub struct Authority {
    file: NamedTempFile,
    pub(super) certificate: CertificateDer<'static>,
    issuer: Issuer<'static, KeyPair>,
}

impl Authority {
    pub fn new() -> Result<Self, TransportError> {
        Self::generate().map_err(unmade)
    }

    /// The PEM file that clients must trust.
    pub fn file(&self) -> &Path {
        self.file.path()
    }

    /// With a new certificate for `hosts`.
    pub fn acceptor_for(&self, hosts: Vec<String>) -> Result<TlsAcceptor, TransportError> {
        self.sign(hosts).map_err(unmade)
    }

    fn generate() -> Result<Self, BoxError> {
        let key = KeyPair::generate()?;
        let mut params = CertificateParams::default();
        params.distinguished_name.push(DnType::CommonName, "seamtest authority");
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        params.key_usages = vec![KeyUsagePurpose::KeyCertSign, KeyUsagePurpose::CrlSign];
        let certificate = params.self_signed(&key)?;
        let mut file = tempfile::Builder::new().prefix("seamtest-ca-").suffix(".pem").tempfile()?;
        file.write_all(certificate.pem().as_bytes())?;
        Ok(Self { file, certificate: certificate.der().clone(), issuer: Issuer::new(params, key) })
    }

    fn sign(&self, hosts: Vec<String>) -> Result<TlsAcceptor, BoxError> {
        let key = KeyPair::generate()?;
        let mut params = CertificateParams::new(hosts)?;
        params.distinguished_name.push(DnType::CommonName, "seamtest service");
        params.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
        params.use_authority_key_identifier_extension = true;
        let certificate = params.signed_by(&key, &self.issuer)?;
        let mut config = ServerConfig::builder_with_provider(provider())
            .with_safe_default_protocol_versions()?
            .with_no_client_auth()
            .with_single_cert(vec![certificate.der().clone()], PrivateKeyDer::try_from(key.serialize_der())?)?;
        config.alpn_protocols = vec![b"h2".to_vec(), b"http/1.1".to_vec()];
        Ok(Arc::new(config).into())
    }
}

fn unmade(cause: BoxError) -> TransportError {
    TlsError::RunCertificate { cause: root_cause(&*cause) }.into()
}
