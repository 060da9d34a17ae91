"""Which committed settings need this user's trust before they count.

Anyone who can commit to a repository writes its config. So a committed setting that opens the sandbox, runs a program
outside it, sends a login somewhere or raises a cap counts only once the user has trusted that very value. Flags, the
user's own config and uncommitted edits are the user's own words, and need no trust.
"""

import json
import math
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from gate.errors import SupervisorError
from gate.files import private_file
from gate.git.command import GitError, git, split
from gate.git.repo import Repo
from gate.records import digest
from gate.sandbox.bounds import default_memory
from gate.store.home import Store
from gate.text import decode
from supervisor.planning import config
from supervisor.planning.folders import from_root
from supervisor.planning.tiers import PRESETS

Layer = Mapping[str, Any]

_LISTS = ("reach", "lend", "carry", "pass_env", "notify")  # each item is trusted by itself
_ANY_VALUE = ("env_file", "setup", "claude", "image")
_ONE_VALUE = {"sandbox": "off", "level": "L3"}
_OF_A_ROLE = ("base_url", "api_key_env")

# Is shown what the config asks for, and says whether the user trusts it.
Consent = Callable[[str], bool]


def refused(_request: str) -> bool:
    return False


def granted(_request: str) -> bool:
    return True


def require(repo: Repo, stored: Layer, flags: Layer, edited: Iterable[config.File], consent: Consent) -> None:
    """Refuses to go on if `stored`, which all the config files add up to, needs a trust that the user does not give.

    `edited` are the files of the working tree that went into it. They may hold uncommitted edits.
    """
    users = config.from_files(None)
    in_force = config.merge(stored, flags)
    asked = {*_lines(repo, in_force), *_raised_caps(in_force, users)}
    asked -= {*_every_line(repo, users), *_every_line(repo, flags)}
    for file in edited if asked else ():
        asked -= _uncommitted_lines(repo, file)
    if not (untrusted := sorted(line for line in asked if digest(line) not in _remembered(repo))):
        return
    request = (
        "This repository's committed config asks for more than a run gets by default:\n\n"
        + "".join(f"    {line}\n" for line in untrusted)
        + "\nSuch settings can open your files, network, logins or money to the repository's code."
    )
    if not consent(request):
        raise SupervisorError(
            f"{request} If you trust these values, add --trust-config (in Python, trust_config=True). "
            "That is remembered until they change."
        )
    _remember(repo, untrusted)


def _remember(repo: Repo, lines: Iterable[str]) -> None:
    """Records that the user trusts these lines of config. It stores digests, since a value may hold a token."""
    store = Store(repo)
    with private_file(store.trusted).open("a") as file:
        file.writelines(f"{digest(line)}\n" for line in lines)
    store.leave_note()


def _remembered(repo: Repo) -> list[str]:
    path = Store(repo).trusted
    return path.read_text().split() if path.exists() else []


def _line(key: str, value: object) -> str:
    return f"{key} = {json.dumps(value, sort_keys=True)}"


def _lines(repo: Repo, settings: Layer) -> Iterator[str]:
    """Each setting that needs trust, other than the caps, as a line of config."""
    yield from (_line(key, [item]) for key in _LISTS for item in settings.get(key, ()))
    yield from (_line(key, settings[key]) for key in _ANY_VALUE if settings.get(key))
    yield from (_line(key, value) for key, value in _ONE_VALUE.items() if settings.get(key) == value)
    if settings.get("network") not in (None, "none"):
        yield _line("network", settings["network"])
    if settings.get("limits", {}).get("allow_overage"):
        yield _line("limits.allow_overage", True)
    for role, table in settings.get("roles", {}).items():
        yield from (_line(f"roles.{role}.{key}", table[key]) for key in _OF_A_ROLE if table.get(key))
        for name, server in table.get("mcp_servers", {}).items():
            yield _line(f"roles.{role}.mcp_servers.{name}", server)
    for model, table in settings.get("prices", {}).items():
        yield from (_line(f"prices.{model}.{key}", price) for key, price in table.items())
    for check in settings.get("checks", ()):
        if "[secret:" in (check.get("cmd") or ""):  # the gate would fill in that variable's value
            yield _line("checks", [check["cmd"]])
    if (spec := settings.get("spec")) and not _is_committed(repo, spec):  # every agent is sent that file
        yield _line("spec", spec)


def _is_committed(repo: Repo, path: str) -> bool:
    found = from_root(repo.root, repo.root / path)
    return bool(found and repo.blob_id("HEAD", found))


def _raised_caps(settings: Layer, users: Layer) -> Iterator[str]:
    """The caps that are above what the user would have without the repository's files."""
    usual = {
        "max_budget_usd": PRESETS[settings.get("tier", "balanced")].max_budget_usd,
        "max_memory": default_memory(),
    }
    usual |= users.get("limits", {})
    for key, value in _caps(settings).items():
        if _amount(value) > _amount(usual[key]):
            yield _line(f"limits.{key}", value)


def _caps(settings: Layer) -> dict[str, float | str]:
    return {key: cap for key in ("max_budget_usd", "max_memory") if (cap := settings.get("limits", {}).get(key))}


def _amount(cap: float | str) -> float:
    return math.inf if cap == "none" else float(cap)


def _every_line(repo: Repo, settings: Layer) -> set[str]:
    return {*_lines(repo, settings), *(_line(f"limits.{key}", cap) for key, cap in _caps(settings).items())}


def _uncommitted_lines(repo: Repo, file: config.File) -> set[str]:
    """The settings in the file that its last commit lacks, and so are the user's own. None where that is unclear."""
    try:
        committed = [file.parse(text) for text in _committed_versions(file.path)]
    except (SupervisorError, ValueError):
        return set()
    return _every_line(repo, file.read()).difference(*(_every_line(repo, layer) for layer in committed))


def _committed_versions(path: Path) -> Iterator[str]:
    """The file's text as a checkout of HEAD would write it, so that only the user's own edit can differ from it.

    A plain look-up would miss a file that is behind a link, in a submodule, filtered, or named in another case.
    """
    folder, name = (real := path.resolve()).parent, real.name
    if not git(folder, "rev-parse", "--quiet", "--verify", "HEAD", ok=(0, 1)):
        return
    if git(folder, "rev-parse", "--quiet", "--verify", "MERGE_HEAD", ok=(0, 1)):
        raise GitError("During a merge, a change to the file may be someone else's.")
    prefix = os.fsdecode(git(folder, "rev-parse", "--show-prefix")).removesuffix("\n")
    for tracked in split(git(folder, "ls-tree", "-r", "-z", "--name-only", "--full-tree", "HEAD")):
        if tracked.casefold() == (prefix + name).casefold():
            yield decode(git(folder, "cat-file", "--filters", f"HEAD:{tracked}"), errors="strict")
