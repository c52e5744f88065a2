"""A server of its own for each test, and Chromium from PATH."""

import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.console.sample import SETTINGS, populate
from tests.console.visitor import Visitor
from tests.harness import new_server

OFFLINE = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
]

# Long enough for a live page to refresh on a busy machine.
expect.set_options(timeout=30_000)


@pytest.fixture
def server():
    with new_server(**SETTINGS) as server:
        yield server


@pytest.fixture(scope="session")
def sample(receiver):
    """A busy server, for tests that change nothing."""
    with new_server(**SETTINGS) as server:
        yield populate(server, receiver)


@pytest.fixture(scope="session")
def browser():
    path = os.environ.get("CHROMIUM") or shutil.which("chromium")
    assert path, "chromium is not on PATH, and CHROMIUM is not set"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=OFFLINE)


@pytest.fixture
def visit(browser):
    """Signs a new visitor in. The test fails if a script fails or the CSP blocks anything."""
    visitors = []

    def sign_in(server, key=None, **options):
        context = browser.new_context(base_url=server.admin.url, **options)
        visitors.append(visitor := Visitor(context.new_page()))
        visitor.sign_in(key or server.admin_key)
        return visitor

    yield sign_in
    for visitor in visitors:
        visitor.page.context.close()
    assert [error for visitor in visitors for error in visitor.errors] == []


@pytest.fixture
def admin(server, visit):
    return visit(server)
