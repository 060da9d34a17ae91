"""What the user's own shell has and a check's sandbox lacks, and the config line that would give it."""

import json
import os
import re
import shlex
from collections.abc import Awaitable, Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from anyio.to_thread import run_sync

from gate.checkout.checkouts import Checkout, Checkouts
from gate.checkout.lending import other_ignored
from gate.checkout.visible import lent_path
from gate.errors import SupervisorError
from gate.filekinds import is_source, is_test_file
from gate.plan import Plan
from gate.text import looks_secret

Setting = Literal["pass_env", "carry", "lend"]

_TRIAL_BYTES = 200 << 20
_MOST_PATHS = 200
_PATH = re.compile(r"(?:(?<![\w./~-])|(?<=unix://))~?(?:/[\w.@+-]+)+")
READ_ONLY = re.compile(r"Read-only file system|\bEROFS\b", re.IGNORECASE)
_ASSIGNMENT = re.compile(r"^(?:export +)?([A-Za-z_]\w*) *=", re.MULTILINE | re.ASCII)
_ORDINARY_PLACES = ("HOME", "PATH", "PWD", "OLDPWD", "TMPDIR", "VIRTUAL_ENV", "_")
# What each path is, as a command sees it. The sandbox hides a path by putting an empty one in its place.
_KIND_OF_EACH = (
    'for p in {}; do if [ -S "$p" ]; then echo socket; elif [ -d "$p" ]; then '
    '[ -n "$(ls -A "$p" 2>/dev/null)" ] && echo folder || echo empty; '
    'elif [ -s "$p" ]; then echo file; else echo empty; fi; done'
)


@dataclass(frozen=True)
class Withheld:
    setting: Setting  # the config key that would give it
    name: str
    also_known_as: tuple[str, ...] = field(default=(), compare=False)  # the variables that it sets, or that name it

    def __str__(self) -> str:
        kinds = {"pass_env": "the variable", "carry": "the ignored file", "lend": "the path"}
        is_socket = self.setting == "lend" and self.path.is_socket()
        return f"{'the socket' if is_socket else kinds[self.setting]} {self.name}"

    @property
    def path(self) -> Path:
        return Path(self.name).expanduser()

    @property
    def names(self) -> tuple[str, ...]:
        """The words by which code or its output would speak of it."""
        return self.name, *self.also_known_as

    def is_named_in(self, text: str) -> bool:
        return any(re.search(rf"(?<!\w){re.escape(name)}(?!\w)", text) for name in self.names)


def settings_with(plan: Plan, given: Iterable[Withheld]) -> dict[str, list[str]]:
    """The settings that would give these, each with what it already holds."""
    settings: dict[str, list[str]] = {}
    for item in given:
        settings.setdefault(item.setting, list(getattr(plan, item.setting))).append(item.name)
    return settings


def config_lines(plan: Plan, given: Iterable[Withheld]) -> list[str]:
    return [f"{key} = {json.dumps(names, ensure_ascii=False)}" for key, names in settings_with(plan, given).items()]


def config_file(plan: Plan) -> str:
    """Paths in a config line count from the repository's root."""
    return "the supervisor.toml at the repository's root" if plan.dir else "supervisor.toml"


def variables(checkouts: Checkouts) -> list[Withheld]:
    """Those kept from commands because they look like secrets."""
    kept = os.environ.keys() - checkouts.toolchain_variables.keys() - set(checkouts.variable_names)
    secret = (name for name in sorted(kept) if name.isidentifier() and looks_secret(name, os.environ[name]))
    return [Withheld("pass_env", name) for name in secret]


def ignored_files(checkouts: Checkouts) -> list[Withheld]:
    """Those that a clean checkout lacks, unless they are too large to copy for a trial."""
    root = checkouts.repo.root
    paths = [path for path in other_ignored(checkouts.repo, checkouts.lending) if (root / path).exists()]
    return [Withheld("carry", path, _variables_set_by(checkouts, path)) for path in paths if _is_small(root / path)]


def _variables_set_by(checkouts: Checkouts, path: str) -> tuple[str, ...]:
    """The names, and never the values, in a file such as `.env`."""
    file = checkouts.repo.root / path
    if not checkouts.denylist.covers(path) or not file.is_file() or "env" not in file.name:
        return ()
    with suppress(OSError):
        return tuple(_ASSIGNMENT.findall(file.read_text(encoding="utf-8-sig", errors="replace")))
    return ()


def _is_small(path: Path) -> bool:
    left = _TRIAL_BYTES - path.stat().st_size
    for parent, _, names in os.walk(path):
        left -= sum(os.lstat(os.path.join(parent, name)).st_size + 4096 for name in names)
        if left < 0:
            break
    return left >= 0


