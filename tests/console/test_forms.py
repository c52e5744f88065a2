"""A form does what it shows, once, and says at the field what is wrong."""

import pytest
from playwright.sync_api import expect

from tests.console.sample import ALLOWANCES, acme, add_tenant, add_webhook, put_allowance, usd

LAPTOP = {"viewport": {"width": 1280, "height": 800}}


def keys(server):
    return server.admin.call("GET", "/v1/admin/api-keys")["keys"]


@pytest.mark.parametrize(("opener", "entries"), [("New key", {"Name": "more"}), ("Rotate", {})])
def test_a_double_click_makes_one_key_and_leaves_its_secret(server, admin, opener, entries):
    acme(server)
    admin.page.goto("/keys?tenant_id=acme")
    admin.open(opener)
    admin.fill(entries)
    admin.dialog.locator("form").get_by_role("button").click()
    secret = admin.dialog.locator("pre").inner_text()
    # Wherever the second click lands.
    admin.dialog.get_by_role("link", name="Done").hover()
    admin.page.mouse.down(click_count=2)
    admin.page.mouse.up(click_count=2)
    admin.dialog.get_by_role("button", name="Copy").click()
    assert admin.take_secret() == secret
    assert len(keys(server)) == 2


@pytest.mark.parametrize(("opener", "name"), [("New key", "more"), ("Rotate", None)])
def test_reloading_a_secret_makes_no_second_key(server, visit, opener, name):
    acme(server)
    visitor = visit(server, java_script_enabled=False)
    visitor.page.goto("/keys?tenant_id=acme")
    visitor.follow(opener)
    if name:
        visitor.main.get_by_label("Name").fill(name)
    visitor.main.get_by_role("button").click()
    secret = visitor.main.locator("pre").inner_text()
    visitor.page.reload()
    expect(visitor.main.get_by_role("alert")).to_contain_text(f"made the key {secret[:14]}")
    assert len(keys(server)) == 2


def test_reloading_makes_no_second_webhook_or_signing_secret(server, visit, receiver):
    server.admit_only(receiver)
    visitor = visit(server, java_script_enabled=False)
    page, main = visitor.page, visitor.main
    page.goto("/do/create-webhook")
    main.get_by_label("URL").fill(f"{receiver}/hook")
    main.get_by_role("button").click()
    expect(main).to_contain_text("whsec_")
    page.reload()
    expect(main.get_by_role("alert")).to_contain_text("already")
    (webhook,) = server.admin.call("GET", "/v1/admin/webhooks")["subscriptions"]

    page.goto(f"/do/rotate-secret?id={webhook['subscription_id']}")
    main.get_by_role("button").click()
    expect(main).to_contain_text("whsec_")
    page.reload()
    expect(main.get_by_role("alert")).to_contain_text("Its secret stays as it is")


def test_a_refresh_leaves_the_focus_on_its_hold(server, admin):
    agents = acme(server)
    agents.reserve("tenant:acme/agent:stuck", 1, ttl_ms=600_000)
    admin.page.goto("/reservations?tenant_id=acme")
    expect(admin.row("stuck").locator("[data-label=Expires]")).to_have_text("in 10 min")
    admin.row("stuck").get_by_role("link", name="Force release").focus()
    agents.reserve("tenant:acme/agent:busy", 2)
    expect(admin.row("busy")).to_be_visible()
    admin.page.keyboard.press("Enter")
    expect(admin.dialog).to_contain_text("agent:stuck")
    expect(admin.dialog).to_contain_text("expires in 10 min")


