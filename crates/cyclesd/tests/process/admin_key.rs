use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use tempfile::TempDir;

use crate::harness::{ADMIN_KEY, Process, Server};
use crate::serve_in;

const FILE: &str = "admin-api-key";

async fn start_without_key(data: &TempDir) -> Server {
    let mut server = Server::start(serve_in(data).env_remove("ADMIN_API_KEY")).await;
    let announced = server.process.announced("Admin key: in ").await;
    assert_eq!(Path::new(&announced), data.path().join(FILE));
    server
}

#[tokio::test]
async fn a_generated_key_is_private_and_lasts() {
    let data = TempDir::new().unwrap();
    let file = data.path().join(FILE);
    let mut first = start_without_key(&data).await;
    assert_eq!(fs::metadata(&file).unwrap().permissions().mode() & 0o777, 0o600);
    let key = fs::read_to_string(&file).unwrap().trim().to_owned();
    assert!(key.len() >= 32);
    first.admin.with_admin_key(&key).create_tenant("acme").await.created();
    first.process.kill();

    let second = start_without_key(&data).await;
    second.admin.with_admin_key(&key).get("/v1/admin/tenants/acme").await.ok();
    second.admin.with_admin_key("another").get("/v1/admin/tenants/acme").await.expect(401);

    assert!(!first.process.has_printed(&key) && !second.process.has_printed(&key));
}

#[tokio::test]
async fn a_key_file_saved_with_a_bom_and_crlf_reads_clean() {
    let data = TempDir::new().unwrap();
    fs::write(data.path().join(FILE), format!("\u{feff}{ADMIN_KEY}\r\n")).unwrap();

    let server = start_without_key(&data).await;

    server.admin.create_tenant("acme").await.created();
}

#[tokio::test]
async fn a_given_key_is_neither_saved_nor_printed() {
    let data = TempDir::new().unwrap();
    let server = Server::start(&mut serve_in(&data)).await;
    server.admin.create_tenant("acme").await.created();

    assert!(!data.path().join(FILE).exists());
    assert!(!server.process.has_printed(ADMIN_KEY));
    assert!(!Process::run(serve_in(&data).arg("--help")).await.contains(ADMIN_KEY));
}
