//! Cookies and forged forms, over HTTP. What the pages show is tested in `tests/console/`.

mod sessions;

use std::sync::Arc;

use cyclesd_server::{Server, Settings};
use cyclesd_store::whole::Location;
use cyclesd_store::{Clock, Store};
use cyclesd_testkit::ScratchDatabase;
use reqwest::redirect::Policy;
use reqwest::{Client, RequestBuilder, Response};
use serde_json::json;
use tempfile::TempDir;

const KEY: &str = "an-admin-key-for-the-console-tests";

/// On PostgreSQL if the tests have one.
struct Storage {
    folder: TempDir,
    database: Option<ScratchDatabase>,
}

impl Storage {
    async fn new() -> Self {
        Self { folder: TempDir::new().unwrap(), database: ScratchDatabase::create().await }
    }

    fn location(&self) -> Location {
        match &self.database {
            Some(database) => Location::Postgres(database.url().into()),
            None => Location::Folder(self.folder.path().join("data")),
        }
    }

    async fn open(&self, clock: Clock) -> Store {
        match self.location() {
            Location::Postgres(url) => Store::open_postgres(&url, 4, clock).await,
            Location::Folder(folder) => Store::open_sqlite(&folder, clock).await,
        }
        .unwrap()
    }
}

struct Console {
    server: Server,
    store: Store,
    storage: Arc<Storage>,
}

fn header<'a>(response: &'a Response, name: &str) -> &'a str {
    response.headers().get(name).map_or("", |value| value.to_str().unwrap())
}

impl Console {
    async fn start() -> Self {
        Self::start_on(Storage::new().await).await
    }

    async fn start_on(storage: Storage) -> Self {
        let store = storage.open(Clock::manual(1_800_000_000_000)).await;
        Self::serve(Arc::new(storage), store, &[KEY]).await
    }

    /// Another server on the same store. SQLite's file is opened only once.
    async fn replica(&self, admin_keys: &[&str]) -> Self {
        let store = match self.storage.database {
            Some(_) => self.storage.open(self.store.clock().clone()).await,
            None => self.store.clone(),
        };
        Self::serve(self.storage.clone(), store, admin_keys).await
    }

    async fn serve(storage: Arc<Storage>, store: Store, admin_keys: &[&str]) -> Self {
        let mut settings = Settings::new(KEY.into(), [1; 32]);
        settings.admin_keys = admin_keys.iter().map(|&key| key.into()).collect();
        settings.admin_addr = "127.0.0.1:0".into();
        settings.runtime_addr = "127.0.0.1:0".into();
        settings.sweep_interval = None;
        settings.body_memory_mib = 4;
        let pages = Some(cyclesd_console::router());
        let server = Server::start_with_pages(store.clone(), settings, pages).await.unwrap();
        Self { server, store, storage }
    }

    fn request(&self, method: &str, path: &str) -> RequestBuilder {
        let client = Client::builder().redirect(Policy::none()).no_proxy().build().unwrap();
        client
            .request(method.parse().unwrap(), format!("http://{}{path}", self.server.admin_addr()))
    }

    async fn get(&self, path: &str, cookie: &str) -> Response {
        self.request("GET", path).header("cookie", cookie).send().await.unwrap()
    }

    async fn post(&self, path: &str, form: &str, headers: &[(&str, &str)]) -> Response {
        let request = self.request("POST", path).body(form.to_owned());
        let request = headers.iter().fold(request, |it, (name, value)| it.header(*name, *value));
        request.send().await.unwrap()
    }

    async fn cookie(&self) -> String {
        self.cookie_for(KEY).await
    }

    async fn cookie_for(&self, key: &str) -> String {
        let response = self.post("/sign-in", &format!("key={key}"), &[]).await;
        assert_eq!(response.status(), 303);
        header(&response, "set-cookie").split(';').next().unwrap().into()
    }

    async fn admits(&self, cookie: &str) -> bool {
        let response = self.get("/usage", cookie).await;
        let outcome = (response.status().as_u16(), header(&response, "location"));
        assert!(matches!(outcome, (200, "") | (303, "/sign-in?next=%2Fusage")), "{outcome:?}");
        outcome.0 == 200
    }

