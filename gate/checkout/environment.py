"""The variables that we set or the user passes, the secrets among them, and the places that hold credentials."""

import contextlib
import io
import os
import pwd
import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from gate.checkout.toolchains import DOWNLOADS, TOOL_FOLDERS, expand
from gate.checkout.variables import NAME
from gate.errors import SupervisorError
from gate.git.repo import Repo
from gate.guard.denylist import HOME_CREDENTIALS
from gate.plan import Plan
from gate.redaction import SHORTEST_SECRET, Redactor, looks_secret, secret_values
from gate.store.claude_settings import read_login_settings
from gate.store.home import claude_config, home, user_config
from gate.text import decode

_CACHES = ("XDG_CACHE_HOME", "UV_CACHE_DIR", "PIP_CACHE_DIR", "npm_config_cache", "YARN_CACHE_FOLDER", "GOCACHE")
_VIRTUALENVS = {"POETRY_VIRTUALENVS_PATH": "$XDG_CACHE_HOME/pypoetry/virtualenvs"}
# Nobody is there to press a key, close an editor or answer a question.
UNATTENDED = {
    "CI": "true",
    "GIT_EDITOR": "true",
    "GIT_SEQUENCE_EDITOR": "true",
    "EDITOR": "true",
    "VISUAL": "true",
    "PAGER": "cat",
    "GIT_PAGER": "cat",
    "MANPAGER": "cat",
    "GIT_TERMINAL_PROMPT": "0",
    "PIP_NO_INPUT": "1",
    "POETRY_NO_INTERACTION": "1",
    "COREPACK_ENABLE_DOWNLOAD_PROMPT": "0",
    "DEBIAN_FRONTEND": "noninteractive",
}
_CREDENTIAL_FILES = ("GOOGLE_APPLICATION_CREDENTIALS", "AWS_SHARED_CREDENTIALS_FILE", "AWS_WEB_IDENTITY_TOKEN_FILE")
# A command can connect to a socket even on a read-only mount, so these are hidden.
_SOCKETS = ("/run/user", "/run/dbus", "/run/docker.sock", "/run/docker", "/run/podman", "/run/containerd")


def passed(plan: Plan) -> dict[str, str]:
    """The variables that the user hands to commands on purpose. A role's API key is never among them."""
    names = [name for name in plan.pass_env if name in os.environ and name not in plan.key_variables]
    return _env_file(plan) | {name: os.environ[name] for name in names}


def redactor(plan: Plan) -> Redactor:
    return Redactor(value for name, value in _secrets(plan) if name not in plan.not_secret)


def with_secrets_masked(plan: Plan, repo: Repo) -> Plan:
    """The plan with no secret in its commands, and with a note of the variables that only seem to hold one."""
    plan = plan.model_copy(update={"not_secret": tuple(_the_projects_own_words(plan, repo))})
    checks = tuple(check.model_copy(update={"cmd": check.cmd and mask(plan, check.cmd)}) for check in plan.checks)
    return plan.model_copy(update={"checks": checks, "setup": plan.setup and mask(plan, plan.setup)})


def _the_projects_own_words(plan: Plan, repo: Repo) -> Iterator[str]:
    """The variables that look secret, but whose values are in the base: blanking them would garble the code.

    Examples are `SONAR_PROJECT_KEY=webshop1` in a project with such a folder, and a passed
    `SETTINGS=shop.settings.test`.
    """
    paths = "\0".join(repo.entries(plan.base))
    for name, value in _secrets(plan):
        if value in paths:
            yield name
        elif not looks_secret(name, value) and "\n" not in value:
            search = ("grep", "-F", "-l", "-f", "-", plan.base)
            if value.replace(".", "/") in paths or repo.raw(*search, stdin=os.fsencode(value), ok=(0, 1)):
                yield name


def _secrets(plan: Plan) -> Iterator[tuple[str, str]]:
    yield from secret_values(os.environ).items()
    yield from secret_values(_login_variables()).items()
    for variables in (os.environ, _login_variables()):
        keys = {name: variables.get(name, "").strip() for name in plan.key_variables}
        yield from ((name, key) for name, key in keys.items() if len(key) >= SHORTEST_SECRET)
    with contextlib.suppress(SupervisorError):  # a report can still be written once the env_file has gone
        yield from secret_values(passed(plan), lent=True).items()


