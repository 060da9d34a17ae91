"""The run's refs in the user's repository. Nothing here touches their checkout, index or other refs."""

import threading

from gate.errors import SupervisorError
from gate.git.command import GitError, as_lines
from gate.git.repo import Repo


class Branch:
    def __init__(self, repo: Repo, name: str) -> None:
        self.repo, self.name = repo, f"supervisor/{name}"
        self.ref = f"refs/heads/{self.name}"
        self.private = f"refs/supervisor/{name}"
        self._ahead = f"{self.private}/head"  # exists only while the branch could not be moved to the head
        self._writing = threading.Lock()  # git gives up on a ref if another git holds `packed-refs` for a second

    @property
    def tip(self) -> str | None:
        return self.repo.resolve(self.ref)

    @property
    def checked_out(self) -> bool:
        """Whether any worktree has the branch checked out, or is rebasing it, which git shows as detached."""
        common = self.repo.common_dir
        rebases = (*common.glob("rebase-*/head-name"), *common.glob("worktrees/*/rebase-*/head-name"))
        if any(file.read_text(errors="replace").strip() == self.ref for file in rebases):
            return True
        return f"branch {self.ref}" in self.repo.text("worktree", "list", "--porcelain").split("\n")

    def require_free(self) -> None:
        taken = self.repo.refs(self.ref) or self.repo.refs(self.private)
        if taken or "refs/heads/supervisor" in self.repo.refs("refs/heads/supervisor"):
            ref = next(iter(taken), "refs/heads/supervisor").removeprefix("refs/heads/")
            raise SupervisorError(f"{ref} already exists, and is in the way of {self.name}. Rename it, or the run.")

    @property
    def behind(self) -> bool:
        """Whether the run's head waits on a private ref, because the branch could not be moved to it."""
        return self.repo.resolve(self._ahead) is not None

    def reserve(self, commit: str, head: str) -> str | None:
        """Begins to move the branch from the run's `head` to `commit`. Returns the tip that `advance` should expect.

        The commit is put on a private ref, then the caller writes the journal, and then `advance` moves the branch.
        After a kill in between, that ref shows that the branch merely lags, and that no person has reset it.
        """
        tip = self.tip
        ours = tip in (None, head, commit) or (self.behind and self.repo.is_ancestor(tip or head, head))
        self.keep("head", commit)
        return tip if ours else head

    def advance(self, commit: str, expected: str | None) -> str | None:
        """Moves the branch to `commit` if it is still at `expected`.

        If the branch must stay where it is, the commit stays on the private ref, and a warning is returned.
        """
        why = "it is checked out" if commit != expected and self.checked_out else None
        if why is None:
            try:
                self.repo.raw("update-ref", "-m", "supervisor", self.ref, commit, expected or "")
            except GitError as error:
                why = "someone else moved it" if self.tip != expected else str(error)
        if why:
            return f"{self.name} was left where it is, since {why}. The work is on {self._ahead}; a resume catches up."
        self.drop(self._ahead)
        self.drop_pins(kept_by=commit)
        return None

    def keep(self, name: str, commit: str) -> str:
        """Puts a private ref on the commit, and returns that ref."""
        with self._writing:
            self.repo.raw("update-ref", ref := f"{self.private}/{name}", commit)
        return ref

    def drop(self, *refs: str) -> None:
        with self._writing:
            self.repo.raw("update-ref", "--stdin", stdin=as_lines(f"delete {ref}" for ref in set(refs)))

    def pin(self, commit: str) -> None:
        """Keeps a commit that the run works from, which an amend and a `git gc` would otherwise take away."""
        self.keep(f"pinned/{commit[:12]}", commit)

    @property
    def pins(self) -> dict[str, str]:
        return self.repo.refs(f"{self.private}/pinned")

    def drop_landed_attempts(self, head: str) -> None:
        """Drops the refs of attempts that the head holds. A run that is killed just after a landing leaves them."""
        for ref, commit in self.repo.refs(f"{self.private}/attempts").items():
            if self.repo.is_ancestor(commit, head):
                self.drop(ref)

    def drop_pins(self, kept_by: str | None = None) -> None:
        """Drops every pin, or with `kept_by` only the pins on that commit and its ancestors."""
        for ref, commit in self.pins.items():
            if kept_by is None or self.repo.is_ancestor(commit, kept_by):
                self.drop(ref)


def require_commit(repo: Repo, commit: str) -> None:
    if repo.resolve(commit) is None:
        raise SupervisorError(f"The run's commit {commit[:12]} is gone from this repository. Start a new run.")
