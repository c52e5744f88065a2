"""Pages stay true with refunds, refusals and more than one unit."""

from datetime import UTC, datetime, timedelta

from playwright.sync_api import expect

from tests.console.sample import acme, add_budget, subject_of, usd
from tests.harness import budget, tokens

BOT = "tenant:acme/agent:bot"


def test_a_refund_of_earlier_spend_leaves_shares_and_the_chart_sound(server, visit):
    agents = acme(server)
    agents.record("tenant:acme/agent:refunded", usd(5))
    admin = visit(server, timezone_id="UTC")
    since = datetime.now(UTC).replace(tzinfo=None).isoformat()
    admin.page.goto("/usage/charges")
    admin.do("Refund", {"Reason": "bad answer"})
    expect(admin.main.get_by_role("link", name="Refund", exact=True)).to_have_count(0)
    agents.record(BOT, usd(1))
    admin.page.goto(f"/usage?from={since}")
    expect(admin.main.locator("td[data-label=Share]")).to_have_text(["100%", ""])
    expect(admin.main).not_to_contain_text("Nothing was spent")
    expect(admin.main.locator(".chart .scale span").last).to_contain_text("-$")


def test_a_denial_names_the_budget_that_its_fix_is_for(server, admin):
    agents = acme(server, 10)
    add_budget(server, BOT, 1)
    agents.reserve(BOT, 2)
    admin.page.goto("/")
    denials = admin.card("Recent denials")
    now = denials.locator("[data-label=Now]")
    expect(now).to_have_text("The same")
    agents.spend("tenant:acme/agent:other", 9.50)
    admin.page.reload()
    expect(denials.locator("[data-label=Cause] small")).to_have_text(f"$1.00 left at {BOT}")
    expect(now.locator("small")).to_have_text("$0.50 left at tenant:acme")
    admin.do("Fund", {"Amount": "$5"}, within=denials)
    expect(now).to_have_text("The same")


def test_the_overview_opens_in_a_unit_with_spend(server, admin):
    agents = acme(server)
    server.admin.call("POST", "/v1/admin/budgets", budget("tenant:acme"))
    agents.record(BOT, tokens(95))
    admin.page.goto("/")
    expect(admin.stat("Spent in 24 hours")).to_have_text("95 tokens")


def test_a_refused_direct_event_needs_attention(server, admin):
    call = {"subject": subject_of(BOT), "action": {"kind": "llm.completion", "name": "large"}}
    acme(server, 1).post("/v1/events", actual=usd(5), overage_policy="REJECT", **call)
    admin.page.goto("/")
    expect(admin.main.locator(".stat").first).to_contain_text("by refused calls")
    expect(admin.card("Needs attention")).to_contain_text("$5.00 in 24 hours is on no budget")
    admin.follow("Line items", within=admin.card("Needs attention"))
    expect(admin.row("Refused event")).to_contain_text("$5.00")


def test_the_statement_begins_with_the_reports_month(server, visit):
    admin = visit(server, timezone_id="UTC")
    today = datetime.now(UTC)
    for period, day in [("month", today), ("last-month", today - timedelta(days=today.day))]:
        admin.page.goto(f"/usage?period={period}")
        admin.follow("Statement")
        expect(admin.main.get_by_label("Month")).to_have_value(day.strftime("%Y-%m"))


def test_a_capped_charge_is_not_called_the_cost(server, admin):
    acme(server, 1).spend(BOT, 5, estimate=0.50)
    admin.page.goto("/reservations?tenant_id=acme")
    expect(admin.main.locator("[data-label='Charged to budgets']")).to_have_text("$1.00")
    admin.row(BOT).get_by_role("link").click()
    expect(admin.card("Line items").locator("[data-label=Cost] > .amount")).to_have_text("$5.00")
