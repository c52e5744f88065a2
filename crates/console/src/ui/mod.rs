//! The parts that pages are made of. None knows a particular resource.

pub(crate) mod chart;
pub(crate) mod export;
mod field;
mod field_values;
mod inputs;
pub(crate) mod layout;
mod listing;
mod navigation;
mod quoting;
mod refusal;
pub(crate) mod show;
mod table;
pub(crate) mod time;

use axum::Extension;
use axum::response::{IntoResponse, Response};
pub(crate) use field::{Field, Kind, field, fields, names, one_of, window};
pub(crate) use field_values::{read, read_over, typed};
pub(crate) use inputs::Inputs;
pub(crate) use listing::{Listing, Nothing, filtered};
use maud::{Markup, Render, html};
pub(crate) use quoting::pair;
pub(crate) use show::Show;
pub(crate) use table::{Column, Columns, columns, excerpt, facts, table};

use crate::api::Problem;
use crate::link::{Params, link};
use crate::session::Session;

/// What a handler answers with. The layout is put around it afterwards.
#[derive(Clone, Default)]
pub(crate) struct Page {
    pub title: String,
    pub subtitle: Markup,
    pub actions: Markup,
    pub body: Markup,
    /// Whether the browser keeps it up to date.
    pub live: bool,
}

impl Page {
    pub fn new(title: impl Into<String>, subtitle: impl Render) -> Self {
        Self { title: title.into(), subtitle: subtitle.render(), live: true, ..Self::default() }
    }
}

impl IntoResponse for Page {
    fn into_response(self) -> Response {
        Extension(self).into_response()
    }
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        let body = html! { section.card.padded #sheet { (alert(&self)) } };
        let title = self.status.canonical_reason().unwrap_or("Error");
        (self.status, Page { body, live: false, ..Page::new(title, "") }).into_response()
    }
}

pub(crate) fn alert(message: impl ToString) -> Markup {
    html! { p.notice.bad role="alert" { (message.to_string()) } }
}

pub(crate) fn card(title: &str, aside: impl Render, content: Markup) -> Markup {
    html! { section.card { header { h2 { (title) } div.aside { (aside) } } (content) } }
}

pub(crate) fn empty(message: impl Render) -> Markup {
    html! { p.empty { (message) } }
}

pub(crate) fn stat(label: &str, value: impl Render, note: impl Render) -> Markup {
    html! { div.stat { span { (label) } strong { (value) } small { (note) } } }
}

/// A button that opens the form at `address`.
pub(crate) fn opener(label: &str, address: &str) -> Markup {
    html! { a.button data-dialog href=(address) { (label) } }
}

pub(crate) fn action(label: &str, name: &str, params: Params<'_>) -> Markup {
    opener(label, &link(&format!("/do/{name}"), params))
}

/// The button that makes a new row in a list.
pub(crate) fn creator(session: &Session, label: &str, name: &str) -> Markup {
    html! {
        a.button.primary data-dialog href=(session.link(&format!("/do/{name}"), &[])) { (label) }
    }
}

/// Links that set one parameter of this page. Each option is a value and its label.
pub(crate) fn tabs(session: &Session, param: &str, chosen: &str, options: Params<'_>) -> Markup {
    html! {
        div.tabs {
            @for (value, label) in options {
                a href=(session.here(&[(param, value)]))
                    aria-current=[(*value == chosen).then_some("true")] { (label) }
            }
        }
    }
}

/// Text to take away, such as a secret or a command.
pub(crate) fn copyable(text: &str) -> Markup {
    html! { div.copyable { pre { (text) } button.button type="button" data-copy { "Copy" } } }
}
