//! The line items behind a spend report.

use axum::response::Response;
use cyclesd_protocol::admin::{Charge, ChargeKind, ChargeQuery, Permission};
use maud::{Markup, html};

use super::spend::{self, Spend, capped};
use super::usage;
use crate::api::Result;
use crate::link::link;
use crate::session::Session;
use crate::ui::show::Exactly;
use crate::ui::{self, Columns, Listing, Nothing, Show, card, columns, show, table};

/// All the items of one reservation or direct event.
pub(crate) async fn of_call(session: &Session, id: &str) -> Result<Vec<Charge>> {
    let Some(id) = id.parse().ok().filter(|_| session.may(Permission::BalancesRead)) else {
        return Ok(Vec::new());
    };
    let by_id = ChargeQuery { id: Some(id), sort_dir: None };
    Ok(session.api.charges(&Default::default(), &Default::default(), &by_id).all().await?)
}

/// A card of them, if there are any.
pub(super) async fn card_of_call(session: &Session, id: &str) -> Result<Markup> {
    let items = as_rows(of_call(session, id).await?);
    let rows = table(session, COLUMNS, &items, "");
    Ok(html! { @if !items.is_empty() { (card("Line items", "", rows)) } })
}

struct Row {
    charge: Charge,
    is_refundable: bool,
}

/// Only the refunds among `items` are known here. The form reads them all.
fn as_rows(items: Vec<Charge>) -> Vec<Row> {
    let row = |charge: &Charge| {
        let refunds = items.iter().filter(|it| it.id == charge.id && it.kind == ChargeKind::Refund);
        let left = charge.cost() + refunds.map(Charge::cost).sum::<i128>();
        Row { charge: charge.clone(), is_refundable: charge.kind.is_booked() && left > 0 }
    };
    items.iter().map(row).collect()
}

fn spender(charge: &Charge) -> Markup {
    let call = link("/find", &[("id", &charge.id.to_string())]);
    show::noted(
        html! { a href=(call) { (show::path(&charge.scope_path)) } },
        show::tags(&charge.dimensions),
    )
}

fn cost(charge: &Charge) -> Markup {
    html! {
        (show::sum(charge.unit, capped(charge.cost())))
        @if charge.uncharged != 0 {
            small { (show::sum(charge.unit, charge.uncharged)) " uncharged" }
        }
    }
}

const COLUMNS: Columns<Row> = columns! { |session, it: Row|
    "Scope".wide() => spender(&it.charge);
    "Action" => show::noted(&it.charge.action_name, &it.charge.action_kind);
    "Kind" => show::record(&it.charge, it.charge.kind.show(session));
    "Cost".numeric() => cost(&it.charge);
    "Unsettled".numeric() =>
        (it.charge.unsettled != 0).then(|| it.charge.unit.of(it.charge.unsettled));
    "When" => Exactly(it.charge.timestamp);
    "Actions".buttons() => (session.is_admin() && it.is_refundable)
        .then(|| ui::action("Refund", "refund", &[("id", &it.charge.id.to_string())]));
};

pub(super) async fn list(session: Session) -> Result<Response> {
    let asked = async {
        let spend = Spend::asked(&session).await?;
        Ok((spend.total().await?, spend))
    };
    let (asked, filters): (Result<_>, _) = (asked.await, spend::filters());
    let (session, mut page) =
        usage::view(&session, "Line items", asked.as_ref().ok().map(|it| &it.1));
    let (totals, spend) = match asked {
        Ok(asked) => asked,
        Err(problem) => {
            return Ok(ui::filtered(&session, page, (&filters, "Filter"), Err(problem)));
        }
    };
    page.body = html! { div.stats { (totals.headlines("Cost")) } };
    page.actions = html! {
        (page.actions) a.button href=(session.carrying_query("/usage", &[])) { "Report" }
    };
    let list = |_: &Nothing, _: &Nothing| spend.line_items(Some(spend.unit));
    let none = "Nothing was spent in this time.";
    Listing { filters, columns: COLUMNS, order: None, none, arrange: as_rows }
        .below(&session, page, list)
        .await
}
