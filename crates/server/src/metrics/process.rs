use std::fmt;

use prometheus_client::collector::Collector;
use prometheus_client::encoding::{DescriptorEncoder, EncodeMetric};
use prometheus_client::metrics::counter::ConstCounter;
use prometheus_client::metrics::gauge::ConstGauge;

/// The standard `process_*` series.
#[derive(Debug)]
pub(super) struct Process;

impl Collector for Process {
    fn encode(&self, mut encoder: DescriptorEncoder<'_>) -> fmt::Result {
        let mut write = |name, help, metric: &dyn EncodeMetric| {
            metric.encode(encoder.encode_descriptor(name, help, None, metric.metric_type())?)
        };
        let now = metrics_process::collector::collect();
        if let Some(seconds) = now.cpu_seconds_total {
            write("process_cpu_seconds", "User and system CPU time", &ConstCounter::new(seconds))?;
        }
        for (name, help, value) in [
            ("process_resident_memory_bytes", "Resident memory", now.resident_memory_bytes),
            ("process_open_fds", "Open file descriptors", now.open_fds),
            ("process_max_fds", "Limit on open file descriptors", now.max_fds),
            (
                "process_start_time_seconds",
                "Start time since the Unix epoch",
                now.start_time_seconds,
            ),
            ("process_threads", "Threads", now.threads),
        ] {
            value.map_or(Ok(()), |value| write(name, help, &ConstGauge::new(value as i64)))?;
        }
        Ok(())
    }
}
