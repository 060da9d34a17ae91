"""Runs a case's tests on what a run committed. A model wrote that code, so it runs in the run's own sandbox."""

import shlex
import sys
from pathlib import Path

from anyio.to_thread import run_sync

from gate.checkout.checkouts import Checkouts
from gate.errors import SupervisorError
from gate.git.repo import Repo
from gate.judging import proofs
from gate.judging.attempts import run_on
from gate.plan import Check, Plan
from gate.records import Reproduction
from supervisor.evaluation.corpus import CHECK, Bug, Case
from supervisor.evaluation.scoring import Grades
from supervisor.standalone.recheck import scratch
from supervisor.views.summary import Summary

# Agents read the check, and our virtualenv's own path would lead them to the answers.
_PYTHON = shlex.quote(str(Path(sys.executable).resolve()))
SUITE = CHECK.format(python=_PYTHON)
_TIMEOUT = 120


def one_test(name: str, content: str) -> Reproduction:
    """A unittest file for a case's `tests` folder, and the command that runs it alone."""
    path = f"tests/test_{name}.py"
    return Reproduction(path=path, content=content, command=f"{_PYTHON} -m unittest -v {path}")


async def grade(case: Case, plan: Plan, repo: Repo, summary: Summary) -> Grades:
    async with scratch(plan, repo) as checkouts:
        grader, tip = _Grader(case, checkouts), summary.commit
        fixes = {finding.commit for finding in summary.findings if finding.commit}
        return Grades(
            suite_green=await grader.passes(tip, SUITE),
            task_green=case.hidden_test is not None and await grader.passes_hidden(tip, case.hidden_test),
            fixed=await grader.fixed_on(tip),
            mended={commit: await grader.mended_by(commit) for commit in fixes},
        )


class _Grader:
    def __init__(self, case: Case, checkouts: Checkouts) -> None:
        self._case, self._repo, self._checkouts = case, checkouts.repo, checkouts
        self._base = checkouts.plan.base
        self._fixed: dict[str, frozenset[Bug]] = {self._base: frozenset()}

    async def mended_by(self, commit: str) -> frozenset[Bug]:
        parent = await run_sync(self._repo.resolve, f"{commit}^")
        return await self.fixed_on(commit) - await self.fixed_on(parent or self._base)

    async def fixed_on(self, commit: str) -> frozenset[Bug]:
        if commit not in self._fixed:
            green = [bug for bug in self._case.bugs if await self.passes_hidden(commit, bug.hidden_test)]
            self._fixed[commit] = frozenset(green)
        return self._fixed[commit]

    async def passes_hidden(self, commit: str, content: str) -> bool:
        test = one_test("hidden", content)
        return await self.passes(commit, test.command, test)

    async def passes(self, commit: str, command: str, added: Reproduction | None = None) -> bool:
        tree = await run_sync(proofs.with_reproduction, self._repo, commit, added) if added else None
        async with self._checkouts.reserve("checks") as checkout:
            ran = await run_on(checkout, Check(id="grading", cmd=command, timeout=_TIMEOUT), commit, tree)
        if ran.code in (126, 127):
            raise SupervisorError(f"Cannot run `{command}` in the sandbox: {ran.excerpt}")
        # Code that exits 0 as it is imported has passed nothing.
        return not ran.why and ran.inventory is not None and "passed" in ran.inventory.tests.values()
