"""What is on the screen can be found."""

import pytest
from playwright.sync_api import expect

from tests.console.sample import acme, put_allowance, usd

BOT = "tenant:acme/agent:bot"


@pytest.mark.parametrize("user", ["ann@example.com", "gid://shop/Buyer/42", "山田 花子"])
def test_an_end_user_is_found_and_funded(server, admin, user):
    agents = acme(server)
    put_allowance(server, "each", 5, per=["dimensions.user"])
    agents.record(BOT, usd(1), user=user)
    admin.find(user)
    budgets = admin.card("Budgets")
    expect(budgets).to_contain_text(f"dimensions.user:{user.lower()}")
    admin.do("Fund", {"Amount": "$2"}, within=budgets)
    expect(budgets).to_contain_text("$6.00")


def test_a_keys_prefix_and_a_short_trace_id_are_found(server, admin):
    acme(server)
    admin.page.goto("/keys")
    admin.find(admin.row("agents").locator("summary code").inner_text())
    expect(admin.card("API keys")).to_contain_text("agents")
    admin.page.goto("/audit")
    admin.find(admin.row("createBudget").locator("[data-label=Trace]").inner_text())
    expect(admin.card("Audit entries").locator("summary")).to_have_text(["createBudget"])
    admin.find("no such thing")
    expect(admin.main).to_contain_text("Nothing has this name")


def test_an_expired_reservation_is_found(server, admin):
    held = acme(server).reserve(BOT, 1, ttl_ms=1_000, grace_period_ms=0)
    admin.page.goto("/reservations")
    expect(admin.row("Expired")).to_be_visible()
    admin.find(held["reservation_id"])
    expect(admin.card("Details")).to_contain_text("Expired")


@pytest.mark.parametrize("name", ["bot", "ann@example.com"])
def test_a_spender_without_a_budget_is_found(server, admin, name):
    agents = acme(server)
    agents.record(BOT, usd(2), user="ann@example.com")
    agents.record("tenant:acme/agent:other", usd(1))
    admin.find(name)
    admin.follow(name, within=admin.card("Spend in 30 days"))
    expect(admin.stat("Cost")).to_have_text("$2.00")
