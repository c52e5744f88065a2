//! What an empty server shows: the way to a first reservation.

use cyclesd_protocol::SubjectQuery;
use cyclesd_protocol::admin::Sort;
use maud::{Markup, html};
use serde_json::json;

use super::tenants;
use crate::api::Result;
use crate::session::Session;
use crate::ui::{self, card, copyable, show};

/// `None` once a reservation has been made, or there are several tenants.
pub(super) async fn guide(session: &Session, has_budget: bool) -> Result<Option<Markup>> {
    let tenants = tenants::first(session).await?;
    let tenant = match &*tenants {
        [] => None,
        [only] => Some(&*only.tenant_id),
        _ => return Ok(None),
    };
    let (mut has_key, mut has_allowance) = (false, false);
    if let Some(id) = tenant {
        let (api, subject) =
            (&session.api, SubjectQuery { tenant: id.parse().ok(), ..Default::default() });
        if !api.reservations(&subject, &Default::default()).first(1).await?.is_empty() {
            return Ok(None);
        }
        has_key = !api.keys(&Default::default(), &Sort::default()).first(1).await?.is_empty();
        has_allowance = !api.allowances(id).first(1).await?.is_empty();
    }
    let own = [("tenant_id", tenant.unwrap_or_default())];
    let steps = [
        (
            tenant.is_some(),
            "Create a tenant",
            "A customer or a team.",
            "New tenant",
            "create-tenant",
        ),
        (
            has_budget || has_allowance,
            "Give it a budget",
            "No call is allowed without one.",
            "New budget",
            "create-budget",
        ),
        (has_key, "Create a key", "Its agents sign in with it.", "New key", "create-key"),
    ];
    let next = steps.iter().position(|(done, ..)| !done);
    let list = html! {
        ol.steps {
            @for (index, (done, title, why, label, action)) in steps.into_iter().enumerate() {
                li.done[done] {
                    div { strong { (title) } small { @if done { "Done." } @else { (why) } } }
                    @if next == Some(index) { (ui::action(label, action, &own)) }
                }
            }
            li { div {
                strong { "Reserve 25 cents" }
                small {
                    "Put the key in " code { "CYCLES_API_KEY" } " and run this. The page notices."
                }
                (copyable(&command(session, tenant.unwrap_or("acme"))))
            } }
        }
    };
    Ok(Some(card("Make your first reservation", "", list)))
}

fn command(session: &Session, tenant: &str) -> String {
    let addr = session.server.runtime_addr();
    let host = if addr.ip().is_unspecified() {
        format!("localhost:{}", addr.port())
    } else {
        addr.to_string()
    };
    let reserve = json!({
        "idempotency_key": "first-call",
        "subject": {"tenant": tenant, "agent": "first-agent"},
        "action": {"kind": "llm.completion", "name": "any-model"},
        "estimate": {"unit": "USD_MICROCENTS", "amount": 25_000_000},
    });
    let members: Vec<_> =
        show::members(&reserve).map(|(name, it)| format!("\"{name}\": {it}")).collect();
    format!(
        "curl http://{host}/v1/reservations \\\n  \
         -H \"X-Cycles-API-Key: $CYCLES_API_KEY\" \\\n  -d '{{{}}}'",
        members.join(",\n       ")
    )
}
