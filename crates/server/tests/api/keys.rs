//! Creating and revoking API keys.

use crate::harness::*;
use crate::routes::PERMISSIONS;

#[tokio::test]
async fn a_new_key_lasts_ninety_days_and_cannot_fund_itself() {
    let (app, acme) = App::with_acme().await;
    let key = app.admin.create_key("acme").await.created();
    let secret = key["key_secret"].as_str().unwrap();

    let random = secret.strip_prefix("cyc_live_").unwrap();
    assert_eq!(random.len(), 32);
    assert!(random.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c)), "{secret}");
    assert_ne!(secret, acme.secret());
    assert_eq!(
        key,
        json!({
            "key_id": key["key_id"],
            "key_secret": secret,
            "key_prefix": secret[..14],
            "tenant_id": "acme",
            "permissions": PERMISSIONS[..6],
            "created_at": T0_TEXT,
            "expires_at": "2027-04-15T08:00:00Z",
        })
    );
}

#[tokio::test]
async fn a_key_is_revoked_once_and_alone() {
    let (app, acme) = App::with_acme().await;
    let settings = json!({
        "description": "For the nightly job",
        "permissions": [],
        "scope_filter": ["workspace:eng", "agent:*"],
        "expires_at": "2030-01-01T00:00:00Z",
        "metadata": { "owner": { "team": "ops" } },
    });
    let key = with_fields(app.admin.create_key("acme"), settings.clone()).await.created();
    let revoke = app.admin.revoke_key(key["key_id"].as_str().unwrap());

    let mut revoked = settings;
    for field in ["key_id", "key_prefix", "tenant_id", "created_at"] {
        revoked[field] = key[field].clone();
    }
    revoked["name"] = json!("test key");
    revoked["status"] = json!("REVOKED");
    revoked["revoked_at"] = json!("2027-01-15T08:00:01Z");
    revoked["revoked_reason"] = json!("left in a log");
    app.set_time(1_000);
    assert_eq!(revoke.clone().query("reason", "left in a log").await.ok(), revoked);

    revoke.await.refused(409, "KEY_REVOKED");
    app.admin.revoke_key("key_unknown").await.refused(404, "NOT_FOUND");
    acme.reserve(ACME, 1).await.id();
}
