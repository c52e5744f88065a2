//! Tenants' API keys.

mod credentials;
mod imported;

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
pub use credentials::{Credentials, unknown_key};
use cyclesd_ledger::Occurrence;
use cyclesd_protocol::admin::{ApiKey, EventType};
use serde_json::{Value, json};

/// 192 random bits as 32 characters.
pub fn random_secret() -> String {
    BASE64_URL_SAFE_NO_PAD.encode(rand::random::<[u8; 24]>())
}

/// An `api_key.*` event. What identifies the key, and its state, are added to `data`.
pub fn lifecycle(event_type: EventType, key: &ApiKey, mut data: Value) -> Occurrence {
    data["key_id"] = json!(key.key_id);
    data["key_name"] = json!(key.name);
    data["new_status"] = json!(key.status);
    data["permissions"] = json!(key.permissions);
    Occurrence::new(event_type, data).correlated(format!("api_key:{}", key.key_id))
}
