use std::fs;

use cyclesd_testkit::ScratchDatabase;

use crate::harness::{self, ADMIN_KEY, Process, Server};
use crate::store::Store;

#[tokio::test]
async fn a_secret_is_read_from_a_file_however_an_editor_saved_it() {
    let store = Store::sqlite();
    fs::write(store.file("key"), format!("\u{feff}{ADMIN_KEY}\r\n\r\n")).unwrap();
    let mut command = store.server();
    command.env("ADMIN_API_KEY", "").env("ADMIN_API_KEY_FILE", store.file("key"));
    Server::start(&mut command).await.admin.create_tenant("acme").await.created();
    assert!(!store.folder().join("admin-api-key").exists());
}

#[tokio::test]
async fn a_file_that_gives_no_secret_stops_the_server() {
    let store = Store::sqlite();
    fs::write(store.file("empty"), "\n").unwrap();
    fs::write(store.file("large"), "k".repeat(100_000)).unwrap();
    for (variable, file, cause) in [
        ("ADMIN_API_KEY_FILE", "empty", "are both set"),
        ("ADMIN_API_KEY_PREVIOUS_FILE", "hunter2", "ADMIN_API_KEY_PREVIOUS_FILE names"),
        ("ADMIN_API_KEY_PREVIOUS_FILE", "large", "too large"),
        ("DATABASE_URL_FILE", "empty", "it is empty"),
    ] {
        let refused = Process::refusal(store.server().env(variable, store.file(file)), cause).await;
        assert!(!refused.has_printed("hunter2"));
    }
    Process::refusal(store.server().env("DATABASE_URL_FILE", ""), "DATABASE_URL is empty").await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn the_database_url_is_read_from_a_file() {
    let database = ScratchDatabase::create().await.expect("CYCLESD_TEST_DATABASE_URL");
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, database.url()).unwrap();
    let server = Server::start(harness::serve().env("DATABASE_URL_FILE", file.path())).await;
    server.admin.create_tenant("acme").await.created();
    assert_eq!(
        database.connect().await.query("SELECT 1 FROM tenants", &[]).await.unwrap().len(),
        1
    );
}
