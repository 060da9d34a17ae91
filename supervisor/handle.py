"""A run that exists, and what a person can do with it. The command line calls these same methods."""

import os
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from gate.errors import SupervisorError
from gate.events import Accepted, Confirmed, Dismissed, StopRequested, TaskAdded
from gate.git.repo import Repo
from gate.plan import require_whole
from gate.rules import approvals, evidence, landed
from gate.rules.findings import Finding
from gate.rules.questions import why_not_confirmable
from gate.rules.state import State
from gate.store.home import RunFolder, Store
from gate.store.journal import Journal
from gate.text import listed
from supervisor.planning.journals import open_journal
from supervisor.views.summary import Summary, read_summary

if TYPE_CHECKING:
    from supervisor.engine.recheck import Verification
    from supervisor.report import Format
    from supervisor.standalone.harvest import Harvest

_STOP_WAIT = 60

# Several methods import what they need themselves, so that `status` starts quickly.


def open_run(repo: str | os.PathLike[str] = ".", name: str | None = None) -> "RunHandle":
    """The named run of this repository, or its latest. Raises `SupervisorError` if there is none."""
    found = Repo.find(Path(repo).absolute())
    return RunHandle(found, Store(found).find(name))


def require_person() -> None:
    from gate.sandbox import MARKER

    if MARKER in os.environ:
        raise SupervisorError(f"An agent cannot start or change a run ({MARKER} is set). Use your own shell.")


class RunHandle:
    """A run that exists. The handle keeps no file open, so it works on a live run too.

    Its methods block, print nothing and call no model.
    """

    def __init__(self, repo: Repo, folder: RunFolder) -> None:
        self._repo, self._folder = repo, folder
        self.name = folder.name

    def status(self) -> Summary:
        return read_summary(self._folder, self._repo)

    def report(self, format: "Format" = "md") -> str:
        """The morning report, as `md`, `html` or `sarif`."""
        from supervisor.report import FORMATS, render

        if format not in FORMATS:
            raise SupervisorError(f"{format!r} is not a format of the report. Choose from {listed(FORMATS)}.")
        with open_journal(self._folder, self._repo) as journal:
            return render(journal, self._repo, format, live=self._folder.is_live())

    def add(self, task: str) -> None:
        """Adds a task. The run cannot end done until that has been worked and reviewed."""
        if not task.strip():
            raise SupervisorError("The task is empty. Say what should be done.")
        require_whole("The task", task)
        with self._steering() as journal:
            if not journal.state.plan.mode.has_maker:
                raise SupervisorError(f"{self.name} only reports, and has no maker. Start a new run for this task.")
            journal.append(TaskAdded(text=task))

    def stop(self) -> None:
        """Halts a live run, and waits until it has saved its work."""
        require_person()
        if not self._folder.is_live():
            raise SupervisorError(f"The run {self.name} is not live. See `supervisor status {self.name}`.")
        deadline = time.monotonic() + _STOP_WAIT
        with open_journal(self._folder, self._repo) as journal:
            journal.append(StopRequested())  # an earlier request does not end a delivery that began after it
            while self._folder.is_live():
                journal.catch_up()
                if not journal.state.shift.streaks.stop:  # again, if the run was only just starting
                    journal.append(StopRequested())
                if time.monotonic() > deadline:
                    raise SupervisorError(
                        f"{self.name} was asked to stop, and is still live after {_STOP_WAIT} s. Is it suspended?"
                    )
                time.sleep(0.1)

    def accept(self, inventory: bool = False) -> list[str]:
        """Approves the oracle's changes and the human-required conditions as they now stand, and lists them.

        With `inventory`, also the places where the tests fall short of the base's.
        """
        with self._steering() as journal, self._folder.lock():
            journal.catch_up()
            approved = _to_approve(journal.state, inventory)
            journal.append(Accepted(commit=journal.state.head, inventory=inventory))
        return approved

    def confirm(self, finding: str, note: str = "") -> None:
        """Rules that a finding whose test fails is a bug, or answers the maker's question on it or on a task.

        A resume then has the work done.
        """
        from supervisor.engine.recall import remember_confirmed

        with self._steering() as journal:
            if task := _unfinished_task(journal.state, finding):
                journal.append(Confirmed(finding=task, note=note))
                return
            found = _finding(journal.state, finding)
            if why := why_not_confirmable(found):
                raise SupervisorError(f"{found.id} cannot be confirmed: {why}.")
            remember_confirmed(self._repo, found, journal.redact(note))
            journal.append(Confirmed(finding=found.id, note=note))

    def dismiss(self, finding: str, reason: str, share: bool = False) -> None:
        """Rules that a finding is no bug. Later runs in this repository do not raise it again.

        With `share`, it is also written to `.supervisor/dismissed.toml`. Once that is committed, no clone raises it.
        Given a task's id, it takes that task off the list.
        """
        from gate.guard.denylist import Denylist
        from gate.store import dismissals
        from gate.store.memory import Memory, Remembered
        from supervisor.engine.recall import remember_confirmed

        with self._steering() as journal:
            if task := _unfinished_task(journal.state, finding):
                if share:
                    raise SupervisorError(f"{task} is a task of this run, and only a finding can be shared.")
                journal.append(Dismissed(finding=task, reason=reason))
                return
            found = _finding(journal.state, finding)
            if share:  # first, so that a file that cannot be written leaves all as it was
                may_quote = not Denylist(journal.state.plan.denylist).covers(found.report.file)
                source = journal.redact(self._repo.read(found.seen_on, found.report.file) or "") if may_quote else ""
                dismissals.share(self._repo, dismissals.Dismissal.of(found.report, source, journal.redact(reason)))
            blob = self._repo.blob_id(found.seen_on, found.report.file)
            entry = Remembered(claim=found.report, verdict="dismissed", why=journal.redact(reason), blob=blob)
            Memory(Store(self._repo).memory).note_finding(entry)
            journal.append(Dismissed(finding=found.id, reason=reason))
            if not journal.state.plan.review:  # a stranger's branch must not shape later nights
                for bug in landed.lost_with_dismissed_fixes(journal.state):
                    remember_confirmed(self._repo, bug, "")  # or the next sweep would point to the dismissed fix

    def verify(self) -> "Verification":
        """Runs the checks and the reproductions again, on the run's commit. The result has `green` and `lines`."""
        from supervisor.standalone.recheck import verify

        return verify(self._repo, self.name)

    def harvest(
        self,
        only: str | Sequence[str] | None = None,
        split: bool = False,
        deliver: bool = False,
        *,
        min_severity: str | None = None,
        limit: int | None = None,
        progress: Callable[[str], None] | None = None,
    ) -> "Harvest":
        """Takes the run's work, as `supervisor harvest` does with the flags of the same names.

        `progress` is called with a line of text at each slow step.
        """
        from supervisor.engine.rebuilding import silently
        from supervisor.standalone.harvest import harvest

        require_person()
        return harvest(
            self._repo,
            self.name,
            only=[only] if isinstance(only, str) else only,
            min_severity=min_severity,
            split=split,
            deliver=deliver,
            limit=limit,
            progress=progress or silently,
        )

    @contextmanager
    def _steering(self) -> Iterator[Journal]:
        """Opens the journal for a person's decision. An ended run's stored report is written again afterwards."""
        from supervisor.report import write_all

        require_person()
        with open_journal(self._folder, self._repo) as journal:
            yield journal
            if journal.state.ending:
                write_all(journal, self._repo, self._folder)


