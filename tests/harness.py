"""A server of one's own on a scratch store, for the suites here and for the benchmarks."""

import base64
import http.client
import json
import os
import secrets
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import psycopg
from prometheus_client.openmetrics.parser import text_string_to_metric_families
from psycopg import sql

# A kept store must meet the same key again, and holds nothing worth hiding.
ENCRYPTION_KEY = base64.b64encode(bytes(32)).decode()


def require(holds: bool, problem: str) -> None:
    """A wrong result ends a benchmark. A slow one is only reported."""
    if not holds:
        raise SystemExit(f"error: {problem}")


def tokens(amount: int) -> dict[str, Any]:
    return {"unit": "TOKENS", "amount": amount}


def budget(scope: str, allocated: int = 10**12) -> dict[str, Any]:
    tenant_id = scope.removeprefix("tenant:").partition("/")[0]
    return {
        "tenant_id": tenant_id,
        "scope": scope,
        "unit": "TOKENS",
        "allocated": tokens(allocated),
    }


def request(**subject: str) -> dict[str, Any]:
    return {
        "idempotency_key": secrets.token_hex(8),
        "subject": subject,
        "action": {"kind": "llm.completion", "name": "benchmark"},
    }


def reservation(**subject: str) -> dict[str, Any]:
    return {**request(**subject), "estimate": tokens(10), "ttl_ms": 3_600_000}


class Port:
    """One of the server's two APIs, called with the admin key on one connection."""

    def __init__(self, url: str, admin_key: str) -> None:
        self.url = url
        self.headers = {"X-Admin-API-Key": admin_key}
        self._connection = http.client.HTTPConnection(urlsplit(url).netloc, timeout=60)
        self._last_used = time.monotonic()

    def close(self) -> None:
        self._connection.close()

    def exchange(self, method: str, path: str, body: object, key: str | None) -> tuple[int, bytes]:
        """Sends a tenant's `key` in place of the admin's. Returns the status and the body."""
        # The server closes a connection that has been idle for long.
        if time.monotonic() - self._last_used > 60:
            self.close()
        self._last_used = time.monotonic()
        headers = self.headers if key is None else {"X-Cycles-API-Key": key}
        content = None if body is None else json.dumps(body).encode()
        self._connection.request(
            method, path, content, {**headers, "Content-Type": "application/json"}
        )
        response = self._connection.getresponse()
        return response.status, response.read()

    def send(self, method: str, path: str, body: object = None, key: str | None = None) -> bytes:
        """Accepts only success."""
        status, answer = self.exchange(method, path, body, key)
        require(status < 300, f"{method} {path} answered {status}: {answer!r}")
        return answer

    def call(self, method: str, path: str, body: object = None, key: str | None = None) -> Any:
        return json.loads(self.send(method, path, body, key))

    def time(self, method: str, path: str, body: object = None, key: str | None = None) -> float:
        """Seconds until the answer's last byte."""
        started = time.perf_counter()
        self.send(method, path, body, key)
        return time.perf_counter() - started

    def pages(self, path: str, items: str) -> Iterator[Any]:
        """Every item of the list at `path`, which must have a query."""
        cursor: str | None = ""
        while cursor is not None:
            page = self.call("GET", f"{path}&limit=100&cursor={cursor}")
            yield from page[items]
            cursor = page.get("next_cursor")

    def metric(self, name: str, **labels: str) -> float:
        """The sum of the series that have these labels."""
        families = text_string_to_metric_families(  # type: ignore[no-untyped-call]
            self.send("GET", "/actuator/prometheus").decode()
        )
        return sum(
            float(sample.value)
            for family in families
            for sample in family.samples
            if sample.name == name and labels.items() <= sample.labels.items()
        )


