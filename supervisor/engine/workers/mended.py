"""A bug that another fix has mended belongs to that fix, and gets no commit of its own.

Its test joins that fix's commit if the commit has not landed. Otherwise the test stays in the journal, from where the
gate still runs it before `done`.
"""

from anyio.to_thread import run_sync

from gate.events import FixExtended, FoundMended, Reproduced
from gate.git.log import read_commit
from gate.git.replaying import commits
from gate.git.repo import Repo
from gate.judging import proofs, regressions
from gate.judging.attempts import proves_nothing
from gate.judging.githooks import run_hooks
from gate.records import RegressionTest, Trial
from gate.rules import landed
from gate.rules.findings import Finding
from gate.rules.state import State
from gate.rules.train import Fix
from supervisor.engine.run import Run
from supervisor.engine.workers import drafts


async def board_if_mended(run: Run, finding: Finding, commit: str) -> bool:
    """Puts the finding on the train with no fix of its own, if its reproduction passes on the commit.

    Returns whether it passed. The train then tests it as it does any fix.
    """
    state, own_fix = run.state, run.state.train.find(finding.id)
    fixes = _fixes_by_commit(state)
    if why := await _why_it_still_fails(run, finding, commit):
        run.journal.append(Reproduced(finding=finding.id, trial=Trial(commit=commit, result="failed", why=why)))
        return False
    same_as = fixes.get(await _mended_in(run, finding, commit))
    was_taken_off = same_as is not None and same_as not in _fixes_by_commit(state).values()
    if was_taken_off or state.train.find(finding.id) is not own_fix:
        return True  # the train has changed meanwhile, so the agenda decides afresh
    same_as = None if same_as == finding.id else same_as
    run.journal.append(FoundMended(finding=finding.id, commit=commit, parent=commit, same_as=same_as))
    if host := state.train.find(same_as or ""):
        await _join(run, finding, host)
    return True


def joined_test(repo: Repo, finding: Finding, commit: str) -> RegressionTest | None:
    """The hunter's test, if the commit holds it. It is then kept there like the test of any fix."""
    test = regressions.hunters_test(repo, finding)
    return test if repo.blob_id(commit, test.path) == test.blob else None


def _fixes_by_commit(state: State) -> dict[str, str]:
    """The id of each finding whose fix has a commit, on the branch or on the train."""
    made = (*landed.fixes(state), *landed.dismissed_fixes(state))
    on_the_branch = {finding.green.commit: finding.id for finding in made if finding.green}
    aboard = (fix for fix in state.train.fixes if fix.commit != fix.parent and fix.finding in state.findings)
    return on_the_branch | {fix.commit: fix.finding for fix in aboard}


async def _why_it_still_fails(run: Run, finding: Finding, commit: str) -> str:
    """Why the reproduction fails on the commit, or "" if it passes.

    This one quick run proves nothing: it only chooses between a maker and the train. It replaces the maker's own first
    command, and like that command it does not wait behind a slow suite.
    """
    async with run.checkouts.reserve("retries") as checkout:
        result = await proofs.run_reproduction(checkout, commit, finding.repro, is_failure=proves_nothing)
    return "" if result.short_of_coverage else result.why


async def _mended_in(run: Run, finding: Finding, passes_on: str) -> str:
    """The first commit on which the reproduction passes, found by halving those since the bug was seen."""
    since = await run_sync(commits, run.repo, finding.seen_on, passes_on) or [passes_on]
    fails, passes = since.index(finding.fails_on) if finding.fails_on in since else -1, len(since) - 1
    while passes - fails > 1:
        middle = (fails + passes) // 2
        if await _why_it_still_fails(run, finding, since[middle]):
            fails = middle
        else:
            passes = middle
    return since[passes]


async def _join(run: Run, finding: Finding, host: Fix) -> None:
    """Adds the finding's test to the commit of `host`, unless it is flaky, its path is taken or a git hook refuses."""
    if await regressions.is_flaky(run.checkouts, finding, has_fix=False):
        return
    repo, commit, parent = run.repo, host.commit, host.parent
    if proofs.is_taken(finding.repro.path, await run_sync(repo.entries, commit)):
        return
    tree = await run_sync(proofs.with_reproduction, repo, commit, finding.repro)
    message = (await run_sync(read_commit, repo, commit)).message
    joined, hooks_refusal = await run_hooks(run.checkouts, await run_sync(repo.commit, tree, parent, message))
    if not hooks_refusal:
        side_ref = await drafts.keep(run, host.finding, joined)
        event = FixExtended(finding=host.finding, test_of=finding.id, commit=joined, side_ref=side_ref)
        await drafts.record_rewrite(run, host, commit, event)
