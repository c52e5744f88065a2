"""A stop is one thing, and Resume lifts all of it."""

import os
import subprocess

import pytest
from playwright.sync_api import expect

from tests.console.sample import ALLOWANCES, acme

BOT = "tenant:acme/agent:bot"


def stop(server, agent):
    settings = {
        "CYCLES_ADMIN_URL": server.admin.url,
        "CYCLES_BASE_URL": server.runtime.url,
        "ADMIN_API_KEY": server.admin_key,
    }
    command = [os.environ["CYCLESD_BIN"], "agent", "stop", "acme", agent, "--yes"]
    subprocess.run(command, env=settings, check=True)


@pytest.mark.parametrize(
    "page", ["/", "/allowances", "/explain?tenant_id=acme&amount=$1&agent=bot"]
)
def test_resume_lifts_a_stop_in_every_unit(server, admin, page):
    agents = acme(server)
    stop(server, "bot")
    stop(server, "other")
    agents.reserve(BOT, 1)
    admin.page.goto(page)
    row = admin.row("stopped").filter(has_not_text="other")
    expect(row.locator("a.button")).to_have_text(["Resume"])
    admin.do("Resume", within=row)
    left = server.admin.call("GET", ALLOWANCES)["allowances"]
    assert [it["match"]["agent"] for it in left] == ["other"] * 4
    assert agents.reserve(BOT, 1)["decision"] == "ALLOW"