    async fn form_token(&self, cookie: &str) -> String {
        let page = self.get("/tenants", cookie).await.text().await.unwrap();
        page.split_once(r#"name="form_token" value=""#).unwrap().1.split('"').next().unwrap().into()
    }
}

#[tokio::test]
async fn the_cookie_hides_its_key_from_scripts_and_readers() {
    let console = Console::start().await;
    let refused = console.post("/sign-in", "key=another", &[]).await;
    assert_eq!((refused.status().as_u16(), header(&refused, "set-cookie")), (401, ""));

    for (origin, is_secure) in [("http://localhost", false), ("https://cycles.example.com", true)] {
        let from = [("origin", origin), ("sec-fetch-site", "same-origin")];
        let response = console.post("/sign-in", &format!("key={KEY}"), &from).await;
        let cookie = header(&response, "set-cookie");
        assert!(cookie.contains("; HttpOnly") && cookie.contains("; SameSite=Lax"), "{cookie}");
        assert_eq!((cookie.contains("; Secure"), cookie.contains(KEY)), (is_secure, false));
        assert!(header(&response, "content-security-policy").starts_with("default-src 'none';"));
    }
}

#[tokio::test]
async fn a_form_needs_its_sessions_token_and_the_consoles_origin() {
    let console = Console::start().await;
    let cookie = console.cookie().await;
    let (own, others) =
        (console.form_token(&cookie).await, console.form_token(&console.cookie().await).await);
    let own_origin = format!("http://{}", console.server.admin_addr());
    for (token, from, status) in [
        ("", ("sec-fetch-site", "same-origin"), 403),
        (&others, ("sec-fetch-site", "same-origin"), 403),
        (&own, ("sec-fetch-site", "same-site"), 403),
        (&own, ("origin", "http://127.0.0.1:1"), 403),
        (&own, ("origin", "null"), 403),
        (&own, ("origin", &own_origin), 303),
    ] {
        let form = format!("form_token={token}&tenant_id=acme&name=Acme");
        let response = console.post("/do/create-tenant", &form, &[("cookie", &cookie), from]).await;
        assert_eq!(response.status(), status, "{from:?}");
        let made = console.get("/tenants/acme", &cookie).await.status().is_success();
        assert_eq!(made, status == 303);
    }
    let form = format!("key={KEY}");
    assert_eq!(
        console.post("/sign-in", &form, &[("sec-fetch-site", "cross-site")]).await.status(),
        403
    );

    let form = format!("form_token={own}");
    let signed_out = console.post("/sign-out", &form, &[("cookie", &cookie)]).await;
    assert!(header(&signed_out, "set-cookie").contains("Max-Age=0"));
}

#[tokio::test]
async fn sign_in_leads_only_to_the_consoles_own_pages() {
    let console = Console::start().await;
    for (next, location) in [
        ("/keys?status=ACTIVE", "/keys?status=ACTIVE"),
        ("//example.com", "/"),
        ("/\\example.com", "/"),
        ("/%09/example.com", "/"),
        ("https://example.com", "/"),
    ] {
        let response = console.post("/sign-in", &format!("key={KEY}&next={next}"), &[]).await;
        assert_eq!(header(&response, "location"), location);
    }
}

#[tokio::test]
async fn the_api_keeps_its_paths_and_takes_no_cookie() {
    let console = Console::start().await;
    let cookie = console.cookie().await;
    for (path, status, kind) in [
        ("/v1/admin/tenants", 401, "application/json"),
        ("/v1/nothing", 404, "application/json"),
        ("/actuator/health", 200, "application/json"),
        ("/nothing", 404, "text/html"),
        ("/do/nothing", 404, "text/html"),
        ("/audit?from=yesterday", 400, "text/html"),
        ("/usage?from=0001-01-01T00:00", 400, "text/html"),
    ] {
        let response = console.get(path, &cookie).await;
        assert_eq!(response.status(), status, "{path}");
        assert!(header(&response, "content-type").starts_with(kind), "{path}");
    }
    assert_eq!(console.post("/sign-in", &"x".repeat((1 << 20) + 1), &[]).await.status(), 413);
}

#[tokio::test]
async fn a_page_that_finds_no_room_in_memory_may_be_tried_again() {
    let console = Console::start().await;
    let cookie = console.cookie().await;
    // Each page of the list has room, and all of them together have none.
    let wide = "\u{1d11e}".repeat(256);
    for number in 0..500 {
        let metadata = json!({"a": wide, "b": wide});
        let tenant =
            json!({"tenant_id": format!("team-{number}"), "name": wide, "metadata": metadata});
        let admin = [("x-admin-api-key", KEY)];
        assert_eq!(
            console.post("/v1/admin/tenants", &tenant.to_string(), &admin).await.status(),
            201
        );
    }
    assert_eq!(console.get("/tenants?export=json&search=team-1", &cookie).await.status(), 200);
    assert_eq!(console.get("/tenants?export=json", &cookie).await.status(), 503);
}
