"""An end user needs no allowance to be found."""

from playwright.sync_api import expect

from tests.console.sample import acme, put_allowance, usd
from tests.harness import budget, tokens

BOT = "tenant:acme/agent:bot"


def test_a_dimension_outlasts_the_latest_line_items(server, admin):
    agents = acme(server, 100)
    agents.record(BOT, usd(3), user="ann", team="blue", run="r-17")
    put_allowance(server, "teams", 50, per=["dimensions.team"])
    for _ in range(101):
        agents.record(BOT, usd(0.01))
    for name in ["ann", "blue"]:
        admin.find(name)
        expect(admin.card("Spend in 30 days")).to_contain_text("$3.00")
    admin.find("r-17")
    expect(admin.main).to_contain_text("dimensions.user dimensions.team and Usage filters")

    admin.follow("Usage")
    admin.main.get_by_text("More filters").click()
    admin.filter({"Group on another dimension": "run"})
    expect(admin.main.get_by_label("Group by")).to_have_value("dimensions.run")
    admin.follow("r-17")
    expect(admin.row("small-chat")).to_contain_text("$3.00")


def test_an_end_user_is_found_in_any_unit_and_letter_case(server, admin):
    agents = acme(server)
    server.admin.call("POST", "/v1/admin/budgets", budget("tenant:acme"))
    agents.record(BOT, usd(1))
    agents.record(BOT, tokens(5), buyer="Zoë@Example.com")
    admin.find("ZOË@example.com")
    admin.follow("Zoë@Example.com", within=admin.card("Spend in 30 days"))
    expect(admin.stat("Cost")).to_have_text("5 tokens")
