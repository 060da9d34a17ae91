"""Reads what a pull request asks for, its failed checks and its open review threads, and answers the threads."""

import json
import re
from collections.abc import AsyncIterator
from dataclasses import dataclass, field
from typing import Any, TypeVar
from urllib.parse import quote

from pydantic import BaseModel, ConfigDict, TypeAdapter, ValidationError
from pydantic.alias_generators import to_camel

from gate.text import one_line
from supervisor.engine.forge.commands import CommandFailed, DeliveryFailed, ForgeCommands
from supervisor.engine.forge.github import PULL_REQUEST

T = TypeVar("T")

OUR_MARK = "<!-- supervisor:answer -->"  # ends each of our answers, since we write under the user's own login
_ACTIONS_JOB = re.compile(r"/actions/runs/\d+/job/(\d+)")
_STEP_AND_TIME = re.compile(r"^[^\t\n]*\t[^\t\n]*\t\ufeff?(?:\d{4}-\d\d-\d\dT[\d:.]+Z ?)?", re.MULTILINE)
_THREADS = """
query($owner: String!, $name: String!, $number: Int!, $endCursor: String) {
  repository(owner: $owner, name: $name) {
    pullRequest(number: $number) {
      reviewThreads(first: 50, after: $endCursor) {
        pageInfo { hasNextPage endCursor }
        nodes {
          id isResolved path line originalLine
          comments(last: 100) { nodes { id body authorAssociation viewerDidAuthor author { login } } }
        }
      }
    }
  }
}"""
_ANSWER = """
mutation($input: AddPullRequestReviewThreadReplyInput!) {
  addPullRequestReviewThreadReply(input: $input) { comment { id } }
}"""


class _FromGitHub(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel)


class CiCheck(_FromGitHub):
    name: str
    bucket: str
    link: str = ""


class _Author(_FromGitHub):
    login: str


class Comment(_FromGitHub):
    id: str
    body: str
    author: _Author | None = None  # None once the account is deleted
    author_association: str = "NONE"
    viewer_did_author: bool = False

    @property
    def login(self) -> str:
        return self.author.login if self.author else ""

    @property
    def has_our_mark(self) -> bool:
        return self.body.rstrip().splitlines()[-1:] == [OUR_MARK]


class _Comments(_FromGitHub):
    nodes: list[Comment]


class _Thread(_FromGitHub):
    id: str
    is_resolved: bool
    path: str = ""
    line: int | None = None
    original_line: int | None = None  # all that is left once a later commit has changed the line
    comments: _Comments


class _PageInfo(_FromGitHub):
    has_next_page: bool
    end_cursor: str | None = None


class _Threads(_FromGitHub):
    page_info: _PageInfo
    nodes: list[_Thread]


@dataclass(frozen=True)
class OpenThread:
    """An unresolved thread in which the last word is that of someone who can push."""

    id: str
    place: str
    comments: list[Comment]  # theirs, and our earlier answers. What anyone else wrote is left out


