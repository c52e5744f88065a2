use axum::http::Method;
use maud::html;

use super::form::{Form, idempotency_key, reason};
use crate::api::Result;
use crate::link::child;
use crate::pages::reservations::API;
use crate::session::Session;
use crate::ui::{Cell, show};

pub(super) async fn release(session: &Session) -> Result<Form> {
    let path = child(API, session.param("reservation_id"));
    let reservation = session.api.get(&path, &[]).await?;
    let cell = Cell::of(session, &reservation);
    let form = Form::new("Force release", "Release", Method::POST, path + "/release");
    Ok(Form { dangerous: true, fields: vec![reason(), idempotency_key()], ..form }.about(html! {
        p { (show::scope(cell.member("scope_path"))) }
        p {
            "The hold of " strong { (show::amount(cell.member("reserved"))) } " goes back to its \
            budgets. If the call is still running, it can no longer commit its cost."
        }
    }))
}
