"""One streamed call to a provider, guarded by the Python SDK. As a program, it can be killed."""

import json
import sys
from urllib.request import urlopen

from runcycles import Action, Amount, CyclesClient, CyclesConfig, Subject, Unit

ESTIMATE = 50_000_000


def call(client: CyclesClient, url: str, subject: dict, **terms) -> None:
    """The provider names the cost in its stream's last line."""
    with (
        client.stream_reservation(
            subject=Subject(**subject),
            action=Action(kind="llm.completion", name="mock"),
            estimate=Amount(unit=Unit.USD_MICROCENTS, amount=ESTIMATE),
            **terms,
        ) as reservation,
        urlopen(url) as stream,
    ):
        reservation.usage.set_actual_cost(int(stream.read().splitlines()[-1]))


if __name__ == "__main__":
    config, url, subject, terms = json.loads(sys.argv[1])
    call(CyclesClient(CyclesConfig(**config)), url, subject, **terms)
