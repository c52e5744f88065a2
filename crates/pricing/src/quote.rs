//! The worst that a request can cost, and the cap that brings that within a budget.

use std::sync::Arc;

use crate::prices::Exact;
use crate::request::Input;
use crate::{CapField, Endpoint, Kind, Model, Provider, Refusal, Request, Table, Tier, Upstream};

/// An answer cut shorter than this is seldom worth its price.
pub const MIN_LOWERED_CAP: u32 = 1_024;

/// A request with its prices. It borrows nothing, so the body can be dropped once it is sent.
#[derive(Clone, Debug)]
pub struct Quote {
    pub(crate) endpoint: Endpoint,
    pub(crate) now_ms: i64,
    /// The model that was asked for, its fallbacks, and then its advisors.
    pub(crate) models: Vec<(String, Arc<Model>)>,
    /// How many of those may answer in turn.
    answering: usize,
    pub(crate) input: Input,
    /// The output of a pass that summarizes the input. No cap is promised to bind it.
    summary_tokens: Option<u32>,
    pub(crate) choices: u32,
    cap: Option<u32>,
    asked_cap: Option<u32>,
    thinking_budget: Option<u32>,
    /// Where the provider ends an answer that has no cap.
    pub(crate) provider_stops_at: Option<u32>,
    pub(crate) cap_field: CapField,
    pub(crate) tier: Tier,
    pub(crate) regional: bool,
    /// Microcents, for provider-side tools.
    pub(crate) extra_hold: u64,
    pub(crate) hides_usage: bool,
    pub(crate) trusts_reported_cost: bool,
}

/// The most that a call can use with its output capped at `cap`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Hold {
    pub microcents: i64,
    pub tokens: i64,
    /// For each choice. Embeddings have none.
    pub cap: Option<u32>,
    /// The cap is below what the caller would have had, so they should be told.
    pub lowered: bool,
}

/// What is left to spend. `None` is no limit.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Limits {
    pub microcents: Option<i64>,
    pub tokens: Option<i64>,
}

impl Quote {
    /// The prices are those at `now_ms`, for the hold and for the bill.
    pub fn new(
        request: &Request,
        upstream: &Upstream,
        table: &Table,
        now_ms: i64,
    ) -> Result<Quote, Refusal> {
        let extra_hold = match (&request.provider_tool, upstream.provider_tools_hold) {
            (None, _) => 0,
            (Some(_), Some(extra)) => extra.microcents(),
            (Some(tool), None) => return Err(Refusal::ProviderTool(tool.clone())),
        };
        let find = |name: &str| {
            upstream.find(table, name).ok_or_else(|| Refusal::UnpricedModel(Refusal::quoted(name)))
        };
        let found = find(request.model())?;
        let mut models = vec![(request.model().to_owned(), found.model.clone())];
        for name in request.fallbacks.iter().chain(&request.advisors) {
            models.push((Refusal::quoted(name), find(name)?.model));
        }
        let answering = 1 + request.fallbacks.len();
        let tier = tier(request, upstream, &models[..answering], now_ms)?;

        let generates = request.endpoint != Endpoint::Embeddings;
        let most = found.model.max_output_tokens;
        let asked_cap = request.asked_cap().or(most).filter(|_| generates);
        for (name, model) in &models {
            let lacking = if generates && !model.generates() {
                "output price"
            } else if request.input.unseen.is_some() && model.context_window.is_none() {
                "context_window"
            } else if most.is_none() && generates && (asked_cap.is_none() || request.compacts) {
                "max_output_tokens"
            } else {
                continue;
            };
            return Err(Refusal::Incomplete { model: name.clone(), what: lacking });
        }

        // An operator's maximum is a wish, which the server learns of only through a cap.
        let is_own = found.model.is_override;
        Ok(Quote {
            endpoint: request.endpoint,
            now_ms,
            answering,
            input: request.input.clone(),
            summary_tokens: most.filter(|_| request.compacts),
            choices: request.choices,
            cap: asked_cap.map(|cap| cap.min(most.filter(|_| is_own).unwrap_or(cap))),
            asked_cap,
            thinking_budget: request.thinking_budget,
            provider_stops_at: most.filter(|_| !is_own && answering == 1),
            cap_field: upstream.cap_field(&found),
            tier,
            regional: request.regional.unwrap_or(false) || upstream.regional,
            extra_hold,
            hides_usage: request.lacks_usage(),
            trusts_reported_cost: upstream.provider == Provider::OpenRouter && !is_own,
            models,
        })
    }

    /// Applies a policy's `max_tokens`, which may be below [`MIN_LOWERED_CAP`].
    pub fn limit_output(&mut self, limit: u32) -> Result<(), Refusal> {
        if self.cap.is_none_or(|cap| cap <= limit) {
            return Ok(());
        }
        if let Some(budget) = self.thinking_budget.filter(|&budget| budget >= limit) {
            return Err(Refusal::ThinkingBudget { limit, budget });
        }
        if limit == 0 && self.endpoint != Endpoint::Messages {
            return Err(Refusal::Field { field: "a policy's max_tokens", expected: "above 0" });
        }
        self.cap = Some(limit);
        Ok(())
    }

    /// The worst case with no regard for the budget.
    pub fn hold(&self) -> Hold {
        self.hold_at(self.cap)
    }

