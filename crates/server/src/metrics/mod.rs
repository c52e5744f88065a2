//! What each port serves to Prometheus: its own requests, and its plane's share of the engine's series.

mod process;

use std::time::Duration;

use axum::http::{Method, StatusCode};
use cyclesd_engine::metrics::{Labels, Metrics, Timers, timers};
use prometheus_client::registry::Registry;

use crate::http::Plane;

struct Port {
    registry: Registry,
    requests: Timers<(Labels<3>, [(&'static str, u16); 1])>,
}

impl Port {
    fn new(application: &'static str) -> Self {
        let labels = [("application".into(), application.into())];
        let (mut registry, requests) = (Registry::with_labels(labels.into_iter()), timers());
        registry.register("http_server_requests_seconds", "Requests by route", requests.clone());
        Self { registry, requests }
    }
}

pub(crate) struct PortMetrics([Port; 2]);

impl PortMetrics {
    pub fn new(tenant_labels: bool) -> (Self, Metrics) {
        let [mut runtime, mut admin] =
            ["cycles-protocol-service", "cycles-admin-service"].map(Port::new);
        runtime.registry.register_collector(Box::new(process::Process));
        let of_engine = Metrics::new(&mut runtime.registry, &mut admin.registry, tenant_labels);
        (Self([runtime, admin]), of_engine)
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
        let requests = &self.0[plane as usize].requests;
        requests
            .get_or_create(&(labels, [("status", status.as_u16())]))
            .observe(took.as_secs_f64());
    }

    pub fn encode(&self, plane: Plane) -> String {
        let mut text = String::new();
        prometheus_client::encoding::text::encode(&mut text, &self.0[plane as usize].registry)
            .expect("writing to a string cannot fail");
        text
    }
}
