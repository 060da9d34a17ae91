"""What to do, on this very machine, when bubblewrap is missing or does not start."""

import os
import shutil
from contextlib import suppress
from pathlib import Path

_INSTALL = {
    "apt-get": "apt-get install bubblewrap",
    "dnf": "dnf install bubblewrap",
    "yum": "yum install bubblewrap",
    "pacman": "pacman -S bubblewrap",
    "zypper": "zypper install bubblewrap",
    "apk": "apk add bubblewrap",
}
# Kernel settings that forbid user namespaces at 0, each with a value that allows them.
_SWITCHES = {"kernel.unprivileged_userns_clone": 1, "user.max_user_namespaces": 15000}
_CONTAINER_SIGNS = (".dockerenv", "run/.containerenv", "run/secrets/kubernetes.io")
_APPARMOR_SYMPTOMS = ("setting up uid map: Permission denied", "RTM_NEWADDR: Operation not permitted")
_APPARMOR = """\
AppArmor keeps bubblewrap from making user namespaces, as Ubuntu does since 24.04. Save this as /etc/apparmor.d/bwrap:

    abi <abi/4.0>,
    include <tunables/global>
    profile bwrap {program} flags=(unconfined) {{
      userns,
    }}

Then run `sudo apparmor_parser -r /etc/apparmor.d/bwrap`."""
_IN_A_CONTAINER = """\
This is a container, and it does not let bubblewrap make namespaces. Start the container with:

    --security-opt seccomp=unconfined --security-opt apparmor=unconfined --security-opt systempaths=unconfined

With podman, the last of them is `--security-opt unmask=ALL`."""


def for_missing_bubblewrap() -> str:
    command = next((command for manager, command in _INSTALL.items() if shutil.which(manager)), None)
    if command is None:
        return "Install the package bubblewrap."
    return f"Install it:\n\n    {_as_root(command)}"


def for_failing_bubblewrap(program: str, error: str, root: Path = Path("/")) -> str:
    """`error` is what it printed. The machine's settings are read under `root`."""
    for name, allowing in _SWITCHES.items():
        if _kernel_setting(root, name) == "0":
            command = _as_root(f"sysctl -w {name}={allowing}")
            return f"The kernel forbids user namespaces, which bubblewrap needs. Allow them:\n\n    {command}"
    in_a_container = any(os.path.exists(root / sign) for sign in _CONTAINER_SIGNS)
    is_restricted = _kernel_setting(root, "kernel.apparmor_restrict_unprivileged_userns") == "1"
    if any(symptom in error for symptom in _APPARMOR_SYMPTOMS) or (is_restricted and not in_a_container):
        return _APPARMOR.format(program=Path(program).resolve())
    if in_a_container:
        return _IN_A_CONTAINER
    if _kernel_setting(root, "kernel.osrelease").endswith("-Microsoft"):
        return "WSL 1 has no user namespaces, which bubblewrap needs. Move to WSL 2: `wsl --set-version NAME 2`."
    return "bubblewrap needs unprivileged user namespaces. Ask whoever runs this machine to allow them."


def _kernel_setting(root: Path, name: str) -> str:
    with suppress(OSError):
        return root.joinpath("proc/sys", *name.split(".")).read_text().strip()
    return ""


def _as_root(command: str) -> str:
    return f"sudo {command}" if os.getuid() else command
