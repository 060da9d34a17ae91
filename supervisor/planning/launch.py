"""Turns a request for a run into a plan, and opens that run's journal under its lock."""

import contextlib
import itertools
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from agents.extensions import Extensions
from agents.login import login_for
from gate.checkout import environment
from gate.errors import SupervisorError
from gate.events import Created, Spent, TasksListed
from gate.files import private_folder
from gate.git.branch import Branch
from gate.git.repo import Repo
from gate.plan import ENVIRONMENT_SETTINGS, SWEEP_GOAL, TASK_LIST_GOAL, ListedTask, Plan
from gate.rules.state import State
from gate.store.home import RunFolder, Store
from gate.store.journal import Journal
from gate.store.moving import working_folder
from gate.text import each_string
from supervisor.planning import config, extending, folders, gathering, resuming, trust
from supervisor.planning.base_config import base_config
from supervisor.planning.plans import make_plan, slug


@dataclass(frozen=True)
class Order:
    """A request to start or continue a run."""

    cwd: Path
    name: str | None = None
    given: dict[str, Any] = field(default_factory=dict)  # flags or keywords, checked by `config.layer`
    resume: bool = False
    rebase: bool = False
    sweep: bool = False  # the `sweep` command
    spent: float = 0  # dollars that the intake agent cost before the run existed
    extensions: Extensions = field(default_factory=Extensions)  # a script's hooks, servers and functions
    consent: trust.Consent = trust.refused
    tip: str | None = None  # the commit that a resumed review moves to, in place of its own branch's tip
    sources: tuple[Path, ...] = ()  # the exported runs that a sweep starts from
    tasks: tuple[ListedTask, ...] = ()  # a new run's list, in place of a goal; on a resume, more for its list
    cost_cap: dict[str, Any] = field(default_factory=dict)  # fields of `Limits` by which `follow` caps a round's run

    def creates(self, repo: Repo) -> bool:
        """Whether this starts a new run, as opposed to continuing one."""
        if self.resume:
            return False
        if self.sweep or self.tasks or "goal" in self.given:
            return True
        store = Store(repo)
        if self.name is not None and store.folder(self.name).journal.exists():
            return False
        if "checks" in self.given or self._only_hunts:
            return True
        return (self.name is not None or not store.runs()) and "goal" in self.stored(repo)

    @property
    def _only_hunts(self) -> bool:
        return self.given.get("sweep", "none") != "none" or self.given.get("level") == "L1"

    def flags(self, repo: Repo) -> dict[str, Any]:
        """What was given, with its paths counted from the repository's root."""
        return folders.flags_from_root(self.given, repo.root, self.cwd)

    def stored(self, repo: Repo) -> dict[str, Any]:
        """What the config files say, from the user's own down to that of `--dir` or of the working folder."""
        return config.from_files(repo.root, self._folder(repo))

    def _folder(self, repo: Repo) -> str:
        return self.flags(repo).get("dir") or folders.from_root(repo.root, self.cwd) or ""

    def require_trust(self, repo: Repo) -> None:
        """Refuses to go on if a new run would take committed config that the user does not trust."""
        edited = config.files(repo.root, self._folder(repo))
        trust.require(repo, self.stored(repo), self.flags(repo), edited, self.consent)

    def settings(self, repo: Repo, proposal: dict[str, Any] | None = None) -> config.Settings:
        stored = self.stored(repo)
        if self.sweep:
            mode = "until-dry" if self.given.get("level", stored.get("level")) == "L1" else "exhaustive"
            stored |= {"goal": SWEEP_GOAL, "hunts_only": True}
            stored["sweep"] = mode if stored.get("sweep", "none") == "none" else stored["sweep"]
        elif self.tasks:
            stored |= {"goal": TASK_LIST_GOAL, "hunts_only": False}
        elif self._only_hunts:
            stored.setdefault("goal", SWEEP_GOAL)
        return config.Settings.model_validate(config.merge(config.merge(stored, proposal or {}), self.flags(repo)))

    def plan(self, repo: Repo) -> Plan:
        """The plan that a new run would have. Nothing is created."""
        self.require_trust(repo)
        settings, store = self.settings(repo), Store(repo)
        name = self.name if self.name is not None else next(_unused_names(repo, slug(settings.goal or "")))
        store.folder(name)
        plan = self._make_plan(repo, name, settings)
        if not plan.sweeps and (flag := next((key for key in ("lens", "scope", "shard") if key in self.given), None)):
            raise SupervisorError(f"--{flag} steers a sweep, and this run has none. Add --sweep until-dry, or drop it.")
        return self.with_config_digests(repo, plan.amended(extending.newly_added(plan, self.extensions)))

    def _make_plan(self, repo: Repo, name: str, settings: config.Settings) -> Plan:
        plan = make_plan(repo, name, settings, self.cwd)
        if self.tasks and "goal" in self.given:
            raise SupervisorError("--tasks takes the place of --goal. Drop one of them.")
        _require_a_maker_for(self.tasks, plan)
        return plan.model_copy(update={"tasks": self.tasks})

    def with_config_digests(self, repo: Repo, plan: Plan) -> Plan:
        """The plan with a fingerprint of today's config, by which a resume tells what was edited since."""
        return plan.model_copy(update={"config_digests": resuming.config_digests(config_of(repo, plan))})


