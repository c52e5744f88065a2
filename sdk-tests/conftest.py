"""Starts the binary named by CYCLESD_BIN and gives each test a tenant of its own on it."""

import os
import subprocess
import uuid
from dataclasses import dataclass
from pathlib import Path

import httpx
import pytest

from spec_proxy import Spec, SpecProxy

ADMIN_KEY = "sdk-tests-admin-key-0123456789abcdef"
WITH_EVIDENCE = {"EVIDENCE_SERVER_ID": "https://cycles.example.com/v1"}


@dataclass
class Server:
    runtime_url: str
    admin_url: str


@dataclass
class Tenant:
    """Has 1,000 tokens, of which its agent `writer` may use 250."""

    id: str
    api_key: str


@pytest.fixture(scope="session", params=[{}, WITH_EVIDENCE], ids=["plain", "evidence"])
def server(request, tmp_path_factory):
    settings = {
        "ADMIN_API_KEY": ADMIN_KEY,
        "CYCLES_ADMIN_ADDR": "127.0.0.1:0",
        "CYCLES_DATA_DIR": str(tmp_path_factory.mktemp("data")),
        "CYCLES_RUNTIME_ADDR": "127.0.0.1:0",
        **request.param,
    }
    command = [os.environ["CYCLESD_BIN"], "serve"]
    with subprocess.Popen(command, env=settings, stdout=subprocess.PIPE, text=True) as process:

        def announced(label):
            line = process.stdout.readline()
            assert line.startswith(label), f"cyclesd did not start: {line!r}"
            return line.removeprefix(label).strip()

        try:
            yield Server(announced("Runtime API:"), announced("Admin API:"))
        finally:
            process.kill()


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
        yield server.runtime_url
        return
    with SpecProxy(server.runtime_url, spec) as proxy:
        yield proxy.url
    assert proxy.checked > 0
    assert proxy.violations == []


@pytest.fixture
def tenant(server):
    tenant_id = f"sdk-{uuid.uuid4().hex[:12]}"

    def create(collection, **fields):
        response = httpx.post(
            f"{server.admin_url}/v1/admin/{collection}",
            headers={"X-Admin-API-Key": ADMIN_KEY},
            json={"tenant_id": tenant_id, **fields},
        )
        assert response.status_code == 201, response.text
        return response.json()

    create("tenants", name="SDK tests")
    for below, amount in [("", 1000), ("/agent:writer", 250)]:
        allocated = {"unit": "TOKENS", "amount": amount}
        create("budgets", scope=f"tenant:{tenant_id}{below}", unit="TOKENS", allocated=allocated)
    return Tenant(tenant_id, create("api-keys", name="SDK tests")["key_secret"])
