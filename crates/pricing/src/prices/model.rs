//! One model's limits and prices.

use std::collections::BTreeMap;
use std::iter::successors;
use std::ops::AddAssign;

use serde::{Deserialize, Serialize};

use super::Kind;

/// A dollar for each token. It keeps every product within a `u128`.
pub(crate) const MAX_PRICE: u64 = 100_000_000_000_000;

const DAY_MINUTES: i64 = 24 * 60;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Tier {
    #[default]
    Standard,
    Flex,
    /// Also called `fast`.
    Priority,
    Ultrafast,
}

impl Tier {
    pub fn name(self) -> &'static str {
        match self {
            Tier::Standard => "standard",
            Tier::Flex => "flex",
            Tier::Priority => "priority",
            Tier::Ultrafast => "ultrafast",
        }
    }

    /// Reads any provider's word for a tier.
    pub(crate) fn named(name: &str) -> Option<Tier> {
        match name.to_ascii_lowercase().as_str() {
            "default" | "standard" | "on_demand" | "scale" => Some(Tier::Standard),
            "flex" => Some(Tier::Flex),
            "priority" | "fast" => Some(Tier::Priority),
            "ultrafast" => Some(Tier::Ultrafast),
            _ => None,
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Model {
    /// The most tokens of input.
    pub context_window: Option<u32>,
    pub max_output_tokens: Option<u32>,
    /// Microcents for a web search.
    pub search: u32,
    /// All the searches of one call count as one.
    pub search_per_prompt: bool,
    /// The surcharge on tokens for keeping a call in one region.
    pub regional_percent: u8,
    pub cards: Vec<Card>,
    /// Its prices are an operator's, which hold in every tier.
    #[serde(skip)]
    pub is_override: bool,
}

/// Prices, and when they apply.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Card {
    pub tier: Tier,
    /// An input of more tokens than this, cached ones included, reprices the whole call.
    pub above: u32,
    /// When an announced price begins.
    pub from_ms: Option<i64>,
    /// Off-peak spans, in minutes since Monday 00:00 UTC. Empty means always.
    pub minutes: Vec<[u16; 2]>,
    /// Microcents for a million tokens.
    pub prices: BTreeMap<Kind, u64>,
}

impl Card {
    /// Microcents for a million tokens: the kind's own price, or that of its plain kind.
    pub fn price(&self, kind: Kind) -> u64 {
        let mut kinds = successors(Some(kind), |kind| kind.plain());
        kinds.find_map(|kind| self.prices.get(&kind).copied()).unwrap_or(0)
    }

    fn applies_at(&self, now_ms: i64) -> bool {
        // 1970 began on a Thursday.
        let minute = (now_ms.div_euclid(60_000) + 3 * DAY_MINUTES).rem_euclid(7 * DAY_MINUTES);
        let within = |&[start, end]: &[u16; 2]| (start.into()..end.into()).contains(&minute);
        self.from_ms.is_none_or(|from_ms| from_ms <= now_ms)
            && (self.minutes.is_empty() || self.minutes.iter().any(within))
    }
}

impl Model {
    /// The prices of a call with that much input. A tier that has none gets the standard ones.
    pub fn card(&self, tier: Tier, input_tokens: u64, now_ms: i64) -> &Card {
        let in_tier = |tier| {
            self.cards_at(tier, now_ms)
                .filter(|card| card.above == 0 || input_tokens > card.above.into())
                .max_by_key(|card| (card.from_ms, card.above, !card.minutes.is_empty()))
        };
        in_tier(tier).or_else(|| in_tier(Tier::Standard)).unwrap_or(&self.cards[0])
    }

    /// Whether [`Model::card`] is known not to be too cheap for that tier.
    pub(crate) fn covers(&self, tier: Tier, now_ms: i64) -> bool {
        self.is_override || tier == Tier::Flex || self.cards_at(tier, now_ms).next().is_some()
    }

    pub(crate) fn generates(&self) -> bool {
        self.cards.iter().all(|card| card.prices.contains_key(&Kind::Output))
    }

    pub(crate) fn cost(&self, price: u64, tokens: u64, regional: bool) -> Exact {
        let percent = 100 + if regional { self.regional_percent.into() } else { 0 };
        Exact(u128::from(price) * u128::from(tokens) * percent)
    }

    fn cards_at(&self, tier: Tier, now_ms: i64) -> impl Iterator<Item = &Card> {
        self.cards.iter().filter(move |card| card.tier == tier && card.applies_at(now_ms))
    }
}

/// Money before rounding. Prices are for a million tokens and surcharges are in percent, so this
/// counts hundred-millionths of a microcent.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Exact(u128);

impl Exact {
    const MICROCENT: u128 = 100_000_000;

    pub fn of(microcents: u64) -> Exact {
        Exact(u128::from(microcents) * Self::MICROCENT)
    }

    /// Rounds up to microcents.
    pub fn rounded(self) -> i64 {
        self.0.div_ceil(Self::MICROCENT).try_into().unwrap_or(i64::MAX)
    }
}

impl AddAssign for Exact {
    fn add_assign(&mut self, other: Exact) {
        self.0 = self.0.saturating_add(other.0);
    }
}
