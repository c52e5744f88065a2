//! The dated table of list prices. `scripts/make_table.py` writes it.

use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock};

use serde::Deserialize;
use serde::de::IgnoredAny;

use super::{Card, Kind, MAX_PRICE, Model, Tier};

const FORMAT: u32 = 1;

#[derive(Clone, Debug, PartialEq)]
pub struct Table(Contents);

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
struct Contents {
    format: u32,
    date: String,
    source: String,
    licence: String,
    models: BTreeMap<String, Arc<Model>>,
}

#[derive(Debug, thiserror::Error)]
pub enum TableError {
    #[error("not a price table: {0}")]
    Unreadable(#[from] serde_json::Error),
    #[error("this is LiteLLM's own file; make a price table from its wheel with make_table.py")]
    Unconverted,
    #[error("the price table has format {0}, and this version of cyclesd reads format {FORMAT}")]
    Format(u32),
    #[error("the price table's date must be a day such as 2027-01-31, not {0:?}")]
    Date(String),
    #[error("the price table has no models")]
    Empty,
    #[error("the price table's model {name:?} {flaw}")]
    Model { name: String, flaw: &'static str },
}

impl Table {
    /// The table that this build carries.
    pub fn embedded() -> &'static Table {
        static TABLE: LazyLock<Table> = LazyLock::new(|| {
            Table::parse(include_str!("../../prices.json")).expect("the tests read this table")
        });
        &TABLE
    }

    pub fn parse(text: &str) -> Result<Table, TableError> {
        /// Read first, so that another format is not reported as a stray field.
        #[derive(Deserialize)]
        struct Head {
            format: Option<u32>,
            #[serde(rename = "gpt-4o")]
            bare_model: Option<IgnoredAny>,
        }
        match serde_json::from_str(text)? {
            Head { format: None, bare_model: Some(_) } => return Err(TableError::Unconverted),
            Head { format: Some(other), .. } if other != FORMAT => {
                return Err(TableError::Format(other));
            }
            _ => {}
        }
        let contents: Contents = serde_json::from_str(text)?;
        if !is_day(&contents.date) {
            return Err(TableError::Date(contents.date));
        }
        if contents.models.is_empty() {
            return Err(TableError::Empty);
        }
        for (name, model) in &contents.models {
            if let Some(flaw) = flaw(name, model) {
                return Err(TableError::Model { name: name.clone(), flaw });
            }
        }
        Ok(Table(contents))
    }

    /// As `2027-01-31`, so a newer table's is greater.
    pub fn date(&self) -> &str {
        &self.0.date
    }

    /// Whose data it was made from.
    pub fn source(&self) -> &str {
        &self.0.source
    }

    /// The notice that must go with every copy of that data.
    pub fn licence(&self) -> &str {
        &self.0.licence
    }

    /// In order of their names, which are `provider/model`.
    pub fn models(&self) -> impl Iterator<Item = (&str, &Model)> {
        self.0.models.iter().map(|(name, model)| (name.as_str(), &**model))
    }

    pub(crate) fn get(&self, provider: &str, name: &str) -> Option<&Arc<Model>> {
        self.0.models.get(&[provider, name].join("/"))
    }
}

fn is_day(text: &str) -> bool {
    let within = |part: &str, digits, most| {
        part.len() == digits
            && part.bytes().all(|byte| byte.is_ascii_digit())
            && part.parse().is_ok_and(|number: u32| (1..=most).contains(&number))
    };
    matches!(text.split('-').collect::<Vec<_>>()[..],
        [year, month, day] if within(year, 4, 9999) && within(month, 2, 12) && within(day, 2, 31))
}

fn flaw(name: &str, model: &Model) -> Option<&'static str> {
    let any = |test: fn(&Card) -> bool| model.cards.iter().any(test);
    if !name.contains('/') {
        Some("must be named as provider/model")
    } else if !any(|card| {
        (card.tier, card.above, card.from_ms) == (Tier::Standard, 0, None)
            && card.minutes.is_empty()
    }) {
        Some("needs a standard card that always applies")
    } else if any(|card| !card.prices.contains_key(&Kind::Input)) {
        Some("has a card with no price for input")
    } else if any(|card| card.prices.values().any(|&price| price > MAX_PRICE)) {
        Some("has a price above a dollar for each token")
    } else if [model.context_window, model.max_output_tokens].contains(&Some(0)) {
        Some("has a limit of 0 tokens")
    } else {
        None
    }
}
