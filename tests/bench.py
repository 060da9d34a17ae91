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
        checks = (Check(id="tests", cmd=command),)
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


def trial(project, command, path, content):
    """How one run of this reproduction is judged: "failed", "passed", or the reason why it proves nothing."""
    repro = Reproduction(path=path, content=content, command=command)
    seen = with_checkouts(project, command, lambda checkouts, commit: proofs.trial(checkouts, commit, repro))
    print(seen.excerpt)
    return seen.why if seen.result == "invalid" else seen.result
