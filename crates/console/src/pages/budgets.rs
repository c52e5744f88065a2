//! The scope tree. A parent's figures include its children's, so nothing here adds ledgers up.

use std::collections::BTreeSet;

use axum::response::Response;
use cyclesd_protocol::admin::{BudgetStatus, Permission};
use cyclesd_protocol::{ScopePath, Unit};
use maud::{Markup, html};
use serde_json::{Value, json};

use crate::api::{Problem, Result};
use crate::json::Members;
use crate::link::{Params, link};
use crate::session::Session;
use crate::ui::{self, Cell, Column, Kind, Listing, Page, chart, choice, column, field, show};

pub(crate) const API: &str = "/v1/admin/budgets";

/// A key that may only read balances has a list too, of its active ledgers in the order of paths.
pub(super) fn source(session: &Session) -> String {
    session.link(if session.may(Permission::BudgetsRead) { API } else { "/v1/balances" }, &[])
}

pub(crate) fn tenant_of(scope: &str) -> &str {
    scope.split('/').next().and_then(|root| root.strip_prefix("tenant:")).unwrap_or_default()
}

/// The name of the allowance that made the scope, if one did.
pub(crate) fn allowance_of(scope: &str) -> Option<&str> {
    scope.split('/').nth(1)?.strip_prefix("allowance:")
}

/// Anything with a `scope` and a `unit`.
#[derive(Clone, Copy)]
pub(crate) struct Ledger<'a>(pub &'a Value);

impl<'a> Ledger<'a> {
    pub fn scope(self) -> &'a str {
        self.0.text("scope")
    }

    pub fn unit(self) -> Unit {
        self.0.unit().unwrap_or(Unit::UsdMicrocents)
    }

    pub fn allowance(self) -> Option<&'a str> {
        allowance_of(self.scope())
    }

    /// The console's one measure of fullness, which is also the API's: spent of allocated.
    pub fn share(self, of: &str) -> f64 {
        match self.0.int("allocated") {
            0 => 0.0,
            allocated => self.0.int(of) as f64 / allocated as f64,
        }
    }

    fn at(self, path: &str) -> String {
        link(path, &[("scope", self.scope()), ("unit", self.unit().as_str())])
    }

    pub fn page(self) -> String {
        self.at("/budgets/ledger")
    }

    pub fn api_path(self, suffix: &str) -> String {
        link(&self.at(&format!("{API}{suffix}")), &[("tenant_id", tenant_of(self.scope()))])
    }

    pub fn repay_button(self) -> Markup {
        self.action("Repay", "fund", &[("operation", "REPAY_DEBT")])
    }

    pub fn action(self, label: &str, name: &str, params: Params<'_>) -> Markup {
        ui::opener(label, &link(&self.at(&format!("/do/{name}")), params))
    }
}

/// Through the list, since a lookup that finds nothing would be audited as a refusal.
pub(super) async fn find(session: &Session, scope: &str, unit: &str) -> Result<Option<Value>> {
    let first =
        [("sort_by", "scope"), ("sort_dir", "asc"), ("limit", "4"), ("scope_prefix", scope)];
    let found = session.api.items(&source(session), &first).await?;
    Ok(found.into_iter().find(|ledger| ledger["scope"] == scope && ledger["unit"] == unit))
}

/// The ledger that the query names.
pub(crate) async fn named(session: &Session) -> Result<Value> {
    let found = find(session, session.param("scope"), session.param("unit")).await?;
    found.ok_or_else(|| Problem::not_found("budget"))
}

pub(super) fn scope_link(cell: Cell<'_>) -> Markup {
    html! { a href=(Ledger(cell.row).page()) { (show::path(Ledger(cell.row).scope())) } }
}

pub(super) fn utilization(cell: Cell<'_>) -> Markup {
    let (share, held) = (Ledger(cell.row).share("spent"), Ledger(cell.row).share("reserved"));
    let tone = match share {
        0.95.. => "bad",
        0.8.. => "warn",
        _ => "good",
    };
    // Rounded down, so that 100% means that all of it is spent.
    let percent =
        i128::from(cell.row.int("spent")) * 100 / i128::from(cell.row.int("allocated").max(1));
    let percent = if share == 0.0 { 0 } else { percent };
    html! { div.utilization { (chart::meter(tone, share, held)) span { (percent) "%" } } }
}

pub(super) fn state(cell: Cell<'_>) -> Markup {
    html! {
        @if cell.row["status"] != "ACTIVE" { (show::status(cell.member("status"))) }
        @else if cell.row["is_over_limit"] == true { (show::badge("bad", "Over limit")) }
        @else if cell.row.int("debt") > 0 { (show::badge("warn", "In debt")) }
        @else if cell.row.int("remaining") <= 0 { (show::badge("bad", "Exhausted")) }
        @else { (show::status(cell.member("status"))) }
    }
}

