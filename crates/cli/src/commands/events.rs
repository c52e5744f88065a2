use std::collections::BTreeSet;
use std::time::Duration;

use anyhow::Result;
use cyclesd_protocol::Timestamp;
use cyclesd_protocol::admin::*;
use serde_json::{Value, json};

use crate::failure::Exit;
use crate::input::{self, OneOf};
use crate::session::{Excerpt, Session};
use crate::terminal;
use crate::view::{Column, exact, time};

const POLL_INTERVAL: Duration = Duration::from_millis(500);

/// An event's time is from before its commit, so on replicas an older one can appear later.
const OVERLAP_MS: i64 = 5_000;

/// How many past events `--follow` begins with.
const TAIL: usize = 10;

const COLUMNS: &[Column<Event>] = &[
    ("TIME", |it| json!(time(it.timestamp))),
    ("EVENT", |it| json!(it.event_type)),
    ("SCOPE", |it| json!(place(it))),
    ("DETAILS", gist),
];

#[derive(clap::Args)]
pub struct Options {
    /// Print the last 10, then each new one. With --json, an object to a line
    #[arg(long, short, conflicts_with_all = ["to", "day", "month", "all"])]
    follow: bool,
    #[arg(long, short)]
    tenant: Option<Term>,
    /// Such as reservation.denied
    #[arg(long = "type", value_name = "TYPE")]
    #[arg(value_parser = OneOf(EventType::ALL), hide_possible_values = true)]
    event_type: Option<EventType>,
    #[arg(long, value_parser = OneOf(EventCategory::ALL))]
    category: Option<EventCategory>,
    /// Scopes that begin with this
    #[arg(long, value_name = "PREFIX", value_parser = input::scope)]
    scope: Option<Term>,
    #[arg(long, value_name = "TRACE_ID")]
    trace: Option<TraceId>,
    #[command(flatten)]
    excerpt: Excerpt,
}

fn place(event: &Event) -> &str {
    event.scope.as_deref().unwrap_or(&event.tenant_id)
}

/// The few fields of an event's data that say what happened, or all if those cannot be read.
fn gist(event: &Event) -> Value {
    let Ok(data) = event.data.parse::<EventData>() else { return json!(event.data) };
    let figure = |number: Option<i64>| data.unit.zip(number).map(|(unit, it)| unit.of(it));
    let state = data.new_state.as_deref().unwrap_or(&data);
    let denial = event.data.parse::<DenialData>().ok();
    json!({
        "allocated": figure(state.allocated),
        "remaining": figure(state.remaining),
        "requested": figure(data.requested_amount),
        "threshold": data.threshold,
        "cause": data.reason_code,
        "by": denial.map(|it| it.scope),
        "reason": data.reason,
        "name": data.name,
        "changed": data.changed_fields.as_ref().filter(|fields| !fields.is_empty()),
    })
}

impl Options {
    pub async fn run(self, session: &Session) -> Result<()> {
        let Excerpt { window, limit, .. } = self.excerpt;
        let (from, to) = window.inclusive()?;
        let filter = EventFilter {
            tenant_id: self.tenant,
            event_type: self.event_type,
            category: self.category,
            scope: self.scope,
            trace_id: self.trace,
            from,
            to,
            ..Default::default()
        };
        if self.follow {
            let tail = limit.limit.unwrap_or(from.map_or(TAIL, |_| usize::MAX));
            return follow(session, filter, tail).await;
        }
        let found = session.api.events(&filter, &Sort::default()).first(limit.fetched()).await?;
        session.log("events", COLUMNS, found, &limit);
        Ok(())
    }
}

/// Where an event stands in the server's order.
type Position = (i64, String);

fn position(event: &Event) -> Position {
    (event.timestamp.0, event.event_id.clone())
}

/// Tells new events from those that overlapping reads bring again.
#[derive(Default)]
struct Seen {
    /// Events up to here are not wanted.
    floor: Position,
    recent: BTreeSet<Position>,
}

impl Seen {
    /// Takes events newest first, and returns the new ones oldest first.
    fn sift<E>(&mut self, mut events: Vec<E>, position: fn(&E) -> Position) -> Vec<E> {
        events.retain(|it| position(it) > self.floor && self.recent.insert(position(it)));
        events.reverse();
        if let Some((newest_ms, _)) = self.recent.last() {
            self.floor = self.floor.clone().max((newest_ms - OVERLAP_MS, String::new()));
            self.recent = self.recent.split_off(&self.floor);
        }
        events
    }
}

async fn follow(session: &Session, filter: EventFilter, tail: usize) -> Result<()> {
    let since =
        |from| session.api.events(&EventFilter { from, ..filter.clone() }, &Sort::default());
    let mut found = since(filter.from).first(tail.saturating_add(1)).await?;
    let start = (filter.from.map_or(0, |from| from.0), String::new());
    let mut seen = Seen { floor: found.get(tail).map_or(start, position), ..Seen::default() };
    let mut is_cut_off = false;
    terminal::note("Following events. Press Ctrl-C to stop.");
    loop {
        for event in seen.sift(found, position) {
            terminal::say(if session.json { json!(event).to_string() } else { line(&event) });
        }
        tokio::time::sleep(POLL_INTERVAL).await;
        let answer = since(Some(Timestamp(seen.floor.0))).all().await;
        let was_cut_off = std::mem::replace(&mut is_cut_off, answer.is_err());
        found = match answer {
            Err(error) if Exit::of(&error) == Exit::Unavailable => {
                if !was_cut_off {
                    terminal::note(format!("Waiting for the server: {error}"));
                }
                Vec::new()
            }
            answer => answer?,
        };
    }
}

fn line(event: &Event) -> String {
    let (when, what) = (time(event.timestamp), event.event_type.as_str());
    format!("{when}  {what:<26}  {}  {}", place(event), exact(gist(event))).trim_end().into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_event_that_commits_late_is_shown_once() {
        let [early, late, newest] = [(10_000, "a"), (11_000, "b"), (12_000, "c")];
        let mut seen = Seen::default();
        let mut sift = |events| seen.sift(events, |&(ms, id): &(i64, &str)| (ms, id.into()));
        assert_eq!(sift(vec![newest, early]), [early, newest]);
        assert_eq!(sift(vec![newest, late, early]), [late]);
        assert!(sift(vec![newest, late, early]).is_empty());
    }
}
