//! The line items behind a spend report.

use axum::response::Response;
use cyclesd_protocol::admin::{Charge, ChargeKind, Permission};
use maud::{Markup, html};

use super::spend::Spend;
use super::usage;
use crate::api::Result;
use crate::link::child;
use crate::session::Session;
use crate::ui::show::Exactly;
use crate::ui::{self, Columns, Listing, Nothing, columns, show};

fn charged_scope(session: &Session, charge: &Charge) -> Markup {
    let scope = show::path(&charge.scope_path);
    html! {
        @if charge.kind == ChargeKind::Commit && session.may(Permission::ReservationsList) {
            a href=(child("/reservations", &charge.id.to_string())) { (scope) }
        } @else { (scope) }
    }
}

pub(super) const COLUMNS: Columns<Charge> = columns! { |session, it: Charge|
    "Scope".wide() => charged_scope(session, it);
    "Action" => show::noted(&it.action_name, &it.action_kind);
    "Kind" => it.kind;
    "Cost".numeric() => it.unit.of(it.charged.saturating_add(it.uncharged));
    "Uncharged".numeric() => it.unit.of(it.uncharged);
    "When" => Exactly(it.timestamp);
};

pub(super) async fn list(session: Session) -> Result<Response> {
    let asked = async {
        let spend = Spend::asked(&session).await?;
        Ok((spend.total().await?, spend))
    };
    let (asked, filters): (Result<_>, _) = (asked.await, usage::filters());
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
    let list = |_: &Nothing, _: &Nothing| {
        session.api.charges(
            &spend.subject,
            &spend.query(),
            &cyclesd_protocol::admin::ChargeQuery {
                id: None,
                sort_dir: Some(cyclesd_protocol::SortDirection::Descending),
            },
        )
    };
    Listing::new(COLUMNS, filters, "Nothing was spent in this time.")
        .below(&session, page, list)
        .await
}
