//! `DATABASE_URL`, read as libpq would. Errors never quote it, since it holds a password.

use std::net::IpAddr;
use std::str::FromStr;

use percent_encoding::percent_decode_str;
use tokio_postgres::Config;
use tokio_postgres::config::{Host, SslMode};

use super::certificate::Verify;
use super::describe;
use super::role::Role;
use super::tls::Tls;

/// Parameters that providers add for the benefit of other drivers.
const FOREIGN_PARAMETERS: [&str; 4] = ["pgbouncer", "supa", "connection_limit", "pool_timeout"];

pub(super) struct DatabaseUrl {
    pub config: Config,
    pub tls: Tls,
    pub role: Role,
}

impl FromStr for DatabaseUrl {
    type Err = String;

    fn from_str(url: &str) -> Result<Self, String> {
        let url = url.trim();
        if !url.starts_with("postgres://") && !url.starts_with("postgresql://") {
            return Err("must start with postgres:// or postgresql://".into());
        }
        // The driver knows only some of libpq's parameters, so the rest are taken out for us to apply.
        let (base, query) = url.split_once('?').unwrap_or((url, ""));
        let (mut tls, mut mode, mut others) = (Tls::default(), None, Vec::new());
        let (mut role, mut needs_tls, mut probes) = (Role::Any, false, 0);
        for pair in query.split('&').filter(|pair| !pair.is_empty()) {
            let (name, value) = pair.split_once('=').unwrap_or((pair, ""));
            let value = percent_decode_str(value).decode_utf8_lossy().into_owned();
            match name {
                "sslmode" => mode = Some(value),
                "sslrootcert" => tls.root_certificates = Some(value),
                "sslcert" => tls.client_certificate = Some(value),
                "sslkey" => tls.client_key = Some(value),
                "ssl" if value == "true" => needs_tls = true,
                "ssl" => return Err("ssl can only be true; sslmode has the other choices".into()),
                "gssencmode" if value == "disable" || value == "prefer" => {}
                "gssencmode" => {
                    return Err(
                        "gssencmode must be disable or prefer: cyclesd encrypts only with \
                                TLS"
                        .into(),
                    );
                }
                "client_encoding" if names_utf8(&value) => {}
                "client_encoding" => return Err("client_encoding must be UTF8".into()),
                "keepalives_count" => {
                    probes =
                        value.parse().map_err(|_| "keepalives_count must be a whole number")?;
                }
                "target_session_attrs" => role = value.parse()?,
                _ if FOREIGN_PARAMETERS.contains(&name) => {}
                _ => others.push(pair),
            }
        }
        if needs_tls && matches!(mode.as_deref(), Some("disable" | "allow" | "prefer")) {
            mode = None;
        }
        if !others.iter().any(|pair| pair.starts_with("keepalives_idle=")) {
            others.push("keepalives_idle=30");
        }
        let rest = format!("{base}?{}", others.join("&"));
        let mut config: Config = rest.parse().map_err(|error| describe(&error))?;
        // Errors name the host, and this one would be the end of the password.
        if config.get_hosts().iter().any(|it| matches!(it, Host::Tcp(name) if name.contains('@'))) {
            return Err("an @ in the user name or the password must be written %40".into());
        }
        if probes > 0 {
            config.keepalives_retries(probes);
        }

        let local = config.get_hosts().iter().all(is_local)
            && config.get_hostaddrs().iter().all(IpAddr::is_loopback);
        let roots = tls.root_certificates.as_deref();
        tls.by_default = mode.is_none() && !needs_tls;
        let (ssl_mode, verify) = match mode.as_deref() {
            // libpq's default, `prefer`, would send the ledger in the clear to whoever asked.
            None if !local || roots.is_some() => (SslMode::Require, Verify::Host),
            None if needs_tls => (SslMode::Require, Verify::Nothing),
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
        config.ssl_mode(ssl_mode);
        if config.get_application_name().is_none() {
            config.application_name("cyclesd");
        }
        Ok(Self { config, tls, role })
    }
}

fn names_utf8(encoding: &str) -> bool {
    ["utf8", "utf-8", "unicode", "auto"].contains(&&*encoding.to_ascii_lowercase())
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
            ("localhost/db?ssl=true", Require, Nothing),
            ("db.example.com/db?ssl=true", Require, Host),
            ("db.example.com/db?sslmode=verify-full&ssl=true", Require, Host),
            ("db.example.com/db?sslrootcert=system&sslmode=verify-full", Require, Host),
        ] {
            let url: DatabaseUrl = format!("postgres://user:p%40ss@{rest}").parse().unwrap();
            assert_eq!((url.config.get_ssl_mode(), url.tls.verify), (mode, verify), "{rest}");
            assert_eq!(url.config.get_password(), Some(&b"p@ss"[..]));
        }
    }

    #[test]
    fn keepalives_are_set_by_libpq_s_names() {
        let keepalives = |query: &str| {
            let DatabaseUrl { config, .. } = format!("postgres://h/db?{query}").parse().unwrap();
            (config.get_keepalives_idle().as_secs(), config.get_keepalives_retries())
        };
        assert_eq!(keepalives("keepalives_count=0"), (30, None));
        assert_eq!(keepalives("keepalives_idle=5&keepalives_count=3"), (5, Some(3)));
    }

    #[test]
    fn errors_name_the_cause_and_not_the_password() {
        for (url, cause) in [
            ("mysql://u:hunter2@h/db", "must start with postgres://"),
            ("postgres://u:hunter2@h/db?sslmode=on", "sslmode must be"),
            ("postgres://u:hunter2@h:port/db", "port"),
            ("postgres://u:hunter2@h/db?colour=red", "colour"),
            ("postgres://u:p@hunter2@h/db", "%40"),
            ("postgres://u:hunter2@h/db?ssl=false", "ssl can only be true"),
            ("postgres://u:hunter2@h/db?gssencmode=require", "only with TLS"),
            ("postgres://u:hunter2@h/db?client_encoding=LATIN1", "must be UTF8"),
            ("postgres://u:hunter2@h/db?keepalives_count=-1", "whole number"),
            ("postgres://u:hunter2@h/db?target_session_attrs=best", "must be one of"),
        ] {
            let error = url.parse::<DatabaseUrl>().err().unwrap();
            assert!(error.contains(cause) && !error.contains("hunter2"), "{error}");
        }
    }
}
