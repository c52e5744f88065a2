"""Sends the same random requests to cyclesd and the reference, and compares the answers.

Prints each difference that known_differences.py lacks, with its seed and request, as JSON.
Both must be scratch servers on this machine that share ADMIN_API_KEY: the run adds tenants and
replaces their webhook security settings. cyclesd needs --allow-private-webhooks.
"""

import argparse
import json
import os
import secrets
import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.parse import urlencode

from benchmarks.common import positive
from benchmarks.known_differences import is_known
from benchmarks.random_requests import PERMISSIONS, Request, Story
from tests.harness import Port, Server, require

ABSENT = "(absent)"
IDS = ("reservation_id", "ledger_id", "key_id", "key_secret", "policy_id", "subscription_id")
# Only the presence of these is compared.
ARBITRARY = {"request_id", "trace_id", "event_id", "log_id", "correlation_id", "message"}
ARBITRARY |= {"key_prefix", "signing_secret", "next_cursor", "error_message"}
ARBITRARY |= {"response_time_ms", "duration_ms"}
SUBJECTS = ["resource_id", "reservation_id", "policy_id", "subscription_id", "scope_path", "scope"]
SUBJECTS += ["key_id", "id", "tenant_id"]
FUNDING_EVENTS = [
    f"budget.{it}" for it in ("funded", "debited", "reset", "reset_spent", "debt_repaid")
]
CLOCK_TOLERANCE_MS = 10_000


@dataclass(frozen=True)
class Difference:
    place: str
    ours: Any
    theirs: Any


def milliseconds(time: int | str) -> float:
    return time if isinstance(time, int) else datetime.fromisoformat(time).timestamp() * 1_000


def outcome(status: int, answer: Any) -> str:
    return f"{status} {answer['error']} {answer['message']}" if status >= 400 else str(status)


