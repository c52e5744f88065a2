//! The search box, which tells what it is given by its shape.

use axum::response::Redirect;
use cyclesd_protocol::admin::{Permission, is_lowercase_hex};

use crate::link::{child, link};
use crate::session::Session;

pub(super) async fn open(session: Session) -> Redirect {
    let id = session.param("id").to_lowercase();
    let is_uuid = id.len() == 36 && is_lowercase_hex(&id.replace('-', ""), 32);
    Redirect::to(&match id.len() {
        32 if is_lowercase_hex(&id, 32) => child("/traces", &id),
        64 if is_lowercase_hex(&id, 64) => child("/evidence", &id),
        _ if is_uuid && session.may(Permission::ReservationsList) => child("/reservations", &id),
        _ => link("/budgets", &[("search", &id)]),
    })
}
