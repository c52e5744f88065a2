"""An edit sends only what was changed, and can take a setting away."""

import pytest
from playwright.sync_api import expect

from tests.console.sample import (
    ALLOWANCES,
    acme,
    add_budget,
    add_tenant,
    ledger,
    put_allowance,
    usd,
)


def add_policy(server, **fields):
    policy = {"tenant_id": "acme", "name": "Pace", "scope_pattern": "tenant:acme/*", **fields}
    return server.admin.call("POST", "/v1/admin/policies", policy)["policy_id"]


def only(server, path, items):
    (item,) = server.admin.call("GET", f"/v1/admin/{path}?tenant_id=acme")[items]
    return item


def test_an_old_form_gives_a_key_no_rights_back(server, admin):
    acme(server, permissions=["budgets:write", "balances:read"], description="two\nlines")
    key_id = only(server, "api-keys", "keys")["key_id"]
    admin.page.goto("/keys")
    admin.open("Edit")
    narrowed = {"permissions": ["balances:read"], "scope_filter": ["agent:bot"]}
    server.admin.call("PATCH", f"/v1/admin/api-keys/{key_id}", narrowed)
    admin.submit({"Name": "renamed"})
    expect(admin.page.get_by_role("status")).to_have_text("The key is saved.")
    kept = {**narrowed, "name": "renamed", "description": "two\nlines"}
    assert kept.items() <= only(server, "api-keys", "keys").items()
    admin.do("Edit")
    expect(admin.page.get_by_role("status")).to_have_text("Nothing was changed.")


@pytest.mark.parametrize("kind", ["policy", "allowance", "tenant"])
def test_an_old_form_keeps_another_operators_change(server, admin, kind):
    add_tenant(server, "acme")
    rule = put_allowance(server, "each", 5)
    page, path, theirs, mine = {
        "policy": (
            "/policies",
            f"/v1/admin/policies/{add_policy(server)}",
            {"status": "DISABLED"},
            {"Name": "Mine"},
        ),
        "allowance": (
            "/allowances",
            f"{ALLOWANCES}/{rule['name']}",
            {"exceptions": [{"for": {"agent": "rogue"}, "amount": 0}]},
            {"Amount": "$6"},
        ),
        "tenant": (
            "/tenants/acme",
            "/v1/admin/tenants/acme",
            {"max_reservation_extensions": 2},
            {"Name": "Mine"},
        ),
    }[kind]
    admin.page.goto(page)
    admin.open("Edit")
    server.admin.call("PATCH", path, theirs)
    admin.submit(mine)
    expect(admin.page.get_by_role("status")).to_contain_text("is saved")
    saved = (
        only(server, "policies", "policies") if kind == "policy" else server.admin.call("GET", path)
    )
    assert theirs.items() <= saved.items()


def test_a_conflict_is_refused_and_shows_the_other_value(server, admin):
    add_tenant(server, "acme")
    put_allowance(server, "each", 5)
    admin.page.goto("/allowances")
    admin.open("Edit")
    put_allowance(server, "each", 2)
    admin.submit({"Amount": "$6", "Most budgets": "9"})
    expect(admin.dialog.get_by_role("alert")).to_contain_text("Amount: was changed by someone else")
    expect(admin.dialog.get_by_label("Amount")).to_have_value("$2.00")
    assert "max_ledgers" not in server.admin.call("GET", f"{ALLOWANCES}/each")
    admin.submit({"Amount": "$3"})
    expect(admin.row("$3.00")).to_be_visible()
    assert server.admin.call("GET", f"{ALLOWANCES}/each")["max_ledgers"] == 9


def test_a_blank_takes_a_setting_away(server, admin):
    add_tenant(server, "acme")
    dates = {"effective_from": "2026-01-01T00:00:00Z", "effective_until": "9999-12-31T23:59:59Z"}
    add_policy(server, priority=7, commit_overage_policy="REJECT", **dates)
    admin.page.goto("/policies")
    admin.do("Edit", {"Priority": "", "Overage policy": "Default", "In force from": ""})
    assert only(server, "policies", "policies")["effective_until"] == dates["effective_until"]
    admin.do("Edit", {"In force until": ""})
    policy = only(server, "policies", "policies")
    assert policy["priority"] == 0 and not policy.keys() & {"commit_overage_policy", *dates}

    add_budget(server, "tenant:acme", 1, overdraft_limit=usd(30), commit_overage_policy="REJECT")
    admin.page.goto("/budgets/ledger?scope=tenant:acme&unit=USD_MICROCENTS")
    admin.do("Configure", {"Overdraft limit": "", "Overage policy": "Default"})
    budget = ledger(server, "tenant:acme")
    assert budget["overdraft_limit"] == usd(0) and "commit_overage_policy" not in budget
