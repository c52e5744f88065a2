"""One server for all the tests, whose webhooks may reach only the one receiver."""

import pytest

from tests import harness
from tests.schemas.world import World


@pytest.fixture(scope="session")
def server():
    with harness.new_server(
        CYCLES_PUBLIC_RATE_LIMIT_ENABLED="false",
        AUTH_FAILURE_RATE_LIMIT_ENABLED="false",
        EVIDENCE_SERVER_ID="https://cycles.example.com/v1",
        EVIDENCE_SIGNING_PRIVATE_KEY_HEX="01" * 32,
        WEBHOOK_URL_GUARD_ALLOW_PRIVATE_NETWORKS="true",
    ) as server:
        yield server


@pytest.fixture
def world(server, receiver):
    """Fails an operation that never succeeds, since its main schema was then never checked."""
    world = World(server, receiver)
    yield world
    assert any(status < 300 for status in world.statuses), f"only refusals: {world.statuses}"
