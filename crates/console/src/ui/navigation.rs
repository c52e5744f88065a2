//! The sidebar's links, and the choice of tenant.

use cyclesd_protocol::admin::{Permission, Tenant};
use maud::{Markup, html};

use crate::link::link;
use crate::session::Session;

enum For {
    Everyone,
    Admin,
    /// Keys with any of these.
    Holders(&'static [Permission]),
    /// Keys with this and no `scope_filter`.
    WholeTenant(Permission),
}

/// A path, its label, who may open it, and its icon as a path on a grid of 20.
type Section = (&'static str, &'static str, For, &'static str);

#[rustfmt::skip]
const GROUPS: [(&str, &[Section]); 4] = {
    use For::*;
    use Permission::*;
    [
        ("Spend", &[
            ("/", "Overview", Everyone, "M3 14a7 7 0 1 1 14 0M10 13l3-5M3 16h14"),
            ("/usage", "Usage", Holders(&[BalancesRead]), "M4 16v-5M8 16V4M12 16V8M16 16v-3"),
            ("/reservations", "Reservations", Holders(&[ReservationsList]), "M3 10a7 7 0 1 0 14 0a7 7 0 1 0-14 0M10 6v4l3 2"),
        ]),
        ("Limits", &[
            ("/budgets", "Budgets", Holders(&[BudgetsRead, BalancesRead]), "M3 6h14v10H3zM3 6l10-3v3M13 11h4"),
            ("/allowances", "Allowances", WholeTenant(BudgetsRead), "M16 9a6 6 0 0 0-11-2M5 3v4h4M4 11a6 6 0 0 0 11 2M15 17v-4h-4"),
            ("/policies", "Policies", Holders(&[PoliciesRead]), "M10 3l6 2v5c0 4-3 6-6 7c-3-1-6-3-6-7V5z"),
            ("/explain", "Explain", Holders(&[BalancesRead]), "M4 9a5 5 0 1 0 10 0a5 5 0 1 0-10 0M13 13l4 4"),
        ]),
        ("Access", &[
            ("/tenants", "Tenants", Admin, "M4 17V3h8v14M12 8h4v9M2 17h16M7 7h2M7 11h2"),
            ("/keys", "API keys", Admin, "M3 13a4 4 0 1 0 8 0a4 4 0 1 0-8 0M10 10l7-7M14 6l2 2"),
            ("/webhooks", "Webhooks", Holders(&[WebhooksRead]), "M17 3L3 9l6 2l2 6zM9 11l4-4"),
        ]),
        ("Records", &[
            ("/events", "Events", Holders(&[EventsRead]), "M2 10h4l2-6l4 12l2-6h4"),
            ("/audit", "Audit log", Admin, "M5 3h10v14H5zM8 7h4M8 10h4M8 13h2"),
            ("/evidence", "Evidence", Everyone, "M3 10a7 7 0 1 0 14 0a7 7 0 1 0-14 0M7 10l2 2l4-4"),
            ("/reference", "API reference", Everyone, "M7 6l-4 4l4 4M13 6l4 4l-4 4"),
        ]),
    ]
};

/// The section that the page belongs to.
fn current(session: &Session) -> &'static str {
    let root = session.path.split('/').nth(1).unwrap_or_default();
    let sections = GROUPS.iter().flat_map(|(_, sections)| *sections);
    sections.map(|(path, ..)| *path).find(|path| &path[1..] == root).unwrap_or_default()
}

/// `path` in the unit and the period that are in view, if it and this page both show spend.
fn keeping_view(session: &Session, path: &str) -> String {
    let is_spend = [path, current(session)].iter().all(|it| matches!(*it, "/" | "/usage"));
    let view = ["unit", "period", "from", "to"].map(|name| (name, session.param(name)));
    link(path, if is_spend { &view } else { &[] })
}

pub(super) fn links(session: &Session) -> Markup {
    let is_offered = |(_, _, audience, _): &&Section| match audience {
        For::Everyone => true,
        For::WholeTenant(needed) => session.may(*needed) && session.identity.scope_filter.is_none(),
        For::Admin => session.is_admin(),
        For::Holders(any) => any.iter().any(|it| session.may(*it)),
    };
    html! {
        nav aria-label="Sections" { @for (group, sections) in &GROUPS {
            @if sections.iter().any(|it| is_offered(&it)) { p { (group) } }
            @for (path, label, _, icon) in sections.iter().filter(is_offered) {
                a href=(session.link(&keeping_view(session, path), &[]))
                    aria-current=[(*path == current(session)).then_some("page")] {
                    svg viewBox="0 0 20 20" aria-hidden="true" { path d=(icon) {} }
                    (label)
                }
            }
        } }
    }
}

pub(super) fn tenant_menu(session: &Session, tenants: &[Tenant]) -> Markup {
    let page = Some(current(session)).filter(|it| !matches!(*it, "" | "/tenants")).unwrap_or("/");
    let page = &keeping_view(session, page);
    html! {
        details.menu {
            summary.button {
                @if session.tenant().is_empty() { "All tenants" } @else { (session.tenant()) }
            }
            div {
                a href=(page) { "All tenants" }
                @for id in tenants.iter().map(|tenant| &*tenant.tenant_id) {
                    a href=(link(page, &[("tenant_id", id)])) { (id) }
                }
                a.muted href="/tenants" { "Find a tenant…" }
            }
        }
        datalist #tenants { @for tenant in tenants { option value=(tenant.tenant_id) {} } }
    }
}
