"""Takes a run up, supervises it, and winds it up, so that no way of stopping loses work."""

import contextlib
import errno
import logging
from collections.abc import Callable, Iterator
from functools import partial

import anyio
from anyio.to_thread import run_sync

from agents import binary
from agents.login import describe_logins, login_for
from gate.checkout.checkouts import Checkouts
from gate.errors import SupervisorError
from gate.events import Event, HeadMoved, Started, StopRequested
from gate.git import gaps
from gate.git.branch import require_commit
from gate.git.command import GitError
from gate.git.rebasing import reconcile
from gate.plan import Plan
from gate.redaction import REDACTED
from gate.rules.decide import stopped
from gate.rules.state import State
from gate.store import dismissals
from gate.survey.areas import require_source
from gate.text import counted, each_string, listed
from supervisor import report
from supervisor.engine import policy, salvage
from supervisor.engine.awake import keep_awake
from supervisor.engine.delivery import deliver_ending
from supervisor.engine.jobs import WANTS
from supervisor.engine.loop import supervise
from supervisor.engine.new_tip import move_review, new_tip
from supervisor.engine.notify import Notifier
from supervisor.engine.run import Run
from supervisor.engine.workers import snapshots
from supervisor.planning.launch import Opened, Order, hold_run
from supervisor.planning.plans import resolve_base
from supervisor.views.summary import Summary, summarize

Observer = Callable[[Event, State], object]

log = logging.getLogger("supervisor")
log.addHandler(logging.NullHandler())


async def drive(order: Order, observe: Observer | None = None, stop: anyio.Event | None = None) -> Summary:
    with plain_errors(), contextlib.ExitStack() as stack:
        opened = await run_sync(stack.enter_context, hold_run(order))
        state, notifier = opened.journal.state, Notifier(opened.notify, opened.journal)
        if observe:
            for event in () if state.starts else opened.journal.events():
                _tell(observe, state, event)
            opened.journal.listeners.append(partial(_tell, observe, state))
        plan = state.plan.amended(opened.amendments)
        await run_sync(_require_sound, opened, plan)
        run = Run(opened.journal, await run_sync(Checkouts, plan, opened.repo, opened.folder), WANTS)
        run.extend(opened.extensions)
        try:
            with plain_errors():
                async with run.checkouts.reaping(), keep_awake():
                    with anyio.CancelScope(shield=True):
                        await _take_up(run, opened, order)
                    await _supervise(run, notifier, stop)
                    await deliver_ending(run, stop)
        except SupervisorError as error:
            if state.begun:
                await notifier.send(f"{plan.name}: error", str(error))
            raise
        finally:
            with anyio.CancelScope(shield=True):
                await _clean_up(run)
                await notifier.ending()
        return summarize(state)


def _require_sound(opened: Opened, plan: Plan) -> None:
    """Refuses, before anything is paid for, a run whose binary, keys, source or dismissals cannot be used."""
    found = binary.find_binary(plan.claude)
    if plan.claude:
        binary.version(found)
    for role in plan.active_roles:
        login_for(plan, role)  # which refuses a key that is not set
    if plan.sweeps and not opened.journal.state.begun:
        require_source(opened.repo, plan)
        dismissals.committed(opened.repo, plan.base)  # a broken file is refused before anything is paid for


async def _take_up(run: Run, opened: Opened, order: Order) -> None:
    """Saves what an earlier stop left in the workspaces, records the start, and warns of what may surprise."""
    state, repo = run.state, run.repo
    await run_sync(require_commit, repo, state.head)
    await salvage.keep_unjournalled_edits(run)
    await snapshots.take_open_passes(run)
    await salvage.clear_checkouts(run)
    tip = await run_sync(repo.resolve, state.plan.base_ref)
    branch_tip = await run_sync(lambda: run.branch.tip)
    moved = await run_sync(_move, run, order)
    if not state.plan.mode.has_maker:  # so no branch keeps what it works from
        for commit in {moved.base, moved.commit} if moved else {state.base, state.head}:
            await run_sync(run.branch.pin, commit)
    run.journal.append(_started(run, opened))
    if moved:
        await run.move_head(moved.commit, moved, adopted=branch_tip)
    run.warn(run.checkouts.warning)
    run.warn(opened.frozen, "frozen")
    run.warn(await run_sync(gaps.about_submodules, repo, state.head), "submodules")
    run.warn(await run_sync(gaps.about_history, repo), "partial-clone")
    if any(REDACTED in text for text in (state.plan.goal, state.plan.spec_text, *state.plan.criteria)):
        run.warn(f"Part of the goal, spec or criteria looks like a secret, so the agents see {REDACTED} in its place.")
    if not state.plan.mode.builds and not state.plan.sweeps:
        run.warn("The sweep is `none`, so no hunter looked for bugs.")
    if keys := state.plan.key_variables & set(state.plan.pass_env):
        run.warn(f"pass_env names a role's API key, which commands never get: {listed(sorted(keys))}.")
    await _note_drift(run, tip)
    unseen = "Your checkout had uncommitted changes. The run works from commits, and does not see them."
    with contextlib.suppress(GitError):  # a filter that fails makes `git status` fail too
        but_our_config = ":(exclude,glob)**/supervisor.toml"  # which is read from the checkout, committed or not
        dirty = await run_sync(repo.raw, "status", "--porcelain", "--ignore-submodules=dirty", "--", but_our_config)
        run.warn(unseen if dirty else None, "uncommitted")


