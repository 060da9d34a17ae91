"""What tokens cost. The user's `[prices]` come first, then genai-prices' bundled data, then a high guess."""

import functools
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from gate.plan import Plan, Price, RoleName

if TYPE_CHECKING:
    from genai_prices.types import ModelInfo, Provider

Usage = Mapping[str, Any]  # one request's token counts, under the Messages API's names

GUESS = Price(input=15, output=75, cache_read=1.5)  # too high stops a run early; too low is a surprise bill
# What the binary asks for when it is given a short name. Only estimates need this, since an answer names its model.
ALIASES = {
    "haiku": "claude-haiku-5-5",
    "sonnet": "claude-sonnet-5-6",
    "opus": "claude-opus-5-6",
    "fable": "claude-fable-5-2",
}
_CACHE_WRITE = 1.25  # times the price of input, where the user gives no price for it
_HOUR_LONG_WRITE = 1.6  # times the price of the usual five-minute cache write


def cost(plan: Plan, role: RoleName, usage: Usage, answered_by: str | None = None) -> float:
    """The dollars for one of the role's requests. `answered_by` is the model that the answer named, if there is one."""
    given = _users_price(plan, role, answered_by)
    if given is None and (listed := _listing(plan, role, answered_by)):
        return _at_list_price(*listed, usage)
    return _at_price(given or GUESS, usage)


def is_guess(plan: Plan, role: RoleName, answered_by: str | None = None) -> bool:
    """Whether nobody knows the model's price, so that `cost` is high on purpose."""
    return _users_price(plan, role, answered_by) is None and _listing(plan, role, answered_by) is None


def _users_price(plan: Plan, role: RoleName, answered_by: str | None) -> Price | None:
    """The user's price for the model that answered, or else for the name that the role asked for."""
    table = {_plain(name): price for name, price in plan.prices.items()}
    asked = _plain(plan.roles[role].model)
    names = (_plain(answered_by or ALIASES.get(asked, asked)), asked)
    return next((table[name] for name in names if name in table), None)


def _listing(plan: Plan, role: RoleName, answered_by: str | None) -> "tuple[Provider, ModelInfo] | None":
    name = _plain(answered_by or plan.roles[role].model)
    return _look_up(ALIASES.get(name, name), plan.roles[role].base_url)


def _plain(model: str) -> str:
    """The model's name in lower case, without a suffix for a long context such as that of `opus[1m]`."""
    return model.partition("[")[0].lower()


@functools.cache
def _look_up(model: str, url: str | None) -> "tuple[Provider, ModelInfo] | None":
    from genai_prices.data_snapshot import get_snapshot  # slow to import, and most commands price nothing

    # The provider is the one at that address, or else the one that the name shows, as in `openai/gpt-5`.
    by_name = "aws" if "anthropic." in model else "litellm"
    for provider, address in ((None, url), (by_name, None)):
        try:
            found = get_snapshot().find_provider_model(model, None, provider, address)
        except LookupError:
            continue
        if _at_list_price(*found, {"input_tokens": 1, "output_tokens": 1}):  # some models are listed with no price
            return found
    return None


def _counts(usage: Usage) -> tuple[int, int, int, int, int]:
    """Fresh input, output, cache reads, cache writes, and how many of those writes are for an hour."""
    names = ("input_tokens", "output_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")
    fresh, output, read, written = (round(usage.get(name) or 0) for name in names)
    for_an_hour = (usage.get("cache_creation") or {}).get("ephemeral_1h_input_tokens") or 0
    return fresh, output, read, written, min(written, round(for_an_hour))


def _at_list_price(provider: "Provider", model: "ModelInfo", usage: Usage) -> float:
    import genai_prices

    fresh, output, read, written, for_an_hour = _counts(usage)
    tokens = genai_prices.Usage(
        input_tokens=fresh + read + written,
        output_tokens=output,
        cache_read_tokens=read,
        cache_write_tokens=written,
        cache_write_1h_tokens=for_an_hour,
    )
    return float(model.calc_price(tokens, provider).total_price)


def _at_price(price: Price, usage: Usage) -> float:
    fresh, output, read, written, for_an_hour = _counts(usage)
    read_price = price.input if price.cache_read is None else price.cache_read
    write_price = _CACHE_WRITE * price.input if price.cache_write is None else price.cache_write
    writes = written - for_an_hour + _HOUR_LONG_WRITE * for_an_hour
    return (price.input * fresh + price.output * output + read_price * read + write_price * writes) / 1e6
