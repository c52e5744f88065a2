use tempfile::TempDir;

use crate::harness::{Load, Server};
use crate::serve_in;

#[tokio::test]
async fn kill_9_under_load_loses_nothing_acknowledged_and_repeats_nothing() {
    let data = TempDir::new().unwrap();
    let start = async || Server::start(&mut serve_in(&data)).await;
    let mut server = start().await;
    let load = Load::new(&[&server]).await;

    let mut retries = 0;
    for _ in 0..10 {
        retries += load.round(load.kill_and_replace(&mut server, start)).await;
    }

    assert!(retries > 0, "no kill met a request in flight");
    load.audit().await;
}
