"""An agent that is never satisfied with its draft, and that only its budget stops.

It needs `pip install runcycles`, and a key of the tenant `acme` in CYCLES_API_KEY. The model is a
stand-in, so nothing real is spent. `examples/demo` sets all of this up and runs it.
"""

import os
import sys
from dataclasses import dataclass

from runcycles import BudgetExceededError, CyclesClient, CyclesConfig, cycles

CENT = 1_000_000  # in USD_MICROCENTS
ESTIMATE = 50 * CENT

# Far past the budget. Getting here means that nothing limits this agent.
MOST_CALLS = 100


@dataclass
class Reply:
    text: str
    cost: int


def cost_of(reply: Reply) -> int:
    return reply.cost


def main() -> int:
    config = CyclesConfig(
        base_url=os.environ.get("CYCLES_BASE_URL", "http://127.0.0.1:7878"),
        api_key=os.environ["CYCLES_API_KEY"],
        tenant="acme",
        agent="perfectionist",
    )
    with CyclesClient(config) as client:
        # Reserves the estimate before each call, and commits the real cost after it.
        @cycles(
            estimate=ESTIMATE,
            actual=cost_of,
            action_kind="llm.completion",
            action_name="stand-in-model",
            client=client,
        )
        def revise(draft: str) -> Reply:
            return Reply(text=draft + " Only better.", cost=40 * CENT)

        draft, spent = "A first draft.", 0
        for call in range(1, MOST_CALLS + 1):
            try:
                reply = revise(draft)
            except BudgetExceededError as denial:
                print(f"Stopped before call {call}: {denial}")
                return 0
            draft, spent = reply.text, spent + reply.cost
            print(f"Call {call}: still not good enough, ${spent / (100 * CENT):.2f} spent")
    print("No budget stopped this agent.", file=sys.stderr)
    return 1


if __name__ == "__main__":
    sys.exit(main())
