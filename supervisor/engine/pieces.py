"""A run's commits as pieces that can be taken or left, and the search for the pieces that one needs."""

from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass

from anyio.to_thread import run_sync

from gate.git import log
from gate.git.folding import Copy, copy_folded
from gate.git.replaying import Conflict, picked_trees
from gate.git.repo import Repo
from gate.rules import landed
from gate.rules.state import State
from gate.text import listed

Pieces = frozenset[str]  # the names of some pieces
Works = Callable[[Pieces], Awaitable[bool]]


@dataclass(frozen=True)
class Piece:
    """A fix or a listed task with its repairs, named as in F1 or T1; or any other commit, named by its id."""

    name: str
    commits: tuple[log.Commit, ...]
    is_item: bool  # a fix or a task, which a person can ask for by name

    def __str__(self) -> str:
        return self.name if self.is_item else f'commit {self.name[:12]} ("{self.commits[0].subject}")'


class Work:
    """The run's commits up to `tip`, as pieces."""

    def __init__(self, repo: Repo, state: State, tip: str) -> None:
        self._repo, self._base = repo, state.start
        self._commits = log.read_commits(repo, "--no-merges", f"{state.start}..{tip}")
        dismissed = landed.dismissed_fixes(state)
        items = {fix.id: fix.green.commit for fix in (*landed.fixes(state), *dismissed) if fix.green}
        items |= {task.id: task.commit for task in landed.tasks(state) if task.commit}
        by_name: dict[str, list[log.Commit]] = {}
        for commit in self._commits:
            for name in _items_of(commit, [state.plan.name, *state.earlier_names], items) or [commit.id]:
                by_name.setdefault(name, []).append(commit)
        self.pieces = {name: Piece(name, tuple(commits), name in items) for name, commits in by_name.items()}
        self.dismissed = frozenset(fix.id for fix in dismissed if fix.id in self.pieces)
        self.available = [name for name in self.pieces if name not in self.dismissed]  # in the branch's order
        self._applies: dict[Pieces, bool] = {}

    def in_order(self, names: Iterable[str]) -> list[Piece]:
        wanted = set(names)
        return [piece for name, piece in self.pieces.items() if name in wanted]

    def items(self, names: Iterable[str]) -> list[str]:
        return [piece.name for piece in self.in_order(names) if piece.is_item]

    def commits(self, names: Pieces) -> list[log.Commit]:
        """The commits of these pieces, in the branch's order. One that repairs two fixes is listed once."""
        wanted = {commit.id for name in names for commit in self.pieces[name].commits}
        return [commit for commit in self._commits if commit.id in wanted]

    def sharing_a_repair(self, name: str) -> Pieces:
        """This piece, and the available ones with which it has a commit in common."""
        own = self.pieces[name].commits
        return frozenset(other for other in self.available if any(each in own for each in self.pieces[other].commits))

    def repairs(self, names: Pieces) -> dict[str, str]:
        """Maps each repair among these pieces to the commit of the fix that it repairs; of several, the latest."""
        found = {repair.id: piece.commits[0].id for piece in self.in_order(names) for repair in piece.commits[1:]}
        return {repair: fix for repair, fix in found.items() if fix not in found}

    def copy(self, names: Pieces) -> Copy:
        """These pieces alone on the base, with one commit for each fix. Raises `Conflict`."""
        return copy_folded(self._repo, self.commits(names), self.repairs(names), self._base)

    async def applies(self, names: Pieces) -> bool:
        """Whether these pieces can be copied onto the base with no conflict."""
        if names not in self._applies:
            try:
                await run_sync(picked_trees, self._repo, [commit.id for commit in self.commits(names)], self._base)
                self._applies[names] = True
            except Conflict:
                self._applies[names] = False
        return self._applies[names]

    async def why_it_cannot_apply(self, name: str) -> str | None:
        """Why the piece cannot be copied onto the base, or None if it can, alone or with other available pieces."""
        wanted = frozenset([name])
        if await with_needs(wanted, self.available, self.applies) is not None:
            return None
        needs = await with_needs(wanted, list(self.pieces), self.applies) or frozenset()
        if dismissed := self.items(needs & self.dismissed):
            return f"{self.pieces[name]} changes the same lines as {listed(dismissed)}, which you dismissed"
        return f"{self.pieces[name]} cannot be copied onto the base, even with all the run's other commits"

    def later_edits(self, names: Pieces) -> list[Piece]:
        """The commits that belong to no fix, are left out, and change these pieces' files again."""
        picked = self.commits(names)
        later = {commit.id for commit in self._commits[self._commits.index(picked[0]) :]}
        others = [piece for piece in self.in_order(later - names) if not piece.is_item]
        paths = {path for commit in picked for path in self._paths(commit)} if others else set()
        return [piece for piece in others if paths & self._paths(piece.commits[0])]

    def _paths(self, commit: log.Commit) -> set[str]:
        return {change.path for parent in commit.parents for change in self._repo.changes(parent, commit.id)}


def _items_of(commit: log.Commit, names: list[str], items: dict[str, str]) -> list[str]:
    """The fix or task that a commit makes, or else those that it repairs. `items` maps each to its commit.

    Another run's trailers name that run's findings, so they do not count.
    """
    made = [name for name, its_commit in items.items() if its_commit == commit.id]
    repaired = []
    if commit.trailers(log.RUN) in ([name] for name in names):
        made += commit.trailers(log.FINDING) + commit.trailers(log.TASK)
        repaired = commit.trailers(log.REPAIRS)
    return [name for name in dict.fromkeys(made or repaired) if name in items]


async def with_needs(wanted: Pieces, everything: list[str], works: Works) -> Pieces | None:
    """`wanted`, and the other pieces without which it does not work. None if it does not work with all of them.

    Each call of `works` can mean a run of the checks, so a needed piece is found by bisection: it is the last of the
    fewest leading pieces with which `wanted` works.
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
