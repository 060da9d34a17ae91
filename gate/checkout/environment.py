"""What commands see of the machine: variables, caches, and the places hidden from them."""

import contextlib
import os
import pwd
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from gate.checkout.lending import active_virtualenv
from gate.errors import SupervisorError
from gate.guard.denylist import HOME_CREDENTIALS
from gate.plan import Plan
from gate.sandbox import Mount
from gate.store.home import claude_config, home, user_config
from gate.text import Redactor, looks_secret, secret_values

_NAME = re.compile(r"[A-Za-z_]\w*", re.ASCII)
_DROPPED = ("ANTHROPIC_", "CLAUDE", "GIT_", "SUPERVISOR_", "PYTEST_CURRENT_TEST", "PYTEST_XDIST_", "DBUS_")
# These would point every checkout at one shared, or stale, folder.
_PER_CHECKOUT = {"CARGO_TARGET_DIR", "CARGO_BUILD_TARGET_DIR", "UV_PROJECT_ENVIRONMENT", "PYTHONPYCACHEPREFIX", "PWD"}
_CACHES = ("XDG_CACHE_HOME", "UV_CACHE_DIR", "PIP_CACHE_DIR", "npm_config_cache", "YARN_CACHE_FOLDER", "GOCACHE")
# Downloads that tools look for in the user's cache, which XDG_CACHE_HOME would otherwise move.
_DOWNLOADS = {
    "PLAYWRIGHT_BROWSERS_PATH": ".cache/ms-playwright",
    "CYPRESS_CACHE_FOLDER": ".cache/Cypress",
    "COREPACK_HOME": ".cache/node/corepack",
    "HF_HUB_CACHE": ".cache/huggingface/hub",
}
_TOOL_HOMES = (("CARGO_HOME", ".cargo"), ("GOPATH", "go"), ("GRADLE_USER_HOME", ".gradle"), ("", ".m2"))
_CREDENTIAL_FILES = ("GOOGLE_APPLICATION_CREDENTIALS", "AWS_SHARED_CREDENTIALS_FILE", "AWS_WEB_IDENTITY_TOKEN_FILE")
# A socket takes orders even on a read-only mount.
_SOCKETS = ("/run/user", "/run/dbus", "/run/docker.sock", "/run/docker", "/run/podman", "/run/containerd")


def inherited() -> dict[str, str]:
    return {
        name: value
        for name, value in os.environ.items()
        if _NAME.fullmatch(name)
        and not (name.startswith(_DROPPED) or name in _PER_CHECKOUT or looks_secret(name, value))
    }


def passed(plan: Plan) -> dict[str, str]:
    """The variables that the user hands to commands on purpose."""
    return _env_file(plan) | {name: os.environ[name] for name in plan.pass_env if name in os.environ}


def redactor(plan: Plan) -> Redactor:
    return Redactor(value for name, value in _secrets(plan) if name not in plan.not_secret)


def with_secrets_masked(plan: Plan, tracked: Iterable[str]) -> Plan:
    """Blanking the value of `SONAR_PROJECT_KEY=shop` would break every path and import in a project called shop."""
    paths = "\0".join(tracked)
    plan = plan.model_copy(update={"not_secret": tuple(name for name, value in _secrets(plan) if value in paths)})
    checks = tuple(check.model_copy(update={"cmd": check.cmd and mask(plan, check.cmd)}) for check in plan.checks)
    return plan.model_copy(update={"checks": checks, "setup": plan.setup and mask(plan, plan.setup)})


def _secrets(plan: Plan) -> Iterator[tuple[str, str]]:
    yield from secret_values(os.environ).items()
    with contextlib.suppress(SupervisorError):  # a report can still be written once the env_file has gone
        yield from secret_values(passed(plan)).items()


def mask(plan: Plan, command: str) -> str:
    """Commands are stored and shown, so a secret that the shell expanded into one goes back to its name."""
    for name, value in sorted(secret_values(os.environ).items(), key=lambda item: -len(item[1])):
        if name not in plan.not_secret:
            command = command.replace(value, f"[secret:{name}]")
    return command


def unmask(command: str) -> str:
    try:
        return re.sub(r"\[secret:(\w+)]", lambda found: os.environ[found[1]], command)
    except KeyError as missing:
        raise SupervisorError(f"The command `{command}` needs the variable {missing}. Set it as before.") from None


