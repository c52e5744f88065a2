//! Comparing what the server shows with what the model holds.

use std::collections::BTreeMap;

use cyclesd_protocol::Timestamp;

use super::oracle::terms::{Ledger, Unit};
use super::oracle::wire;
use super::simulator::Simulator;
use crate::harness::{Plane, T0, Value, column};

fn text(value: &Value) -> String {
    value.as_str().unwrap().into()
}

fn number(value: &Value) -> i128 {
    value.as_i64().unwrap_or_else(|| panic!("not an amount: {value}")).into()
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
        let items = self.line_items().await;
        self.audit_line_items(&items);
        self.audit_reports(&items).await;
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

    pub async fn line_items(&self) -> Vec<Value> {
        let list = self.app().admin.get(&self.own("/v1/x-cyclesd/charges?tenant=acme"));
        list.on(Plane::Admin).rows("charges").await
    }

    fn audit_line_items(&self, items: &[Value]) {
        assert!(items.iter().zip(1..).all(|(item, seq)| item["seq"] == seq), "{items:?}");
        let owed = self.model.bills.iter();
        let owed = owed.map(|it| ((self.own(it.scope), it.unit.to_string()), it.figures()));
        assert_eq!(sums(items.iter().map(of_item)), sums(owed));

        let charge_ids = charge_ids(items);
        self.model.check_sources(&self.model.ledgers(), |bill| {
            let id = match self.model.leases.iter().position(|it| it.bill == bill) {
                Some(lease) => &self.reservation_ids[lease],
                None => &charge_ids[self.model.booked.iter().position(|it| *it == bill).unwrap()],
            };
            let items = items.iter().filter(|it| it["id"] == **id);
            items.map(|it| [number(&it["charged"]), number(&it["uncharged"])]).collect()
        });
    }

    /// Time is cut at some items and just after others. Each part must be what its items add up to.
    async fn audit_reports(&self, items: &[Value]) {
        let time = |item: &Value| text(&item["timestamp"]).parse::<Timestamp>().unwrap().0;
        let cuts = items.iter().step_by(1 + items.len() / 3).zip(0..);
        let mut cuts: Vec<_> = cuts.map(|(item, at)| time(item) + at % 2).collect();
        cuts.extend([0, 2 * T0]);
        cuts.sort();
        let whole = [0, 2 * T0];
        for (window, shape) in cuts.windows(2).chain([&whole[..]]).zip(SHAPES.iter().cycle()) {
            let [from, to] = [window[0], window[1]];
            let report = self.app().admin.get(&format!("/v1/x-cyclesd/usage?format=csv&{shape}"));
            let report = report.query("tenant", &self.id).query("from", Timestamp(from));
            let report = text(&report.query("to", Timestamp(to)).on(Plane::Admin).await.ok());
            let is_by_agent = shape.contains("agent");
            let within = items.iter().filter(|it| (from..to).contains(&time(it))).map(of_item);
            let expected = within.map(|((scope, unit), figures)| {
                ((if is_by_agent { scope } else { self.own("tenant:acme") }, unit), figures)
            });
            assert_eq!(sums(of_report(&report)), sums(expected), "{from} to {to} with {shape}");
        }
    }
}

/// Between them they read each kind of total, and line items alone.
const SHAPES: [&str; 3] = [
    "group_by=tenant,workspace,agent&bucket=day&time_zone=Asia/Kathmandu",
    "group_by=tenant&bucket=week&time_zone=Asia/Kolkata",
    "group_by=tenant,workspace,agent,dimensions.user",
];

/// A scope and a unit, with figures as [`super::oracle::terms::Bill::figures`] has them.
type Entry = ((String, String), [i128; 4]);

fn is_booked(item: &Value) -> bool {
    item["kind"] == "commit" || item["kind"] == "event"
}

pub(super) fn charge_ids(items: &[Value]) -> Vec<String> {
    items.iter().filter(|it| is_booked(it)).map(|it| text(&it["id"])).collect()
}

fn of_item(item: &Value) -> Entry {
    let [charged, uncharged, unsettled] =
        ["charged", "uncharged", "unsettled"].map(|it| number(&item[it]));
    let figures = [charged, uncharged, unsettled, is_booked(item).into()];
    ((text(&item["scope_path"]), text(&item["unit"])), figures)
}

/// From CSV, since a sum can be too large for a JSON reader.
fn of_report(csv: &str) -> impl Iterator<Item = Entry> {
    let mut lines = csv.lines();
    let header = lines.next().unwrap();
    lines.map(move |line| {
        let cells: BTreeMap<_, _> = header.split(',').zip(line.split(',')).collect();
        let named =
            |level| Some(format!("{level}:{}", cells.get(level).filter(|it| !it.is_empty())?));
        let segments: Vec<_> =
            ["tenant", "workspace", "agent"].into_iter().filter_map(named).collect();
        let figures =
            ["charged", "uncharged", "unsettled", "count"].map(|it| cells[it].parse().unwrap());
        ((segments.join("/"), cells["unit"].into()), figures)
    })
}

fn sums(entries: impl Iterator<Item = Entry>) -> BTreeMap<(String, String), [i128; 4]> {
    let mut sums = BTreeMap::<_, [i128; 4]>::new();
    for (group, figures) in entries {
        sums.entry(group).or_default().iter_mut().zip(figures).for_each(|(sum, it)| *sum += it);
    }
    sums.retain(|_, figures| *figures != [0; 4]);
    sums
}
