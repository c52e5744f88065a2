//! Reading the reference's Redis. Nothing here writes to it.

use std::collections::BTreeMap;
use std::thread;
use std::time::Duration;

use anyhow::Context;
use crossbeam_channel::Receiver;
use foldhash::HashSet;
use redis::{Client, Connection, ConnectionLike, InfoDict, Pipeline, RedisResult, Value, cmd};

use super::keyspace::{Kind, Meaning, meaning};

const TIMEOUT: Duration = Duration::from_secs(60);
const KEYS_AT_ONCE: usize = 1_000;

/// The commands with which the reference changes anything that is imported.
const WRITES: [&str; 5] = ["set", "psetex", "hset", "hmset", "hincrby"];

pub(super) struct Record {
    pub kind: Kind,
    pub key: String,
    prefix_length: usize,
    /// A string, or the values of [`Kind::fields`]. `None` if the key has another type.
    pub values: Option<Vec<Option<String>>>,
    /// `None` for ever. Read only where [`Kind::keeps_its_expiry`].
    pub ttl_ms: Option<i64>,
}

impl Record {
    pub fn id(&self) -> &str {
        &self.key[self.prefix_length..]
    }
}

#[derive(Default)]
pub(super) struct Batch {
    pub keys: u64,
    pub records: Vec<Record>,
    /// How many keys the reference is not known to write, by their first word.
    pub unknown: BTreeMap<String, u64>,
}

pub(super) struct Redis {
    client: Client,
    connection: Connection,
}

impl Redis {
    /// Its errors never quote the URL, which may hold a password.
    pub fn connect(url: &str) -> anyhow::Result<Self> {
        let client = Client::open(url.trim())
            .ok()
            .context("--redis must be a URL such as redis://:password@host:6379/0")?;
        Self::of(client).context("cannot connect to Redis")
    }

    fn of(client: Client) -> RedisResult<Self> {
        let connection = client.get_connection_with_timeout(Duration::from_secs(10))?;
        connection.set_read_timeout(Some(TIMEOUT))?;
        Ok(Self { client, connection })
    }

    pub fn size(&mut self) -> RedisResult<u64> {
        cmd("DBSIZE").query(&mut self.connection)
    }

    /// `None` too if the key holds no string.
    pub fn get(&mut self, key: &str) -> RedisResult<Option<String>> {
        let found: Vec<Value> = cmd("MGET").arg(key).query(&mut self.connection)?;
        Ok(found.into_iter().next().and_then(text))
    }

    pub fn is_member(&mut self, set: &str, member: &str) -> RedisResult<bool> {
        cmd("SISMEMBER").arg(set).arg(member).query(&mut self.connection)
    }

    pub fn list_length(&mut self, list: &str) -> RedisResult<u64> {
        cmd("LLEN").arg(list).query(&mut self.connection)
    }

    /// How many writes Redis has served, unless it will not say.
    pub fn writes(&mut self) -> Option<u64> {
        let stats: InfoDict = cmd("INFO").arg("commandstats").query(&mut self.connection).ok()?;
        let calls = |command| {
            let line: String = stats.get(&format!("cmdstat_{command}"))?;
            line.strip_prefix("calls=")?.split(',').next()?.parse::<u64>().ok()
        };
        Some(WRITES.into_iter().filter_map(calls).sum())
    }

    /// Every record once, read a little ahead on another thread.
    pub fn scan(&self, evidence_prefix: String) -> RedisResult<Receiver<RedisResult<Batch>>> {
        let mut redis = Self::of(self.client.clone())?;
        let (batches, receiver) = crossbeam_channel::bounded(1);
        thread::spawn(move || {
            let mut walk = Walk::default();
            while !walk.done {
                let keys = walk.step(&mut redis.connection);
                let batch = keys.and_then(|keys| redis.read(keys, &evidence_prefix));
                walk.done |= batch.is_err();
                walk.done |= batches.send(batch).is_err();
            }
        });
        Ok(receiver)
    }

