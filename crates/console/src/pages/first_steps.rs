//! What a new server shows: the way through a reservation, its commit, and a denial to its fix.

use cyclesd_protocol::admin::{BudgetSort, Field, Sort};
use cyclesd_protocol::{ReservationDetail, ReservationStatus, SignedAmount};
use maud::{Markup, html};
use serde_json::{Value, json};

use super::denials::Denied;
use super::spend::capped;
use super::tenants;
use crate::api::Result;
use crate::session::Session;
use crate::ui::{self, card, copyable, show};

/// Whoever has made more calls than this needs no guide.
const MOST_CALLS: usize = 10;

/// A call that the tenant's first budget or allowance covers, and how much that holds.
struct Example {
    call: Value,
    room: SignedAmount,
}

impl Example {
    async fn of(session: &Session) -> Result<Option<Self>> {
        let (api, tenant) = (&session.api, session.tenant());
        let mut call = json!({
            "subject": {"tenant": tenant, "agent": "first-agent"},
            "action": {"kind": "llm.completion", "name": "any-model"},
        });
        let by_path = Sort::ascending(BudgetSort::Scope);
        let budgets = api.budgets(&session.in_view()?, &by_path).first(MOST_CALLS).await?;
        if let Some(budget) = budgets.iter().find(|it| it.scope.allowance().is_none()) {
            let levels = budget.scope.split('/').filter_map(|it| it.split_once(':'));
            call["subject"] = levels.collect();
            if budget.scope.lineage().count() == 1 {
                call["subject"]["agent"] = "first-agent".into();
            }
            return Ok(Some(Self { call, room: budget.allocated }));
        }
        let Some(allowance) = api.allowances(tenant).first(1).await?.pop() else { return Ok(None) };
        for (field, value) in allowance.rule.conditions.iter().filter(|it| !it.1.is_empty()) {
            *match field {
                Field::Level(level) => &mut call["subject"][level.as_str()],
                Field::Dimension(key) => &mut call["subject"]["dimensions"][&**key],
                Field::ActionKind => &mut call["action"]["kind"],
                Field::ActionName => &mut call["action"]["name"],
            } = json!(value);
        }
        Ok(Some(Self { call, room: allowance.rule.unit.of(allowance.rule.amount.get()) }))
    }

    /// A reserve of this many hundredths of the room.
    fn reserve(&self, session: &Session, key: String, hundredths: i128) -> Markup {
        let amount = capped(i128::from(self.room.amount) * hundredths / 100).max(1);
        let (mut body, estimate) = (self.call.clone(), self.room.unit.of(amount));
        (body["idempotency_key"], body["estimate"]) = (key.into(), json!(estimate));
        body["ttl_ms"] = 600_000.into();
        command(session, "", &body, format!("This asks for {estimate}."))
    }
}

fn commit(session: &Session, hold: &ReservationDetail) -> Markup {
    let actual = hold.reserved.unit.of(hold.reserved.amount - hold.reserved.amount / 5);
    let body =
        json!({"idempotency_key": format!("commit-{}", hold.reservation_id), "actual": actual});
    let path = format!("/{}/commit", hold.reservation_id);
    command(session, &path, &body, format!("This says that the call cost {actual}."))
}

fn command(session: &Session, path: &str, body: &Value, effect: String) -> Markup {
    let addr = session.server.runtime_addr();
    let host = if addr.ip().is_unspecified() {
        format!("localhost:{}", addr.port())
    } else {
        addr.to_string()
    };
    let members: Vec<_> =
        show::members(body).map(|(name, it)| format!("\"{name}\": {it}")).collect();
    let command = format!(
        "curl http://{host}/v1/reservations{path} \\\n  \
         -H \"X-Cycles-API-Key: $CYCLES_API_KEY\" \\\n  -d '{{{}}}'",
        members.join(",\n       ").replace('\'', "\\u0027")
    );
    html! {
        small { (effect) " Run it with the key in " code { "CYCLES_API_KEY" } ". The page notices." }
        (copyable(&command))
    }
}

/// `None` once it has been followed to its end, or the server is in use.
pub(super) async fn guide(session: &Session, denials: &[Denied]) -> Result<Option<Markup>> {
    if !session.is_admin() {
        return Ok(None);
    }
    let tenants = tenants::first(session).await?;
    let tenant = match &*tenants {
        [] => "",
        [only] => &only.tenant_id,
        _ => return Ok(None),
    };
    let (session, api) = (&session.with(&[("tenant_id", tenant)]), &session.api);
    let (mut example, mut has_key, mut holds) = Default::default();
    if !tenant.is_empty() {
        let subject = session.in_view()?;
        holds = api.reservations(&subject, &Default::default()).first(MOST_CALLS + 1).await?;
        let charges = api
            .charges(&subject, &Default::default(), &Default::default())
            .first(MOST_CALLS + 1)
            .await?
            .len();
        if holds.len().max(charges) > MOST_CALLS {
            return Ok(None);
        }
        example = Example::of(session).await?;
        has_key = !api.keys(&Default::default(), &Sort::default()).first(1).await?.is_empty();
    }
    let has = |status| holds.iter().find(|it| it.status == status);
    let (open, is_committed) =
        (has(ReservationStatus::Active), has(ReservationStatus::Committed).is_some());
    let button = |label, action| Some(ui::action(label, action, &[("tenant_id", tenant)]));
    let reserve = |name: &str, hundredths| {
        Some(example.as_ref()?.reserve(session, format!("{name}-{}", holds.len()), hundredths))
    };
    let is_fixed = denials.iter().any(Denied::is_fixed);
    let steps = [
        (
            !tenant.is_empty(),
            "Create a tenant",
            "A customer or a team.",
            button("New tenant", "create-tenant"),
        ),
        (
            example.is_some(),
            "Give it a budget",
            "No call is allowed without one.",
            button("New budget", "create-budget"),
        ),
        (has_key, "Create a key", "Its agents sign in with it.", button("New key", "create-key")),
        (
            open.is_some() || is_committed,
            "Reserve an estimate",
            "An agent does so before each call.",
            reserve("first-call", 2),
        ),
        (
            is_committed,
            "Commit the cost",
            "The rest of the hold goes back.",
            open.map(|it| commit(session, it)),
        ),
        (
            !denials.is_empty(),
            "Ask for too much",
            "The call is denied before it costs anything.",
            reserve("too-much", 110),
        ),
        (is_fixed, "Fix the denial", "Its row under Recent denials has the button.", None),
    ];
    let Some(next) = steps.iter().position(|(done, ..)| !done) else { return Ok(None) };
    let list = html! {
        ol.steps { @for (index, (done, title, why, how)) in steps.into_iter().enumerate() {
            li.done[done] { div {
                strong { (title) } @if !done { " " span.muted { (why) } }
                @if let Some(how) = how.filter(|_| index == next) { div { (how) } }
            } }
        } }
    };
    Ok(Some(card("Make your first reservation", "", list)))
}
