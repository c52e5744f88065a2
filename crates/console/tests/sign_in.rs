//! Cookies and forged forms, over HTTP. What the pages show is tested in `console-tests/`.

use cyclesd_protocol::HOUR_MS;
use cyclesd_server::{Server, Settings};
use cyclesd_store::{Clock, Store};
use reqwest::redirect::Policy;
use reqwest::{Client, RequestBuilder, Response};
use tempfile::TempDir;

const KEY: &str = "an-admin-key-for-the-console-tests";

struct Console {
    server: Server,
    clock: Clock,
    _folder: TempDir,
}

fn header<'a>(response: &'a Response, name: &str) -> &'a str {
    response.headers().get(name).map_or("", |value| value.to_str().unwrap())
}

impl Console {
    async fn start(admin_key: &str, encryption_key: [u8; 32]) -> Self {
        let (folder, clock) = (TempDir::new().unwrap(), Clock::manual(1_800_000_000_000));
        let store = Store::open_sqlite(folder.path(), clock.clone()).await.unwrap();
        let mut settings = Settings::new(admin_key.into(), encryption_key);
        settings.admin_addr = "127.0.0.1:0".into();
        settings.runtime_addr = "127.0.0.1:0".into();
        let started = Server::start_with_pages(store, settings, Some(cyclesd_console::router()));
        Self { server: started.await.unwrap(), clock, _folder: folder }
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
        let response = self.post("/sign-in", &format!("key={KEY}"), &[]).await;
        header(&response, "set-cookie").split(';').next().unwrap().into()
    }

    async fn admits(&self, cookie: &str) -> bool {
        let response = self.get("/tenants", cookie).await;
        let outcome = (response.status().as_u16(), header(&response, "location"));
        assert!(matches!(outcome, (200, "") | (303, "/sign-in?next=%2Ftenants")), "{outcome:?}");
        outcome.0 == 200
    }

    async fn form_token(&self, cookie: &str) -> String {
        let page = self.get("/tenants", cookie).await.text().await.unwrap();
        page.split_once(r#"name="form_token" value=""#).unwrap().1.split('"').next().unwrap().into()
    }
}

#[tokio::test]
async fn the_cookie_hides_its_key_from_scripts_and_readers() {
    let console = Console::start(KEY, [1; 32]).await;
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
async fn a_cookie_needs_the_same_secrets_and_lasts_twelve_hours() {
    let cookie = Console::start(KEY, [1; 32]).await.cookie().await;
    assert!(!Console::start("the-key-after-a-rotation", [1; 32]).await.admits(&cookie).await);
    assert!(!Console::start(KEY, [2; 32]).await.admits(&cookie).await);

    let replica = Console::start(KEY, [1; 32]).await;
    assert!(!replica.admits(&cookie.replacen("enc:", "enc:AAAA", 1)).await);
    replica.clock.advance(11 * HOUR_MS);
    assert!(replica.admits(&format!("other=1; {cookie}")).await);
    replica.clock.advance(HOUR_MS);
    assert!(!replica.admits(&cookie).await);
}

#[tokio::test]
async fn a_form_needs_its_sessions_token_and_the_consoles_origin() {
    let console = Console::start(KEY, [1; 32]).await;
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
    let console = Console::start(KEY, [1; 32]).await;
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
    let console = Console::start(KEY, [1; 32]).await;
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
