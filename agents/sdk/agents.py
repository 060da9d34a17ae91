"""Answers requests, through outages, usage limits, silence and crashes."""

import uuid

import anyio
from anyio.to_thread import run_sync

from agents import binary
from agents.hooks import Hooks
from agents.meter import Meter
from agents.pacing import Pacing
from agents.request import AgentFailure, Answer, Request
from agents.sdk.process import Process, Restart
from agents.transcript import Transcript
from gate.checkout.checkouts import Checkout, Checkouts
from gate.events import WorkStarted
from gate.store.journal import Journal

RESTARTS = 3


class SdkAgents:
    def __init__(self, journal: Journal, checkouts: Checkouts) -> None:
        self.journal, self._meter, self._pacing = journal, Meter(journal), Pacing(journal)
        self._launcher = binary.write_launcher(binary.find_binary(journal.state.plan.claude), checkouts.folder.work)

    async def ask(self, request: Request, checkout: Checkout, work: WorkStarted) -> Answer:
        path = checkout.shared.folder.transcripts / f"{work.seq:06}-{request.role}.jsonl"
        transcript, thread = Transcript(path, self.journal.redact), request.thread
        await run_sync(transcript.make_room)
        conversation = thread.conversation if thread else None
        why = ""
        for attempt in range(RESTARTS):
            resumed = bool(thread and conversation and await run_sync(binary.conversation_files, conversation))
            conversation = conversation if resumed and conversation else str(uuid.uuid4())
            if thread:
                thread.on_start(conversation)
            prompt = thread.follow_up if thread and resumed else request.prompt
            process = Process(
                self._launcher,
                self._meter,
                self._pacing,
                request,
                checkout,
                Hooks(self.journal, checkout, work),
                transcript,
            )
            try:
                return await process.converse(conversation, resumed, prompt)
            except Restart as restart:
                transcript.add("restart", why := str(restart))
                conversation = None if restart.fresh else conversation
                await anyio.sleep(attempt)
        raise AgentFailure(why)
