//! `DATABASE_URL`, read as libpq would. Errors never quote it, since it holds a password.

use std::net::IpAddr;
use std::str::FromStr;
use std::time::Duration;

use percent_encoding::percent_decode_str;
use tokio_postgres::Config;
use tokio_postgres::config::{Host, SslMode};

use super::describe;
use super::tls::{Tls, Verify};

/// Parameters that providers add for the benefit of other drivers.
const FOREIGN_PARAMETERS: [&str; 4] = ["pgbouncer", "supa", "connection_limit", "pool_timeout"];

pub(super) struct DatabaseUrl {
    pub config: Config,
    pub tls: Tls,
}

impl FromStr for DatabaseUrl {
    type Err = String;

    fn from_str(url: &str) -> Result<Self, String> {
        let url = url.trim();
        if !url.starts_with("postgres://") && !url.starts_with("postgresql://") {
            return Err("must start with postgres:// or postgresql://".into());
        }
        // The driver knows only some of the TLS parameters, so they are taken out for us to apply.
        let (base, query) = url.split_once('?').unwrap_or((url, ""));
        let (mut tls, mut mode, mut others) = (Tls::default(), None, Vec::new());
        for pair in query.split('&').filter(|pair| !pair.is_empty()) {
            let (name, value) = pair.split_once('=').unwrap_or((pair, ""));
            let value = Some(percent_decode_str(value).decode_utf8_lossy().into_owned());
            match name {
                "sslmode" => mode = value,
                "sslrootcert" => tls.root_certificates = value,
                "sslcert" => tls.client_certificate = value,
                "sslkey" => tls.client_key = value,
                _ if FOREIGN_PARAMETERS.contains(&name) => {}
                _ => others.push(pair),
            }
        }
        let rest = format!("{base}?{}", others.join("&"));
        let mut config: Config = rest.parse().map_err(|error| describe(&error))?;

        let local = config.get_hosts().iter().all(is_local)
            && config.get_hostaddrs().iter().all(IpAddr::is_loopback);
        let roots = tls.root_certificates.as_deref();
        tls.by_default = mode.is_none();
        let (ssl_mode, verify) = match mode.as_deref() {
            // libpq's default, `prefer`, would send the ledger in the clear to whoever asked.
            None if !local || roots.is_some() => (SslMode::Require, Verify::Host),
            Some("disable") => (SslMode::Disable, Verify::Nothing),
            None | Some("allow" | "prefer") => (SslMode::Prefer, Verify::Nothing),
            Some("require") if roots.is_none() => (SslMode::Require, Verify::Nothing),
            // Anyone can get a certificate from a public authority, so only the name proves much.
            Some("require" | "verify-ca") if roots.is_some_and(|roots| roots != "system") => {
                (SslMode::Require, Verify::Authority)
            }
            Some("require" | "verify-ca" | "verify-full") => (SslMode::Require, Verify::Host),
            Some(_) => {
                return Err("sslmode must be one of disable, allow, prefer, require, verify-ca, \
                            verify-full"
                    .into());
            }
        };
        if verify == Verify::Nothing && !local {
            tracing::warn!("PostgreSQL's identity is not checked; sslmode=verify-full checks it");
        }
        tls.verify = verify;
        config.ssl_mode(ssl_mode).keepalives_idle(Duration::from_secs(30));
        if config.get_application_name().is_none() {
            config.application_name("cyclesd");
        }
        Ok(Self { config, tls })
    }
}

fn is_local(host: &Host) -> bool {
    match host {
        Host::Tcp(name) => {
            name == "localhost" || name.parse().is_ok_and(|ip: IpAddr| ip.is_loopback())
        }
        Host::Unix(_) => true,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tls_follows_libpq_except_that_remote_hosts_are_verified_by_default() {
        use SslMode::{Disable, Prefer, Require};
        use Verify::{Authority, Host, Nothing};
        for (rest, mode, verify) in [
            ("localhost/db", Prefer, Nothing),
            ("[::1]:5432/db", Prefer, Nothing),
            ("/db?host=%2Frun%2Fpostgresql", Prefer, Nothing),
            ("db.example.com/db", Require, Host),
            ("localhost/db?hostaddr=192.0.2.1", Require, Host),
            ("db.example.com/db?sslmode=disable", Disable, Nothing),
            ("db.example.com/db?sslmode=require&channel_binding=require", Require, Nothing),
            (
                "db.example.com/db?sslmode=require&supa=base-pooler.x&pgbouncer=true",
                Require,
                Nothing,
            ),
            ("db.example.com/db?sslmode=require&sslrootcert=ca.pem", Require, Authority),
            ("db.example.com/db?sslmode=verify-ca&sslrootcert=ca.pem", Require, Authority),
            ("db.example.com/db?sslmode=verify-ca", Require, Host),
            ("db.example.com/db?sslrootcert=system&sslmode=verify-full", Require, Host),
        ] {
            let url: DatabaseUrl = format!("postgres://user:p%40ss@{rest}").parse().unwrap();
            assert_eq!((url.config.get_ssl_mode(), url.tls.verify), (mode, verify), "{rest}");
            assert_eq!(url.config.get_password(), Some(&b"p@ss"[..]));
        }
    }

    #[test]
    fn errors_name_the_cause_and_not_the_password() {
        for (url, cause) in [
            ("mysql://u:hunter2@h/db", "must start with postgres://"),
            ("postgres://u:hunter2@h/db?sslmode=on", "sslmode must be"),
            ("postgres://u:hunter2@h:port/db", "port"),
            ("postgres://u:hunter2@h/db?colour=red", "colour"),
        ] {
            let error = url.parse::<DatabaseUrl>().err().unwrap();
            assert!(error.contains(cause) && !error.contains("hunter2"), "{error}");
        }
    }
}
