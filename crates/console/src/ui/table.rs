//! Rows as a table, and one row as a list of facts. Both are described by columns.

use cyclesd_protocol::Page;
use maud::{Markup, html};

use crate::session::Session;

pub(crate) struct Column<Row> {
    label: &'static str,
    show: fn(&Session, &Row) -> Markup,
    sort_by: Option<&'static str>,
    class: Option<&'static str>,
}

pub(crate) type Columns<Row> = &'static [Column<Row>];

/// Each line is a label, its options, and a value that can be [shown](super::Show).
macro_rules! columns {
    (|$session:ident, $it:ident: $row:ty|
        $($label:literal $(.$option:ident($($sort:expr)?))* => $value:expr;)+
    ) => {
        &[$(
            $crate::ui::Column::<$row>::new($label, |$session, $it| {
                $crate::ui::Show::show(&$value, $session)
            })
            $(.$option($($sort.as_str())?))*
        ),+]
    };
}

pub(crate) use columns;

impl<Row> Column<Row> {
    pub const fn new(label: &'static str, show: fn(&Session, &Row) -> Markup) -> Self {
        Self { label, show, sort_by: None, class: None }
    }

    pub const fn sorted(self, by: &'static str) -> Self {
        Self { sort_by: Some(by), ..self }
    }

    pub const fn buttons(self) -> Self {
        Self { class: Some("buttons"), ..self }
    }

    pub const fn numeric(self) -> Self {
        Self { class: Some("numeric"), ..self }
    }

    /// For text that may be long, which gets the room that the other columns leave.
    pub const fn wide(self) -> Self {
        Self { class: Some("wide"), ..self }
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

pub(crate) fn table<Row>(
    session: &Session,
    columns: &[Column<Row>],
    rows: &[Row],
    none: &str,
) -> Markup {
    sortable(session, columns, rows, none, None)
}

/// The start of a list, which says so if there is more. All of it is at the address `whole`.
pub(crate) fn excerpt<Row>(
    session: &Session,
    columns: &[Column<Row>],
    start: &Page<Row>,
    none: &str,
    whole: &str,
) -> Markup {
    html! {
        (table(session, columns, &start.items, none))
        @if start.next_cursor.is_some() {
            footer { span { "There are more than these. " a href=(whole) { "See them all" } } }
        }
    }
}

/// `order` is the sort and the direction that the rows are in, if the headings may change them.
pub(super) fn sortable<Row>(
    session: &Session,
    columns: &[Column<Row>],
    rows: &[Row],
    none: &str,
    order: Option<(&str, &str)>,
) -> Markup {
    if rows.is_empty() {
        return super::empty(none);
    }
    let tells_something = |it: &&Column<Row>| it.label != "Tenant" || session.tenant().is_empty();
    let columns: Vec<_> = columns.iter().filter(tells_something).collect();
    html! {
        div.rows { table {
            thead { tr { @for column in &columns { (column.heading(session, order)) } } }
            tbody { @for row in rows { tr { @for column in &columns {
                td class=[column.class] data-label=(column.label) { ((column.show)(session, row)) }
            } } } }
        } }
    }
}

pub(crate) fn facts<Row>(session: &Session, columns: &[Column<Row>], row: &Row) -> Markup {
    html! {
        dl.facts { @for column in columns {
            @let shown = (column.show)(session, row);
            @if !shown.0.is_empty() {
                div class=[column.class] { dt { (column.label) } dd { (shown) } }
            }
        } }
    }
}
