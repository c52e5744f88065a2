use cyclesd_protocol::Unit;
use cyclesd_protocol::admin::{Allowance, AllowanceRule, AllowanceUpdate};
use maud::html;

use super::budgets::AMOUNT_HINT;
use super::form::{self, Form, Then, back};
use crate::api::Result;
use crate::link::link;
use crate::session::Session;
use crate::ui::show::counted;
use crate::ui::{Field, Kind, Nothing, field, fields, one_of};

fn terms() -> Vec<Field> {
    fields! { [AllowanceRule]
        amount: "Amount", BareAmount, required, hint(AMOUNT_HINT);
        renew.every: "Renews every", Period, initially("P1D"),
            hint("Such as hour, day, week, month or 6h. Never if blank.");
        conditions: "Only calls with", Pairs, sent_as("match"),
            hint("One on each line: workspace=prod");
        exceptions: "Exceptions", Exceptions,
            hint("One on each line: $50 for agent=research. Quote a value that has a comma.");
    }
}

fn fine_print() -> Vec<Field> {
    fields! { [AllowanceRule]
        renew.time_zone: "Time zone", Text, needs("renew.every"),
            hint("Such as Asia/Tokyo. UTC if blank.");
        renew.anchor: "Periods count from", Instant, needs("renew.every");
        carry_over_up_to: "Carry over up to", BareAmount;
    }
}

fn crowding() -> Vec<Field> {
    fields! { [AllowanceRule, AllowanceUpdate]
        max_ledgers: "Most budgets", Number, hint("200,000 if blank.");
        forget_after: "Forget when idle for", Period,
            hint("Such as 6h or 7d. An idle budget then goes, with its spend. Never if blank.");
    }
}

pub(super) async fn create(session: &Session) -> Result<Form<'_>> {
    let address = vec![
        field("tenant_id", "Tenant", form::tenant(session)).required().initially(session.tenant()),
        field("name", "Name", Kind::Text).required(),
    ];
    let identity = fields! { [AllowanceRule]
        per: "One budget for each", Words, initially(["agent"]),
            hint("Subject levels, action_name or dimensions.user");
        unit: "Unit", one_of(Unit::ALL), required;
    };
    let form = Form::new("New allowance", "Create allowance", async move |rule| {
        let (tenant, name) = (session.entered.get("tenant_id"), session.entered.get("name"));
        session.api.create_allowance(tenant, name, &rule).await?;
        Ok(Then::Go(link("/allowances", &[("tenant_id", tenant)])))
    });
    Ok(form.fields(address).fields(identity).fields(terms()).more(fine_print()).more(crowding()))
}

fn editing<'a>(session: &'a Session, title: String, it: &Allowance) -> Form<'a> {
    let (tenant, name) = (it.tenant_id.clone(), it.name.clone());
    let save = move |edit: &_| session.api.edit_allowance(&tenant, &name, edit);
    Form::edit(title, &it.rule, save).unit(it.rule.unit)
}

pub(super) async fn edit(session: &Session) -> Result<Form<'_>> {
    let name = session.param("name");
    let it = session.api.allowance(session.tenant(), name).await?;
    let fixed = fields! { [AllowanceRule] per: "One budget for each", Kept; };
    let form = editing(session, format!("Edit {name}"), &it).fields(fixed).fields(terms());
    let effect = "A change applies at once to all of its budgets, and erases no spend.";
    Ok(form.more(fine_print()).more(crowding()).about(effect))
}

/// The fix for a caller that the allowance would make no budget for.
pub(super) async fn allow_more(session: &Session) -> Result<Form<'_>> {
    let it = session.api.allowance(session.tenant(), session.param("name")).await?;
    let form = editing(session, format!("Allow {} more budgets", it.name), &it);
    Ok(form.fields(crowding()).about(html! {
        "It has " strong { (counted(it.ledgers as usize, "budget")) } ". At its most, it denies \
        each caller that has none yet."
    }))
}

pub(super) async fn delete(session: &Session) -> Result<Form<'_>> {
    let (tenant, name) = (session.tenant(), session.param("name"));
    let allowance = session.api.allowance(tenant, name).await?;
    let delete = move |_: Nothing| back(session.api.delete_allowance(tenant, name));
    Ok(Form::new(format!("Delete {name}"), "Delete", delete).dangerous(true).about(html! {
        "It stops limiting " (tenant) " at once. It has "
        strong { (counted(allowance.ledgers as usize, "budget")) }
        ", and any prepaid credit goes with them. Calls in flight still settle."
    }))
}
