"""From an empty server to spend, denials and their fixes."""

import subprocess

from playwright.sync_api import expect

from tests.console.sample import Agents, acme, add_budget, ledger, usd

BOT = "tenant:acme/workspace:prod/agent:bot"


def test_from_an_empty_server_to_a_forced_release(server, admin):
    page = admin.page
    admin.do("New tenant", {"Tenant id": "acme", "Name": "Acme"})
    page.goto("/")
    admin.do("New budget", {"Amount": "$12.50"})
    assert ledger(server, "tenant:acme")["allocated"]["amount"] == 1_250_000_000
    page.goto("/")
    admin.open("New key")
    admin.submit({"Name": "agents"})
    agents = Agents(server, admin.take_secret())
    assert agents.key not in page.content()

    command = admin.main.locator("pre").inner_text()
    shell = {"CYCLES_API_KEY": agents.key, "PATH": "/usr/bin:/bin"}
    reserved = subprocess.run(["sh", "-c", command], env=shell, capture_output=True, check=True)
    assert b'"ALLOW"' in reserved.stdout
    agents.spend(BOT, 2)
    expect(admin.stat("Spent in 24 hours")).to_have_text("$2.00")
    expect(admin.card("Top agents")).to_contain_text("bot")

    page.goto("/budgets")
    admin.do("Fund", {"Amount": "7.5"})
    expect(admin.row("acme")).to_contain_text("$17.75")
    admin.do("Freeze")
    assert agents.reserve(BOT, 1)["error"] == "BUDGET_FROZEN"

    page.goto("/reservations")
    admin.do("Force release", {"Reason": "stuck"})
    expect(admin.row("first-agent")).to_contain_text("Released")
    assert ledger(server, "tenant:acme")["reserved"]["amount"] == 0

    page.goto("/audit")
    for operation in ["createTenant", "fundBudget", "freezeBudget", "releaseReservation"]:
        expect(admin.row(operation)).to_contain_text("127.0.0.1")


def test_nested_budgets_count_a_charge_once_and_have_one_utilization(server, admin):
    agents = acme(server, 100)
    add_budget(server, BOT, 10)
    agents.spend(BOT, 4)
    agents.reserve(BOT, 3)
    admin.page.goto("/")
    expect(admin.stat("Spent in 24 hours")).to_have_text("$4.00")
    soonest = admin.card("What runs out next").locator("tbody tr").first
    expect(soonest).to_contain_text(BOT)
    expect(soonest).to_contain_text("40%")
    expect(soonest).to_contain_text("in ")
    soonest.get_by_role("link").filter(has_text=BOT).click()
    expect(admin.card("Details")).to_contain_text("40%")
    expect(admin.card("History")).to_contain_text("budget.created")
    admin.page.goto("/budgets")
    tree = admin.main.locator(".branch")
    expect(tree).to_have_text(["tenant:acme", "workspace:prod", "agent:bot"])
    expect(admin.row("agent:bot")).to_contain_text("40%")
    admin.page.goto("/usage?group_by=action_name")
    expect(admin.row("small-chat")).to_contain_text("$4.00")


def test_each_denial_has_its_fix(server, admin):
    agents = acme(server, 100)
    add_budget(server, BOT, 1)
    agents.spend(BOT, 0.75)
    assert agents.reserve(BOT, 2)["error"] == "BUDGET_EXCEEDED"
    admin.page.goto("/")
    denials = admin.card("Recent denials")
    expect(denials).to_contain_text(f"$0.25 left at {BOT}")
    admin.do("Fund", {"Amount": "$2"}, within=denials)
    assert agents.reserve(BOT, 2)["decision"] == "ALLOW"

    admin.page.goto("/tenants/acme")
    admin.do("Freeze all budgets")
    assert {ledger(server, scope)["status"] for scope in ["tenant:acme", BOT]} == {"FROZEN"}
    agents.reserve("tenant:acme/agent:other", 1)
    admin.page.goto("/")
    admin.do("Unfreeze", within=denials)
    assert agents.reserve("tenant:acme/agent:other", 1)["decision"] == "ALLOW"


