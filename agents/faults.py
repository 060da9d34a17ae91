"""Faults, told apart by what the SDK marks as an error. A reply may quote any error message, and is never believed."""

import random
import re
from collections.abc import Mapping
from typing import Any, Literal

from agents.request import AgentFailure
from gate.events import PauseCause

Fault = Literal[
    "outage",  # wait, and go on
    "login",  # may pass, as when two binaries refresh one login
    "billing",  # only a person can mend it
    "refused",  # this request will never do, and others will
    "other",  # such as a model that does not exist
]

FIRST_WAIT, LONGEST_WAIT, LONGEST_LOGIN_WAIT = 2, 300, 60
_LOGIN_PATIENCE, _WRONG_KEY_PATIENCE = 600, 12
_UNKNOWN_RESET = 900
_OUTAGES = ("rate_limit", "server_error", "overloaded")
# The SDK drops the API's code for a spend limit, so it is known by how the message starts, behind the binary's words.
_SPEND_LIMIT = re.compile(r"(API Error: (\d{3} |[^·]{0,40}· ))?You have reached your [\w ]{0,40}usage limits")


class Refused(Exception):
    """The service will not answer this conversation. `by_model`: for its subject, not for its size or form."""

    def __init__(self, why: str, by_model: bool = False) -> None:
        super().__init__(why)
        self.by_model = by_model


class LoginRefused(Exception):
    """A 401 or a 403, with the API's words."""


def classify(error: str | None, status: int | None, terminal_reason: str | None = None, words: str = "") -> Fault:
    """`words` must come from a message that the SDK marked as an error."""
    if error == "billing_error" or status == 402 or _SPEND_LIMIT.match(words):
        return "billing"
    if terminal_reason == "prompt_too_long":
        return "refused"
    if error == "authentication_failed" or status in (401, 403):
        return "login"
    if error in _OUTAGES or status in (408, 409, 429) or (status or 0) >= 500:
        return "outage"
    if error == "unknown" and status is None:  # the API was never reached: the network is down
        return "outage"
    if status in (400, 413, 422) or (error == "invalid_request" and status is None):
        return "refused"
    return "other"


def exception_for(fault: Fault, words: str) -> Exception:
    match fault:
        case "login":
            return LoginRefused(words)
        case "billing":
            return AgentFailure(f"The API stopped for billing: {words}", credentials=True)
        case "refused":
            return Refused(f"the API refused the request: {words}")
        case _:
            return AgentFailure(f"the request failed: {words}")


def login_patience(words: str, can_renew_key: bool) -> float:
    """The seconds for which to retry a login that has worked. A fixed key that the API calls invalid was revoked."""
    if words.startswith("Invalid API key") and not can_renew_key:
        return _WRONG_KEY_PATIENCE
    return _LOGIN_PATIENCE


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
