"""`supervisor check`: set-up and the checks as the gate would run them, with no model and no run."""

import shutil
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from anyio.to_thread import run_sync

from gate.checkout.checkouts import Checkouts, SetupFailed
from gate.checkout.own_shell import OwnShell
from gate.errors import SupervisorError
from gate.events import Created
from gate.files import private_folder, remove
from gate.git.repo import Repo
from gate.judging import preflight, withheld
from gate.judging.runner import CommandResult, run_once
from gate.plan import Check, Plan
from gate.records import CheckResult
from gate.rules import evidence
from gate.rules.fold import apply
from gate.rules.state import State
from gate.store.home import Store
from gate.text import counted, listed
from supervisor.standalone.differences import Differences, Explanation, Passes, passes
from supervisor.standalone.recheck import scratch

Say = Callable[[str], None]
Results = Mapping[Check, CommandResult]


@dataclass
class RehearsalResult:
    """What `check --json` prints."""

    green: bool = False  # whether the gate would call the base so
    checks: list[dict[str, object]] = field(default_factory=list)
    config: dict[str, list[str]] = field(default_factory=dict)  # the settings that were seen to remove a difference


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
        if self._checkouts.warning:
            self._say(f"Warning: {self._checkouts.warning}")
        try:
            base = await preflight.measure(self._checkouts, State.new(Created(plan=self._plan)))
        except SetupFailed as error:
            self._say(f"red: {error}")
            await self._compare_with_own_shell({}, str(error))
            return
        self.outcome.green = await self._show(base)
        results = base.runs
        if any(result.why or (result.inventory and result.inventory.skipped) for result in results.values()):
            await self._compare_with_own_shell(results, "\n".join(map(_all_that_it_said, results.values())))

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

    async def _compare_with_own_shell(self, inside: Results, output: str) -> None:
        if self._plan.review:  # the checkout may hold a stranger's code
            return
        root = self._checkouts.repo.root
        self._say(
            f"\nTo see whether the gate's environment is the cause, the checks now run again as your shell would run "
            f"them: in {root}, with all your variables, and with no sandbox."
        )
        shell, outside = await run_sync(OwnShell, self._checkouts), {}
        for check in self._plan.runnable:
            outside[check] = ran = await run_once(shell, check)
            self._say(f"{'red' if ran.why else 'green'} in your shell: `{check.cmd}`: {_counts(ran)}")
        wanted = passes(outside) - passes(inside)
        if not wanted:
            self._say(self._no_difference(inside))
            return
        self._say(f"\nOnly your shell passes {self._named(wanted)}. Trying what the gate withholds, in the sandbox.")
        explanation = await Differences(self._checkouts, set(wanted)).explain(output)
        await self._advise(wanted, explanation)

    def _no_difference(self, inside: Results) -> str:
        text = "\nYour shell passes nothing that the gate does not, so no setting would help."
        if any(result.failing for result in inside.values()) and not self._plan.known_failures:
            text += " If the failing tests are no part of your goal, give the run --known-failures."
        return text

    async def _advise(self, wanted: Passes, found: Explanation) -> None:
        if found.needed:
            self.outcome.config = withheld.settings_with(self._plan, found.needed)
            lines = "\n".join(f"    {line}" for line in withheld.config_lines(self._plan, found.needed))
            self._say(
                f"\nWith {listed(found.needed)}, the gate passes {self._named(found.mended)} too. Add this to "
                f"{withheld.config_file(self._plan)}, knowing that agents' commands will see it too:\n\n{lines}\n"
            )
        if found.unsteady:
            self._say(f"Flaky, since a second try in the sandbox passed: {self._named(found.unsteady)}.")
        if found.without_sandbox:
            self._say(
                f"Only with no sandbox does the gate pass {self._named(found.without_sandbox)}: the cause may be a "
                "write outside the checkout, or the network. This line lets every command reach all that you can:\n\n"
                '    sandbox = "off"\n'
            )
        if rest := wanted - found.mended - found.unsteady - found.without_sandbox:
            self._say(f"No setting makes the gate pass {self._named(rest)}. {await run_sync(self._other_causes)}")

    def _other_causes(self) -> str:
        repo = self._checkouts.repo
        if repo.resolve("HEAD") != self._plan.base:
            return "Your checkout is not at the base, so your shell ran other code."
        if repo.raw("status", "--porcelain"):
            return "Your checkout has uncommitted files, and the gate judges only commits. Commit them, and try again."
        return "The gate also sets CI, and uses a clean checkout with empty caches; `setup` can prepare what it lacks."

    def _named(self, names: Passes) -> str:
        tests = sorted(test for check, test in names if test != check)
        if tests:
            return f"{counted(len(tests), 'test')} ({listed(tests, 3)})"
        return listed(f"`{check.cmd}`" for check in self._plan.runnable if (check.id, check.id) in names)


def _counts(result: CommandResult) -> str:
    inventory = result.inventory
    if inventory is None:
        return "it names no tests"
    text = f"{len(inventory.passed)} passed, {len(inventory.failed)} failed, {len(inventory.skipped)} skipped"
    return text + (f"; {listed(inventory.uncollected, 3)} did not load" if inventory.uncollected else "")


def _all_that_it_said(result: CommandResult) -> str:
    inventory = result.inventory
    reasons = [*inventory.reasons.values(), *inventory.skip_reasons.values()] if inventory else []
    return "\n".join([result.excerpt, *reasons])
