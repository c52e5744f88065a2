"""Prints recorded exchanges as JSON lines, each with what genai-prices makes of its usage.

The replay test runs it. It shares no code with the crate, so it finds each stream's usage itself.
"""

import argparse
import json
import lzma
import math
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from genai_prices import calc_price, extract_usage

Json = dict[str, Any]


def final_answer(exchange: Json) -> Json:
    """A plain answer, or a stream folded into one."""
    if "response" in exchange:
        return dict(exchange["response"])
    answer: Json = {}
    for line in exchange["stream"].splitlines():
        if line.startswith("data: {"):
            event = json.loads(line.removeprefix("data:"))
            event = event.get("response") or event.get("message") or event
            usage = event.get("usage") or event.get("x_groq", {}).get("usage") or {}
            present = {key: value for key, value in usage.items() if value is not None}
            answer |= event | {"usage": answer.get("usage", {}) | present}
    return answer


def extractor(exchange: Json) -> tuple[str, str]:
    """The provider and the flavour whose usage has this exchange's shape."""
    provider, path = exchange["provider"].replace("gemini", "google"), exchange["path"]
    if path.endswith(("/responses", "/embeddings")):
        return "openai", path.rpartition("/")[2]
    return provider, "chat" if path.endswith("/completions") and provider != "groq" else "default"


def judged(exchange: Json, now: datetime) -> Json | None:
    answer = final_answer(exchange)
    counts = answer.get("usage") or answer.get("usageMetadata")
    if exchange["status"] != 200 or not counts:
        return None
    provider, flavour = extractor(exchange)
    # With no model named, the extractor reads the counts and looks nothing up.
    unnamed = {key: value for key, value in answer.items() if key not in ("model", "modelVersion")}
    usage = extract_usage(unnamed, provider_id=provider, api_flavor=flavour).usage
    context = {
        "service_tier": answer.get("service_tier") or counts.get("serviceTier"),
        "speed": counts.get("speed"),
        "inference_geo": counts.get("inference_geo"),
    }
    model = exchange["request"].get("model") or exchange["path"].split("/")[-1].split(":")[0]
    try:
        dollars = calc_price(
            usage,
            model,
            provider_id=exchange["provider"].replace("gemini", "google"),
            genai_request_timestamp=now,
            price_context={key: value for key, value in context.items() if value},
        ).total_price
        microcents = math.ceil(dollars * 10**8)
    except LookupError:
        microcents = None
    tokens = int(usage.input_tokens or 0) + int(usage.output_tokens or 0)
    return {"microcents": microcents, "tokens": tokens}


def main() -> None:
    parser = argparse.ArgumentParser(description="Prices recorded exchanges with genai-prices.")
    parser.add_argument("folder", type=Path, help="the folder that has exchanges.jsonl.xz")
    parser.add_argument("now_ms", type=int, help="the time whose prices apply")
    arguments = parser.parse_args()
    now = datetime.fromtimestamp(arguments.now_ms / 1000, UTC)
    with lzma.open(arguments.folder / "exchanges.jsonl.xz", "rt", encoding="utf-8") as lines:
        for exchange in map(json.loads, lines):
            row = {key: exchange[key] for key in ("source", "provider", "path", "status")}
            # The shortest form, which leaves the bound on input the least room.
            request = json.dumps(exchange["request"], separators=(",", ":"), ensure_ascii=False)
            answer = exchange.get("stream") or json.dumps(exchange["response"], indent=1)
            row |= {"request": request, "answer": answer, "oracle": judged(exchange, now)}
            print(json.dumps(row))


if __name__ == "__main__":
    main()
