"""What a live run's workers share."""

from collections.abc import Callable, Sequence
from typing import TypeVar

import anyio
from anyio.to_thread import run_sync

from agents.briefed import BriefedAgents
from agents.extensions import Extensions
from agents.request import AgentFailure, Agents, Answer, Request
from gate.checkout.checkouts import Checkout, Checkouts
from gate.events import AgentFailed, Event, Noticed, Warned, WorkStarted
from gate.git.branch import Branch
from gate.judging.regressions import KeptTests
from gate.rules.agenda import Want
from gate.store.journal import Journal
from gate.task import Gate
from gate.text import clip
from supervisor.engine.recall import Recall
from supervisor.engine.warming import Warming

T = TypeVar("T")

_LONGEST_NOTE = 4000


def _import_adapter() -> Callable[[Journal, Checkouts], Agents]:
    from agents.sdk.agents import SdkAgents

    return SdkAgents


class Run:
    def __init__(self, journal: Journal, checkouts: Checkouts, wants: Sequence[Want] = ()) -> None:
        self.journal, self.checkouts, self.repo = journal, checkouts, checkouts.repo
        self.state = journal.state
        self.gate = Gate(journal, wants)
        self.branch = Branch(self.repo, self.state.plan.name)
        self.warming = Warming()
        self.recall = Recall(self.repo, self.state)
        self.seeking_leads = anyio.Lock()
        self.kept_tests = KeptTests(checkouts)
        self.ignored_work: dict[str, set[str]] = {}  # by item, the new files in its workspace that git ignores
        self._extensions = Extensions()
        self._agents: Agents | None = None

    def extend(self, extensions: Extensions) -> None:
        """Takes the user's hooks, servers and functions. Call it before any work begins."""
        self._extensions, self.checkouts.functions = extensions, extensions.checks
        self.checkouts.server_secrets = set(extensions.secrets())
        for redactor in (self.journal.redact, self.checkouts.redact):
            redactor.learn(self.checkouts.server_secrets)

    async def load_agents(self) -> Agents:
        """The agents, made on first use. The SDK takes seconds to import, so that happens in a thread."""
        if self._agents is None:
            adapter = await run_sync(_import_adapter)
            if self._agents is None:  # another worker may have been waiting for the same import
                self._agents = BriefedAgents(adapter(self.journal, self.checkouts), self.state, self._extensions)
        return self._agents

    async def ask(
        self,
        request: Request,
        checkout: Checkout,
        work: WorkStarted,
        read: Callable[[Answer], T],
        if_refused: Callable[[str], Event] | None = None,
        finding: str | None = None,
    ) -> T | None:
        """The agent's reply as `read` parses it, or None once its failure is on record.

        A failure counts against the role, and too many end the run. With `finding`, it counts against that finding
        instead. With `if_refused`, the service's refusal becomes that event, which gives up this piece of work alone.
        """
        agents = await self.load_agents()
        try:
            return read(await agents.ask(request, checkout, work))
        except AgentFailure as failure:
            if failure.refused and if_refused:
                self.journal.append(if_refused(str(failure)))
            else:
                self.journal.append(
                    AgentFailed(
                        role=request.role,
                        why=str(failure),
                        credentials=failure.credentials,
                        finding=finding,
                        refused_on=work.commit if failure.refused else None,
                    )
                )
            return None

    async def move_head(self, commit: str, event: Event | None = None, adopted: str | None = None) -> None:
        """Records the event that makes `commit` the head, and brings the branch along. An L1 run has no branch."""
        if not self.state.plan.mode.has_maker:
            if event:
                self.journal.append(event)
            return
        with anyio.CancelScope(shield=True):
            expected = await run_sync(self.branch.reserve, commit, adopted or self.state.head)
            if event:
                self.journal.append(event)
            self.warn(await run_sync(self.branch.advance, commit, expected), "branch")

    async def move_head_if(self, is_due: Callable[[], bool], commit: str, events: Sequence[Event]) -> bool:
        """Like `move_head`, but records all the events or none, and only if they are still due at that moment."""
        with anyio.CancelScope(shield=True):
            expected = await run_sync(self.branch.reserve, commit, self.state.head)
            while (moves := is_due()) and not self.journal.append_all_if_unchanged(events):
                self.journal.catch_up()
            self.warn(await run_sync(self.branch.advance, self.state.head, expected), "branch")
        return moves

    def note(self, role: str, about: str, noticed: str) -> None:
        """Keeps what an agent says that it noticed and left alone."""
        if noticed.strip():
            self.journal.append(Noticed(role=role, about=about, text=clip(noticed.strip(), _LONGEST_NOTE)))

    def warn(self, text: str | None, topic: str = "") -> None:
        """Records a warning once. A later one on the same topic replaces it, and one with no text withdraws it."""
        text = text or ""
        if self.state.cautions.get(topic or text, "") != text:
            self.journal.append(Warned(text=text, topic=topic))
