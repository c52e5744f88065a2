"""Times import, backup, restore and check, on a private Redis that is laid out as the reference's.

Redis needs about 6 GB for a million reservations.
"""

import json
import os
import random
import subprocess
import tempfile
import time
import uuid
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from benchmarks import common
from benchmarks.common import report
from benchmarks.rows import DAY_MS
from tests import harness
from tests.harness import Store, require, scratch_store

TENANTS, AGENTS = 10, 100
ALLOCATED, ESTIMATE, CHARGED = 10**15, 5_000, 3_217
ACTIVE_ONE_IN = 100
IMPORT_SECONDS, BACKUP_AND_RESTORE_SECONDS, MOST_MB = 120, 60, 300


def command(*words: object) -> bytes:
    parts = "".join(f"${len(text)}\r\n{text}\r\n" for text in map(str, words))
    return f"*{len(words)}\r\n{parts}".encode()


def hash_of(key: str, fields: Mapping[str, object]) -> bytes:
    return command("HSET", key, *(word for field in fields.items() for word in field))


def compact(value: object) -> str:
    return json.dumps(value, separators=(",", ":"))


def keyspace(count: int) -> Iterator[bytes]:
    """Reservations on three levels of budgets, spread over a day, each with its four other keys."""
    generator, now_ms = random.Random(1), time.time_ns() // 1_000_000
    spent, reserved = Counter[str](), Counter[str]()

    def figures(scope: str) -> dict[str, str]:
        return {
            "scope": scope,
            "allocated": str(ALLOCATED),
            "spent": str(spent[scope]),
            "reserved": str(reserved[scope]),
            "remaining": str(ALLOCATED - spent[scope] - reserved[scope]),
            "debt": "0",
            "overdraft_limit": "0",
        }

    def snapshot(scopes: list[str], **members: object) -> str:
        flags = {"is_over_limit": False, "pre_is_over_limit": False, "pre_remaining": "0"}
        balances = [figures(scope) | flags for scope in scopes]
        return compact({"balances": balances, "affected_scopes": scopes, **members})

    for number in range(count):
        tenant, agent = f"tenant-{number % TENANTS}", f"agent-{generator.randrange(AGENTS)}"
        root = f"tenant:{tenant}"
        scopes = [root, f"{root}/app:chat", f"{root}/app:chat/agent:{agent}"]
        name, key = (uuid.UUID(int=generator.getrandbits(128), version=4) for _ in range(2))
        created_at = now_ms - generator.randrange(DAY_MS)
        reserved.update(dict.fromkeys(scopes, ESTIMATE))
        granted = snapshot(scopes, reservation_id=str(name), expires_at=str(created_at + DAY_MS))
        fields = {
            "reservation_id": name,
            "tenant": tenant,
            "state": "ACTIVE",
            "subject_json": compact({"tenant": tenant, "app": "chat", "agent": agent}),
            "action_json": '{"kind":"llm.completion","name":"benchmark","tags":null}',
            "estimate_amount": ESTIMATE,
            "estimate_unit": "TOKENS",
            "scope_path": scopes[-1],
            "affected_scopes": compact(scopes),
            "budgeted_scopes": compact(scopes),
            "created_at": created_at,
            "expires_at": created_at + DAY_MS,
            "grace_ms": 5_000,
            "idempotency_key": key,
            "overage_policy": "ALLOW_IF_AVAILABLE",
            "max_extensions": 10,
            "extension_count": 0,
            "reserve_response_json": granted,
        }
        yield command("PSETEX", f"idem:{tenant}:reserve:{key}", DAY_MS, name)
        yield command("PSETEX", f"idem:{tenant}:reserve:{key}:hash", DAY_MS, key.hex * 2)
        # The import never reads these two bodies, so only their keys are of full size.
        yield command("PSETEX", f"reserve:body:{name}", DAY_MS, "{}")
        if generator.randrange(ACTIVE_ONE_IN):
            reserved.subtract(dict.fromkeys(scopes, ESTIMATE))
            spent.update(dict.fromkeys(scopes, CHARGED))
            fields |= {
                "state": "COMMITTED",
                "charged_amount": CHARGED,
                "committed_at": created_at,
                "committed_idempotency_key": uuid.UUID(int=generator.getrandbits(128)),
                "committed_metrics_json": '{"tokens_input":2817,"tokens_output":400}',
                "commit_response_json": snapshot(scopes, reservation_id=str(name)),
            }
            yield command("PSETEX", f"commit:body:{name}", DAY_MS, "{}")
        yield hash_of(f"reservation:res_{name}", fields)
    for scope in reserved:
        yield hash_of(f"budget:{scope}:TOKENS", figures(scope))
    for number in range(TENANTS):
        yield command("SET", f"tenant:tenant-{number}", '{"status":"ACTIVE"}')