class Comparison:
    """One tenant on both servers. Requests hold cyclesd's ids, which are swapped for the other."""

    def __init__(self, ours: Server, theirs: Server, story: Story) -> None:
        self.servers = ours, theirs
        self.story = story
        named = {"tenant_id": story.tenant, "name": "Comparison"}
        keys = []
        for server in self.servers:
            server.admin.call("POST", "/v1/admin/tenants", named)
            key = named | {"permissions": PERMISSIONS}
            keys.append(server.admin.call("POST", "/v1/admin/api-keys", key))
        self.key = keys[0]["key_secret"]
        self.their_ids: dict[str, str] = {
            keys[0][name]: keys[1][name] for name in ("key_id", "key_secret")
        }

    def translated(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {name: self.translated(inner) for name, inner in value.items()}
        if isinstance(value, list):
            return [self.translated(inner) for inner in value]
        return self.their_ids.get(value, value) if isinstance(value, str) else value

    def answers(self, request: Request) -> Iterator[tuple[int, Any]]:
        parts = {"query": request.query, "body": request.body, "key": self.key}
        for server, sent in zip(self.servers, (parts, self.translated(parts)), strict=True):
            query = {n: v for n, v in sent["query"].items() if f"{{{n}}}" not in request.route}
            texts = {n: str(v).lower() if isinstance(v, bool) else v for n, v in query.items()}
            path = f"{request.route.format(**sent['query'])}?{urlencode(texts)}"
            port = server.runtime if request.on_runtime else server.admin
            key = None if request.as_admin else sent["key"]
            status, content = port.exchange(request.method, path, sent["body"], key)
            # The reference closes idle connections sooner than a port expects.
            port.close()
            yield status, json.loads(content or "{}")

    def by_identity(self, rows: list[Any]) -> dict[str, Any]:
        """Ties in a list are broken by random ids, so rows are paired by what they are about."""
        seen: Counter[str] = Counter()
        paired = {}
        for row in reversed(rows):
            facts = self.translated(row.get("data", {}) | row)
            kind = row.get("event_type") or row.get("operation") or ""
            subject = next((facts[name] for name in SUBJECTS if facts.get(name)), "")
            # The reference repeats a replayed funding's event, which would shift the pairs.
            before = facts["previous_state"]["remaining"] if kind in FUNDING_EVENTS else ""
            seen[identity := f"{kind} {subject} {before}"] += 1
            paired[f"{identity} {seen[identity]}"] = row
        return paired

    def agree(self, name: str, ours: Any, theirs: Any) -> bool:
        if ours in (ABSENT, None) or theirs in (ABSENT, None):
            return ours in (ABSENT, None) and theirs in (ABSENT, None)
        if name in IDS and ours not in self.their_ids and ours != theirs:
            self.their_ids[ours] = theirs
            self.story.ids[name].append(ours)
        if name.endswith(("_at", "_at_ms", "timestamp", "remaining_ttl_ms")):
            return abs(milliseconds(ours) - milliseconds(theirs)) < CLOCK_TOLERANCE_MS
        if name.endswith("_ids"):
            return sorted(self.translated(ours)) == sorted(theirs)
        return name in ARBITRARY or bool(self.translated(ours) == theirs)

    def compare(self, place: str, ours: Any, theirs: Any) -> Iterator[Difference]:
        if isinstance(ours, dict) and isinstance(theirs, dict):
            # A field that only cyclesd sends breaks no client.
            for name, value in theirs.items():
                yield from self.compare(f"{place}.{name}", ours.get(name, ABSENT), value)
        elif all(isinstance(side, list) for side in (ours, theirs)) and all(
            isinstance(row, dict) for row in ours + theirs
        ):
            ours, theirs = self.by_identity(ours), self.by_identity(theirs)
            for identity in ours | theirs:
                row = ours.get(identity) or theirs[identity]
                kind = row.get("event_type") or row.get("operation") or ""
                pair = ours.get(identity, ABSENT), theirs.get(identity, ABSENT)
                yield from self.compare(f"{place}[{kind}]", *pair)
        elif not self.agree(place.rpartition(".")[2], ours, theirs):
            yield Difference(place, ours, theirs)

    def run(self, request: Request) -> tuple[list[Difference], bool]:
        """Also says whether the two servers still hold the same state."""
        (status, ours), (their_status, theirs) = self.answers(request)
        if (status, ours.get("error")) != (their_status, theirs.get("error")):
            unchanged = request.method == "GET" or min(status, their_status) >= 400
            outcomes = outcome(status, ours), outcome(their_status, theirs)
            return [Difference("status", *outcomes)], unchanged
        differences = list(self.compare("", ours, theirs))
        if status == 200 and (column := request.query.get("sort_by")):
            orders = [
                [row.get(column) for rows in a.values() if isinstance(rows, list) for row in rows]
                for a in (ours, theirs)
            ]
            if orders[0] != orders[1]:
                differences.append(Difference(f"order by {column}", *orders))
        return differences, True


class Accept(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.send_response(204)
        self.end_headers()

    def log_message(self, format: str, *args: Any) -> None:
        pass


@contextmanager
def receiving() -> Iterator[str]:
    with ThreadingHTTPServer(("127.0.0.1", 0), Accept) as receiver:
        threading.Thread(target=receiver.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{receiver.server_port}"
        receiver.shutdown()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("--cyclesd", "--reference"):
        parser.add_argument(name, nargs=2, metavar=("RUNTIME_URL", "ADMIN_URL"), required=True)
    parser.add_argument("--seed", type=int, default=0, help="of the first sequence")
    parser.add_argument("--sequences", type=positive, default=100)
    parser.add_argument("--length", type=positive, default=50, help="of each sequence")
    options = parser.parse_args()
    admin_key = os.environ.get("ADMIN_API_KEY", "")
    require(bool(admin_key), "set ADMIN_API_KEY to the key of both servers")
    ours, theirs = (
        Server(Port(runtime, admin_key), Port(admin, admin_key), admin_key)
        for runtime, admin in (options.cyclesd, options.reference)
    )
    run, sent, known, unexplained = secrets.token_hex(3), 0, 0, 0
    with receiving() as receiver_url:
        ours.admit_only(receiver_url)
        theirs.admit_only(receiver_url)
        for seed in range(options.seed, options.seed + options.sequences):
            story = Story(seed, f"t{run}-{seed}", receiver_url)
            comparison = Comparison(ours, theirs, story)
            for request in story.requests(options.length):
                sent += 1
                differences, in_step = comparison.run(request)
                for difference in differences:
                    line = (
                        f"{request.method} {request.route} ({request.spoiled}) {difference.place}:"
                        f" {difference.ours} | {difference.theirs}"
                    )
                    if is_known(line):
                        known += 1
                    else:
                        unexplained += 1
                        print(json.dumps([seed, vars(request), vars(difference)]))
                if not in_step:
                    break
    print(f"{sent} requests, {known} known differences, {unexplained} others")
    require(not unexplained, "fix each, or add it to docs/compatibility.md")


if __name__ == "__main__":
    main()
