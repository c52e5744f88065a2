use std::collections::BTreeSet;
use std::time::Duration;

use anyhow::Result;
use cyclesd_protocol::Timestamp;
use cyclesd_protocol::admin::{EventCategory, EventType};
use serde::Serialize;
use serde_json::{Value, json};

use crate::client::Request;
use crate::failure::Exit;
use crate::input::{self, OneOf, Scope};
use crate::session::{Excerpt, Session};
use crate::terminal;
use crate::view::Column::{self, Derived, Field};
use crate::view::{epoch_ms, exact, in_unit_of, plain, time};

const POLL_INTERVAL: Duration = Duration::from_millis(500);

/// An event's time is from before its commit, so on replicas an older one can appear later.
const OVERLAP_MS: i64 = 5_000;

/// How many past events `--follow` begins with.
const TAIL: usize = 10;

const COLUMNS: &[Column] = &[
    Field("TIME", "/timestamp"),
    Field("EVENT", "/event_type"),
    Derived("SCOPE", place),
    Derived("DETAILS", gist),
];

#[derive(clap::Args)]
pub struct Options {
    /// Print the last 10, then each new one. With --json, an object to a line
    #[arg(long, short, conflicts_with_all = ["to", "all"])]
    follow: bool,
    #[command(flatten)]
    filter: Filter,
    #[command(flatten)]
    excerpt: Excerpt,
}

#[derive(clap::Args, Serialize)]
struct Filter {
    #[arg(long = "tenant", short, value_name = "TENANT")]
    tenant_id: Option<String>,
    /// Such as reservation.denied
    #[arg(long = "type", value_name = "TYPE")]
    #[arg(value_parser = OneOf(EventType::ALL), hide_possible_values = true)]
    event_type: Option<EventType>,
    #[arg(long, value_parser = OneOf(EventCategory::ALL))]
    category: Option<EventCategory>,
    /// Scopes that begin with this
    #[arg(long, value_name = "PREFIX", value_parser = input::scope)]
    scope: Option<Scope>,
    #[arg(long = "trace", value_name = "TRACE_ID")]
    trace_id: Option<String>,
}

fn place(event: &Value) -> Value {
    event.get("scope").unwrap_or(&event["tenant_id"]).clone()
}

/// The few fields of an event's data that say what happened.
fn gist(event: &Value) -> Value {
    let data = &event["data"];
    let figure = |name: &str| in_unit_of(data, data["new_state"].get(name).unwrap_or(&data[name]));
    json!({
        "allocated": figure("allocated"),
        "remaining": figure("remaining"),
        "requested": figure("requested_amount"),
        "threshold": data["threshold"],
        "cause": data["reason_code"],
        "reason": data["reason"],
        "name": data.get("key_name").unwrap_or(&data["name"]),
        "changed": data["changed_fields"].as_array().filter(|fields| !fields.is_empty()),
    })
}

impl Options {
    pub async fn run(self, session: &Session) -> Result<()> {
        let path = if session.is_admin { "/v1/admin/events" } else { "/v1/events" };
        let events = session.admin.get(path).query(self.filter);
        let Excerpt { window, limit, .. } = self.excerpt;
        if self.follow {
            let tail = limit.limit.unwrap_or(window.from.map_or(TAIL, |_| usize::MAX));
            return follow(session, events, window.from, tail).await;
        }
        let found = events.query(window).first(limit.fetched(), "events").await?;
        session.log("events", COLUMNS, found, &limit);
        Ok(())
    }
}

/// Where an event stands in the server's order.
type Position = (i64, String);

fn position(event: &Value) -> Position {
    (epoch_ms(&event["timestamp"]).unwrap_or_default(), plain(&event["event_id"]))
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
    fn sift(&mut self, mut events: Vec<Value>) -> Vec<Value> {
        events.retain(|it| position(it) > self.floor && self.recent.insert(position(it)));
        events.reverse();
        if let Some((newest_ms, _)) = self.recent.last() {
            self.floor = self.floor.clone().max((newest_ms - OVERLAP_MS, String::new()));
            self.recent = self.recent.split_off(&self.floor);
        }
        events
    }
}

async fn follow(
    session: &Session,
    events: Request<'_>,
    from: Option<Timestamp>,
    tail: usize,
) -> Result<()> {
    let since = |from: Option<Timestamp>| events.clone().query(json!({"from": from}));
    let mut found = since(from).first(tail.saturating_add(1), "events").await?;
    let start = (from.map_or(0, |from| from.0), String::new());
    let mut seen = Seen { floor: found.get(tail).map_or(start, position), ..Seen::default() };
    let mut is_cut_off = false;
    terminal::note("Following events. Press Ctrl-C to stop.");
    loop {
        for event in seen.sift(found) {
            terminal::say(if session.json { event.to_string() } else { line(&event) });
        }
        tokio::time::sleep(POLL_INTERVAL).await;
        let answer = since(Some(Timestamp(seen.floor.0))).all("events").await;
        let was_cut_off = std::mem::replace(&mut is_cut_off, answer.is_err());
        found = match answer {
            Err(error) if Exit::of(&error) == Some(Exit::Unavailable) => {
                if !was_cut_off {
                    terminal::note(format!("Waiting for the server: {error}"));
                }
                Vec::new()
            }
            answer => answer?,
        };
    }
}

fn line(event: &Value) -> String {
    let (when, what) = (time(&event["timestamp"]), plain(&event["event_type"]));
    format!("{when}  {what:<26}  {}  {}", plain(&place(event)), exact(&gist(event)))
        .trim_end()
        .into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_event_that_commits_late_is_shown_once() {
        let [early, late, newest] = [(10_000, "a"), (11_000, "b"), (12_000, "c")]
            .map(|(ms, id)| json!({"timestamp": Timestamp(ms), "event_id": id}));
        let mut seen = Seen::default();
        assert_eq!(seen.sift(vec![newest.clone(), early.clone()]), [early.clone(), newest.clone()]);
        let all = vec![newest, late.clone(), early];
        assert_eq!(seen.sift(all.clone()), [late]);
        assert!(seen.sift(all).is_empty());
    }
}
