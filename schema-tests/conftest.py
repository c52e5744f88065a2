"""Starts the binary named by CYCLESD_BIN, and the one receiver that its webhooks may reach."""

import os
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from benchmarks import harness
from benchmarks.stores import scratch_store
from world import World


class Receiver(BaseHTTPRequestHandler):
    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        self.send_response(204)
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture(scope="session")
def receiver_url():
    with ThreadingHTTPServer(("127.0.0.1", 0), Receiver) as receiver:
        threading.Thread(target=receiver.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{receiver.server_port}"
        receiver.shutdown()


@pytest.fixture(scope="session")
def server():
    with (
        scratch_store(os.environ.get("CYCLESD_TEST_DATABASE_URL")) as store,
        harness.running(
            Path(os.environ["CYCLESD_BIN"]),
            store,
            CYCLES_PUBLIC_RATE_LIMIT_ENABLED="false",
            AUTH_FAILURE_RATE_LIMIT_ENABLED="false",
            EVIDENCE_SERVER_ID="https://cycles.example.com/v1",
            EVIDENCE_SIGNING_PRIVATE_KEY_HEX="01" * 32,
            WEBHOOK_URL_GUARD_ALLOW_PRIVATE_NETWORKS="true",
        ) as server,
    ):
        yield server


@pytest.fixture
def world(server, receiver_url):
    """Fails an operation that never succeeds, since its main schema was then never checked."""
    world = World(server, receiver_url)
    yield world
    assert any(status < 300 for status in world.statuses), f"only refusals: {world.statuses}"
