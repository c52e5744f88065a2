use axum::response::Response;
use cyclesd_protocol::SortDirection::Descending;
use cyclesd_protocol::admin::{AuditDetails, AuditEntry, AuditFilter, AuditSort};
use maud::{Markup, html};

use super::events::request_filters;
use crate::api::Result;
use crate::session::Session;
use crate::ui::{Columns, Listing, Page, columns, fields, show};

fn outcome(entry: &AuditEntry) -> Markup {
    let tone = if entry.status < 400 { "good" } else { "bad" };
    let code = html! { @if let Some(code) = entry.error_code { (code) } };
    show::noted(show::badge(tone, &entry.status.to_string()), code)
}

fn details(entry: &AuditEntry) -> AuditDetails {
    entry.metadata.parse().unwrap_or_default()
}

fn resource(entry: &AuditEntry) -> Option<Markup> {
    details(entry).scope.as_deref().map(show::path).or(entry.resource_id.as_ref().map(show::code))
}

pub(super) const COLUMNS: Columns<AuditEntry> = columns! { |session, it: AuditEntry|
    "Operation".sorted(AuditSort::Operation).wide() => show::record(it, &it.operation);
    "On".wide() => resource(it);
    "Tenant".sorted(AuditSort::TenantId) => show::tenant(session, &it.tenant_id);
    "By" => show::noted(show::actor(&details(it).actor_type.unwrap_or_default()), &it.source_ip);
    "Status".sorted(AuditSort::Status) => outcome(it);
    "When".sorted(AuditSort::Timestamp) => it.timestamp;
    "Trace" => show::trace(session, &it.trace_id);
};

pub(super) async fn list(session: Session) -> Result<Response> {
    let filters = fields! { [AuditFilter]
        search: "Search", Text;
        operation: "Operation", Text;
        resource_type: "Resource type", Text;
        error_code: "Error code", Text;
        error_code_exclude: "Except error codes", Text;
        resource_id: "Resource id", Text;
        key_id: "Key id", Text;
        status_min: "Status from", Number;
        status_max: "Status up to", Number;
    };
    let listing = Listing {
        order: Some((AuditSort::Timestamp.as_str(), Descending)),
        ..Listing::new(
            COLUMNS,
            [filters, request_filters()].concat(),
            "Nothing has been changed yet.",
        )
    };
    let page = Page::new("Audit log", "Every change and every refusal on the admin API.");
    let list = |filter: &_, sort: &_| session.api.audit_log(filter, sort);
    listing.below(&session, Page { live: false, ..page }, list).await
}