    fn read(&mut self, keys: Vec<Vec<u8>>, evidence_prefix: &str) -> RedisResult<Batch> {
        let mut batch = Batch { keys: keys.len() as u64, ..Batch::default() };
        let (mut wanted, mut reads) = (Vec::new(), Pipeline::new());
        for raw_key in &keys {
            let key = String::from_utf8_lossy(raw_key);
            match meaning(&key, evidence_prefix) {
                Meaning::Derived => {}
                Meaning::Unknown => {
                    let word = key.split_inclusive(':').next().filter(|it| it.ends_with(':'));
                    *batch.unknown.entry(word.unwrap_or_default().into()).or_default() += 1;
                }
                Meaning::Record(kind, prefix_length) => {
                    match kind.fields() {
                        Some(fields) => reads.cmd("HMGET").arg(raw_key).arg(fields),
                        None => reads.cmd("GET").arg(raw_key),
                    };
                    let key = key.into_owned();
                    wanted.push(Record { kind, key, prefix_length, values: None, ttl_ms: None });
                }
            }
        }
        for (mut record, reply) in wanted.into_iter().zip(self.replies(&reads)?) {
            record.values = match reply {
                Value::ServerError(error) if error.code() == "WRONGTYPE" => None,
                Value::ServerError(error) => return Err(error.into()),
                Value::Array(values) => Some(values.into_iter().map(text).collect()),
                value => Some(vec![text(value)]),
            };
            // A key that has expired since the scan has no values.
            let worth_it = |value: &String| record.kind.is_worth_reading(value);
            if record.values.as_ref().is_none_or(|values| values.iter().flatten().any(worth_it)) {
                batch.records.push(record);
            }
        }
        self.read_expiries(&mut batch.records)?;
        Ok(batch)
    }

    fn read_expiries(&mut self, records: &mut [Record]) -> RedisResult<()> {
        let expiring: Vec<_> = records.iter_mut().filter(|it| it.kind.keeps_its_expiry()).collect();
        let mut reads = Pipeline::new();
        for record in &expiring {
            reads.cmd("PTTL").arg(&record.key);
        }
        for (record, reply) in expiring.into_iter().zip(self.replies(&reads)?) {
            let ttl_ms: i64 = redis::from_redis_value(reply.extract_error()?)?;
            record.ttl_ms = (ttl_ms != -1).then_some(ttl_ms.max(0));
        }
        Ok(())
    }

    /// A reply for each command, errors included.
    fn replies(&mut self, reads: &Pipeline) -> RedisResult<Vec<Value>> {
        if reads.is_empty() {
            return Ok(Vec::new());
        }
        self.connection.req_packed_commands(&reads.get_packed_pipeline(), 0, reads.len())
    }
}

/// An empty string is how the reference stores "none". PostgreSQL cannot store U+0000.
fn text(value: Value) -> Option<String> {
    let Value::BulkString(bytes) = value else { return None };
    let text = String::from_utf8(bytes)
        .unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned());
    (!text.is_empty()).then(|| super::fields::without_nul(text))
}

/// A SCAN without repeats. When expiries shrink its table, Redis goes over the last few buckets
/// again, so a repeat is always of a key that came just before.
#[derive(Default)]
struct Walk {
    cursor: u64,
    done: bool,
    recent: [HashSet<Vec<u8>>; 2],
}

impl Walk {
    fn step(&mut self, connection: &mut Connection) -> RedisResult<Vec<Vec<u8>>> {
        let (cursor, keys): (u64, Vec<Vec<u8>>) =
            cmd("SCAN").arg(self.cursor).arg("COUNT").arg(KEYS_AT_ONCE).query(connection)?;
        (self.cursor, self.done) = (cursor, cursor == 0);
        Ok(self.unseen(keys))
    }

    fn unseen(&mut self, mut keys: Vec<Vec<u8>>) -> Vec<Vec<u8>> {
        let [older, newer] = &mut self.recent;
        if newer.len() >= KEYS_AT_ONCE {
            *older = std::mem::take(newer);
        }
        keys.retain(|key| !older.contains(key) && newer.insert(key.clone()));
        keys
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_that_a_scan_repeats_are_read_once() {
        let keys = |range: std::ops::Range<usize>| -> Vec<Vec<u8>> {
            range.map(|number| number.to_string().into_bytes()).collect()
        };
        let mut walk = Walk::default();
        let replies = [keys(0..1_000), keys(990..1_005), Vec::new(), keys(995..2_500)];
        let read: Vec<_> = replies.into_iter().flat_map(|reply| walk.unseen(reply)).collect();
        assert_eq!(read, keys(0..2_500));
    }
}
