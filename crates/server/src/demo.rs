//! A tenant to try the server with.

use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;

use cyclesd_protocol::{ApiError, DAY_MS, ErrorCode, Timestamp, parse_json};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use uuid::Uuid;

use crate::admin::{budgets, keys, tenants};
use crate::app::App;
use crate::auth::Admin;
use crate::http::{Body, Call, Failure, Json};

const ONE_DOLLAR: i64 = 100_000_000;

fn body<T: DeserializeOwned>(json: Value) -> Result<Body<T>, ApiError> {
    parse_json(json.to_string().as_bytes()).map(Body)
}

pub(crate) async fn set_up(app: &Arc<App>, mut addr: SocketAddr) -> Result<String, ApiError> {
    let secret = provision(app).await.map_err(|Failure(error)| error)?;
    if addr.ip().is_unspecified() {
        addr.set_ip(Ipv4Addr::LOCALHOST.into());
    }
    let reserve = json!({
        "idempotency_key": Uuid::new_v4(),
        "subject": {"tenant": "demo", "agent": "first-agent"},
        "action": {"kind": "llm.completion", "name": "any-model"},
        "estimate": {"unit": "USD_MICROCENTS", "amount": ONE_DOLLAR / 4},
    });
    Ok(format!(
        "curl -s http://{addr}/v1/reservations \\\n  -H 'X-Cycles-API-Key: {secret}' \\\n  \
         -H 'Content-Type: application/json' \\\n  -d '{reserve}'"
    ))
}

/// Returns a new key's secret. The secret is printed, so the key lasts only a day.
async fn provision(app: &Arc<App>) -> Result<String, Failure> {
    let admin = Admin::of(Call::internal(app.clone()));
    tenants::create(admin.clone(), body(json!({"tenant_id": "demo", "name": "Demo"}))?).await?;
    let budget = json!({
        "tenant_id": "demo",
        "scope": "tenant:demo",
        "unit": "USD_MICROCENTS",
        "allocated": {"unit": "USD_MICROCENTS", "amount": ONE_DOLLAR},
    });
    match budgets::create(admin.clone().into(), body(budget)?).await {
        Err(Failure(error)) if error.code != ErrorCode::DuplicateResource => {
            return Err(error.into());
        }
        _ => {}
    }
    let expires_at = Timestamp(app.store.clock().now_ms() + DAY_MS);
    let key = json!({"tenant_id": "demo", "name": "demo", "expires_at": expires_at});
    let (_, Json(key)) = keys::create(admin, body(key)?).await?;
    Ok(key.key_secret)
}
