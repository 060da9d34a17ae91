"""Outside text made safe to store and show: secrets out, control codes out, length bounded."""

import json
import os
import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any
from urllib.parse import quote, unquote

import webencodings

REDACTED = "[redacted]"
SHORTEST_SECRET = 8  # shorter values ("1", "true") would blank ordinary words
_STOCK = ("postgres", "password", "changeme", "rabbitmq", "minioadmin", "localhost", "disabled")

_SECRET_NAME = re.compile(
    r"SECRET|TOKEN(?!IZER)|PASSW|PASSPHRASE|CREDENTIAL|API_?KEY|ACCESS_?KEY|PRIVATE_?KEY|WEBHOOK|CONNECTION_?STRING"
    r"|(^|_)(KEYS?|PASS|PW|SK|PAT|AUTH|AUTHORIZATION|COOKIE|DSN|JWT|HEADERS)(_|$)|_PWD$",
    re.IGNORECASE,
)
_SHORT_WORD = r"[A-Za-z]{1,12}\d{0,2}|\d{1,10}"
_PLAIN_WORDS = re.compile(rf"((?:{_SHORT_WORD})(?:[-_.,: ](?:{_SHORT_WORD})){{0,3}})?")
_LONGEST_PLAIN_WORDS = 16
_PLACE = re.compile(r"(?:[a-z][a-z0-9+]*://|~?/|\.\.?/)[\w./:~ -]*")  # no login and no query
_RANDOM_RUN = re.compile(r"(?=[A-Za-z]*\d)[A-Za-z0-9]{16}|[A-Za-z]{24}")
_URL_PASSWORD = re.compile(r"(?<=://)([^\s/:@]{0,200}:)([^\s/@]{1,500})(?=@)")
_SECRET_SHAPE = re.compile(
    r"\b(?:sk-ant-[\w-]{8,}|sk-[\w-]{32,}|[sr]k_live_\w{16,}|gh[pousr]_\w{20,}|github_pat_\w{20,}|glpat-[\w-]{20,}"
    r"|xox[abprs]-[\w-]{10,}|(?:AKIA|ASIA)[0-9A-Z]{16}|AIza[\w-]{35}|npm_[A-Za-z0-9]{36}|pypi-[\w-]{40,}"
    r"|hf_[A-Za-z]{30,}|eyJ[\w-]{10,2000}\.eyJ[\w-]{10,}\.[\w-]{10,})"
    r"|(?<=Bearer )[\w.~+/=-]{20,}"
    r"|-----BEGIN [A-Z ]*PRIVATE KEY-----(?:[\w\s+/=:,\\]|-(?!----))*(?:-----END [A-Z ]*PRIVATE KEY-----)?"
)
_ESCAPE = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]{0,2000}(?:\x07|\x1b\\))")
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def looks_secret(name: str, value: str) -> bool:
    """Whether an environment variable should be kept from agents and checks."""
    return bool(_SECRET_NAME.search(name) or _URL_PASSWORD.search(value) or _SECRET_SHAPE.search(value))


def is_plain(value: str) -> bool:
    """Whether a variable's value is plainly no secret: a short word, a number, a path, or a URL with no login."""
    if len(value) <= _LONGEST_PLAIN_WORDS and _PLAIN_WORDS.fullmatch(value):
        return True
    if value.startswith("/") and os.path.exists(value):
        return True
    return bool(_PLACE.fullmatch(value)) and not _RANDOM_RUN.search(value) and not _SECRET_SHAPE.search(value)


def secret_values(environment: Mapping[str, str], lent: bool = False) -> dict[str, str]:
    """By variable, the value to blank wherever it appears. Of a URL with a login, that is the password.

    A variable that was `lent` to commands is a secret unless it is plainly none, whatever its name.
    """
    found = {}
    for name, value in environment.items():
        login = _URL_PASSWORD.search(value)
        if login and (len(login[2]) >= SHORTEST_SECRET or login[2] in _STOCK):
            value = unquote(login[2])
        if login or _SECRET_NAME.search(name) or (lent and not is_plain(value)):
            found[name] = value
    return {name: value for name, value in found.items() if len(value) >= SHORTEST_SECRET and not _is_setting(value)}


class Redactor:
    """Blanks known secret values, and anything shaped like a well-known token."""

    def __init__(self, secrets: Iterable[str] = ()) -> None:
        self.forms: list[str] = []  # each secret as it is, and as JSON and URLs write it; the longest first
        self.learn(secrets)

    def learn(self, secrets: Iterable[str]) -> None:
        forms = set(self.forms)
        for secret in filter(None, secrets):
            forms |= {secret, json.dumps(secret)[1:-1], json.dumps(secret, ensure_ascii=False)[1:-1]}
            forms.add(quote(os.fsencode(secret), safe=""))
        self.forms = sorted(forms, key=len, reverse=True)

    @classmethod
    def of(cls, *environments: Mapping[str, str]) -> "Redactor":
        return cls(value for environment in environments for value in secret_values(environment).values())

    def knows(self, text: str) -> bool:
        return any(secret in text for secret in self.forms)

    def blank_known(self, text: str) -> str:
        """Leaves alone what is only shaped like a token, such as an example in a test that an agent has to edit."""
        for secret in self.forms:
            text = text.replace(secret, REDACTED)
        return text

    def __call__(self, text: str) -> str:
        return _URL_PASSWORD.sub(rf"\1{REDACTED}", _SECRET_SHAPE.sub(REDACTED, self.blank_known(text)))


def _is_setting(value: str) -> bool:
    """`TOKEN_FILE=/etc/x` says where a secret is, and a stock password is an ordinary word in code."""
    return value in _STOCK or (value.startswith("/") and os.path.exists(value))


def each_string(value: Any, change: Callable[[str], str]) -> Any:
    """A copy of JSON-like data with every string in it changed, keys too."""
    if isinstance(value, dict):
        return {each_string(key, change): each_string(item, change) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [each_string(item, change) for item in value]
    return change(value) if isinstance(value, str) else value


def decode(data: bytes, errors: str = "replace") -> str:
    """A file's text, as editors save it: UTF-8 with or without a byte order mark, or UTF-16 with one."""
    return webencodings.decode(data, "utf-8", errors)[0]


def plain(text: str) -> str:
    """Without terminal escapes, direction overrides and lone surrogates; newlines and tabs stay."""
    return _CONTROL.sub("", _ESCAPE.sub("", text))


def clip(text: str, limit: int) -> str:
    """The start and the end of a long text, saying how much is missing."""
    if len(text) <= limit:
        return text
    head = limit // 3
    return f"{text[:head]}\n[… {len(text) - limit:,} characters left out …]\n{text[head - limit :]}"


def one_line(text: str, limit: int = 200) -> str:
    line = " ".join(plain(text).split())
    return line if len(line) <= limit else line[: limit - 1] + "…"


def listed(names: Iterable[object], limit: int = 10) -> str:
    every = [str(name) for name in names]
    return ", ".join(every[:limit]) + (f" and {len(every) - limit} more" if len(every) > limit else "")


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}" + ("" if number == 1 else "es" if noun.endswith(("s", "x")) else "s")


def duration(seconds: float) -> str:
    minutes, rest = divmod(max(0, round(seconds)), 60)
    hours, minutes = divmod(minutes, 60)
    parts = [(hours, "h"), (minutes, "m"), (0 if hours else rest, "s")]
    return "".join(f"{number}{unit}" for number, unit in parts if number) or "0s"
