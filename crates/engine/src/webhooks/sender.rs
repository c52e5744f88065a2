//! The one way out to a receiver. The guard is inside it, so no caller can forget it.

use std::error::Error;
use std::sync::Arc;
use std::time::Duration;

use aws_lc_rs::hmac;
use cyclesd_protocol::admin::{Event, Subscription, WebhookSecurity};
use cyclesd_protocol::{ApiError, ErrorCode, RawJson};
use parking_lot::Mutex;
use reqwest::dns::{Addrs, Name, Resolve, Resolving};
use reqwest::header::{HeaderMap, HeaderName, HeaderValue};
use reqwest::{Client, redirect};

use super::guard::{Guard, Refusal};
use super::vault::Vault;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);

/// An answer is read only so that its connection can be used again.
const MOST_READ: usize = 64 << 10;

/// What a subscription's own headers may not be called.
pub const RESERVED_HEADERS: [&str; 12] = [
    "connection",
    "content-length",
    "content-type",
    "host",
    "te",
    "traceparent",
    "transfer-encoding",
    "upgrade",
    "x-cycles-event-id",
    "x-cycles-event-type",
    "x-cycles-signature",
    "x-cycles-trace-id",
];

#[derive(Debug, thiserror::Error)]
pub enum Unsent {
    #[error("The URL is not allowed: {0}")]
    Blocked(Refusal),
    #[error("The signing secret or a header cannot be decrypted")]
    NoSecret,
    #[error("{0}")]
    Transport(&'static str),
}

/// Keeps the sender for the current security configuration. A new configuration gets new
/// connections, since the open ones were checked against the old.
pub struct Senders {
    allow_private_networks: bool,
    current: Mutex<Option<(WebhookSecurity, Arc<Sender>)>>,
}

impl Senders {
    pub(crate) fn new(allow_private_networks: bool) -> Self {
        Self { allow_private_networks, current: Mutex::default() }
    }

    pub fn under(&self, security: WebhookSecurity) -> Result<Arc<Sender>, ApiError> {
        let mut current = self.current.lock();
        if let Some((_, sender)) = current.as_ref().filter(|(config, _)| *config == security) {
            return Ok(sender.clone());
        }
        let guard = Arc::new(Guard::new(&security, self.allow_private_networks)?);
        let client = Client::builder()
            .user_agent(concat!("cyclesd/", env!("CARGO_PKG_VERSION")))
            .dns_resolver(GuardedResolver(guard.clone()))
            .redirect(redirect::Policy::none())
            .no_proxy()
            .connect_timeout(CONNECT_TIMEOUT)
            .build()
            .map_err(|error| ApiError {
                cause: Some(format!("{error:?}").into()),
                ..ApiError::new(
                    ErrorCode::InternalError,
                    "The webhook client cannot start; the log has the cause",
                )
            })?;
        Ok(current.insert((security, Arc::new(Sender { client, guard }))).1.clone())
    }
}

/// The client connects to exactly the addresses that the guard has checked.
struct GuardedResolver(Arc<Guard>);

impl Resolve for GuardedResolver {
    fn resolve(&self, name: Name) -> Resolving {
        let guard = self.0.clone();
        Box::pin(
            async move { Ok(Box::new(guard.resolve(name.as_str()).await?.into_iter()) as Addrs) },
        )
    }
}

pub struct Sender {
    client: Client,
    guard: Arc<Guard>,
}

impl Sender {
    /// Returns the receiver's status.
    pub async fn send(
        &self,
        vault: &Vault,
        to: &Subscription,
        event: &Event,
        timeout: Duration,
    ) -> Result<u16, Unsent> {
        let url = self.guard.check_url(&to.url).map_err(Unsent::Blocked)?;
        let body = RawJson::of(event).as_str().to_owned();
        let headers = headers(vault, to, event, &body).ok_or(Unsent::NoSecret)?;
        let request = self.client.post(url).headers(headers).body(body).timeout(timeout);
        let mut response = request.send().await.map_err(|error| explain(&error))?;
        let mut read = 0;
        while read < MOST_READ
            && let Ok(Some(chunk)) = response.chunk().await
        {
            read += chunk.len();
        }
        Ok(response.status().as_u16())
    }
}

fn headers(vault: &Vault, to: &Subscription, event: &Event, body: &str) -> Option<HeaderMap> {
    let mut headers = HeaderMap::new();
    for (name, sealed) in &to.headers {
        headers.insert(
            name.parse::<HeaderName>().ok()?,
            HeaderValue::from_bytes(&vault.open(sealed)?).ok()?,
        );
    }
    let key = hmac::Key::new(hmac::HMAC_SHA256, &vault.open(&to.signing_secret)?);
    let signature = format!("sha256={}", hex::encode(hmac::sign(&key, body.as_bytes())));
    let (span_id, flags) =
        (rand::random::<u64>().max(1), event.trace_flags.as_deref().unwrap_or("01"));
    let traceparent = format!("00-{}-{span_id:016x}-{flags}", event.trace_id);
    for (name, value) in [
        ("content-type", "application/json"),
        ("x-cycles-event-id", &event.event_id),
        ("x-cycles-event-type", event.event_type.as_str()),
        ("x-cycles-signature", &signature),
        ("x-cycles-trace-id", &event.trace_id),
        ("traceparent", &traceparent),
    ] {
        headers.insert(name, value.parse().ok()?);
    }
    Some(headers)
}

/// In words of our own: the library's quote the URL, which may hold a token.
fn explain(error: &reqwest::Error) -> Unsent {
    let mut causes = std::iter::successors(error.source(), |&cause| cause.source());
    match causes.find_map(|cause| cause.downcast_ref()) {
        Some(Refusal::Unresolvable) => Unsent::Transport("The host name cannot be resolved"),
        Some(blocked) => Unsent::Blocked(blocked.clone()),
        None if error.is_timeout() => Unsent::Transport("The receiver did not answer in time"),
        None if error.is_connect() => {
            Unsent::Transport("The connection or its TLS handshake failed")
        }
        None => Unsent::Transport("The connection ended without an answer"),
    }
}
