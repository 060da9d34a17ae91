"""Turns streamed token counts into dollars as they arrive, so that a cap holds inside a pass and a kill loses little.

The binary's own figure comes only with a result. When it does, it corrects both the total and our prices.
"""

from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from agents.prices import list_price
from gate.events import Spent
from gate.store.journal import Journal

# Each count's name in the API's messages, and in the binary's result.
_COUNTS = {
    "input_tokens": "inputTokens",
    "output_tokens": "outputTokens",
    "cache_read_input_tokens": "cacheReadInputTokens",
    "cache_creation_input_tokens": "cacheCreationInputTokens",
}


class Meter:
    """One for the whole run."""

    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self.corrections: dict[str, float] = {}  # by model, the binary's price over ours
        self.reported: dict[str, float] = {}  # a conversation's total at its last clean end

    def charge(self, role: str, usd: float) -> None:
        if abs(usd) > 1e-9:
            self._journal.append(Spent(role=role, usd=usd, total=self._journal.state.budget.usd + usd))


@dataclass
class _Message:
    id: str | None
    model: str
    usage: dict[str, Any] = field(default_factory=dict)
    charged: float = 0


class ProcessCost:
    """What one process of the binary has been charged."""

    def __init__(self, meter: Meter, role: str, conversation: str, resumed: bool) -> None:
        self._meter, self._role = meter, role
        # The binary's total runs on over a clean resume. After any other, where it starts from is unknown.
        self._carried = meter.reported.pop(conversation, None) if resumed else 0.0
        self._charged = 0.0
        self._cut_short = 0.0  # billed, yet missing from the binary's figure
        self._messages: list[_Message] = []
        self.streaming = False
        self.total: float | None = None

    def message(self, message_id: str | None, model: str, usage: Mapping[str, Any] | None) -> None:
        """A message began, or was seen again."""
        if not self._messages or message_id != self._messages[-1].id:
            self._note_cut()
            self._messages.append(_Message(message_id, model))
        self.grew(usage)

    def grew(self, usage: Mapping[str, Any] | None) -> None:
        """The latest message's counts so far. A count that is left out stays as it was."""
        if not usage or not self._messages:
            return
        message = self._messages[-1]
        for count in _COUNTS:
            message.usage[count] = max(message.usage.get(count, 0), usage.get(count) or 0)
        if not message.usage.get("cache_creation"):
            message.usage["cache_creation"] = usage.get("cache_creation")
        cost = list_price(message.model, message.usage) * self._meter.corrections.get(message.model, 1)
        if cost > message.charged:
            self._charge(cost - message.charged)
            message.charged = cost

    def settle(self, total: float | None, by_model: Mapping[str, Mapping[str, Any]], complete: bool) -> None:
        """Takes the binary's figure. After an error it may leave things out, so only a complete turn refunds."""
        self._note_cut()
        if not total:
            return
        self.total = total
        self._learn_prices(by_model)
        counted = self._charged - self._cut_short
        if self._carried is None or total < self._carried:
            self._carried = max(0, total - counted)
        difference = total - self._carried - counted
        if difference > 0 or complete:
            self._charge(difference)

    def _learn_prices(self, by_model: Mapping[str, Mapping[str, Any]]) -> None:
        """Only where the binary priced the very tokens that we saw, and not also a compaction or an earlier process."""
        tokens: dict[str, Counter[str]] = defaultdict(Counter)
        ours: dict[str, float] = defaultdict(float)
        for message in self._messages:
            tokens[message.model].update({count: message.usage.get(count, 0) for count in _COUNTS})
            ours[message.model] += list_price(message.model, message.usage)
        for name, theirs in by_model.items():
            model = name.partition("[")[0]
            same_tokens = all(tokens[model][count] == theirs.get(alias, 0) for count, alias in _COUNTS.items())
            if same_tokens and ours[model] and theirs.get("costUSD"):
                self._meter.corrections[model] = theirs["costUSD"] / ours[model]

    def _note_cut(self) -> None:
        if self.streaming:
            self._cut_short += self._messages[-1].charged
        self.streaming = False

    def _charge(self, usd: float) -> None:
        self._charged += usd
        self._meter.charge(self._role, usd)
