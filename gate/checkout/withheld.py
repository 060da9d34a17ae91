"""Lists what the user's own shell has and a sandbox withholds, and writes the config lines that would restore it."""

import json
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from gate.checkout import environment, variables
from gate.checkout.carrying import other_ignored
from gate.checkout.shared import Shared
from gate.checkout.visible import holds_a_socket, lent_path
from gate.errors import SupervisorError
from gate.plan import Plan
from gate.redaction import is_plain, looks_secret
from gate.text import decode, listed

Setting = Literal["pass_env", "carry", "lend", "reach", "setup"]

_TRIAL_BYTES = 200 << 20
_MOST_PATHS = 50
_PATH = re.compile(r"(?:(?<![\w./~-])|(?<=unix://))(?:~|\.\.)?(?:/[\w.@+-]+)+")
_PATH_IN_CODE = r"(~|\.\.|/(tmp|run|var|home|Users|srv|mnt|media|data))/[[:alnum:]_./@+-]+"
_ASSIGNMENT = re.compile(r"^(?:export +)?([A-Za-z_]\w*) *=", re.MULTILINE | re.ASCII)
_READ_ONLY = re.compile(r"Read-only file system|\bEROFS\b", re.IGNORECASE)
_HOLD_MANY_TOOLS = ("~", "~/.config", "~/.cache", "~/.local", "~/.local/share", "~/Library")
_KINDS = {"pass_env": "the variable", "carry": "the ignored file", "lend": "the path", "reach": "a connection to"}


@dataclass(frozen=True)
class Withheld:
    setting: Setting  # the config key that would give it
    name: str
    also_known_as: tuple[str, ...] = field(default=(), compare=False)  # other words by which an error may speak of it
    is_secret: bool = field(default=False, compare=False)

    def __str__(self) -> str:
        if self.setting == "setup":
            return f"a build of {', '.join(self.also_known_as)}"
        return f"{'the socket' if self.is_socket else _KINDS[self.setting]} {self.name}"

    @property
    def is_socket(self) -> bool:
        return self.setting == "lend" and os.path.exists(path := Path(self.name).expanduser()) and path.is_socket()

    def is_named_in(self, text: str) -> bool:
        return any(re.search(rf"(?<!\w){re.escape(name)}(?!\w)", text) for name in (self.name, *self.also_known_as))


def settings_with(plan: Plan, given: Iterable[Withheld]) -> dict[str, list[str] | str]:
    """The settings that would give these, each with what it already holds."""
    settings: dict[str, list[str] | str] = {}
    for item in given:
        earlier = settings.get(item.setting) or getattr(plan, item.setting)
        settings[item.setting] = item.name if item.setting == "setup" else [*earlier, item.name]
    return settings


def advice(plan: Plan, given: Iterable[Withheld]) -> str:
    file = "the supervisor.toml at the repository's root" if plan.dir else "supervisor.toml"
    lines = (
        f"    {key} = {json.dumps(value, ensure_ascii=False)}" for key, value in settings_with(plan, given).items()
    )
    return f"Add this to {file}, knowing that agents' commands will get it too:\n\n" + "\n".join(lines)


def likely_cause(shared: Shared, output: str, or_in_code: bool = False) -> str:
    """Advice on the withheld things that this output names. With `or_in_code`, else on those that the base names."""
    secrets = [item for item in (*unpassed_variables(shared), *ignored_files(shared)) if item.is_secret]
    likely = [item for item in secrets if item.is_named_in(output)]
    likely += paths_named_in(shared, output) + refused_connections(shared)
    if or_in_code and not likely:
        names = [item.name for item in secrets if item.setting == "pass_env"]
        in_code = variables.words_in(shared.repo, shared.plan.base, names) if names else set()
        likely = [item for item in secrets if item.name in in_code]
        likely += [item for item in paths_of_the_project(shared) if item.is_socket]
    cause = f"The run withholds {listed(likely, 5)}, which is the likely cause."
    return f"{cause} {advice(shared.plan, likely[:5])}\n\n" if likely else ""


def unpassed_variables(shared: Shared) -> list[Withheld]:
    given = {*shared.toolchain_variables, *shared.variable_names, *shared.plan.key_variables}
    given |= {*environment.UNATTENDED, *environment.caches(Path())}
    kept = sorted(item for item in variables.could_be_passed(shared.plan).items() if item[0] not in given)
    return [
        Withheld("pass_env", name, is_secret=looks_secret(name, value) or not is_plain(value)) for name, value in kept
    ]