/// Only the admin funds an allowance's ledger.
pub(super) fn may_fund(Cell { session, row, .. }: Cell<'_>) -> bool {
    session.is_admin()
        || (session.may(Permission::BudgetsWrite) && Ledger(row).allowance().is_none())
}

pub(super) fn fund_button(cell: Cell<'_>) -> Markup {
    html! {
        @if cell.row["status"] == "ACTIVE" && may_fund(cell) {
            (Ledger(cell.row).action("Fund", "fund", &[]))
        }
    }
}

pub(super) fn buttons(cell: Cell<'_>) -> Markup {
    html! {
        (fund_button(cell))
        @if cell.session.is_admin() { @match cell.row.text("status") {
            "ACTIVE" => (Ledger(cell.row).action("Freeze", "freeze", &[])),
            "FROZEN" => (Ledger(cell.row).action("Unfreeze", "unfreeze", &[])),
            _ => {}
        } }
    }
}

/// In a tree, the last segment under its parent. Elsewhere, the whole path.
fn branch(cell: Cell<'_>) -> Markup {
    if cell.row["in_tree"] != true {
        return scope_link(cell);
    }
    let scope = ScopePath::from_stored(cell.text());
    let (name, is_ledger) = (show::path(scope.last_segment()), cell.row.unit().is_some());
    let address = match is_ledger {
        true => Ledger(cell.row).page(),
        false => cell.session.link("/budgets", &[("scope_prefix", &format!("{scope}/"))]),
    };
    html! {
        div.branch {
            @for _ in scope.lineage().skip(1) { i {} }
            a.muted[!is_ledger] href=(address) title=(&*scope) { (name) }
        }
    }
}

/// Puts each ledger below its parent, and adds a row for each scope between them that has none.
pub(super) fn as_tree(mut rows: Vec<Value>) -> Vec<Value> {
    let paths: BTreeSet<_> =
        rows.iter().map(|it| ScopePath::from_stored(it.text("scope"))).collect();
    let above: BTreeSet<_> = paths.iter().flat_map(ScopePath::lineage).collect();
    rows.extend(above.into_iter().filter(|it| !paths.contains(*it)).map(|it| json!({"scope": it})));
    rows.sort_by(|a, b| a.text("scope").split('/').cmp(b.text("scope").split('/')));
    rows.iter_mut().for_each(|row| row["in_tree"] = true.into());
    rows
}

pub(super) const COLUMNS: &[Column] = &[
    column("Scope", "scope", branch).sorted().wide(),
    column("Utilization", "spent", utilization).sorted_by("utilization"),
    column("Remaining", "remaining", show::amount).numeric(),
    column("Allocated", "allocated", show::amount).numeric(),
    column("Status", "status", state).sorted(),
    Column::buttons(buttons),
];

pub(crate) fn listing(session: &Session) -> Listing {
    let sorts = session.may(Permission::BudgetsRead);
    let by_path =
        matches!((session.param("sort_by"), session.param("sort_dir")), ("", _) | ("scope", "asc"));
    let status = sorts.then(|| choice("status", "Status", BudgetStatus::ALL));
    let filters = [
        Some(field("search", "Search", Kind::Text)),
        Some(field("scope_prefix", "Scope begins with", Kind::Text)),
        Some(choice("unit", "Unit", Unit::ALL)),
        status,
        Some(field("utilization_min", "Utilization from (0 to 1)", Kind::Number)),
        Some(field("utilization_max", "Utilization up to", Kind::Number)),
        Some(field("over_limit", "Over limit", Kind::Flag)),
        Some(field("has_debt", "In debt", Kind::Flag)),
    ];
    Listing {
        filters: filters.into_iter().flatten().collect(),
        order: sorts.then_some(("scope", "asc")),
        arrange: if by_path { as_tree } else { |rows| rows },
        ..Listing::new(
            source(session),
            COLUMNS,
            "No budgets yet. A call needs a budget or an allowance.",
        )
    }
}

pub(super) async fn list(session: Session) -> Result<Response> {
    let actions = html! {
        @if session.is_admin() {
            (ui::opener("Bulk fund", &session.carrying_query("/do/bulk-budgets", &[])))
        }
        @if session.may(Permission::BudgetsWrite) {
            (ui::creator(&session, "New budget", "create-budget"))
        }
    };
    let page = Page::new("Budgets", "A call must fit every budget on its path.");
    listing(&session).below(&session, Page { actions, ..page }).await
}
