"""What is taken from Claude Code's user settings: how to reach the provider, and what requests it accepts.

Agents run with no settings at all, since hooks, permissions and MCP servers from there would act past the guard. A
company's gateway or key helper lives in the same file, though, and without it the code would go to the wrong provider.
"""

import json
import re
from dataclasses import dataclass, field
from typing import Any

from gate.errors import SupervisorError
from gate.store.home import claude_config

_HELPERS = ("apiKeyHelper", "awsAuthRefresh", "awsCredentialExport", "gcpAuthRefresh", "proxyAuthHelper")
# Most of Claude Code's own variables change how it behaves. These say how it connects, and what a gateway accepts.
_CONNECTION_VARIABLE = re.compile(
    r"CLAUDE_CODE_(USE_(BEDROCK|VERTEX|FOUNDRY|MANTLE|GATEWAY|ANTHROPIC)|SKIP_\w+_AUTH|OAUTH_|CLIENT_|CERT_|PROXY_"
    r"|ENABLE_PROXY_|API_KEY_|EXTRA_BODY|MAX_RETRIES|DISABLE_EXPERIMENTAL_BETAS|DISABLE_NONESSENTIAL_TRAFFIC"
    r"|MAX_(OUTPUT|CONTEXT)_TOKENS|ATTRIBUTION_HEADER|PROMPT_CACHE_|AUTO_COMPACT_WINDOW|ALWAYS_ENABLE_EFFORT"
    r"|DISABLE_(1M_CONTEXT|(ADAPTIVE_)?THINKING|NONSTREAMING_FALLBACK|STREAM_)|ENABLE_FINE_GRAINED_TOOL_STREAMING)"
    r"|CLAUDE_(AUTOCOMPACT_|(BYTE_)?STREAM_\w*TIMEOUT_MS)"
)


@dataclass(frozen=True, repr=False)  # no repr, so that a traceback cannot show a key
class LoginSettings:
    variables: dict[str, str] = field(default_factory=dict)
    helpers: dict[str, str] = field(default_factory=dict)  # a setting's name, and the command that fetches credentials
    model_overrides: dict[str, str] = field(default_factory=dict)  # the provider's own names for the models


def read_login_settings() -> LoginSettings:
    """Reads the settings anew, since they are never stored. An unreadable file is an error: it may name a gateway."""
    path = claude_config() / "settings.json"
    advice = "It may say which provider your code goes to, so mend it or move it away."
    try:
        data = path.read_bytes()
        settings = json.loads(data) if data.strip() else {}
    except (FileNotFoundError, NotADirectoryError):
        return LoginSettings()
    except OSError as error:
        raise SupervisorError(f"Cannot read {path}: {error.strerror}. {advice}") from None
    except ValueError as error:
        raise SupervisorError(f"{path} is not valid JSON: {error}. {advice}") from None
    if not _is_well_formed(settings):
        raise SupervisorError(f"{path} must hold an object, and so must its `env` and `modelOverrides`. {advice}")
    variables = (settings.get("env") or {}).items()
    return LoginSettings(
        variables={name: _as_text(value) for name, value in variables if value is not None and _may_be_login(name)},
        helpers={name: str(settings[name]) for name in _HELPERS if settings.get(name)},
        model_overrides=settings.get("modelOverrides") or {},
    )


def _is_well_formed(settings: Any) -> bool:
    if not isinstance(settings, dict):
        return False
    return all(isinstance(settings.get(key) or {}, dict) for key in ("env", "modelOverrides"))


def _may_be_login(variable: str) -> bool:
    """Whether a variable may be needed to log in.

    Nearly all that are not Claude Code's own count, since a cloud's tools, a proxy or a key helper may need any.
    """
    if variable.startswith("CLAUDE"):
        return bool(_CONNECTION_VARIABLE.match(variable))
    return variable != "HOME" and not variable.startswith(("SUPERVISOR_", "BASH_"))


def _as_text(value: object) -> str:
    """A variable's value as text, since people write `1` and `true` without quotes."""
    return value if isinstance(value, str) else json.dumps(value)
