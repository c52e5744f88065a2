use cyclesd_ledger::hash_secret;
use cyclesd_protocol::admin::*;
use maud::{Markup, html};

use super::form::{Form, Then, back, is_since_opened, opened, showing, shown};
use super::keys::reveal;
use crate::api::{Problem, Result};
use crate::session::Session;
use crate::ui::show::counted;
use crate::ui::{Field, Kind, Nothing, field, fields, names, window};

/// The webhook that the query names, and what is about to happen to it.
async fn about(session: &Session, effect: &str) -> Result<Markup> {
    let webhook = session.api.webhook(session.param("id")).await?;
    Ok(html! { p { code { (webhook.url) } } p { (effect) } })
}

fn main_fields(of_tenant: bool) -> Vec<Field> {
    let is_open = |category| !of_tenant || EventCategory::FOR_TENANTS.contains(&category);
    let types: Vec<_> = EventType::ALL.iter().filter(|it| is_open(it.category())).collect();
    let categories: Vec<_> = EventCategory::ALL.iter().filter(|it| is_open(**it)).collect();
    fields! { [WebhookRequest, Subscription]
        url: "URL", Text, required;
        name: "Name", Text;
        scope_filter: "Only this scope", Text,
            hint("Such as tenant:acme/workspace:prod. It may end in *");
        event_types: "Events", Checks(names(&types)),
            initially([EventType::BudgetThresholdCrossed, EventType::BudgetExhausted]);
        event_categories: "And all events of", Checks(names(&categories));
    }
}

fn more_fields() -> Vec<Field> {
    fields! { [WebhookRequest, Subscription]
        description: "Description", Text;
        headers: "Headers", Pairs, hint("One name=value on each line.");
        thresholds.budget_utilization: "Utilization thresholds", Numbers, hint("Such as 0.8, 0.95");
        thresholds.burn_rate_multiplier: "Burn rate, times the usual", Number;
        thresholds.burn_rate_window_seconds: "Burn rate window (s)", Number;
        thresholds.denial_rate_threshold: "Denial rate (0 to 1)", Number;
        thresholds.expiry_rate_threshold: "Expiry rate (0 to 1)", Number;
        thresholds.auth_failure_rate_threshold: "Failed sign-in rate (0 to 1)", Number;
        thresholds.rate_window_seconds: "Rate window (s)", Number;
        retry_policy.max_retries: "Most retries", Number;
        retry_policy.backoff_multiplier: "Backoff multiplier", Number;
        retry_policy.initial_delay_ms: "First delay", Duration, hint("Such as 500ms or 2s.");
        retry_policy.max_delay_ms: "Longest delay", Duration;
        disable_after_failures: "Disable after this many failures", Number;
    }
}

pub(super) async fn create(session: &Session) -> Result<Form<'_>> {
    let form = Form::new("New webhook", "Create webhook", async move |request: WebhookRequest| {
        let siblings = session.api.webhooks(&session.in_view()?, &Sort::default());
        let has_url = |it: &Subscription| request.url.as_deref() == Some(&it.url);
        if siblings
            .all()
            .await?
            .iter()
            .any(|it| has_url(it) && is_since_opened(session, it.created_at))
        {
            let made = "This form has made its webhook already. If you lack its secret, rotate it.";
            return Err(Problem::new(409, made));
        }
        let created = session.api.create_webhook(&session.in_view()?, &request).await?;
        Ok(reveal("signing secret", &created.signing_secret))
    });
    let about = match session.tenant() {
        "" => "It gets the events of every tenant.".into(),
        tenant => format!("It gets the events of {tenant}."),
    };
    let form = form.fields(main_fields(!session.tenant().is_empty())).fields(opened(session));
    Ok(form.more(more_fields()).about(about))
}

pub(super) async fn edit(session: &Session) -> Result<Form<'_>> {
    let webhook = session.api.webhook(session.param("id")).await?;
    let fields = main_fields(webhook.tenant_id != TenantId::SYSTEM);
    let save = |edit: &_| session.api.edit_webhook(session.param("id"), edit);
    Ok(Form::edit("Edit webhook", &webhook, save).fields(fields).more(more_fields()))
}

