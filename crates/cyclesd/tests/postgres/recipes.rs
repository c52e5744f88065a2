//! Certificates made with `openssl`, as under "Creating Certificates" in PostgreSQL's manual.

use std::fs;
use std::process::Command;

use rcgen::{BasicConstraints, CertificateParams, IsCa, KeyPair, date_time_ymd};
use tempfile::TempDir;

use crate::cluster::{self, Cluster, run};
use crate::{assert_connects, assert_refused};

const HOST: &str = "localhost";

/// A folder of certificates and keys, each pair under one name.
struct Files(TempDir);

impl Files {
    fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    fn openssl(&self, arguments: &str) -> String {
        run(Command::new("openssl").args(arguments.split_whitespace()).current_dir(&self.0))
    }

    fn self_signed(&self, name: &str) {
        let files = format!("-out {name}.crt -keyout {name}.key");
        self.openssl(&format!("req -new -x509 -days 365 -nodes -text {files} -subj /CN={HOST}"));
    }

    /// `signing` holds the options that say who signs, and with what extensions.
    fn sign(&self, name: &str, common_name: &str, signing: &str) {
        let files = format!("-out {name}.csr -keyout {name}.key");
        self.openssl(&format!("req -new -nodes -text {files} -subj /CN={common_name}"));
        self.openssl(&format!(
            "x509 -req -in {name}.csr -text -days 365 {signing} -out {name}.crt"
        ));
    }

    /// Options for [`Self::sign`] that give the certificate these extensions.
    fn extensions(&self, lines: &str) -> &str {
        fs::write(self.0.path().join("extensions"), lines).unwrap();
        "-extfile extensions"
    }

    fn root(&self, name: &str, extensions: &str) {
        self.sign(name, "root", &format!("{} -signkey {name}.key", self.extensions(extensions)));
    }

    fn read(&self, names: &[&str]) -> String {
        names.iter().map(|name| fs::read_to_string(self.0.path().join(name)).unwrap()).collect()
    }

    /// A cluster that takes only encrypted connections. It presents `chain` and has `server.key`.
    fn serve(&self, chain: &[&str], settings: &[&str], authentication: &str) -> Cluster {
        Cluster::start_with(
            &[&["ssl = on", "ssl_ca_file = 'server.crt'"], settings].concat(),
            &[
                ("server.crt", &self.read(chain)),
                ("server.key", &self.read(&["server.key"])),
                ("pg_hba.conf", &format!("hostssl all all 127.0.0.1/32 {authentication}")),
            ],
        )
    }

    /// In `options`, `~` stands for this folder.
    fn url(&self, cluster: &Cluster, host: &str, options: &str) -> String {
        let options = options.replace('~', self.0.path().to_str().unwrap());
        cluster::url(format!("{host}:{}", cluster.addr.port()), &options)
    }

    fn verified(&self, cluster: &Cluster, root: &str) -> String {
        self.url(cluster, HOST, &format!("sslmode=verify-full&sslrootcert=~/{root}.crt"))
    }
}

const AUTHORITY: &str = "basicConstraints = critical, CA:true";
const BY_PASSWORD: &str = "scram-sha-256";

fn by(issuer: &str) -> String {
    format!("-CA {issuer}.crt -CAkey {issuer}.key -CAcreateserial")
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_self_signed_certificate_is_trusted_where_sslrootcert_holds_it() {
    let files = Files::new();
    files.self_signed("server");
    files.self_signed("other");
    let cluster = files.serve(&["server.crt"], &[], BY_PASSWORD);

    assert_connects(&files.verified(&cluster, "server")).await;
    assert_refused(&files.verified(&cluster, "other"), "self-signed").await;
    assert_refused(&files.url(&cluster, HOST, "sslmode=verify-full"), "as sslrootcert").await;
    let elsewhere = |mode| {
        files.url(&cluster, "127.0.0.1", &format!("sslmode={mode}&sslrootcert=~/server.crt"))
    };
    assert_connects(&elsewhere("verify-ca")).await;
    assert_refused(&elsewhere("verify-full"), "not valid for name 127.0.0.1").await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_certificate_is_trusted_only_if_the_root_s_key_signed_it() {
    let files = Files::new();
    files.root("root", AUTHORITY);
    files.root("namesake", AUTHORITY);
    files.sign("server", HOST, &by("root"));

    for newest in ["TLSv1.2", "TLSv1.3"] {
        let setting = format!("ssl_max_protocol_version = '{newest}'");
        let cluster = files.serve(&["server.crt"], &[&setting], BY_PASSWORD);
        assert_connects(&files.url(&cluster, HOST, "sslmode=require")).await;
        assert_connects(&(files.verified(&cluster, "root") + "&channel_binding=require")).await;
        assert_refused(&files.verified(&cluster, "namesake"), "certificate").await;
    }
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn the_remedy_for_an_intermediate_authority_works() {
    let files = Files::new();
    files.root("root", AUTHORITY);
    files.sign("middle", "middle", &format!("{} {}", files.extensions(AUTHORITY), by("root")));
    files.sign("server", HOST, &by("middle"));
    fs::write(files.0.path().join("both.crt"), files.read(&["root.crt", "middle.crt"])).unwrap();
    let cluster = files.serve(&["server.crt", "middle.crt"], &[], BY_PASSWORD);

    // Newer releases of OpenSSL make version 3.
    if files.openssl("x509 -in server.crt -noout -text").contains("Version: 1") {
        assert_refused(&files.verified(&cluster, "root"), "signed it, CN=middle").await;
    } else {
        assert_connects(&files.verified(&cluster, "root")).await;
    }
    assert_connects(&files.verified(&cluster, "both")).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_common_name_evades_neither_name_constraints_nor_a_subject_alt_name() {
    let constrained = format!("{AUTHORITY}\nnameConstraints = permitted;DNS:example.com");
    for (of_root, of_server, cause) in [
        (&*constrained, None, "subjectAltName"),
        (&*constrained, Some("basicConstraints = CA:false"), "has no subjectAltName"),
        (AUTHORITY, Some("subjectAltName = DNS:example.com"), "not valid for name"),
    ] {
        let files = Files::new();
        files.root("root", of_root);
        let extensions = of_server.map_or("", |lines| files.extensions(lines));
        files.sign("server", HOST, &format!("{extensions} {}", by("root")));
        let cluster = files.serve(&["server.crt"], &[], BY_PASSWORD);
        assert_refused(&files.verified(&cluster, "root"), cause).await;
    }
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn an_expired_certificate_is_refused_though_sslrootcert_holds_it() {
    let (files, key) = (Files::new(), KeyPair::generate().unwrap());
    let mut params = CertificateParams::new([HOST.to_owned()]).unwrap();
    params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    params.not_after = date_time_ymd(2000, 1, 1);
    fs::write(files.0.path().join("server.crt"), params.self_signed(&key).unwrap().pem()).unwrap();
    fs::write(files.0.path().join("server.key"), key.serialize_pem()).unwrap();
    let cluster = files.serve(&["server.crt"], &[], BY_PASSWORD);

    assert_refused(&files.verified(&cluster, "server"), "Expired").await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_client_certificate_made_the_same_way_authenticates() {
    let files = Files::new();
    files.self_signed("server");
    files.sign("client", "cyclesd", &by("server"));
    let cluster = files.serve(&["server.crt"], &[], "cert");
    let with_key = |name| {
        files.url(&cluster, HOST, &format!("sslmode=require&sslcert=~/client.crt&sslkey=~/{name}"))
    };

    assert_connects(&with_key("client.key")).await;
    assert_refused(&with_key("server.key"), "sslkey is not the key of sslcert").await;
}