@dataclass
class PullRequest:
    commands: ForgeCommands
    url: str
    unheard: set[str] = field(default_factory=set)  # who wrote in an open thread, and cannot push
    _may_push: dict[str, bool] = field(default_factory=dict)  # by login
    thread_ids: set[str] = field(default_factory=set)  # all that `open_threads` has read, resolved ones too

    def __post_init__(self) -> None:
        if (parts := PULL_REQUEST.fullmatch(self.url)) is None:
            raise DeliveryFailed(f"gh listed {one_line(self.url)}, which is not the address of a pull request.")
        self._host, self._repository, self.number = parts["host"], parts["repository"], int(parts["number"])

    async def failed_checks(self) -> list[CiCheck]:
        try:
            printed = await self._gh("pr", "checks", str(self.number), "--json", "name,bucket,link")
        except CommandFailed as failure:
            if "no checks reported" in failure.said:
                return []
            if "unknown flag" in failure.said:
                raise DeliveryFailed("This gh is too old to list checks as JSON. Install gh 2.50 or later.") from None
            raise
        return [check for check in _read(list[CiCheck], printed) if check.bucket == "fail"]

    async def log_of(self, check: CiCheck) -> str | None:
        """The output of its failed steps: empty if there is none to be had, and None if there will be later."""
        job = _ACTIONS_JOB.search(check.link)
        if job is None:
            return ""
        try:
            return _STEP_AND_TIME.sub("", await self._gh("run", "view", "--job", job[1], "--log-failed"))
        except CommandFailed as failure:
            if "still in progress" in failure.said:
                return None
            if any(sign in failure.said for sign in ("not found", "HTTP 404", "HTTP 410")):  # logs expire
                return ""
            raise

    async def open_threads(self) -> list[OpenThread]:
        found = []
        async for thread in self._threads():
            self.thread_ids.add(thread.id)
            if thread.is_resolved:
                continue
            heard = [comment for comment in thread.comments.nodes if await self._is_heard(comment)]
            if heard and not heard[-1].has_our_mark:
                line = thread.line or thread.original_line
                found.append(OpenThread(thread.id, f"{thread.path}:{line}" if line else thread.path, heard))
        return found

    async def answer(self, thread: str, text: str) -> None:
        await self._graphql(_ANSWER, input={"pullRequestReviewThreadId": thread, "body": f"{text}\n\n{OUR_MARK}"})

    async def _threads(self) -> AsyncIterator[_Thread]:
        owner, name = self._repository.split("/")
        cursor = None
        while True:
            data = await self._graphql(_THREADS, owner=owner, name=name, number=self.number, endCursor=cursor)
            pull = (data.get("repository") or {}).get("pullRequest") or {}
            page = _read(_Threads, json.dumps(pull.get("reviewThreads")))
            for thread in page.nodes:
                yield thread
            if not page.page_info.has_next_page or page.page_info.end_cursor in (None, cursor):
                return
            cursor = page.page_info.end_cursor

    async def _is_heard(self, comment: Comment) -> bool:
        """Whether the comment is ours, or by someone who can push.

        GitHub is asked, since a member of the organization or a collaborator may be allowed only to read.
        """
        if comment.author_association == "OWNER" or (comment.viewer_did_author and comment.has_our_mark):
            return True
        if comment.login not in self._may_push:
            self._may_push[comment.login] = bool(comment.login) and await self._can_push(comment.login)
        if not self._may_push[comment.login]:
            self.unheard.add(comment.login or "a deleted account")
        return self._may_push[comment.login]

    async def _can_push(self, login: str) -> bool:
        try:
            printed = await self._api(f"repos/{self._repository}/collaborators/{quote(login, safe='')}/permission")
        except CommandFailed as failure:
            if "HTTP 404" in failure.said:  # a bot
                return False
            raise DeliveryFailed(f"GitHub would not say whether {one_line(login)} can push. {failure}") from None
        return _read(dict[str, Any], printed).get("permission") in ("admin", "maintain", "write")

    async def _graphql(self, query: str, **variables: object) -> dict[str, Any]:
        request = json.dumps({"query": query, "variables": variables})
        return _read(dict[str, Any], await self._api("graphql", "--input", "-", stdin=request)).get("data") or {}

    async def _api(self, *words: str, stdin: str = "") -> str:
        return (await self.commands.run("gh", "api", *words, "--hostname", self._host, stdin=stdin)).out

    async def _gh(self, *words: str) -> str:
        return (await self.commands.run("gh", *words, "--repo", f"{self._host}/{self._repository}")).out


def _read(shape: type[T], printed: str) -> T:
    try:
        return TypeAdapter(shape).validate_json(printed)
    except ValidationError:
        raise DeliveryFailed(f"gh gave an answer that is not understood: {one_line(printed, 200)}") from None
