//! TLS for clients and listeners.

mod authority;
mod trust_files;
mod verifier;
mod words;

use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use authority::Authority;
use rustls::crypto::ring;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::{ClientConfig, RootCertStore};
pub use trust_files::TrustFiles;
use verifier::Verifier;
pub use words::in_words;

use super::{TlsError, TransportError, root_cause};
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
    pub fn client_config(&self) -> Result<ClientConfig, TransportError> {
        let mut roots = RootCertStore::empty();
        if !self.insecure && self.ca.is_none() {
            roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
        }
        let named =
            self.ca.as_ref().or(self.also.as_ref()).map(|file| certificates(file)).transpose()?.unwrap_or_default();
        roots.add_parsable_certificates(named.clone());
        let algorithms = provider().signature_verification_algorithms;
        let builder = ClientConfig::builder_with_provider(provider())
            .with_safe_default_protocol_versions()
            .map_err(|cause| TlsError::Setup { cause: root_cause(&cause) })?
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(Verifier { roots, named, algorithms, is_off: self.insecure }));
        Ok(match &self.identity {
            None => builder.with_no_client_auth(),
            Some((certificate, key)) => {
                let chain = certificates(certificate)?;
                let key = PrivateKeyDer::from_pem_file(key)
                    .map_err(|cause| TlsError::UnreadableKey { file: shown(key), cause: root_cause(&cause) })?;
                builder
                    .with_client_auth_cert(chain, key)
                    .map_err(|cause| TlsError::ClientCertificate { cause: root_cause(&cause) })?
            }
        })
    }
}

fn certificates(file: &Path) -> Result<Vec<CertificateDer<'static>>, TlsError> {
    let read = CertificateDer::pem_file_iter(file).and_then(Iterator::collect::<Result<Vec<_>, _>>);
    match read {
        Err(cause) => Err(TlsError::UnreadableCertificate { file: shown(file), cause: root_cause(&cause) }),
        Ok(certificates) if certificates.is_empty() => Err(TlsError::NoCertificate { file: shown(file) }),
        Ok(certificates) => Ok(certificates),
    }
}

#[expect(deprecated, reason = "the other provider needs CMake to build, and tests need no post-quantum keys")]
fn provider() -> Arc<rustls::crypto::CryptoProvider> {
    Arc::new(ring::default_provider())
}