@dataclass(frozen=True)
class Server:
    runtime: Port
    admin: Port
    admin_key: str
    kill: Callable[[], None] = lambda: None
    pid: int | None = None

    def add_tenant(self, permissions: Sequence[str] | None = None) -> tuple[str, str]:
        """Returns the id of a new tenant that has a budget, and its key."""
        tenant_id = f"new-{secrets.token_hex(6)}"
        named = {"tenant_id": tenant_id, "name": "Benchmark"}
        self.admin.call("POST", "/v1/admin/tenants", named)
        self.admin.call("POST", "/v1/admin/budgets", budget(f"tenant:{tenant_id}"))
        key = named if permissions is None else {**named, "permissions": permissions}
        return tenant_id, self.admin.call("POST", "/v1/admin/api-keys", key)["key_secret"]

    def time_reserve(self, key: str, **subject: str) -> float:
        return self.runtime.time("POST", "/v1/reservations", reservation(**subject), key)

    def admit_only(self, receiver_url: str) -> None:
        """Lets webhooks go to one loopback receiver, and nowhere else."""
        security = {
            "allow_http": True,
            "blocked_cidr_ranges": [],
            "allowed_url_patterns": [f"{receiver_url}/*"],
        }
        self.admin.call("PUT", "/v1/admin/config/webhook-security", security)


@dataclass(frozen=True)
class Store:
    folder: Path
    database_url: str | None = None


@contextmanager
def scratch_store(postgres: str | None, keep_as: str | None = None) -> Iterator[Store]:
    """It is deleted afterwards, unless it has a name by which a later run finds it."""
    name = f"cyclesd_scratch_{keep_as or secrets.token_hex(6)}"
    folder = Path(tempfile.gettempdir()) / name
    if postgres is None:
        try:
            yield Store(folder)
        finally:
            if keep_as is None:
                shutil.rmtree(folder, ignore_errors=True)
        return
    with psycopg.connect(postgres, autocommit=True) as cluster:
        if not cluster.execute("SELECT 1 FROM pg_database WHERE datname = %s", [name]).fetchone():
            cluster.execute(sql.SQL("CREATE DATABASE {}").format(sql.Identifier(name)))
        try:
            yield Store(folder, urlsplit(postgres)._replace(path=f"/{name}").geturl())
        finally:
            if keep_as is None:
                cluster.execute(sql.SQL("DROP DATABASE {} (FORCE)").format(sql.Identifier(name)))


@contextmanager
def running(binary: Path, store: Store, **settings: str) -> Iterator[Server]:
    """Starts the binary on free loopback ports, with nothing from the caller's environment."""
    require(binary.is_file(), f"{binary} is not a file")
    admin_key = secrets.token_hex(24)
    settings.setdefault("CYCLES_MAX_CONNECTIONS", "256")
    settings |= {
        "ADMIN_API_KEY": admin_key,
        "CYCLES_ADMIN_ADDR": "127.0.0.1:0",
        "CYCLES_RUNTIME_ADDR": "127.0.0.1:0",
        "LOG_LEVEL": "warn",
        "WEBHOOK_SECRET_ENCRYPTION_KEY": ENCRYPTION_KEY,
    }
    if store.database_url:
        settings["DATABASE_URL"] = store.database_url
    else:
        settings["CYCLES_DATA_DIR"] = str(store.folder)
    command = [str(binary.absolute()), "serve"]
    with subprocess.Popen(command, env=settings, stdout=subprocess.PIPE, text=True) as process:

        def announced(label: str) -> closing[Port]:
            line = process.stdout.readline() if process.stdout else ""
            require(line.startswith(label), "cyclesd did not start")
            return closing(Port(line.removeprefix(label).strip(), admin_key))

        try:
            with announced("Runtime API:") as runtime, announced("Admin API:") as admin:
                yield Server(runtime, admin, admin_key, process.kill, process.pid)
        finally:
            process.terminate()


@contextmanager
def new_server(**settings: str) -> Iterator[Server]:
    """Starts CYCLESD_BIN, on PostgreSQL if CYCLESD_TEST_DATABASE_URL names a cluster."""
    with (
        scratch_store(os.environ.get("CYCLESD_TEST_DATABASE_URL")) as store,
        running(Path(os.environ["CYCLESD_BIN"]), store, **settings) as server,
    ):
        yield server
