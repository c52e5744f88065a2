//! The client's way to a server over HTTP.

use std::fmt::Display;
use std::time::Duration;

use cyclesd_client::{BoxFuture, Error, Port, Request, Result, Transport};
use cyclesd_protocol::ApiError;
use reqwest::header::HeaderValue;
use reqwest::{Method, Url, redirect};

use crate::failure::Exit;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const READ_TIMEOUT: Duration = Duration::from_secs(120);

/// One of a server's two ports.
pub struct Endpoint {
    http: reqwest::Client,
    base: Url,
    /// The setting that holds `base`.
    variable: &'static str,
}

pub struct Http {
    pub admin: Endpoint,
    pub runtime: Endpoint,
    pub key: Key,
}

pub struct Key {
    pub header: &'static str,
    secret: HeaderValue,
    /// Where it was found, for when the server refuses it.
    source: String,
}

impl Key {
    pub fn new(header: &'static str, secret: &str, source: impl Display) -> anyhow::Result<Self> {
        let unsendable =
            |_| Exit::Invalid.because(format!("the key from {source} is not one line of text"));
        let mut secret = HeaderValue::from_str(secret).map_err(unsendable)?;
        secret.set_sensitive(true);
        Ok(Self { header, secret, source: source.to_string() })
    }
}

pub fn is_loopback(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    host == "localhost" || host.parse().is_ok_and(|ip: std::net::IpAddr| ip.is_loopback())
}

impl Endpoint {
    pub fn new(base: Url, variable: &'static str) -> reqwest::Result<Self> {
        // A redirect would carry the key to another host.
        let mut http = reqwest::Client::builder()
            .redirect(redirect::Policy::none())
            .user_agent(concat!("cyclesd/", env!("CARGO_PKG_VERSION")))
            .connect_timeout(CONNECT_TIMEOUT)
            .read_timeout(READ_TIMEOUT);
        if is_loopback(&base) {
            http = http.no_proxy();
            if base.scheme() == "http" {
                // Loading the system's certificates takes longer than most commands.
                http = http.tls_certs_only([]);
            }
        }
        Ok(Self { http: http.build()?, base, variable })
    }

    /// Without any password that the URL has for a proxy.
    fn origin(&self) -> String {
        self.base.origin().ascii_serialization()
    }

    fn unreachable(&self, error: reqwest::Error, method: &Method) -> Error {
        let (origin, never_sent) = (self.origin(), error.is_connect());
        let cause = anyhow::Error::from(error).root_cause().to_string();
        Error::Unanswered(match method {
            _ if never_sent => format!(
                "cannot reach {origin}: {cause}. Start `cyclesd serve`, or set {}",
                self.variable
            ),
            &Method::GET => format!("no answer from {origin}: {cause}"),
            _ => format!("no answer from {origin}, so the change may have been made: {cause}"),
        })
    }
}

impl Http {
    fn at(&self, port: Port) -> &Endpoint {
        if port == Port::Admin { &self.admin } else { &self.runtime }
    }

    /// Gives a refusal its exit code, and names the setting that may be at fault.
    pub fn explain(&self, error: anyhow::Error) -> anyhow::Error {
        if let Some(ApiError { reason: Some(reason), .. }) = error.downcast_ref() {
            return Exit::Invalid.because(reason.for_people());
        }
        let Some(cause) = error.downcast_ref() else { return error };
        let advice = match *cause {
            Error::Refused { status: 401 | 403, .. } => {
                format!(". The key is from {}", self.key.source)
            }
            Error::Unexpected { port, .. } => {
                format!(". Check {}, which is {}", self.at(port).variable, self.at(port).origin())
            }
            _ => String::new(),
        };
        Exit::of(cause).because(format!("{error:#}{advice}"))
    }
}

impl Transport for Http {
    fn send(&self, port: Port, request: Request) -> BoxFuture<'_, Result<(u16, Vec<u8>)>> {
        let (endpoint, (head, body)) = (self.at(port), request.into_parts());
        let url = format!("{}{}", endpoint.base.as_str().trim_end_matches('/'), head.uri);
        let request = endpoint.http.request(head.method.clone(), url).headers(head.headers);
        let request = request.header(self.key.header, &self.key.secret).body(body);
        Box::pin(async move {
            let unreachable = |error| endpoint.unreachable(error, &head.method);
            let response = request.send().await.map_err(unreachable)?;
            Ok((response.status().as_u16(), response.bytes().await.map_err(unreachable)?.into()))
        })
    }
}
