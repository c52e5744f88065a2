//! A list of the API's as a page: filters, sorting, paging and export.

use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use cyclesd_client::Call;
use cyclesd_protocol::{List, SortDirection};
use maud::{Markup, html};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::table::sortable;
use super::{Columns, Field, Inputs, Page, export, read};
use crate::api::{self, Problem, Result};
use crate::session::Session;

const ROWS: usize = 50;

/// The parameters that outlast a change of filters.
const VIEW: [&str; 4] = ["tenant_id", "sort_by", "sort_dir", "period"];

/// In place of a query or a request that there is none of.
pub(crate) type Nothing = serde::de::IgnoredAny;

pub(crate) struct Listing<Item, Row: 'static = Item> {
    pub filters: Vec<Field>,
    pub columns: Columns<Row>,
    /// The sort and direction until the visitor chooses others.
    pub order: Option<(&'static str, SortDirection)>,
    /// What to say if there is nothing even without filters.
    pub none: &'static str,
    /// Makes the rows from a page of the list.
    pub arrange: fn(Vec<Item>) -> Vec<Row>,
}

/// The first four are in plain sight.
fn filter_bar(
    session: &Session,
    filters: &[Field],
    submit: &str,
    refusal: Option<&Problem>,
) -> Markup {
    let inputs = Inputs::of_filters(session).refused(refusal, filters, None);
    let cleared = session.link(&session.path, &[("period", session.param("period"))]);
    let fifth = filters.iter().enumerate().filter(|it| it.1.is_visible()).nth(4);
    let (main, more) = filters.split_at(fifth.map_or(filters.len(), |it| it.0));
    html! {
        @if !filters.is_empty() { form.filters action=(session.path) {
            @for name in VIEW.into_iter().filter(|name| !session.param(name).is_empty()) {
                input type="hidden" name=(name) value=(session.param(name));
            }
            (inputs.all(main))
            div.buttons {
                button.button { (submit) }
                @if inputs.fills_any(filters) { a href=(cleared) { "Clear" } }
            }
            @if !more.is_empty() {
                details open[inputs.fills_any(more)] {
                    summary { "More filters" }
                    div { (inputs.all(more)) }
                }
            }
        } }
        (inputs.alert())
    }
}

/// `page` with a form of `filters`, and what they gave. The form stays in sight if they are refused.
pub(crate) fn filtered(
    session: &Session,
    page: Page,
    (filters, submit): (&[Field], &str),
    outcome: Result<Markup>,
) -> Response {
    let status = outcome.as_ref().map_or_else(|problem| problem.status, |_| StatusCode::OK);
    let body = html! {
        section.card { (filter_bar(session, filters, submit, outcome.as_ref().err())) }
        (outcome.unwrap_or_default())
    };
    (status, Page { body, live: false, ..page }).into_response()
}

impl<Item> Listing<Item> {
    pub fn new(columns: Columns<Item>, filters: Vec<Field>, none: &'static str) -> Self {
        Self { filters, columns, order: None, none, arrange: |items| items }
    }
}

impl<Item: Serialize, Row> Listing<Item, Row> {
    fn order<'a>(&self, session: &'a Session) -> Option<(&'a str, &'a str)> {
        self.order.map(|(by, direction)| match session.param("sort_by") {
            "" => (by, direction.as_str()),
            chosen => (chosen, session.param("sort_dir")),
        })
    }

    /// `page` with the list at its end, or the file that the visitor asked for. Both arguments of
    /// `list` are read from the page's query.
    pub async fn below<A: DeserializeOwned, B: DeserializeOwned, L: List<Item = Item>>(
        self,
        session: &Session,
        page: Page,
        list: impl FnOnce(&A, &B) -> Call<L>,
    ) -> Result<Response> {
        let (by, direction) = self.order(session).unwrap_or_default();
        let sorted = session.with(&[("sort_by", by), ("sort_dir", direction)]);
        // The fields have plainer words than the query's types for what is wrong with an entry.
        let checked = read(&self.filters, &session.query, None, &session.zone);
        let list = checked.and_then(|_| Ok(list(&sorted.asked()?, &sorted.asked()?)));
        if export::is_wanted(session) {
            return Ok(export::download(session, &api::all(list?, export::MOST_ROWS).await?));
        }
        let cursor = Some(session.param("cursor"));
        let fetch = async { list?.page(ROWS, cursor).await.map_err(Problem::from) };
        let (rows, refusal) = match fetch.await {
            Ok(found) => (self.table(session, found.items, found.next_cursor), None),
            // The filters stay in sight, since one of them is at fault.
            Err(problem) if problem.status == 400 => (Markup::default(), Some(problem)),
            Err(problem) => return Err(problem),
        };
        let body = html! {
            (page.body)
            section.card { (filter_bar(session, &self.filters, "Filter", refusal.as_ref())) (rows) }
        };
        let status = refusal.map_or(StatusCode::OK, |problem| problem.status);
        Ok((status, Page { body, live: page.live && status.is_success(), ..page }).into_response())
    }

    fn table(&self, session: &Session, items: Vec<Item>, next_cursor: Option<String>) -> Markup {
        let filtered = Inputs::of_filters(session).fills_any(&self.filters);
        let none = if filtered { "Nothing matches these filters." } else { self.none };
        let rows = (self.arrange)(items);
        html! {
            (sortable(session, self.columns, &rows, none, self.order(session)))
            @if !rows.is_empty() { footer {
                (export::links(session))
                div.buttons {
                    @if !session.param("cursor").is_empty() {
                        a.button href=(session.here(&[])) { "First page" }
                    }
                    @if let Some(cursor) = &next_cursor {
                        a.button rel="next" href=(session.here(&[("cursor", cursor)])) {
                            "Next page"
                        }
                    }
                }
            } }
        }
    }
}