async def hidden_paths(checkout: Checkout, text: str) -> list[Withheld]:
    """Of the paths that this text or a variable names, those that a command in the sandbox is seen not to find."""
    if not checkout.shared.sandbox.confines:
        return []
    named = await run_sync(_paths_named, checkout.shared.plan, text)
    if not named:
        return []
    _, output = await checkout.run(_KIND_OF_EACH.format(shlex.join(map(str, named))), 60)
    seen = dict(zip(named, output.text().split(), strict=False))
    hidden = [path for path, kind in seen.items() if kind != _kind(path)]
    return [as_lent(path, named[path]) for path in sorted(hidden, key=lambda path: -len(path.parts))]


def read_only_folders(checkouts: Checkouts, text: str) -> list[Withheld]:
    """The folders in which this output says that a write was refused. A lent folder takes writes, and drops them."""
    lines = filter(READ_ONLY.search, text.splitlines()) if checkouts.sandbox.confines else ()
    written = (Path(spelling).expanduser() for line in lines for spelling in _PATH.findall(line)[-1:])
    folders = {next(folder for folder in (path, *path.parents) if os.path.isdir(folder)) for path in written}
    writable = (folder for folder in sorted(folders) if os.access(folder, os.W_OK))
    return [as_lent(folder) for folder in writable if can_be_lent(checkouts.plan, folder)]


def as_lent(path: Path, variables: Iterable[str] = ()) -> Withheld:
    short = f"~/{path.relative_to(Path.home())}" if Path.home() in path.parents else str(path)
    return Withheld("lend", short, (str(path), *variables))


def _paths_named(plan: Plan, text: str) -> dict[Path, list[str]]:
    """Each path that could be lent, with the variables that name it."""
    sources = {"": text} | {name: value for name, value in os.environ.items() if name not in _ORDINARY_PLACES}
    named: dict[Path, list[str]] = {}
    for variable, value in sources.items():
        for spelling in dict.fromkeys(_PATH.findall(value)):
            for path in _with_its_sockets(Path(spelling.rstrip(".")).expanduser()):
                if _kind(path) != "empty" and can_be_lent(plan, path):
                    named.setdefault(path, []).extend(filter(None, [variable]))
    return dict(list(named.items())[:_MOST_PATHS])


def _with_its_sockets(path: Path) -> list[Path]:
    """A client is often given only the folder of a socket, as in PGHOST."""
    with suppress(OSError):
        if path.is_dir() and path not in (Path("/tmp"), Path.home()):
            return [path, *(inner for inner in path.iterdir() if inner.is_socket())]
    return [path]


def can_be_lent(plan: Plan, path: Path) -> bool:
    try:
        lent_path(plan, str(path))
        return path.parts[1] != "dev"
    except (SupervisorError, OSError):
        return False


def _kind(path: Path) -> str:
    with suppress(OSError):
        if path.is_socket():
            return "socket"
        if path.is_dir():
            return "folder" if any(path.iterdir()) else "empty"
        if path.stat().st_size:
            return "file"
    return "empty"


def named_in_code(checkouts: Checkouts, commit: str, candidates: Sequence[Withheld]) -> list[Withheld]:
    """Those that the commit's source or tests speak of."""
    words = sorted({name for candidate in candidates for name in candidate.names})
    if not words:
        return []
    patterns = "\n".join(words).encode(errors="surrogateescape")
    found = checkouts.repo.raw("grep", "-IFwoz", "-f", "-", commit, "--", stdin=patterns, ok=(0, 1))
    spoken = _found_in_code(found, commit)
    return [candidate for candidate in candidates if spoken.intersection(candidate.names)]


def paths_in_code(checkouts: Checkouts, commit: str) -> str:
    """The paths that the commit's code spells out, under the folders where the sandbox hides things."""
    found = checkouts.repo.raw("grep", "-IEoz", "(~|/tmp|/run|/var/run)/[[:alnum:]_./@+-]+", commit, "--", ok=(0, 1))
    return "\n".join(sorted(_found_in_code(found, commit)))


def _found_in_code(matches: bytes, commit: str) -> set[str]:
    """What `git grep -oz` found in source and test files."""
    hits = (line.partition("\0") for line in matches.decode(errors="replace").split("\n"))
    return {text for place, _, text in hits if _is_code(place.removeprefix(f"{commit}:"))}


def _is_code(path: str) -> bool:
    return is_source(path) or is_test_file(path)


async def narrow(
    candidates: Sequence[Withheld],
    is_enough: Callable[[list[Withheld]], Awaitable[bool]],
    given: Sequence[Withheld] = (),
) -> list[Withheld]:
    """The candidates that are needed, found by halving. All of them together must be known to be enough."""
    if len(candidates) == 1:
        return list(candidates)
    first, second = candidates[: len(candidates) // 2], candidates[len(candidates) // 2 :]
    for half in (first, second):
        if await is_enough([*given, *half]):
            return await narrow(half, is_enough, given)
    needed = await narrow(first, is_enough, [*given, *second])
    return needed + await narrow(second, is_enough, [*given, *needed])
