//! What ends a session.

use cyclesd_protocol::{DAY_MS, HOUR_MS, Timestamp};
use cyclesd_testkit::{Client, json};
use cyclesd_transfer::{Backup, back_up};

use crate::{Console, KEY, Storage};

impl Console {
    fn admin(&self) -> Client {
        let (runtime, admin) = (self.server.runtime_addr(), self.server.admin_addr());
        Client::new(format!("http://{runtime}"), format!("http://{admin}")).with_admin_key(KEY)
    }

    /// The API's path of a new key that lasts an hour, and a cookie of it.
    async fn tenants_session(&self) -> (String, String) {
        let expires_at = Timestamp(self.store.clock().now_ms() + HOUR_MS);
        let key = json!({"tenant_id": "acme", "name": "console", "expires_at": expires_at});
        let key = self.admin().post("/v1/admin/api-keys", key).await.created();
        let path = format!("/v1/admin/api-keys/{}", key["key_id"].as_str().unwrap());
        (path, self.cookie_for(key["key_secret"].as_str().unwrap()).await)
    }

    async fn sign_out(&self, cookie: &str) {
        let form = format!("form_token={}", self.form_token(cookie).await);
        assert_eq!(self.post("/sign-out", &form, &[("cookie", cookie)]).await.status(), 303);
    }

    async fn count(&self, sql: &'static str) -> i64 {
        self.store.read(move |tx| tx.query(sql, &[])).await.unwrap()[0]
    }
}

#[tokio::test]
async fn sign_out_ends_a_copied_cookie_on_every_replica() {
    let console = Console::start().await;
    let replica = console.replica(&[KEY]).await;
    console.admin().create_tenant("acme").await.created();
    let (cookie, other) = (console.cookie().await, console.cookie().await);
    let token = replica.form_token(&cookie).await;
    let form = format!("form_token={token}&tenant_id=acme&name=k&permissions=balances:read");
    let create_key = async || replica.post("/do/create-key", &form, &[("cookie", &cookie)]).await;
    assert_eq!(create_key().await.status(), 200);

    console.sign_out(&cookie).await;
    assert_eq!(crate::header(&create_key().await, "location"), "/sign-in");
    assert_eq!(console.count("SELECT count(*) FROM api_keys").await, 1);
    assert!(!console.admits(&cookie).await && replica.admits(&other).await);

    console.post("/sign-in", &format!("key={KEY}"), &[("cookie", &other)]).await;
    assert!(!replica.admits(&other).await, "the browser's new cookie replaces it");
}

#[tokio::test]
async fn a_session_lasts_twelve_hours_and_is_then_deleted() {
    let console = Console::start().await;
    let (cookie, _unused) = (console.cookie().await, console.cookie().await);
    let released = "cyclesd_session=enc:q83vASNFZ4mrze8BI0VniavN7wEjRWeJq83vASNFZ4k=";
    assert!(!console.admits(released).await && !console.admits(&format!("{cookie}A")).await);
    console.store.clock().advance(11 * HOUR_MS);
    assert!(console.admits(&format!("other=1; {released}; {cookie}")).await);
    console.store.clock().advance(HOUR_MS);
    assert!(!console.admits(&cookie).await);

    console.store.clock().advance(1);
    console.server.sweep().await.unwrap();
    assert_eq!(console.count("SELECT count(*) FROM sessions").await, 0);

    console.store.clock().advance(100 * DAY_MS);
    let from_a_wrong_clock = console.cookie().await;
    console.store.clock().advance(-100 * DAY_MS);
    assert!(!console.admits(&from_a_wrong_clock).await);
}

#[tokio::test]
async fn a_session_ends_with_the_admin_key_that_began_it() {
    let console = Console::start().await;
    let rotating = console.replica(&["cyc_next", KEY]).await;
    let (old, new) = (console.cookie().await, rotating.cookie_for("cyc_next").await);
    assert!(rotating.admits(&old).await);

    let rotated = console.replica(&["cyc_next"]).await;
    assert!(rotated.admits(&new).await && !rotated.admits(&old).await);
    assert!(!console.admits(&old).await);
}

#[tokio::test]
async fn a_session_follows_its_tenants_key() {
    let console = Console::start().await;
    let (admin, replica) = (console.admin(), console.replica(&[KEY]).await);
    admin.create_tenant("acme").await.created();
    let (key, cookie) = console.tenants_session().await;
    let (_, expiring) = console.tenants_session().await;
    assert_eq!(replica.get("/tenants", &cookie).await.status(), 403);
    assert_eq!(replica.get("/reservations", &cookie).await.status(), 200);

    admin.request("PATCH", &key).json(json!({"permissions": ["balances:read"]})).await.ok();
    assert_eq!(replica.get("/reservations", &cookie).await.status(), 403);
    admin.request("DELETE", &key).await.ok();
    assert!(!replica.admits(&cookie).await && replica.admits(&expiring).await);
    console.store.clock().advance(HOUR_MS + 1);
    assert!(!replica.admits(&expiring).await);
}

#[tokio::test]
async fn a_key_keeps_its_newest_hundred_sessions() {
    let console = Console::start().await;
    console.admin().create_tenant("acme").await.created();
    let (_, tenants) = console.tenants_session().await;
    let mut cookies = Vec::new();
    for _ in 0..101 {
        console.store.clock().advance(1);
        cookies.push(console.cookie().await);
    }
    assert!(!console.admits(&cookies[0]).await && console.admits(&cookies[1]).await);
    assert!(console.admits(&tenants).await);
    // Equal bindings would be a fingerprint of the key.
    assert_eq!(console.count("SELECT count(DISTINCT binding) FROM sessions").await, 101);
}

#[tokio::test]
async fn a_wrong_key_is_audited() {
    let console = Console::start().await;
    for key in ["", "another", "cyc_live_another"] {
        assert_eq!(console.post("/sign-in", &format!("key={key}"), &[]).await.status(), 401);
    }
    let logs = console.admin().get("/v1/admin/audit/logs").rows("logs").await;
    assert_eq!(logs.iter().map(|it| &it["operation"]).collect::<Vec<_>>(), ["POST:/sign-in"; 3]);
}

#[tokio::test]
async fn a_restore_revives_no_session() {
    let console = Console::start().await;
    let (cookie, file) = (console.cookie().await, console.storage.folder.path().join("backup"));
    back_up(&console.storage.location(), Some(&file), 1).await.unwrap();
    console.sign_out(&cookie).await;

    let target = Storage::new().await;
    let (draft, _) = Backup::open(&file).unwrap().load(&target.location()).await.unwrap();
    draft.commit().await.unwrap();
    assert!(!Console::start_on(target).await.admits(&cookie).await);
}
