"""Signs, while a person is there, the commits that a run had to leave unsigned."""

from gate.errors import SupervisorError
from gate.git.command import GitError
from gate.git.log import RUN, is_signed, read_commits
from gate.git.repo import Repo
from gate.text import one_line


class SigningFailed(SupervisorError):
    pass


def unsigned(repo: Repo, base: str, tip: str) -> list[str]:
    """The commits after `base` that a run wrote and that lack a signature which git is set to give."""
    if not repo.committer.must_sign:
        return []
    ours = (commit for commit in read_commits(repo, f"{base}..{tip}") if commit.trailers(RUN))
    return [commit.id for commit in ours if not is_signed(repo, commit.id)]


def sign(repo: Repo, base: str, tip: str) -> dict[str, str]:
    """Rewrites the run's unsigned commits, and all that follow them, with a signature. Returns each one's new id.

    Trees, messages and authors stay as they are, so what was judged is what is signed. No ref is moved.
    """
    due = set(unsigned(repo, base, tip))
    renamed: dict[str, str] = {}
    for commit in read_commits(repo, f"{base}..{tip}"):
        if commit.id not in due and not renamed.keys() & set(commit.parents):
            continue
        parents = [renamed.get(parent, parent) for parent in commit.parents]
        try:
            renamed[commit.id] = repo.committer.commit_signed(commit.tree, parents, commit.message, commit.author)
        except GitError as error:
            raise SigningFailed(
                f"git is set to sign commits, and the signer failed ({one_line(str(error), 300)}). "
                "Unlock or configure your signing key, then run this command again."
            ) from None
    return renamed
