//! The copy that the reference's scripts keep of an answer, from which it replays.

use cyclesd_ledger::Figures;
use cyclesd_protocol::{Balance, RawJson, ScopePath, Unit};
use serde::de::Error;
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

use super::fields::Document;
use super::policies::read_caps;

/// Written as a string since the reference made its arithmetic exact, and as a number before.
#[derive(Clone, Copy, Default)]
pub(super) struct Integer(pub i64);

impl<'de> Deserialize<'de> for Integer {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        let text = <&RawValue>::deserialize(from)?.get().trim_matches('"');
        text.parse().map(Self).map_err(D::Error::custom)
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Snapshot {
    #[serde(alias = "expires_at_ms")]
    pub expires_at: Option<Integer>,
    pub estimate_unit: Option<Unit>,
    /// A string, or `false` for none.
    caps_json: serde_json::Value,
    balances: Vec<Ledger>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Ledger {
    scope: String,
    allocated: Integer,
    spent: Integer,
    reserved: Integer,
    debt: Integer,
    overdraft_limit: Integer,
    is_over_limit: bool,
}

impl Snapshot {
    /// One that is missing or unreadable costs a replay only its balances.
    pub fn read(text: Option<&str>) -> Self {
        let read = text.and_then(|text| serde_json::from_str::<Self>(text).ok());
        let sound = |it: &Figures| it.allocated.min(it.spent).min(it.reserved) >= 0 && it.fits();
        read.filter(|snapshot| snapshot.figures().iter().all(sound)).unwrap_or_default()
    }

    pub fn caps(&self) -> Option<RawJson> {
        let caps = read_caps(&Document::parse(self.caps_json.as_str()?).ok()?).ok()?;
        Some(RawJson::of(&caps))
    }

    pub fn figures(&self) -> Vec<Figures> {
        let figures = |ledger: &Ledger| Figures {
            allocated: ledger.allocated.0,
            spent: ledger.spent.0,
            reserved: ledger.reserved.0,
            debt: ledger.debt.0,
            overdraft_limit: ledger.overdraft_limit.0,
            is_over_limit: ledger.is_over_limit,
        };
        self.balances.iter().map(figures).collect()
    }

    pub fn balances(&self, unit: Unit) -> Vec<Balance> {
        let scopes = self.balances.iter().map(|ledger| ScopePath::from_stored(&ledger.scope));
        scopes.zip(self.figures()).map(|(scope, figures)| figures.balance(&scope, unit)).collect()
    }
}
