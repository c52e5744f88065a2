//! The scope tree. A parent's figures include its children's, so nothing here adds ledgers up.

use std::collections::BTreeSet;

use axum::response::Response;
use cyclesd_client::Call;
use cyclesd_protocol::SortDirection::Ascending;
use cyclesd_protocol::admin::*;
use cyclesd_protocol::{BudgetList, Level, ScopePath, Unit, scope_for_people};
use maud::{Markup, html};

use super::stops;
use crate::api::{Problem, Result};
use crate::link::link;
use crate::session::Session;
use crate::ui::{self, Columns, Listing, Page, chart, columns, fields, one_of, show};

/// A key that may only read balances has a list too, of its active ledgers in the order of paths.
pub(super) fn source(
    session: &Session,
    filter: &BudgetFilter,
    sort: &Sort<BudgetSort>,
) -> Call<BudgetList> {
    match session.may(Permission::BudgetsRead) {
        true => session.api.budgets(filter, sort),
        false => session.api.balances(filter),
    }
}

/// The first ledgers whose scopes begin with `prefix`, in the order of paths.
pub(super) async fn under(
    session: &Session,
    prefix: &str,
    most: usize,
) -> Result<cyclesd_protocol::Page<BudgetLedger>> {
    let scope_prefix = Some(prefix.parse().map_err(|problem| Problem::at("Scope", problem))?);
    let filter = BudgetFilter { scope_prefix, ..session.in_view()? };
    Ok(source(session, &filter, &Sort::ascending(BudgetSort::Scope)).page(most, None).await?)
}

/// Through the list, since a lookup that finds nothing would be audited as a refusal.
pub(super) async fn find(
    session: &Session,
    scope: &str,
    unit: &str,
) -> Result<Option<BudgetLedger>> {
    let found = under(session, scope, Unit::ALL.len()).await?.items;
    Ok(found.into_iter().find(|ledger| *ledger.scope == *scope && ledger.unit.as_str() == unit))
}

/// The ledger that the query names.
pub(crate) async fn named(session: &Session) -> Result<BudgetLedger> {
    let found = find(session, session.param("scope"), session.param("unit")).await?;
    found.ok_or_else(|| Problem::not_found("budget"))
}

pub(crate) fn tenant_of(scope: &ScopePath) -> &str {
    scope.name_at(Level::Tenant).unwrap_or_default()
}

/// What names a ledger.
#[derive(Clone, Copy)]
pub(crate) struct Ledger<'a>(pub &'a ScopePath, pub Unit);

impl<'a> Ledger<'a> {
    pub fn of(ledger: &'a BudgetLedger) -> Self {
        Self(&ledger.scope, ledger.unit)
    }

    fn at(self, path: &str) -> String {
        link(path, &[("scope", self.0), ("unit", self.1.as_str())])
    }

    pub fn page(self) -> String {
        self.at("/budgets/ledger")
    }

    pub fn link(self) -> Markup {
        html! { a href=(self.page()) { (show::path(self.0)) } }
    }

    pub fn action(self, label: &str, name: &str) -> Markup {
        ui::opener(label, &self.at(&format!("/do/{name}")))
    }

    pub fn repay_button(self) -> Markup {
        let operation = FundingOperation::RepayDebt.as_str();
        ui::opener("Repay", &link(&self.at("/do/fund"), &[("operation", operation)]))
    }
}

/// The console's one measure of fullness, which is also the API's: spent of allocated.
pub(super) fn utilization(ledger: &BudgetLedger) -> Markup {
    let (spent, allocated) = (ledger.spent.amount, ledger.allocated.amount);
    let share = |part: i64| if allocated == 0 { 0.0 } else { part as f64 / allocated as f64 };
    let tone = match share(spent) {
        0.95.. => "bad",
        0.8.. => "warn",
        _ => "good",
    };
    // Rounded down, so that 100% means that all of it is spent.
    let percent = (i128::from(spent) * 100).checked_div(allocated.into()).unwrap_or(0);
    let meter = chart::meter(tone, share(spent), share(ledger.reserved.amount));
    html! { div.utilization { (meter) span { (percent) "%" } } }
}

pub(super) fn state(ledger: &BudgetLedger) -> Markup {
    match ledger.status {
        BudgetStatus::Active if stops::owns(&ledger.scope) => stops::badge(),
        BudgetStatus::Active if ledger.is_over_limit => show::badge("bad", "Over limit"),
        BudgetStatus::Active if ledger.debt.amount > 0 => show::badge("warn", "In debt"),
        BudgetStatus::Active if ledger.remaining.amount <= 0 => show::badge("bad", "Exhausted"),
        status => show::status(status.as_str()),
    }
}

/// Only the admin funds an allowance's ledger.
pub(super) fn may_fund(session: &Session, scope: &ScopePath) -> bool {
    session.is_admin() || (session.may(Permission::BudgetsWrite) && scope.allowance().is_none())
}

