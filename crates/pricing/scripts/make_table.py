"""Makes the price table from LiteLLM's price data.

    pip download --no-deps litellm
    python crates/pricing/scripts/make_table.py litellm-*.whl > crates/pricing/prices.json

Prices become whole microcents for a million tokens. Models that are left out are named on stderr.
"""

import argparse
import json
import math
import re
import sys
import zipfile
from collections.abc import Iterator
from datetime import UTC, date, datetime
from fractions import Fraction
from pathlib import Path
from typing import Any

Entry = dict[str, Any]
Prices = dict[str, Fraction]

DATA = "litellm/model_prices_and_context_window_backup.json"
PROVIDERS = {"anthropic", "azure", "deepseek", "gemini", "groq", "openai", "openrouter"}
MODES = {"chat", "embedding", "responses"}
# Gemini serves these through generateContent too.
GEMINI_MODES = {"audio_speech", "image_generation"}
KINDS = {
    "input": "input_cost_per_token",
    "cache_read": "cache_read_input_token_cost",
    "cache_write": "cache_creation_input_token_cost",
    "cache_write_long": "cache_creation_input_token_cost_above_(?:1|12)hr",
    "audio_input": "input_cost_per_audio_token",
    "audio_cache_read": "cache_read_input_audio_token_cost",
    "output": "output_cost_per_token",
    "reasoning": "output_cost_per_reasoning_token",
    "audio_output": "output_cost_per_audio_token",
    "image_output": "output_cost_per_image_token",
    "video_output": "output_cost_per_video_token",
}
OUTPUTS = {"output", "reasoning", "audio_output", "image_output", "video_output"}
TIERS = ("standard", "flex", "priority", "ultrafast")
SUFFIX = r"(?:_above_(\d+)k_tokens)?(?:_(flex|priority|ultrafast))?"
MICROCENTS = 10**8
DAY_MINUTES = 24 * 60


def listed(entry: Entry) -> dict[tuple[str, int], Prices]:
    """The entry's prices, by service tier and by the input above which they apply."""
    found: dict[tuple[str, int], Prices] = {}
    for key, price in entry.items():
        for kind, pattern in KINDS.items():
            # A zero stands for a kind that the model does not have.
            if price and (match := re.fullmatch(pattern + SUFFIX, key)):
                place = (match[2] or "standard", int(match[1] or 0) * 1000)
                found.setdefault(place, {})[kind] = Fraction(price)
    return found


def completed(prices: Prices, base: Prices, like: Prices, like_base: Prices) -> Prices:
    """Fills the gaps in `prices` from `base`, dearer by as much as `like` is than `like_base`.

    Surcharges stack even where the data does not list the product. No discount is assumed.
    """

    def derived(kind: str) -> Fraction:
        plain = "output" if kind in OUTPUTS else "input"
        if plain not in like or plain not in like_base:
            return base[kind]
        return base[kind] * max(like[plain] / like_base[plain], Fraction(1))

    return {kind: derived(kind) for kind in base} | prices


def whole(prices: Prices) -> dict[str, int]:
    return {kind: math.ceil(prices[kind] * MICROCENTS * 10**6) for kind in KINDS if kind in prices}


def week_minutes(windows: list[Entry]) -> list[list[int]]:
    """Spans of minutes since Monday 00:00 UTC."""
    spans = []
    for window in windows:
        hours = window["hours_utc"]
        for span in [hours] if isinstance(hours, str) else hours:
            start, end = (int(time[:2]) * 60 + int(time[3:]) for time in span.split("-"))
            end = end or DAY_MINUTES
            if end <= start:
                raise ValueError(f"the off-peak hours {span} pass midnight")
            days = [(day - 1) * DAY_MINUTES for day in window["weekdays"]]
            spans += [[day + start, day + end] for day in days]
    return sorted(spans)


def cards(entry: Entry) -> Iterator[Entry]:
    found = listed(entry)
    base = found["standard", 0]
    # Such a price is repeated for the standard tier only, and would miss the others' discounts.
    for kind in OUTPUTS - {"output"}:
        if kind in base and base[kind] == base.get("output"):
            del base[kind]
    if fast := entry.get("provider_specific_entry", {}).get("fast"):
        found["priority", 0] = {kind: price * fast for kind, price in base.items()}
    for tier in TIERS:
        if (tier, 0) not in found:
            continue
        short = completed(found[tier, 0], base, found[tier, 0], base)
        name = {} if tier == "standard" else {"tier": tier}
        yield name | {"prices": whole(short)}
        for above in sorted({above for _, above in found if above}):
            long = completed(found.get((tier, above), {}), short, found["standard", above], base)
            yield name | {"above": above, "prices": whole(long)}
    if off_peak := entry.get("off_peak_pricing"):
        prices = base | listed(off_peak)["standard", 0]
        yield {"minutes": week_minutes(off_peak["windows"]), "prices": whole(prices)}


