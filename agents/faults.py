"""Faults, told apart by structured fields alone. A reply may quote any error message, and must not be believed."""

import random
from collections.abc import Mapping
from typing import Any, Literal

from gate.events import PauseCause

Fault = Literal["outage", "credentials", "too-long", "refused"]

FIRST_WAIT, LONGEST_WAIT = 2, 300
_UNKNOWN_RESET = 900
_CREDENTIALS = ("authentication_failed", "billing_error")
_OUTAGES = ("rate_limit", "server_error", "overloaded")


def classify(error: str | None, status: int | None, terminal_reason: str | None) -> Fault:
    if terminal_reason == "prompt_too_long" or status == 413:
        return "too-long"
    if error in _CREDENTIALS or status in (401, 402, 403):
        return "credentials"
    if error in _OUTAGES or status in (408, 409, 429) or (status or 0) >= 500:
        return "outage"
    # With no status the API was never reached: the network is down.
    return "outage" if error == "unknown" and status is None else "refused"


def back_off(failures: int) -> float:
    """Doubles from 2 s to 5 min. The jitter keeps agents that failed together from retrying together."""
    return min(LONGEST_WAIT, FIRST_WAIT * 2.0 ** min(failures, 20) * random.uniform(1, 1.25))


def usage_pause(info: Mapping[str, Any], allow_overage: bool, now: float) -> tuple[PauseCause, float] | None:
    """Whether a subscription's rate-limit report holds every agent, and until when."""
    reset = info.get("resetsAt")
    until = reset + 1 if isinstance(reset, int | float) and reset > now else None
    if info.get("isUsingOverage"):
        return None if allow_overage else ("overage", until or now + _UNKNOWN_RESET)
    return ("usage-limit", until) if info.get("status") == "rejected" and until else None
