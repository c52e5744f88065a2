"""A form that moves money says what it will do, and undoes nobody's change."""

import pytest
from playwright.sync_api import expect

from tests.console.sample import ALLOWANCES, acme, add_budget, ledger, put_allowance, usd

BOT = "tenant:acme/agent:bot"
PLAN = "tenant:acme/allowance:plan/agent:bot"


def page_of(scope):
    return f"/budgets/ledger?scope={scope}&unit=USD_MICROCENTS"


def fund(server, operation, dollars, scope="tenant:acme"):
    path = f"/v1/admin/budgets/fund?tenant_id=acme&scope={scope}&unit=USD_MICROCENTS"
    body = {"operation": operation, "amount": usd(dollars), "idempotency_key": operation}
    server.admin.call("POST", path, body)


@pytest.mark.parametrize(
    ("operation", "amount", "effect", "allocated"),
    [
        ("Debit", "$50", "$44.00 of that from its prepaid credit", 10),
        ("Reset", "$3", "will be $53.00 ($3.00 and $50.00 of prepaid credit)", 53),
        ("Reset spent", "$10", "again with $60.00 ($10.00 and $50.00 of prepaid credit)", 60),
    ],
)
def test_a_cut_first_says_what_becomes_of_credit(
    server, admin, operation, amount, effect, allocated
):
    agents = acme(server, 100)
    put_allowance(server, "plan", 10)
    credit = {"idempotency_key": "paid", "scope": PLAN, "amount": usd(50)}
    server.admin.call("POST", "/v1/x-cyclesd/credits", credit)
    agents.spend(BOT, 4)
    admin.page.goto(page_of(PLAN))
    admin.open("Fund")
    expect(admin.dialog).to_contain_text("It has $50.00 of prepaid credit left")
    admin.submit({"Amount": "$1", "Operation": operation})
    expect(admin.dialog.get_by_role("alert")).to_contain_text("Nothing is changed yet")
    admin.submit({"Amount": amount})
    expect(admin.dialog).to_contain_text(effect)
    assert ledger(server, PLAN)["remaining"] == usd(56)
    with admin.page.expect_navigation():
        admin.submit()
    assert ledger(server, PLAN)["allocated"] == usd(allocated)


@pytest.mark.parametrize("operation", ["Reset", "Reset spent"])
def test_an_old_reset_undoes_no_funding(server, admin, operation):
    acme(server, 100)
    admin.page.goto("/budgets")
    admin.open("Fund")
    fund(server, "CREDIT", 500)
    admin.submit({"Amount": "$120", "Operation": operation})
    expect(admin.dialog.get_by_role("alert")).to_contain_text("allocation: was changed by someone")
    expect(admin.dialog).to_contain_text("left of $600.00")
    assert ledger(server, "tenant:acme")["allocated"] == usd(600)
    with admin.page.expect_navigation():
        admin.submit()
    assert ledger(server, "tenant:acme")["allocated"] == usd(120)


def test_only_debt_is_repaid(server, admin):
    agents = acme(server, 100)
    overdraft = {"overdraft_limit": usd(5), "commit_overage_policy": "ALLOW_WITH_OVERDRAFT"}
    add_budget(server, BOT, 1, **overdraft)
    admin.page.goto(page_of(BOT))
    admin.open("Fund")
    expect(admin.dialog.get_by_role("option", name="Repay debt")).to_have_count(0)

    agents.spend(BOT, 3, estimate=1, overage_policy="ALLOW_WITH_OVERDRAFT")
    admin.page.reload()
    admin.open("Fund")
    expect(admin.dialog).to_contain_text("adds what exceeds the debt to the allocation")
    fund(server, "REPAY_DEBT", 2, BOT)
    admin.submit({"Amount": "$2", "Operation": "Repay debt"})
    expect(admin.dialog.get_by_role("alert")).to_contain_text("nothing to repay")
    assert ledger(server, BOT)["allocated"] == usd(1)


def test_another_amount_after_a_lost_answer_tells_of_the_first(server, admin):
    acme(server, 1)
    admin.page.goto("/budgets")
    admin.open("Fund")
    admin.lose_next_answer("fund")
    admin.submit({"Amount": "$5"})
    expect(admin.dialog.get_by_role("alert")).to_contain_text("may or may not")
    admin.submit({"Amount": "$6"})
    expect(admin.dialog.get_by_role("alert")).to_contain_text("An earlier attempt succeeded")
    assert ledger(server, "tenant:acme")["allocated"] == usd(6)


@pytest.mark.parametrize(
    ("page", "opener", "label", "entries", "problem"),
    [
        (page_of("tenant:acme"), "Fund", "Amount", {"Operation": "Debit"}, "at most $6.00"),
        ("/usage/charges", "Refund", "Amount", {"Reason": "r"}, "has $4.00 left to refund"),
        ("/allowances", "Add credit", "For", {"For": "agent=other"}, "covers no call"),
    ],
)
def test_a_refused_sum_is_kept_and_its_field_named(
    server, admin, page, opener, label, entries, problem
):
    acme(server).spend(BOT, 4)
    put_allowance(server, "plan", 10, match={"agent": "bot"})
    admin.page.goto(page)
    admin.open(opener)
    admin.submit({"Amount": "$500", **entries})
    expect(admin.dialog.get_by_role("alert")).to_contain_text(problem)
    expect(admin.dialog.get_by_label(label, exact=True)).to_have_attribute("aria-invalid", "true")
    expect(admin.dialog.get_by_label("Amount", exact=True)).to_have_value("$500")


def test_periods_are_typed_as_on_the_command_line(server, admin):
    acme(server)
    admin.page.goto("/allowances?tenant_id=acme")
    admin.open("New allowance")
    plan = {"Name": "plan", "Amount": "$1", "Forget when idle for": "7d"}
    admin.submit({**plan, "Renews every": "1m"})
    expect(admin.dialog.get_by_role("alert")).to_contain_text("Renews every: 1m is ambiguous")
    with admin.page.expect_navigation():
        admin.submit({"Renews every": "month"})
    saved = server.admin.call("GET", f"{ALLOWANCES}/plan")
    assert (saved["renew"]["every"], saved["forget_after"]) == ("P1M", "P7D")
    admin.open("Edit")
    expect(admin.dialog.get_by_label("Forget when idle for")).to_have_value("7d")