    /// The hold with the largest cap that is within `limits`. The error is the smallest hold that
    /// the call could have, which is still too large.
    pub fn fit(&self, limits: Limits) -> Result<Hold, Hold> {
        let fits = |hold: &Hold| {
            limits.microcents.is_none_or(|left| hold.microcents <= left)
                && limits.tokens.is_none_or(|left| hold.tokens <= left)
        };
        let full = self.hold();
        let Some(mut too_high) = self.cap.filter(|_| !fits(&full)) else {
            return if fits(&full) { Ok(full) } else { Err(full) };
        };
        // Anthropic wants the cap to exceed the thinking budget.
        let above_thinking = self.thinking_budget.map_or(0, |budget| budget.saturating_add(1));
        let mut cap = MIN_LOWERED_CAP.max(above_thinking).min(too_high);
        let least = self.hold_at(Some(cap));
        if !fits(&least) {
            return Err(least);
        }
        while too_high - cap > 1 {
            let middle = cap.midpoint(too_high);
            if fits(&self.hold_at(Some(middle))) { cap = middle } else { too_high = middle }
        }
        Ok(self.hold_at(Some(cap)))
    }

    /// The field or the type of content for which a whole context window is held. It explains a
    /// hold that is far above the size of the request.
    pub fn holds_window_for(&self) -> Option<&str> {
        self.input.unseen.as_deref()
    }

    fn hold_at(&self, cap: Option<u32>) -> Hold {
        let output = u64::from(cap.unwrap_or(0)) * u64::from(self.choices);
        let (mut cost, mut tokens) = (Exact::of(self.extra_hold), self.extra_tokens());
        // Each pass may read what those before it wrote.
        let mut written = 0_u64;
        for (name, model) in &self.models[..self.answering] {
            for output in self.summary_tokens.map(u64::from).into_iter().chain([output]) {
                let input = self.most_input(name, model, written);
                let (input_price, output_price) = self.dearest(model, input);
                cost += model.cost(input_price, input, self.regional);
                cost += model.cost(output_price, output, self.regional);
                tokens = tokens.saturating_add(input).saturating_add(output);
                written = written.saturating_add(output);
            }
        }
        let tokens = tokens.try_into().unwrap_or(i64::MAX);
        Hold { microcents: cost.rounded(), tokens, cap, lowered: cap < self.asked_cap }
    }

    fn most_input(&self, name: &str, model: &Model, written: u64) -> u64 {
        // The window bounds each text to be embedded, and not their sum.
        let window = model.context_window.filter(|_| self.endpoint != Endpoint::Embeddings);
        let tokens = self.input.most_tokens(name).unwrap_or(u64::MAX).saturating_add(written);
        tokens.min(window.map_or(u64::MAX, u64::from))
    }

    /// The highest prices that a token of input and one of output can have.
    fn dearest(&self, model: &Model, input: u64) -> (u64, u64) {
        // Providers write to the cache unasked. Only content that is not seen can be audio.
        let is_possible = |kind: &Kind| match kind {
            Kind::CacheRead | Kind::CacheWrite => self.endpoint != Endpoint::Embeddings,
            Kind::CacheWriteLong => self.input.caches_long,
            Kind::AudioInput | Kind::AudioCacheRead => self.input.unseen.is_some(),
            _ => true,
        };
        let mut dearest = (0, 0);
        // The input may be shorter than its bound, and any tier may fall back to the standard one.
        let lengths = model.cards.iter().map(|card| u64::from(card.above) + 1);
        for length in lengths.filter(|&length| length <= input) {
            for tier in [self.tier, Tier::Standard] {
                let card = model.card(tier, length, self.now_ms);
                let highest = |kinds: &[Kind], so_far| {
                    let prices =
                        kinds.iter().copied().filter(is_possible).map(|kind| card.price(kind));
                    prices.fold(so_far, u64::max)
                };
                dearest = (highest(&Kind::INPUTS, dearest.0), highest(&Kind::OUTPUTS, dearest.1));
            }
        }
        dearest
    }

    /// As many tokens of input as the extra hold would buy.
    fn extra_tokens(&self) -> u64 {
        let price = self.models[0].1.card(Tier::Standard, 0, self.now_ms).price(Kind::Input);
        self.extra_hold.saturating_mul(1_000_000).checked_div(price).unwrap_or(0)
    }
}

fn tier(
    request: &Request,
    upstream: &Upstream,
    models: &[(String, Arc<Model>)],
    now_ms: i64,
) -> Result<Tier, Refusal> {
    let is_named =
        |name: &&str| !["auto", "unspecified"].iter().any(|n| n.eq_ignore_ascii_case(name));
    let Some(name) = request.tier.as_deref().filter(is_named) else {
        return Ok(upstream.default_tier);
    };
    let tier = Tier::named(name);
    let is_priced =
        |model: &Model| tier.map_or(model.is_override, |tier| model.covers(tier, now_ms));
    match models.iter().find(|(_, model)| !is_priced(model)) {
        Some((model, _)) => {
            Err(Refusal::UnpricedTier { model: model.clone(), tier: Refusal::quoted(name) })
        }
        None => Ok(tier.unwrap_or_default()),
    }
}
