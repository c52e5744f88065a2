//! What a call did cost.

use crate::answer::Usage;
use crate::prices::Exact;
use crate::upstream::family;
use crate::{Answer, Hold, Kind, Model, Quote};

/// Microcents for one of OpenAI's file searches, which the table does not list.
const FILE_SEARCH: u64 = 250_000;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Bill {
    /// May exceed the hold, if the provider went past the cap or ran its own tools.
    pub microcents: i64,
    pub tokens: i64,
    /// The answer did not tell the whole cost, so what was held stands in for the rest.
    pub estimated: bool,
    /// They add up to `microcents`.
    pub lines: Vec<Line>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Line {
    /// As the request names it. A fallback or an advisor has lines of its own.
    pub model: String,
    pub item: Item,
    pub quantity: u64,
    pub microcents: i64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Item {
    Tokens(Kind),
    WebSearches,
    FileSearches,
    /// What the provider says that it charged, less the list prices. It may be negative.
    Adjustment,
    /// The part of an estimated bill that no usage accounts for.
    Estimate,
}

impl Item {
    pub fn name(self) -> &'static str {
        match self {
            Item::Tokens(kind) => kind.name(),
            Item::WebSearches => "web_search",
            Item::FileSearches => "file_search",
            Item::Adjustment => "adjustment",
            Item::Estimate => "estimate",
        }
    }
}

impl Quote {
    /// Prices an answer that had a 2xx status. One without final usage costs its hold, or what it
    /// had reported by then if that is more.
    pub fn bill(&self, hold: &Hold, answer: &Answer) -> Bill {
        let mut bill = Bill::default();
        let (name, usage) = (&self.models[0].0, &answer.usage);
        let mut is_whole = self.add_list_prices(usage, &mut bill);
        let reported = usage.reported_microcents.filter(|_| self.trusts_reported_cost);
        // Some servers fill in zeros where they do not count.
        is_whole = answer.is_final && (reported.is_some() || (is_whole && bill.tokens > 0));

        if !is_whole {
            bill.estimated = true;
            bill.tokens = bill.tokens.max(hold.tokens);
            bill.settle_at(bill.microcents.max(hold.microcents), name, Item::Estimate);
        } else if let Some(reported) = reported {
            bill.settle_at(reported, name, Item::Adjustment);
        } else if usage.has_unpriced_work {
            bill.estimated = true;
            let total = bill.microcents.saturating_add_unsigned(self.extra_hold);
            bill.settle_at(total, name, Item::Estimate);
        }
        bill
    }

    /// Returns whether every model and tier in the usage had a price.
    fn add_list_prices(&self, usage: &Usage, bill: &mut Bill) -> bool {
        let tier = usage.tier.unwrap_or(self.tier);
        let regional = usage.regional.unwrap_or(self.regional);
        let mut sum = Exact::default();
        // Rounding the running sum makes the lines add up to a total that is rounded once.
        let mut add = |model: &str, item, quantity, cost| {
            sum += cost;
            bill.add(model, item, quantity, sum.rounded());
        };
        let (mut is_priced, mut tokens) = (true, 0);
        for pass in &usage.passes {
            let named = pass.model.as_deref().map(|name| self.model_named(name));
            let (name, model) = named.flatten().unwrap_or((&self.models[0].0, &self.models[0].1));
            is_priced &= !matches!(named, Some(None))
                && (tier == self.tier || model.covers(tier, self.now_ms));
            let card = model.card(tier, pass.tokens.input(), self.now_ms);
            for kind in Kind::all() {
                let count = pass.tokens[kind];
                add(name, Item::Tokens(kind), count, model.cost(card.price(kind), count, regional));
            }
            tokens += pass.tokens.total();
        }
        let (name, model) = &self.models[0];
        let searches = usage.web_searches.min(if model.search_per_prompt { 1 } else { u32::MAX });
        for (item, count, fee) in [
            (Item::WebSearches, searches, model.search.into()),
            (Item::FileSearches, usage.file_searches, FILE_SEARCH),
        ] {
            add(name, item, count.into(), Exact::of(u64::from(count) * fee));
        }
        bill.tokens = tokens.try_into().unwrap_or(i64::MAX);
        is_priced
    }

    /// An answer may name the snapshot where the request named its family.
    fn model_named(&self, name: &str) -> Option<(&str, &Model)> {
        let called = |name| self.models.iter().find(|(known, _)| known == name);
        let (name, model) = called(name).or_else(|| called(family(name)?))?;
        Some((name, model))
    }
}

impl Bill {
    /// Adds to the line for that item what brings the bill to `total`.
    fn add(&mut self, model: &str, item: Item, quantity: u64, total: i64) {
        let microcents = total - self.microcents;
        self.microcents = total;
        match self.lines.iter_mut().find(|line| line.item == item && line.model == model) {
            Some(line) => {
                line.quantity += quantity;
                line.microcents += microcents;
            }
            None if quantity == 0 => {}
            None => self.lines.push(Line { model: model.into(), item, quantity, microcents }),
        }
    }

    fn settle_at(&mut self, total: i64, model: &str, item: Item) {
        self.add(model, item, (total != self.microcents).into(), total);
    }
}
