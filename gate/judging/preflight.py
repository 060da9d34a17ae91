"""Finds out, before any money is spent, whether the checks can judge this repository's commits."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from anyio.to_thread import run_sync

from gate.checkout import withheld
from gate.checkout.checkouts import Checkout, Checkouts
from gate.checkout.setup import SetupFailed
from gate.errors import SupervisorError
from gate.events import Baselined, Checked, Warned
from gate.git.repo import Repo
from gate.inventory.model import CUT_SHORT, UNREPORTED, Gap, Inventory
from gate.judging import diagnosis, requirements
from gate.judging.attempts import Attempts
from gate.judging.checks import result_of
from gate.judging.reruns import CheckStanding, Reruns, failures
from gate.judging.rewrites import Rewrites
from gate.judging.runner import CommandResult, may_excuse
from gate.oracle.markers import has_inline_tests
from gate.oracle.model import OracleDiff
from gate.plan import Check
from gate.records import BaseFailure, CheckResult
from gate.rules.flakes import expectations_on_base
from gate.rules.state import State
from gate.store.journal import Journal

_LONE_PYTEST = re.compile(r"(?:cd \S+ && )?(?:\w+=\S* )*(?:\S+ run )?(?:\S*python\S* -m |\S*/)?pytest(?: [^;&|\n]*)?")
_NOT_EXCUSED = (
    "known_failures excuses named tests, and only where the rest of the check is seen to run and pass. On the base, "
    "`{}` fails apart from its tests, or stops at them, so it must still be made to pass."
)
_OWN_PYTHONPATH = (
    "`{}` replaces PYTHONPATH, so the gate cannot see whether pytest imports an installed copy, and reads only "
    "the last pytest's report. Keep the old value, as in PYTHONPATH=$PYTHONPATH:src."
)


@dataclass
class BaseResults:
    """How the checks did on the base."""

    state: State
    tree: str
    runs: dict[Check, CommandResult]
    results: list[CheckResult]  # in the order of `runs`
    baseline: Baselined

    def events(self) -> tuple[Baselined, Checked]:
        results, commit = tuple(self.results), self.state.base
        return self.baseline, Checked(commit=commit, tree=self.tree, results=results, oracle=OracleDiff(), cold=True)

    def warnings(self) -> Iterator[str]:
        for (check, ran), result in zip(self.runs.items(), self.results, strict=True):
            if ran.inventory is None and not result.lacks:
                advice = "" if ran.why else " If it runs tests, set its `junit` path."
                yield f"`{check.cmd}` gave no test inventory on the base, so a vanished test could go unseen.{advice}"
            if ran.lost_shim:
                yield _OWN_PYTHONPATH.format(check.cmd)
            if self.state.plan.known_failures and check.id in result.inherited:
                yield _NOT_EXCUSED.format(check.cmd)


async def preflight(checkouts: Checkouts, journal: Journal) -> None:
    """Runs the checks on the base, says what they lack, and records the tests that they know."""
    state, checkout = journal.state, checkouts.get("checks", "gate")
    try:
        base = await measure(checkouts, state)
    except SetupFailed as error:
        cause = await run_sync(withheld.likely_cause, checkouts, str(error))
        advice = "It runs in a clean checkout, and can write only there. Fix `setup`; `supervisor check` tries it."
        raise SupervisorError("\n".join(filter(None, [str(error), cause, advice]))) from None
    for number, (check, ran) in enumerate(base.runs.items()):
        if ran.why:
            lacks = await diagnosis.what_it_lacks(checkout, check, ran, on_base=True)
            base.results[number] = base.results[number].model_copy(update={"lacks": lacks})
    await require_sound(checkouts, base)
    notes = [*base.warnings(), *await run_sync(_notes_on_the_environment, checkouts, base)]
    lifted = {topic: "" for topic in state.cautions if topic.startswith("preflight-")}  # of an earlier measurement
    for topic, text in (lifted | {f"preflight-{number}": note for number, note in enumerate(notes)}).items():
        journal.append(Warned(text=text, topic=topic))
    for event in base.events():
        journal.append(event)


def _notes_on_the_environment(checkouts: Checkouts, base: BaseResults) -> list[str]:
    """What was skipped, and what a red check may lack. A lack that ends the run is told by the ending."""
    plan, notes = base.state.plan, []
    for (check, ran), result in zip(base.runs.items(), base.results, strict=True):
        is_excused = plan.known_failures and check.id not in result.inherited
        if not result.lacks:
            notes.append(diagnosis.note_on(checkouts, check, ran))
        elif is_excused or not plan.mode.has_maker:
            notes.append(result.lacks)
    return [note for note in notes if note]


async def measure(checkouts: Checkouts, state: State) -> BaseResults:
    """Runs every check on the base, in a new checkout. Raises `SetupFailed` if the dependencies cannot be built."""
    await run_sync(requirements.require_lfs_objects, checkouts.repo, state.base)
    async with checkouts.reserve("checks", cold=True) as checkout:
        await checkout.sync(state.base)
        await run_sync(requirements.require_faithful_checkout, checkout)
        await checkout.provision()
        rewrites = Rewrites(checkout)
        standings = {check: await _run_on_base(checkout, state, check) for check in state.plan.runnable}
    runs = {check: standing.whole for check, standing in standings.items()}
    found = {check.id: await run_sync(_baseline, checkouts.repo, state.base, check, ran) for check, ran in runs.items()}
    results = [result_of(checkout, check, standing) for check, standing in standings.items()]
    baseline = Baselined(
        commit=state.base,
        inventories={name: inventory for name, inventory in found.items() if inventory},
        failures={r.id: BaseFailure(exit_code=r.exit_code, ids=r.inherited, why=r.why) for r in results if not r.ok},
        rewritten=await run_sync(rewrites.written_oracle),
        edited=await run_sync(rewrites.edited),
    )
    return BaseResults(state, checkout.tree or "", runs, results, baseline)


async def require_sound(checkouts: Checkouts, base: BaseResults) -> None:
    """Refuses checks that cannot start, or that test some other copy of the project."""
    for (check, ran), result in zip(base.runs.items(), base.results, strict=True):
        if not result.lacks:  # bash exits 127 for a missing variable too
            requirements.require_program(check, ran)
        await run_sync(requirements.require_own_code, checkouts.get("checks", "gate"), base.state.base, ran)


async def _run_on_base(checkout: Checkout, state: State, check: Check) -> CheckStanding:
    """Runs one check on the base. Whatever fails is marked `inherited`, since later commits start with it."""
    attempts = Attempts(checkout, check, on_base=True)
    standing = await Reruns(attempts, expectations_on_base(state, check)).settle()
    if standing.failure is None:
        return standing
    whole = standing.whole if standing.whole.why else standing.failure
    failed = failures(check, whole)
    if may_excuse(state.plan, check) and not whole.only_tests_failed:
        failed.add(check.id)
    return CheckStanding(whole, inherited=failed, runs=standing.runs)


def _baseline(repo: Repo, base: str, check: Check, ran: CommandResult) -> Inventory | None:
    """The inventory that later commits are compared with. It is marked where the base may have had more tests."""
    if ran.inventory is None:  # the runner may have crashed before it could report
        return UNREPORTED if ran.why and (ran.started_pytest or check.junit is not None) else None
    gaps = {name: _with_doctests(repo, base, name, gap) for name, gap in ran.inventory.gaps.items()}
    inventory = ran.inventory.model_copy(update={"reasons": {}, "gaps": gaps})  # failure messages can quote secrets
    # `a && b`, `pytest -x` and cargo stop at a failure, and some reporters leave out a file that did not load.
    ran_through = ran.code == 1 and ran.started_pytest and _LONE_PYTEST.fullmatch(check.cmd or "")
    cut_short = ran.why and not ran_through and (inventory.tests or inventory.uncollected)
    return inventory.joined(CUT_SHORT) if cut_short else inventory


def _with_doctests(repo: Repo, base: str, module: str, gap: Gap) -> Gap:
    """Marks a module that did not import as having tests if it holds doctests, so that they must run later."""
    if gap.has_tests or gap.prefix != module:
        return gap
    files = (path for path in repo.entries(base) if f"/{path}".endswith(f"/{module.replace('.', '/')}.py"))
    return Gap(prefix=module, has_tests=any(has_inline_tests(path, repo.blob(f"{base}:{path}")) for path in files))
