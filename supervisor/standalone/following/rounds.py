"""A round on one pull request: take its feedback, have a run work on it, push the result, and answer the threads.

Each step is recorded, so a round that is cut short at any point is finished by the next.
"""

import contextlib
import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace

import anyio

from gate.errors import SupervisorError
from gate.events import Accepted, Dismissed, Feedback, FeedbackAnswered, FeedbackTaken, HeadMoved, Pushed, TasksListed
from gate.git import signing
from gate.git.branch import Branch
from gate.git.repo import Repo
from gate.plan import TASK_LIST_GOAL, Plan
from gate.rules import landed
from gate.rules.budget import Budget
from gate.rules.findings import Finding
from gate.rules.state import State
from gate.store.home import Store
from gate.store.journal import Journal
from gate.text import listed, one_line
from supervisor.engine import delivery
from supervisor.engine.forge.commands import CommandFailed
from supervisor.engine.parcels import parcel_of_run
from supervisor.planning.journals import open_journal
from supervisor.planning.launch import Order, replanned
from supervisor.report.escaping import escape_markdown
from supervisor.standalone.following import spending
from supervisor.standalone.following.asks import Ask, new_asks
from supervisor.standalone.following.pulls import FollowedBranch
from supervisor.views.summary import EXIT_CODES

_LONGEST_ANSWER = 3000


@dataclass
class RoundResult:
    """What a round did on one pull request."""

    pull_request: str
    run: str | None = None  # the run that worked on it
    pushed: str | None = None
    answered: int = 0  # how many threads
    notes: list[str] = field(default_factory=list)
    exit_code: int = 0
    ends_the_round: bool = False  # a person stopped the run, or its login was refused


@dataclass(frozen=True)
class _RoundOrder(Order):
    """A request for a run whose plan is already made."""

    planned: Plan | None = None

    def creates(self, repo: Repo) -> bool:
        return True

    def plan(self, repo: Repo) -> Plan:
        assert self.planned is not None
        return self.planned


