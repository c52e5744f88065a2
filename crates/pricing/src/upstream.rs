//! What pricing needs to know of an upstream, and finding its models' prices.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::{Dollars, Model, Override, Table, Tier};

/// Whose list prices apply.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Provider {
    OpenAi,
    Anthropic,
    Gemini,
    Azure,
    OpenRouter,
    DeepSeek,
    Groq,
    /// Any other server. Its models cost what their makers ask.
    #[default]
    Compatible,
}

/// The field that caps the output of Chat Completions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CapField {
    /// OpenAI's reasoning models reject it, and some servers know no other.
    MaxTokens,
    MaxCompletionTokens,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Upstream {
    pub provider: Provider,
    pub models: BTreeMap<String, Override>,
    /// Admits provider-side tools, and is held on top for each call that has any.
    pub provider_tools_hold: Option<Dollars>,
    /// The tier that the provider's account uses when a request names none.
    pub default_tier: Tier,
    /// Its calls stay in one region, which some models charge for.
    pub regional: bool,
    /// By default, the one that the provider or the model's maker needs.
    pub cap_field: Option<CapField>,
}

/// A model's prices, and the table's provider that lists it, if one does.
pub(crate) struct Found {
    pub model: Arc<Model>,
    listed_by: Option<&'static str>,
}

impl Upstream {
    /// The defaults for a base URL with that host, in lower case.
    pub fn at_host(host: &str) -> Upstream {
        let under = |domain: &str| {
            host.strip_suffix(domain).is_some_and(|rest| rest.is_empty() || rest.ends_with('.'))
        };
        let known = [
            ("api.openai.com", Provider::OpenAi),
            ("api.anthropic.com", Provider::Anthropic),
            ("generativelanguage.googleapis.com", Provider::Gemini),
            ("openai.azure.com", Provider::Azure),
            ("cognitiveservices.azure.com", Provider::Azure),
            ("services.ai.azure.com", Provider::Azure),
            ("openrouter.ai", Provider::OpenRouter),
            ("api.deepseek.com", Provider::DeepSeek),
            ("api.groq.com", Provider::Groq),
        ];
        let provider = known.into_iter().find(|(domain, _)| under(domain));
        Upstream {
            provider: provider.map(|(_, provider)| provider).unwrap_or_default(),
            regional: host.ends_with(".api.openai.com"),
            ..Upstream::default()
        }
    }

    /// The prices of the model that a request calls `name`.
    pub fn model(&self, table: &Table, name: &str) -> Option<Arc<Model>> {
        self.find(table, name).map(|found| found.model)
    }

    /// A snapshot that has no price of its own has that of its family. Nothing else is guessed:
    /// `gpt-5-pro` costs twelve times `gpt-5`.
    pub(crate) fn find(&self, table: &Table, name: &str) -> Option<Found> {
        let name = name.strip_prefix("models/").unwrap_or(name);
        [Some(name), family(name)].into_iter().flatten().find_map(|name| {
            let (listed_by, listed) = self.provider.listed(table, name).unzip();
            let model = match self.models.get(name) {
                Some(own) => Arc::new(own.over(listed.map(|model| &**model))),
                None => listed?.clone(),
            };
            Some(Found { model, listed_by })
        })
    }

    pub(crate) fn cap_field(&self, found: &Found) -> CapField {
        self.cap_field.unwrap_or(match (self.provider, found.listed_by) {
            (Provider::OpenAi | Provider::Azure | Provider::Groq | Provider::Gemini, _)
            | (Provider::Compatible, Some("openai" | "azure")) => CapField::MaxCompletionTokens,
            _ => CapField::MaxTokens,
        })
    }
}

impl Provider {
    fn listed<'t>(self, table: &'t Table, name: &str) -> Option<(&'static str, &'t Arc<Model>)> {
        let lists: &[&'static str] = match self {
            Provider::OpenAi => &["openai"],
            Provider::Anthropic => &["anthropic"],
            Provider::Gemini => &["gemini"],
            Provider::Azure => &["azure", "openai"],
            Provider::OpenRouter => &["openrouter"],
            Provider::DeepSeek => &["deepseek"],
            Provider::Groq => &["groq"],
            Provider::Compatible => &["openai", "anthropic", "gemini", "deepseek"],
        };
        let get = |list: &'static str, name: &str| Some((list, table.get(list, name)?));
        lists.iter().find_map(|list| get(list, name)).or_else(|| {
            // OpenRouter passes on the prices of closed models. Open ones have many hosts.
            match (self, name.split_once('/')?) {
                (Provider::OpenRouter | Provider::Compatible, ("openai", name)) => {
                    get("openai", name)
                }
                (Provider::OpenRouter | Provider::Compatible, ("anthropic", name)) => {
                    get("anthropic", &name.replace('.', "-"))
                }
                (Provider::OpenRouter | Provider::Compatible, ("google" | "gemini", name)) => {
                    get("gemini", name)
                }
                (Provider::Compatible, (prefix, name)) => {
                    let hosts = ["azure", "deepseek", "groq", "openrouter"];
                    get(hosts.into_iter().find(|host| *host == prefix)?, name)
                }
                _ => None,
            }
        })
    }
}

/// The name without its date, or a fine-tuned model's without its owner and id.
pub(crate) fn family(name: &str) -> Option<&str> {
    if let Some(rest) = name.strip_prefix("ft:") {
        return Some(&name[.."ft:".len() + rest.find(':')?]);
    }
    ["-20dd-dd-dd", "-20dddddd"].into_iter().find_map(|shape| {
        let (family, date) = name.split_at_checked(name.len().checked_sub(shape.len())?)?;
        let fits = |(wanted, byte): (u8, u8)| match wanted {
            b'd' => byte.is_ascii_digit(),
            _ => byte == wanted,
        };
        shape.bytes().zip(date.bytes()).all(fits).then_some(family)
    })
}
