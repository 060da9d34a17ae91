"""`supervisor check`: set-up and the checks as the gate would run them, with no model and no run."""

import shutil
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from anyio.to_thread import run_sync

from gate.checkout import withheld
from gate.checkout.checkouts import Checkouts
from gate.checkout.setup import SetupFailed
from gate.errors import SupervisorError
from gate.events import Created
from gate.files import private_folder, remove
from gate.git.repo import Repo
from gate.judging import preflight
from gate.judging.diagnosis import Runs, troubles_in
from gate.judging.runner import CommandResult
from gate.plan import Plan
from gate.records import CheckResult
from gate.rules import evidence
from gate.rules.fold import apply
from gate.rules.state import State
from gate.store.home import Store
from gate.text import listed
from supervisor.standalone.recheck import scratch
from supervisor.standalone.restoring import Restorer, failed_setup

Say = Callable[[str], None]


@dataclass
class RehearsalResult:
    """What `check --json` prints."""

    green: bool = False  # whether the gate would call the base so
    checks: list[dict[str, object]] = field(default_factory=list)
    config: dict[str, list[str] | str] = field(default_factory=dict)  # the settings that it advises


async def rehearse(plan: Plan, repo: Repo, say: Say) -> RehearsalResult:
    async with scratch(plan, repo) as checkouts:
        rehearsal = _Rehearsal(checkouts, say)
        await rehearsal.run()
        return rehearsal.outcome


class _Rehearsal:
    def __init__(self, checkouts: Checkouts, say: Say) -> None:
        self._checkouts, self._plan, self._say = checkouts, checkouts.plan, say
        self._logs = Store(checkouts.repo).path / "check-logs"  # the latest rehearsal's; its checkouts do not last
        remove(self._logs)
        self.outcome = RehearsalResult()

    async def run(self) -> None:
        sandbox = self._checkouts.sandbox.name
        self._say(f"Running the checks on {self._plan.base[:12]} as the gate would (sandbox: {sandbox}).")
        if names := self._checkouts.variable_names:
            self._say(f"Commands get these variables of yours: {listed(names, 50)}.")
        if self._checkouts.warning:
            self._say(f"Warning: {self._checkouts.warning}")
        try:
            base = await preflight.measure(self._checkouts, State.new(Created(plan=self._plan)))
        except SetupFailed as error:
            self._say(f"red: {error}")
            await self._find_what_is_withheld(failed_setup(error))
            return
        self.outcome.green = await self._show(base)
        if troubles_in(base.runs):
            await self._find_what_is_withheld(base.runs)

    async def _show(self, base: preflight.BaseResults) -> bool:
        state = State.new(Created(plan=self._plan))
        for event in base.events():
            apply(state, event)
        refused = evidence.refusals(state, state.shift.checked[state.base])
        for (check, ran), result in zip(base.runs.items(), base.results, strict=True):
            self._say(f"{'red' if check.id in refused else 'green'}: `{check.cmd}`: {_counts(ran)}")
            facts = result.model_dump(include={"id", "passed", "failed", "skipped", "flaky"})
            self.outcome.checks.append(facts | {"green": check.id not in refused})
            for line in self._details(result, ran, excused=check.id not in refused):
                self._say(f"  {line}")
        for warning in base.warnings():
            self._say(f"Warning: {warning}")
        try:
            await preflight.require_sound(self._checkouts, base)
        except SupervisorError as error:
            self._say(f"A run would refuse to start. {error}")
            return False
        return bool(self._plan.runnable) and not refused

    def _details(self, result: CheckResult, ran: CommandResult, excused: bool) -> list[str]:
        lines = []
        if not result.ok:
            lines += [result.why + (" (excused as known)" if excused else ""), f"log: {self._keep(result.log)}"]
        if result.flaky:
            lines.append(f"flaky, since it failed and then passed twice: {listed(result.flaky)}")
        if ran.inventory and ran.inventory.skipped:
            reasons = dict.fromkeys(filter(None, ran.inventory.skip_reasons.values()))
            lines.append(f"skipped: {listed(reasons or ran.inventory.skipped, 5)}")
        return lines

    def _keep(self, log: str) -> Path:
        return Path(shutil.copy(self._checkouts.folder.logs / log, private_folder(self._logs)))

    async def _find_what_is_withheld(self, runs: Runs) -> None:
        if self._plan.review:  # the checkout may hold a stranger's files
            return
        self._say(
            "\nTo see whether the sandbox is the cause, what did not pass now runs again there: first with local "
            "ports, and then, without them, with your variables, ignored files and home folder."
        )
        found = await Restorer(self._checkouts, runs).restore()
        if found.helps:
            self._say(f"\nThe checks do better with {listed(found.helps)}.")
        if found.untried:
            self._say(f"\nThey may need {listed(found.untried)}, which is not tried or was not seen to help.")
        if advised := found.helps + found.untried:
            self.outcome.config = withheld.settings_with(self._plan, advised)
            self._say(f"{withheld.advice(self._plan, advised)}\n")
        else:
            self._say(f"\nNone of them changes anything, so no setting would help.{await run_sync(self._hints, runs)}")

    def _hints(self, runs: Runs) -> str:
        hints = ""
        if self._checkouts.repo.raw("status", "--porcelain", "--", ":(exclude,glob)**/supervisor.toml"):
            hints += " Your checkout has uncommitted files, and the gate judges only commits."
        if any(ran.failing for ran in runs.values()) and not self._plan.known_failures:
            hints += " If the failing tests are no part of your goal, give the run --known-failures."
        return hints


def _counts(result: CommandResult) -> str:
    inventory = result.inventory
    if inventory is None:
        return result.why or "it passed, and lists no tests"
    text = f"{len(inventory.passed)} passed, {len(inventory.failed)} failed, {len(inventory.skipped)} skipped"
    return text + (f"; {listed(inventory.uncollected, 3)} did not load" if inventory.uncollected else "")
