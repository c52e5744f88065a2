//! A private Redis, filled with records in the shapes that the reference writes.

use std::cell::RefCell;
use std::process::Command;
use std::time::SystemTime;

use cyclesd_protocol::Timestamp;
use cyclesd_testkit::{UNIT, Value, json, subject};
use redis::{Connection, FromRedisValue, ToRedisArgs};
use tempfile::TempDir;

use crate::harness::{Process, poll};
use crate::store::Store;

pub const HOUR_MS: i64 = 3_600_000;
pub const ROOT: &str = "tenant:acme";
pub const BOT: &str = "tenant:acme/agent:bot";
pub const SECRET: &str = "cyc_live_agent0123456789abcdefghijklmnopq";
pub const RUNTIME_PERMISSIONS: [&str; 6] = [
    "reservations:create",
    "reservations:commit",
    "reservations:release",
    "reservations:extend",
    "reservations:list",
    "balances:read",
];

pub struct Reference {
    pub now_ms: i64,
    url: String,
    connection: RefCell<Connection>,
    _server: (Process, TempDir),
}

/// The nth id of a reservation, an event or a ledger.
pub fn uuid(number: u32) -> String {
    format!("{number:08x}-0000-4000-8000-000000000000")
}

fn merged(mut base: Value, changes: Value) -> Value {
    base.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    base
}

impl Reference {
    /// Has the tenant `acme`, whose key is [`SECRET`].
    pub async fn start() -> Self {
        let folder = TempDir::new().unwrap();
        let socket = folder.path().join("redis.sock");
        let mut command = Command::new("redis-server");
        let server = Process::spawn(
            command.args(["--port", "0", "--save", "", "--unixsocket"]).arg(&socket),
        );
        let url = format!("redis+unix://{}", socket.display());
        let client = redis::Client::open(&*url).unwrap();
        let reference = Self {
            now_ms: SystemTime::UNIX_EPOCH.elapsed().unwrap().as_millis() as i64,
            connection: poll("Redis", async || client.get_connection().ok()).await.into(),
            url,
            _server: (server, folder),
        };
        reference.tenant("acme", json!({}));
        reference.key("key_agent", SECRET, json!({}));
        reference
    }

    pub fn import_into(&self, store: &Store) -> Command {
        let mut command = store.cyclesd("import");
        command.args(["--redis", &self.url]);
        command
    }

    pub fn url(&self) -> &str {
        &self.url
    }

    pub fn ask<T: FromRedisValue>(&self, name: &str, arguments: impl ToRedisArgs) -> T {
        redis::cmd(name).arg(arguments).query(&mut *self.connection.borrow_mut()).unwrap()
    }

    pub fn run(&self, name: &str, arguments: impl ToRedisArgs) {
        self.ask::<redis::Value>(name, arguments);
    }

    pub fn set(&self, key: &str, json: Value) {
        self.run("SET", (key, json.to_string()));
    }

