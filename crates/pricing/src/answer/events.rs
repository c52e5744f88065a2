//! Where each API puts its usage, and when that usage is final. A plain answer is one event.

use std::mem::take;

use serde::Deserialize;

use super::sieve::Want::{Members, Value};
use super::sieve::{Sink, Want};
use super::{Answer, Usage, usage};
use crate::{Endpoint, Quote, Tier};

const MAX_ID_BYTES: usize = 256;

#[derive(Clone, Copy)]
pub(super) enum Field {
    Id,
    Usage,
    /// The counts with which Anthropic begins a stream.
    OpeningUsage,
    Tier,
    /// Something that the client must see.
    Content,
    /// Why one choice ended.
    Finish,
    /// Why Gemini gave no choice at all.
    Blocked,
    /// The `type` of one of Anthropic's events.
    Type,
    /// A response's `status`.
    Status,
    /// The `type` of an item of a response's output.
    Item,
    ToolUsage,
    Queries,
}

const CHAT: Want<Field> = Members(&[
    ("id", Value(Field::Id)),
    ("usage", Value(Field::Usage)),
    ("x_groq", Members(&[("usage", Value(Field::Usage))])),
    ("service_tier", Value(Field::Tier)),
    ("error", Value(Field::Content)),
    (
        "choices",
        Members(&[
            ("index", Value(Field::Content)),
            ("delta", Value(Field::Content)),
            ("finish_reason", Value(Field::Finish)),
        ]),
    ),
]);

/// A stream has the response inside its events, and a plain answer is the response.
const RESPONSES: Want<Field> = {
    const MEMBERS: [(&str, Want<Field>); 6] = [
        ("id", Value(Field::Id)),
        ("usage", Value(Field::Usage)),
        ("service_tier", Value(Field::Tier)),
        ("status", Value(Field::Status)),
        ("tool_usage", Value(Field::ToolUsage)),
        ("output", Members(&[("type", Value(Field::Item))])),
    ];
    const ALL: [(&str, Want<Field>); 7] = {
        let [a, b, c, d, e, f] = MEMBERS;
        [a, b, c, d, e, f, ("response", Members(&MEMBERS))]
    };
    Members(&ALL)
};

const MESSAGES: Want<Field> = Members(&[
    ("id", Value(Field::Id)),
    ("type", Value(Field::Type)),
    ("usage", Value(Field::Usage)),
    ("message", Members(&[("id", Value(Field::Id)), ("usage", Value(Field::OpeningUsage))])),
    ("delta", Members(&[("stop_reason", Value(Field::Finish))])),
]);

const GEMINI: Want<Field> = Members(&[
    ("responseId", Value(Field::Id)),
    ("usageMetadata", Value(Field::Usage)),
    ("promptFeedback", Members(&[("blockReason", Value(Field::Blocked))])),
    (
        "candidates",
        Members(&[
            ("finishReason", Value(Field::Finish)),
            ("groundingMetadata", Members(&[("webSearchQueries", Value(Field::Queries))])),
        ]),
    ),
]);

pub(super) fn wanted(endpoint: Endpoint) -> &'static Want<Field> {
    match endpoint {
        Endpoint::ChatCompletions | Endpoint::Embeddings => &CHAT,
        Endpoint::Responses => &RESPONSES,
        Endpoint::Messages => &MESSAGES,
        Endpoint::GenerateContent | Endpoint::StreamGenerateContent => &GEMINI,
    }
}

/// One object's findings. They count only once it has ended, since a stream can be cut between
/// a choice's end and the usage beside it.
#[derive(Default)]
struct Event {
    usage: Option<Vec<u8>>,
    is_opening: bool,
    has_content: bool,
    finished: u32,
    ends_all: bool,
    is_unfinished: bool,
    web_searches: u32,
    file_searches: u32,
    makes_images: bool,
    /// OpenAI's own count, which leaves out what is free.
    billed_searches: Option<u32>,
}

pub(super) struct Events {
    endpoint: Endpoint,
    choices: u32,
    caches_long: bool,
    pub is_stream: bool,
    pub saw_done: bool,
    event: Event,
    was_only_usage: bool,
    finished: u32,
    /// Usage has come that was not the opening one.
    has_usage: bool,
    /// Anthropic's later counts overwrite only the fields that they have.
    anthropic: usage::Anthropic,
    tier: Option<Tier>,
    answer: Answer,
}

