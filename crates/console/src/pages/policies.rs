use axum::response::Response;
use cyclesd_protocol::admin::{Permission, Policy, PolicyFilter, PolicyStatus};
use maud::{Markup, html};

use super::tenants;
use crate::api::Result;
use crate::session::Session;
use crate::ui::{self, Columns, Listing, Nothing, Page, Show, columns, fields, one_of, show};

fn effects(policy: &Policy) -> Markup {
    html! {
        (show::tags(&policy.rate_limits)) (show::tags(&policy.caps))
        (show::tags(&policy.reservation_ttl_override))
        @if let Some(overage) = policy.commit_overage_policy { code.tag { "overage=" (overage) } }
    }
}

fn status(session: &Session, policy: &Policy) -> Markup {
    match (policy.status, policy.effective_from, policy.effective_until) {
        (PolicyStatus::Active, Some(from), _) if session.now_ms < from.0 => {
            show::noted(show::badge("info", "Scheduled"), from.show(session))
        }
        (PolicyStatus::Active, _, Some(until)) if session.now_ms > until.0 => {
            show::badge("quiet", "Ended")
        }
        (status, ..) => status.show(session),
    }
}

fn edit_button(session: &Session, policy: &Policy) -> Markup {
    let pattern = policy.scope_pattern.to_string();
    let named = [("policy_id", &*policy.policy_id), ("scope_pattern", &pattern)];
    ui::opener("Edit", &session.link("/do/edit-policy", &named))
}

const COLUMNS: Columns<Policy> = columns! { |session, it: Policy|
    "Name" => show::noted(&*it.name, it.description.show(session));
    "Applies to" => it.scope_pattern;
    "Sets".wide() => effects(it);
    "Priority".numeric() => it.priority;
    "Status" => status(session, it);
    "Actions".buttons() => session.may(Permission::PoliciesWrite).then(|| edit_button(session, it));
};

pub(super) async fn list(session: Session) -> Result<Response> {
    let mut page = Page::new(
        "Policies",
        "Rate limits, caps and overage rules for the scopes that they match.",
    );
    if let Some(chooser) = tenants::chooser(&session, &page).await? {
        return Ok(chooser);
    }
    if session.may(Permission::PoliciesWrite) {
        page.actions = ui::creator(&session, "New policy", "create-policy");
    }
    let filters = fields! { [PolicyFilter]
        scope_pattern: "Scope pattern", Text;
        status: "Status", one_of(PolicyStatus::ALL);
    };
    let list = |filter: &_, _: &Nothing| session.api.policies(filter);
    Listing::new(COLUMNS, filters, "No policies yet.").below(&session, page, list).await
}
