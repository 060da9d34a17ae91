"""Turns streamed token counts into dollars as they arrive, so that a cap holds inside a pass and a kill loses little.

The binary's own figure comes only with a result. When it does, it corrects both the total and these prices.
"""

import re
from collections.abc import Mapping
from typing import Any

from gate.events import Spent
from gate.store.journal import Journal

# Dollars per million input tokens, by the first pattern that fits. Output costs five times as much.
_PRICES = (
    (r"haiku-5|^haiku$", 0.1),
    (r"haiku", 1.0),
    (r"sonnet-5|^sonnet$", 2.0),
    (r"sonnet", 3.0),
    (r"opus-5-[5-9]|^opus$", 4.0),
    (r"opus-(5|4-[5-9])", 5.0),
)
_UNKNOWN = 15.0  # too high stops a run early; too low is a surprise bill
_WEIGHTS = {"input_tokens": 1, "output_tokens": 5, "cache_read_input_tokens": 0.1, "cache_creation_input_tokens": 1.25}


def list_price(model: str, usage: Mapping[str, Any]) -> float:
    rate = next((price for pattern, price in _PRICES if re.search(pattern, model)), _UNKNOWN)
    return rate * sum(weight * (usage.get(kind) or 0) for kind, weight in _WEIGHTS.items()) / 1e6


class Meter:
    """One for the whole run."""

    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self.corrections: dict[str, float] = {}
        self.reported: dict[str, float] = {}  # a conversation's total at its last clean end

    def charge(self, role: str, usd: float) -> None:
        if abs(usd) > 1e-9:
            self._journal.append(Spent(role=role, usd=usd, total=self._journal.state.budget.usd + usd))

    def learn(self, model: str, usage: Mapping[str, Any]) -> None:
        tokens = {re.sub("[A-Z]", lambda upper: f"_{upper[0].lower()}", key): value for key, value in usage.items()}
        if (ours := list_price(model, tokens)) and usage.get("costUSD"):
            self.corrections[model.partition("[")[0]] = usage["costUSD"] / ours


class Tab:
    """What one process of the binary has been charged."""

    def __init__(self, meter: Meter, role: str, conversation: str, resumed: bool) -> None:
        self._meter, self._role = meter, role
        # The binary's total runs on over a clean resume. After any other, where it starts from is unknown.
        self._carried = meter.reported.pop(conversation, None) if resumed else 0.0
        self._charged = self._message_cost = 0.0
        self._cut_short = 0.0  # billed, yet missing from the binary's figure
        self._message: str | None = None
        self.streaming = False
        self._model, self._usage = "", dict[str, int]()
        self.total: float | None = None

    def message(self, message_id: str | None, model: str, usage: Mapping[str, Any] | None) -> None:
        if message_id != self._message:
            self._note_cut()
            self._message, self._model, self._usage, self._message_cost = message_id, model, {}, 0.0
        self.grew(usage)

    def _note_cut(self) -> None:
        self._cut_short += self._message_cost * self.streaming
        self.streaming = False

    def grew(self, usage: Mapping[str, Any] | None) -> None:
        for kind in _WEIGHTS:
            self._usage[kind] = max(self._usage.get(kind, 0), (usage or {}).get(kind) or 0)
        cost = list_price(self._model, self._usage) * self._meter.corrections.get(self._model, 1)
        if cost > self._message_cost:
            self._charge(cost - self._message_cost)
            self._message_cost = cost

    def settle(self, total: float | None, by_model: Mapping[str, Mapping[str, Any]], complete: bool) -> None:
        """After an error it is not known what the binary's figure leaves out, so only a complete turn refunds."""
        self._note_cut()
        counted = self._charged - self._cut_short
        if not total:
            return
        self.total = total
        for model, usage in by_model.items():
            self._meter.learn(model, usage)
        if self._carried is None or total < self._carried:
            self._carried = max(0, total - counted)
        difference = total - self._carried - counted
        if difference > 0 or complete:
            self._charge(difference)

    def _charge(self, usd: float) -> None:
        self._charged += usd
        self._meter.charge(self._role, usd)
