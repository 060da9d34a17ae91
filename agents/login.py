"""Where the agents' requests go, and who pays for them."""

import json
import os
from dataclasses import dataclass
from urllib.parse import urlsplit

from gate.store.claude_settings import LoginSettings, read_login_settings
from gate.store.home import claude_config

_ANTHROPIC = "api.anthropic.com"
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
    settings: LoginSettings

    @classmethod
    def find(cls) -> "Login":
        return cls(read_login_settings())

    def variable(self, name: str) -> str:
        """Claude Code's settings win over the shell's environment, as they do under plain `claude`."""
        return self.settings.variables.get(name, os.environ.get(name, ""))

    def describe(self) -> str:
        """The provider and the kind of login, for a person. It holds no secret."""
        return f"{self._provider()}, with {self._kind()}"

    @property
    def is_subscription(self) -> bool:
        """With no key the binary uses a claude.ai login, and its dollar figures are then estimates, not a bill."""
        return self._cloud() is None and self._key() is None

    @property
    def is_missing(self) -> bool:
        """Whether there is no key and no stored login.

        As far as can be seen from here: macOS keeps a login in the keychain.
        """
        saved = self.variable("CLAUDE_CODE_OAUTH_TOKEN") or (claude_config() / ".credentials.json").exists()
        return self.is_subscription and not saved

    @property
    def can_renew_its_key(self) -> bool:
        return "apiKeyHelper" in self.settings.helpers

    def binary_variables(self) -> dict[str, str]:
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


def _variable_for(helper: str) -> str:
    return f"SUPERVISOR_LOGIN_{helper.upper()}"


def _host(url: str) -> str:
    """The address's host, as it may be shown. Without the user name, path and query, any of which may hold a token."""
    try:
        return urlsplit(url).netloc.rpartition("@")[2] or "an address that is not a URL"
    except ValueError:
        return "an address that is not a URL"
