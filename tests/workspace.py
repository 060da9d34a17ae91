"""A maker's workspace on a real repository, with no sandbox and no run around it."""

import anyio
from story import plan

from gate.checkout.checkouts import Checkouts
from gate.git.repo import Repo
from gate.store.home import Store


class Workspace:
    def __init__(self, project):
        self.project, self.repo = project, Repo.find(project.root)
        self.base = project.git("rev-parse", "HEAD")
        planned = plan(repo=str(project.root), base=self.base, sandbox="off")
        self.checkout = Checkouts(planned, self.repo, Store(self.repo).folder("job")).get("workspace")
        anyio.run(self.checkout.sync, self.base)
        self.path = self.checkout.path

    def changes_after(self, script):
        self.project.sh("bash", "-ec", f"cd {self.path}; {script}")
        return {c.path: c.new_mode or "gone" for c in self.repo.changes(self.base, self.checkout.record())}