def test_an_allowance_is_made_explained_raised_and_deleted(server, admin):
    agents = acme(server, 100)
    admin.page.goto("/allowances?tenant_id=acme")
    daily = {"Name": "daily", "Amount": "$5", "Exceptions": "$50 for agent=research"}
    admin.do("New allowance", daily)
    expect(admin.row("daily")).to_contain_text("Every day")
    admin.open("New allowance")
    admin.submit({"Name": "daily", "Amount": "$1"})
    expect(admin.dialog.get_by_role("alert")).to_contain_text("already")

    assert agents.spend("tenant:acme/agent:research", 6)["status"] == "COMMITTED"
    assert agents.reserve(BOT, 6)["error"] == "BUDGET_EXCEEDED"
    admin.page.goto("/explain?tenant_id=acme&amount=$6&agent=bot")
    expect(admin.row("allowance:daily")).to_contain_text("Denies")
    expect(admin.main).to_contain_text("$5.00 remaining, $6.00 requested")

    admin.page.goto("/")
    admin.do("Fund", {"Amount": "$7"}, within=admin.card("Recent denials"))
    assert agents.reserve(BOT, 6)["decision"] == "ALLOW"
    kept = server.admin.call("GET", "/v1/x-cyclesd/tenants/acme/allowances/daily")
    assert kept["exceptions"] == [{"for": {"agent": "research"}, "amount": usd(50)["amount"]}]

    admin.page.goto("/allowances")
    admin.do("Delete")
    expect(admin.main).to_contain_text("No allowances yet")


def test_a_reservation_leads_to_its_verified_evidence(server, admin):
    held = acme(server).reserve(BOT, 1)
    admin.page.get_by_label("Find").fill(held["reservation_id"])
    admin.page.keyboard.press("Enter")
    admin.main.get_by_role("link", name="Reserve", exact=True).click()
    expect(admin.main).to_contain_text("the signature is the signer's")
    expect(admin.main).to_contain_text(held["cycles_evidence"]["evidence_id"])


def test_an_expired_reservation_still_has_its_page(server, admin):
    acme(server).reserve(BOT, 1, ttl_ms=1_000, grace_period_ms=0)
    admin.page.goto("/reservations")
    admin.row("Expired").get_by_role("link").click()
    expect(admin.card("Details")).to_contain_text("$1.00")
    expect(admin.card("History")).to_contain_text("reservation.expired")


def test_the_keyboard_alone_funds_a_budget(server, admin):
    acme(server, 10)
    page, keyboard = admin.page, admin.page.keyboard
    page.goto("/budgets")
    keyboard.press("Tab")
    keyboard.press("Enter")
    fund = admin.main.get_by_role("link", name="Fund", exact=True)
    for _ in range(30):
        if not fund.evaluate("it => it === document.activeElement"):
            keyboard.press("Tab")
    amount = admin.dialog.get_by_label("Amount")
    keyboard.press("Enter")
    expect(amount).to_be_focused()
    keyboard.press("Escape")
    expect(fund).to_be_focused()
    keyboard.press("Enter")
    expect(amount).to_be_focused()
    keyboard.type("5\n")
    expect(admin.row("acme")).to_contain_text("$15.00")


def test_forms_work_without_the_script(server, visit):
    acme(server, 10)
    page = visit(server, java_script_enabled=False).page
    page.goto("/budgets")
    page.get_by_role("link", name="Fund", exact=True).click()
    page.get_by_label("Amount").fill("$0.000001")
    page.get_by_role("button", name="Fund").click()
    expect(page.get_by_role("heading", name="Budgets")).to_be_visible()
    assert ledger(server, "tenant:acme")["allocated"]["amount"] == 1_000_000_100
