//! Where a webhook may be sent.

use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::sync::LazyLock;
use std::time::Duration;

use cyclesd_protocol::ApiError;
use cyclesd_protocol::admin::WebhookSecurity;
use ipnet::IpNet;
use reqwest::Url;
use wildmatch::WildMatchPattern;

const LOOKUP_TIMEOUT: Duration = Duration::from_secs(5);

/// Blocked whatever the stored configuration says, unless the server is started to allow them.
static NOT_PUBLIC: LazyLock<Vec<IpNet>> = LazyLock::new(|| {
    let ranges = "0.0.0.0/8 10.0.0.0/8 100.64.0.0/10 127.0.0.0/8 169.254.0.0/16 172.16.0.0/12 \
                  192.0.0.0/24 192.168.0.0/16 198.18.0.0/15 224.0.0.0/3 \
                  ::/127 64:ff9b:1::/48 2001::/32 fc00::/7 fe80::/9 ff00::/8";
    ranges.split_whitespace().map(|range| range.parse().expect("a CIDR range")).collect()
});

/// `?` is part of URLs, so only `*` is a wildcard.
type Glob = WildMatchPattern<'*', '\0'>;

#[derive(Clone, Debug, thiserror::Error)]
pub enum Refusal {
    #[error("{0}")]
    Blocked(&'static str),
    #[error("its host name cannot be resolved")]
    Unresolvable,
}

pub struct Guard {
    blocked: Vec<IpNet>,
    /// Scheme, host and path are matched apart, so that a path cannot pose as a host.
    patterns: Vec<[Glob; 3]>,
    allow_http: bool,
    allow_private_networks: bool,
}

impl Guard {
    pub fn new(security: &WebhookSecurity, allow_private_networks: bool) -> Result<Self, ApiError> {
        let range = |text: &str| {
            text.parse().or_else(|_| text.parse::<IpAddr>().map(IpNet::from)).map_err(|_| {
                ApiError::invalid(
                    "blocked_cidr_ranges",
                    format!("{text:?} is not a range such as 10.0.0.0/8"),
                )
            })
        };
        let pattern = |text: &str| {
            let (scheme, rest) = text
                .split_once("://")
                .or((text == "*").then_some(("*", "*")))
                .ok_or_else(|| {
                    ApiError::invalid(
                        "allowed_url_patterns",
                        format!("{text:?} is not a pattern such as https://*.example.com/*"),
                    )
                })?;
            let (host, path) =
                rest.split_once('/').unwrap_or((rest, if rest.ends_with('*') { "*" } else { "" }));
            Ok([
                Glob::new_case_insensitive(scheme),
                Glob::new_case_insensitive(host),
                Glob::new(path),
            ])
        };
        Ok(Self {
            blocked: security
                .blocked_cidr_ranges
                .iter()
                .map(|it| range(it.trim()))
                .collect::<Result<_, _>>()?,
            patterns: security
                .allowed_url_patterns
                .iter()
                .map(|it| pattern(it.trim()))
                .collect::<Result<_, ApiError>>()?,
            allow_http: security.allow_http,
            allow_private_networks,
        })
    }

    /// Everything that can be told without a lookup, which an address in the URL never gets.
    pub fn check_url(&self, text: &str) -> Result<Url, Refusal> {
        let require =
            |holds: bool, problem| if holds { Ok(()) } else { Err(Refusal::Blocked(problem)) };
        let url = Url::parse(text).map_err(|_| Refusal::Blocked("it is not a URL"))?;
        require(
            url.scheme() == "https" || self.allow_http && url.scheme() == "http",
            "it must use https",
        )?;
        require(
            url.username().is_empty() && url.password().is_none(),
            "credentials belong in headers, where they are encrypted",
        )?;
        let path = url.path()[1..].to_owned()
            + &url.query().map(|it| format!("?{it}")).unwrap_or_default();
        let parts = [url.scheme(), url.authority(), &path];
        let fits =
            |pattern: &[Glob; 3]| pattern.iter().zip(parts).all(|(glob, part)| glob.matches(part));
        require(
            self.patterns.is_empty() || self.patterns.iter().any(fits),
            "it matches none of allowed_url_patterns",
        )?;
        if let Ok(address) = url.host_str().unwrap_or_default().trim_matches(['[', ']']).parse() {
            self.check_address(address)?;
        }
        Ok(url)
    }

    /// The host's addresses, if every one of them is allowed.
    pub async fn resolve(&self, host: &str) -> Result<Vec<SocketAddr>, Refusal> {
        let found = tokio::time::timeout(LOOKUP_TIMEOUT, tokio::net::lookup_host((host, 0))).await;
        let addresses: Vec<_> =
            found.ok().and_then(Result::ok).ok_or(Refusal::Unresolvable)?.collect();
        addresses.iter().try_for_each(|address| self.check_address(address.ip()))?;
        Ok(addresses)
    }