def _unfinished_task(state: State, name: str) -> str | None:
    """The id of the listed task with this name, or None if it names no task."""
    task = state.task_list.get(name.upper())
    if task and task.is_done:
        raise SupervisorError(f"{task.id} is already done. To leave it out, name the others to `harvest --only`.")
    return task.id if task else None


def _finding(state: State, name: str) -> Finding:
    known = {finding.id: finding for finding in state.listed_findings}
    if name.upper() not in known:
        kind, names = "finding or task" if state.task_list else "finding", listed([*state.task_list, *known], 50)
        raise SupervisorError(f"{state.plan.name} has no {kind} {name}. It has: {names or 'none'}.")
    return known[name.upper()]


def _to_approve(state: State, inventory: bool) -> list[str]:
    """In words, each thing that `accept` would approve. It is an error if there is none."""
    name, checked = state.plan.name, state.shift.checked.get(state.head)
    approved = [f"the condition {check.id}" for check in state.plan.checks if check.human_required]
    if checked and (objection := approvals.oracle_objection(state, checked)):
        approved.append(f"that {objection}")
    approved += [f"that {path} is not a stale build" for path in (checked.stale_builds if checked else ())]
    shortfall = evidence.shortfall(state)
    if inventory and not shortfall:
        raise SupervisorError(f"{name} is not held up by its test inventory alone. See `supervisor status {name}`.")
    if inventory:
        approved += [f"that {str(problem).removesuffix('.')}" for problem in shortfall]
    if not approved:
        hint = " To approve its test inventory, add --inventory." if shortfall else ""
        raise SupervisorError(f"{name} has no changed oracle file or human-required condition to accept.{hint}")
    return approved
