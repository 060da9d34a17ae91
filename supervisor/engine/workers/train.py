"""The gate's work on the train: it replays each fix, proves it, checks those that are ready, and lands them.

A fix can leave the train or be replayed while a worker waits for a command. So each worker looks again before it
records anything, and drops a result that is about a commit which the fix has left behind.
"""

from itertools import takewhile

from anyio.to_thread import run_sync

from gate.events import Event, FindingFixed, FixRefused, FixReplayed, FixWorks
from gate.git.branch import Conflict
from gate.git.neighbours import replay_fix
from gate.judging import originals, regressions
from gate.judging.culprits import find_culprit
from gate.judging.githooks import run_hooks
from gate.records import RegressionTest, Step, Trial
from gate.rules import agenda, evidence, fixing
from gate.rules.findings import Finding
from gate.rules.train import Fix
from supervisor.engine.run import Run
from supervisor.engine.workers import checking, drafts

_FLAKY = (
    "The reproduction passes, but it now also passes on the commit where the bug was seen. It is flaky, so its passing "
    "shows no fix. If you cannot show the bug and its cause, reply `blocked` and say what you found."
)


async def replay(run: Run, fix: Fix) -> None:
    """Puts a fix on top of the commit that is now in front of it."""
    onto, commit, old_ref = fixing.tip(run.state), fix.commit, fix.side_ref
    with run.gate.working(Step.REPLAY, onto, fix.finding):
        try:
            replayed = onto if commit == fix.parent else await run_sync(replay_fix, run.repo, commit, onto)
        except Conflict:
            why = "The commits under this fix changed, and it no longer applies to them."
            _refuse(run, fix, commit, why, blameless=True)
            return
        side_ref = await drafts.keep(run, fix.finding, replayed) if replayed != onto else None
        event = FixReplayed(finding=fix.finding, commit=replayed, parent=onto, side_ref=side_ref)
        await _record_rewrite(run, fix, commit, event, old_ref, side_ref)


async def try_fix(run: Run, fix: Fix) -> None:
    """Runs the fix's reproduction, and settles which test lands with it."""
    finding, parent, commit = run.state.findings[fix.finding], fix.parent, fix.commit
    old_ref = side_ref = fix.side_ref
    with run.gate.working(Step.FIX_TRIAL, commit, fix.finding):
        trial, objection = await _reproduce(run, finding, parent, commit)
        if objection:
            _refuse(run, fix, commit, objection, blameless=fix.replayed)
            return
        test, amended = (fix.test, commit) if fix.test else await _with_sound_tests(run, fix, parent, commit)
        if amended != parent and not fix.test:  # with a test, it has been through the hooks before
            amended, hooks_refusal = await run_hooks(run.checkouts, amended)
            if hooks_refusal:
                _refuse(run, fix, commit, hooks_refusal)
                return
        if amended != commit:
            side_ref = await drafts.keep(run, finding.id, amended)
        trial = trial.model_copy(update={"commit": amended})  # it ran on the source alone, which is the same
        event = FixWorks(finding=finding.id, trial=trial, side_ref=side_ref, test=test)
        await _record_rewrite(run, fix, commit, event, old_ref, side_ref)


async def _reproduce(run: Run, finding: Finding, parent: str, commit: str) -> tuple[Trial, str | None]:
    """The reproduction's result, and why it shows no fix, if it does not.

    It must pass through the source alone, and not through a new conftest.py or an edited helper.
    """
    oracle = await run_sync(
        originals.oracle_diff, run.repo, run.state.plan, parent, commit, run.state.on_base.inventories
    )
    source_alone = await run_sync(originals.source_alone, run.repo, parent, commit, oracle, [finding.repro.path])
    changes_source = source_alone != await run_sync(run.repo.tree_of, parent)
    trial = await regressions.rerun_twice(run.checkouts, finding, commit, source_alone)
    if trial.result != "passed":
        idle = "" if changes_source else "Nothing changed but tests or their configuration. "
        return trial, f"{idle}The original reproduction still does not pass: {trial.why}\n{trial.excerpt}"
    is_flaky = await regressions.is_flaky(run.checkouts, finding, has_fix=changes_source)
    return trial, _FLAKY if is_flaky else None


