"""A form that was opened before another operator's change."""

from playwright.sync_api import expect

from tests.console.sample import acme, add_budget, add_webhook, ledger


def test_an_old_page_brings_no_signing_secret_back(server, visit, receiver):
    server.admit_only(receiver)
    path = f"/v1/admin/webhooks/{add_webhook(server, f'{receiver}/hook')['subscription_id']}"
    first, second = (visit(server, java_script_enabled=False) for _ in range(2))
    secrets = set()

    def rotate(visitor):
        visitor.main.get_by_role("button", name="Rotate").click()
        secrets.add(visitor.main.locator("pre").inner_text())

    for visitor in first, second:
        visitor.page.goto(path.removeprefix("/v1/admin"))
        visitor.follow("Rotate secret")
        rotate(visitor)
    rotated = server.admin.call("GET", path)
    first.page.reload()
    expect(first.main.get_by_role("alert")).to_contain_text("has changed since")
    assert server.admin.call("GET", path) == rotated
    rotate(first)
    assert len(secrets) == 3


def test_a_key_that_another_has_rotated_is_not_rotated_again(server, admin):
    acme(server)
    admin.page.goto("/keys?tenant_id=acme")
    admin.open("Rotate")
    (key,) = server.admin.call("GET", "/v1/admin/api-keys")["keys"]
    path = f"/v1/x-cyclesd/api-keys/{key['key_id']}/rotate"
    prefix = server.admin.call("POST", path, {"overlap_ms": 600_000})["key_prefix"]
    admin.submit()
    alert = admin.dialog.get_by_role("alert")
    expect(alert).to_contain_text(f"replaced already: a rotation has made the key {prefix}")
    assert len(server.admin.call("GET", "/v1/admin/api-keys")["keys"]) == 2


def test_freeze_all_leaves_a_newer_budget_and_says_so(server, admin):
    acme(server)
    admin.page.goto("/tenants/acme")
    admin.open("Freeze all budgets")
    newer = "tenant:acme/agent:newer"
    add_budget(server, newer, 1)
    admin.submit()
    expect(admin.dialog).to_contain_text("Froze 1 budget.")
    expect(admin.dialog.get_by_role("listitem")).to_have_text([newer])
    assert [ledger(server, it)["status"] for it in ["tenant:acme", newer]] == ["FROZEN", "ACTIVE"]
