//! TLS to PostgreSQL, at each of libpq's levels of checking.

use std::sync::Arc;

use rustls::ClientConfig;
use rustls::crypto::{self, CryptoProvider};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::certificate::{Verifier, Verify, public_key};

#[derive(Default)]
pub(super) struct Tls {
    pub verify: Verify,
    /// Whether the URL left `sslmode` to us.
    pub by_default: bool,
    pub root_certificates: Option<String>,
    pub client_certificate: Option<String>,
    pub client_key: Option<String>,
}

impl Tls {
    pub fn connector(&self) -> Result<MakeRustlsConnect, String> {
        let provider = Arc::new(crypto::aws_lc_rs::default_provider());
        let verifier = self.verifier(&provider)?;
        let builder = ClientConfig::builder_with_provider(provider.clone())
            .with_safe_default_protocol_versions()
            .map_err(|error| error.to_string())?
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(verifier));
        let mut config = match (&self.client_certificate, &self.client_key) {
            (None, None) => builder.with_no_client_auth(),
            (Some(certificate), Some(key)) => {
                builder.with_client_cert_resolver(Arc::new(identity(certificate, key, &provider)?))
            }
            _ => return Err("sslcert and sslkey must be given together".into()),
        };
        // PostgreSQL 17 requires it for sslnegotiation=direct.
        config.alpn_protocols = vec![b"postgresql".to_vec()];
        Ok(MakeRustlsConnect::new(config))
    }

    /// What to add to a failure to connect, for an operator who expected libpq's default.
    pub fn hint(&self) -> &'static str {
        if self.by_default && self.verify == Verify::Host {
            ". With no sslmode, DATABASE_URL needs TLS with a trusted certificate: add \
             sslrootcert=FILE for a private authority, sslmode=require to encrypt without \
             checking, or sslmode=disable on a network that you trust"
        } else {
            ""
        }
    }

    fn verifier(&self, provider: &CryptoProvider) -> Result<Verifier, String> {
        let mut verifier = Verifier::new(self.verify, provider.signature_verification_algorithms);
        match self.root_certificates.as_deref() {
            _ if self.verify == Verify::Nothing => {}
            None | Some("system") => verifier.trust(rustls_native_certs::load_native_certs().certs),
            Some(path) => verifier.trust_as_own(read_pem("sslrootcert", path)?),
        }
        Ok(verifier)
    }
}

/// rustls would compare the two keys itself, but cannot read a certificate of version 1.
fn identity(
    certificate: &str,
    key: &str,
    provider: &CryptoProvider,
) -> Result<SingleCertAndKey, String> {
    let chain: Vec<CertificateDer<'_>> = read_pem("sslcert", certificate)?;
    let key: PrivateKeyDer<'_> = read_pem("sslkey", key)?.swap_remove(0);
    let key = provider.key_provider.load_private_key(key);
    let key = key.map_err(|error| format!("sslkey: {error}"))?;
    let certified = public_key(&chain[0]).map_err(|error| format!("sslcert: {error}"))?;
    if key.public_key().is_some_and(|own| own != certified) {
        return Err("sslkey is not the key of sslcert".into());
    }
    Ok(CertifiedKey::new(chain, key).into())
}

/// At least one item of the wanted kind.
fn read_pem<T: PemObject>(parameter: &str, path: &str) -> Result<Vec<T>, String> {
    let text =
        std::fs::read_to_string(path).map_err(|error| format!("{parameter} {path}: {error}"))?;
    let items = T::pem_slice_iter(text.trim_start_matches('\u{feff}').as_bytes());
    let items = items.collect::<Result<Vec<_>, _>>().ok().filter(|items| !items.is_empty());
    items.ok_or_else(|| format!("{parameter} {path}: not a PEM file of the expected kind"))
}
