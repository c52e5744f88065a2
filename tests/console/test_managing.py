"""Tenants, keys, policies and webhooks, one at a time and in bulk."""

import csv
import json

import pytest
from playwright.sync_api import expect

from tests.console.sample import acme, add_budget, add_key, add_tenant, add_webhook


def test_a_tenant_is_edited_suspended_and_closed(server, admin):
    agents = acme(server)
    agents.reserve("tenant:acme", 1)
    awkward = {"a=b": " two\nlines "}
    server.admin.call("PATCH", "/v1/admin/tenants/acme", {"metadata": awkward})
    admin.page.goto("/tenants/acme")
    admin.do("Edit", {"Most extensions": "3"}, within=admin.card("Settings"))
    tenant = server.admin.call("GET", "/v1/admin/tenants/acme")
    assert (tenant["max_reservation_extensions"], tenant["metadata"]) == (3, awkward)

    admin.do("Suspend")
    assert "TENANT_SUSPENDED" in agents.reserve("tenant:acme", 1)["message"]
    admin.do("Reactivate")
    admin.open("Close")
    expect(admin.dialog).to_contain_text("Calls in flight: 1")
    admin.submit()
    expect(admin.dialog.get_by_role("alert")).to_contain_text("is required")
    admin.submit({"I understand that this cannot be undone": True})
    expect(admin.page.get_by_role("status")).to_contain_text("status is changed")
    expect(admin.row("agents")).to_contain_text("Revoked")


def test_a_key_is_narrowed_rotated_and_revoked(server, admin):
    agents = acme(server)
    admin.page.goto("/keys")
    expect(admin.row("agents")).to_contain_text("in 90 days")
    admin.do("Edit", {"Only these scopes": "agent:bot", "reservations:extend": False})
    assert agents.reserve("tenant:acme/agent:other", 1)["error"] == "FORBIDDEN"
    admin.open("Rotate")
    admin.submit({"Old key lasts": "3h"})
    admin.take_secret()
    expect(admin.row("in 3 h")).to_contain_text("Replaced")
    expect(admin.main.get_by_role("link", name="Rotate")).to_have_count(1)
    admin.do("Revoke", {"Reason": "left & replaced"}, within=admin.row("in 3 h"))
    new, old = server.admin.call("GET", "/v1/admin/api-keys")["keys"]
    assert (old["status"], old["revoked_reason"]) == ("REVOKED", "left & replaced")
    assert (new["status"], new["scope_filter"]) == ("ACTIVE", ["agent:bot"])
    assert len(new["permissions"]) == 5


def test_the_first_page_warns_of_trouble(sample, visit):
    attention = visit(sample.server).card("Needs attention").get_by_role("listitem")
    for label, subject in [
        ("Expiring", "nightly batch"),
        ("Expiring", "in 5 days"),
        ("Failing", "/down"),
        ("Frozen", "app:archive"),
        ("In debt", "app:import"),
        ("Over limit", "agent:crawler"),
    ]:
        expect(attention.filter(has_text=label)).to_contain_text(subject)


def test_a_policy_denies_until_its_limit_is_cleared(server, admin):
    agents = acme(server)
    admin.page.goto("/policies")
    admin.do("New policy", {"Name": "slow", "Reservations a minute": "1", "Most tokens": "50"})
    answers = [agents.reserve("tenant:acme/agent:bot", 1) for _ in range(3)]
    assert answers[0]["caps"] == {"max_tokens": 50}
    assert "LIMIT_EXCEEDED" in [answer.get("error") for answer in answers]
    admin.page.goto("/")
    admin.do("Edit policy", {"Reservations a minute": ""})
    assert agents.reserve("tenant:acme/agent:bot", 1)["caps"] == {"max_tokens": 50}


def test_a_webhook_from_creation_to_deletion(server, admin, receiver):
    page, dialog = admin.page, admin.dialog
    page.goto("/webhooks")
    only_ours = {"Blocked address ranges": "", "Allowed URLs": f"{receiver}/*"}
    admin.do("URL policy", {**only_ours, "Allow plain HTTP": True})
    admin.open("New webhook")
    admin.submit({"URL": f"{receiver}/hook", "budget.created": True, "Headers": "X-Team=blue"})
    first_secret = admin.take_secret()
    acme(server)

    page.goto("/audit")
    admin.row("createBudget").locator("a[href^='/traces/']").click()
    expect(admin.card("Audit entries")).to_contain_text("createBudget")
    expect(admin.card("Events")).to_contain_text("budget.created")
    expect(admin.card("Webhook deliveries").locator("tbody .badge")).to_have_text(["Success"])

    admin.main.get_by_role("link", name=f"{receiver}/hook").click()
    for action, report in [("Test", "answered 204"), ("Replay", "Queued 1 event.")]:
        admin.open(action)
        admin.submit()
        expect(dialog).to_contain_text(report)
        dialog.get_by_role("button", name="Close").click()
    admin.open("Rotate secret")
    admin.submit()
    second_secret = admin.take_secret()
    assert second_secret.startswith("whsec_") and second_secret != first_secret
    admin.do("Edit", {"Name": "Pager"})
    expect(admin.card("Details")).to_contain_text("X-Team=********")
    admin.do("Pause")
    expect(admin.card("Details")).to_contain_text("Paused")
    admin.do("Resume")
    admin.do("Delete")
    expect(admin.main).to_contain_text("No webhooks yet")


