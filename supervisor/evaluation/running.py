"""Runs one case through the real command line, in a repository and a state folder of its own."""

import json
import os
import signal
import subprocess
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

import anyio

from gate.errors import SupervisorError
from gate.git.command import git
from gate.git.repo import Repo
from gate.plan import Tier
from gate.store.home import RunFolder, Store
from gate.store.journal import Journal
from gate.text import one_line
from supervisor.evaluation.contamination import contamination
from supervisor.evaluation.corpus import Case
from supervisor.evaluation.grading import SUITE, grade
from supervisor.evaluation.scoring import Attempt
from supervisor.imports import own_command
from supervisor.views.summary import EXIT_CODES, Summary, read_summary

_TIME_LIMIT = "1h"
_NAME = "job"  # agents can see it, so it says nothing of the case's kind

Environment = Callable[[Path], Mapping[str, str]]  # given a folder that it may use as a home


def users_environment(home: Path) -> dict[str, str]:
    return dict(os.environ)


class CaseRunner:
    def __init__(self, max_budget_usd: float) -> None:
        self.stopped = False
        self._cap = max_budget_usd
        self._process: subprocess.Popen[str] | None = None

    @contextmanager
    def stopping_on_signals(self) -> Iterator[None]:
        before = {name: signal.signal(name, self._stop) for name in (signal.SIGINT, signal.SIGTERM)}
        try:
            yield
        finally:
            for name, handler in before.items():
                signal.signal(name, handler)

    def _stop(self, *_: object) -> None:
        self.stopped = True
        if self._process:
            self._process.terminate()  # a run halts on this, and ends its agents

    def attempt(self, case: Case, tier: Tier, environment: Environment) -> Attempt:
        with tempfile.TemporaryDirectory(prefix="supervisor-") as made:
            folder = Path(made).resolve()
            (home := folder / "home").mkdir()
            with only_variables({**environment(home), "SUPERVISOR_HOME": str(folder / "state")}):
                attempt = self._attempt(case, tier, _repository(case, folder / case.name))
        return replace(attempt, error="stopped before it was scored") if self.stopped else attempt

    def _attempt(self, case: Case, tier: Tier, repo: Repo) -> Attempt:
        folder = Store(repo).folder(_NAME)
        try:
            summary = Summary.model_validate_json(self._supervisor(repo, *self._arguments(case, tier)))
            if summary.reason == "credentials":
                return Attempt(summary, error=summary.detail)
            record = map(json.loads, self._supervisor(repo, "why", _NAME, "--json").splitlines())
            with Journal(folder.journal) as journal:
                plan = journal.state.plan
            return Attempt(summary, anyio.run(grade, case, plan, _clone(repo), summary), contamination(record))
        except Exception as error:  # whatever it was, the scores already paid for must still be printed
            return Attempt(_left_behind(folder), error=one_line(str(error) or repr(error), 500))

    def _arguments(self, case: Case, tier: Tier) -> list[str]:
        start = ["run", "--goal", case.goal] if case.goal else ["sweep", "--sweep", "until-dry", "--fresh"]
        limits = ["--max-budget-usd", str(self._cap), "--budget", _TIME_LIMIT]
        return [*start, _NAME, "--check", SUITE, "--tier", tier, *limits, "--json"]

    def _supervisor(self, repo: Repo, *arguments: str) -> str:
        pipe, command = subprocess.PIPE, own_command(*arguments)
        with subprocess.Popen(
            command, cwd=repo.root, stdin=subprocess.DEVNULL, stdout=pipe, stderr=pipe, text=True, errors="replace"
        ) as process:
            self._process = process
            if self.stopped:  # the signal came while there was no process to pass it to
                process.terminate()
            output, progress = process.communicate()
        if process.returncode not in EXIT_CODES.values():
            last = progress.strip().rpartition("\n")[2]
            raise SupervisorError(f"`supervisor {arguments[0]}` exited {process.returncode}: {last}")
        return output


def _repository(case: Case, root: Path) -> Repo:
    case.write(root)
    git(root, "init", "-q", "-b", "main")
    git(root, "add", "--force", ".")  # whatever the user's global ignore file says
    git(root, "commit", "-qm", f"Add {case.name}")
    return Repo.find(root)


def _clone(repo: Repo) -> Repo:
    """A clone to grade in. Grading stores hidden tests as git objects, which must stay out of the run's repository."""
    git(repo.root.parent, "clone", "-q", repo.root.name, "graded")
    return Repo.find(repo.root.with_name("graded"))


def _left_behind(folder: RunFolder) -> Summary | None:
    """The summary of a run that failed, if its journal can be read. Such a run is billed too."""
    with suppress(Exception):
        return read_summary(folder) if folder.journal.exists() else None
    return None


@contextmanager
def only_variables(variables: Mapping[str, str]) -> Iterator[None]:
    """Replaces this process's variables for a while, so that work done here sees the same ones as a run."""
    before = dict(os.environ)
    os.environ.clear()
    os.environ.update(variables)
    try:
        yield
    finally:
        os.environ.clear()
        os.environ.update(before)
