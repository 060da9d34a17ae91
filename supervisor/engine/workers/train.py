"""The gate's work on the train: it tests each fix, checks those that are ready, and lands them.

A fix can leave the train or be replayed while a worker waits for a command. So each worker looks again before it
records anything, and drops a result that is about an old commit of the fix.
"""

from itertools import takewhile

from anyio.to_thread import run_sync

from gate.events import FindingFixed, FixRefused, FixWorks, TaskDone
from gate.git.repo import Entry
from gate.judging import originals, regressions
from gate.judging.githooks import run_hooks
from gate.records import RegressionTest, Trial, WorkKind
from gate.rules import evidence, fixing, makers
from gate.rules.backlog import Item
from gate.rules.findings import Finding
from gate.rules.train import Fix
from supervisor.engine.run import Run
from supervisor.engine.workers import checking, drafts, mended

_OVERTAKEN = "The fix worked as you left it, but not on top of the commits that are now under it."
_FLAKY = (
    "The reproduction passes, but it now also passes on the commit where the bug was seen. It is flaky, so its passing "
    "shows no fix. If you cannot show the bug and its cause, reply `blocked` and say what you found."
)


async def try_fix(run: Run, fix: Fix) -> None:
    """Readies a commit on the train for its review."""
    await (_ready_task if fix.finding in run.state.task_list else _try_bug_fix)(run, fix)


async def _ready_task(run: Run, fix: Fix) -> None:
    """A task has no reproduction to run. Its commit must still keep earlier fixes' tests, and pass git's hooks."""
    parent, commit, side_ref, item = fix.parent, fix.commit, fix.side_ref, run.state.backlog.items[fix.finding]
    with run.gate.working(WorkKind.FIX_TRIAL, commit, fix.finding):
        if not await _is_next_to_be_settled(run, fix, commit):
            return
        amended = await _edited(run, item, parent, commit, await _lost_tests(run, fix, commit))
        amended, hooks_refusal = await run_hooks(run.checkouts, amended) if amended != parent else (amended, "")
        if hooks_refusal:
            drafts.refuse(run, fix, commit, hooks_refusal)
            return
        if amended != commit:
            side_ref = await drafts.keep(run, item.id, amended)
        event = FixWorks(finding=item.id, trial=Trial(commit=amended, result="passed"), side_ref=side_ref, test=None)
        await drafts.record_rewrite(run, fix, commit, event)


async def _try_bug_fix(run: Run, fix: Fix) -> None:
    """Runs the fix's reproduction, and settles which test lands with it."""
    state, parent, commit, side_ref = run.state, fix.parent, fix.commit, fix.side_ref
    finding, item = state.findings[fix.finding], state.backlog.items[fix.finding]
    with run.gate.working(WorkKind.FIX_TRIAL, commit, fix.finding):
        may_be_needless = not (fix.for_free or fix.before_join) and makers.may_be_mended(state, item, parent)
        if may_be_needless and await mended.board_if_mended(run, finding, parent):
            return
        trial, objection = await _reproduce(run, finding, parent, commit)
        if objection:
            worked = await _worked_as_made(run, finding, fix)
            drafts.refuse(run, fix, commit, f"{_OVERTAKEN} {objection}" if worked else objection, blameless=worked)
            return
        if not await _is_next_to_be_settled(run, fix, commit):
            return
        test, amended = fix.test, commit
        if fix.for_free:
            test = await run_sync(mended.joined_test, run.repo, finding, commit)
        elif test is None:  # a fix that has its test has already been amended and has met the hooks
            test, amended = await _with_sound_tests(run, fix, item, parent, commit)
            amended, hooks_refusal = await run_hooks(run.checkouts, amended) if amended != parent else (amended, "")
            if hooks_refusal:
                drafts.refuse(run, fix, commit, hooks_refusal)
                return
        if amended != commit:
            side_ref = await drafts.keep(run, finding.id, amended)
        trial = trial.model_copy(update={"commit": amended})  # it ran on the source alone, which is the same
        event = FixWorks(finding=finding.id, trial=trial, side_ref=side_ref, test=test)
        await drafts.record_rewrite(run, fix, commit, event)