@pytest.mark.parametrize(
    ("page", "opener", "entries", "label", "problem"),
    [
        (
            "/allowances",
            "New allowance",
            {"Name": "a", "Amount": "$1", "Exceptions": "$2 for agent=a\n$2 for app=b"},
            "Exceptions",
            "Exceptions, line 2: must name one or more of the fields in “One budget for each”",
        ),
        (
            "/allowances",
            "New allowance",
            {"Name": "a", "Amount": "$1", "Renews every": "", "Carry over up to": "$1"},
            "Carry over up to",
            "needs “Renews every”",
        ),
        ("/policies", "New policy", {"Name": "a", "Cooldown": "500"}, "Cooldown", "such as 90s"),
        (
            "/policies",
            "New policy",
            {"Name": "a", "Default hold": "2d"},
            "Default hold",
            "1s to 24h",
        ),
        (
            "/policies",
            "New policy",
            {"Name": "a", "Default hold": "5m", "Longest hold": "90s"},
            "Default hold",
            "at most 1m 30s",
        ),
        (
            "/keys",
            "New key",
            {"Name": "a", "New key expires": "2020-01-01T00:00"},
            "New key expires",
            "in the future",
        ),
        (
            "/webhooks",
            "New webhook",
            {"URL": "RECEIVER/hook", "Only this scope": "workspace:prod"},
            "Only this scope",
            "tenant:",
        ),
        ("/tenants", "New tenant", {"Tenant id": "acme", "Name": "Acme"}, "Tenant id", "is active"),
        (
            "/budgets",
            "Fund",
            {"Amount": "$1", "Spend starts at": "$1"},
            "Spend starts at",
            "only allowed with “Reset spent”",
        ),
    ],
)
def test_an_error_is_in_sight_at_its_field(
    server, visit, receiver, page, opener, entries, label, problem
):
    acme(server)
    server.admit_only(receiver)
    admin = visit(server, **LAPTOP)
    admin.page.goto(f"{page}?tenant_id=acme")
    admin.open(opener)
    admin.submit({name: it.replace("RECEIVER", receiver) for name, it in entries.items()})
    alert, control = admin.dialog.get_by_role("alert"), admin.dialog.get_by_label(label, exact=True)
    expect(alert).to_contain_text(problem)
    expect(alert).to_be_in_viewport(ratio=1)
    expect(control).to_be_focused()
    expect(control).to_have_attribute("aria-invalid", "true")


@pytest.mark.parametrize("page", ["/usage", "/usage/charges", "/events"])
def test_from_after_to_keeps_the_page_and_its_form(admin, page):
    admin.page.goto(f"{page}?from=2027-01-02T00:00&to=2027-01-01T00:00")
    expect(admin.main.get_by_role("alert")).to_contain_text("“To”")
    expect(admin.main.get_by_label("From")).to_have_value("2027-01-02T00:00")
    expect(admin.main.get_by_label("From")).to_have_attribute("aria-invalid", "true")


def test_an_exception_may_have_a_comma_and_a_renewal_may_go(server, admin):
    add_tenant(server, "acme")
    doe = {"for": {"dimensions.user": 'Doe, "J"'}, "amount": usd(9)["amount"]}
    renew = {"every": "P1D", "time_zone": "Asia/Tokyo"}
    put_allowance(server, "users", 1, per=["dimensions.user"], exceptions=[doe], renew=renew)
    admin.page.goto("/allowances")
    admin.open("Edit")
    lines = admin.dialog.get_by_label("Exceptions").input_value()
    admin.submit({"Exceptions": f"{lines}\n$2 for dimensions.user=ann", "Renews every": ""})
    expect(admin.row("users")).to_contain_text("2 exceptions")
    saved = server.admin.call("GET", f"{ALLOWANCES}/users")
    assert saved["exceptions"][0] == doe and "renew" not in saved


def test_a_confirmation_says_what_was_done(server, admin, receiver):
    acme(server)
    admin.page.goto("/budgets")
    admin.do("Fund", {"Amount": "$1", "Operation": "Debit"})
    expect(admin.page.get_by_role("status")).to_have_text("The budget is lowered.")

    server.admit_only(receiver)
    webhook = add_webhook(server, f"{receiver}/hook", event_types=["budget.frozen"])
    admin.page.goto(f"/webhooks/{webhook['subscription_id']}")
    admin.open("Replay")
    admin.submit()
    expect(admin.dialog.locator(".notice.warn")).to_contain_text("Nothing is queued")

    admin.page.reload()
    admin.open("Test")
    admin.submit()
    with admin.page.expect_navigation():
        admin.dialog.get_by_role("link", name="Done").click()
    expect(admin.row("system.webhook_test")).to_contain_text("Success")
    admin.open("Replay")
    server.admin.call(
        "PATCH", f"/v1/admin/webhooks/{webhook['subscription_id']}", {"status": "PAUSED"}
    )
    admin.submit()
    expect(admin.dialog.get_by_role("alert")).to_contain_text("paused", ignore_case=True)