async def _with_sound_tests(run: Run, fix: Fix, parent: str, commit: str) -> tuple[RegressionTest, str]:
    """The fix's test, and its commit with that test and the tests of all earlier fixes in it."""
    state, repo, finding = run.state, run.repo, run.state.findings[fix.finding]
    in_front = takewhile(lambda other: other is not fix, state.train.fixes)
    ahead = [(state.findings[other.finding], other.test) for other in in_front if other.test]
    edits = await run.kept_tests.restorations(commit, [*checking.landed_tests(state), *ahead])
    test = await regressions.makers_test(run.checkouts, finding, parent, commit)
    if test is None:
        test = await run_sync(regressions.hunters_test, repo, finding)
        edits[test.path] = await run_sync(repo.store, finding.repro.content)
    if not edits:
        return test, commit
    tree = await run_sync(repo.edit_tree, commit, edits)
    return test, await run_sync(repo.commit, tree, parent, drafts.message_for(run, fix))


async def _record_rewrite(
    run: Run, fix: Fix, commit: str, event: Event, old_ref: str | None, new_ref: str | None
) -> None:
    """Records the event unless the fix has moved on, and drops whichever ref is then not needed."""
    is_current = _is_still_at(run, fix, commit)
    if is_current:
        run.journal.append(event)
    unneeded = old_ref if is_current else new_ref
    if unneeded and old_ref != new_ref and unneeded != fix.side_ref:
        await run_sync(run.branch.drop, unneeded)


def _refuse(run: Run, fix: Fix, commit: str, why: str, blameless: bool = False) -> None:
    """Sends the fix back to the maker, unless it has left that commit behind."""
    if _is_still_at(run, fix, commit):
        run.journal.append(FixRefused(finding=fix.finding, why=why, blameless=blameless))


def _is_still_at(run: Run, fix: Fix, commit: str) -> bool:
    return run.state.train.find(fix.finding) is fix and fix.commit == commit


async def check_train(run: Run, last: Fix) -> None:
    """One run of the checks, for this fix and all those in front of it.

    If the failing tests alone do not show which fix is at fault, the agenda asks for more runs until that is known.
    """
    state, head = run.state, run.state.head
    line = state.train.in_line(head)
    aboard = {fix.commit: fix for fix in line[: line.index(last) + 1] if fix.commit != fix.parent}
    with run.gate.working(Step.CHECKS, last.commit) as work:
        await checking.check(run, work.commit, last.finding, agenda.is_last_landing(state, line.index(last) + 1))
        if len(aboard) < 2 or evidence.fixes_may_land(state, work.commit):
            return
        culprit = await find_culprit(run.checkouts, state.shift.checked[work.commit], head, list(aboard))
        if culprit:
            _refuse(run, aboard[culprit.commit], culprit.commit, culprit.why)


async def send_back(run: Run, fix: Fix) -> None:
    with run.gate.working(Step.LANDING, fix.commit):
        why = evidence.feedback(run.state, run.state.shift.checked[fix.commit])
        run.journal.append(FixRefused(finding=fix.finding, why=why))


async def land(run: Run, fixes: list[Fix]) -> None:
    """Moves the branch to the last of these fixes. All of them land, or none does."""
    tip = fixes[-1].commit
    events = [_landing(fix) for fix in fixes]
    with run.gate.working(Step.LANDING, tip):

        def still_due() -> bool:  # a person may dismiss one of them at any moment
            return (fixing.next_landing(run.state) or [])[: len(fixes)] == fixes and fixes[-1].commit == tip

        if await run.move_head_if(still_due, tip, events):
            await drafts.forget_landed(run, fixes)


def _landing(fix: Fix) -> FindingFixed:
    assert fix.green is not None
    return FindingFixed(finding=fix.finding, trial=fix.green, lands=fix.commit != fix.parent)
