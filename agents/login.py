"""Where a role's requests go, and who pays for them.

Roles share the login that Claude Code itself would use. A role with a `base_url` or an `api_key_env` has a login of its
own, and its binary is given nothing of any other.
"""

import json
import os
import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from urllib.parse import urlsplit

from gate.errors import SupervisorError
from gate.plan import Plan, Role, RoleName
from gate.store.claude_settings import LoginSettings, read_login_settings
from gate.store.home import claude_config
from gate.text import listed

_ANTHROPIC = "api.anthropic.com"
_NO_KEY = "no-key-was-configured"  # with no key at all, the binary would send the user's stored subscription login
# The variables through which the binary finds a provider, a login, or that provider's names for models.
_OF_THE_SHARED_LOGIN = re.compile(
    r"ANTHROPIC_|CLAUDE_CODE_(USE_|SKIP_\w+_AUTH|OAUTH_|CLIENT_|API_KEY_|HOST_AUTH_|SESSION_\w+_TOKEN|EXTRA_BODY)"
)
_CLOUDS = {
    "CLAUDE_CODE_USE_BEDROCK": "Amazon Bedrock",
    "CLAUDE_CODE_USE_MANTLE": "Amazon Bedrock",
    "CLAUDE_CODE_USE_VERTEX": "Google Vertex AI",
    "CLAUDE_CODE_USE_FOUNDRY": "Microsoft Foundry",
    "CLAUDE_CODE_USE_ANTHROPIC_AWS": "Anthropic on AWS",
    "CLAUDE_CODE_USE_ANTHROPIC_GOOGLE_CLOUD": "Anthropic on Google Cloud",
}
_SWITCHED_ON = ("1", "true", "yes", "on")


@dataclass(frozen=True, repr=False)
class Login:
    """The login that Claude Code itself would use, from its settings and the environment."""

    settings: LoginSettings

    @classmethod
    def find(cls) -> "Login":
        return cls(read_login_settings())

    def variable(self, name: str) -> str:
        """A variable's value. Claude Code's settings win over the shell's environment, as they do for `claude`."""
        return self.settings.variables.get(name, os.environ.get(name, ""))

    def withholds(self, variable: str) -> bool:
        """Whether the binary must not inherit this variable from our environment."""
        return False

    @property
    def is_third_party(self) -> bool:
        """Whether the login is known to be for a server other than Anthropic's, which may hold any model."""
        return False

    def describe(self) -> str:
        """The provider and the kind of login, for a person. It holds no secret."""
        return f"{self._provider()}, with {self._kind()}"

    @property
    def is_subscription(self) -> bool:
        """Whether there is no key, so that the binary uses a claude.ai login, which is not billed by the token."""
        return self._cloud() is None and self._key() is None

    @property
    def is_missing(self) -> bool:
        """Whether there is no key and no stored login. A login in macOS's keychain cannot be seen from here."""
        saved = self.variable("CLAUDE_CODE_OAUTH_TOKEN") or (claude_config() / ".credentials.json").exists()
        return self.is_subscription and not saved

    @property
    def can_renew_its_key(self) -> bool:
        return "apiKeyHelper" in self.settings.helpers

    def binary_variables(self) -> dict[str, str]:
        """The variables that give the binary this login."""
        helpers = {_variable_for(name): command for name, command in self.settings.helpers.items()}
        return self.settings.variables | helpers

    def binary_settings(self) -> str | None:
        """The value of `--settings`. Anyone can read a command line, so it only names the variables that hold commands.

        A helper runs outside the sandbox, so it starts in the home folder, and not among files that an agent wrote.
        """
        settings: dict[str, object] = {
            name: f'cd && unset GIT_DIR && eval "${_variable_for(name)}"' for name in self.settings.helpers
        }
        if self.settings.model_overrides:
            settings["modelOverrides"] = self.settings.model_overrides
        return json.dumps(settings) if settings else None

    def _provider(self) -> str:
        if cloud := self._cloud():
            return cloud
        host = _host(self.variable("ANTHROPIC_BASE_URL") or f"https://{_ANTHROPIC}")
        if host == _ANTHROPIC:
            return "the Anthropic API"
        return f"the gateway at {host}{self._source('ANTHROPIC_BASE_URL')}"

    def _kind(self) -> str:
        if self._cloud():
            return "that cloud's credentials"
        if self.is_missing:
            return "no key (Claude Code's own login, if it has one)"
        return self._key() or "a subscription login"

    def _cloud(self) -> str | None:
        for switch, name in _CLOUDS.items():
            if self.variable(switch).strip().lower() in _SWITCHED_ON:
                return name + self._source(switch)
        return None

    def _key(self) -> str | None:
        for name, kind in (("ANTHROPIC_AUTH_TOKEN", "a bearer token"), ("ANTHROPIC_API_KEY", "an API key")):
            if self.variable(name):
                return kind + self._source(name)
        return "a key helper (from Claude Code's settings)" if self.can_renew_its_key else None

    def _source(self, variable: str) -> str:
        return " (from Claude Code's settings)" if variable in self.settings.variables else ""


