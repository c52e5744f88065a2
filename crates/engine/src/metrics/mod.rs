//! Prometheus metrics, under the reference's names.

mod admin;
mod runtime;

use foldhash::HashSet;
use parking_lot::RwLock;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::histogram::Histogram;
use prometheus_client::registry::Registry;

use self::admin::AdminMetrics;
pub(crate) use self::runtime::CommandKind;
use self::runtime::RuntimeMetrics;

/// Tenants beyond these share the label `__other__`.
const MOST_TENANT_LABELS: usize = 1_000;

/// Every value is static, so no request can add a series of its own choosing.
pub type Labels<const N: usize> = [(&'static str, &'static str); N];
type Counters<const N: usize> = Family<Labels<N>, Counter>;
pub type Timers<L> = Family<L, Histogram, fn() -> Histogram>;

fn timer() -> Histogram {
    Histogram::new([
        0.000_5, 0.001, 0.002_5, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 5.0, 10.0,
        30.0,
    ])
}

pub fn timers<L: Clone + std::hash::Hash + Eq>() -> Timers<L> {
    Family::new_with_constructor(timer)
}

/// A struct of series, each with its name and its help. A counter's name gets `_total` added.
macro_rules! series {
    ($group:ident { $($field:ident: $type:ty $(= $blank:expr)?, $name:literal, $help:literal;)+ }) => {
        pub struct $group { $(pub $field: $type),+ }

        impl $group {
            pub(super) fn new(registry: &mut prometheus_client::registry::Registry) -> Self {
                let group = Self { $($field: series!(@blank $($blank)?)),+ };
                $(registry.register($name, $help, group.$field.clone());)+
                group
            }
        }
    };
    (@blank) => { Default::default() };
    (@blank $blank:expr) => { $blank };
}
use series;

pub struct Metrics {
    pub runtime: RuntimeMetrics,
    pub admin: AdminMetrics,
    /// `None` if tenants are not told apart.
    tenants: Option<RwLock<HashSet<&'static str>>>,
}

impl Metrics {
    pub fn new(runtime: &mut Registry, admin: &mut Registry, tenant_labels: bool) -> Self {
        let (runtime, admin) = (RuntimeMetrics::new(runtime), AdminMetrics::new(admin));
        // `rate` misses the first increment of a series that was not there before.
        admin.count_audit_writes("error", 0);
        Self { runtime, admin, tenants: tenant_labels.then(RwLock::default) }
    }

    /// The `tenant` label. Prometheus takes an empty value for no label.
    pub(crate) fn tenant(&self, tenant_id: &str) -> (&'static str, &'static str) {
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
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tenants_past_the_cap_share_a_label_and_earlier_ones_keep_theirs() {
        let metrics = Metrics::new(&mut Registry::default(), &mut Registry::default(), true);
        let labels: HashSet<_> = (0..3_000).map(|n| metrics.tenant(&n.to_string()).1).collect();
        assert_eq!(labels.len(), MOST_TENANT_LABELS + 1);
        assert_eq!([metrics.tenant("999").1, metrics.tenant("1000").1], ["999", "__other__"]);
    }
}