pub(super) fn fund_button(session: &Session, ledger: &BudgetLedger) -> Markup {
    html! {
        @if let Some(resume) = stops::button_at(session, &ledger.scope) { (resume) }
        @else if ledger.status == BudgetStatus::Active && may_fund(session, &ledger.scope) {
            (Ledger::of(ledger).action("Fund", "fund"))
        }
    }
}

pub(super) fn buttons(session: &Session, ledger: &BudgetLedger) -> Markup {
    html! {
        (fund_button(session, ledger))
        @if session.is_admin() && !stops::owns(&ledger.scope) { @match ledger.status {
            BudgetStatus::Active => (Ledger::of(ledger).action("Freeze", "freeze")),
            BudgetStatus::Frozen => (Ledger::of(ledger).action("Unfreeze", "unfreeze")),
            BudgetStatus::Closed => {}
        } }
    }
}

pub(super) struct Row {
    scope: ScopePath,
    /// A tree also has the scopes between its ledgers.
    ledger: Option<BudgetLedger>,
    in_tree: bool,
}

/// In a tree, the last segment under its parent. Elsewhere, the whole path.
fn branch(session: &Session, Row { scope, ledger, in_tree }: &Row) -> Markup {
    let address = match ledger.as_ref().map(Ledger::of) {
        Some(ledger) if !in_tree => return ledger.link(),
        Some(ledger) => ledger.page(),
        None => {
            session.link("/budgets", &[("scope_prefix", &format!("{}/", scope_for_people(scope)))])
        }
    };
    html! {
        div.branch {
            @for _ in scope.lineage().skip(1) { i {} }
            a.muted[ledger.is_none()] href=(address) title=(scope_for_people(scope)) {
                (show::segments(scope.last_segment(), scope))
            }
        }
    }
}

pub(super) fn row(ledger: BudgetLedger) -> Row {
    Row { scope: ledger.scope.clone(), ledger: Some(ledger), in_tree: false }
}

fn as_list(ledgers: Vec<BudgetLedger>) -> Vec<Row> {
    ledgers.into_iter().map(row).collect()
}

/// Puts each ledger below its parent, and adds a row for each scope between them that has none.
pub(super) fn as_tree(ledgers: Vec<BudgetLedger>) -> Vec<Row> {
    let paths: BTreeSet<_> = ledgers.iter().map(|it| it.scope.clone()).collect();
    let above: BTreeSet<_> = paths.iter().flat_map(ScopePath::lineage).collect();
    let mut rows: Vec<_> =
        as_list(ledgers).into_iter().map(|it| Row { in_tree: true, ..it }).collect();
    for between in above.into_iter().filter(|it| !paths.contains(*it)) {
        rows.push(Row { scope: ScopePath::from_stored(between), ledger: None, in_tree: true });
    }
    rows.sort_by(|a, b| a.scope.split('/').cmp(b.scope.split('/')));
    rows
}

pub(super) const COLUMNS: Columns<Row> = columns! { |session, row: Row|
    "Scope".sorted(BudgetSort::Scope).wide() => branch(session, row);
    "Utilization".sorted(BudgetSort::Utilization) => row.ledger.as_ref().map(utilization);
    "Remaining".numeric() => row.ledger.as_ref().map(|it| it.remaining);
    "Allocated".numeric() => row.ledger.as_ref().map(|it| it.allocated);
    "Status".sorted(BudgetSort::Status) => row.ledger.as_ref().map(state);
    "Actions".buttons() => row.ledger.as_ref().map(|it| buttons(session, it));
};

pub(super) async fn list(session: Session) -> Result<Response> {
    let sorts = session.may(Permission::BudgetsRead);
    let by_path =
        matches!((session.param("sort_by"), session.param("sort_dir")), ("", _) | ("scope", "asc"));
    let mut filters = fields! { [BudgetFilter]
        search: "Search", Text;
        scope_prefix: "Scope begins with", Text;
        unit: "Unit", one_of(Unit::ALL);
        status: "Status", one_of(BudgetStatus::ALL);
        utilization_min: "Utilization from (0 to 1)", Number;
        utilization_max: "Utilization up to", Number;
        allowance_ledgers: "Made by an allowance", one_of(&[true, false]);
        over_limit: "Over limit", Flag;
        has_debt: "In debt", Flag;
    };
    filters.retain(|filter| sorts || filter.label != "Status");
    let listing = Listing {
        filters,
        columns: COLUMNS,
        order: sorts.then_some((BudgetSort::Scope.as_str(), Ascending)),
        none: "No budgets yet. A call needs a budget or an allowance.",
        arrange: if by_path { as_tree } else { as_list },
    };
    let actions = html! {
        @if session.is_admin() {
            (ui::opener("Bulk fund", &session.carrying_query("/do/bulk-budgets", &[])))
        }
        @if session.may(Permission::BudgetsWrite) {
            (ui::creator(&session, "New budget", "create-budget"))
        }
    };
    let page =
        Page { actions, ..Page::new("Budgets", "A call must fit every budget on its path.") };
    listing.below(&session, page, |filter, sort| source(&session, filter, sort)).await
}
