"""The `runcycles` package from PyPI, used as an agent would use it."""

import asyncio
import time

import pytest
from runcycles import (
    AsyncCyclesClient,
    BudgetExceededError,
    CyclesClient,
    CyclesConfig,
    cycles,
    get_cycles_context,
)

# The heartbeat fires when `remaining_ttl_ms` is down to what two attempts could take: 25 s with
# the SDK's default timeouts. This lease gets its first beat after a second.
HEARTBEAT_TTL_MS = 26_000


@pytest.fixture
def config(base_url, tenant, tmp_path):
    return CyclesConfig(
        base_url, tenant.api_key, tenant=tenant.id, agent="writer", journal_dir=str(tmp_path)
    )


@pytest.fixture
def client(config):
    with CyclesClient(config) as client:
        yield client


def wait_until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.05)


def spent_and_reserved(client, tenant):
    """The totals of the tenant's and the agent's budget, which must agree."""
    balances = client.get_balances(tenant=tenant.id).body["balances"]
    assert len(balances) == 2
    (totals,) = {(b["spent"]["amount"], b["reserved"]["amount"]) for b in balances}
    return totals


def assert_explains_denial(error, tenant, remaining, asked):
    scope = f"tenant:{tenant.id}/agent:writer"
    assert scope in str(error)
    figures = str(error).replace(scope, "")
    assert str(remaining) in figures
    assert str(asked) in figures


def wait_for_heartbeat(client, context):
    """Returns once the server holds the lease for a whole further term."""

    def lease_ms():
        stored = client.get_reservation(context.reservation_id).body
        return stored["expires_at_ms"] - stored["created_at_ms"]

    wait_until(lambda: lease_ms() == 2 * HEARTBEAT_TTL_MS)


def test_decorator_spends_until_denied(client, tenant):
    calls = []

    @cycles(estimate=100, actual=lambda used: used, unit="TOKENS", client=client)
    def complete():
        calls.append(get_cycles_context().reservation_id)
        return 60

    with pytest.raises(BudgetExceededError) as denial:
        for _ in range(10):
            complete()

    assert len(calls) == 3
    assert_explains_denial(denial.value, tenant, remaining=70, asked=100)
    assert spent_and_reserved(client, tenant) == (180, 0)


def test_failed_call_gives_its_hold_back(client, tenant):
    @cycles(estimate=100, unit="TOKENS", client=client)
    def complete():
        assert spent_and_reserved(client, tenant) == (0, 100)
        raise ConnectionError("the model is away")

    with pytest.raises(ConnectionError):
        complete()

    assert spent_and_reserved(client, tenant) == (0, 0)


def test_heartbeat_extends_the_lease(client, tenant):
    @cycles(estimate=100, unit="TOKENS", ttl_ms=HEARTBEAT_TTL_MS, client=client)
    def complete():
        wait_for_heartbeat(client, get_cycles_context())

    complete()

    assert spent_and_reserved(client, tenant) == (100, 0)


def test_spend_that_outlives_its_lease_is_still_charged(client, tenant, tmp_path):
    @cycles(estimate=100, actual=80, unit="TOKENS", ttl_ms=1000, grace_period_ms=0, client=client)
    def complete():
        wait_until(lambda: spent_and_reserved(client, tenant) == (0, 0))

    complete()

    wait_until(lambda: spent_and_reserved(client, tenant) == (80, 0))
    # The SDK drops its journal entry once it has accepted the answer.
    wait_until(lambda: not any(tmp_path.rglob("*.json")))


def test_concurrent_async_calls_share_the_budget(config, client, tenant):
    async def run():
        async with AsyncCyclesClient(config) as async_client:

            @cycles(estimate=100, unit="TOKENS", client=async_client)
            async def complete():
                return "done"

            return await asyncio.gather(*(complete() for _ in range(5)), return_exceptions=True)

    outcomes = asyncio.run(run())

    assert outcomes.count("done") == 2
    for denial in (outcome for outcome in outcomes if outcome != "done"):
        assert isinstance(denial, BudgetExceededError)
        assert_explains_denial(denial, tenant, remaining=50, asked=100)
    assert spent_and_reserved(client, tenant) == (200, 0)


def test_async_heartbeat_extends_the_lease(config, client, tenant):
    async def run():
        async with AsyncCyclesClient(config) as async_client:

            @cycles(estimate=100, unit="TOKENS", ttl_ms=HEARTBEAT_TTL_MS, client=async_client)
            async def complete():
                await asyncio.to_thread(wait_for_heartbeat, client, get_cycles_context())

            await complete()

    asyncio.run(run())

    assert spent_and_reserved(client, tenant) == (100, 0)
