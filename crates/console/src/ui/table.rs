//! Rows as a table, and one row as a list of facts. Both are described by columns.

use maud::{Markup, html};
use serde_json::Value;

use crate::json::Members;
use crate::session::Session;

/// One value, and what surrounds it.
#[derive(Clone, Copy)]
pub(crate) struct Cell<'a> {
    pub session: &'a Session,
    pub row: &'a Value,
    pub value: &'a Value,
}

impl<'a> Cell<'a> {
    pub fn of(session: &'a Session, row: &'a Value) -> Self {
        Self { session, row, value: row }
    }

    /// Another member of the same row.
    pub fn member(self, path: &str) -> Self {
        Self { value: self.row.at(path), ..self }
    }

    pub fn text(self) -> &'a str {
        self.value.text("")
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Column {
    label: &'static str,
    path: &'static str,
    show: fn(Cell<'_>) -> Markup,
    sort_by: Option<&'static str>,
    class: Option<&'static str>,
}

/// `show` gets the member at `path`, if the row has one.
pub(crate) const fn column(
    label: &'static str,
    path: &'static str,
    show: fn(Cell<'_>) -> Markup,
) -> Column {
    Column { label, path, show, sort_by: None, class: None }
}

impl Column {
    pub const fn buttons(show: fn(Cell<'_>) -> Markup) -> Self {
        Self { class: Some("buttons"), ..column("Actions", "", show) }
    }

    pub const fn sorted(self) -> Self {
        self.sorted_by(self.path)
    }

    pub const fn sorted_by(self, name: &'static str) -> Self {
        Self { sort_by: Some(name), ..self }
    }

    pub const fn numeric(self) -> Self {
        Self { class: Some("numeric"), ..self }
    }

    /// For text that may be long, which gets the room that the other columns leave.
    pub const fn wide(self) -> Self {
        Self { class: Some("wide"), ..self }
    }

    fn cell(&self, session: &Session, row: &Value) -> Option<Markup> {
        let cell = Cell::of(session, row).member(self.path);
        (!cell.value.is_null()).then(|| (self.show)(cell)).filter(|shown| !shown.0.is_empty())
    }

    fn heading(&self, session: &Session, order: Option<(&str, &str)>) -> Markup {
        let Some((name, (sorted_by, direction))) = self.sort_by.zip(order) else {
            return html! { th class=[self.class] scope="col" { span { (self.label) } } };
        };
        let (state, next) = match direction {
            _ if sorted_by != name => (None, "desc"),
            "asc" => (Some("ascending"), "desc"),
            _ => (Some("descending"), "asc"),
        };
        html! {
            th class=[self.class] scope="col" aria-sort=[state] {
                a href=(session.here(&[("sort_by", name), ("sort_dir", next)])) { (self.label) }
            }
        }
    }
}

pub(crate) fn table(session: &Session, columns: &[Column], rows: &[Value], none: &str) -> Markup {
    sortable(session, columns, rows, none, None)
}

/// `order` is the sort and the direction that the rows are in, if the headings may change them.
pub(super) fn sortable(
    session: &Session,
    columns: &[Column],
    rows: &[Value],
    none: &str,
    order: Option<(&str, &str)>,
) -> Markup {
    if rows.is_empty() {
        return super::empty(none);
    }
    let tells_something = |it: &&Column| it.label != "Tenant" || session.tenant().is_empty();
    let columns: Vec<_> = columns.iter().filter(tells_something).collect();
    html! {
        div.rows { table {
            thead { tr { @for column in &columns { (column.heading(session, order)) } } }
            tbody { @for row in rows { tr { @for column in &columns {
                td class=[column.class] data-label=(column.label) {
                    (column.cell(session, row).unwrap_or_default())
                }
            } } } }
        } }
    }
}

pub(crate) fn facts(session: &Session, columns: &[Column], row: &Value) -> Markup {
    html! {
        dl.facts { @for column in columns { @if let Some(shown) = column.cell(session, row) {
            div class=[column.class] { dt { (column.label) } dd { (shown) } }
        } } }
    }
}