    /// For a URL that is being saved. With no blocked range configured, its name need not resolve yet.
    pub async fn admit(&self, text: &str) -> Result<Url, Refusal> {
        let url = self.check_url(text)?;
        let Some(name) = url.domain() else { return Ok(url) };
        match self.resolve(name).await {
            Err(Refusal::Unresolvable) if self.blocked.is_empty() => Ok(url),
            resolved => resolved.map(|_| url),
        }
    }

    fn check_address(&self, address: IpAddr) -> Result<(), Refusal> {
        let forms = [address, embedded_ipv4(address).map_or(address, IpAddr::V4)];
        let within = |ranges: &[IpNet]| {
            ranges.iter().any(|range| forms.iter().any(|form| range.contains(form)))
        };
        if within(&self.blocked) {
            Err(Refusal::Blocked("its address is within blocked_cidr_ranges"))
        } else if !self.allow_private_networks && within(&NOT_PUBLIC) {
            Err(Refusal::Blocked(
                "its address is not public, and WEBHOOK_URL_GUARD_ALLOW_PRIVATE_NETWORKS is not set",
            ))
        } else {
            Ok(())
        }
    }
}

/// The IPv4 address that a mapped, compatible, NAT64 or 6to4 address leads to.
fn embedded_ipv4(address: IpAddr) -> Option<Ipv4Addr> {
    let IpAddr::V6(address) = address else { return None };
    let from =
        |high: u16, low: u16| Some(Ipv4Addr::from_bits(u32::from(high) << 16 | u32::from(low)));
    match address.segments() {
        [0, 0, 0, 0, 0, 0 | 0xffff, high, low] | [0x64, 0xff9b, 0, 0, 0, 0, high, low] => {
            from(high, low)
        }
        [0x2002, high, low, ..] => from(high, low),
        _ => None,
    }
}

/// These only parse and compare. None of them looks up a name or opens a connection.
#[cfg(test)]
mod tests {
    use super::*;

    fn guard(config: &str, allow_private_networks: bool) -> Guard {
        Guard::new(&serde_json::from_str(config).unwrap(), allow_private_networks).unwrap()
    }

    #[test]
    fn no_spelling_of_a_private_address_passes_even_with_an_empty_blocklist() {
        let guard = guard(r#"{"blocked_cidr_ranges": []}"#, false);
        for host in [
            "127.0.0.1",
            "127.1",
            "2130706433",
            "0x7f.0.0.1",
            "0177.0.0.1",
            "0.0.0.0",
            "10.1.2.3",
            "100.64.0.1",
            "169.254.0.7",
            "192.168.1.1",
            "255.255.255.255",
            "[::]",
            "[::1]",
            "[fe80::1]",
            "[fd00::1]",
            "[::ffff:127.0.0.1]",
            "[::10.0.0.1]",
            "[64:ff9b::a00:1]",
            "[2002:a00:1::]",
        ] {
            assert!(guard.check_url(&format!("https://{host}/hook")).is_err(), "{host}");
        }
        for host in ["203.0.113.7", "[2001:db8::1]", "[::ffff:203.0.113.7]", "example.com"] {
            assert!(guard.check_url(&format!("https://{host}/hook")).is_ok(), "{host}");
        }
    }

    #[test]
    fn a_local_receiver_needs_both_the_switch_and_the_configuration() {
        let open = r#"{"blocked_cidr_ranges": [], "allow_http": true}"#;
        for (config, switch, admitted) in
            [(open, true, true), (open, false, false), (r#"{"allow_http": true}"#, true, false)]
        {
            for url in ["http://127.0.0.1:1/", "http://[::ffff:7f00:1]:1/"] {
                assert_eq!(
                    guard(config, switch).check_url(url).is_ok(),
                    admitted,
                    "{config} {switch} {url}"
                );
            }
        }
    }

    #[test]
    fn a_pattern_binds_scheme_host_and_path_apart() {
        let guard = guard(r#"{"allowed_url_patterns": ["https://*.example.com/*"]}"#, false);
        for (url, admitted) in [
            ("https://hooks.EXAMPLE.com/a?b=c", true),
            ("https://hooks.example.com", true),
            ("https://evil.test/x.example.com/", false),
            ("https://evil.test?x.example.com/", false),
            ("https://x.example.com@evil.test/", false),
            ("https://x.example.com.evil.test/", false),
            ("https://x.example.com:8443/", false),
            ("http://x.example.com/", false),
            ("mailto:x.example.com", false),
        ] {
            assert_eq!(guard.check_url(url).is_ok(), admitted, "{url}");
        }
    }
}
