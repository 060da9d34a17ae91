"""Recognises secrets, and blanks them in text that is stored or shown."""

import json
import os
import re
from collections.abc import Iterable, Mapping
from urllib.parse import quote, unquote

REDACTED = "[redacted]"
SHORTEST_SECRET = 8  # shorter values ("1", "true") would blank ordinary words
_STOCK_PASSWORDS = ("postgres", "password", "changeme", "rabbitmq", "minioadmin", "localhost", "disabled")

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
    """The secret in each variable that holds one. For a URL with a login, the secret is the password alone.

    `lent` says that the user passed these variables to commands. Then any value counts that is not plainly harmless.
    """
    found = {}
    for name, value in environment.items():
        login = _URL_PASSWORD.search(value)
        if login and (len(login[2]) >= SHORTEST_SECRET or login[2] in _STOCK_PASSWORDS):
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
        """Blanks the known secrets only. A made-up token in a test stays, since an agent may have to edit it."""
        for secret in self.forms:
            text = text.replace(secret, REDACTED)
        return text

    def __call__(self, text: str) -> str:
        return _URL_PASSWORD.sub(rf"\1{REDACTED}", _SECRET_SHAPE.sub(REDACTED, self.blank_known(text)))


def _is_setting(value: str) -> bool:
    """Whether a secret-looking variable's value is harmless: a path to the secret, or a word such as `postgres`."""
    return value in _STOCK_PASSWORDS or (value.startswith("/") and os.path.exists(value))
