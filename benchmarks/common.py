"""What the benchmarks share: their command line, ways to load a server, and the report."""

import argparse
import asyncio
import json
import math
import subprocess
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import aiohttp

from tests.harness import Server, require


def positive(text: str) -> int:
    if (number := int(text)) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return number


def command_line(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        description=description, formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    parser.add_argument("binary", type=Path, help="the cyclesd to measure")
    parser.add_argument(
        "--postgres",
        metavar="URL",
        help="use a scratch database on this PostgreSQL server instead of SQLite",
    )
    return parser


def start_bench(binary: Path, server: Server, *flags: object) -> subprocess.Popen[bytes]:
    """Starts `cyclesd bench` against the server."""
    command = [str(binary.absolute()), "bench", "--json", "--url", server.runtime.url]
    command += ["--admin-url", server.admin.url, *map(str, flags)]
    settings = {"ADMIN_API_KEY": server.admin_key}
    return subprocess.Popen(command, env=settings, stdout=subprocess.PIPE)


def bench_report(load: subprocess.Popen[bytes]) -> Any:
    """Waits for the run, which must succeed."""
    output, _ = load.communicate()
    require(load.returncode == 0, f"cyclesd bench failed: {output.decode()}")
    return json.loads(output)


def bench(binary: Path, server: Server, *flags: object) -> Any:
    with start_bench(binary, server, *flags) as load:
        return bench_report(load)


async def in_parallel(
    work: Callable[[aiohttp.ClientSession, int], Awaitable[None]], count: int, connections: int
) -> None:
    """Calls `work` with each number below `count`, on this many connections."""
    numbers = iter(range(count))

    async def take_turns(session: aiohttp.ClientSession) -> None:
        for number in numbers:
            await work(session, number)

    async with aiohttp.ClientSession() as session:
        await asyncio.gather(*(take_turns(session) for _ in range(connections)))


async def post_all(
    url: str, headers: Mapping[str, str], bodies: Sequence[object], connections: int = 16
) -> None:
    async def post(session: aiohttp.ClientSession, number: int) -> None:
        async with session.post(url, headers=headers, json=bodies[number]) as response:
            answer = await response.text()
            require(response.ok, f"POST {url} answered {response.status}: {answer}")

    await in_parallel(post, len(bodies), connections)


def percentile_ms(seconds: Iterable[float], percent: int) -> float:
    ordered = sorted(seconds)
    return ordered[math.ceil(len(ordered) * percent / 100) - 1] * 1_000


def report(name: str, figure: str, target: str | None = None, met: bool = True) -> None:
    verdict = "" if target is None else f"target {target}{'' if met else ': MISSED'}"
    print(f"{name:<68}{figure:>24}   {verdict}".rstrip(), flush=True)
