"""Bulk funding changes exactly the rows that it previews."""

import pytest
from playwright.sync_api import expect

from tests.console.sample import acme, add_budget, ledger, put_allowance, usd

LIST = "/budgets?tenant_id=acme&unit=USD_MICROCENTS"
SCOPES = [f"tenant:acme/app:{name}" for name in ["eng", "eng/agent:a", "eng/agent:b", "engine"]]


def dollars(server, scopes):
    return [ledger(server, scope)["allocated"]["amount"] / 10**8 for scope in scopes]


def preview(server, admin, query, scopes=SCOPES):
    acme(server)
    for scope in scopes:
        add_budget(server, scope, 1)
    admin.page.goto(f"{LIST}&{query}")
    admin.open("Bulk fund")
    return admin.dialog.get_by_role("listitem")


@pytest.mark.parametrize(
    ("prefix", "funded"), [(SCOPES[0], [3, 3, 3, 3]), (f"{SCOPES[0]}/agent:", [1, 3, 3, 1])]
)
def test_it_takes_what_the_list_shows(server, admin, prefix, funded):
    rows = preview(server, admin, f"scope_prefix={prefix}")
    expect(rows).to_have_count(admin.main.locator("td .badge").count())
    admin.submit({"Amount": "$2"})
    expect(admin.dialog).to_contain_text(f"Changed{funded.count(3)}")
    assert dollars(server, SCOPES) == funded


def test_a_row_that_is_swapped_in_is_not_funded_unseen(server, admin):
    rows = preview(server, admin, "search=app:&status=ACTIVE", SCOPES[:2])
    expect(rows).to_have_text(SCOPES[:2])
    server.admin.call("POST", f"/v1/admin/budgets/freeze?scope={SCOPES[1]}&unit=USD_MICROCENTS")
    add_budget(server, SCOPES[2], 1)
    admin.submit({"Amount": "$2"})
    expect(admin.dialog.get_by_role("alert")).to_be_visible()
    expect(rows).to_have_text([SCOPES[0], SCOPES[2]])
    assert dollars(server, SCOPES[:3]) == [1, 1, 1]

    add_budget(server, SCOPES[3], 1)
    admin.submit()
    expect(admin.dialog).to_contain_text("Changed2")
    assert dollars(server, SCOPES) == [3, 1, 3, 1]


def test_a_retry_after_a_lost_answer_reports_what_was_done(server, admin):
    acme(server, 1).spend("tenant:acme", 1)
    admin.page.goto(f"{LIST}&utilization_min=0.9")
    admin.open("Bulk fund")
    admin.lose_next_answer("bulk-budgets")
    admin.submit({"Amount": "$9"})
    expect(admin.dialog.get_by_role("alert")).to_contain_text("may or may not")
    admin.submit()
    expect(admin.dialog).to_contain_text("Changed1")
    assert dollars(server, ["tenant:acme"]) == [10]


def test_an_allowances_many_budgets_do_not_block_the_others(server, admin):
    agents = acme(server)
    add_budget(server, SCOPES[0], 1)
    put_allowance(server, "each", 1)
    for number in range(520):
        agents.record(f"tenant:acme/agent:a{number}", usd(0.01))
    admin.page.goto(LIST)
    admin.open("Bulk fund")
    expect(admin.dialog.get_by_role("listitem")).to_have_text(["tenant:acme", SCOPES[0]])
    expect(admin.dialog).to_contain_text("left out")
    admin.submit({"Amount": "$2", "Operation": "Debit"})
    expect(admin.dialog).to_contain_text(f"{SCOPES[0]} has too little left")
    assert dollars(server, ["tenant:acme", SCOPES[0]]) == [8, 1]
