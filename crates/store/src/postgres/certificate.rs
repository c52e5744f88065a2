//! Checking the server's certificate.
//!
//! The web's rules come first. The recipes in PostgreSQL's manual break three of them: they make a
//! self-signed authority that serves as the server, or a certificate of version 1, and they give
//! the host only as the common name. Those pass only on the strength of the file in `sslrootcert`.

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{self, WebPkiSupportedAlgorithms};
use rustls::pki_types::{
    CertificateDer, ServerName, SignatureVerificationAlgorithm, SubjectPublicKeyInfoDer, UnixTime,
};
use rustls::server::ParsedCertificate;
use rustls::{
    CertificateError, DigitallySignedStruct, Error, OtherError, RootCertStore, SignatureScheme,
};
use webpki::RawPublicKeyEntity;
use x509_cert::der::oid::AssociatedOid;
use x509_cert::der::oid::db::rfc4519::COMMON_NAME;
use x509_cert::der::{Decode, Encode};
use x509_cert::ext::pkix::{BasicConstraints, NameConstraints, SubjectAltName};
use x509_cert::{Certificate, Version};

/// How much of the server's certificate is checked. Each level includes those before it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Verify {
    Nothing,
    Authority,
    #[default]
    Host,
}

#[derive(Debug)]
pub(super) struct Verifier {
    verify: Verify,
    algorithms: WebPkiSupportedAlgorithms,
    roots: RootCertStore,
    /// Those of the roots that the operator named.
    own: Vec<Certificate>,
}

impl Verifier {
    pub fn new(verify: Verify, algorithms: WebPkiSupportedAlgorithms) -> Self {
        Self { verify, algorithms, roots: RootCertStore::empty(), own: Vec::new() }
    }

    pub fn trust(&mut self, roots: Vec<CertificateDer<'_>>) {
        self.roots.add_parsable_certificates(roots);
    }

    pub fn trust_as_own(&mut self, roots: Vec<CertificateDer<'_>>) {
        self.own.extend(roots.iter().filter_map(parse));
        self.trust(roots);
    }

    /// For a certificate to which the web's rules said `refusal`.
    fn check_own(&self, server: &Certificate, now: UnixTime, refusal: Error) -> Result<(), Error> {
        let tbs = &server.tbs_certificate;
        if self.own.contains(server) {
            // It is trusted as it stands, whoever signed it.
        } else if tbs.subject == tbs.issuer {
            return Err(explained(
                "the server's certificate is self-signed. To trust it, give a copy \
                 of it as sslrootcert",
            ));
        } else if tbs.version != Version::V1 || tbs.extensions.is_some() {
            return Err(refusal);
        } else if !self
            .own
            .iter()
            .any(|it| in_date(it, now).is_ok() && self.has_issued(it, server) == Some(true))
        {
            return Err(explained(&format!(
                "the server's certificate is of X.509 version 1, so sslrootcert must hold the very \
                 authority that signed it, {}, with no name constraints. Add that one's \
                 certificate to the file, or issue the server's again with a subjectAltName",
                tbs.issuer
            )));
        }
        in_date(server, now)
    }

    /// `None` if a part of either cannot be read.
    fn has_issued(&self, issuer: &Certificate, server: &Certificate) -> Option<bool> {
        let authority = &issuer.tbs_certificate;
        let may_issue = match authority.get::<BasicConstraints>().ok()? {
            Some((_, constraints)) => constraints.ca,
            None => authority.version == Version::V1 && authority.subject == authority.issuer,
        };
        let named = server.signature_algorithm.to_der().ok()?;
        let algorithms = self.algorithms.all.iter().copied();
        let signed = is_signed(
            &authority.subject_public_key_info.to_der().ok()?.into(),
            algorithms.filter(|it| named.ends_with(&it.signature_alg_id())),
            &server.tbs_certificate.to_der().ok()?,
            server.signature.as_bytes()?,
        );
        let is_issuer = authority.subject == server.tbs_certificate.issuer;
        Some(is_issuer && may_issue && !has::<NameConstraints>(issuer) && signed)
    }

