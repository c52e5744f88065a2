//! Which spend is asked about, as a condition on the totals or on the line items.

use cyclesd_protocol::admin::Grouping;
use cyclesd_protocol::{ScopeFilter, Unit};

use crate::line_items::unit_letter;
use crate::{ToValue, Tx, Value};

#[derive(Clone, Debug, Default)]
pub struct Selection {
    pub tenant_id: Option<String>,
    /// Each field has one of its values. An empty value stands for none.
    pub fields: Vec<(Grouping, Vec<String>)>,
}

impl Selection {
    pub fn confine(&mut self, filter: &ScopeFilter) {
        for (level, names) in filter.restrictions() {
            let field = cyclesd_protocol::admin::Field::Level(level).into();
            self.fields.push((field, names.into_iter().map(String::from).collect()));
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Source {
    Totals,
    Items,
}

/// Collects a statement's parameters while its text is put together.
pub(crate) struct Statement<'a> {
    tx: &'a Tx,
    source: Source,
    pub params: Vec<Value<'static>>,
}

impl<'a> Statement<'a> {
    pub fn on(tx: &'a Tx, source: Source) -> Self {
        Self { tx, source, params: Vec::new() }
    }

    pub fn bind(&mut self, value: impl ToValue) -> String {
        self.params.push(value.to_value().into_owned());
        format!("?{}", self.params.len())
    }

    /// Empty where the call has no such value.
    pub fn field(&mut self, field: &Grouping) -> String {
        match (field, self.source) {
            (Grouping::Tenant, _) => "tenant_id".into(),
            (Grouping::Dimension(key), _) => {
                let parameter = format!("?{}", self.params.len() + 1);
                let (member, path) = self.tx.member("dimensions", &parameter, key);
                self.bind(path);
                format!("coalesce({member}, '')")
            }
            (column, Source::Totals) => column.to_string(),
            (Grouping::Unit, Source::Items) => {
                let name = |&unit: &Unit| format!(" WHEN '{}' THEN '{unit}'", unit_letter(unit));
                format!("CASE unit{} END", Unit::ALL.iter().map(name).collect::<String>())
            }
            (column, Source::Items) => format!("coalesce({column}, '')"),
        }
    }

    /// For all but the tenant.
    pub fn condition(&mut self, selection: &Selection) -> String {
        let mut sql = "TRUE".to_owned();
        for (field, values) in &selection.fields {
            let field = self.field(field);
            let values: Vec<_> = values.iter().map(|value| self.bind(value)).collect();
            sql += &format!(" AND {field} IN ({})", values.join(", "));
        }
        sql
    }

    pub fn in_journal(&mut self, tenant_id: &String) -> String {
        let id = self.bind(tenant_id);
        self.tx.in_journal(&id)
    }

    pub fn of_tenant(&mut self, tenant_id: Option<&String>) -> String {
        tenant_id.map_or("TRUE".into(), |id| format!("tenant_id = {}", self.bind(id)))
    }
}
