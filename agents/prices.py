"""What tokens cost, at the rates that the binary itself uses."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

_OUTPUT = 5  # times the price of input
_FIVE_MINUTE_WRITE = 1.25
_ONE_HOUR_WRITE = 2
_LONG_PROMPT = 100_000  # tokens, cached or not


@dataclass(frozen=True)
class Rates:
    """Dollars per million tokens."""

    input: float
    cache_read: float
    long_prompt_factor: float = 1  # on the whole request


# The first pattern that fits a model's name gives its rates.
_RATES = {
    r"haiku-5|^haiku$": Rates(0.1, 0.01, long_prompt_factor=5),
    r"haiku": Rates(1, 0.1),
    r"sonnet-5-[5-9]|^sonnet(\[1m])?$": Rates(2, 0.1),
    r"sonnet-5": Rates(2, 0.2),
    r"sonnet": Rates(3, 0.3),
    r"opus-5-[5-9]|^opus(\[1m])?$": Rates(4, 0.2),
    r"opus-(5|4-[5-9])": Rates(5, 0.5),
    r"fable-5-[2-9]|^fable$": Rates(8, 0.2),
}
_UNKNOWN = Rates(15, 1.5)  # too high stops a run early; too low is a surprise bill


def list_price(model: str, usage: Mapping[str, Any]) -> float:
    """The dollars for one request, whose `usage` is in the API's form."""
    rates = next((rates for pattern, rates in _RATES.items() if re.search(pattern, model)), _UNKNOWN)
    fresh, output = usage.get("input_tokens") or 0, usage.get("output_tokens") or 0
    read, written = usage.get("cache_read_input_tokens") or 0, usage.get("cache_creation_input_tokens") or 0
    for_an_hour = min(written, (usage.get("cache_creation") or {}).get("ephemeral_1h_input_tokens") or 0)
    writes = _ONE_HOUR_WRITE * for_an_hour + _FIVE_MINUTE_WRITE * (written - for_an_hour)
    per_million = rates.input * (fresh + writes + _OUTPUT * output) + rates.cache_read * read
    if fresh + read + written > _LONG_PROMPT:
        per_million *= rates.long_prompt_factor
    return per_million / 1e6
