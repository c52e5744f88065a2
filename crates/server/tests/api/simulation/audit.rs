//! Comparing what the server shows with what the model holds.

use std::collections::BTreeMap;

use super::oracle::terms::{Bill, Ledger, MAX, Unit};
use super::oracle::wire;
use super::simulator::Simulator;
use crate::harness::{Plane, Value, column};

fn text(value: &Value) -> String {
    value.as_str().unwrap().into()
}

fn number(value: &Value) -> i128 {
    value.as_u64().unwrap_or_else(|| panic!("not a count: {value}")).into()
}

/// Balances or ledgers, in the model's order.
pub(super) fn in_order(mut rows: Vec<Value>) -> Vec<Ledger> {
    rows.sort_by_key(|row| {
        let scope = text(row.get("scope_path").unwrap_or(&row["scope"]));
        (scope, text(&row["allocated"]["unit"]).parse::<Unit>().unwrap())
    });
    rows.iter().map(wire::ledger).collect()
}

impl Simulator {
    /// Through the admin's list, which unlike a lookup counts as no use of a period.
    pub async fn audit_ledgers(&self) {
        let ledgers = self
            .app()
            .admin
            .get("/v1/admin/budgets")
            .query("tenant_id", &self.id)
            .rows("ledgers")
            .await;
        assert_eq!(in_order(ledgers), self.model.ledgers());
    }

    pub async fn audit_records(&self) {
        self.audit_reservations().await;
        self.audit_line_items().await;
        self.audit_totals().await;
    }

    async fn audit_reservations(&self) {
        let listed = Value::from(
            self.app().admin.reservations(&self.own("tenant=acme")).rows("reservations").await,
        );
        let found: BTreeMap<_, _> =
            column(&listed, "reservation_id").into_iter().zip(column(&listed, "status")).collect();
        let statuses = self.model.leases.iter().map(|lease| lease.status.to_owned());
        assert_eq!(found, self.reservation_ids.iter().cloned().zip(statuses).collect());
    }

    async fn audit_line_items(&self) {
        let list =
            self.app().admin.get(&self.own("/v1/x-cyclesd/charges?tenant=acme")).on(Plane::Admin);
        let shown = |it: &Value| {
            let figures = [&it["charged"], &it["uncharged"]].map(number);
            (text(&it["scope_path"]), text(&it["unit"]), figures)
        };
        let owed = |Bill { scope, unit, cost, charged }: &Bill| {
            let charged = charged.unwrap_or(0);
            (self.own(scope), unit.to_string(), [charged, cost - charged])
        };
        let mut found: Vec<_> = list.rows("charges").await.iter().map(shown).collect();
        let mut expected: Vec<_> = self.model.bills().iter().map(owed).collect();
        found.sort();
        expected.sort();
        assert_eq!(found, expected);
    }

    async fn audit_totals(&self) {
        let mut expected = BTreeMap::<_, [i128; 3]>::new();
        for Bill { scope, unit, cost, charged } in self.model.bills() {
            let sums = expected.entry((self.own(scope), unit.to_string())).or_default();
            sums[0] += charged.unwrap_or(0);
            sums[1] += cost - charged.unwrap_or(0);
            sums[2] += i128::from(charged.is_some());
        }
        // Totals stop at the largest integer, so beyond it only the line items are exact.
        let beyond =
            expected.extract_if(.., |_, [charged, uncharged, _]| *charged + *uncharged > MAX);
        let beyond: BTreeMap<_, _> = beyond.collect();

        let report = self.app().admin.get("/v1/x-cyclesd/usage?group_by=tenant,workspace,agent");
        let report = report.query("tenant", &self.id);
        let report = report.on(Plane::Admin).await.ok();
        let rows = report["rows"].as_array().unwrap().iter().filter_map(|row| {
            let segment = |level| Some(format!("{level}:{}", row[level].as_str()?));
            let segments: Vec<_> =
                ["tenant", "workspace", "agent"].into_iter().filter_map(segment).collect();
            let group = (segments.join("/"), text(&row["unit"]));
            let figures = || ["charged", "uncharged", "count"].map(|name| number(&row[name]));
            (!beyond.contains_key(&group)).then(|| (group, figures()))
        });
        assert_eq!(rows.collect::<BTreeMap<_, _>>(), expected);
    }
}
