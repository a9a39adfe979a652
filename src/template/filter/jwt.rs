//! JSON Web Tokens.

use std::sync::Arc;

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use rustls::SignatureScheme;
use rustls::pki_types::PrivateKeyDer;
use rustls::pki_types::pem::PemObject;
use rustls::sign::{Signer, SigningKey};
use x509_cert::der::Decode;
use x509_cert::der::asn1::UintRef;

use super::{FilterError, hmac_sha256};
use crate::value::Value;

/// Of each of the two numbers in an ES256 signature.
const NUMBER_BYTES: usize = 32;

pub(super) fn sign(claims: &Value, key: &str) -> Result<String, FilterError> {
    if !claims.is_object() {
        return Err(FilterError::unfit(claims, "an object of claims"));
    }
    // A PEM text is never taken for a shared secret, since no verifier would take it for one.
    let signer = key.contains("-----BEGIN").then(|| signer_for(key)).transpose()?;
    let algorithm = match signer.as_ref().map(|signer| signer.scheme()) {
        None => "HS256",
        Some(SignatureScheme::RSA_PKCS1_SHA256) => "RS256",
        Some(_) => "ES256",
    };
    let header = format!(r#"{{"alg":"{algorithm}","typ":"JWT"}}"#);
    let signed = [header, claims.to_string()].map(|part| BASE64_URL_SAFE_NO_PAD.encode(part)).join(".");
    let signature = match signer {
        None => Some(hmac_sha256(key, &signed).as_ref().to_vec()),
        Some(signer) if algorithm == "RS256" => signer.sign(signed.as_bytes()).ok(),
        Some(signer) => signer.sign(signed.as_bytes()).ok().and_then(|der| side_by_side(&der)),
    };
    let signature = signature.ok_or(FilterError::Key("the key gave no signature"))?;
    Ok(format!("{signed}.{}", BASE64_URL_SAFE_NO_PAD.encode(signature)))
}

/// The signature is not verified.
pub(super) fn claims(token: &str) -> Option<Value> {
    let token = token.trim();
    let parts: Vec<&str> = token.strip_prefix("Bearer ").unwrap_or(token).split('.').collect();
    let [_, claims, _] = parts[..] else { return None };
    let json = BASE64_URL_SAFE_NO_PAD.decode(claims.trim_end_matches('=')).ok()?;
    serde_json::from_slice(&json).ok().filter(Value::is_object)
}

fn signer_for(pem: &str) -> Result<Box<dyn Signer>, FilterError> {
    let der = PrivateKeyDer::from_pem_slice(pem.trim().as_bytes())
        .map_err(|_| FilterError::Key("the PEM text holds no private key, or an encrypted one"))?;
    let key: Option<Arc<dyn SigningKey>> = rustls::crypto::ring::sign::any_supported_type(&der).ok();
    key.and_then(|key| key.choose_scheme(&[SignatureScheme::RSA_PKCS1_SHA256, SignatureScheme::ECDSA_NISTP256_SHA256]))
        .ok_or(FilterError::Key("the key must be RSA with 2048 to 4096 bits, or EC on P-256"))
}

/// TLS has an ECDSA signature as a DER sequence of two numbers, and a JWT as those two at full length.
fn side_by_side(der: &[u8]) -> Option<Vec<u8>> {
    let mut signature = Vec::new();
    for number in Vec::<UintRef>::from_der(der).ok()? {
        signature.extend(std::iter::repeat_n(0, NUMBER_BYTES.checked_sub(number.as_bytes().len())?));
        signature.extend(number.as_bytes());
    }
    Some(signature)
}