    /// Members that are not strings are stored as their JSON.
    pub fn hash(&self, key: &str, fields: Value) {
        let text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), String::from);
        let fields = fields.as_object().unwrap().iter();
        self.run("HSET", (key, fields.map(|(name, it)| (name, text(it))).collect::<Vec<_>>()));
    }

    /// An hour ago, with Java's nanoseconds.
    pub fn earlier(&self) -> String {
        Timestamp((self.now_ms - HOUR_MS) / 1_000 * 1_000).to_string().replace('Z', ".123456789Z")
    }

    pub fn tenant(&self, id: &str, changes: Value) {
        let tenant = json!({
            "tenant_id": id, "name": id.to_uppercase(), "status": "ACTIVE", "created_at": self.earlier(),
        });
        self.set(&format!("tenant:{id}"), merged(tenant, changes));
        self.run("SADD", ("tenants", id));
    }

    pub fn key(&self, id: &str, secret: &str, changes: Value) {
        let hash = bcrypt::hash_with_result(secret, 4).unwrap();
        let key = json!({
            "key_id": id, "tenant_id": "acme", "key_prefix": &secret[..14], "name": "agents",
            "key_hash": hash.format_for_version(bcrypt::Version::TwoA), "status": "ACTIVE",
            "permissions": RUNTIME_PERMISSIONS, "created_at": self.earlier(),
            "expires_at": Timestamp(self.now_ms + 24 * HOUR_MS),
        });
        self.set(&format!("apikey:{id}"), merged(key, changes));
        self.run("SET", (format!("apikey:lookup:{}", &secret[..14]), id));
    }

    pub fn budget(&self, scope: &str, [allocated, spent, reserved]: [i64; 3], changes: Value) {
        let budget = json!({
            "ledger_id": uuid(scope.bytes().map(u32::from).sum()), "scope": scope, "unit": UNIT,
            "tenant_id": subject(scope)["tenant"], "allocated": allocated, "spent": spent,
            "reserved": reserved, "remaining": allocated - spent - reserved, "debt": 0,
            "overdraft_limit": 0, "is_over_limit": false, "status": "ACTIVE",
            "created_at": self.now_ms - HOUR_MS,
        });
        self.hash(&format!("budget:{scope}:{UNIT}"), merged(budget, changes));
    }

    /// Active for another hour on the tenant's own budget, under the key `reserve-<number>`.
    pub fn reservation(&self, number: u32, scope: &str, estimate: i64, changes: Value) -> String {
        let (id, key) = (uuid(number), format!("reserve-{number}"));
        let reservation = json!({
            "reservation_id": id, "state": "ACTIVE", "estimate_amount": estimate, "estimate_unit": UNIT,
            "expires_at": self.now_ms + HOUR_MS, "grace_ms": 5_000, "max_extensions": 10,
            "overage_policy": "ALLOW_IF_AVAILABLE", "extension_count": 0,
        });
        let reservation = merged(merged(self.spending(scope, &key), reservation), changes);
        let pointer = format!("idem:{}:reserve:{key}", reservation["tenant"].as_str().unwrap());
        self.hash(&format!("reservation:res_{id}"), reservation);
        self.run("PSETEX", (&pointer, HOUR_MS, &id));
        self.run("PSETEX", (pointer + ":hash", HOUR_MS, "f".repeat(64)));
        id
    }

    /// The fields that a commit under the key `commit` adds.
    pub fn committed(&self, charged: i64, changes: Value) -> Value {
        let commit = json!({
            "state": "COMMITTED", "charged_amount": charged, "committed_at": self.now_ms - 1_000,
            "committed_idempotency_key": "commit", "committed_metadata_json": "",
            "committed_metrics_json": {"tokens_input": 7, "tokens_output": 3},
        });
        merged(commit, changes)
    }

    /// Under the key `event-<number>`.
    pub fn direct_event(&self, number: u32, scope: &str, actual: i64, changes: Value) -> String {
        let id = uuid(number);
        let event = json!({
            "event_id": id, "amount": actual, "charged_amount": actual, "unit": UNIT,
            "metrics_json": "", "client_time_ms": "",
        });
        let event = merged(self.spending(scope, &format!("event-{number}")), event);
        self.hash(&format!("event:evt_{id}"), merged(event, changes));
        id
    }

    fn spending(&self, scope: &str, idempotency_key: &str) -> Value {
        json!({
            "tenant": subject(scope)["tenant"], "scope_path": scope, "idempotency_key": idempotency_key,
            "subject_json": merged(json!({"workspace": null, "dimensions": null}), subject(scope)),
            "action_json": {"kind": "llm.completion", "name": "test-model", "tags": null},
            "budgeted_scopes": [scope.split('/').next()], "created_at": self.now_ms - 60_000,
            "metadata_json": "",
        })
    }

    pub fn audit(&self, id: &str, operation: &str, metadata: Value) {
        let entry = json!({
            "log_id": id, "timestamp": self.earlier(), "tenant_id": "acme", "operation": operation,
            "status": 200, "request_id": "req_1", "metadata": metadata,
        });
        self.run("PSETEX", (format!("audit:log:{id}"), 24 * HOUR_MS, entry.to_string()));
    }

    pub fn subscription(&self, id: &str, secret: &str, changes: Value) {
        let subscription = json!({
            "subscription_id": id, "tenant_id": "acme", "url": "https://hooks.example.com/cycles",
            "event_types": ["budget.funded"], "status": "ACTIVE", "disable_after_failures": 10,
            "consecutive_failures": null, "created_at": self.earlier(),
        });
        self.set(&format!("webhook:{id}"), merged(subscription, changes));
        self.run("SET", (format!("webhook:secret:{id}"), secret));
    }
}

/// What a script keeps of its answer, when the tenant's budget had these figures.
pub fn snapshot([allocated, spent, reserved]: [i64; 3], changes: Value) -> Value {
    let balance = json!({
        "scope": ROOT, "allocated": allocated.to_string(), "spent": spent.to_string(),
        "reserved": reserved.to_string(), "remaining": (allocated - spent - reserved).to_string(),
        "debt": "0", "overdraft_limit": "0", "is_over_limit": false,
    });
    merged(json!({"balances": [balance], "estimate_unit": UNIT, "caps_json": false}), changes)
}

/// The two figures on the line of an import's comparison that begins with `name`.
#[track_caller]
pub fn compared(output: &str, name: &str) -> [i64; 2] {
    let line = output.lines().find_map(|line| line.strip_prefix(name)).expect(name);
    let figures: Vec<_> = line.split_whitespace().map(|it| it.parse().unwrap()).collect();
    figures.try_into().unwrap()
}

#[track_caller]
pub fn assert_finding(output: &str, kind: &str, words: &[&str]) {
    let matches = |line: &str| line.starts_with(kind) && words.iter().all(|it| line.contains(it));
    assert!(output.lines().any(matches), "no {kind} line with {words:?} in:\n{output}");
}