@dataclass(frozen=True, repr=False)
class RoleLogin(Login):
    """A role's own endpoint or key. Of the shared login it keeps only what is neither, such as a proxy."""

    key_variable: str | None

    def variable(self, name: str) -> str:
        return self.settings.variables.get(name, "" if self.withholds(name) else os.environ.get(name, ""))

    def withholds(self, variable: str) -> bool:
        return bool(_OF_THE_SHARED_LOGIN.match(variable))

    @property
    def is_third_party(self) -> bool:
        return _host(self.variable("ANTHROPIC_BASE_URL")) != _ANTHROPIC

    def _kind(self) -> str:
        return f"the key in {self.key_variable}" if self.key_variable else "no key"

    def _source(self, variable: str) -> str:
        return ""


def login_for(plan: Plan, name: RoleName) -> Login:
    """The login for a role's requests. Raises `SupervisorError` if the role's key is missing or cannot be used."""
    role = plan.roles[name]
    return own_login(name, role) if role.endpoint else Login.find()


def own_login(name: RoleName, role: Role) -> Login:
    """The login of a role that has a `base_url` or an `api_key_env`."""
    shared = Login.find()
    key = shared.variable(role.api_key_env).strip() if role.api_key_env else _NO_KEY
    if not key:
        raise SupervisorError(f"roles.{name}.api_key_env names {role.api_key_env}, which is not set. Export it.")
    if not role.base_url and (cloud := shared._cloud()):
        raise SupervisorError(f"roles.{name}.api_key_env is no login for {cloud}. Give that role a base_url too.")
    url = role.base_url or shared.variable("ANTHROPIC_BASE_URL") or f"https://{_ANTHROPIC}"
    variables = {name: text for name, text in shared.settings.variables.items() if not _OF_THE_SHARED_LOGIN.match(name)}
    variables |= {"ANTHROPIC_BASE_URL": url, "ANTHROPIC_API_KEY": key}
    if _host(url) != _ANTHROPIC:
        variables["ANTHROPIC_AUTH_TOKEN"] = key  # some servers read only x-api-key, and some only a bearer token
        variables["CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC"] = "1"  # which goes to Anthropic, and may carry the key
    return RoleLogin(LoginSettings(variables), role.api_key_env)


def describe_logins(plan: Plan, roles: Iterable[RoleName]) -> str:
    """Words to follow "requests go to": the shared login first, then each other with the roles that use it."""
    users: dict[str, list[RoleName]] = defaultdict(list)
    for role in sorted(roles, key=lambda role: bool(plan.roles[role].endpoint)):
        users[login_for(plan, role).describe()].append(role)
    return "; ".join(
        f"for the {listed(names)}, to {words}" if number else words
        for number, (words, names) in enumerate(users.items())
    )


def _variable_for(helper: str) -> str:
    return f"SUPERVISOR_LOGIN_{helper.upper()}"


def _host(url: str) -> str:
    """The address's host, as it may be shown. Without the user name, path and query, any of which may hold a token."""
    try:
        return urlsplit(url).netloc.rpartition("@")[2] or "an address that is not a URL"
    except ValueError:
        return "an address that is not a URL"
