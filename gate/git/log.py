"""Reads the commits of a range: who wrote them, what they say, and whether they are signed."""

from dataclasses import dataclass

from gate.git.repo import Repo

# The trailers that end each message that a run writes.
RUN, FINDING, TASK, REPAIRS = "Supervisor-Run", "Supervisor-Finding", "Supervisor-Task", "Supervisor-Repairs"

_AUTHOR_VARIABLES = ("GIT_AUTHOR_NAME", "GIT_AUTHOR_EMAIL", "GIT_AUTHOR_DATE")


@dataclass(frozen=True)
class Commit:
    id: str
    tree: str
    parents: tuple[str, ...]
    author: dict[str, str]  # as git's variables, with the date
    message: str

    @property
    def subject(self) -> str:
        return self.message.partition("\n")[0]

    @property
    def body(self) -> str:
        """The paragraphs between the subject and our trailers."""
        paragraphs = self.message.strip().split("\n\n")[1:]
        return "\n\n".join(paragraphs[:-1] if self.trailers(RUN) else paragraphs)

    @property
    def our_trailers(self) -> str:
        """The last paragraph, if a run wrote this commit."""
        return self.message.strip().rpartition("\n\n")[2] if self.trailers(RUN) else ""

    def trailers(self, key: str) -> list[str]:
        """The first word of each trailer with that key. Only the last paragraph counts, as for git."""
        lines = self.message.strip().rpartition("\n\n")[2].split("\n")
        return [words[1] for words in map(str.split, lines) if len(words) > 1 and words[0] == f"{key}:"]


def read_commits(repo: Repo, *revisions: str) -> list[Commit]:
    """The commits that `git log` lists for these arguments, parents first."""
    form = "--format=%H%n%T%n%P%n%an%n%ae%n@%ad%n%B"
    options = ["-z", "--reverse", "--topo-order", "--date=raw", "--no-notes", form]
    found = []
    for record in repo.text("log", *options, *revisions, "--").split("\0")[:-1]:
        commit, tree, parents, *author, message = record.split("\n", 6)
        variables = dict(zip(_AUTHOR_VARIABLES, author, strict=True))
        found.append(Commit(commit, tree, tuple(parents.split()), variables, message))
    return found


def read_commit(repo: Repo, commit: str) -> Commit:
    return read_commits(repo, "-1", commit)[0]


def is_signed(repo: Repo, commit: str) -> bool:
    headers = repo.raw("cat-file", "commit", commit).partition(b"\n\n")[0]
    return b"\ngpgsig" in headers


def recent_subjects(repo: Repo, commit: str, count: int = 15) -> list[str]:
    """The project's latest subjects, without merges and without what earlier runs wrote."""
    theirs = ["--no-merges", "--invert-grep", f"--grep=^{RUN}: "]
    return [each.subject for each in read_commits(repo, f"--max-count={count}", *theirs, commit)]
