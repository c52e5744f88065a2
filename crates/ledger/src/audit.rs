//! What a request did, for the audit log. The engine adds who asked, and stores it as an entry.

use cyclesd_protocol::{Amount, Metadata, RawJson};
use serde_json::{Map, Value, json};

#[derive(Clone, Debug)]
pub struct AuditNote {
    pub operation: String,
    pub status: u16,
    pub tenant_id: String,
    pub resource: Option<(&'static str, String)>,
    pub amount: Option<Amount>,
    pub metadata: Map<String, Value>,
}

impl AuditNote {
    /// `operation` is the protocol's `operationId`.
    pub fn new(
        operation: &str,
        tenant_id: &str,
        resource_type: &'static str,
        resource_id: impl ToString,
    ) -> Self {
        // The id is indexed, and an allowance's scope can outgrow an index entry.
        Self {
            resource: Some((resource_type, format!("{:.1100}", resource_id.to_string()))),
            ..Self::on_nothing(operation, tenant_id)
        }
    }

    pub fn on_nothing(operation: &str, tenant_id: &str) -> Self {
        let (operation, tenant_id) = (operation.into(), tenant_id.into());
        Self {
            operation,
            status: 200,
            tenant_id,
            resource: None,
            amount: None,
            metadata: Map::new(),
        }
    }

    pub fn answered(self, status: u16) -> Self {
        Self { status, ..self }
    }

    pub fn of_amount(self, amount: Amount) -> Self {
        Self { amount: Some(amount), ..self }
    }

    /// Adds an object's members to the entry's metadata, except those that are null.
    pub fn with(mut self, members: Value) -> Self {
        if let Value::Object(members) = members {
            self.metadata.extend(members.into_iter().filter(|(_, value)| !value.is_null()));
        }
        self
    }

    /// Keeps the caller's own metadata, as text where JSON's numbers cannot hold it.
    pub fn noting(self, metadata: Option<Metadata>) -> Self {
        let noted = metadata
            .map(RawJson::from)
            .map(|it| it.parse().unwrap_or_else(|_| Value::from(it.as_str())));
        self.with(json!({"metadata": noted}))
    }
}
