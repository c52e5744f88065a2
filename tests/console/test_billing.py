"""Real cost, each end user's bill, refunds and prepaid credit."""

import os
import subprocess
from datetime import datetime
from zoneinfo import ZoneInfo

from playwright.sync_api import expect

from tests.console.sample import ALLOWANCES, acme, ledger, usd

BOT = "tenant:acme/agent:bot"
KOLKATA = "Asia/Kolkata"


def costs(visitor):
    return visitor.main.locator("td[data-label=Cost] > .amount")


def test_every_headline_is_real_cost_with_the_unsettled_beside_it(server, admin):
    agents = acme(server, 1.60)
    agents.reserve("tenant:acme/agent:killed", 0.60)
    agents.spend(BOT, 3.30, estimate=0.50)
    admin.page.goto("/reservations")
    admin.do("Force release")
    for page, headline in [
        ("/", "Spent in 24 hours"),
        ("/usage", "Cost"),
        ("/usage/charges", "Cost"),
    ]:
        admin.page.goto(page)
        for label, figure in [(headline, "$3.30"), ("Uncharged", "$2.30"), ("Unsettled", "$0.60")]:
            expect(admin.stat(label)).to_have_text(figure)
    expect(admin.row("killed").locator("[data-label=Unsettled]")).to_have_text("$0.60")


def test_a_period_is_exact_in_any_zone(server, visit):
    agents = acme(server)
    agents.record(BOT, usd(5))
    between = datetime.now(ZoneInfo(KOLKATA)).replace(tzinfo=None).isoformat()
    admin = visit(server, timezone_id=KOLKATA)
    agents.record(BOT, usd(3.85))
    for window, cost in [(f"to={between}", "$5.00"), (f"from={between}", "$3.85")]:
        admin.page.goto(f"/usage?{window}")
        expect(admin.stat("Cost")).to_have_text(cost)
        admin.follow("Line items")
        expect(admin.stat("Cost")).to_have_text(cost)
        expect(costs(admin)).to_have_text([cost])
    admin.page.goto("/")
    expect(admin.stat("Spent in 24 hours")).to_have_text("$8.85")


def test_spend_is_grouped_and_filtered_by_end_user_and_action(server, admin):
    agents = acme(server, 100)
    agents.record(BOT, usd(4), "large", user="Doe, J")
    agents.record(BOT, usd(2), "small", user="Doe, J")
    agents.record(BOT, usd(3), "small", user="ann")
    agents.record(BOT, usd(1), "small")
    admin.page.goto("/usage")
    admin.main.get_by_label("Group by").select_option("dimensions.user")
    admin.filter({})
    expect(costs(admin)).to_have_text(["$6.00", "$3.00", "$1.00"])
    admin.follow("No dimensions.user")
    expect(admin.stat("Cost")).to_have_text("$1.00")
    admin.page.go_back()
    admin.follow("Doe, J")
    expect(costs(admin)).to_have_text(["$4.00", "$2.00"])
    admin.follow("small")
    admin.filter({})
    admin.follow("Line items")
    expect(costs(admin)).to_have_text(["$2.00"])
    admin.filter({"Dimensions, as name=value": "user=ann"})
    expect(admin.stat("Cost")).to_have_text("$3.00")


def test_the_statement_is_the_command_lines(server, visit, tmp_path):
    acme(server).record(BOT, usd(1.25), user="résumé")
    month = datetime.now(ZoneInfo(KOLKATA)).strftime("%Y-%m")
    admin = visit(server, timezone_id=KOLKATA)
    admin.page.goto("/usage?tenant_id=acme")
    admin.follow("Statement")
    admin.filter({"Split by": "nobody"})
    expect(admin.main.get_by_role("alert")).to_contain_text("Split by: ")
    for label, value in [("Month", month), ("Time zone", KOLKATA), ("Split by", "dimensions.user")]:
        admin.main.get_by_label(label).fill(value)
    with admin.page.expect_download() as download:
        admin.main.get_by_role("button", name="Download").click()
    content = download.value.path().read_bytes()

    flags = (
        f"--tenant acme --month {month} --time-zone {KOLKATA} --by dimensions.user --output s.csv"
    )
    settings = {"CYCLES_ADMIN_URL": server.admin.url, "ADMIN_API_KEY": server.admin_key}
    command = [os.path.abspath(os.environ["CYCLESD_BIN"]), "statement", *flags.split()]
    subprocess.run(command, env=settings, cwd=tmp_path, check=True)
    assert content == (tmp_path / "s.csv").read_bytes()
    assert "résumé" in content.decode() and "1.25" in content.decode()


def test_a_direct_event_is_found_and_refunded(server, admin):
    event = acme(server).record(BOT, usd(3))
    admin.find(event["event_id"])
    admin.do("Refund", {"Amount": "$1", "Reason": "goodwill"})
    admin.open("Refund")
    admin.submit({"Amount": "$2.50", "Reason": "too much"})
    expect(admin.dialog.get_by_role("alert")).to_contain_text("$2.00")
    admin.submit({"Amount": "$2"})
    expect(costs(admin)).to_have_text(["$3.00", "-$1.00", "-$2.00"])
    assert ledger(server, "tenant:acme")["spent"] == usd(0)
    expect(admin.main.get_by_role("link", name="Refund")).to_have_count(0)
    admin.page.goto(f"/do/refund?id={event['event_id']}")
    expect(admin.main).to_contain_text("All of it has been refunded")


def test_credit_is_prepaid_before_a_budgets_first_use(server, admin):
    agents = acme(server, 100)
    admin.page.goto("/allowances?tenant_id=acme")
    plan = {"Name": "plan", "Amount": "$10", "Forget when idle for": "P7D"}
    admin.do("New allowance", plan)
    assert server.admin.call("GET", f"{ALLOWANCES}/plan")["forget_after"] == "P7D"
    admin.open("Add credit")
    admin.submit({"Amount": "$50"})
    expect(admin.dialog.get_by_role("alert")).to_contain_text("For: needs a value after agent=")
    admin.submit({"For": "agent=bot"})
    expect(admin.stat("Remaining")).to_have_text("$60.00")
    agents.spend(BOT, 25)
    admin.do("Add credit", {"Amount": "$1"})
    expect(admin.stat("Prepaid credit")).to_have_text("$36.00")
