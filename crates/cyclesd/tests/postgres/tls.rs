use std::fs;

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use tempfile::TempDir;

use crate::cluster::{self, Cluster};
use crate::{assert_connects, assert_refused};

/// The name in the server's certificate, and another for the same server.
const NAME: &str = "localhost";
const OTHER_NAME: &str = "127.0.0.1";

struct Authority(CertifiedIssuer<'static, KeyPair>);

impl Authority {
    fn new(name: &str) -> Self {
        let mut params = named(name);
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        Self(CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap())
    }

    /// A certificate and its key, in PEM.
    fn issue(&self, name: &str) -> (String, String) {
        let key = KeyPair::generate().unwrap();
        (named(name).signed_by(&key, &self.0).unwrap().pem(), key.serialize_pem())
    }
}

fn named(name: &str) -> CertificateParams {
    let mut params = CertificateParams::new([name.to_owned()]).unwrap();
    params.distinguished_name.push(DnType::CommonName, name);
    params
}

/// A cluster that takes encrypted connections only, so that connecting at all proves TLS.
struct Fixture {
    cluster: Cluster,
    client_files: TempDir,
}

impl Fixture {
    /// `authentication` is a method of `pg_hba.conf`, with its options.
    fn start(authentication: &str) -> Self {
        let authority = Authority::new("right-authority");
        let (certificate, key) = authority.issue(NAME);
        let cluster = Cluster::start_with(
            &["ssl = on", "ssl_ca_file = 'root.crt'"],
            &[
                ("server.crt", &certificate),
                ("server.key", &key),
                ("root.crt", &authority.0.pem()),
                ("pg_hba.conf", &format!("hostssl all all 127.0.0.1/32 {authentication}")),
            ],
        );

        let client_files = TempDir::new().unwrap();
        let (certificate, key) = authority.issue("cyclesd");
        for (name, pem) in [
            ("right.crt", authority.0.pem()),
            ("wrong.crt", Authority::new("wrong-authority").0.pem()),
            ("client.crt", certificate),
            ("client.key", key),
        ] {
            fs::write(client_files.path().join(name), pem).unwrap();
        }
        Self { cluster, client_files }
    }

    /// In `options`, `~` stands for the folder of the client's files.
    fn url(&self, host: &str, options: &str) -> String {
        let options = options.replace('~', self.client_files.path().to_str().unwrap());
        cluster::url(format!("{host}:{}", self.cluster.addr.port()), &options)
    }
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn each_sslmode_connects_when_its_checks_hold() {
    let fixture = Fixture::start("scram-sha-256");
    for (host, options) in [
        (NAME, "sslmode=verify-full&sslrootcert=~/right.crt"),
        (NAME, "sslmode=verify-full&sslrootcert=~/right.crt&channel_binding=require"),
        (OTHER_NAME, "sslmode=verify-ca&sslrootcert=~/right.crt"),
        (OTHER_NAME, "sslmode=require&sslrootcert=~/right.crt"),
        (OTHER_NAME, "sslmode=require&channel_binding=require"),
        (OTHER_NAME, "sslmode=require"),
        (OTHER_NAME, "ssl=true"),
        (OTHER_NAME, "sslmode=prefer"),
        (OTHER_NAME, "sslmode=allow"),
    ] {
        assert_connects(&fixture.url(host, options)).await;
    }
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_certificate_that_fails_a_check_is_refused() {
    let fixture = Fixture::start("scram-sha-256");
    for (host, options, cause) in [
        (NAME, "sslmode=verify-full&sslrootcert=~/wrong.crt", "UnknownIssuer"),
        (NAME, "sslmode=verify-full&sslrootcert=system", "UnknownIssuer"),
        (NAME, "sslmode=verify-full", "UnknownIssuer"),
        (NAME, "sslmode=verify-ca&sslrootcert=~/wrong.crt", "UnknownIssuer"),
        (NAME, "sslmode=require&sslrootcert=~/wrong.crt", "UnknownIssuer"),
        (OTHER_NAME, "sslmode=verify-full&sslrootcert=~/right.crt", "not valid for name"),
        (NAME, "sslmode=verify-full&sslrootcert=~/absent.crt", "absent.crt"),
        (NAME, "sslmode=disable", "no encryption"),
    ] {
        assert_refused(&fixture.url(host, options), cause).await;
    }
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_client_certificate_authenticates() {
    let fixture = Fixture::start("cert");
    let verified = "sslmode=verify-full&sslrootcert=~/right.crt";

    assert_refused(&fixture.url(NAME, verified), "client certificate").await;
    let identified = format!("{verified}&sslcert=~/client.crt&sslkey=~/client.key");
    assert_connects(&fixture.url(NAME, &identified)).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_server_without_tls_is_refused_unless_the_url_permits_it() {
    let cluster = Cluster::start();
    let url = |options| cluster::url(cluster.addr, options);

    assert_refused(&url("sslmode=require"), "TLS").await;
    assert_refused(&url("ssl=true"), "TLS").await;
    assert_refused(&url("sslmode=prefer&channel_binding=require"), "channel binding").await;
    assert_connects(&url("sslmode=prefer")).await;
    assert_connects(&url("")).await;
}