@contextmanager
def filled_redis(folder: Path, count: int) -> Iterator[str]:
    socket = folder / "redis.sock"
    server = ["redis-server", "--port", "0", "--save", "", "--unixsocket", str(socket)]
    with subprocess.Popen(server, cwd=folder, stdout=subprocess.DEVNULL) as redis:
        try:
            while not socket.exists():
                require(redis.poll() is None, "redis-server did not start")
                time.sleep(0.05)
            client = ["redis-cli", "-s", str(socket), "--pipe"]
            with subprocess.Popen(client, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL) as pipe:
                assert pipe.stdin
                pipe.stdin.writelines(keyspace(count))
            require(pipe.returncode == 0, "Redis refused the keys")
            yield f"redis+unix://{socket}"
        finally:
            redis.kill()


def timed(binary: Path, store: Store, *arguments: str) -> tuple[float, str]:
    """Runs a command that must succeed, and returns its seconds and its output."""
    settings = {"WEBHOOK_SECRET_ENCRYPTION_KEY": harness.ENCRYPTION_KEY}
    if store.database_url:
        settings["DATABASE_URL"] = store.database_url
    else:
        settings["CYCLES_DATA_DIR"] = str(store.folder)
    started = time.monotonic()
    with subprocess.Popen(
        [str(binary.absolute()), *arguments],
        env=settings,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    ) as process:
        output = process.stdout.read() if process.stdout else ""
        _, status, usage = os.wait4(process.pid, 0)
    seconds, megabytes = time.monotonic() - started, usage.ru_maxrss * 1_024 / 1e6
    require(status == 0, f"{arguments[0]} failed: {output}")
    figure = f"{seconds:.1f} s, {megabytes:.0f} MB"
    report(arguments[0], figure, f"{MOST_MB} MB", megabytes <= MOST_MB)
    return seconds, output


def measure(binary: Path, postgres: str | None, redis_url: str, count: int, backup: Path) -> None:
    with scratch_store(postgres) as first, scratch_store(postgres) as second:
        importing, output = timed(binary, first, "import", "--redis", redis_url)
        counts = [line.split()[1:] for line in output.splitlines() if line.startswith("Reserv")]
        require(counts == [[str(count)] * 2], f"reservations went missing: {output}")
        backing_up, _ = timed(binary, first, "backup", str(backup))
        restoring, _ = timed(binary, second, "restore", str(backup))
        checks = {timed(binary, store, "check")[1] for store in (first, second)}
        require(len(checks) == 1, f"the restored store differs: {checks}")
    report("size of the backup", f"{backup.stat().st_size / 1e6:.0f} MB")
    for name, seconds, target in [
        ("import", importing, IMPORT_SECONDS),
        ("backup and restore", backing_up + restoring, BACKUP_AND_RESTORE_SECONDS),
    ]:
        report(
            f"{name}, {count:,} reservations", f"{seconds:.1f} s", f"{target} s", seconds <= target
        )


def main() -> None:
    parser = common.command_line(__doc__)
    parser.add_argument("--reservations", type=common.positive, default=1_000_000, help="how many")
    options = parser.parse_args()
    count = options.reservations
    with tempfile.TemporaryDirectory() as scratch, filled_redis(Path(scratch), count) as url:
        measure(options.binary, options.postgres, url, count, Path(scratch) / "backup")


if __name__ == "__main__":
    main()
