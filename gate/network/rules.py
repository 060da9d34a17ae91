"""Decides whether a host, and then an address that it resolves to, may be connected to. Opens no connection."""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from typing import Literal, Self
from urllib.parse import urlsplit

IPAddress = IPv4Address | IPv6Address
# "special" is link-local, multicast and the like. A cloud's metadata service, which hands out logins, lives there.
AddressScope = Literal["public", "private", "loopback", "special"]

LOCALHOST = "localhost"
WEB_PORTS = {"http": 80, "https": 443}
_HOST_AND_PORT = re.compile(r"(?:\[(?P<v6>[0-9a-f:.]{2,45})]|(?P<name>[a-z0-9_.-]{1,254}))(?::(?P<port>[0-9]{1,5}))?")
_NAT64 = ip_network("64:ff9b::/96")
_OTHER_METADATA_SERVICES = {ip_address(address) for address in ("fd00:ec2::254", "100.100.100.200", "168.63.129.16")}


@dataclass(frozen=True)
class Target:
    """A host and a port. Every spelling of the machine's usual loopback address becomes `localhost`."""

    host: str
    port: int

    @classmethod
    def parse(cls, text: str, default_port: int = 0) -> Self:
        """Reads `host:port`. Raises `ValueError` for anything else."""
        found = _HOST_AND_PORT.fullmatch(text.lower()) if text.isascii() else None
        if found is None:
            raise ValueError("it is not a host with an optional port")
        host = str(IPv6Address(found["v6"])) if found["v6"] else found["name"].removesuffix(".")
        if not all(0 < len(label) < 64 for label in host.split(".")):
            raise ValueError("a part of the host's name is empty or too long")
        if found["port"] and not 0 < int(found["port"]) < 65536:
            raise ValueError("a port is between 1 and 65535")
        return cls(LOCALHOST if host in ("127.0.0.1", "::1") else host, int(found["port"] or default_port))

    @classmethod
    def of_url(cls, url: str) -> Self:
        parts = urlsplit(url)
        if parts.scheme not in WEB_PORTS:
            raise ValueError("it is not an http or https URL")
        return cls.parse(parts.netloc.rpartition("@")[2], WEB_PORTS[parts.scheme])

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"

    @property
    def address(self) -> IPAddress | None:
        """None where the host is a name."""
        try:
            return ip_address(self.host)
        except ValueError:
            return None

    @property
    def is_local(self) -> bool:
        return self.host == LOCALHOST or (isinstance(self.address, IPv4Address) and self.address.is_loopback)

    @property
    def as_reach(self) -> str:
        """The entry of `reach` that allows it."""
        is_website = self.port in WEB_PORTS.values() and not self.is_local
        return str(self).rpartition(":")[0] if is_website else str(self)


@dataclass(frozen=True)
class Grant:
    """Allows connections to a host, as long as its name leads to an address of these scopes."""

    host: str  # may start with `*`
    port: int  # 0 is any port
    scopes: frozenset[AddressScope]

    def covers(self, target: Target) -> bool:
        named = target.host.endswith(self.host[1:]) if self.host.startswith("*") else target.host == self.host
        return named and self.port in (0, target.port)


ANY_PUBLIC_ADDRESS = Grant("*", 0, frozenset({"public"}))


def parse_reach(entry: str) -> Grant:
    """Parses one entry of `reach`. Raises `ValueError`, with advice, if it is malformed."""
    wildcard = "*." if entry.startswith("*.") else ""
    try:
        target = Target.parse(entry.removeprefix(wildcard))
        if wildcard and (target.address or target.is_local or target.host.rpartition(".")[2].isdigit()):
            raise ValueError("`*.` goes before a domain")
        if target.is_local and not target.port:
            raise ValueError("a local service needs its port")
    except ValueError as error:
        raise ValueError(
            f"{entry!r} cannot be used: {error}. Write it like localhost:5432, api.example.com or *.example.com"
        ) from None
    if target.is_local:
        return Grant(target.host, target.port, frozenset({"loopback"}))
    scopes: set[AddressScope] = {scope_of(target.address), "private"} if target.address else {"public", "private"}
    return Grant(wildcard + target.host, target.port, frozenset(scopes))


def scope_of(address: IPAddress, own: Collection[IPAddress] = ()) -> AddressScope:
    """Where an address leads. This machine's `own` addresses are never public: they lead to the user's services."""
    if isinstance(address, IPv6Address):
        translated = IPv4Address(int(address) & 0xFFFFFFFF) if address in _NAT64 else None
        address = address.ipv4_mapped or address.sixtofour or translated or address
    if address.is_loopback or address.is_unspecified:
        return "loopback"
    if address.is_link_local or address.is_multicast or address.is_reserved or address in _OTHER_METADATA_SERVICES:
        return "special"
    is_site_local = isinstance(address, IPv6Address) and address.is_site_local
    return "public" if address.is_global and not is_site_local and address not in own else "private"


def granted_scopes(grants: Iterable[Grant], target: Target) -> set[AddressScope]:
    """The scopes in which the target may be reached.

    If there are none, its name must not even be looked up, since a lookup can carry data out.
    """
    return {scope for grant in grants if grant.covers(target) for scope in grant.scopes}


def allowed_addresses(
    grants: Collection[Grant], target: Target, addresses: Iterable[IPAddress], own: Collection[IPAddress] = ()
) -> list[IPAddress]:
    """Those of the target's addresses that may be connected to."""
    scopes = granted_scopes(grants, target)
    if scopes and not target.is_local:  # such as myapp.test, once its port on localhost is allowed too
        scopes |= granted_scopes(grants, Target(LOCALHOST, target.port)) & {"loopback"}
    return [address for address in addresses if scope_of(address, own) in scopes]
