//! Everything that changes something. Each action is a form at `/do/{action}`, whose query names
//! what it acts on.

mod allowances;
mod budgets;
mod bulk;
mod corrections;
mod form;
mod funding;
mod keys;
mod policies;
mod reservations;
mod stops;
mod tenants;
mod webhooks;

use axum::body::Bytes;
use axum::extract::Path;
use axum::http::header::REFERER;
use axum::http::{HeaderMap, Uri};
use axum::response::{IntoResponse, Redirect, Response};
use form::{Form, Then};
use maud::html;

use crate::api::{Problem, Result};
use crate::link::{link, local};
use crate::session::Session;
use crate::sign_in::{header_text, submitted};
use crate::ui::Page;

const UNCHANGED: &str = "unchanged";

/// Each action's name, its form, and what to say once it is done.
macro_rules! actions {
    ($($name:literal => $make:path, $done:literal;)+) => {
        async fn form_of<'a>(action: &str, session: &'a Session) -> Result<Form<'a>> {
            match action {
                $($name => Box::pin($make(session)).await,)+
                _ => Err(Problem::not_found("action")),
            }
        }

        /// `done` is an action's name, or the operation that was chosen in its form.
        pub(crate) fn confirmation(done: &str) -> Option<&'static str> {
            match done {
                $($name => Some($done),)+
                UNCHANGED => Some("Nothing was changed."),
                operation => operation.parse().ok().map(funding::confirmation),
            }
        }
    };
}

actions! {
    "create-tenant" => tenants::create, "The tenant is created.";
    "edit-tenant" => tenants::edit, "The tenant is saved.";
    "set-tenant-status" => tenants::set_status, "The tenant's status is changed.";
    "freeze-tenant" => tenants::freeze_all, "The tenant's budgets are frozen.";
    "create-key" => keys::create, "The key is created.";
    "rotate-key" => keys::rotate, "The key is rotated.";
    "edit-key" => keys::edit, "The key is saved.";
    "revoke-key" => keys::revoke, "The key is revoked.";
    "create-budget" => budgets::create, "The budget is created.";
    "fund" => funding::fund, "The budget is changed.";
    "edit-budget" => budgets::edit, "The budget is saved.";
    "freeze" => budgets::freeze, "The budget is frozen.";
    "unfreeze" => budgets::unfreeze, "The budget is active again.";
    "create-allowance" => allowances::create, "The allowance is created.";
    "edit-allowance" => allowances::edit, "The allowance is saved.";
    "allow-more-budgets" => allowances::allow_more, "The allowance is saved.";
    "delete-allowance" => allowances::delete, "The allowance is deleted.";
    "resume-agent" => stops::resume, "The stop is lifted.";
    "add-credit" => corrections::credit, "The credit is added.";
    "credit-caller" => corrections::credit_caller, "The credit is added.";
    "refund" => corrections::refund, "The refund is made.";
    "create-policy" => policies::create, "The policy is created.";
    "edit-policy" => policies::edit, "The policy is saved.";
    "release" => reservations::release, "The reservation is released.";
    "create-webhook" => webhooks::create, "The webhook is created.";
    "edit-webhook" => webhooks::edit, "The webhook is saved.";
    "set-webhook-status" => webhooks::set_status, "The webhook's status is changed.";
    "test-webhook" => webhooks::test, "The test is sent.";
    "replay-events" => webhooks::replay, "The events are queued.";
    "redeliver" => webhooks::redeliver, "The event is queued again.";
    "rotate-secret" => webhooks::rotate_secret, "The secret is replaced.";
    "delete-webhook" => webhooks::delete, "The webhook is deleted.";
    "edit-url-policy" => webhooks::edit_url_policy, "The URL policy is saved.";
    "bulk-tenants" => bulk::tenants, "The bulk action has run.";
    "bulk-budgets" => bulk::budgets, "The bulk action has run.";
    "bulk-webhooks" => bulk::webhooks, "The bulk action has run.";
}

pub(crate) async fn show(
    session: Session,
    Path(action): Path<String>,
    headers: HeaderMap,
) -> Result<Page> {
    let form = form_of(&action, &session).await?;
    let referer = header_text(&headers, REFERER).and_then(|it| it.parse::<Uri>().ok());
    let back = referer.as_ref().and_then(Uri::path_and_query).map_or("/", |it| it.as_str());
    Ok(form.page(&session, local(back), None))
}

pub(crate) async fn submit(
    mut session: Session,
    Path(action): Path<String>,
    body: Bytes,
) -> Result<Response> {
    session.entered = submitted(&session, &body)?;
    let (entries, mut form) = (&session.entered, form_of(&action, &session).await?);
    let back = local(entries.get("back"));
    let done = Some(entries.get("operation")).filter(|it| !it.is_empty()).unwrap_or(&action);
    let onward = |address, done| Redirect::to(&link(address, &[("done", done)])).into_response();
    Ok(match form.submit(&session).await {
        Ok(Then::Back) => onward(back, done),
        Ok(Then::Unchanged) => onward(back, UNCHANGED),
        Ok(Then::Go(address)) => onward(&address, done),
        Ok(Then::Show(report)) => {
            // At the other end from the button that was just clicked, perhaps twice.
            let done = html! { div.buttons { a.button.primary href=(back) { "Done" } } };
            form.sheet(html! { (report) (done) }).into_response()
        }
        Err(problem) => (problem.status, form.page(&session, back, Some(problem))).into_response(),
    })
}
