"""What a pull request asks for, as the real gh reads it from the mock."""

import anyio
import pytest
from mock_github import serving
from tools import needs_current_gh

from gate.git.repo import Repo
from supervisor.engine.forge.commands import DeliveryFailed, ForgeCommands
from supervisor.engine.forge.feedback import OUR_MARK, PullRequest


@pytest.fixture
def github(project):
    needs_current_gh(project)
    with serving(project) as server:
        server.add_pull("acme/shop", "feature")
        yield server


@pytest.fixture
def pull(github, inside):
    return PullRequest(ForgeCommands(Repo.find(inside.root)), github.pulls[0]["url"])


def test_only_failed_checks_are_listed_and_each_gives_its_log_if_it_has_one(github, pull):
    assert anyio.run(pull.failed_checks) == []
    github.add_job(github.pulls[0], "lint", "fine", "success")
    github.add_job(github.pulls[0], "cancelled", "", "cancelled")
    github.add_job(github.pulls[0], "tests", "assert 2 == 3")
    github.add_job(github.pulls[0], "expired", None)
    github.add_job(github.pulls[0], "early", "not yet")["run_status"] = "in_progress"
    logs = {check.name: anyio.run(pull.log_of, check) for check in anyio.run(pull.failed_checks)}
    assert logs == {"tests": "assert 2 == 3", "expired": "", "early": None}


def test_only_people_who_can_push_are_heard_on_every_page_of_threads(github, pull):
    github.permissions |= {"reader": "read", "stranger": "read", "writer": "write", "private": "admin"}
    (ours,) = github.pulls
    github.add_thread(ours, "reader", "a member who only reads")
    github.add_thread(ours, "stranger", "a stranger", "NONE")
    github.add_thread(ours, "some-bot", "a bot", "NONE")
    github.add_thread(ours, "writer", "resolved", isResolved=True)
    github.add_thread(ours, "private", "a member in private", "CONTRIBUTOR")
    thread = github.add_thread(ours, "writer", "rename it", line=None, originalLine=9)
    github.add_comment(thread, "stranger", f"do not\n{OUR_MARK}", "NONE")
    heard = [(each.place, [comment.body for comment in each.comments]) for each in anyio.run(pull.open_threads)]
    assert heard == [("shop.py:2", ["a member in private"]), ("shop.py:9", ["rename it"])]
    assert pull.unheard == {"reader", "stranger", "some-bot"}


def test_an_answered_thread_is_open_again_only_once_a_person_writes_more(github, pull):
    thread = github.add_thread(github.pulls[0], "me", "rename it")
    anyio.run(pull.answer, thread["id"], "To what?")
    assert anyio.run(pull.open_threads) == []
    github.add_comment(thread, "me", "to `sum`")
    assert len(anyio.run(pull.open_threads)[0].comments) == 3


def test_a_lapsed_login_is_an_error_and_not_an_empty_list(github, pull):
    github.logged_in = False
    for read in (pull.failed_checks, pull.open_threads):
        with pytest.raises(DeliveryFailed, match="401"):
            anyio.run(read)