pub(super) async fn set_status(session: &Session) -> Result<Form<'_>> {
    let (status, verb, effect) = match session.param("status").parse() {
        Ok(WebhookStatus::Paused) => {
            (WebhookStatus::Paused, "Pause", "It gets no events while paused.")
        }
        _ => (WebhookStatus::Active, "Resume", "It gets new events again."),
    };
    let about = about(session, effect).await?;
    let status = fields! { [WebhookRequest] status: "Status", Kept, initially(status); };
    let turn = |it| back(session.api.edit_webhook(session.param("id"), &it));
    Ok(Form::new(format!("{verb} webhook"), verb, turn).fields(status).about(about))
}

pub(super) async fn test(session: &Session) -> Result<Form<'_>> {
    let about = about(session, "This sends one signed event of type system.webhook_test.").await?;
    let form = Form::new("Test webhook", "Send test", async move |_: Nothing| {
        let probe = session.api.test_webhook(session.param("id")).await?;
        Ok(Then::Show(html! {
            @if let (true, Some(status)) = (probe.success, probe.response_status) {
                p.notice.good {
                    "The receiver answered " (status) " in " (probe.response_time_ms) " ms."
                }
            } @else {
                p.notice.bad { "The test failed: " (probe.error_message.unwrap_or_default()) }
            }
        }))
    });
    Ok(form.about(about))
}

pub(super) async fn replay(session: &Session) -> Result<Form<'_>> {
    let effect = "Past events that it subscribes to are sent again, with their original ids.";
    let about = about(session, effect).await?;
    let form = Form::new("Replay events", "Replay", async move |request| {
        let queued = session.api.replay_events(session.param("id"), &request).await?.events_queued;
        Ok(Then::Show(html! {
            @if queued == 0 { p.notice.warn { "Nothing is queued: no event matches." } }
            @else { p.notice.good { "Queued " (counted(queued, "event")) "." } }
        }))
    });
    Ok(form.about(about).fields(window()).fields(fields! { [ReplayRequest]
        max_events: "Most events", Number, hint("100 if blank.");
        event_types: "Only these types", Words, hint("Between commas.");
    }))
}

pub(super) async fn redeliver(session: &Session) -> Result<Form<'_>> {
    let about = about(session, "This one event is sent again, with its original id.").await?;
    let send =
        |_: Nothing| back(session.api.redeliver(session.param("id"), session.param("delivery_id")));
    Ok(Form::new("Send again", "Send", send).about(about))
}

pub(super) async fn rotate_secret(session: &Session) -> Result<Form<'_>> {
    let effect = "The next delivery is signed with a new secret. The old one stops at once.";
    let about = about(session, effect).await?;
    let version = session.api.webhook(session.param("id")).await?.updated_at.0;
    let form = Form::new("Rotate secret", "Rotate", async move |_: Nothing| {
        if shown(session) != Some(version) {
            let changed = "The webhook has changed since this form was opened, perhaps by a \
                           rotation. Its secret stays as it is, unless you rotate again.";
            return Err(Problem::new(409, changed));
        }
        // Two sendings that overlap both get here, and must agree on the secret.
        let seed = format!("webhook:{}:{}:{version}", session.token, session.entered.get("nonce"));
        let secret = format!("whsec_{}", hex::encode(hash_secret(seed.as_bytes())));
        let request = WebhookRequest { signing_secret: secret.parse().ok(), ..Default::default() };
        session.api.edit_webhook(session.param("id"), &request.into()).await?;
        Ok(reveal("signing secret", &secret))
    });
    Ok(form
        .fields(vec![field("nonce", "Nonce", Kind::Nonce).required()])
        .fields(showing(version))
        .dangerous(true)
        .about(about))
}

pub(super) async fn delete(session: &Session) -> Result<Form<'_>> {
    let about = about(session, "It gets no more events. This cannot be undone.").await?;
    let form = Form::new("Delete webhook", "Delete", async move |_: Nothing| {
        session.api.delete_webhook(session.param("id")).await?;
        Ok(Then::Go("/webhooks".into()))
    });
    Ok(form.dangerous(true).about(about))
}

pub(super) async fn edit_url_policy(session: &Session) -> Result<Form<'_>> {
    let policy = session.api.webhook_security().await?;
    let fields = fields! { [WebhookSecurity]
        blocked_cidr_ranges: "Blocked address ranges", Lines, hint("One on each line.");
        allowed_url_patterns: "Allowed URLs", Lines,
            hint("Such as https://*.example.com/*. Any URL if blank.");
        allow_http: "Allow plain HTTP", Flag;
    };
    let save = |edit: &_| session.api.edit_webhook_security(edit);
    Ok(Form::edit("Where webhooks may go", &policy, save).fields(fields))
}
