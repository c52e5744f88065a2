use axum::http::Method;
use cyclesd_protocol::admin::{EventCategory, EventType, TenantId, WebhookStatus};
use cyclesd_server::random_secret;
use maud::{Markup, html};
use serde_json::{Value, json};

use super::form::{Form, Then};
use super::keys::reveal;
use crate::api::Result;
use crate::json::Members;
use crate::link::child;
use crate::pages::webhooks::{URL_POLICY, api};
use crate::session::Session;
use crate::ui::show::counted;
use crate::ui::window;
use crate::ui::{Field, Kind, field, names};

/// The form for one request to the webhook in the query, at `suffix` below its path.
async fn on_named(
    session: &Session,
    (title, button): (&str, &'static str),
    (method, suffix): (Method, &str),
    effect: &str,
) -> Result<Form> {
    let path = child(api(session), session.param("id"));
    let current = session.api.get(&path, &[]).await?;
    let about = html! { p { code { (current.text("url")) } } p { (effect) } };
    Ok(Form { current, ..Form::new(title, button, method, path + suffix).about(about) })
}

fn main_fields(of_tenant: bool) -> Vec<Field> {
    let is_open = |category| !of_tenant || EventCategory::FOR_TENANTS.contains(&category);
    let types: Vec<_> = EventType::ALL.iter().filter(|it| is_open(it.category())).collect();
    let categories: Vec<_> = EventCategory::ALL.iter().filter(|it| is_open(**it)).collect();
    vec![
        field("url", "URL", Kind::Text).required(),
        field("name", "Name", Kind::Text),
        field("scope_filter", "Only this scope", Kind::Text).hint("It may end in *"),
        field("event_types", "Events", Kind::Checks(names(&types))),
        field("event_categories", "And all events of", Kind::Checks(names(&categories))),
    ]
}

fn more_fields() -> Vec<Field> {
    let number = |name, label| field(name, label, Kind::Number);
    vec![
        field("description", "Description", Kind::Text),
        field("headers", "Headers", Kind::Pairs).hint("One name=value on each line."),
        field("thresholds.budget_utilization", "Utilization thresholds", Kind::Numbers)
            .hint("Such as 0.8, 0.95"),
        number("thresholds.burn_rate_multiplier", "Burn rate, times the usual"),
        number("thresholds.burn_rate_window_seconds", "Burn rate window (s)"),
        number("thresholds.denial_rate_threshold", "Denial rate (0 to 1)"),
        number("thresholds.expiry_rate_threshold", "Expiry rate (0 to 1)"),
        number("thresholds.auth_failure_rate_threshold", "Failed sign-in rate (0 to 1)"),
        number("thresholds.rate_window_seconds", "Rate window (s)"),
        number("retry_policy.max_retries", "Most retries"),
        number("retry_policy.backoff_multiplier", "Backoff multiplier"),
        number("retry_policy.initial_delay_ms", "First delay (ms)"),
        number("retry_policy.max_delay_ms", "Longest delay (ms)"),
        number("disable_after_failures", "Disable after this many failures"),
    ]
}

pub(super) async fn create(session: &Session) -> Result<Form> {
    let form = Form {
        fields: main_fields(!session.tenant().is_empty()),
        more: more_fields(),
        current: json!({
            "event_types": [EventType::BudgetThresholdCrossed, EventType::BudgetExhausted],
        }),
        then: Then::Show(|_, created| reveal("signing secret", created.text("signing_secret"))),
        ..Form::new("New webhook", "Create webhook", Method::POST, session.link(api(session), &[]))
    };
    Ok(form.about(match session.tenant() {
        "" => "It gets the events of every tenant.".into(),
        tenant => format!("It gets the events of {tenant}."),
    }))
}

pub(super) async fn edit(session: &Session) -> Result<Form> {
    let form = on_named(session, ("Edit webhook", "Save"), (Method::PATCH, ""), "").await?;
    let fields = main_fields(form.current["tenant_id"] != *TenantId::SYSTEM);
    Ok(Form { fields, more: more_fields(), about: Markup::default(), ..form })
}

pub(super) async fn set_status(session: &Session) -> Result<Form> {
    let (status, words, effect) = match session.param("status") {
        "PAUSED" => {
            (WebhookStatus::Paused, ("Pause webhook", "Pause"), "It gets no events while paused.")
        }
        _ => (WebhookStatus::Active, ("Resume webhook", "Resume"), "It gets new events again."),
    };
    let form = on_named(session, words, (Method::PATCH, ""), effect).await?;
    Ok(Form { body: json!({"status": status}), ..form })
}

pub(super) async fn test(session: &Session) -> Result<Form> {
    let report = |_: &Value, probe: &Value| {
        html! {
            @if probe["success"] == true {
                p.notice.good {
                    "The receiver answered " (probe.int("response_status")) " in "
                    (probe.int("response_time_ms")) " ms."
                }
            } @else { p.notice.bad { "The test failed: " (probe.text("error_message")) } }
        }
    };
    let effect = "This sends one signed event of type system.webhook_test.";
    let form = on_named(session, ("Test webhook", "Send test"), (Method::POST, "/test"), effect);
    Ok(Form { then: Then::Show(report), ..form.await? })
}

pub(super) async fn replay(session: &Session) -> Result<Form> {
    let effect = "Past events that it subscribes to are sent again, with their original ids.";
    let form = on_named(session, ("Replay events", "Replay"), (Method::POST, "/replay"), effect);
    Ok(Form {
        fields: [
            window(),
            vec![
                field("max_events", "Most events", Kind::Number).hint("100 if blank."),
                field("event_types", "Only these types", Kind::Words).hint("Between commas."),
            ],
        ]
        .concat(),
        current: json!({}),
        then: Then::Show(|_, replay| {
            let queued = counted(replay.int("events_queued") as usize, "event");
            html! { p.notice.good { "Queued " (queued) "." } }
        }),
        ..form.await?
    })
}

pub(super) async fn rotate_secret(session: &Session) -> Result<Form> {
    let effect = "The next delivery is signed with a new secret. The old one stops at once.";
    Ok(Form {
        dangerous: true,
        body: json!({"signing_secret": format!("whsec_{}", random_secret())}),
        then: Then::Show(|sent, _| reveal("signing secret", sent.text("signing_secret"))),
        ..on_named(session, ("Rotate secret", "Rotate"), (Method::PATCH, ""), effect).await?
    })
}

pub(super) async fn delete(session: &Session) -> Result<Form> {
    let effect = "It gets no more events. This cannot be undone.";
    Ok(Form {
        dangerous: true,
        then: Then::Go(|_, _| "/webhooks".into()),
        ..on_named(session, ("Delete webhook", "Delete"), (Method::DELETE, ""), effect).await?
    })
}

pub(super) async fn edit_url_policy(session: &Session) -> Result<Form> {
    Ok(Form {
        fields: vec![
            field("blocked_cidr_ranges", "Blocked address ranges", Kind::Lines)
                .hint("One on each line."),
            field("allowed_url_patterns", "Allowed URLs", Kind::Lines)
                .hint("Such as https://*.example.com/*. Any URL if blank."),
            field("allow_http", "Allow plain HTTP", Kind::Flag),
        ],
        current: session.api.get(URL_POLICY, &[]).await?,
        // Left out, the ranges would go back to their default.
        body: json!({"blocked_cidr_ranges": []}),
        ..Form::new("Where webhooks may go", "Save", Method::PUT, URL_POLICY.into())
    })
}
