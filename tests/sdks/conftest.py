"""Gives each test a tenant of its own, on a server with evidence and on one without."""

import os
import uuid
from dataclasses import dataclass
from pathlib import Path

import pytest

from tests.harness import budget, new_server
from tests.sdks.spec_proxy import Spec, SpecProxy

WITH_EVIDENCE = {
    "EVIDENCE_SERVER_ID": "https://cycles.example.com/v1",
    "EVIDENCE_SIGNING_PRIVATE_KEY_HEX": "01" * 32,
}


@dataclass
class Tenant:
    """Has 1,000 tokens, of which its agent `writer` may use 250."""

    id: str
    api_key: str


@pytest.fixture(scope="session", params=[{}, WITH_EVIDENCE], ids=["plain", "evidence"])
def server(request):
    with new_server(**request.param) as server:
        yield server


@pytest.fixture(scope="session")
def spec_dir():
    directory = os.environ.get("CYCLESD_SPEC_DIR")
    if not directory:
        assert "CYCLESD_REQUIRE_SPEC" not in os.environ, "CYCLESD_SPEC_DIR is not set"
        return None
    return Path(directory)


@pytest.fixture(scope="session")
def spec(spec_dir):
    return spec_dir and Spec(spec_dir / "cycles-protocol-v0.yaml")


@pytest.fixture
def base_url(server, spec):
    """Where to point an SDK. The test fails if any answer from there departs from the spec."""
    if spec is None:
        yield server.runtime.url
        return
    with SpecProxy(server.runtime.url, spec) as proxy:
        yield proxy.url
    assert proxy.checked > 0
    assert proxy.violations == []


@pytest.fixture
def tenant(server):
    tenant_id = f"sdk-{uuid.uuid4().hex[:12]}"

    def create(collection, **fields):
        body = {"tenant_id": tenant_id, **fields}
        return server.admin.call("POST", f"/v1/admin/{collection}", body)

    create("tenants", name="SDK tests")
    for below, amount in [("", 1000), ("/agent:writer", 250)]:
        create("budgets", **budget(f"tenant:{tenant_id}{below}", amount))
    return Tenant(tenant_id, create("api-keys", name="SDK tests")["key_secret"])
