//! Refunds, and prepaid credit.

use cyclesd_protocol::admin::{Allowance, Conditions, CreditRequest, RefundRequest};
use cyclesd_protocol::{ALLOWANCE_SEGMENT, Unit};
use maud::html;
use serde_json::{Value, json};

use super::budgets::{AMOUNT_HINT, Target};
use super::form::{AUDITED, Form, Then, back};
use crate::api::{Problem, Result};
use crate::pages::budgets::Ledger;
use crate::pages::charges;
use crate::pages::spend::capped;
use crate::session::Session;
use crate::ui::{self, Kind, Show, field, fields, show};

pub(super) async fn refund(session: &Session) -> Result<Form<'_>> {
    let items = charges::of_call(session, session.param("id")).await?;
    let booked = items.iter().find(|it| it.kind.is_booked());
    let charge = booked.ok_or_else(|| Problem::not_found("charge"))?;
    let left = capped(items.iter().map(|it| it.cost()).sum());
    let fields = fields! { [RefundRequest]
        amount: "Amount", Amount, initially(charge.unit.of(left)), required;
        reason: "Reason", Text, required, hint(AUDITED);
        tenant_id: "Tenant", Kept, initially(&charge.tenant);
        charge_id: "Charge", Kept, initially(charge.id);
        idempotency_key: "Idempotency key", Nonce, required;
    };
    let form = Form::new("Refund", "Refund", |it| back(session.api.refund(&it)));
    let form = form.unless((left <= 0).then(|| Problem::new(409, "All of it has been refunded.")));
    Ok(form.unit(charge.unit).fields(fields).about(html! {
        p { (show::path(&charge.scope_path)) " " (show::tags(&charge.dimensions)) }
        p {
            (charge.action_name) " cost " (show::sum(charge.unit, capped(charge.cost()))) " "
            (charge.timestamp.show(session)) ", of which " strong { (show::sum(charge.unit, left)) }
            " can be refunded. Each budget that still counts it gets the money back."
        }
    }))
}

fn prepaying(form: Form<'_>, unit: Unit) -> Form<'_> {
    let effect = "Prepaid credit outlives renewals, and is spent last.";
    form.unit(unit).about(html! { p { (effect) } }).fields(fields! { [CreditRequest]
        amount: "Amount", Amount, required, hint(AMOUNT_HINT);
        reason: "Reason", Text, hint(AUDITED);
        idempotency_key: "Idempotency key", Nonce, required;
    })
}

pub(super) async fn credit(session: &Session) -> Result<Form<'_>> {
    let Target { which, about, .. } = Target::named(session).await?;
    let scope = fields! { [CreditRequest] scope: "Scope", Kept, initially(which.scope.path()); };
    let form =
        Form::new("Add prepaid credit", "Add credit", |it| back(session.api.add_credit(&it)));
    Ok(prepaying(form.fields(scope).about(about), which.unit))
}

/// The scope of the allowance's ledger for a caller with these values.
fn ledger_for(it: &Allowance, values: &Conditions) -> Result<String> {
    let mut scope = format!("tenant:{}{ALLOWANCE_SEGMENT}{}", it.tenant_id, it.name);
    if let Some(other) = values.keys().find(|field| !it.rule.per.contains(field)) {
        return Err(Problem::at("for", format!("the allowance has no budget for each {other}")));
    }
    for field in it.rule.per.iter() {
        let value = values.get(field).filter(|value| !value.is_empty());
        let lacking = || Problem::at("for", format!("needs a value after {field}="));
        field.push_segment(&mut scope, value.ok_or_else(lacking)?);
    }
    Ok(scope)
}

/// For a caller that may have no ledger yet.
pub(super) async fn credit_caller(session: &Session) -> Result<Form<'_>> {
    let allowance = session.api.allowance(session.tenant(), session.param("name")).await?;
    let (title, unit) = (format!("Add prepaid credit in {}", allowance.name), allowance.rule.unit);
    let blanks: Value = allowance.rule.per.iter().map(|it| (it.to_string(), "")).collect();
    let kind = if allowance.rule.per.is_empty() { Kind::Kept } else { Kind::Pairs };
    let caller = field("for", "For", kind).sent_as("for").required().initially(blanks);
    let form = Form::new(title, "Add credit", async move |mut request: Value| {
        let values = request.as_object_mut().and_then(|it| it.remove("for")).unwrap_or_default();
        let values = ui::typed(&values).map_err(|it| Problem::at("for", it.message))?;
        request["scope"] = json!(ledger_for(&allowance, &values)?);
        let credited = session.api.add_credit(&ui::typed(&request)?).find().await?;
        let unmatched = || Problem::at("for", "the allowance covers no call with these values");
        let credited = credited.ok_or_else(unmatched)?;
        Ok(Then::Go(Ledger(&credited.scope, unit).page()))
    });
    Ok(prepaying(form.fields(vec![caller]), unit))
}
