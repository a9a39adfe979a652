//! The system's authorities with our own added, as files for other programs.

use std::io::{self, Write};

use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::BufMut;
use ring::digest::{SHA1_FOR_LEGACY_USE_ONLY, digest};
use rustls::pki_types::CertificateDer;
use tempfile::NamedTempFile;

use super::Authority;

/// Dropping it removes them.
pub struct TrustFiles {
    pub pem: NamedTempFile,
    /// In the format JKS, which every Java reads.
    pub for_java: NamedTempFile,
}

impl TrustFiles {
    /// It only guards the file's checksum.
    pub const JAVA_PASSWORD: &str = "changeit";

    pub fn with(authority: &Authority) -> io::Result<Self> {
        let mut certificates = rustls_native_certs::load_native_certs().certs;
        certificates.push(authority.certificate.clone());
        Ok(Self { pem: file(".pem", &pem(&certificates))?, for_java: file(".jks", &key_store(&certificates))? })
    }
}

fn file(suffix: &str, bytes: &[u8]) -> io::Result<NamedTempFile> {
    let mut file = tempfile::Builder::new().prefix("seamtest-trust-").suffix(suffix).tempfile()?;
    file.write_all(bytes)?;
    Ok(file)
}

fn pem(certificates: &[CertificateDer]) -> Vec<u8> {
    let one = |certificate| {
        let lines = BASE64_STANDARD.encode(certificate).as_bytes().chunks(64).collect::<Vec<_>>().join(&b'\n');
        [b"-----BEGIN CERTIFICATE-----\n", &lines[..], b"\n-----END CERTIFICATE-----\n"].concat()
    };
    certificates.iter().flat_map(one).collect()
}

fn key_store(certificates: &[CertificateDer]) -> Vec<u8> {
    const MAGIC_AND_VERSION: u64 = 0xFEED_FEED_0000_0002;
    const TRUSTED_CERTIFICATE: u32 = 2;
    const SALT: &[u8] = b"Mighty Aphrodite";
    let put_text = |store: &mut Vec<u8>, text: &str| {
        store.put_u16(text.len() as u16);
        store.put_slice(text.as_bytes());
    };
    let mut store = Vec::new();
    store.put_u64(MAGIC_AND_VERSION);
    store.put_u32(certificates.len() as u32);
    for (alias, certificate) in certificates.iter().enumerate() {
        store.put_u32(TRUSTED_CERTIFICATE);
        put_text(&mut store, &alias.to_string());
        // The time of its entry.
        store.put_u64(0);
        put_text(&mut store, "X.509");
        store.put_u32(certificate.len() as u32);
        store.put_slice(certificate);
    }
    let password: Vec<u8> = TrustFiles::JAVA_PASSWORD.encode_utf16().flat_map(u16::to_be_bytes).collect();
    let checksum = digest(&SHA1_FOR_LEGACY_USE_ONLY, &[&password, SALT, &store].concat());
    [&store, checksum.as_ref()].concat()
}
