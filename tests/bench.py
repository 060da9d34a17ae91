"""Runs checks and reproductions on a project's last commit as the gate does, with no run and no model around them."""

import os
from unittest import mock

import anyio

from gate.git.repo import Repo
from gate.judging import proofs
from gate.judging.runner import run_once
from gate.plan import Check, Plan
from gate.records import Reproduction
from supervisor.standalone.recheck import scratch


def with_checkouts(project, command, work, **settings):
    """Awaits `work(checkouts, commit)`."""

    async def main():
        commit = project.git("rev-parse", "HEAD")
        checks = settings.pop("checks", (Check(id="tests", cmd=command),))
        plan = Plan(name="bench", repo=str(project.root), base=commit, goal="test", checks=checks, **settings)
        async with scratch(plan, Repo.find(project.root)) as checkouts:
            return await work(checkouts, commit)

    with mock.patch.dict(os.environ, project.env, clear=True):
        return anyio.run(main)


def run(project, command, only=(), **settings):
    async def work(checkouts, commit):
        checkout = checkouts.get("checks", "gate")
        await checkout.sync(commit)
        await checkout.provision()
        return await run_once(checkout, checkouts.plan.checks[0], only=only)

    result = with_checkouts(project, command, work, **settings)
    print(result.excerpt)
    return result


def past_failures(project, command):
    """Runs the command as a run with known failures does, and asserts that the step after it had its turn."""
    result = run(project, f"{command} && echo went-on-$((1 + 1))", known_failures=True)
    assert "went-on-2" in result.excerpt
    assert (result.code, result.only_tests_failed) == (1, True)
    return result.inventory


def trial(project, command, path, content):
    """How one run of this reproduction is judged: "failed", "passed", or the reason why it proves nothing."""
    repro = Reproduction(path=path, content=content, command=command)
    seen = with_checkouts(project, command, lambda checkouts, commit: proofs.trial(checkouts, commit, repro))
    print(seen.excerpt)
    return seen.why if seen.result == "invalid" else seen.result