    /// Name constraints are applied only to a `subjectAltName`, so a common name could evade them.
    fn takes_common_names(&self, intermediates: &[CertificateDer<'_>]) -> bool {
        !self.own.is_empty()
            && self.roots.roots.iter().all(|root| root.name_constraints.is_none())
            && intermediates
                .iter()
                .all(|it| parse(it).is_some_and(|it| !has::<NameConstraints>(&it)))
    }
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        host: &ServerName<'_>,
        _ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        let (for_web, server) = (|| ParsedCertificate::try_from(certificate), parse(certificate));
        if self.verify >= Verify::Authority {
            let (roots, all) = (&self.roots, self.algorithms.all);
            let chained = for_web().and_then(|parsed| {
                verify_server_cert_signed_by_trust_anchor(&parsed, roots, intermediates, now, all)
            });
            match (chained, &server) {
                (Err(refusal), Some(server)) => self.check_own(server, now, refusal)?,
                (chained, _) => chained?,
            }
        }
        if self.verify == Verify::Host {
            match server.filter(|server| !has::<SubjectAltName>(server)) {
                None => verify_server_name(&for_web()?, host)?,
                Some(server) if self.takes_common_names(intermediates) => {
                    check_common_name(&server, &host.to_str())?;
                }
                Some(_) => {
                    return Err(explained(
                        "the server's certificate has no subjectAltName. Issue it again with one",
                    ));
                }
            }
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        let of_scheme = self.algorithms.mapping.iter().filter(|it| it.0 == signed.scheme);
        let algorithms = of_scheme.flat_map(|it| it.1).copied();
        match is_signed(&public_key(certificate)?, algorithms, message, signed.signature()) {
            true => Ok(HandshakeSignatureValid::assertion()),
            false => Err(CertificateError::BadSignature.into()),
        }
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        let key = public_key(certificate)?;
        crypto::verify_tls13_signature_with_raw_key(message, &key, signed, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}

/// Of a certificate of any version.
pub(super) fn public_key(
    certificate: &CertificateDer<'_>,
) -> Result<SubjectPublicKeyInfoDer<'static>, Error> {
    let of_any_version =
        || parse(certificate)?.tbs_certificate.subject_public_key_info.to_der().ok();
    match ParsedCertificate::try_from(certificate) {
        Ok(parsed) => Ok(parsed.subject_public_key_info()),
        Err(error) => of_any_version().map(Into::into).ok_or(error),
    }
}

fn in_date(certificate: &Certificate, now: UnixTime) -> Result<(), Error> {
    let tbs = &certificate.tbs_certificate;
    match now.as_secs() {
        now if now < tbs.validity.not_before.to_unix_duration().as_secs() => {
            Err(CertificateError::NotValidYet.into())
        }
        now if now > tbs.validity.not_after.to_unix_duration().as_secs() => {
            Err(CertificateError::Expired.into())
        }
        _ => Ok(()),
    }
}

/// As in libpq, a leading `*` stands for one label.
fn check_common_name(server: &Certificate, host: &str) -> Result<(), Error> {
    let subject = &server.tbs_certificate.subject;
    let name = subject.0.iter().flat_map(|it| it.0.iter()).find(|it| it.oid == COMMON_NAME);
    let wildcard = host.split_once('.').map(|(_, domain)| format!("*.{domain}"));
    let mut spellings = wildcard.as_deref().into_iter().chain([host]);
    match name.is_some_and(|name| {
        spellings.any(|it| name.value.value().eq_ignore_ascii_case(it.as_bytes()))
    }) {
        true => Ok(()),
        false => {
            Err(explained(&format!("the certificate of {subject} is not valid for name {host}")))
        }
    }
}

fn is_signed<'a>(
    key: &SubjectPublicKeyInfoDer<'_>,
    mut algorithms: impl Iterator<Item = &'a dyn SignatureVerificationAlgorithm>,
    message: &[u8],
    signature: &[u8],
) -> bool {
    RawPublicKeyEntity::try_from(key)
        .is_ok_and(|key| algorithms.any(|it| key.verify_signature(it, message, signature).is_ok()))
}

fn parse(certificate: &CertificateDer<'_>) -> Option<Certificate> {
    Certificate::from_der(certificate).ok()
}

fn has<Extension: AssociatedOid>(certificate: &Certificate) -> bool {
    certificate.tbs_certificate.extensions.iter().flatten().any(|it| it.extn_id == Extension::OID)
}

fn explained(cause: &str) -> Error {
    Error::Other(OtherError(Box::<dyn std::error::Error + Send + Sync>::from(cause).into()))
}
