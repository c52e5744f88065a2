//! What a call says about itself besides its scope. Allowances match it, and reports group by it.

use std::collections::BTreeMap;

use cyclesd_protocol::admin::Field;
use cyclesd_protocol::{RawJson, ScopePath, fold_case};
use serde::{Deserialize, Serialize};

/// No field can name a longer one.
const LONGEST_KEY: usize = 64;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Labels {
    pub action_kind: String,
    pub action_name: String,
    /// With their keys in lowercase.
    pub dimensions: BTreeMap<String, String>,
}

impl Labels {
    pub(crate) fn new<'a>(
        action_kind: String,
        action_name: String,
        given: impl IntoIterator<Item = (&'a str, &'a str)>,
    ) -> Self {
        let mut dimensions = BTreeMap::<String, String>::new();
        for (key, value) in given {
            dimensions.entry(fold_case(key).collect()).or_insert_with(|| value.into());
        }
        dimensions.retain(|key, value| !value.is_empty() && key.chars().count() <= LONGEST_KEY);
        Self { action_kind, action_name, dimensions }
    }

    /// A cost counts even if what describes it cannot be read.
    pub(crate) fn of_stored(subject: &RawJson, action: &RawJson) -> Self {
        #[derive(Default, Deserialize)]
        #[serde(default)]
        struct Parts {
            kind: String,
            name: String,
            dimensions: BTreeMap<String, String>,
        }

        let Parts { kind, name, .. } = action.parse().unwrap_or_default();
        let Parts { dimensions, .. } = subject.parse().unwrap_or_default();
        Self::new(kind, name, dimensions.iter().map(|(key, value)| (&**key, &**value)))
    }

    /// Empty where the call does not say.
    pub(crate) fn value<'a>(&'a self, scope_path: &'a ScopePath, field: &Field) -> &'a str {
        match field {
            Field::Level(level) => scope_path.name_at(*level).unwrap_or_default(),
            Field::ActionKind => &self.action_kind,
            Field::ActionName => &self.action_name,
            Field::Dimension(key) => self.dimensions.get(&**key).map_or("", |value| value),
        }
    }
}
