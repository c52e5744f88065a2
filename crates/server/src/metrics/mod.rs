//! Prometheus metrics, under the reference's names. Each port serves its own plane's series.

mod admin;
mod process;
mod runtime;

use std::time::Duration;

use axum::http::{Method, StatusCode};
use foldhash::HashSet;
use parking_lot::RwLock;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::histogram::Histogram;
use prometheus_client::registry::{Metric, Registry};

use self::admin::AdminMetrics;
pub(crate) use self::runtime::CommandKind;
use self::runtime::RuntimeMetrics;
use crate::http::Plane;

/// Tenants beyond these share the label `__other__`.
const MOST_TENANT_LABELS: usize = 1_000;

/// Every value is static, so no request can add a series of its own choosing.
type Labels<const N: usize> = [(&'static str, &'static str); N];
type Counters<const N: usize> = Family<Labels<N>, Counter>;
type Timers<L> = Family<L, Histogram, fn() -> Histogram>;

fn timer() -> Histogram {
    Histogram::new([
        0.000_5, 0.001, 0.002_5, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 5.0, 10.0,
        30.0,
    ])
}

fn timers<L: Clone + std::hash::Hash + Eq>() -> Timers<L> {
    Family::new_with_constructor(timer)
}

/// Registers the metric, and returns it. A counter's name gets `_total` added.
fn add<M: Metric + Clone>(registry: &mut Registry, name: &str, help: &str, metric: M) -> M {
    registry.register(name, help, metric.clone());
    metric
}

struct Port {
    registry: Registry,
    requests: Timers<(Labels<3>, [(&'static str, u16); 1])>,
}

impl Port {
    fn new(application: &'static str) -> Self {
        let mut registry =
            Registry::with_labels([("application".into(), application.into())].into_iter());
        let requests =
            add(&mut registry, "http_server_requests_seconds", "Requests by route", timers());
        Self { registry, requests }
    }
}

pub(crate) struct Metrics {
    pub runtime: RuntimeMetrics,
    pub admin: AdminMetrics,
    ports: [Port; 2],
    /// `None` if tenants are not told apart.
    tenants: Option<RwLock<HashSet<&'static str>>>,
}

impl Metrics {
    pub fn new(tenant_labels: bool) -> Self {
        let mut ports = ["cycles-protocol-service", "cycles-admin-service"].map(Port::new);
        ports[Plane::Runtime as usize].registry.register_collector(Box::new(process::Process));
        Self {
            runtime: RuntimeMetrics::new(&mut ports[Plane::Runtime as usize].registry),
            admin: AdminMetrics::new(&mut ports[Plane::Admin as usize].registry),
            ports,
            tenants: tenant_labels.then(RwLock::default),
        }
    }

    /// The `tenant` label. Prometheus takes an empty value for no label.
    pub fn tenant(&self, tenant_id: &str) -> (&'static str, &'static str) {
        let Some(tenants) = &self.tenants else { return ("tenant", "") };
        let known = |tenants: &HashSet<&'static str>| {
            tenants
                .get(tenant_id)
                .copied()
                .or((tenants.len() >= MOST_TENANT_LABELS).then_some("__other__"))
        };
        let value = known(&tenants.read());
        let value = value.unwrap_or_else(|| {
            let mut tenants = tenants.write();
            let value = known(&tenants).unwrap_or_else(|| tenant_id.to_owned().leak());
            tenants.insert(value);
            value
        });
        ("tenant", value)
    }

    pub fn time_request(
        &self,
        plane: Plane,
        method: &Method,
        route: Option<&'static str>,
        status: StatusCode,
        took: Duration,
    ) {
        let methods = ["GET", "POST", "PUT", "PATCH", "DELETE", "HEAD", "OPTIONS"];
        let method = methods.into_iter().find(|&known| known == method).unwrap_or("UNKNOWN");
        let outcome = match status.as_u16() {
            ..400 => "SUCCESS",
            400..500 => "CLIENT_ERROR",
            _ => "SERVER_ERROR",
        };
        let labels =
            [("method", method), ("uri", route.unwrap_or("UNKNOWN")), ("outcome", outcome)];
        let requests = &self.ports[plane as usize].requests;
        requests
            .get_or_create(&(labels, [("status", status.as_u16())]))
            .observe(took.as_secs_f64());
    }

    pub fn encode(&self, plane: Plane, queue_depth: usize) -> String {
        self.runtime.queue_depth.set(queue_depth as i64);
        let mut text = String::new();
        prometheus_client::encoding::text::encode(&mut text, &self.ports[plane as usize].registry)
            .expect("writing to a string cannot fail");
        text
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tenants_past_the_cap_share_a_label_and_earlier_ones_keep_theirs() {
        let metrics = Metrics::new(true);
        let labels: HashSet<_> = (0..3_000).map(|n| metrics.tenant(&n.to_string()).1).collect();
        assert_eq!(labels.len(), MOST_TENANT_LABELS + 1);
        assert_eq!([metrics.tenant("999").1, metrics.tenant("1000").1], ["999", "__other__"]);
    }
}
