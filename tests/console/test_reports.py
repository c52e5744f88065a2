"""A figure agrees with its details, in the visitor's time zone."""

from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from playwright.sync_api import expect

from tests.console.sample import acme, add_budget, add_key, add_tenant, put_allowance, usd
from tests.harness import budget, tokens

BOT = "tenant:acme/agent:bot"


def test_links_keep_the_period_the_unit_and_the_tenant(server, admin):
    agents = acme(server)
    add_tenant(server, "globex")
    server.admin.call("POST", "/v1/admin/budgets", budget("tenant:acme"))
    agents.spend(BOT, 3.85)
    agents.record(BOT, tokens(700))
    agents.record("tenant:acme/agent:other", tokens(50))
    admin.page.goto("/")
    admin.follow("Tokens")
    expect(admin.stat("Spent in 24 hours")).to_have_text("750 tokens")
    admin.follow("bot", within=admin.card("Top agents"))
    covered = admin.main.locator(".heading p").inner_text()
    for onward in ["Line items", "Report"]:
        expect(admin.main.locator(".tabs [aria-current]")).to_have_text("24 hours")
        expect(admin.main.locator(".heading p")).to_have_text(covered)
        expect(admin.page.locator(".menu summary")).to_have_text("acme")
        expect(admin.stat("Cost")).to_have_text("700 tokens")
        expect(admin.main.locator("td[data-label=Cost] > .amount")).to_have_text(["700 tokens"])
        admin.follow(onward)


def test_periods_and_times_are_in_the_visitors_zone(server, visit):
    acme(server).spend(BOT, 2)
    admin = visit(server, timezone_id="Asia/Tokyo")
    today = datetime.now(ZoneInfo("Asia/Tokyo")).date()
    first = today.replace(day=1)
    admin.page.goto("/usage")
    for period, start, cost in [
        ("Last month", (first - timedelta(days=1)).replace(day=1), "$0.00"),
        ("This month", first, "$2.00"),
        ("Today", today, "$2.00"),
    ]:
        admin.follow(period)
        expect(admin.main).to_contain_text(f"From {start} 00:00:00 JST up to")
        expect(admin.stat("Cost")).to_have_text(cost)
    admin.follow("Line items")
    expect(admin.row("bot")).to_contain_text("JST")

    admin.page.goto("/keys?tenant_id=acme")
    admin.open("New key")
    admin.submit({"Name": "dated", "New key expires": "2099-01-01T09:00"})
    admin.take_secret()
    newest = server.admin.call("GET", "/v1/admin/api-keys")["keys"][0]
    assert newest["expires_at"] == "2099-01-01T00:00:00Z"


def test_one_spend_has_one_rate(server, admin):
    agents = acme(server, 100)
    put_allowance(server, "each", 10)
    agents.spend(BOT, 2)
    admin.page.goto("/")
    expect(admin.stat("Recent rate")).to_have_text("$2.00")
    rows = admin.card("What runs out next")
    expect(rows.locator("[data-label=Remaining] small")).to_have_text(["$2.00 an hour"] * 2)
    expect(rows.locator("[data-label='Runs out']")).to_have_text(["in 4 h", "in 2 days"])


def test_a_list_that_is_cut_says_so(server, admin):
    agents = acme(server, 200)
    for number in range(103):
        agents.record(f"tenant:acme/agent:a{number}", usd(1))
    admin.page.goto("/usage")
    expect(admin.card("Largest spenders")).to_contain_text("100 largest. The others spent $3.00")

    server.admin.headers["X-Cycles-Trace-Id"] = trace = "ab" * 16
    for number in range(101):
        add_budget(server, f"tenant:acme/agent:a{number}", 1)
    for _ in range(10):
        add_key(server, "acme")
    for page, cards in [
        (f"/traces/{trace}", ["Audit entries", "Events"]),
        ("/tenants/acme", ["Budgets", "API keys"]),
        ("/budgets/ledger?scope=tenant:acme&unit=USD_MICROCENTS", ["Budgets below it"]),
    ]:
        admin.page.goto(page)
        for card in cards:
            expect(admin.card(card)).to_contain_text("There are more than these")
