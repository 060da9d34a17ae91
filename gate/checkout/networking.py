"""Gives each command its network: a private one with a way to the proxy, none at all, or the machine's."""

import os
import shutil
import socket
import sys
import tempfile
import threading
import weakref
from collections.abc import Awaitable, Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

import anyio
from anyio.from_thread import BlockingPortal, start_blocking_portal

from gate.errors import SupervisorError
from gate.files import private_file
from gate.network import bridge
from gate.network.gateway import PROXY_PORT, Gateway, stand_in_addresses
from gate.network.indexes import Indexes
from gate.network.ports import listening_ports
from gate.network.proxy import Proxy
from gate.network.rules import ANY_PUBLIC_ADDRESS, LOCALHOST, WEB_PORTS, Target, parse_reach
from gate.network.tools import TOOLS, ToolSettings
from gate.network.upstream import PROXY_VARIABLES
from gate.plan import Plan
from gate.redaction import looks_secret
from gate.sandbox import Confinement, Mount, Sandbox
from gate.sandbox.base import Unavailable, attempt

_HOSTS = Path("/etc/hosts")
_JAVA_OPTIONS = ("MAVEN_OPTS", "GRADLE_OPTS")
_NO_BRIDGE = (
    "`reach` cannot work in a container from {image}: it needs python3 in the image, and an engine that runs on this "
    'machine\'s own kernel ({why}). Remove `reach`, and set `network` to the name of a container network, or to "host".'
)


@dataclass(frozen=True)
class Link:
    """The mounts, variables and first words that give a command its network."""

    shares_network: bool  # with the machine, or with other containers
    mounts: Sequence[Mount] = ()
    variables: Mapping[str, str] = field(default_factory=dict)
    first_words: Sequence[str] = ()  # these run inside the sandbox, in front of the command
    closed_ports: Sequence[int] = ()  # where commands share the machine's loopback

    def added_to(self, box: Confinement) -> Confinement:
        ours = dict(self.variables)
        for name in _JAVA_OPTIONS:
            if name in ours and name in box.env:
                ours[name] = f"{box.env[name]} {ours[name]}"
        return replace(
            box,
            mounts=[*box.mounts, *self.mounts],
            variables={**box.variables, **ours},
            network=self.shares_network,
            closed_ports=self.closed_ports,
            first_words=self.first_words,
        )


