"""Says what kind of fault a failed request met, and how long to wait after it.

Only a message that the SDK marks as an error is read here, since a model's reply may quote any error.
"""

import math
import random
import re
from collections.abc import Mapping
from typing import Any, Literal

from agents.request import AgentFailure
from gate.events import PauseCause

Fault = Literal[
    "busy",  # the server says that it has too much to do: wait, and go on
    "outage",  # a server error or no connection: the same, if the endpoint has ever worked
    "login",  # may pass, as when two binaries refresh one login
    "billing",  # only a person can mend it
    "too-long",  # the prompt does not fit the model
    "refused",  # a 400 or the like: either this request or the endpoint's setup is wrong
    "other",  # such as a model that does not exist
]

FIRST_WAIT, LONGEST_WAIT, LONGEST_LOGIN_WAIT = 2, 300, 60
_LOGIN_PATIENCE, _WRONG_KEY_PATIENCE = 600, 12
_NEVER_ANSWERED_PATIENCE, _ONLY_PROBED_PATIENCE = 30, 900
_UNKNOWN_RESET = 900
# The SDK drops the API's code for an error, so an account that cannot pay is known by the words of the message. They
# must come near its start: further on, a server may be quoting the request.
_CANNOT_PAY = re.compile(
    r".{0,120}?(you have reached your [\w ]{0,40}usage limits|budget[ _]?(has been )?exceeded|exceeded ?budget"
    r"|insufficient[ _](quota|credits?|balance|funds)|exceeded your current quota"
    r"|(organi[sz]ation|account) (has been|is|was) (disabled|suspended|deactivated))",
    re.IGNORECASE,
)


class Refused(Exception):
    """The service will not answer this conversation, because of its subject, its size or its form."""

    def __init__(self, why: str, because: Literal["subject", "size", "form"]) -> None:
        super().__init__(why)
        self.because = because


class LoginRefused(Exception):
    """The API answered 401 or 403. The exception's text is the API's own."""


def classify(error: str | None, status: int | None, terminal_reason: str | None = None, words: str = "") -> Fault:
    """Names the fault behind a failed request. `words` must come from a message that the SDK marked as an error."""
    if error == "billing_error" or status == 402 or _CANNOT_PAY.match(words):
        return "billing"
    if terminal_reason == "prompt_too_long":
        return "too-long"
    if error == "authentication_failed" or status in (401, 403):
        return "login"
    if error in ("rate_limit", "overloaded") or status in (429, 529):
        return "busy"
    if error == "server_error" or status in (408, 409) or (status or 0) >= 500:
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
        case "refused" | "too-long":
            return Refused(f"the API refused the request: {words}", "size" if fault == "too-long" else "form")
        case _:
            return AgentFailure(f"the request failed: {words}")


def login_patience(words: str, can_renew_key: bool) -> float:
    """The seconds for which to retry a login that has worked. A fixed key that the API calls invalid was revoked."""
    if words.startswith("Invalid API key") and not can_renew_key:
        return _WRONG_KEY_PATIENCE
    return _LOGIN_PATIENCE


def outage_patience(has_worked: bool, has_answered: bool) -> float:
    """The seconds for which to wait out server errors. Those of an endpoint that has never worked may never pass.

    An endpoint `has_answered` once a probe got through, and `has_worked` once an agent's request did.
    """
    if has_worked:
        return math.inf
    return _ONLY_PROBED_PATIENCE if has_answered else _NEVER_ANSWERED_PATIENCE


def back_off(failures: int) -> float:
    """The seconds before a retry, doubling from 2 to 300. Jitter keeps agents from all retrying at once."""
    return min(LONGEST_WAIT, FIRST_WAIT * 2.0 ** min(failures, 20) * random.uniform(1, 1.25))


def usage_pause(info: Mapping[str, Any], allow_overage: bool, now: float) -> tuple[PauseCause, float] | None:
    """Whether a subscription's rate-limit report pauses the agents that use it, and until when."""
    reset = info.get("resetsAt")
    until = reset + 1 if isinstance(reset, int | float) and reset > now else None
    if info.get("isUsingOverage"):
        return None if allow_overage else ("overage", until or now + _UNKNOWN_RESET)
    return ("usage-limit", until) if info.get("status") == "rejected" and until else None
