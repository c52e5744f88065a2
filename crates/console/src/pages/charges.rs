//! The line items behind a spend report.

use axum::response::Response;
use cyclesd_protocol::admin::{Charge, ChargeQuery, Permission};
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
    let items = of_call(session, id).await?;
    let rows = table(session, COLUMNS, &items, "");
    Ok(html! { @if !items.is_empty() { (card("Line items", "", rows)) } })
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

const COLUMNS: Columns<Charge> = columns! { |session, it: Charge|
    "Scope".wide() => spender(it);
    "Action" => show::noted(&it.action_name, &it.action_kind);
    "Kind" => show::record(it, it.kind.show(session));
    "Cost".numeric() => cost(it);
    "Unsettled".numeric() => (it.unsettled != 0).then(|| it.unit.of(it.unsettled));
    "When" => Exactly(it.timestamp);
    "Actions".buttons() => (session.is_admin() && it.kind.is_booked() && it.cost() > 0)
        .then(|| ui::action("Refund", "refund", &[("id", &it.id.to_string())]));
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
    let list = |_: &Nothing, _: &Nothing| spend.line_items();
    Listing::new(COLUMNS, filters, "Nothing was spent in this time.")
        .below(&session, page, list)
        .await
}
