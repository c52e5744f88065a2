//! Each list's filters, search and sorts.

use std::cmp::Ordering;

use super::*;

/// Three tenants, made a second apart, that differ in every field that a list can sort by.
async fn estate() -> App {
    let app = App::start().await;
    let mut holders = Vec::new();
    for (tenant, name, expires) in
        [("globex", "b 100%", "2030"), ("acme", "Zenith", "2028"), ("initech", "a_b", "2029")]
    {
        app.admin.create_tenant(tenant).set("name", name).await.created();
        app.budget(&format!("tenant:{tenant}"), 1_000).await;
        let key = app.admin.create_key(tenant).set("name", name);
        let key = key.set("expires_at", format!("{expires}-01-01T00:00:00Z")).await.created();
        holders.push(app.admin.holder_of(&key));
        app.clock.advance(1_000);
    }
    indebt(&app, &holders[1], BOT, 50).await;
    patch_budget(&app.admin, BOT, json!({ "overdraft_limit": amount(0) })).await.ok();
    let tokens =
        json!({ "unit": "TOKENS", "allocated.unit": "TOKENS", "commit_overage_policy": "REJECT" });
    with_fields(app.admin.create_budget("tenant:acme/agent:bottle", 0), tokens).await.created();
    app.admin.freeze("tenant:globex").await.ok();
    set_status(&app, "globex", "SUSPENDED").await.ok();
    set_status(&app, "initech", "CLOSED").await.ok();
    app.clock.advance(1_000);
    holders[1].get(BUDGETS).await.refused(403, "INSUFFICIENT_PERMISSIONS");
    app.admin.get("/v1/admin/tenants/nobody").await.refused(404, "TENANT_NOT_FOUND");
    app.anonymous.get(KEYS).await.refused(401, "UNAUTHORIZED");
    app
}

/// Asserts what each query finds, as the last segments of `field`, sorted and joined by spaces.
async fn assert_finds(app: &App, list: &str, field: &str, cases: &[(&str, &str)]) {
    for (query, expected) in cases {
        let found = column(&rows(&app.admin, list, &format!("limit=2&{query}")).await, field);
        let mut found: Vec<_> =
            found.iter().map(|it| it.rsplit([':', '/']).next().unwrap()).collect();
        found.sort_unstable();
        assert_eq!(found.join(" "), *expected, "{list}?{query}");
    }
}

#[tokio::test]
async fn each_filter_narrows_its_list_and_filters_combine() {
    let app = estate().await;
    let tenants = [
        ("status=&search=%20&observe_mode=SHADOW", "acme globex initech"),
        ("status=SUSPENDED", "globex"),
        ("search=%20ZEN%20", "acme"),
        ("search=tech", "initech"),
        ("search=tech&status=ACTIVE", ""),
        ("search=%25", "globex"),
        ("search=_", "initech"),
        ("search=%5C", ""),
        ("search='%20OR%201=1--", ""),
    ];
    assert_finds(&app, TENANTS, "tenant_id", &tenants).await;
    let keys = [
        ("tenant_id=acme", "acme"),
        ("tenant_id=acm", ""),
        ("status=REVOKED", "initech"),
        ("status=ACTIVE&search=B%201", "globex"),
        ("search=KEY_", "acme globex initech"),
    ];
    assert_finds(&app, KEYS, "tenant_id", &keys).await;
    let budgets = [
        ("tenant_id=acme", "acme bot bottle"),
        ("scope_prefix=tenant:acme/agent:Bot", "bot bottle"),
        ("scope_prefix=agent:bot", ""),
        ("unit=TOKENS", "bottle"),
        ("status=FROZEN", "globex"),
        ("status=CLOSED", "initech"),
        ("over_limit=true", "bot"),
        ("over_limit=false&tenant_id=acme", "acme bottle"),
        ("has_debt=true", "bot"),
        ("has_debt=false&tenant_id=acme", "acme bottle"),
        ("utilization_min=0.15", "acme bot"),
        ("utilization_min=0.15&utilization_max=0.15", "acme"),
        ("utilization_max=0", "bottle globex initech"),
        ("search=GLOB", "globex"),
    ];
    assert_finds(&app, BUDGETS, "scope", &budgets).await;

    let key = rows(&app.admin, KEYS, "tenant_id=acme").await;
    let by_key = format!("key_id={}", text(&key[0]["key_id"]));
    let entry = &rows(&app.admin, AUDIT, "operation=freezeBudget").await[0];
    let by_log_id = format!("search={}", text(&entry["log_id"]).to_uppercase());
    let by_trace = format!("trace_id={}", text(&entry["trace_id"]));
    let audit = [
        ("tenant_id=__admin__", "nobody"),
        ("tenant_id=__unauth__", "api-keys"),
        (&by_key, "budgets createApiKey"),
        ("operation=freezeBudget,%20updateBudget", "freezeBudget updateBudget"),
        ("resource_type=tenant,api_key&tenant_id=acme", "createApiKey createTenant"),
        ("resource_id=globex", "createTenant updateTenant"),
        ("error_code=UNAUTHORIZED,TENANT_NOT_FOUND", "api-keys nobody"),
        (&format!("{by_key}&error_code_exclude=INSUFFICIENT_PERMISSIONS"), "createApiKey"),
        ("status=403", "budgets"),
        ("status_min=401&status_max=403", "api-keys budgets"),
        ("from=2027-01-15T08:00:04Z", "api-keys budgets nobody"),
        ("to=2027-01-15T09:00:00%2B01:00", "createApiKey createBudget createTenant"),
        ("search=FREEZE", "freezeBudget"),
        ("search=not_found", "nobody"),
        ("search=globex", "createTenant updateTenant"),
        (&by_log_id, "freezeBudget"),
        (&by_trace, "freezeBudget"),
    ];
    assert_finds(&app, AUDIT, "operation", &audit).await;
}

