"""One request to the real adapter, with no run around it. It starts one binary, where a whole run starts five."""

import json
from functools import partial

import anyio

from agents.request import EDIT, Request, Thread
from gate.events import Created, Started
from gate.git.repo import Repo
from gate.records import WorkKind
from gate.store.journal import Journal
from supervisor.engine.run import Run
from supervisor.planning import config, extending
from supervisor.planning.launch import Order
from supervisor.planning.trust import granted
from supervisor.standalone.recheck import scratch


class OneAgent:
    """Needs the `inside` fixture. Afterwards it has the run's `state` and `events`."""

    def __init__(self, project):
        self.project = project

    def claude_settings(self, **settings):
        (self.project.home / ".claude").mkdir(exist_ok=True)
        (self.project.home / ".claude/settings.json").write_text(json.dumps(settings))

    def ask(self, role, **keywords):
        """Takes the keywords of `Supervisor`."""
        outcome = anyio.run(partial(self._ask, role, keywords))
        if isinstance(outcome, Exception):
            raise outcome
        return outcome

    def count(self, kind):
        return sum(event.kind == kind for event in self.events)

    def files_holding(self, text):
        """Among all that the run wrote."""
        return [name for name, content in self._stored.items() if text in content]

    async def _ask(self, role, keywords):
        settings, extensions = extending.separate({"goal": "anything", "checks": ["true"]} | keywords)
        repo = Repo.find(self.project.root)
        plan = Order(repo.root, "job", config.layer(settings, "the test"), consent=granted).plan(repo)
        thread = Thread(None, "Go on.", lambda _: None) if role == "maker" else None
        request = Request(role, "test", "You are under test.", "Begin.", EDIT, thread=thread)
        async with scratch(plan, repo) as checkouts:
            with Journal.create(checkouts.folder.journal, Created(plan=plan), checkouts.redact) as journal:
                journal.append(Started())
                run, checkout = Run(journal, checkouts), checkouts.get(role)
                run.extend(extending.for_run(plan, extensions, config.from_files(repo.root)))
                await checkout.sync(plan.base)
                try:
                    with run.gate.working(
                        next(step for step in WorkKind if step.role == role), plan.base, "test"
                    ) as work:
                        return await (await run.load_agents()).ask(request, checkout, work)
                except Exception as error:  # returned, since a task group would wrap it
                    return error
                finally:
                    self.state, self.events = journal.state, list(journal.events())
                    files = (path for path in checkouts.folder.path.rglob("*") if path.is_file())
                    self._stored = {path.name: path.read_text(errors="replace") for path in files}
