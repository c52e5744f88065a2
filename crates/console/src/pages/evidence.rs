//! Signed records of decisions, and the keys that sign them.

use axum::extract::Path;
use cyclesd_protocol::{Jwk, Timestamp};
use maud::html;
use serde::Deserialize;

use crate::api::{Problem, Result};
use crate::session::Session;
use crate::ui::show::Exactly;
use crate::ui::{self, Columns, Page, Show, card, columns, facts, show, table};

const KEYS: Columns<Jwk> = columns! { |session, key: Jwk|
    "Key id" => show::code(&key.kid);
    "Public key".wide() => show::code(&key.x);
    "Status" => show::status(&key.status);
    "Signs from" => match key.cycles_nbf_ms {
        0 => html! { "The start" },
        ms => Timestamp(ms).show(session),
    };
    "Until" => key.cycles_exp_ms.map(Timestamp);
};

const FACTS: Columns<Envelope> = columns! { |session, it: Envelope|
    "Records" => show::in_words(&it.artifact_type);
    "Issued" => Exactly(Timestamp(it.issued_at_ms));
    "Server" => show::code(&it.server_id);
    "Trace" => it.trace_id.as_ref().map(|id| show::trace(session, id));
    "Signer".wide() => show::code(&it.signer_did);
};

/// The part of a record that is shown as facts.
#[derive(Deserialize)]
struct Envelope {
    artifact_type: String,
    issued_at_ms: i64,
    server_id: String,
    trace_id: Option<String>,
    signer_did: String,
}

pub(super) async fn keys(session: Session) -> Result<Page> {
    let keys = session.api.signing_keys().find().await?.map(|it| it.keys).unwrap_or_default();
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
        (card("Signing keys", "", table(&session, KEYS, &keys, none)))
    };
    let page =
        Page::new("Evidence", "Signed records of decisions, which anyone can verify offline.");
    Ok(Page { body, live: false, ..page })
}

pub(super) async fn show(session: Session, Path(id): Path<String>) -> Result<Page> {
    let envelope = session.api.evidence(&id).await?;
    let details = envelope.parse().map_err(|cause| Problem::new(500, cause))?;
    let verdict = match cyclesd_evidence::verify(envelope.as_str().as_bytes()) {
        Ok(_) => {
            html! {
                p.notice.good { "The id matches the content, and the signature is the signer's." }
            }
        }
        Err(defect) => ui::alert(format!("This record does not verify: {defect}")),
    };
    let text = format!("{:#}", show::json(&envelope));
    let body = html! {
        (verdict)
        (card("Details", "", facts(&session, FACTS, &details)))
        (card("Envelope", "", html! { div.padded { (ui::copyable(&text)) } }))
    };
    Ok(Page { body, live: false, ..Page::new("Evidence record", html! { code { (id) } }) })
}