def _env_file(plan: Plan) -> dict[str, str]:
    if plan.env_file is None:
        return {}
    from dotenv.parser import parse_stream

    path = Path(plan.repo, plan.env_file)
    try:
        with path.open(encoding="utf-8-sig") as file:
            lines = list(parse_stream(file))
    except (OSError, UnicodeError) as error:
        raise SupervisorError(
            f"env_file: cannot read {path} ({error}). Give a UTF-8 file of NAME=value lines."
        ) from None
    for line in lines:
        if line.error or (line.key and not _NAME.fullmatch(line.key)):
            raise SupervisorError(f"env_file: {path}, line {line.original.line}, is not NAME=value.")
    return {line.key: line.value for line in lines if line.key and line.value is not None}


def caches(folder: Path, host_tools: bool) -> dict[str, str]:
    variables = {name: str(folder / name.lower()) for name in _CACHES}
    if not host_tools:
        return variables
    found = {name: Path.home() / path for name, path in _DOWNLOADS.items() if name not in os.environ}
    return variables | {name: str(path) for name, path in found.items() if path.is_dir()}


def private_paths(plan: Plan) -> list[Path]:
    """Run state and credentials: no tool reads them, and no command sees them."""
    homes = {Path.home()}
    with contextlib.suppress(KeyError):
        homes.add(Path(pwd.getpwuid(os.getuid()).pw_dir))
    paths = [home(), user_config(), claude_config(), *(folder / name for folder in homes for name in HOME_CREDENTIALS)]
    paths += [Path(os.environ[name]) for name in _CREDENTIAL_FILES if name in os.environ and name not in plan.pass_env]
    paths += map(
        Path, (*_SOCKETS, "/run/secrets", "/run/systemd/private", os.environ.get("SSH_AUTH_SOCK") or "/run/user")
    )
    found = {path.resolve() for path in paths if os.path.exists(path)} | {home(), claude_config()}
    return sorted(path for path in found if found.isdisjoint(path.parents) and path != Path(os.devnull))


def lent_paths(plan: Plan) -> list[Path]:
    """The paths and sockets that `lend` names, each as what it really is."""
    return [_lent_path(plan, name) for name in plan.lend]


def _lent_path(plan: Plan, name: str) -> Path:
    path = Path(os.path.realpath(Path(plan.repo, os.path.expanduser(name.removeprefix("unix://")))))
    if path.is_relative_to(plan.repo):
        raise SupervisorError(f"lend: {name} is inside the repository. Name it under `carry` instead.")
    if not path.exists():
        raise SupervisorError(f"lend: {name} does not exist. Start what provides it, or drop it from `lend`.")
    if any(path.is_relative_to(ours.resolve()) for ours in (home(), user_config(), claude_config())):
        raise SupervisorError(f"lend: {name} holds run state or the model's login, which no command may see.")
    if path in (Path("/"), Path("/tmp").resolve()) or path.parts[1] in ("proc", "sys"):
        raise SupervisorError(f"lend: {name} is the sandbox's own. Name the file, folder or socket that is needed.")
    return path


def tool_mounts(root: Path, plan: Plan) -> list[Mount]:
    """The user's toolchains, where the read-only view of the machine is not enough."""
    folders = [Path(os.environ.get(name) or Path.home() / default) for name, default in _TOOL_HOMES]
    if not plan.setup and (active := active_virtualenv()):
        folders.append(active)
    modes = {folder.resolve(): True for folder in folders if folder.is_absolute() and folder.is_dir()}
    for folder in _programs_under_tmp(plan):
        modes.setdefault(folder, False)
    return [
        Mount(folder, folder, "overlay" if writable else "read")
        for folder, writable in modes.items()
        if not folder.is_relative_to(root) and not root.is_relative_to(folder)
    ]


def _programs_under_tmp(plan: Plan) -> Iterator[Path]:
    """A private /tmp would hide them: the folders on PATH, and the files that the run's own commands name."""
    folders = [entry for entry in map(Path, os.get_exec_path()) if entry.is_absolute() and entry.is_dir()]
    named = re.findall(r"(?<![\w/])/tmp/[^\s'\";&|()<>]+", " ".join([*plan.commands, plan.setup or ""]))
    for path in [*folders, *(Path(name) for name in named if os.path.isfile(name))]:
        virtualenv = next((folder for folder in path.parents[:2] if (folder / "pyvenv.cfg").exists()), None)
        shown = (virtualenv or path).resolve()
        if Path("/tmp") in shown.parents and not shown.is_relative_to(home()):
            yield shown
