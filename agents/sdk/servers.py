"""A role's MCP servers, as the binary must be told of them.

The SDK puts their settings on the binary's command line, which anyone can read. So the settings only name variables,
and the binary fills those in from its environment.
"""

import shlex
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from agents.extensions import Server
from agents.hooks import binary_folder
from gate.checkout.checkouts import Checkout
from gate.files import write_script

_COMMAND = "SUPERVISOR_SERVER_COMMAND"  # set for one stdio server alone


@dataclass(repr=False)
class Servers:
    prefix: Path  # through which the binary starts both commands and stdio servers
    configs: dict[str, Any] = field(default_factory=dict)
    variables: dict[str, str] = field(default_factory=dict)

    def by_reference(self, value: str) -> str:
        name = f"SUPERVISOR_MCP_{len(self.variables)}"
        self.variables[name] = value
        return f"${{{name}}}"


def prepare_servers(wanted: Mapping[str, Server], checkout: Checkout) -> Servers:
    servers = Servers(_write_prefix(checkout) if has_stdio_server(wanted) else checkout.shell_prefix)
    for name, server in wanted.items():
        if "command" in server:
            command = servers.by_reference(_confined_command(server, checkout))
            servers.configs[name] = {"type": "stdio", "command": str(servers.prefix), "env": {_COMMAND: command}}
        elif "url" in server:
            headers = {header: servers.by_reference(value) for header, value in server.get("headers", {}).items()}
            url = servers.by_reference(server["url"])
            servers.configs[name] = {"type": server.get("type", "http"), "url": url, "headers": headers}
        else:
            servers.configs[name] = server
    return servers


def has_stdio_server(servers: Mapping[str, Server]) -> bool:
    return any("command" in server for server in servers.values())


def _confined_command(server: Server, checkout: Checkout) -> str:
    """The command line that starts a server in the agent's sandbox, with the server's own variables added."""
    program = shlex.join([server["command"], *server.get("args", [])])
    words, variables = checkout.server_line(program, server.get("env", {}), hidden=[binary_folder(checkout)])
    return shlex.join(["/usr/bin/env", "-i", *(f"{name}={value}" for name, value in variables.items()), *words])


def _write_prefix(checkout: Checkout) -> Path:
    """Writes a script that starts a stdio server if its variable is set, and otherwise a sandboxed command.

    One script must do both, since the binary puts its shell prefix before servers as well as commands.
    """
    lines = [
        "#!/bin/sh",
        f'[ -n "${_COMMAND}" ] && eval "exec ${_COMMAND}"',
        f'exec {shlex.quote(str(checkout.shell_prefix))} "$@"',
    ]
    return write_script(checkout.slot / "shell-or-server", "\n".join(lines) + "\n")