def config_of(repo: Repo, plan: Plan) -> dict[str, Any]:
    """The config files of the run's own worktree and folder, wherever it is resumed from."""
    if plan.review:
        return base_config(repo, repo.resolve(plan.base_ref) or plan.base, plan.dir)
    return config.from_files(working_folder(plan, repo).root, plan.dir)


@dataclass(frozen=True)
class Opened:
    """A run that this process holds the lock of, with all that is needed to drive it."""

    repo: Repo
    folder: RunFolder
    journal: Journal
    amendments: dict[str, Any]
    notify: list[str]  # URLs hold tokens, so they are read anew each time and never stored
    extensions: Extensions  # read anew each time too
    frozen: str | None = None  # a warning, where the config has changed in ways that this run does not follow


@contextlib.contextmanager
def hold_run(order: Order, proposal: dict[str, Any] | None = None) -> Iterator[Opened]:
    """Creates or reopens the run, and holds its lock. A new run that is refused before it begins leaves nothing."""
    repo = Repo.find(order.cwd)
    creates = order.creates(repo)
    if order.rebase and creates:
        raise SupervisorError("--rebase moves an existing run onto its base's new tip. Use it with --resume.")
    with _create(order, repo, proposal) if creates else _reopen(order, repo) as opened:
        opened.folder.mark_latest()
        yield opened


@contextlib.contextmanager
def _create(order: Order, repo: Repo, proposal: dict[str, Any] | None) -> Iterator[Opened]:
    plan, store, notify = order.plan(repo), Store(repo), order.settings(repo).notify
    extensions = extending.for_run(plan, order.extensions, config_of(repo, plan))
    exported = gathering.read_sources(order.sources)
    if order.name is None:
        plan = plan.model_copy(update={"name": _reserve_name(repo, slug(plan.goal))})
    folder = store.folder(plan.name)
    with folder.lock():
        _require_unused(folder)
        journal, branch = None, Branch(repo, plan.name)
        try:
            branch.require_free()
            with _first_event(folder, plan, proposal, order.spent) as journal:
                store.leave_note()
                branch.pin(plan.start)
                if exported:
                    journal.append(gathering.gather(repo, order.sources, exported))
                yield Opened(repo, folder, journal, {}, notify, extensions)
        except Exception:
            if journal is None or not journal.state.begun:
                store.discard(folder)
                if journal is not None:
                    branch.drop_pins()
            raise


@contextlib.contextmanager
def _reopen(order: Order, repo: Repo) -> Iterator[Opened]:
    folder = Store(repo).find(order.name)
    with folder.lock(), contextlib.ExitStack() as stack:
        journal = stack.enter_context(Journal(folder.journal))
        state = journal.state
        if order.rebase and state.plan.review:
            raise SupervisorError("A review follows its branch, so it needs no --rebase. Drop that flag.")
        if any(path.name not in state.gathered.sources for path in order.sources):
            raise SupervisorError(f"The run {folder.name} has begun, so it takes no more files. Start a new sweep.")
        plan, changes = replanned(order, repo, state)
        _require_a_maker_for(order.tasks, plan)
        if order.rebase or plan.review:
            folder.refs.unlink(missing_ok=True)  # they are taken anew, with the base
        notify = config.merge(config_of(repo, plan), order.given).get("notify", [])
        extensions = extending.for_run(plan, order.extensions, config_of(repo, plan))
        if changes is None:
            added = [event for event in journal.events() if event.kind in ("task-added", "tasks-listed")]
            journal.close()
            journal = stack.enter_context(_first_event(folder, plan, state.proposal, state.budget.usd))
            for event in added:
                journal.append(event)
        else:
            journal.redact = environment.redactor(plan)
        if new_tasks := _not_yet_listed(order.tasks, journal):
            journal.append(TasksListed(tasks=new_tasks))
        frozen = resuming.frozen_in_config(plan, order.given, config_of(repo, plan))
        changes = (changes or {}) | extending.newly_added(plan, order.extensions)
        yield Opened(working_folder(journal.state.plan, repo), folder, journal, changes, notify, extensions, frozen)


