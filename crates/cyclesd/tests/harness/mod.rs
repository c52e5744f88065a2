//! What the tests of the real binary share.

#![allow(dead_code, unused_imports, reason = "each test program uses a part")]

mod load;
mod process;

use std::time::{Duration, Instant};

use cyclesd_testkit::{Request, Response};

pub use load::Load;
pub use process::{ADMIN_KEY, Process, Server, serve};

/// Turns a hang into a failed test. Nothing should come near it, even on a busy machine.
pub const PATIENCE: Duration = Duration::from_secs(60);

/// Polls until `attempt` has a result.
pub async fn poll<T>(awaited: &str, mut attempt: impl AsyncFnMut() -> Option<T>) -> T {
    let deadline = Instant::now() + PATIENCE;
    loop {
        if let Some(result) = attempt().await {
            return result;
        }
        assert!(Instant::now() < deadline, "gave up waiting for {awaited}");
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
}

pub async fn eventually(awaited: &str, mut holds: impl AsyncFnMut() -> bool) {
    poll(awaited, async || holds().await.then_some(())).await;
}

/// Asserts the answer to a request that the store failed: one that the SDKs retry.
#[track_caller]
pub fn assert_unavailable(response: &Response) {
    response.expect(503);
    let seconds = response.header("Retry-After").and_then(|value| value.parse::<u32>().ok());
    assert!(seconds.is_some(), "no Retry-After in whole seconds: {response}");
}

/// Repeats a request for as long as the store fails it.
pub async fn once_available(request: &Request) -> Response {
    poll("the store", async || Some(request.send().await).filter(|sent| sent.status != 503)).await
}
