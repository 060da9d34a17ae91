"""Which commits of a run belong together, and which of them need each other."""

from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass

from anyio.to_thread import run_sync

from gate.git import log
from gate.git.branch import Conflict, picked_trees
from gate.git.repo import Repo
from gate.rules.state import State

Pieces = frozenset[str]  # the names of some pieces
Works = Callable[[Pieces], Awaitable[bool]]


@dataclass(frozen=True)
class Piece:
    """A fix with its repairs, named by its finding's id; or any other commit, named by its own."""

    name: str
    commits: tuple[log.Commit, ...]
    is_fix: bool

    def __str__(self) -> str:
        return self.name if self.is_fix else f'commit {self.name[:12]} ("{self.commits[0].subject}")'


class Work:
    """The commits between a run's base and its head, as pieces."""

    def __init__(self, repo: Repo, state: State) -> None:
        self._repo, self._base = repo, state.start
        self._commits = log.read_commits(repo, "--no-merges", f"{state.start}..{state.head}")
        fixed = {f.id: f.commit for f in state.findings.values() if f.landed and f.commit}
        by_name: dict[str, list[log.Commit]] = {}
        for commit in self._commits:
            for name in _findings_of(commit, state.plan.name, fixed) or [commit.id]:
                by_name.setdefault(name, []).append(commit)
        self.pieces = {name: Piece(name, tuple(commits), name in fixed) for name, commits in by_name.items()}

    def in_order(self, names: Iterable[str]) -> list[Piece]:
        wanted = set(names)
        return [piece for name, piece in self.pieces.items() if name in wanted]

    def fixes(self, names: Iterable[str]) -> list[str]:
        return [piece.name for piece in self.in_order(names) if piece.is_fix]

    def commits(self, names: Pieces) -> list[log.Commit]:
        """In the branch's order. A repair of two fixes is there once."""
        wanted = {commit.id for name in names for commit in self.pieces[name].commits}
        return [commit for commit in self._commits if commit.id in wanted]

    def sharing_a_repair(self, name: str) -> Pieces:
        """This piece, and those with which it has a commit in common."""
        own = self.pieces[name].commits
        return frozenset(piece.name for piece in self.pieces.values() if any(each in own for each in piece.commits))

    async def applies(self, names: Pieces) -> bool:
        try:
            await run_sync(picked_trees, self._repo, [commit.id for commit in self.commits(names)], self._base)
        except Conflict:
            return False
        return True

    def later_edits(self, names: Pieces) -> list[Piece]:
        """Commits that are left out although they are no fix of their own, and change these pieces' files again."""
        picked = self.commits(names)
        paths = {path for commit in picked for path in self._paths(commit)}
        later = {commit.id for commit in self._commits[self._commits.index(picked[0]) :]}
        others = (piece for piece in self.in_order(later - names) if not piece.is_fix)
        return [piece for piece in others if paths & self._paths(piece.commits[0])]

    def _paths(self, commit: log.Commit) -> set[str]:
        return {change.path for parent in commit.parents for change in self._repo.changes(parent, commit.id)}


def _findings_of(commit: log.Commit, run: str, fixed: dict[str, str]) -> list[str]:
    """The fixes that a commit makes or repairs. Another run's trailers name that run's findings."""
    named = [finding for finding, its_commit in fixed.items() if its_commit == commit.id]
    if commit.trailers(log.RUN) == [run]:
        named += commit.trailers(log.FINDING) + commit.trailers(log.REPAIRS)
    return [finding for finding in dict.fromkeys(named) if finding in fixed]


async def with_needs(wanted: Pieces, everything: list[str], works: Works) -> Pieces | None:
    """`wanted`, and the other pieces without which it does not work. None if it does not work with all of them.

    A trial can mean a run of the checks. So each needed piece is found by bisection, as the last of the shortest
    run of pieces, from the first, with which `wanted` works.
    """
    chosen = wanted
    while not await works(chosen):
        others = [name for name in everything if name not in chosen]
        if not others or not await works(chosen | set(others)):
            return None
        too_few, enough = 0, len(others)
        while enough - too_few > 1:
            middle = (too_few + enough) // 2
            if await works(chosen | set(others[:middle])):
                enough = middle
            else:
                too_few = middle
        chosen |= {others[enough - 1]}
    for name in everything:  # a piece may have been needed only by another that was tried beside it
        if name in chosen - wanted and await works(chosen - {name}):
            chosen -= {name}
    return chosen