#[tokio::test]
async fn a_search_ignores_case_in_any_script() {
    let app = App::start().await;
    let cyrillic_and_more: String = ('\u{400}'..'\u{500}').filter(|it| it.is_uppercase()).collect();
    let names = ["Ärzte Straße", "İstanbul", "ΣΟΦΟΣ", "Κόσμος", "東京", &cyrillic_and_more];
    for (index, name) in names.iter().enumerate() {
        app.admin.create_tenant(&format!("ten{index}")).set("name", *name).await.created();
    }
    let lowered = cyrillic_and_more.to_lowercase();
    let other_spellings =
        [("äRZTE straße", 0), ("İSTANBUL", 1), ("σοφος", 2), ("ΚΌΣΜΟΣ", 3), (&lowered, 5)];
    for (search, index) in names.into_iter().zip(0..).chain(other_spellings) {
        let found = app.admin.get(TENANTS).query("search", search).rows("tenants").await;
        assert_eq!(column(&found.into(), "name"), [names[index]], "{search}");
    }
}

fn compare(field: &str, a: &Value, b: &Value) -> Ordering {
    let number = |row: &Value| match field {
        "utilization" => {
            let Ledger { spent, allocated, .. } = Ledger::from_json(row);
            Some(if allocated == 0 { 0.0 } else { spent as f64 / allocated as f64 })
        }
        "debt" => row[field]["amount"].as_f64(),
        _ => row[field].as_f64(),
    };
    (number(a), a[field].as_str()).partial_cmp(&(number(b), b[field].as_str())).unwrap()
}

#[tokio::test]
async fn every_sort_runs_both_ways_over_every_row_and_the_first_is_the_default() {
    let app = estate().await;
    for (list, fields) in [
        (TENANTS, "created_at tenant_id name status"),
        (KEYS, "created_at key_id name tenant_id status expires_at"),
        (BUDGETS, "utilization tenant_id scope unit status commit_overage_policy debt"),
        (AUDIT, "timestamp operation resource_type tenant_id key_id status"),
    ] {
        let by_default = rows(&app.admin, list, "").await;
        for (index, field) in fields.split(' ').enumerate() {
            let up = rows(&app.admin, list, &format!("sort_by={field}&sort_dir=asc&limit=2")).await;
            let mut up = up.as_array().unwrap().clone();
            assert!(up.is_sorted_by(|a, b| compare(field, a, b).is_le()), "{list} {field}");
            assert!(
                compare(field, &up[0], up.last().unwrap()).is_lt(),
                "{list} {field} is all ties"
            );
            assert_eq!(up.len(), count(&by_default), "{list} {field}");

            up.reverse();
            let down = rows(&app.admin, list, &format!("sort_by={field}")).await;
            assert_eq!(down, json!(up), "{list} {field}");
            assert!(index > 0 || down == by_default, "{list} {field}");
        }
    }
}

#[tokio::test]
async fn a_bad_parameter_is_named() {
    let app = App::start().await;
    let long_search = format!("search={}", "é".repeat(129));
    let many_values = format!("operation={}", "a,".repeat(26));
    let common =
        ["sort_by=colour", "sort_dir=up", "limit=ten", "cursor=e30", "search=%00", &long_search];
    for (list, own) in [
        (TENANTS, &["status=active"][..]),
        (KEYS, &["status=FROZEN"]),
        (BUDGETS, &["unit=EUR", "has_debt=yes", "utilization_max=1.1", "utilization_min=NaN"]),
        (BUDGETS, &["utilization_min=0.6&utilization_max=0.5"]),
        (AUDIT, &["status=200&status_max=299", "status_min=500&status_max=400", "status_min=99"]),
        (AUDIT, &["from=2027-02-01T00:00:00Z&to=2027-01-01T00:00:00Z", "to=today", "trace_id=ABC"]),
        (AUDIT, &[&many_values]),
    ] {
        for query in common.iter().chain(own) {
            let name = query.split('=').next().unwrap();
            app.admin.get(&format!("{list}?{query}")).await.invalid(name);
        }
    }
}

#[tokio::test]
async fn a_tenants_events_are_of_its_own_categories_whatever_it_asks() {
    let (app, _) = App::with_acme().await;
    let reader = app.key(json!({ "permissions": ["events:read", "policies:write"] })).await;
    create_policy(&reader, "p", ACME).await.created();
    for (query, expected) in [
        ("sort_dir=asc", &["tenant.created", "budget.created"][..]),
        ("category=api_key", &[]),
        ("event_type=policy.created", &[]),
    ] {
        let events = reader.get(&format!("/v1/events?{query}")).on(Plane::Admin).rows("events");
        assert_eq!(column(&events.await.into(), "event_type"), expected, "{query}");
    }
}
