//! A list of the API's as a page: filters, sorting, paging and export.

use axum::response::{IntoResponse, Response};
use maud::{Markup, html};
use serde_json::{Value, json};

use super::table::sortable;
use super::{Column, Field, Page, alert, export};
use crate::api::{Result, Rows};
use crate::json::Members;
use crate::link::link;
use crate::session::Session;

/// The parameters that outlast a change of filters.
const VIEW: [&str; 4] = ["tenant_id", "sort_by", "sort_dir", "days"];

pub(crate) struct Listing {
    /// The API's path, with the parameters that the visitor cannot change.
    pub source: String,
    /// Named as the API's parameters are.
    pub filters: Vec<Field>,
    pub columns: &'static [Column],
    /// The sort and direction until the visitor chooses others.
    pub order: Option<(&'static str, &'static str)>,
    /// What to say if there is nothing even without filters.
    pub none: &'static str,
    /// Rearranges a page of rows for display.
    pub arrange: fn(Vec<Value>) -> Vec<Value>,
}

/// The filters that the page's query sets.
pub(crate) fn read_filters(session: &Session, filters: &[Field]) -> Result<Value> {
    let mut set = json!({});
    for filter in filters.iter().filter(|filter| !session.param(filter.name).is_empty()) {
        set[filter.name] = filter.read(&session.query.all(filter.name), None)?;
    }
    Ok(set)
}

/// `address` with the filters that the page's query sets.
pub(crate) fn filtered(session: &Session, address: String, filters: &[Field]) -> Result<String> {
    let set = read_filters(session, filters)?;
    Ok(set.entries("").fold(address, |to, (name, it)| link(&to, &[(name, &it.plain(""))])))
}

/// The first four are in plain sight.
pub(crate) fn filter_bar(session: &Session, filters: &[Field], submit: &str) -> Markup {
    let input = |filter: &Field| filter.input("filter", &session.query.all(filter.name), "Any");
    let is_set = |filters: &[Field]| filters.iter().any(|it| !session.param(it.name).is_empty());
    let (main, more) = filters.split_at(filters.len().min(4));
    html! {
        form.filters action=(session.path) {
            @for name in VIEW.into_iter().filter(|name| !session.param(name).is_empty()) {
                input type="hidden" name=(name) value=(session.param(name));
            }
            @for filter in main { (input(filter)) }
            div.buttons {
                button.button { (submit) }
                @if is_set(filters) { a href=(session.link(&session.path, &[])) { "Clear" } }
            }
            @if !more.is_empty() {
                details open[is_set(more)] {
                    summary { "More filters" }
                    div { @for filter in more { (input(filter)) } }
                }
            }
        }
    }
}

impl Listing {
    pub fn new(source: String, columns: &'static [Column], none: &'static str) -> Self {
        Self { source, filters: Vec::new(), columns, order: None, none, arrange: |rows| rows }
    }

    fn order<'a>(&self, session: &'a Session) -> Option<(&'a str, &'a str)> {
        match session.param("sort_by") {
            "" => self.order,
            chosen => self.order.and(Some((chosen, session.param("sort_dir")))),
        }
    }

    /// The API's address for every row that the page's filters admit.
    pub fn address(&self, session: &Session) -> Result<String> {
        let (sort_by, sort_dir) = self.order(session).unwrap_or_default();
        let sorted = link(&self.source, &[("sort_by", sort_by), ("sort_dir", sort_dir)]);
        filtered(session, sorted, &self.filters)
    }

    async fn fetch(&self, session: &Session) -> Result<Rows> {
        session.api.page(&self.address(session)?, &[("cursor", session.param("cursor"))]).await
    }

    /// `page` with the list at its end, or the file that the visitor asked for.
    pub async fn below(self, session: &Session, page: Page) -> Result<Response> {
        if let format @ ("csv" | "json") = session.param("export") {
            return export::download(session, &self.address(session)?, format).await;
        }
        let (status, rows) = match self.fetch(session).await {
            Ok(rows) => (Default::default(), self.table(session, rows)),
            // The filters stay in sight, since one of them is at fault.
            Err(problem) if problem.status == 400 => (problem.status, alert(&problem.message)),
            Err(problem) => return Err(problem),
        };
        let body = html! {
            (page.body)
            section.card {
                @if !self.filters.is_empty() { (filter_bar(session, &self.filters, "Filter")) }
                (rows)
            }
        };
        Ok((status, Page { body, live: page.live && status.is_success(), ..page }).into_response())
    }

    fn table(&self, session: &Session, Rows { items, next_cursor }: Rows) -> Markup {
        let filtered = self.filters.iter().any(|it| !session.param(it.name).is_empty());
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