class Round:
    """One round on one pull request. `play` does it, and `outcome` then says what was done.

    `journal` is that of the followed run, and `order` holds the user's flags as a resume of that run. `drive` runs an
    order until it ends.
    """

    def __init__(
        self, repo: Repo, journal: Journal, order: Order, branch: FollowedBranch, drive: Callable[[Order], object]
    ) -> None:
        self._repo, self._journal, self._order, self._branch, self._drive = repo, journal, order, branch, drive
        self._plan, self._url = journal.state.plan, branch.pull.url
        self.outcome = RoundResult(self._url)

    def play(self) -> None:
        self._charge_the_rounds()  # one may have been killed, or resumed by hand
        tip = anyio.run(self._branch.fetch)
        taken = [feedback for _, feedback in self._taken()]
        asks, self.outcome.notes = anyio.run(new_asks, self._branch.pull, tip, taken)
        if unheard := sorted(self._branch.pull.unheard):
            self.outcome.notes.append(f"Not heard, since they cannot push: {listed(unheard)}.")
        number = self._unfinished_round(tip)
        try:
            if number is not None:
                self._go_on(number, asks, tip)
            elif asks and self._may_spend():
                number = self._begin(asks, tip)
            else:
                return
        finally:
            self._charge_the_rounds()
        self.outcome.run = self._run_name(number)
        with self._journal_of(number) as journal:
            self._finish(number, journal, tip)

    # What earlier rounds did

    def _run_name(self, number: int) -> str:
        return self._plan.name if self._plan.review else f"{self._plan.name[:50]}-follow-{number}"

    def _has_run(self, number: int) -> bool:
        """Whether that round's run is in this clone, and works on this pull request.

        It is not if preflight refused it, a person deleted it, or the round was played in another clone.
        """
        if not Store(self._repo).folder(self._run_name(number)).journal.exists():
            return False
        with self._journal_of(number) as journal:
            return bool(self._plan.review) or journal.state.plan.base_ref == self._branch.tracking_ref

    @contextlib.contextmanager
    def _journal_of(self, number: int) -> Iterator[Journal]:
        with open_journal(Store(self._repo).folder(self._run_name(number)), self._repo) as journal:
            yield journal

    def _rounds(self) -> list[FeedbackTaken]:
        return [each for each in self._journal.events() if isinstance(each, FeedbackTaken)]

    def _answered(self) -> set[str]:
        answers = (each for each in self._journal.events() if isinstance(each, FeedbackAnswered))
        return {each.key for each in answers if each.pull_request == self._url}

    def _taken(self) -> list[tuple[int, Feedback]]:
        """The feedback that is answered or that a run has in hand, each with its round's number."""
        ours = [each for each in self._rounds() if each.pull_request == self._url]
        by_task = {(each.round, feedback.task): feedback for each in ours for feedback in each.feedback}
        in_hand: set[tuple[int, str]] = set()
        for number in filter(self._has_run, {each.round for each in ours}):
            with self._journal_of(number) as journal:
                in_hand.update((number, task) for task in journal.state.task_list)
        answered = self._answered()
        return [(at[0], each) for at, each in by_task.items() if at in in_hand or each.key in answered]

    def _unanswered(self, number: int) -> list[Feedback]:
        answered = self._answered()
        return [each for its_round, each in self._taken() if its_round == number and each.key not in answered]

    def _unfinished_round(self, tip: str) -> int | None:
        """The number of the round that still has work, and so takes any new tasks. None if a new round is needed.

        A review takes all tasks itself, as one long round.
        """
        if self._plan.review:
            return 1
        number = max((each.round for each in self._rounds() if each.pull_request == self._url), default=None)
        if number is None or not self._has_run(number):
            return None
        with self._journal_of(number) as journal:
            has_more = self._has_unpushed_work(journal.state, tip) or _was_told_more(journal)
        return number if has_more or self._unanswered(number) else None

    def _has_unpushed_work(self, state: State, tip: str) -> bool:
        was_pushed = state.pushed.get(self._branch.name) == state.head or self._repo.is_ancestor(state.head, tip)
        return state.head != state.start and not was_pushed

    # The cost cap, which the followed run and all its rounds share

    def _charge_the_rounds(self) -> None:
        if self._plan.review:  # it works its rounds itself, so its journal has their cost already
            return
        for number in {each.round for each in self._rounds()}:
            if Store(self._repo).folder(self._run_name(number)).journal.exists():
                with self._journal_of(number) as journal:
                    spending.charge(self._journal, number, journal.state.budget)

    def _followed_plan(self) -> Plan:
        """The followed run's plan under today's flags, which may raise its cap."""
        return replanned(self._order, self._repo, self._journal.state)[0]

    def _may_spend(self) -> bool:
        """Whether any of the cost cap is left. If none is, the outcome says so."""
        limits, budget = self._followed_plan().limits, self._journal.state.budget
        if spending.is_any_left(limits, budget):
            return True
        self.outcome.exit_code = EXIT_CODES["halted"]
        self.outcome.notes.append(
            f"{self._plan.name} and its rounds have spent ${budget.counted(limits):.2f} of "
            f"${limits.max_budget_usd:.2f}. Give `follow` a higher --max-budget-usd to go on."
        )
        return False

    # The work

    def _begin(self, asks: list[Ask], tip: str) -> int:
        """Starts a run on the pull request's tip, with the followed run's checks, settings and limits."""
        first = max((each.round for each in self._rounds()), default=0) + 1
        number = next(each for each in itertools.count(first) if self._is_unused(self._run_name(each)))
        plan = self._followed_plan()
        cost_cap = spending.cap_of_a_round(plan.limits, self._journal.state.budget, Budget())
        plan = plan.model_copy(update={"limits": plan.limits.model_copy(update=cost_cap)})
        own = {"name": self._run_name(number), "base": tip, "base_ref": self._branch.tracking_ref, "level": "L2"}
        only_tasks = {"goal": TASK_LIST_GOAL, "criteria": (), "sweep": "none", "shard": None}
        plan = plan.model_copy(update=own | only_tasks | {"tasks": tuple(ask.task for ask in asks)})
        self._record(number, asks, tasks_before=0)
        order = self._order
        self._drive(_RoundOrder(order.cwd, plan.name, order.given, extensions=order.extensions, planned=plan))
        return number

    def _is_unused(self, name: str) -> bool:
        return not Store(self._repo).folder(name).path.exists() and Branch(self._repo, name).tip is None

    def _go_on(self, number: int, asks: list[Ask], tip: str) -> None:
        """Resumes an unfinished round's run with any new tasks, if there is a reason to."""
        with self._journal_of(number) as journal:
            state = journal.state
            is_outdated = self._has_unpushed_work(state, tip) and (state.start != tip or state.is_unjudged_here)
            is_due = bool(asks) or is_outdated or _was_cut_short(state) or _was_told_more(journal)
            if not is_due or not self._may_spend():
                return
            if asks:
                self._drop_answered_questions(number, journal, asks)
                self._record(number, asks, len(state.task_list))
                journal.append(TasksListed(tasks=tuple(ask.task for ask in asks)))
        if self._plan.review:
            self._drive(replace(self._order, tip=tip))
        else:
            cost_cap = spending.cap_of_a_round(self._followed_plan().limits, self._journal.state.budget, state.budget)
            self._drive(replace(self._order, name=self._run_name(number), rebase=True, cost_cap=cost_cap))

    def _record(self, number: int, asks: list[Ask], tasks_before: int) -> None:
        numbered = enumerate(asks, tasks_before + 1)
        feedback = tuple(ask.feedback.model_copy(update={"task": f"T{place}"}) for place, ask in numbered)
        self._journal.append(FeedbackTaken(pull_request=self._url, round=number, feedback=feedback))

    def _drop_answered_questions(self, number: int, journal: Journal, asks: list[Ask]) -> None:
        """Dismisses the earlier task of each thread that has a new comment. The new task holds the whole thread."""
        threads = {ask.feedback.thread for ask in asks if ask.feedback.thread}
        for its_round, earlier in self._taken():
            if its_round == number and earlier.thread in threads and earlier.task in journal.state.backlog.items:
                journal.append(Dismissed(finding=earlier.task, reason="Its thread has a newer comment."))

    # The result

    def _finish(self, number: int, journal: Journal, tip: str) -> None:
        """Pushes the round's work, and answers each thread whose task has a result."""
        state, ending = journal.state, journal.state.ending
        if ending is None:  # it was killed, and the cost cap leaves nothing to resume it with
            return
        self.outcome.ends_the_round = ending.reason in ("stopped", "credentials")
        unanswered = self._unanswered(number)
        if ending.outcome != "done" and (unanswered or self._has_unpushed_work(state, tip)):
            self.outcome.exit_code = self.outcome.exit_code or EXIT_CODES[ending.outcome]
            self.outcome.notes.append(f"`supervisor status {state.plan.name}` says what is left: {ending.reason}.")
        if self._has_unpushed_work(state, tip):
            self._push(journal)
        is_published = not self._has_unpushed_work(state, tip)
        for feedback in unanswered:
            if (answer := _answer(state, feedback.task, is_published)) is None:
                continue
            # The thread may have been deleted since, and an imported journal may name any thread on GitHub.
            if answer and feedback.thread in self._branch.pull.thread_ids:
                anyio.run(self._branch.pull.answer, feedback.thread, journal.redact(answer))
                self.outcome.answered += 1
            self._journal.append(FeedbackAnswered(pull_request=self._url, key=feedback.key))

    def _push(self, journal: Journal) -> None:
        """Pushes what the gate sealed, and only as a fast-forward."""
        state, name = journal.state, journal.state.plan.name
        parcel = parcel_of_run(journal, self._repo)
        if parcel is None or parcel.draft:
            self.outcome.notes.append("Nothing was pushed, since the gate has not passed the work.")
            return
        if dismissed := listed(fix.id for fix in landed.dismissed_fixes(state) if not self._is_upstream(state, fix)):
            raise SupervisorError(
                f"Nothing was pushed: {parcel.branch} holds {dismissed}, which you dismissed. "
                f"`supervisor harvest {name} --only` builds a branch from the other fixes."
            )
        if signing.unsigned(self._repo, state.start, parcel.commit):
            raise SupervisorError(f"Nothing was pushed: the commits are unsigned. Run `supervisor harvest {name}`.")
        parcel = replace(parcel, branch=self._branch.name)
        try:
            anyio.run(delivery.push, self._branch.pull.commands, self._branch.destination, parcel)
        except CommandFailed as failure:
            advice = "The work is kept. The next `follow` puts it on top of any new commit, and tries again."
            raise SupervisorError(f"{failure} {advice}") from None
        self.outcome.pushed = parcel.commit
        journal.append(Pushed(branch=parcel.branch, commit=parcel.commit))
        if state.plan.review:  # they are the branch's commits now, and its author may do with them as they like
            journal.append(HeadMoved(commit=state.head, base=state.base, reviewed=parcel.commit))
        elif parcel.branch == self._plan.branch:
            self._catch_up_the_local_branch(parcel.commit)

    def _is_upstream(self, state: State, fix: Finding) -> bool:
        """Whether the fix is on the pull request's branch already."""
        return fix.green is not None and self._repo.is_ancestor(fix.green.commit, state.start)

    def _catch_up_the_local_branch(self, commit: str) -> None:
        """Fast-forwards the followed run's branch to what was pushed, so that a resume of that run adopts it."""
        branch = Branch(self._repo, self._plan.name)
        if (tip := branch.tip) and not branch.checked_out and self._repo.is_ancestor(tip, commit):
            self._repo.raw("update-ref", "-m", "supervisor", branch.ref, commit, tip)


