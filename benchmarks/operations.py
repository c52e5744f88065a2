"""Times each operation of any running Cycles server with wrk, on tenants of its own."""

import argparse
import json
import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

from benchmarks.common import positive, report
from tests.harness import Port, Server, require, reservation, tokens


@dataclass(frozen=True)
class Load:
    """In a body, "@" stands for a fresh key."""

    url: str
    path: str
    header: str
    body: object = None
    status: int = 200
    release: object = None

    def run(self, seconds: int) -> tuple[int, float, float]:
        """Returns the number of requests, their rate and their p99 in milliseconds."""
        script = Path(__file__).with_suffix(".lua")
        command = ["wrk", "-t1", "-c64", f"-d{seconds}", "--timeout", "30", "-s", str(script)]
        command += ["-H", self.header, "-H", "Content-Type: application/json", self.url, "--"]
        command += [str(self.status), "POST" if self.body else "GET", self.path]
        command += [json.dumps(body) for body in (self.body, self.release) if body] or [""]
        output = subprocess.run(command, check=True, capture_output=True, text=True).stdout
        count, rate, p99_ms, unexpected = output.splitlines()[-1].split()
        require(unexpected == "0", f"{self.path} had {unexpected} answers but {self.status}")
        return int(count), float(rate), float(p99_ms)


def loads(server: Server) -> dict[str, Load]:
    """The reads come first, since the reference's slow down as its data grows."""
    tenant, key = server.add_tenant()
    settings = {"max_reservation_extensions": 10**9}
    server.admin.call("PATCH", f"/v1/admin/tenants/{tenant}", settings)
    first = reservation(tenant=tenant, agent="worker")
    held = server.runtime.call("POST", "/v1/reservations", first, key)["reservation_id"]
    fresh = {"idempotency_key": "@"}
    reserve = first | fresh
    about = {name: first[name] for name in ("subject", "action")} | fresh
    ledger = f"scope=tenant:{tenant}&unit=TOKENS&tenant_id={tenant}"

    def runtime(path: str, body: object = None, status: int = 200, release: object = None) -> Load:
        return Load(server.runtime.url, path, f"X-Cycles-API-Key: {key}", body, status, release)

    def admin(path: str, body: object = None) -> Load:
        header = f"X-Admin-API-Key: {server.admin_key}"
        return Load(server.admin.url, f"/v1/admin/{path}", header, body)

    return {
        "balances": runtime(f"/v1/balances?tenant={tenant}"),
        "get": runtime(f"/v1/reservations/{held}"),
        "list": runtime(f"/v1/reservations?tenant={tenant}"),
        "get tenant": admin(f"tenants/{tenant}"),
        "look up budget": admin(f"budgets/lookup?{ledger}"),
        "list budgets": admin(f"budgets?tenant_id={tenant}"),
        "list keys": admin(f"api-keys?tenant_id={tenant}"),
        "replay": runtime("/v1/reservations", first),
        "denial": runtime("/v1/reservations", reserve | {"estimate": tokens(10**15)}, 409),
        "decide": runtime("/v1/decide", about | {"estimate": tokens(1)}),
        "dry run": runtime("/v1/reservations", reserve | {"dry_run": True}),
        "extend": runtime(f"/v1/reservations/{held}/extend", fresh | {"extend_by_ms": 1}),
        "reserve and release": runtime("/v1/reservations", reserve, release=fresh),
        "event": runtime("/v1/events", about | {"actual": tokens(1)}, 201),
        "fund": admin(
            f"budgets/fund?{ledger}", fresh | {"operation": "CREDIT", "amount": tokens(1)}
        ),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=f"{__doc__} Needs ADMIN_API_KEY.")
    parser.add_argument("--url", default="http://127.0.0.1:7878")
    parser.add_argument("--admin-url", default="http://127.0.0.1:7979")
    parser.add_argument("--seconds", type=positive, default=5, help="for each operation")
    parser.add_argument("--only", action="append", metavar="OPERATION")
    options = parser.parse_args()
    admin_key = os.environ.get("ADMIN_API_KEY", "")
    require(bool(admin_key), "ADMIN_API_KEY is not set")
    server = Server(Port(options.url, admin_key), Port(options.admin_url, admin_key), admin_key)
    for name, load in loads(server).items():
        if options.only is None or name in options.only:
            _, rate, p99_ms = load.run(options.seconds)
            report(name, f"{rate:.0f}/s, p99 {p99_ms:.1f} ms")


if __name__ == "__main__":
    main()
