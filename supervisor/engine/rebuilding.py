"""Builds a commit from some pieces of a run's work, and checks it."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace

import anyio
from anyio.to_thread import run_sync

from gate.checkout.checkouts import Checkouts
from gate.git.folding import Copy
from gate.git.log import read_commits
from gate.git.repo import Repo
from gate.rules import landed
from gate.rules.state import State
from gate.text import listed
from supervisor.engine.pieces import Pieces, Work
from supervisor.engine.recheck import Verification, recheck

Progress = Callable[[str], None]  # gets a line for a person at each slow step


def silently(line: str) -> None:
    """The `Progress` that shows nothing."""


class Rebuilder:
    """Each set of pieces is built and checked once, however many tasks ask for it at the same time."""

    def __init__(self, checkouts: Checkouts, state: State, work: Work, progress: Progress = silently) -> None:
        self._checkouts, self._state, self._work, self._progress = checkouts, state, work, progress
        self._verified: dict[Pieces, Verification] = {}
        self._turns: dict[Pieces, anyio.Lock] = defaultdict(anyio.Lock)

    async def is_green(self, pieces: Pieces) -> bool:
        return await self._work.applies(pieces) and (await self.verify(pieces)).green

    async def verify(self, pieces: Pieces) -> Verification:
        """Copies the pieces onto the base, and runs the checks and their bugs' reproductions there."""
        async with self._turns[pieces]:
            if pieces not in self._verified:
                self._verified[pieces] = await self._verify(pieces)
        return self._verified[pieces]

    async def _verify(self, pieces: Pieces) -> Verification:
        state, work = self._state, self._work
        names = listed(work.items(pieces) or work.in_order(pieces), 5)
        self._progress(f"Checking {names}…")
        copy = await run_sync(work.copy, pieces)
        findings = [bug for fix in landed.fixes(state) if fix.id in pieces for bug in landed.mended_by(state, fix)]
        verification = await recheck(self._checkouts, state, copy.tip, findings)
        self._progress(f"Checked {names}: {'green' if verification.green else 'red'}.")
        return replace(verification, lines=(*verification.lines, *_notes(copy)))


def _notes(copy: Copy) -> list[str]:
    why = "it also builds on a commit that came after its fix"
    return [f'note: the repair "{repair.subject}" stays a commit of its own: {why}' for repair in copy.unfolded]


def unless_built_before(repo: Repo, base: str, commit: str, earlier: str | None) -> str:
    """`commit`, or `earlier` if that has the same files and messages, so that a second build changes nothing."""
    return earlier if earlier and _content(repo, base, earlier) == _content(repo, base, commit) else commit


def _content(repo: Repo, base: str, tip: str) -> list[tuple[str, str]] | None:
    if not repo.is_ancestor(base, tip):
        return None
    return [(commit.tree, commit.message) for commit in read_commits(repo, f"{base}..{tip}")]
