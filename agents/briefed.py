"""Adds to every request what holds for the whole run: the repository's instructions, and the user's additions."""

from dataclasses import replace

import anyio
from anyio.to_thread import run_sync

from agents import briefing
from agents.briefing import compose, section
from agents.extensions import Extensions
from agents.instructions import Instructions, read_instructions, render
from agents.request import Agents, Answer, Request
from gate.checkout.checkouts import Checkout
from gate.events import WorkStarted
from gate.rules.state import State


class BriefedAgents:
    """Wraps an adapter, and adds those parts to each request before it passes the request on.

    What it adds to a system prompt stays the same all run, so the API's cache still serves that prompt.
    """

    def __init__(self, adapter: Agents, state: State, extensions: Extensions) -> None:
        self._adapter, self._state, self._extensions = adapter, state, extensions
        self._instructions: dict[str, Instructions] = {}  # by base, which a rebase moves
        self._reading = anyio.Lock()

    async def ask(self, request: Request, checkout: Checkout, work: WorkStarted) -> Answer:
        if request.is_probe:  # it is to stay tiny
            return await self._adapter.ask(request, checkout, work)
        plan = self._state.plan
        instructions = await self._read_instructions(checkout)
        for_everyone = instructions.governing(["", plan.dir])
        system = compose(
            _repository_section(render(for_everyone)),
            section("instructions_from_the_user", plan.roles[request.role].instructions),
            _second_path(checkout),
            request.system,  # last, since a hunter's ends with the source that is cached
        )
        briefed = replace(
            request,
            system=system,
            instructions=instructions.without(for_everyone),
            user_hooks=self._extensions.hooks,
            servers=self._extensions.servers.get(request.role, {}),
        )
        return await self._adapter.ask(briefed, checkout, work)

    async def _read_instructions(self, checkout: Checkout) -> Instructions:
        base, shared = self._state.base, checkout.shared
        async with self._reading:
            if base not in self._instructions:
                self._instructions[base] = await run_sync(read_instructions, shared.repo, base, shared.denylist.covers)
        return self._instructions[base]


def _repository_section(text: str) -> str:
    if not text:
        return ""
    return section("repository_instructions", compose(briefing.prompt("repository-instructions"), text))


def _second_path(checkout: Checkout) -> str:
    """Explains why commands show the checkout at the path of the user's repository, where the sandbox does that."""
    root = checkout.shared.repo.root
    return briefing.prompt("second-path").format(root=root) if checkout.cwd.is_relative_to(root) else ""
