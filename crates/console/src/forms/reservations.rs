use cyclesd_protocol::{ReleaseRequest, Timestamp};
use maud::html;

use super::form::{AUDITED, Form, back};
use crate::api::Result;
use crate::session::Session;
use crate::ui::{Show, fields};

pub(super) async fn release(session: &Session) -> Result<Form<'_>> {
    let id = session.param("reservation_id");
    let reservation = session.api.reservation(id).await?;
    let form = Form::new("Force release", "Release", move |it| back(session.api.release(id, &it)));
    let fields = fields! { [ReleaseRequest]
        reason: "Reason", Text, hint(AUDITED);
        idempotency_key: "Idempotency key", Nonce, required;
    };
    Ok(form.dangerous(true).fields(fields).about(html! {
        p { (reservation.scope_path.show(session)) }
        p {
            "Made " (Timestamp(reservation.created_at_ms).show(session)) ", and expires "
            (Timestamp(reservation.expires_at_ms).show(session)) "."
        }
        p {
            "The hold of " strong { (reservation.reserved.show(session)) } " goes back to its \
            budgets. If the call is still running, it can no longer commit its cost. The \
            estimate stays in the reports, as unsettled."
        }
    }))
}
