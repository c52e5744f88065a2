//! The load on one connection: reserve, commit, repeat.

use std::fmt::Write;
use std::sync::Arc;
use std::time::Instant;

use parking_lot::Mutex;

use crate::connection::{Connection, path_segment};
use crate::provision::{AGENT, HOLD_TTL_MS, Tenant, UNIT, WORKSPACE};
use crate::response::{Amount, Response};
use crate::schedule::Schedule;
use crate::tally::{Operation, Tally};

const ESTIMATE: i64 = 1000;

pub struct Worker {
    connection: Connection,
    tally: Arc<Mutex<Tally>>,
    body: String,
}

impl Worker {
    pub fn new(connection: Connection, tally: Arc<Mutex<Tally>>) -> Self {
        Self { connection, tally, body: String::new() }
    }

    pub async fn run(mut self, schedule: Arc<Schedule>, tenants: Arc<[Tenant]>) {
        while let Some(due) = schedule.next().await {
            let index = rand::random_range(..tenants.len());
            self.pair(index, &tenants[index], due).await;
        }
    }

    async fn pair(&mut self, index: usize, tenant: &Tenant, due: Instant) {
        self.prepare_reserve(tenant);
        let read = |response: &Response| response.member::<String>(r#""reservation_id""#);
        let Some(reservation_id) = self.send(Operation::Reserve, read).await else { return };
        let reserved_at = Instant::now();
        {
            let mut tally = self.tally.lock();
            tally.success(Operation::Reserve, due, reserved_at);
            tally.acknowledged[index].reserved += ESTIMATE;
        }

        self.prepare_commit(tenant, &reservation_id);
        let read = |response: &Response| response.member::<Amount>(r#""charged""#);
        let Some(charged) = self.send(Operation::Commit, read).await else { return };
        let mut tally = self.tally.lock();
        tally.success(Operation::Commit, reserved_at, Instant::now());
        tally.acknowledged[index].reserved -= ESTIMATE;
        tally.acknowledged[index].spent += charged.amount;
    }

    fn prepare_reserve(&mut self, tenant: &Tenant) {
        let (key, id) = (rand::random::<u128>(), &tenant.id);
        self.body.clear();
        write!(
            self.body,
            "{{\"idempotency_key\":\"{key:032x}\",\
             \"subject\":{{\"tenant\":\"{id}\",\"workspace\":\"{WORKSPACE}\",\"agent\":\"{AGENT}\"}},\
             \"action\":{{\"kind\":\"llm.completion\",\"name\":\"bench\"}},\
             \"estimate\":{{\"unit\":\"{UNIT}\",\"amount\":{ESTIMATE}}},\
             \"ttl_ms\":{HOLD_TTL_MS},\"overage_policy\":\"ALLOW_IF_AVAILABLE\"}}"
        )
        .expect("a String accepts every write");
        self.connection.prepare("POST", "/v1/reservations", &tenant.auth, &self.body);
    }

    fn prepare_commit(&mut self, tenant: &Tenant, reservation_id: &str) {
        let key = rand::random::<u128>();
        let actual = if rand::random_ratio(1, 10) {
            rand::random_range(ESTIMATE + 1..=ESTIMATE * 3 / 2)
        } else {
            rand::random_range(ESTIMATE / 2..=ESTIMATE)
        };
        self.body.clear();
        write!(
            self.body,
            r#"{{"idempotency_key":"{key:032x}","actual":{{"unit":"{UNIT}","amount":{actual}}}}}"#
        )
        .expect("a String accepts every write");
        let id = path_segment(reservation_id);
        let path = format_args!("/v1/reservations/{id}/commit");
        self.connection.prepare("POST", path, &tenant.auth, &self.body);
    }

    /// Sends the prepared request and reads one value from a success. Every failure is tallied.
    async fn send<T>(
        &mut self,
        operation: Operation,
        read: fn(&Response) -> Option<T>,
    ) -> Option<T> {
        let on_retry = |cause: String| self.tally.lock().error(operation, &cause);
        let (cause, unresolved) = match self.connection.send_with_retries(on_retry).await {
            Ok(response) if response.is_success() => match read(response) {
                Some(value) => return Some(value),
                None => (format!("{} with an unexpected body", response.status), true),
            },
            Ok(response) => (response.label(), response.status >= 500),
            Err(error) => (error.kind().to_string(), true),
        };
        let mut tally = self.tally.lock();
        tally.error(operation, &cause);
        tally.unresolved += u64::from(unresolved);
        None
    }
}

#[cfg(test)]
mod tests {
    use tokio::io::{AsyncReadExt, AsyncWriteExt};
    use tokio::net::TcpListener;

    use super::*;
    use crate::tally::Acknowledged;

    /// Answers one request per connection, hanging up at status 0, and returns the requests.
    async fn serve(listener: TcpListener, script: &[(u16, &str)]) -> Vec<String> {
        let mut requests = Vec::new();
        for (status, body) in script {
            let (mut socket, _) = listener.accept().await.unwrap();
            let mut request = Vec::new();
            while !request.ends_with(b"}") {
                assert_ne!(socket.read_buf(&mut request).await.unwrap(), 0);
            }
            requests.push(String::from_utf8(request).unwrap());
            if *status != 0 {
                let response = format!("HTTP/1.1 {status} \r\nConnection: close\r\n\r\n{body}");
                socket.write_all(response.as_bytes()).await.unwrap();
            }
        }
        requests
    }

    async fn one_pair(script: &[(u16, &str)]) -> (Tally, Vec<String>) {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap()).parse().unwrap();
        let tally = Arc::new(Mutex::new(Tally::new(Instant::now(), 1, 1)));
        let mut worker = Worker::new(Connection::new(&url), tally);
        let tenant = Tenant { id: "acme".into(), auth: "X-Cycles-API-Key: secret".into() };
        let (requests, ()) =
            tokio::join!(serve(listener, script), worker.pair(0, &tenant, Instant::now()));
        (Arc::into_inner(worker.tally).unwrap().into_inner(), requests)
    }

    const RESERVED: (u16, &str) = (200, r#"{"decision":"ALLOW","reservation_id":"r-1"}"#);

    #[tokio::test]
    async fn an_unknown_outcome_is_retried_with_the_same_key_and_counted_once() {
        let charged = (200, r#"{"charged":{"amount":900}}"#);
        let (tally, requests) = one_pair(&[(0, ""), RESERVED, (503, ""), charged]).await;
        assert_eq!(requests[0], requests[1]);
        assert_eq!(requests[2], requests[3]);
        assert!(requests[2].starts_with("POST /v1/reservations/r-1/commit "));
        assert_eq!(tally.acknowledged, [Acknowledged { spent: 900, reserved: 0 }]);
        assert_eq!((tally.errors.len(), tally.unresolved), (2, 0));
    }

    #[tokio::test]
    async fn a_refused_commit_leaves_its_hold() {
        let (tally, _) = one_pair(&[RESERVED, (409, r#"{"error":"BUDGET_EXCEEDED"}"#)]).await;
        assert_eq!(tally.acknowledged, [Acknowledged { spent: 0, reserved: ESTIMATE }]);
        assert_eq!(tally.errors["commit: 409 BUDGET_EXCEEDED"], 1);
    }
}
