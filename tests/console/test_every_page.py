"""Follows one link of each kind, and checks whatever it leads to.

With CONSOLE_SCREENSHOTS set to a folder, it leaves a picture of each page there.
"""

import os
import re
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import pytest

from tests.console.sample import MARKUP, add_key, populate

LOOKS = {
    "light": {"color_scheme": "light", "viewport": {"width": 1280, "height": 800}},
    "dark": {"color_scheme": "dark", "viewport": {"width": 1280, "height": 800}},
    "phone": {"color_scheme": "light", "viewport": {"width": 375, "height": 700}},
}

# Pages that take a filter or a choice to reach.
CHOSEN = [
    "/explain?tenant_id=acme&amount=$500&workspace=prod&agent=new",
    "/do/bulk-budgets?tenant_id=acme&unit=USD_MICROCENTS",
    "/do/bulk-tenants?status=ACTIVE",
    "/do/bulk-webhooks?status=ACTIVE",
    "/do/edit-allowance?tenant_id=acme&name=daily",
    "/find?id=research",
    "/budgets?sort_by=utilization&sort_dir=desc",
    "/policies?tenant_id=acme",
    "/reservations?tenant_id=acme",
    "/tenants/acme",
]

SERIOUS_VIOLATIONS = """async () => (await axe.run({resultTypes: ["violations"]})).violations
    .filter(it => ["serious", "critical"].includes(it.impact))
    .map(it => `${it.id}: ${it.nodes[0].html} ${it.nodes[0].failureSummary}`)"""


def kind_of(address):
    parts = urlsplit(address)
    path = re.sub(r"^/(tenants|reservations|webhooks|traces|evidence)/.+", r"/\1/one", parts.path)
    variant = "".join(parse_qs(parts.query).get("api", []))
    return "-".join(filter(None, [*path.split("/"), variant])) or "overview"


def links(page, prefix):
    anchors = page.locator(f"a[href^='{prefix}']")
    return anchors.evaluate_all("all => all.map(it => it.getAttribute('href'))")


def faults_of(page, picture):
    page.evaluate(Path(os.environ["AXE_SCRIPT"]).read_text())
    faults = page.evaluate(SERIOUS_VIOLATIONS)
    if page.evaluate("document.documentElement.scrollWidth > innerWidth"):
        faults.append("is wider than the window")
    if page.locator("img[src=x]").count():
        faults.append("shows a name as markup")
    if folder := os.environ.get("CONSOLE_SCREENSHOTS"):
        page.screenshot(path=Path(folder) / f"{picture}.png", full_page=True)
    return [f"{page.url}: {fault}" for fault in faults]


def tour(visitor, name, starts=()):
    """Returns the text of each kind of page."""
    page, texts, faults = visitor.page, {}, []
    waiting = ["/", *starts]
    while waiting:
        address = waiting.pop(0)
        # A bulk action needs a filter first.
        needs_filter = address.startswith("/do/bulk") and address not in starts
        kind = kind_of(address) + ("-chosen" if address in starts else "")
        if kind in texts or needs_filter or "export=" in address:
            continue
        assert page.goto(address).status == 200, f"{address}: {visitor.main.inner_text()}"
        texts[kind] = visitor.main.inner_text()
        faults += faults_of(page, f"{name}-{kind}")
        waiting += links(page, "/")
    assert faults == []
    return texts


@pytest.mark.parametrize("look", LOOKS)
def test_a_busy_server(sample, visit, look):
    texts = tour(visit(sample.server, **LOOKS[look]), look, CHOSEN)
    details = {"budgets-ledger", "evidence-one", "reservations-one", "traces-one", "webhooks-one"}
    assert details | {"do-fund", "do-release", "reference-admin", "usage-charges"} <= texts.keys()
    for kind in ["overview", "tenants", "keys", "webhooks", "allowances", "policies-chosen"]:
        assert MARKUP in texts[kind]
    assert "microcent" not in texts["overview"].lower() + texts["budgets"].lower()


def test_every_budget_has_its_page(sample, visit):
    visitor = visit(sample.server)
    visitor.page.goto("/budgets")
    addresses = links(visitor.page, "/budgets/ledger")
    assert any("allowance%3Aper-model" in address for address in addresses)
    assert {visitor.page.request.get(address).status for address in addresses} == {200}


def test_an_empty_server(server, visit):
    texts = tour(visit(server, **LOOKS["light"]), "empty")
    assert "Make your first reservation" in texts["overview"]
    assert "No budgets yet" in texts["budgets"]


def test_a_tenants_key_is_offered_only_what_it_may_see(sample, visit):
    texts = tour(visit(sample.server, sample.agents["acme"].key, **LOOKS["light"]), "tenant")
    assert "agent:research" in texts["budgets"]
    assert not {"tenants", "keys", "audit", "do-fund", "do-freeze"} & texts.keys()
    assert [kind for kind, text in texts.items() if "globex" in text] == []


def test_a_confined_key_sees_only_its_scopes(server, visit, receiver):
    populate(server, receiver)
    key = add_key(server, "acme", permissions=["admin:read"], scope_filter=["workspace:staging"])
    texts = tour(visit(server, key["key_secret"], **LOOKS["light"]), "confined")
    assert "test-writer" in texts["overview"]
    assert [kind for kind, text in texts.items() if "research" in text or "globex" in text] == []


@pytest.mark.parametrize("look", LOOKS)
def test_the_dialog_and_the_sign_in_page(sample, visit, look):
    visitor = visit(sample.server, **LOOKS[look])
    visitor.open("Fund")
    visitor.submit({"Amount": "five"})
    visitor.dialog.get_by_role("alert").wait_for()
    assert faults_of(visitor.page, f"{look}-dialog") == []
    visitor.page.goto("/sign-in")
    assert faults_of(visitor.page, f"{look}-sign-in") == []
