//! What surrounds every page, and the two pages that stand alone.

use axum::http::StatusCode;
use axum::response::{Html, IntoResponse, Response};
use maud::{DOCTYPE, Markup, html};

use super::{Page, alert, navigation};
use crate::api::Problem;
use crate::pages::tenants;
use crate::session::Session;
use crate::{assets, forms};

fn document(title: &str, body: Markup) -> Html<String> {
    let document = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (title) " · cyclesd" }
                link rel="icon" href=(assets::address("icon.svg"));
                link rel="stylesheet" href=(assets::address("console.css"));
                script type="module" src=(assets::address("console.js")) {}
            }
            body { (body) }
        }
    };
    Html(document.into_string())
}

fn brand() -> Markup {
    html! { img src=(assets::address("icon.svg")) alt="" width="26" height="26"; "cyclesd" }
}

pub(crate) fn token_input(session: &Session) -> Markup {
    html! { input type="hidden" name="form_token" value=(session.form_token); }
}

pub(crate) async fn around(session: &Session, page: Page) -> Html<String> {
    let tenant_menu = match session.identity.tenant_id.as_deref() {
        Some(tenant) => html! { strong { (tenant) } },
        // A page that reports a failing store must still come out.
        None => {
            navigation::tenant_menu(session, &tenants::first(session).await.unwrap_or_default())
        }
    };
    let body = html! {
        a.skip.button href="#content" { "Skip to the content" }
        div.sidebar {
            a.brand href="/" { (brand()) }
            (navigation::links(session))
        }
        header.topbar {
            (tenant_menu)
            form role="search" action="/find" {
                input type="search" name="id" aria-label="Find" required autocomplete="off"
                    placeholder="Find an agent, a user, a key or any id";
            }
            @if page.live { button.button #live type="button" aria-pressed="true" { "Live" } }
            form method="post" action="/sign-out" {
                (token_input(session)) button.button { "Sign out" }
            }
        }
        @if let Some(message) = forms::confirmation(session.param("done")) {
            p.notice.good.toast role="status" { (message) }
        }
        main #content tabindex="-1" {
            header.heading {
                div { h1 { (page.title) } p { (page.subtitle) } }
                div.buttons { (page.actions) }
            }
            (page.body)
        }
        dialog aria-labelledby="dialog-title" {
            header { h2 #dialog-title {} button.button data-cancel aria-label="Close" { "×" } }
        }
    };
    document(&page.title, body)
}

fn alone(status: StatusCode, title: &str, content: Markup) -> Response {
    let body = html! { main.alone.card.padded { p.brand { (brand()) } h1 { (title) } (content) } };
    (status, document(title, body)).into_response()
}

pub(crate) fn sign_in(next: &str, refusal: Option<&Problem>) -> Response {
    let form = html! {
        @if let Some(problem) = refusal { (alert(problem)) }
        form method="post" action="/sign-in" {
            input type="hidden" name="next" value=(next);
            input #zone type="hidden" name="zone";
            div.field {
                label for="key" { "Admin key or tenant key" }
                input #key type="password" name="key" required autofocus
                    autocomplete="current-password" aria-describedby="key-hint";
                small #key-hint {
                    "The admin key is " code { "ADMIN_API_KEY" } ", or else in the file "
                    code { "admin-api-key" } " in the server's data folder."
                }
            }
            button.button.primary { "Sign in" }
        }
    };
    alone(refusal.map_or(StatusCode::OK, |problem| problem.status), "Sign in", form)
}

/// For when the key cannot be checked, which is no reason to sign anyone out.
pub(crate) fn outage(problem: &Problem) -> Response {
    alone(problem.status, "The server cannot answer", html! { div #sheet { (alert(problem)) } })
}