def _login_variables() -> Mapping[str, str]:
    """The variables in Claude Code's own settings. A fault in that file is reported where the login is read."""
    try:
        return read_login_settings().variables
    except SupervisorError:
        return {}


def mask(plan: Plan, command: str) -> str:
    """The command with `[secret:NAME]` for each secret that the shell expanded, since commands are stored and shown."""
    names = {name for name, _ in _secrets(plan) if os.environ.get(name)} - set(plan.not_secret)
    for name in sorted(names, key=lambda name: (-len(os.environ[name]), name)):
        if len(os.environ[name]) >= SHORTEST_SECRET:
            command = command.replace(os.environ[name], f"[secret:{name}]")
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
        lines = list(parse_stream(io.StringIO(decode(path.read_bytes(), "strict"), newline=None)))
    except (OSError, UnicodeError) as error:
        raise SupervisorError(
            f"env_file: cannot read {path} ({error}). Give a UTF-8 file of NAME=value lines."
        ) from None
    for line in lines:
        if line.error or (line.key and not NAME.fullmatch(line.key)):
            raise SupervisorError(f"env_file: {path}, line {line.original.line}, is not NAME=value.")
    return {line.key: line.value for line in lines if line.key and line.value is not None}


def caches(folder: Path) -> dict[str, str]:
    """The variables that put each tool's cache in this folder.

    Yarn's global cache is turned off: Yarn runs packages straight from it, and writes to the user's are thrown away.
    """
    return {name: str(folder / name.lower()) for name in _CACHES} | {"YARN_ENABLE_GLOBAL_CACHE": "false"}


def users_downloads(with_virtualenvs: bool) -> dict[str, str]:
    """The variables that point tools at their downloads in the user's cache, which our XDG_CACHE_HOME hides."""
    wanted = DOWNLOADS | (_VIRTUALENVS if with_virtualenvs else {})
    found = {name: expand(usual) for name, usual in wanted.items() if name not in os.environ}
    return {name: str(path) for name, path in found.items() if os.path.isdir(path)}


def virtualenvs_in_the_checkout(cache: Path) -> dict[str, str]:
    """The variables that make package managers keep their virtualenvs to this checkout.

    For `setup`: what it installed into the user's own virtualenv would be thrown away.
    """
    return {
        "POETRY_VIRTUALENVS_IN_PROJECT": "true",
        "POETRY_VIRTUALENVS_PATH": str(cache / "poetry-virtualenvs"),
        "PIPENV_VENV_IN_PROJECT": "1",
    }


def private_paths(plan: Plan) -> list[Path]:
    """Run state and credentials: no tool reads them, and no command sees them."""
    homes = {Path.home()}
    with contextlib.suppress(KeyError):
        homes.add(Path(pwd.getpwuid(os.getuid()).pw_dir))
    paths = [home(), user_config(), claude_config(), *(folder / name for folder in homes for name in HOME_CREDENTIALS)]
    for name, usual in TOOL_FOLDERS.items():  # a tool that was moved keeps its login in the new place
        inside = (Path("~", file) for file in HOME_CREDENTIALS if f"~/{file}".startswith(f"{usual}/"))
        paths += [os.environ[name] / file.relative_to(usual) for file in inside if os.environ.get(name)]
    for variables in (os.environ, _login_variables()):
        named = (name for name in _CREDENTIAL_FILES if name in variables and name not in plan.pass_env)
        paths += [Path(variables[name]) for name in named]
    paths += map(
        Path, (*_SOCKETS, "/run/secrets", "/run/systemd/private", os.environ.get("SSH_AUTH_SOCK") or "/run/user")
    )
    found = {path.resolve() for path in paths if os.path.exists(path)} | {home(), claude_config()}
    return sorted(path for path in found if found.isdisjoint(path.parents) and path != Path(os.devnull))
