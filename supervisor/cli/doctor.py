"""`doctor`: checks each thing on this machine that a run depends on."""

import sys
from collections.abc import Callable, Iterator
from importlib import metadata
from pathlib import Path
from typing import Literal

import click

from agents.binary import find_binary, version
from agents.login import Login, own_login
from gate import sandbox
from gate.errors import SupervisorError
from gate.events import ToolJudged
from gate.git.repo import Repo
from gate.git.version import require_recent_git
from gate.plan import Role
from gate.store.home import RunFolder, Store
from gate.store.journal import Journal, JournalError
from gate.text import counted
from supervisor.cli.common import say
from supervisor.planning import config
from supervisor.planning.launch import Order
from supervisor.planning.plans import require_one_sandbox

Diagnosis = tuple[Literal["ok", "warn", "fail"], str]

_CLASHES = ("supervisor", "openai-agents", "agents", "gate")
_COLOURS = {"ok": "green", "warn": "yellow", "fail": "red"}


@click.command()
def doctor() -> int:
    """Exits 1 if something would stop a run. It calls no model, and shows no credential."""
    probes: dict[str, Callable[[], Iterator[Diagnosis]]] = {
        "git": _git,
        "config": _config,
        "binary": _binary,
        "login": _login,
        "sandbox": _sandbox,
        "packages": _packages,
        "runs": _runs,
    }
    failed = False
    for name, probe in probes.items():
        try:
            results = list(probe())
        except (SupervisorError, OSError) as error:
            results = [("fail", str(error))]
        for verdict, text in results:
            say(f"{verdict:4} {name}: {text}", colour=_COLOURS[verdict])
            failed |= verdict == "fail"
    return int(failed)


def _repo() -> Repo | None:
    try:
        return Repo.find(Path.cwd())
    except SupervisorError:
        return None


def _settings() -> config.Settings:
    if (repo := _repo()) is None:
        return config.Settings.model_validate(config.from_files(None))
    order = Order(Path.cwd())
    order.require_trust(repo)  # the config may name the binary and the image, which `doctor` starts
    return order.settings(repo)


def _sound_settings() -> config.Settings:
    """The settings, or the defaults if the config is bad. So only the `config` line reports that fault."""
    try:
        return _settings()
    except SupervisorError:
        return config.Settings()


def _git() -> Iterator[Diagnosis]:
    yield "ok", require_recent_git(Path.cwd())
    if _repo() is None:
        yield "warn", "this folder is not in a repository. Run supervisor from inside one."


def _config() -> Iterator[Diagnosis]:
    require_one_sandbox(settings := _settings())
    yield "ok", f"tier {settings.tier}, level {settings.level}, {counted(len(settings.checks), 'check')}"


def _binary() -> Iterator[Diagnosis]:
    yield "ok", version(find_binary(_sound_settings().claude))


def _login() -> Iterator[Diagnosis]:
    login = Login.find()
    route = f"requests go to {login.describe()}"
    if login.is_missing:
        unseen = " A login in the keychain cannot be seen from here." if sys.platform == "darwin" else ""
        yield "warn", f"{route}.{unseen} Set ANTHROPIC_API_KEY."
    elif login.is_subscription:
        yield "ok", f"{route}, so dollar figures are estimates"
    else:
        yield "ok", route
    for name, table in _sound_settings().roles.items():
        if (role := Role(model="", base_url=table.base_url, api_key_env=table.api_key_env)).endpoint:
            yield "ok", f"the {name}'s requests go to {own_login(name, role).describe()}"


def _sandbox() -> Iterator[Diagnosis]:
    settings = _sound_settings()
    backend, warning = sandbox.choose(settings.sandbox, settings.image, settings.network)
    lends = "overlays" if backend.overlays else "copies"
    yield ("warn", warning) if warning else ("ok", f"{backend.name} starts, and lends dependencies as {lends}")


def _packages() -> Iterator[Diagnosis]:
    clashes = [found.name for name in _CLASHES for found in metadata.distributions(name=name)]
    for name in clashes:
        yield (
            "fail",
            f"{name} installs a package named like one of ours. Install this one alone, with `uv tool install`.",
        )
    if not clashes:
        yield "ok", "no clash"


def _runs() -> Iterator[Diagnosis]:
    if (repo := _repo()) is None:
        return
    store = Store(repo)
    problems = [problem for folder in store.runs() for problem in _run(folder)]
    for path in store.path.glob("scratch/*"):
        if not RunFolder(path).is_live():
            problems.append(("warn", f"leftover checkouts in {path}. Remove that folder."))
    yield from problems or [("ok", f"{counted(len(store.runs()), 'run')}, no hook crash, no leftover checkout")]


def _run(folder: RunFolder) -> Iterator[Diagnosis]:
    name = folder.name
    if folder.work.exists() and not folder.is_live():
        yield "warn", f"{name} has leftover checkouts. `supervisor run {name} --resume` recovers and removes them."
    try:
        with Journal(folder.journal, summary_only=True) as journal:
            crashes = sum(isinstance(event, ToolJudged) and event.rule == "guard-error" for event in journal.events())
    except JournalError as error:
        yield "warn", f"{name}: {error}"
        return
    if crashes:
        yield "warn", f"the hook crashed {counted(crashes, 'time')} in {name}. See `supervisor why {name} --denied`."