def scheduled_cards(entry: Entry, today: date) -> list[Entry]:
    """Today's cards, then those of each change that is announced."""
    result = list(cards(entry))
    for change in sorted(entry.get("scheduled_pricing", []), key=lambda c: c["effective_at"]):
        entry = entry | change
        start = datetime.fromisoformat(change["effective_at"])
        if start.date() < today:
            result = list(cards(entry))
        else:
            result += [{"from_ms": int(start.timestamp()) * 1000} | card for card in cards(entry)]
    return result


def with_schedule(name: str, entry: Entry, entries: dict[str, Entry]) -> Entry:
    """A `-latest` name copies a model's prices, but the data omits that model's price changes."""
    if name.endswith("-latest") and "scheduled_pricing" not in entry:
        same = ("litellm_provider", "mode", KINDS["input"], KINDS["output"])
        twins = [
            other
            for other_name, other in entries.items()
            if not other_name.endswith("-latest") and all(other.get(k) == entry[k] for k in same)
        ]
        if twins and all("scheduled_pricing" in twin for twin in twins):
            return entry | {"scheduled_pricing": twins[-1]["scheduled_pricing"]}
    return entry


def flaw(name: str, entry: Entry) -> str | None:
    """Why the entry's prices for tokens would not be the whole bill."""
    if not entry.get(KINDS["input"]):
        return "no price for input"
    if entry["mode"] == "embedding":
        return None
    if not entry.get(KINDS["output"]):
        return "no price for output"
    if entry.get("output_cost_per_image") and not entry.get(KINDS["image_output"]):
        return "priced by the image"
    if entry.get("input_cost_per_image_token", 0) > entry[KINDS["input"]]:
        return "images cost more than text"
    if name.startswith("gemini/deep-research"):
        return "an agent, which generateContent does not serve"
    return None


def model(entry: Entry, today: date) -> Entry:
    search = max(entry.get("search_context_cost_per_query", {}).values(), default=0)
    uplifts = [value for key, value in entry.items() if key.startswith("regional_processing_")]
    uplift = max([*uplifts, entry.get("provider_specific_entry", {}).get("us", 1)])
    is_gemini = entry["litellm_provider"] == "gemini"
    per_prompt = is_gemini and entry.get("web_search_billing_unit") != "per_query"
    fields = {
        "context_window": entry.get("max_input_tokens"),
        "max_output_tokens": entry.get("max_output_tokens"),
        "search": math.ceil(search * MICROCENTS),
        "search_per_prompt": bool(search) and per_prompt,
        "regional_percent": math.ceil((uplift - 1) * 100),
        "cards": scheduled_cards(entry, today),
    }
    return {key: value for key, value in fields.items() if value}


def models(entries: dict[str, Entry], today: date) -> dict[str, Entry]:
    result: dict[str, Entry] = {}
    for key, entry in entries.items():
        entry = entries.get(entry.get("alias_of", key), entry)
        provider = entry.get("litellm_provider")
        modes = MODES | GEMINI_MODES if provider == "gemini" else MODES
        if provider not in PROVIDERS or entry.get("mode") not in modes:
            continue
        bare = key.removeprefix(f"{provider}/")
        # Azure's regions and other hosts' aliases are not names that a request can have.
        if "/" in bare and provider not in ("groq", "openrouter"):
            continue
        name = f"{provider}/{bare}"
        if reason := flaw(name, entry):
            print(f"left out {name}: {reason}", file=sys.stderr)
        elif key == name or name not in entries:
            result[name] = model(with_schedule(name, entry, entries), today)
    return result


def main() -> None:
    parser = argparse.ArgumentParser(description="Makes the price table from LiteLLM's data.")
    parser.add_argument("wheel", type=Path, help="LiteLLM's wheel, from PyPI")
    parser.add_argument("--date", type=date.fromisoformat, default=datetime.now(UTC).date())
    arguments = parser.parse_args()
    with zipfile.ZipFile(arguments.wheel) as wheel:
        entries = json.loads(wheel.read(DATA), parse_float=Fraction)
        path = next(name for name in wheel.namelist() if name.endswith("licenses/LICENSE"))
        licence = wheel.read(path).decode()
    version = path.removeprefix("litellm-").partition(".dist-info")[0]
    head = {
        "format": 1,
        "date": arguments.date.isoformat(),
        "source": f"LiteLLM {version}, https://github.com/BerriAI/litellm",
        "licence": licence[licence.index("MIT License") :].strip(),
    }
    # A line for each model, so that a diff shows which ones changed.
    rows = [
        f"{json.dumps(name)}:{json.dumps(fields, separators=(',', ':'))}"
        for name, fields in sorted(models(entries, arguments.date).items())
    ]
    lines = [f"{json.dumps(key)}:{json.dumps(value)}," for key, value in head.items()]
    print("{", *lines, '"models":{', ",\n".join(rows), "}}", sep="\n")


if __name__ == "__main__":
    main()
