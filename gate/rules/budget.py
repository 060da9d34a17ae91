"""Time and money used, against their caps."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Literal

from gate.plan import Limits

# Shares of a cap. At the first a run starts nothing new. At the second a sweep stops waiting for the fixes in hand.
WIND_DOWN = 0.85
LAST_CALL = 0.92

Cap = Literal["time-budget", "cost-budget"]


@dataclass
class Budget:
    usd: float = 0
    included: float = 0  # the part of `usd` that a subscription covers
    by_role: dict[str, float] = field(default_factory=lambda: defaultdict(float))
    is_guessed: bool = False  # some of `usd` is at a price that nobody knows
    models: dict[str, list[str]] = field(default_factory=dict)  # by role, those that really answered
    seconds: float = 0
    mark: float | None = None  # when `seconds` was read, by the wall clock so that sleep counts; None if not running

    def elapsed(self, now: float) -> float:
        return self.seconds + (0 if self.mark is None else max(0, now - self.mark))

    def counted(self, limits: Limits) -> float:
        """The dollars that count against the cost cap."""
        return self.usd - self.included if limits.caps_only_the_bill else self.usd

    def reached(self, limits: Limits, now: float, share: float = 1) -> Cap | None:
        if limits.max_budget_usd is not None and self.counted(limits) >= limits.max_budget_usd * share - 1e-9:
            return "cost-budget"
        if limits.budget is not None and self.elapsed(now) >= limits.budget * share:
            return "time-budget"
        return None
