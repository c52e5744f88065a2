"""The first page shows each denial, with its fix for as long as it needs one."""

import subprocess

import pytest
from playwright.sync_api import expect

from tests.console.sample import Agents, acme, add_budget, add_key, add_tenant, put_allowance
from tests.harness import budget

BOT = "tenant:acme/agent:bot"


def test_a_fixed_denial_offers_no_fix(server, admin):
    acme(server, 1).reserve(BOT, 2)
    admin.page.goto("/")
    denials = admin.card("Recent denials")
    admin.do("Fund", {"Amount": "$0.50"}, within=denials)
    admin.do("Fund", {"Amount": "$0.50"}, within=denials)
    expect(denials).to_contain_text("Allowed now")
    expect(denials.get_by_role("link", name="Fund")).to_have_count(0)


def test_a_retrying_agent_leaves_room_for_the_others(server, admin):
    agents = acme(server, 1)
    agents.reserve("tenant:acme/agent:quiet", 2)
    # Ten denials a minute are recorded for each scope.
    for attempt in range(60):
        agents.reserve(f"{BOT}/toolset:t{attempt % 6}", 2)
    admin.page.goto("/")
    callers = admin.card("Recent denials").locator("[data-label=Caller] .scope")
    expect(callers).to_have_count(7)
    expect(callers.last).to_have_text("tenant:acme/agent:quiet")


def test_fund_tops_up_a_new_agent_alone(server, admin):
    agents = acme(server, 100)
    put_allowance(server, "each", 5)
    agents.reserve(BOT, 6)
    admin.page.goto("/")
    admin.do("Fund", {"Amount": "$1"}, within=admin.card("Recent denials"))
    assert agents.reserve(BOT, 6)["decision"] == "ALLOW"
    assert agents.reserve("tenant:acme/agent:other", 6)["error"] == "BUDGET_EXCEEDED"


def test_a_suspended_tenant_is_shown_as_denied(server, admin):
    agents = acme(server)
    server.admin.call("PATCH", "/v1/admin/tenants/acme", {"status": "SUSPENDED"})
    agents.reserve(BOT, 1)
    admin.page.goto("/explain?tenant_id=acme&amount=$1")
    expect(admin.main.locator(".notice")).to_contain_text("Denied")
    admin.page.goto("/")
    expect(admin.row(BOT)).to_contain_text("Tenant suspended")
    admin.do("Reactivate")
    expect(admin.row(BOT)).to_contain_text("Allowed now")


def test_a_wrong_unit_and_a_stopped_agent_have_their_fixes(server, admin):
    add_tenant(server, "acme")
    server.admin.call("POST", "/v1/admin/budgets", budget("tenant:acme"))
    agents = Agents(server, add_key(server, "acme")["key_secret"])
    agents.reserve(BOT, 1)
    admin.page.goto("/")
    admin.do("Add budget", {"Amount": "$5"}, within=admin.row("No budget in this unit"))
    put_allowance(server, "stop.bot", 0, per=[], match={"agent": "bot"})
    agents.reserve(BOT, 1)
    admin.page.goto("/")
    admin.do("Resume", within=admin.row("An operator has stopped it"))
    assert agents.reserve(BOT, 1)["decision"] == "ALLOW"


def test_an_allowance_that_is_full_is_given_room(server, admin):
    agents = acme(server)
    put_allowance(server, "each", 5, max_ledgers=1)
    agents.spend("tenant:acme/agent:first", 1)
    agents.reserve(BOT, 1)
    admin.page.goto("/")
    expect(admin.card("Recent denials")).to_contain_text("has made its most budgets")
    admin.do("Allow more", {"Most budgets": "2"})
    assert agents.reserve(BOT, 1)["decision"] == "ALLOW"


def test_a_tenants_trouble_shows_although_others_have_more(server, admin):
    for tenant, agents, dollars in [("acme", 1, 1), ("globex", 11, 5)]:
        add_tenant(server, tenant)
        spender = Agents(server, add_key(server, tenant)["key_secret"])
        for scope in [f"tenant:{tenant}/agent:a{number}" for number in range(agents)]:
            add_budget(server, scope, dollars)
            spender.spend(scope, 2 * dollars, estimate=dollars)
    admin.page.goto("/?tenant_id=acme")
    expect(admin.card("Needs attention").get_by_role("listitem")).to_contain_text(["tenant:acme"])
    admin.page.goto("/")
    expect(admin.card("Needs attention")).to_contain_text("8 more over their limits")


@pytest.mark.parametrize("limit", ["budget", "allowance"])
def test_first_steps_lead_to_a_fixed_denial_in_the_budgets_unit(server, admin, limit):
    add_tenant(server, "acme")
    key = add_key(server, "acme")["key_secret"]
    if limit == "budget":
        server.admin.call("POST", "/v1/admin/budgets", budget("tenant:acme/app:chat", 5_000))
    else:
        only = {"dimensions.user": "o'brien"}
        put_allowance(server, "each", 0, unit="TOKENS", amount=5_000, match=only)
    guide = admin.card("Make your first reservation")
    for says, answer in [
        ("asks for 100 tokens", "ALLOW"),
        ("cost 80 tokens", "COMMITTED"),
        ("asks for 5,500 tokens", "BUDGET_EXCEEDED"),
    ]:
        admin.page.goto("/")
        expect(guide).to_contain_text(says)
        command = ["sh", "-c", guide.locator("pre").inner_text()]
        shell = {"CYCLES_API_KEY": key, "PATH": "/usr/bin:/bin"}
        assert answer in subprocess.check_output(command, env=shell, text=True)
    admin.do("Fund", {"Amount": "1000"}, within=admin.card("Recent denials"))
    expect(admin.page.get_by_role("heading", name="Overview")).to_be_visible()
    expect(admin.stat("Spent in 24 hours")).to_have_text("80 tokens")


def test_first_steps_show_a_denial_that_comes_first(server, admin):
    add_tenant(server, "acme")
    Agents(server, add_key(server, "acme")["key_secret"]).reserve(BOT, 1)
    admin.page.goto("/")
    expect(admin.card("Make your first reservation")).to_be_visible()
    admin.do("Add budget", {"Amount": "$5"}, within=admin.card("Recent denials"))
    admin.page.goto("/")
    expect(admin.card("Recent denials")).to_contain_text("Allowed now")