def _require_a_maker_for(tasks: tuple[ListedTask, ...], plan: Plan) -> None:
    if tasks and not plan.mode.has_maker:
        raise SupervisorError("--tasks needs a maker, and a run at L1 only reports. Start one with --level L2.")


def _not_yet_listed(tasks: tuple[ListedTask, ...], journal: Journal) -> tuple[ListedTask, ...]:
    """The tasks that the run does not have yet, so that a resume can be given the same file again.

    An issue is known by its number, and any other task by its text.
    """

    def identity(task: ListedTask) -> int | str:
        return task.issue or journal.redact(task.text)

    known = {identity(task.asked) for task in journal.state.task_list.values()}
    return tuple(task for task in tasks if identity(task) not in known)


def replanned(order: Order, repo: Repo, state: State) -> tuple[Plan, dict[str, Any] | None]:
    """An existing run's plan under today's flags and config, and the fields that this changes.

    A run that `new` saved and that has not begun is planned afresh. The changes are then None.
    """
    if state.proposal is not None and not state.begun:
        order.require_trust(repo)
        plan = make_plan(repo, state.plan.name, order.settings(repo, state.proposal), order.cwd)
        return order.with_config_digests(repo, plan), None
    flags = order.flags(repo)
    changes = resuming.amendments(state.plan, flags)
    if order.cost_cap:
        changes["limits"] = changes.get("limits", state.plan.limits.model_dump(mode="json")) | order.cost_cap
    if (root := str(working_folder(state.plan, repo).root)) != state.plan.repo:
        changes["repo"] = root
    plan = state.plan.model_copy(update={"repo": root})
    stored, edited = config_of(repo, plan), [] if plan.review else config.files(Path(root), plan.dir)
    trust.require(repo, _read_on_resume(stored), flags, edited, order.consent)
    changes |= resuming.mended_environment(repo, plan, flags, stored)
    changes |= resuming.mended_models(state.plan.amended(changes), flags, stored)
    return state.plan.amended(changes), changes


def _read_on_resume(stored: dict[str, Any]) -> dict[str, Any]:
    """The part of the config that a resume takes anew. The rest is frozen in the plan."""
    return {key: stored[key] for key in stored.keys() & {*ENVIRONMENT_SETTINGS, *resuming.MODEL_SETTINGS, "notify"}}


def _require_unused(folder: RunFolder) -> None:
    if folder.journal.exists():
        raise SupervisorError(
            f"A run named {folder.name} already exists. Continue it with --resume, delete it, or pick another name."
        )


def require_free(repo: Repo, name: str) -> None:
    """Refuses a name that a run or a branch has already. Call it before spending money on a run that is not created."""
    _require_unused(Store(repo).folder(name))
    Branch(repo, name).require_free()


def _first_event(folder: RunFolder, plan: Plan, proposal: dict[str, Any] | None, spent: float) -> Journal:
    first = Created(plan=plan, proposal=each_string(proposal, partial(environment.mask, plan)))
    journal = Journal.create(folder.journal, first, environment.redactor(plan))
    if spent:
        included = login_for(plan, "intake").is_subscription
        journal.append(Spent(role="intake", usd=spent, total=spent, included=included))
    return journal


def _unused_names(repo: Repo, stem: str) -> Iterator[str]:
    taken = repo.refs("refs/heads/supervisor")
    for number in itertools.count(1):
        name = stem if number == 1 else f"{stem}-{number}"
        if f"refs/heads/supervisor/{name}" not in taken and not Store(repo).folder(name).path.exists():
            yield name


def unused_name(repo: Repo, wanted: str) -> str:
    return next(_unused_names(repo, slug(wanted)))


def _reserve_name(repo: Repo, stem: str) -> str:
    """Takes an unused name by making its folder, so that two runs that start together get two names."""
    names = _unused_names(repo, stem)
    while True:
        path = Store(repo).folder(next(names)).path
        private_folder(path.parent)
        with contextlib.suppress(FileExistsError):
            path.mkdir(mode=0o700)
            return path.name