impl Events {
    pub fn new(quote: &Quote) -> Events {
        Events {
            endpoint: quote.endpoint,
            choices: quote.choices,
            caches_long: quote.input.caches_long,
            is_stream: quote.endpoint == Endpoint::StreamGenerateContent,
            saw_done: false,
            event: Event::default(),
            was_only_usage: false,
            finished: 0,
            has_usage: false,
            anthropic: usage::Anthropic::default(),
            tier: None,
            answer: Answer::default(),
        }
    }

    /// Returns whether the server-sent event that has ended had usage and nothing else.
    pub fn next_event(&mut self) -> bool {
        self.event = Event::default();
        take(&mut self.was_only_usage)
    }

    pub fn into_answer(mut self) -> Answer {
        self.answer.is_final |= self.has_usage && self.saw_done;
        self.answer.usage.tier = self.answer.usage.tier.or(self.tier);
        self.answer
    }

    fn read_usage(&mut self, json: &[u8]) -> Option<Usage> {
        match self.endpoint {
            Endpoint::Embeddings => usage::openai(json, false, self.caches_long),
            Endpoint::ChatCompletions | Endpoint::Responses => {
                usage::openai(json, true, self.caches_long)
            }
            Endpoint::Messages => self.anthropic.update(json, self.caches_long),
            Endpoint::GenerateContent | Endpoint::StreamGenerateContent => usage::gemini(json),
        }
    }
}

impl Sink<Field> for Events {
    fn value(&mut self, field: Field, json: &[u8]) {
        if matches!(json, b"null" | b"\"\"") {
            return;
        }
        let event = &mut self.event;
        match field {
            Field::Id if self.answer.id.is_none() && json.len() <= MAX_ID_BYTES => {
                self.answer.id = parsed(json);
            }
            Field::Id => {}
            Field::Usage | Field::OpeningUsage => {
                event.usage = Some(json.to_vec());
                event.is_opening = matches!(field, Field::OpeningUsage);
            }
            Field::Tier => self.tier = parsed(json).and_then(Tier::named),
            Field::Content => event.has_content = true,
            Field::Finish => {
                event.has_content = true;
                event.finished = event.finished.saturating_add(1);
            }
            Field::Blocked => event.ends_all = true,
            Field::Type => event.ends_all = json == br#""message_stop""#,
            Field::Status => {
                event.is_unfinished = matches!(json, br#""queued""# | br#""in_progress""#)
            }
            Field::Item => match json {
                br#""web_search_call""# => {
                    event.web_searches = event.web_searches.saturating_add(1)
                }
                br#""file_search_call""# => {
                    event.file_searches = event.file_searches.saturating_add(1)
                }
                br#""image_generation_call""# => event.makes_images = true,
                _ => {}
            },
            Field::ToolUsage => {
                let usage: Option<serde_json::Value> = parsed(json);
                let count = usage.and_then(|usage| usage["web_search"]["num_requests"].as_u64());
                event.billed_searches = count.and_then(|count| count.try_into().ok());
            }
            Field::Queries => {
                let queries: Vec<String> = parsed(json).unwrap_or_default();
                let count = queries.iter().filter(|query| !query.is_empty()).count();
                event.web_searches = event.web_searches.saturating_add(count as u32);
            }
        }
    }

    fn end(&mut self) {
        let event = take(&mut self.event);
        self.finished = self.finished.saturating_add(event.finished);
        let all_finished = event.ends_all || self.finished >= self.choices;
        let searches = event.billed_searches.unwrap_or(event.web_searches);
        let searches = searches.max(self.answer.usage.web_searches);
        self.was_only_usage = event.usage.is_some() && !event.has_content;

        if let Some(json) = &event.usage {
            let usage = self.read_usage(json);
            self.has_usage = usage.is_some() && !event.is_opening && !event.is_unfinished;
            self.answer.is_final = self.has_usage
                && match self.endpoint {
                    _ if !self.is_stream => true,
                    Endpoint::Responses => true,
                    Endpoint::ChatCompletions => all_finished || !event.has_content,
                    _ => all_finished,
                };
            if let Some(usage) = usage {
                let (file_searches, has_unpriced_work) = (event.file_searches, event.makes_images);
                self.answer.usage = Usage { file_searches, has_unpriced_work, ..usage };
            }
        } else if event.ends_all {
            self.answer.is_final |= self.has_usage;
        } else if event.has_content && !all_finished {
            self.answer.is_final = false;
        }
        self.answer.usage.web_searches = self.answer.usage.web_searches.max(searches);
    }
}

fn parsed<'a, T: Deserialize<'a>>(json: &'a [u8]) -> Option<T> {
    serde_json::from_slice(json).ok()
}