def _move(run: Run, order: Order) -> HeadMoved | None:
    """Where the head goes before work begins: to a person's commits, a new base, or a reviewed branch's new tip."""
    state, repo = run.state, run.repo
    if (tip := order.tip or new_tip(repo, state)) and (moved := move_review(repo, state, tip)):
        return moved
    base = resolve_base(repo, state.plan.base_ref) if order.rebase else state.base
    moved = reconcile(run.branch, state.base, state.head, base)
    return moved.model_copy(update={"commit": base}) if moved and not state.plan.mode.has_maker else moved


def _started(run: Run, opened: Opened) -> Started:
    plan, amendments = run.state.plan.amended(opened.amendments), dict(opened.amendments)
    if "roles" in amendments:  # their instructions are prose, which may quote a secret
        amendments["roles"] = each_string(amendments["roles"], run.journal.redact)
    return Started(
        amendments=amendments,
        sandbox=run.checkouts.sandbox.name,
        variables=tuple(run.checkouts.variable_names),
        subscription=any(login_for(plan, role).is_subscription for role in plan.active_roles),
        login=describe_logins(plan, plan.active_roles),
    )


async def _note_drift(run: Run, tip: str | None) -> None:
    """Warns if the base branch, or the branch under review, has moved on since the run began."""
    text, review = None, run.state.plan.review
    if review:
        if await run_sync(new_tip, run.repo, run.state):
            text = f"{review.ref} has moved since {review.commit[:12]}. A resume reviews what is new, if unmerged."
    elif tip and tip != run.state.base and not await run_sync(run.repo.is_ancestor, tip, run.state.head):
        name = run.state.plan.base_ref.removeprefix("refs/heads/")
        behind = await run_sync(run.repo.text, "rev-list", "--count", f"{run.state.base}..{tip}")
        text = f"{name} has moved {counted(int(behind), 'commit')} from the base; `--resume --rebase` follows it."
    run.warn(text, "drift")


async def _supervise(run: Run, notifier: Notifier, stop: anyio.Event | None) -> None:
    decision = None
    try:
        async with anyio.create_task_group() as helpers:
            helpers.start_soon(notifier.pauses, run.gate)
            if stop:
                helpers.start_soon(_stop_when, run, stop)
            decision = await supervise(run)
            helpers.cancel_scope.cancel()
    except anyio.get_cancelled_exc_class():
        decision = decision or stopped(run.state)
        raise
    finally:
        with anyio.CancelScope(shield=True):
            await snapshots.take_open_passes(run)
            if decision:  # after an error there is none, and the run reads as interrupted
                run.gate.end(decision)
                await _after_ending(run)


async def _stop_when(run: Run, stop: anyio.Event) -> None:
    await stop.wait()
    run.journal.append(StopRequested())


async def _after_ending(run: Run) -> None:
    if await run_sync(lambda: run.branch.behind or run.branch.tip != run.state.head):
        await run.move_head(run.state.head)
    await run_sync(run.branch.drop_landed_attempts, run.state.head)
    await policy.note_unsigned_commits(run)
    snapshots.name_ignored_work(run)  # by now, the checks have shown what they make
    await _note_drift(run, await run_sync(run.repo.resolve, run.state.plan.base_ref))


async def _clean_up(run: Run) -> None:
    """Clears the checkouts, saves the memory and writes the report.

    A failure here is only a warning: it must not change the verdict, or hide the error that ended the run.
    """
    state, folder = run.state, run.checkouts.folder
    if not state.open_passes:  # else a workspace holds the only copy of some edits
        with _or_warn(run, "Checkouts were left behind"):
            await salvage.clear_checkouts(run)
    with _or_warn(run, "The memory was not saved"):
        await run.recall.save()
    if state.ending:
        with _or_warn(run, "The report was not written"):
            await run_sync(report.write_all, run.journal, run.repo, folder)
            await run_sync(_forget_finished_conversations, run)


def _forget_finished_conversations(run: Run) -> None:
    wanted = {item.conversation for item in run.state.backlog.items.values()}
    for conversation in run.state.conversations - wanted:
        binary.forget(conversation)


@contextlib.contextmanager
def _or_warn(run: Run, what: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        log.exception(what)
        with contextlib.suppress(SupervisorError):
            run.warn(f"{what}: {error}")


def _tell(observe: Observer, state: State, event: Event) -> None:
    """Calls the user's event callback, and logs any error that it raises."""
    try:
        observe(event, state)
    except Exception:  # a closed terminal or a faulty callback must not cost the night
        log.exception("The event callback failed")


@contextlib.contextmanager
def plain_errors() -> Iterator[None]:
    """Raises a `SupervisorError` or an `OSError` from inside an exception group as one plain `SupervisorError`."""
    try:
        yield
    except (ExceptionGroup, OSError) as error:
        cause: Exception = error
        while isinstance(cause, ExceptionGroup):
            cause = cause.exceptions[0]
        if isinstance(cause, SupervisorError):
            raise cause from cause.__cause__
        if isinstance(cause, OSError):
            full = cause.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
            fix = "The disk is full: free some space" if full else "Fix that"
            raise SupervisorError(f"{cause}. {fix}, then continue with `supervisor run --resume`.") from cause
        raise
