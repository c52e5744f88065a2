//! Signed records of decisions, and the keys that sign them.

use axum::extract::Path;
use maud::html;
use serde_json::Value;

use crate::api::Result;
use crate::link::child;
use crate::session::Session;
use crate::ui::{self, Column, Page, card, column, facts, show, table};

const KEYS: &[Column] = &[
    column("Key id", "kid", show::code),
    column("Public key", "x", show::code).wide(),
    column("Status", "status", show::status),
    column("Signs from", "cycles_nbf_ms", |it| {
        if it.value == 0 {
            html! { "The start" }
        } else {
            show::when(it)
        }
    }),
    column("Until", "cycles_exp_ms", show::when),
];

const FACTS: &[Column] = &[
    column("Records", "artifact_type", show::words),
    column("Issued", "issued_at_ms", show::exactly_when),
    column("Server", "server_id", show::code),
    column("Trace", "trace_id", show::trace),
    column("Signer", "signer_did", show::code).wide(),
];

async fn published(session: &Session) -> Result<Vec<Value>> {
    match session.api.items("/v1/.well-known/cycles-jwks.json", &[]).await {
        Err(problem) if problem.status == 404 => Ok(Vec::new()),
        keys => keys,
    }
}

pub(super) async fn keys(session: Session) -> Result<Page> {
    let none =
        "This server signs no evidence. To begin, set EVIDENCE_SERVER_ID to its public address.";
    let body = html! {
        (card("Open a record", "", html! {
            form.filters action="/find" {
                div.field.whole {
                    label for="evidence-id" {
                        "Evidence id, from a response or a reservation's page"
                    }
                    input #evidence-id type="text" name="id" required
                        pattern=r"\s*[0-9a-fA-F]{64}\s*" title="64 hex digits";
                }
                button.button { "Verify" }
            }
        }))
        (card("Signing keys", "", table(&session, KEYS, &published(&session).await?, none)))
    };
    let page =
        Page::new("Evidence", "Signed records of decisions, which anyone can verify offline.");
    Ok(Page { body, live: false, ..page })
}

pub(super) async fn show(session: Session, Path(id): Path<String>) -> Result<Page> {
    let envelope = session.api.get(&child("/v1/evidence", &id), &[]).await?;
    let verdict = match cyclesd_evidence::verify(envelope.to_string().as_bytes()) {
        Ok(_) => {
            html! {
                p.notice.good { "The id matches the content, and the signature is the signer's." }
            }
        }
        Err(defect) => ui::alert(&format!("This record does not verify: {defect}")),
    };
    let body = html! {
        (verdict)
        (card("Details", "", facts(&session, FACTS, &envelope)))
        (card("Envelope", "", html! { div.padded { (ui::copyable(&format!("{envelope:#}"))) } }))
    };
    Ok(Page { body, live: false, ..Page::new("Evidence record", html! { code { (id) } }) })
}