class Network:
    """A run's network. Its proxies live in a thread of their own, so a busy event loop slows no download."""

    def __init__(self, plan: Plan, sandbox: Sandbox, temporary: Path, tracked: Callable[[], Iterable[str]]) -> None:
        self._plan, self._sandbox, self._tracked = plan, sandbox, tracked
        self._variables = dict(os.environ)
        self._reach = [parse_reach(entry) for entry in plan.reach if plan.has_network]
        self._stand_ins = stand_in_addresses(self._reach)
        self._settings = [ToolSettings(tool, self._variables) for tool in TOOLS]
        self._folder = Path(tempfile.mkdtemp(prefix=".", dir=temporary))  # no checkout's name starts with a dot
        self._lock = threading.Lock()
        self._links: dict[bool, Link] = {}  # by whether the command is `setup` or an install
        self._gateways: list[Gateway] = []
        self._portal: BlockingPortal | None = None
        self._open = ExitStack()
        weakref.finalize(self, self._open.close)
        self._is_shared = (
            not sandbox.confines or plan.network == "host" or bool(plan.image and plan.network not in (None, "none"))
        )
        # Seatbelt has no private loopback, so it closes the ports that were in use before the run instead.
        self._ports_at_start = listening_ports() if sandbox.confines and not sandbox.mounts else []

    @property
    def is_private(self) -> bool:
        """Whether no command can reach a port or a service that another command uses."""
        return self._sandbox.mounts and not (self._is_shared and self._plan.has_network) and not self._reach

    def link(self, for_setup: bool) -> Link:
        with self._lock:
            if not self._links:
                self._links = self._make_links()
            return self._links[for_setup]

    def close(self) -> None:
        """Stops the proxies. A later command would start new ones."""
        with self._lock:
            self._open.close()
            self._links, self._portal = {}, None

    def refused(self) -> list[str]:
        """The connections that were refused since the last call, as entries of `reach`."""
        if self._portal:
            self._portal.call(anyio.sleep, 0.05)  # a command need not wait to be turned away
        entries = []
        for gateway in self._gateways:
            taken, gateway.proxy.refused = gateway.proxy.refused, []
            entries += taken
        return [*dict.fromkeys(entries)]

    @property
    def closed_ports(self) -> list[str]:
        """The machine's services whose refusal the proxy cannot see, even with decoys, as entries of `reach`."""
        return [f"{LOCALHOST}:{port}" for port in self.link(False).closed_ports if port in self._ports_at_start]

    @contextmanager
    def decoys(self) -> Iterator[None]:
        """Within this scope, a command's attempt at one of the machine's listening ports shows in `refused`."""
        self._set_decoys(listening_ports())
        try:
            yield
        finally:
            self._set_decoys(())

    def _set_decoys(self, ports: Sequence[int]) -> None:
        self.link(False)
        for gateway in self._gateways:
            gateway.decoys = ports

    def _make_links(self) -> dict[bool, Link]:
        """The link for ordinary commands, under False, and the one for `setup` and installs, under True."""
        plan, offline = self._plan, Link(False, closed_ports=self._ports_at_start)
        if not plan.has_network and not plan.setup:
            return {False: offline, True: offline}
        mounts, variables = self._copy_settings()
        shared = Link(True, mounts, variables | self._users_proxy())
        if self._is_shared:
            return {False: shared if plan.has_network else offline, True: shared}
        indexes, upstream = Indexes(self._settings, self._variables, self._tracked), self._upstream_variables()
        wide = self._reach if plan.review else [*self._reach, ANY_PUBLIC_ADDRESS]
        self._gateways = [Gateway(Proxy(grants, indexes, upstream), self._stand_ins) for grants in (self._reach, wide)]
        if self._sandbox.mounts:
            commands, installs = (self._bridged(gateway, mounts, variables) for gateway in self._gateways)
        else:
            commands, installs = self._on_the_machines_loopback(mounts, variables)
        if not self._sandbox.host_tools and not self._bridge_starts(commands):
            return {False: offline, True: offline if plan.review else shared}
        return {False: commands if plan.has_network else offline, True: installs}

    def _bridged(self, gateway: Gateway, mounts: list[Mount], variables: dict[str, str]) -> Link:
        folder = Path(tempfile.mkdtemp(dir=self._folder))  # of its own: only `setup` may see the socket for `setup`
        listener = socket.create_server(str(folder / "proxy"), family=socket.AF_UNIX)
        self._serve(gateway.serve_bridges, listener)
        mounts = [*mounts, Mount(folder, folder, "read")]
        if self._stand_ins:
            lines = "".join(f"{address} {host}\n" for host, address in self._stand_ins.items())
            (folder / "hosts").write_bytes(lines.encode() + _HOSTS.read_bytes())
            mounts.append(Mount(folder / "hosts", _HOSTS.resolve(), "read"))
        python = "python3"
        if self._sandbox.host_tools:
            python = os.path.realpath(sys.executable)
            mounts += [Mount(part, part, "read") for part in _parts_of_our_python()]
        words = [python, "-I", "-S", str(shutil.copy(bridge.__file__, folder)), str(folder / "proxy")]
        return Link(False, mounts, variables | self._proxy_variables(PROXY_PORT), words)

    def _on_the_machines_loopback(self, mounts: list[Mount], variables: dict[str, str]) -> Iterator[Link]:
        listeners = [socket.create_server(("127.0.0.1", 0)) for _ in self._gateways]
        proxy_ports = [listener.getsockname()[1] for listener in listeners]
        for gateway, listener, port in zip(self._gateways, listeners, proxy_ports, strict=True):
            self._serve(gateway.serve_directly, listener)
            allowed = {port, *(grant.port for grant in gateway.proxy.grants if Target(grant.host, 0).is_local)}
            closed = sorted({*self._ports_at_start, *proxy_ports} - allowed)
            yield Link(False, mounts, variables | self._proxy_variables(port), closed_ports=closed)

    def _serve(self, serve: Callable[[socket.socket], Awaitable[None]], listener: socket.socket) -> None:
        self._open.enter_context(listener)
        self._portal = self._portal or self._open.enter_context(start_blocking_portal())
        self._open.callback(self._portal.start_task_soon(serve, listener).cancel)

    def _bridge_starts(self, link: Link) -> bool:
        """Whether the bridge works in a container.

        An image may have no Python, and an engine in a virtual machine cannot share a socket.
        """
        tmp = Path(tempfile.mkdtemp(dir=self._folder))
        try:
            attempt(
                [*self._sandbox.wrap(link.added_to(Confinement("probe", tmp))), *link.first_words, "true"], timeout=120
            )
        except Unavailable as why:
            if self._reach:
                raise SupervisorError(_NO_BRIDGE.format(image=self._plan.image, why=why)) from None
            return False
        return True

    def _copy_settings(self) -> tuple[list[Mount], dict[str, str]]:
        """Tells each tool of the user's indexes, without the logins that the user's own files may hold."""
        if not self._sandbox.confines:
            return [], {}
        folder, variables = self._folder / "settings", {}
        lent = [Path(self._plan.repo, os.path.expanduser(name)) for name in self._plan.lend]
        for settings in self._settings:
            is_lent = any(file.is_relative_to(path) for file in settings.files for path in lent)
            if not is_lent and (copy := settings.copy()):
                file = private_file(folder / settings.tool.copy_name)
                file.write_text(copy, encoding="utf-8")
                variable = settings.tool.copy_variable
                variables[variable] = f"{folder}:/etc/xdg" if variable == "XDG_CONFIG_DIRS" else str(file)
        return [Mount(folder, folder, "read")] if variables else [], variables

    def _upstream_variables(self) -> dict[str, str]:
        """The variables that name the user's own proxy. One from a tool's settings is the last resort."""
        of_a_tool = next(filter(None, (settings.proxy for settings in self._settings)), "")
        return self._variables | {"ALL_PROXY": self._variables.get("ALL_PROXY", of_a_tool)}

    def _users_proxy(self) -> dict[str, str]:
        named = {name: value for name, value in self._variables.items() if name.lower() in PROXY_VARIABLES}
        return {name: value for name, value in named.items() if not looks_secret(name, value)}

    def _proxy_variables(self, port: int) -> dict[str, str]:
        url, direct = f"http://127.0.0.1:{port}", [LOCALHOST, "127.0.0.1", "127.0.0.0/8", "0.0.0.0", "::1"]
        variables = {"http_proxy": url, "https_proxy": url, "no_proxy": ",".join(direct)}
        variables |= {name.upper(): value for name, value in variables.items()}
        # These tools read none of the usual variables.
        variables |= {"YARN_HTTP_PROXY": url, "YARN_HTTPS_PROXY": url}
        java = " ".join(f"-D{scheme}.proxyHost=127.0.0.1 -D{scheme}.proxyPort={port}" for scheme in WEB_PORTS)
        java += " -Daether.connector.http.useSystemProperties=true"
        return variables | dict.fromkeys(_JAVA_OPTIONS, java)


def _parts_of_our_python() -> list[Path]:
    """The folders of the supervisor's own Python, which runs the bridge and which the sandbox may hide."""
    parts = {Path(sys.executable).resolve().parent, Path(os.__file__).resolve().parents[1]}
    return sorted(part for part in parts if not part.is_relative_to("/usr"))
