"""Turns streamed token counts into dollars as they arrive, so that a cap holds inside a pass and a kill loses little.

The binary's own dollar figure is never used: it prices the name that was asked for, and guesses where it does not know
that name. Its token counts are used, because they include requests that it does not stream to us, such as a compaction.
"""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from agents import prices
from gate.events import Spent, Warned
from gate.plan import RoleName
from gate.store.journal import Journal
from gate.text import one_line

# Each count's name in the API's messages, and in the binary's result.
_COUNTS = {
    "input_tokens": "inputTokens",
    "output_tokens": "outputTokens",
    "cache_read_input_tokens": "cacheReadInputTokens",
    "cache_creation_input_tokens": "cacheCreationInputTokens",
}


class Meter:
    """Charges one endpoint's requests to the run."""

    def __init__(self, journal: Journal, is_subscription: bool = False) -> None:
        self._journal, self.is_subscription = journal, is_subscription
        self.on_overage = False  # the subscription's included use is spent, and it is billed by the token
        self.reported: dict[str, Counter[str]] = {}  # by conversation, the binary's counts at its last clean end

    @property
    def is_included(self) -> bool:
        """Whether a subscription covers these requests, so that they are not billed."""
        return self.is_subscription and not self.on_overage

    @property
    def counts_against_the_cap(self) -> bool:
        return not (self.is_included and self._journal.state.plan.limits.caps_only_the_bill)

    def price(self, role: RoleName, model: str, usage: prices.Usage) -> float:
        return prices.cost(self._journal.state.plan, role, usage, model)

    def charge(self, role: RoleName, model: str, usd: float) -> None:
        """Records the spending, and warns once for each model whose price had to be guessed."""
        if usd < 1e-9:
            return
        state = self._journal.state
        guessed = prices.is_guess(state.plan, role, model)
        total = state.budget.usd + usd
        self._journal.append(Spent(role=role, usd=usd, total=total, included=self.is_included, guessed=guessed))
        if guessed and (warning := _unknown_price(model or state.plan.roles[role].model)) not in state.warnings:
            self._journal.append(Warned(text=warning))


def _unknown_price(model: str) -> str:
    name = one_line(model, 200)
    return (
        f"The price of {name} is not known, so it counts at a high guess: ${prices.GUESS.input:g} for a million tokens "
        f'in and ${prices.GUESS.output:g} out. Set input and output under [prices."{name}"] in your config.'
    )


@dataclass
class _Message:
    id: str | None
    model: str
    usage: dict[str, Any] = field(default_factory=dict)
    charged: float = 0
    is_streaming: bool = False  # if it stays so, it was cut short: billed, yet missing from the binary's counts


class ProcessCost:
    """What one process of the binary has been charged."""

    def __init__(self, meter: Meter, role: RoleName, conversation: str, resumed: bool) -> None:
        self._meter, self._role = meter, role
        # The binary's counts run on over a clean resume. After any other, where they start from is unknown.
        self._settled = meter.reported.pop(conversation, None) if resumed else Counter[str]()
        self._messages: list[_Message] = []  # since the binary's last result
        self._model = ""  # that answered last

    @property
    def counts(self) -> Counter[str] | None:
        """The binary's counts for the whole conversation, as of its last result."""
        return self._settled

    @property
    def latest(self) -> float:
        """The dollars that the latest request took of the cost cap."""
        return self._messages[-1].charged if self._messages and self._meter.counts_against_the_cap else 0

    def message(self, message_id: str | None, model: str, usage: prices.Usage | None, begins: bool = False) -> None:
        """Charges for one of the model's messages. Seeing the same message again charges only for what it gained."""
        if begins or not self._messages or message_id != self._messages[-1].id:
            self._messages.append(_Message(message_id, model, is_streaming=begins))
            self._model = model
        self._grow(usage)

    def message_ended(self, usage: prices.Usage | None) -> None:
        if self._messages:
            self._grow(usage)
            self._messages[-1].is_streaming = False

    def settle(self, by_model: Mapping[str, Mapping[str, Any]]) -> None:
        """Takes the counts in the binary's result, and charges the tokens among them that were never streamed."""
        total = Counter(
            {ours: sum(row.get(theirs, 0) for row in by_model.values()) for ours, theirs in _COUNTS.items()}
        )
        if not total.total():
            return
        if self._settled is not None:
            unseen = total - self._settled
            for message in self._messages:
                if not message.is_streaming:
                    unseen -= Counter({count: message.usage.get(count, 0) for count in _COUNTS})
            self._meter.charge(self._role, self._model, self._meter.price(self._role, self._model, unseen))
        self._settled, self._messages = total, []

    def _grow(self, usage: prices.Usage | None) -> None:
        """Updates the latest message's token counts, and charges for the increase."""
        if not usage:
            return
        message = self._messages[-1]
        for count in _COUNTS:
            message.usage[count] = max(message.usage.get(count, 0), usage.get(count) or 0)
        if not message.usage.get("cache_creation"):
            message.usage["cache_creation"] = usage.get("cache_creation")
        cost = self._meter.price(self._role, message.model, message.usage)
        if cost > message.charged:
            self._meter.charge(self._role, message.model, cost - message.charged)
            message.charged = cost