def _was_cut_short(state: State) -> bool:
    """Whether the run was killed, stopped, refused its login or halted by a cap, so that a resume can get further.

    Any other ending waits for a person. To resume that on a schedule would pay for the same ending each time.
    """
    ending = state.ending
    return ending is None or ending.reason in ("stopped", "credentials", "max-iters", "time-budget", "cost-budget")


def _was_told_more(journal: Journal) -> bool:
    """Whether a person has answered, approved or added something since the run ended."""
    ending = journal.state.ending
    return any(each.by_person or isinstance(each, Accepted) for each in journal.events(ending.seq if ending else 0))


def _answer(state: State, task_id: str, is_published: bool) -> str | None:
    """What a task's thread is told. None while there is nothing to tell yet, and empty if there never will be."""
    task, item = state.task_list[task_id], state.backlog.items.get(task_id)
    if task.dismissed:
        return ""
    if item and item.status == "set-aside":
        if item.aside_because in ("asked", "declined"):
            return f"A question before this can be done: {escape_markdown(one_line(item.feedback, _LONGEST_ANSWER))}"
        return "This was tried, and no change passed the checks and the review. It needs a person."
    if not task.is_done or (task.commit and not is_published):
        return None
    summary = next((each.summary for each in reversed(state.passes) if each.item == task_id), "")
    result = f"Done in {task.commit}." if task.commit else "No change was needed."
    return f"{result} {escape_markdown(one_line(summary, _LONGEST_ANSWER))}".strip()
