"""Tells the person, when a run starts, how it will keep their repository's rules: signing, hooks and delivery."""

from anyio.to_thread import run_sync

from gate.errors import SupervisorError
from gate.git import signing
from gate.judging import githooks
from gate.text import counted
from supervisor.engine.forge.readiness import doubts_about_delivery
from supervisor.engine.run import Run

SIGNING = "signing"  # the warning's topic


async def check_at_the_start(run: Run) -> None:
    """Warns about hooks, signing and delivery. Raises `SupervisorError` if the run's work could not be used."""
    plan = run.state.plan
    if not plan.mode.has_maker:
        return
    if plan.signoff and not await run_sync(lambda: run.repo.committer.knows_the_user):
        raise SupervisorError("--signoff needs your name. Set it with `git config user.name` and `user.email`.")
    run.warn(await run_sync(_about_hooks, run), "git hooks")
    run.warn(await run_sync(_about_the_signer, run), SIGNING)
    if plan.level == "L3":
        run.warn(" ".join(await doubts_about_delivery(run.repo, plan, run.checkouts.token)), "delivery")


async def note_unsigned_commits(run: Run) -> None:
    """Warns, when the run ends, of unsigned commits. A signer that worked at the start may have locked itself since."""
    unsigned = await run_sync(signing.unsigned, run.repo, run.state.start, run.state.head)
    command = f"`supervisor harvest {run.state.plan.name}`"
    text = f"The signer could not run unattended, which left {counted(len(unsigned), 'commit')} unsigned. {command} "
    run.warn(f"{text}does the signing." if unsigned else None, SIGNING)


def _about_hooks(run: Run) -> str | None:
    names = githooks.installed(run.repo)
    if run.state.plan.git_hooks:
        return None if names else "--git-hooks has nothing to run: no pre-commit or commit-msg hook is installed here."
    if not names:
        return None
    which = f"{names[0]} hook is" if len(names) == 1 else f"{' and '.join(names)} hooks are"
    return f"This repository's {which} not run on the run's commits. Add --git-hooks to have each commit checked."


def _about_the_signer(run: Run) -> str | None:
    """A warning if the signer needs a person. It is tried on a commit that nothing will refer to."""
    repo, head = run.repo, run.state.head
    if not repo.committer.must_sign:
        return None
    repo.commit(repo.tree_of(head), head, "Try the signer\n")
    if repo.committer.signer_failure is None:
        return None
    return (
        f"git is set to sign commits, but the signer cannot run unattended ({repo.committer.signer_failure}). "
        f"The commits stay unsigned, and unpushed, until `supervisor harvest {run.state.plan.name}` signs them."
    )
