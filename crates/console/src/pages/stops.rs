//! A stop is several allowances of nothing. It is shown as one thing, and only resuming lifts it.

use cyclesd_protocol::admin::{Allowance, Field, STOP_PREFIX};
use cyclesd_protocol::{Level, ScopePath};
use maud::{Markup, html};

use super::budgets::tenant_of;
use crate::session::Session;
use crate::ui::{self, show};

/// The agent that `allowance` stops, if it is part of a stop.
pub(crate) fn agent(Allowance { name, rule, .. }: &Allowance) -> Option<&str> {
    let is_stop = name.starts_with(STOP_PREFIX) && rule.amount.get() == 0;
    rule.conditions.get(&Field::Level(Level::Agent)).filter(|_| is_stop).map(|it| &**it)
}

pub(super) fn owns(scope: &ScopePath) -> bool {
    scope.allowance().is_some_and(|name| name.starts_with(STOP_PREFIX))
}

pub(super) fn badge() -> Markup {
    show::badge("bad", "Stopped")
}

/// `allowance` is the name of any of the stop's.
pub(super) fn resume_button(session: &Session, tenant: &str, allowance: &str) -> Markup {
    let named = [("tenant_id", tenant), ("name", allowance)];
    html! { @if session.is_admin() { (ui::action("Resume", "resume-agent", &named)) } }
}

/// What takes the place of a budget's buttons, if `scope` is a stop's.
pub(super) fn button_at(session: &Session, scope: &ScopePath) -> Option<Markup> {
    let allowance = scope.allowance().filter(|_| owns(scope))?;
    Some(resume_button(session, tenant_of(scope), allowance))
}
