use tempfile::TempDir;

use crate::harness::{Process, Server, serve};
use crate::serve_in;

#[tokio::test]
async fn a_second_server_on_the_folder_is_refused() {
    let data = TempDir::new().unwrap();
    let first = Server::start(&mut serve_in(&data)).await;

    Process::refusal(&mut serve_in(&data), data.path().to_str().unwrap()).await;

    first.admin.create_tenant("acme").await.created();
}

#[tokio::test]
async fn a_database_from_a_newer_release_is_refused() {
    let data = TempDir::new().unwrap();
    Server::start(&mut serve_in(&data)).await.process.terminate().await;
    let database = rusqlite::Connection::open(data.path().join("cyclesd.db")).unwrap();
    database.pragma_update(None, "user_version", 9_999).unwrap();
    drop(database);

    let refused = Process::refusal(&mut serve_in(&data), "newer").await;

    assert!(refused.has_printed("9999"));
}

#[tokio::test]
async fn redis_host_is_refused_until_a_store_is_chosen() {
    Process::refusal(serve().env("REDIS_HOST", "127.0.0.1"), "docs/migration.md").await;

    let data = TempDir::new().unwrap();
    Server::start(serve_in(&data).env("REDIS_HOST", "127.0.0.1")).await;
}

#[tokio::test]
async fn postgresql_without_an_admin_key_is_refused() {
    // Nothing answers here: the refusal comes before the first connection.
    let silent = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("postgres://cyclesd@{}/cyclesd", silent.local_addr().unwrap());

    let mut command = serve();
    command.env("DATABASE_URL", url).env_remove("ADMIN_API_KEY");
    Process::refusal(&mut command, "ADMIN_API_KEY").await;
}

#[tokio::test]
async fn an_empty_variable_is_unset_unless_it_names_the_store() {
    let data = TempDir::new().unwrap();
    Process::refusal(serve_in(&data).env("DATABASE_URL", ""), "DATABASE_URL").await;
    let server = Server::start(serve_in(&data).env("CYCLES_RETENTION_DAYS", "")).await;
    server.admin.create_tenant("acme").await.created();
}
