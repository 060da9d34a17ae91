"""What a command in a checkout may see and write, as a `Confinement` for any sandbox."""

import os
import secrets
import shlex
from collections.abc import Sequence
from pathlib import Path

from gate.checkout import environment
from gate.checkout.dependencies import Dependencies
from gate.checkout.lending import VIRTUALENVS, active_virtualenv
from gate.checkout.place import Place
from gate.sandbox import Confinement, Mount

# The outer shell stays, so that even a command that empties its environment has a parent with the run's marker.
ENTER = ("bash", "-c", 'cd -- "$0" && bash -c "$1"; exit')
# The binary starts each command by sourcing a snapshot of the user's shell profile, which would undo our PATH.
_WITHOUT_PROFILE = "${1#source *snapshot-*.sh* || true && }"


def write_shell_prefix(checkout: Place, dependencies: Dependencies, hidden: Sequence[Path] = ()) -> dict[str, str]:
    """The script through which an agent's commands run. Write it anew before each: links may have changed.

    Returns the variables that the script needs; secret values go that way, and never to disk.
    """
    box = confinement(checkout, dependencies, hidden=hidden)
    passed = checkout.shared.passed
    env = [f'"{k}=$SUPERVISOR_PASS_{k}"' if k in passed else shlex.quote(f"{k}={v}") for k, v in box.env.items()]
    command = shlex.join([*checkout.shared.sandbox.wrap(box), *ENTER])
    draft = checkout.slot / f"shell-{secrets.token_hex(4)}"
    draft.touch(mode=0o700)
    start = f'exec /usr/bin/env -i {" ".join(env)} {command} "$PWD" "{_WITHOUT_PROFILE}"'
    script = f"#!/bin/sh\nshift $(($# - 1))\n{start}\n"  # the command is the last argument
    draft.write_bytes(os.fsencode(script))
    draft.replace(checkout.shell_prefix)
    return {f"SUPERVISOR_PASS_{name}": value for name, value in passed.items()}


def confinement(
    checkout: Place,
    dependencies: Dependencies,
    variables: dict[str, str] | None = None,
    setup: bool = False,
    hidden: Sequence[Path] = (),
) -> Confinement:
    shared, plan = checkout.shared, checkout.shared.plan
    mounts = [*shared.tools, *(Mount(source, link, "read") for link, source in shared.stores.items())]
    mounts += [Mount(folder, folder, "write") for folder in (checkout.cache, checkout.exchange)]
    mounts += [Mount(path, path, "read") for path in shared.lent]
    overlays = dependencies.overlays(setup)
    for root in (checkout.path, shared.repo.root):
        mounts.append(Mount(checkout.path, root, "write"))
        mounts += [Mount(source, root / path, "overlay") for path, source in overlays.items()]
    ours = environment.caches(checkout.cache, shared.sandbox.host_tools)
    ours["TMPDIR"] = "/tmp" if shared.sandbox.confines else str(checkout.tmp)
    ours["SUPERVISOR_SLOT"] = checkout.slot_name
    inherited = environment.inherited()
    _use_virtualenv(checkout, dependencies, inherited, ours)
    network = setup or not (plan.strict or plan.network == "none")  # setup has packages to fetch
    env = ours | shared.passed | (variables or {})
    return Confinement(checkout.marker, checkout.tmp, mounts, [*shared.private, *hidden], inherited, env, network)


def _use_virtualenv(
    checkout: Place, dependencies: Dependencies, inherited: dict[str, str], ours: dict[str, str]
) -> None:
    """Puts the project's own virtualenv first on PATH, unless the user has activated another."""
    lent = [name for name in VIRTUALENVS if name in dependencies.lending.folders]
    if ".venv" in lent:
        ours["UV_NO_SYNC"] = "1"
    if checkout.shared.plan.setup:
        inherited.pop("VIRTUAL_ENV", None)
        lent = [VIRTUALENVS[0]]
    elif active_virtualenv():
        return
    if lent and checkout.shared.sandbox.host_tools:
        inherited["PATH"] = os.pathsep.join([str(checkout.cwd / lent[0] / "bin"), *os.get_exec_path()])