def test_one_failed_delivery_is_sent_again_from_its_row(server, admin, receiver):
    server.admit_only(receiver)
    webhook = add_webhook(server, f"{receiver}/down", retry_policy={"max_retries": 0})
    acme(server)
    admin.page.goto(f"/webhooks/{webhook['subscription_id']}")
    expect(admin.row("budget.created")).to_contain_text("Failed")
    admin.do("Edit", {"URL": f"{receiver}/up"})
    admin.do("Send again")
    expect(admin.row("budget.created").locator(".badge")).to_have_text(["Success", "Failed"])


def test_lists_page_sort_export_and_change_in_bulk(server, admin):
    for number in range(120):
        add_tenant(server, f"team-{number:03}", "=1+1" if number == 0 else "Team")
    page, first = admin.page, admin.main.locator("tbody tr").first
    page.goto("/tenants")
    page.get_by_role("link", name="Next page").click()
    expect(first).to_contain_text("team-050")
    page.get_by_role("link", name="Id", exact=False).and_(page.locator("th a")).click()
    expect(first).to_contain_text("team-119")

    def exported(kind):
        with page.expect_download() as download:
            page.get_by_role("link", name=kind).click()
        return download.value.path().read_text()

    rows = list(csv.DictReader(exported("CSV").splitlines()))
    assert (len(rows), rows[-1]["name"]) == (120, "'=1+1")
    assert json.loads(exported("JSON"))[-1]["name"] == "=1+1"

    admin.open("Bulk action")
    expect(admin.dialog).to_contain_text("Filter the list first")
    page.goto("/tenants?search=team-11")
    admin.open("Bulk action")
    admin.submit({"Action": "Suspend", "I have checked the list": True})
    expect(admin.dialog).to_contain_text("Changed10")
    suspended = server.admin.call("GET", "/v1/admin/tenants?status=SUSPENDED")["tenants"]
    assert len(suspended) == 10


@pytest.mark.parametrize(
    ("entries", "problem"),
    [
        ({"Amount": "1,5"}, "Amount: must have a point before decimals"),
        ({"Amount": "5 tokens"}, "Amount: must be in this unit: US dollars"),
        ({"Amount": "$1", "Scope": "tenant:acme/robot:x"}, "Scope: a level must be one of"),
        ({"Amount": "$1"}, "already has a budget"),
    ],
)
def test_a_refused_form_names_the_cause_and_keeps_its_entries(server, admin, entries, problem):
    acme(server)
    admin.page.goto("/budgets?tenant_id=acme")
    admin.open("New budget")
    admin.submit(entries)
    expect(admin.dialog.get_by_role("alert")).to_contain_text(problem)
    expect(admin.dialog.get_by_label("Amount")).to_have_value(entries["Amount"])


def test_a_tenants_key_manages_its_own_until_it_is_revoked(server, visit):
    acme(server)
    add_tenant(server, "globex")
    add_budget(server, "tenant:globex", 77)
    key = add_key(server, "acme", permissions=["admin:read", "budgets:write"])
    tenant = visit(server, key["key_secret"])
    for page in ["/", "/budgets", "/events", "/usage", "/allowances", "/webhooks", "/policies"]:
        assert tenant.page.goto(f"{page}?tenant_id=globex").status == 200
        assert "globex" not in tenant.main.inner_text()
    for page in ["/tenants", "/audit", "/budgets/ledger?scope=tenant:globex&unit=USD_MICROCENTS"]:
        assert tenant.page.goto(page).status in {403, 404}
    tenant.page.goto("/budgets")
    tenant.do("New budget", {"Scope": "tenant:acme/agent:bot", "Amount": "$3"})
    expect(tenant.stat("Remaining")).to_have_text("$3.00")

    server.admin.call("DELETE", f"/v1/admin/api-keys/{key['key_id']}")
    expect(tenant.page.get_by_role("heading", name="Sign in")).to_be_visible()
    assert tenant.page.context.cookies() == []


def test_signing_out_ends_a_copy_of_the_cookie_too(server, admin, visit):
    copier, bystander = visit(server), visit(server)
    copier.page.context.add_cookies(admin.page.context.cookies())
    copier.page.goto("/tenants")
    copier.open("New tenant")

    admin.page.get_by_role("button", name="Sign out").click()
    expect(admin.page.get_by_role("heading", name="Sign in")).to_be_visible()
    copier.submit({"Tenant id": "late", "Name": "Late"})
    expect(copier.page.get_by_role("heading", name="Sign in")).to_be_visible()
    bystander.page.goto("/tenants")
    expect(bystander.page.get_by_role("heading", name="Tenants")).to_be_visible()
    expect(bystander.row("late")).to_have_count(0)