def ignored_files(shared: Shared) -> Iterator[Withheld]:
    """The ignored files that a clean checkout lacks, unless they are too large to copy for a trial.

    A secret file such as `.env` is also known by the names of the variables that it sets.
    """
    for name in other_ignored(shared.repo, shared.carried):
        with suppress(OSError):
            path = shared.repo.root / name
            if not shared.denylist.covers(name):
                yield from [Withheld("carry", name, (path.name.partition(".")[0] or name,))] if _is_small(path) else []
            elif path.is_file():
                sets = _ASSIGNMENT.findall(decode(path.read_bytes())) if "env" in path.name else ()
                yield Withheld("carry", name, tuple(sets), is_secret=True)


def _is_small(path: Path) -> bool:
    left = _TRIAL_BYTES - path.stat().st_size
    for parent, _, names in os.walk(path):
        left -= sum(os.lstat(os.path.join(parent, name)).st_size + 4096 for name in names)
        if left < 0:
            break
    return left >= 0


def refused_connections(shared: Shared) -> list[Withheld]:
    """The connections that commands were refused since the last call."""
    return [Withheld("reach", entry) for entry in shared.network.refused()]


def paths_named_in(shared: Shared, text: str, with_folders: bool = False) -> list[Withheld]:
    """The paths that the text names and commands cannot see, and the folders in which it says that a write failed.

    `with_folders` adds the folder of a path that does not exist here either, in case a command meant to create it.
    """
    found: dict[Withheld, None] = {}
    for line in dict.fromkeys(text.splitlines()) if shared.sandbox.confines else ():
        for spelling in _PATH.findall(line):
            path = Path(os.path.normpath(shared.repo.root / os.path.expanduser(spelling.rstrip("."))))
            is_new = (with_folders or _READ_ONLY.search(line)) and not os.path.exists(path)
            existing = path.parent if is_new else path
            is_wanted = _is_hidden(shared, existing) or (_READ_ONLY.search(line) and os.access(existing, os.W_OK))
            if is_wanted and not Path.home().is_relative_to(existing) and not shared.repo.root.is_relative_to(existing):
                found |= dict.fromkeys(_lendable(shared, [existing], spelling))
    sockets = (path for path in shared.private if path.is_socket() and path.stem in text.lower())  # such as Docker's
    return list(found | dict.fromkeys(_lendable(shared, sockets)))[:_MOST_PATHS]


def paths_of_the_project(shared: Shared) -> list[Withheld]:
    """The hidden paths that the project's files, commands, variables and editable installs name."""
    plan, virtualenv = shared.plan, shared.virtualenvs.project
    in_code = shared.repo.text("grep", "-IEoh", "--no-line-number", _PATH_IN_CODE, plan.base, "--", ok=(0, 1))
    pointers = (
        [*virtualenv.glob("lib/*/site-packages/*.pth"), *virtualenv.glob("lib/*/*/__edit*")] if virtualenv else []
    )
    editable = (decode(file.read_bytes()) for file in pointers if file.is_file())
    values = (shared.project_variables | shared.passed).values()
    return paths_named_in(shared, "\n".join([*plan.commands, plan.setup or "", *values, *editable, in_code]))


def home_folder(shared: Shared) -> list[Withheld]:
    """The home folder, and the credentials in it, which stay hidden when it is lent."""
    credentials = (path for path in shared.private if Path.home() in path.parents and not holds_a_socket(path))
    return list(_lendable(shared, [Path.home(), *credentials])) if shared.sandbox.confines else []


def parts_of(shared: Shared, item: Withheld) -> list[Withheld]:
    """What lies in a folder that is too wide to advise lending. Empty for anything else."""
    if item.setting != "lend" or item.name not in _HOLD_MANY_TOOLS:
        return []
    inside = (path for path in sorted(Path(item.name).expanduser().iterdir()) if path not in shared.private)
    return list(_lendable(shared, (path for path in inside if not os.path.exists(path) or not path.is_socket())))


def _is_hidden(shared: Shared, path: Path) -> bool:
    real = Path(os.path.realpath(path))
    return not any(map(real.is_relative_to, shared.visible.paths)) or any(map(real.is_relative_to, shared.private))


def _lendable(shared: Shared, paths: Iterable[Path], *spellings: str) -> Iterator[Withheld]:
    """Those of the paths that `lend` would accept.

    A path under /tmp is left out as a leftover of earlier tests, unless it holds a socket or the user's files lie
    there.
    """
    lasting = {Path.home(), shared.repo.root.parent} - {Path("/tmp")}
    for path in paths:
        with suppress(SupervisorError, OSError):
            is_leftover = path.is_relative_to("/tmp") and not any(map(path.is_relative_to, lasting))
            if lent_path(shared.plan, str(path)).parts[1] != "dev" and (not is_leftover or holds_a_socket(path)):
                name = str("~" / path.relative_to(Path.home())) if path.is_relative_to(Path.home()) else str(path)
                yield Withheld("lend", name, (str(path), *spellings), is_secret=True)
