"""Writes commits as the user's own git would: under their name, and signed where git is set to sign."""

import os
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path

from gate.git.command import AUTHOR, EMAIL, GitError, git, setting
from gate.text import one_line

SIGNER_TIMEOUT = 20.0
# gpg and ssh-keygen would use these to ask for a passphrase, over the dashboard or on a screen that nobody watches.
_NO_PROMPTS = {"GPG_TTY": "", "DISPLAY": "", "WAYLAND_DISPLAY": "", "SSH_ASKPASS_REQUIRE": "never"}


class Committer:
    def __init__(self, root: Path) -> None:
        self._root = root
        self.signer_failure: str | None = None  # why signing failed; once set, it is not tried again

    @cached_property
    def identity(self) -> dict[str, str]:
        """The author and the committer, as git's variables. Each part is looked up in git's own order."""
        fallbacks = {
            "name": setting(self._root, "user.name") or AUTHOR,
            "email": setting(self._root, "user.email") or os.environ.get("EMAIL") or EMAIL,
        }
        found = {}
        for role in ("author", "committer"):
            for part, fallback in fallbacks.items():
                variable = f"GIT_{role}_{part}".upper()
                found[variable] = os.environ.get(variable) or setting(self._root, f"{role}.{part}") or fallback
        return found

    @property
    def knows_the_user(self) -> bool:
        return self.identity["GIT_COMMITTER_EMAIL"] != EMAIL

    @property
    def signoff(self) -> str:
        """The trailer that `git commit --signoff` adds."""
        return f"Signed-off-by: {self.identity['GIT_COMMITTER_NAME']} <{self.identity['GIT_COMMITTER_EMAIL']}>"

    @cached_property
    def must_sign(self) -> bool:
        return setting(self._root, "commit.gpgSign", "bool") == "true"

    def commit(self, tree: str, parents: Sequence[str], message: str, author: Mapping[str, str] | None = None) -> str:
        """Commits with nobody present. If signing fails, the commit is left unsigned, so that no work is lost."""
        env, text = {**self.identity, **(author or {})}, message.encode(errors="replace")
        failure = self.signer_failure
        if self.must_sign and failure is None:
            try:
                signing = _arguments("--gpg-sign", tree, parents)
                return _id(git(self._root, *signing, stdin=text, env=env | _NO_PROMPTS, timeout=SIGNER_TIMEOUT))
            except GitError as error:
                failure = one_line(str(error).removeprefix("git commit-tree failed:"), 300)
        commit = _id(git(self._root, *_arguments("--no-gpg-sign", tree, parents), stdin=text, env=env))
        self.signer_failure = failure  # only now is it clear that the signer, and not the tree, was at fault
        return commit

    def commit_signed(self, tree: str, parents: Sequence[str], message: str, author: Mapping[str, str]) -> str:
        """Commits while a person is there: the signer may ask for a passphrase, and its failure is raised."""
        env, text = {**self.identity, **author}, message.encode(errors="replace")
        return _id(git(self._root, *_arguments("--gpg-sign", tree, parents), stdin=text, env=env, may_prompt=True))


def _arguments(signing: str, tree: str, parents: Sequence[str]) -> list[str]:
    return ["commit-tree", signing, *(word for parent in parents for word in ("-p", parent)), tree]


def _id(output: bytes) -> str:
    return output.decode().strip()
