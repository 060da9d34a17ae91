"""The user's own proxy, through which our connections go where the user's would."""

from base64 import b64encode
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from ipaddress import ip_network
from urllib.parse import unquote, urlsplit

from gate.network.heads import Refusal
from gate.network.rules import Target

PROXY_VARIABLES = ("http_proxy", "https_proxy", "all_proxy", "no_proxy")  # each is also read in upper case


@dataclass(frozen=True)
class Upstream:
    url: str

    @property
    def target(self) -> Target:
        try:
            return Target.of_url(self.url)
        except ValueError:
            why = 'your own proxy is not an http or https URL. To use it, set network = "host"'
            raise Refusal("502 Bad Gateway", why) from None

    @property
    def uses_tls(self) -> bool:
        return self.url.startswith("https:")


def basic_login(url: str) -> str:
    """The value of an authorization header for the login in this URL. Empty if it has none."""
    parts = urlsplit(url)
    if parts.username is None:
        return ""
    return "Basic " + b64encode(f"{unquote(parts.username)}:{unquote(parts.password or '')}".encode()).decode()


def upstream_for(variables: Mapping[str, str], target: Target, scheme: str) -> Upstream | None:
    def setting(name: str) -> str:
        return variables.get(name) or variables.get(name.upper(), "")

    url = setting(f"{scheme}_proxy") or setting("all_proxy")
    exceptions = setting("no_proxy").lower().replace(",", " ").split()
    if not url or target.is_local or any(_names(exception, target) for exception in exceptions):
        return None
    return Upstream(url if "://" in url else f"http://{url}")


def _names(exception: str, target: Target) -> bool:
    """Whether this entry of NO_PROXY names the target: as a domain, with or without a port, or as a range."""
    if target.address:
        with suppress(ValueError):
            return target.address in ip_network(exception, strict=False)
    domain = exception.lstrip("*.")
    return exception == "*" or any(f".{name}".endswith(f".{domain}") for name in (target.host, str(target)))
