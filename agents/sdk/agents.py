"""Answers requests, through outages, usage limits, refused logins, silence and crashes."""

import time
import uuid

import anyio
from anyio.to_thread import run_sync

from agents import binary, faults
from agents.calls import ToolCalls
from agents.login import login_for
from agents.meter import Meter
from agents.pacing import Pacing
from agents.repeats import Looping
from agents.request import AgentFailure, Answer, Request, probe
from agents.sdk.process import Conversation, Process, Restart
from agents.sdk.service import Service
from agents.transcript import FILE_BYTES, FOLDER_BYTES, Transcript
from gate.checkout.checkouts import Checkout, Checkouts
from gate.events import WorkStarted
from gate.files import LimitedFolder
from gate.plan import RoleName
from gate.store.journal import Journal

RESTARTS = 3
_RECOVERED = 2 * faults.LONGEST_LOGIN_WAIT  # seconds; a login that fails again within this time counts as still failing


class SdkAgents:
    """The `Agents` of a real run. Each request gets a process of the Claude Code binary, on its role's endpoint."""

    def __init__(self, journal: Journal, checkouts: Checkouts) -> None:
        self._journal, self._pacing = journal, Pacing(journal)
        self._launcher = binary.write_launcher(binary.find_binary(journal.state.plan.claude), checkouts.folder.work)
        self._services: dict[str, Service] = {}  # by endpoint
        self._transcripts = LimitedFolder(checkouts.folder.transcripts, FOLDER_BYTES)

    async def ask(self, request: Request, checkout: Checkout, work: WorkStarted) -> Answer:
        service = self._service_for(request.role)
        path = checkout.shared.folder.transcripts / f"{work.seq:06}-{request.role}.jsonl"
        transcript = Transcript(path, self._journal.redact)
        await run_sync(self._transcripts.make_room, FILE_BYTES)
        try:
            return await _Attempts(service, request, checkout, work, transcript).until_answered()
        except AgentFailure as failure:
            if not failure.credentials:
                raise
            where = f"The {request.role}'s requests go to {service.login.describe()}."
            raise AgentFailure(f"{str(failure).rstrip('.')}. {where}", credentials=True) from None

    def _service_for(self, role: RoleName) -> Service:
        plan = self._journal.state.plan
        endpoint = plan.roles[role].endpoint
        if endpoint not in self._services:
            login = login_for(plan, role)
            roles = tuple(name for name, other in plan.roles.items() if other.endpoint == endpoint)
            meter = Meter(self._journal, login.is_subscription)
            self._services[endpoint] = Service(self._journal, self._launcher, self._pacing, roles, login, meter)
        return self._services[endpoint]


class _Attempts:
    """One request, put to as many processes as it takes. Each `_after` method raises when it is time to give up."""

    def __init__(
        self, service: Service, request: Request, checkout: Checkout, work: WorkStarted, transcript: Transcript
    ) -> None:
        self._service, self._request, self._checkout, self._work = service, request, checkout, work
        self._transcript = transcript
        self._to_resume = request.thread.conversation if request.thread else None
        self._restarts = 0
        self._history_was_dropped = False
        self._login_refusals: list[float] = []  # their times

    async def until_answered(self) -> Answer:
        request, thread = self._request, self._request.thread
        while True:
            conversation = await self._next_conversation()
            calls = ToolCalls(self._service.journal, request, self._checkout, self._work)
            process = Process(self._service, calls, self._checkout, conversation, self._transcript)
            try:
                return await process.converse(thread.follow_up if thread and conversation.resumed else request.prompt)
            except Restart as restart:
                await self._after_crash(restart)
            except faults.Refused as refused:
                await self._after_refusal(refused, conversation, process)
            except faults.LoginRefused as refused:
                await self._after_refused_login(str(refused), process)
            except Looping:
                await run_sync(binary.forget, conversation.id)  # a model that reads its own loop takes it up again
                raise

    async def _next_conversation(self) -> Conversation:
        thread = self._request.thread
        files = await run_sync(binary.conversation_files, self._to_resume) if self._to_resume else []
        if self._to_resume and files:
            conversation = Conversation(self._to_resume, resumed=True)
        else:
            conversation = Conversation(str(uuid.uuid4()), resumed=False)
        if thread:
            thread.on_start(conversation.id)
            self._to_resume = conversation.id
        return conversation

    async def _after_crash(self, restart: Restart) -> None:
        self._transcript.add("restart", str(restart))
        self._restarts += 1
        if self._restarts == RESTARTS:
            raise AgentFailure(str(restart))
        if restart.fresh:
            self._to_resume = None
        await anyio.sleep(self._restarts - 1)

    async def _after_refusal(self, refused: faults.Refused, conversation: Conversation, process: Process) -> None:
        """Gives up, except that a maker first gets one fresh conversation: its history may be what was refused."""
        self._transcript.add("refused", str(refused))
        grew_here = process.stream.answers > 0 and refused.because != "subject"
        if self._request.thread and (conversation.resumed or grew_here) and not self._history_was_dropped:
            self._to_resume, self._history_was_dropped = None, True
            return
        raise AgentFailure(str(refused), refused=await self._is_about_this_request(refused))

    async def _is_about_this_request(self, refused: faults.Refused) -> bool:
        """Whether only this request is refused. A refused lens is left out on later nights too, so this must be sure.

        A gateway that is set up wrongly, or whose budget has run out, answers every request with the same 400.
        """
        service, role = self._service, self._request.role
        if self._request.is_probe:
            return False
        if refused.because == "subject":
            return True
        if refused.because == "size":
            return service.has_worked()
        if not service.has_worked(service.journal.state.plan.roles[role].model):
            return False
        try:
            await _Attempts(service, probe(role), self._checkout, self._work, self._transcript).until_answered()
        except AgentFailure as failure:
            raise AgentFailure(f"Even the smallest request now fails: {failure}", credentials=True) from None
        return True

    async def _after_refused_login(self, words: str, process: Process) -> None:
        """Waits for a retry, if the login has worked. When two binaries refresh it at once, one is briefly refused."""
        why = f"The API refused the credentials: {words}"
        self._transcript.add("restart", why)
        if process.stream.answers and self._login_refusals and time.time() - self._login_refusals[-1] > _RECOVERED:
            self._login_refusals.clear()
        self._login_refusals.append(time.time())
        patience = faults.login_patience(words, self._service.login.can_renew_its_key)
        if not self._service.has_answered or time.time() - self._login_refusals[0] > patience:
            raise AgentFailure(why, credentials=True)
        wait = min(faults.back_off(len(self._login_refusals) - 1), faults.LONGEST_LOGIN_WAIT)
        await self._service.pacing.wait_out(self._request.role, wait, why)