async def _is_next_to_be_settled(run: Run, fix: Fix, commit: str) -> bool:
    """Waits until the fixes in front have shown which tests they bring. False if this one has moved on meanwhile."""
    await run.gate.until(lambda state: fix.commit != commit or not fixing.waits_for_earlier_trials(state, fix))
    return drafts.is_still_at(run, fix, commit)


async def _worked_as_made(run: Run, finding: Finding, fix: Fix) -> bool:
    """Whether a replayed fix worked where its maker left it. Only then is a failure not held against the maker."""
    made = fix.as_made
    if made is None or made.for_free or await run_sync(run.repo.resolve, made.commit) is None:
        return False
    return made.green is not None or (await _reproduce(run, finding, made.parent, made.commit))[1] is None


async def _reproduce(run: Run, finding: Finding, parent: str, commit: str) -> tuple[Trial, str | None]:
    """Runs the reproduction on the fix. Returns the result, and an objection if that does not show the bug fixed.

    It must pass through the change to the source alone, and not through a new conftest.py or an edited helper.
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


async def _with_sound_tests(run: Run, fix: Fix, item: Item, parent: str, commit: str) -> tuple[RegressionTest, str]:
    """The fix's test, and its commit with that test and the tests of all earlier fixes in it."""
    repo, finding = run.repo, run.state.findings[fix.finding]
    edits = await _lost_tests(run, fix, commit)
    test = await regressions.makers_test(run.checkouts, finding, parent, commit)
    if test is None:
        test = await run_sync(regressions.hunters_test, repo, finding)
        edits[test.path] = await run_sync(repo.store, finding.repro.content)
    return test, await _edited(run, item, parent, commit, edits)


async def _lost_tests(run: Run, fix: Fix, commit: str) -> dict[str, Entry]:
    """The files that would give this commit back the tests of the fixes that have landed or ride in front of it."""
    state = run.state
    in_front = takewhile(lambda other: other is not fix, state.train.fixes)
    ahead = [(state.findings[other.finding], other.test) for other in in_front if other.test]
    return await run.kept_tests.restorations(commit, [*checking.landed_tests(state), *ahead])


async def _edited(run: Run, item: Item, parent: str, commit: str, edits: dict[str, Entry]) -> str:
    if not edits:
        return commit
    tree = await run_sync(run.repo.edit_tree, commit, edits)
    return await run_sync(run.repo.commit, tree, parent, drafts.message_for(run, item))


async def check_train(run: Run, last: Fix) -> None:
    """Runs the checks once, for this fix and all those in front of it. If they are red, the agenda halves the train."""
    with run.gate.working(WorkKind.CHECKS, last.commit) as work:
        await checking.check(run, work.commit, last.finding, cold=False)


async def send_back(run: Run, fix: Fix) -> None:
    with run.gate.working(WorkKind.LANDING, fix.commit):
        why = evidence.feedback(run.state, run.state.shift.checked[fix.commit])
        run.journal.append(FixRefused(finding=fix.finding, why=why))


async def land(run: Run, fixes: list[Fix]) -> None:
    """Moves the branch to the last of these fixes. All of them land, or none does."""
    tip = fixes[-1].commit
    events = [_landing(run, fix) for fix in fixes]
    with run.gate.working(WorkKind.LANDING, tip):

        def still_due() -> bool:  # a person may dismiss one of them at any moment
            return (fixing.next_landing(run.state) or [])[: len(fixes)] == fixes and fixes[-1].commit == tip

        if await run.move_head_if(still_due, tip, events):
            await drafts.forget_landed(run, fixes)


def _landing(run: Run, fix: Fix) -> FindingFixed | TaskDone:
    if fix.finding in run.state.task_list:
        return TaskDone(item=fix.finding, commit=fix.commit, lands=fix.commit != fix.parent)
    assert fix.green is not None
    return FindingFixed(finding=fix.finding, trial=fix.green, lands=fix.commit != fix.parent)
