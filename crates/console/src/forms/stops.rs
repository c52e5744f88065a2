use maud::html;

use super::allowances;
use super::form::{Form, Then};
use crate::api::Result;
use crate::pages::stops;
use crate::session::Session;
use crate::ui::Nothing;

/// The query names one of the stop's allowances.
pub(super) async fn resume(session: &Session) -> Result<Form<'_>> {
    let (tenant, name) = (session.tenant(), session.param("name"));
    let allowance = session.api.allowance(tenant, name).await?;
    let Some(agent) = stops::agent(&allowance).map(String::from) else {
        return allowances::delete(session).await;
    };
    let about = html! {
        "The agent " strong { (agent) } " of " (tenant) " can spend again at once, in every unit \
        and within its budgets."
    };
    let form = Form::new(format!("Resume {agent}"), "Resume", async move |_: Nothing| {
        session.api.resume_agent(tenant, &agent).await?;
        // A stop that was made through the API may have a name of its own.
        session.api.delete_allowance(tenant, name).find().await?;
        Ok(Then::Back)
    });
    Ok(form.about(about))
}
