//! A server's base URL.

use std::fmt;
use std::str::FromStr;

use anyhow::{Context, bail, ensure};
use http::Uri;

#[derive(Clone, Debug)]
pub struct Endpoint {
    /// `host:port`, with the port always present.
    pub authority: String,
    /// What precedes `/v1` in every path; usually empty.
    pub prefix: String,
}

impl FromStr for Endpoint {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> anyhow::Result<Self> {
        let uri: Uri = text.trim().parse()?;
        match uri.scheme_str() {
            Some("http") => {}
            Some("https") => bail!("https is not supported; use the server's plain http address"),
            _ => bail!("the URL must start with http://"),
        }
        let authority = uri.authority().context("the URL has no host")?.as_str();
        ensure!(
            !authority.contains('@') && uri.query().is_none(),
            "the URL must have no user name or query"
        );
        let authority = if uri.host() == Some(authority) {
            format!("{authority}:80")
        } else {
            ensure!(uri.port().is_some(), "the port is invalid");
            authority.to_owned()
        };
        Ok(Self { authority, prefix: uri.path().trim_end_matches('/').to_owned() })
    }
}

impl fmt::Display for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "http://{}{}", self.authority, self.prefix)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn accepts_only_plain_http() {
        let parse = |text: &str| text.parse::<Endpoint>().map(|endpoint| endpoint.to_string());
        assert_eq!(parse("http://localhost/cycles/").unwrap(), "http://localhost:80/cycles");
        assert_eq!(parse("http://[::1]:7878").unwrap(), "http://[::1]:7878");
        assert!(parse("https://localhost").unwrap_err().to_string().contains("https"));
        for bad in ["localhost:7878", "http://localhost:99999", "http://me@localhost", ""] {
            assert!(parse(bad).is_err(), "{bad}");
        }
    }
}
