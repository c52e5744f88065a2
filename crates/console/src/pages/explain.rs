//! What a call would meet, without making it.

use axum::response::Response;
use cyclesd_protocol::admin::{
    BudgetStatus, ExplainRequest, ExplainedLedger, ExplainedPolicy, Explanation,
};
use cyclesd_protocol::{Action, Denial, LedgerDenial, Subject, Unit, money};
use maud::{Markup, html};

use super::budgets::Ledger;
use super::spend::level_filters;
use super::{stops, tenants};
use crate::api::{Problem, Result};
use crate::session::Session;
use crate::ui::{
    self, Columns, Field, Kind, Page, card, columns, facts, field, fields, show, table, time,
};

/// Without the time of renewal, which the table gives in the visitor's zone.
fn in_words(cause: &Denial) -> String {
    match cause.clone() {
        Denial::Ledger(it) => Denial::Ledger(LedgerDenial { renews_at: None, ..it }).for_people(),
        other => other.for_people(),
    }
}

fn verdict(cause: &Option<Denial>) -> Markup {
    match cause {
        Some(cause) => show::noted(show::badge("bad", "Denies"), in_words(cause)),
        None => show::badge("good", "Allows"),
    }
}

struct Met {
    ledger: ExplainedLedger,
    unit: Unit,
}

fn buttons(session: &Session, it: &Met) -> Markup {
    let ledger = Ledger(&it.ledger.scope, it.unit);
    html! {
        @if let Some(resume) = stops::button_at(session, &it.ledger.scope) { (resume) }
        @else if session.is_admin() && it.ledger.status == BudgetStatus::Active {
            (ledger.action("Fund", "fund")) (ledger.action("Freeze", "freeze"))
        }
    }
}

const LEDGERS: Columns<Met> = columns! { |session, it: Met|
    "Scope".wide() => match it.ledger.exists {
        _ if stops::owns(&it.ledger.scope) => stops::badge(),
        true => Ledger(&it.ledger.scope, it.unit).link(),
        false => show::noted(show::path(&it.ledger.scope), "Made on first use"),
    };
    "Remaining".numeric() => html! {
        (show::sum(it.unit, it.ledger.remaining))
        @if it.ledger.credit > 0 { small { (show::sum(it.unit, it.ledger.credit)) " prepaid" } }
    };
    "Allocated".numeric() => it.unit.of(it.ledger.allocated);
    "Period ends" => it.ledger.period_end;
    "Verdict".wide() => verdict(&it.ledger.cause);
    "Actions".buttons() => buttons(session, it);
};

const POLICIES: Columns<ExplainedPolicy> = columns! { |session, it: ExplainedPolicy|
    "Name" => it.name;
    "Applies to".wide() => it.scope_pattern;
    "Priority".numeric() => it.priority;
    "Verdict".wide() => verdict(&it.cause);
};

const TERMS: Columns<Explanation> = columns! { |session, it: Explanation|
    "Overage policy" => it.overage_policy;
    "Default hold" => time::exact_duration(it.default_ttl_ms);
    "Longest hold" => time::exact_duration(it.max_ttl_ms);
    "Most extensions" => it.max_extensions;
    "Caps".wide() => show::tags(&it.caps);
};

fn call_fields(session: &Session) -> Vec<Field> {
    let call = vec![
        field("amount", "Estimate", Kind::Amount).required(),
        field("name", "Model or tool", Kind::Text),
    ];
    let kind = vec![field("kind", "Action kind", Kind::Text)];
    let subject = fields! { [Subject]
        dimensions: "Dimensions, as name=value", Pairs;
        tenant: "Tenant", Kept, initially(session.tenant());
    };
    [call, level_filters(), kind, subject].concat()
}

async fn explanation(session: &Session, fields: &[Field]) -> Result<Markup> {
    let kind = Some(session.param("kind")).filter(|it| !it.is_empty()).unwrap_or("llm.completion");
    let action = Action {
        kind: kind.parse().map_err(|it| Problem::at("kind", it))?,
        name: session.param("name").parse().map_err(|it| Problem::at("name", it))?,
        tags: None,
        policy_keys: None,
    };
    let subject = ui::typed(&ui::read(fields, &session.query, None, &session.zone)?)?;
    let estimate =
        money::parse_amount(session.param("amount")).map_err(|it| Problem::at("amount", it))?;
    let answer = session.api.explain(&ExplainRequest { subject, action, estimate }).await?;
    let met = |ledger: &ExplainedLedger| Met { ledger: ledger.clone(), unit: estimate.unit };
    let ledgers: Vec<_> = answer.ledgers.iter().map(met).collect();
    let refusal = answer.cause.as_ref().map(in_words).or(answer.message.clone());
    Ok(html! {
        @if let Some(why) = refusal {
            p.notice.bad { strong { "Denied. " } (why) }
        } @else {
            p.notice.good { strong { "Allowed. " } "Every budget and policy below has room." }
        }
        (card("Budgets and allowances", "", table(session, LEDGERS, &ledgers, "None applies.")))
        (card("Policies", "", table(session, POLICIES, &answer.policies, "None applies.")))
        (card("Terms of the reservation", "", facts(session, TERMS, &answer)))
    })
}

pub(super) async fn show(session: Session) -> Result<Response> {
    let page = Page::new("Explain", "Which budgets, allowances and policies a call would meet.");
    if let Some(chooser) = tenants::chooser(&session, &page).await? {
        return Ok(chooser);
    }
    let invitation = "Describe a call, with an estimate such as $0.25. Nothing is reserved.";
    let fields = call_fields(&session);
    let outcome = match session.param("amount") {
        "" => Ok(html! { section.card { (ui::empty(invitation)) } }),
        _ => explanation(&session, &fields).await,
    };
    Ok(ui::filtered(&session, page, (&fields, "Explain"), outcome))
}
