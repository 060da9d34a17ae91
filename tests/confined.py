"""One checkout of the test's project, for running commands in it as the gate does, with no run around it."""

import shutil
import sys
from unittest import mock

import anyio
from story import plan

from gate.checkout.checkouts import Checkouts
from gate.git.repo import Repo
from gate.store.home import Store

_NO_OVERLAYS = """#!/bin/sh
for word; do [ "$word" != --overlay-src ] || {{ echo "bwrap: Unknown option $word" >&2; exit 1; }}; done
exec {bwrap} "$@"
"""


def use_bubblewrap_without_overlays(project):
    """As Ubuntu 22.04 and 24.04 have it."""
    project.program("bwrap", _NO_OVERLAYS.format(bwrap=shutil.which("bwrap")))


def empty_virtualenv(project, folder):
    """Returns its site-packages."""
    project.sh(sys.executable, "-m", "venv", "--without-pip", str(folder))
    return next(folder.glob("lib/*/site-packages"))


class Confined:
    def __init__(self, project, **settings):
        self._project = project
        head = project.git("rev-parse", "HEAD")
        planned = plan(**{"repo": str(project.root), "base": head, "sandbox": "required"} | settings)
        with self._environment():
            repo = Repo.find(project.root)
            self.checkouts = Checkouts(planned, repo, Store(repo).folder(planned.name))
        self.checkout = self.checkouts.get("checks", "gate")
        self.sync(head)

    def sync(self, commit):
        with self._environment():
            anyio.run(self.checkout.sync, commit)

    def attempt(self, command):
        """Its exit code and its output."""
        with self._environment():
            anyio.run(self.checkout.provision)
            code, output = anyio.run(self.checkout.run, command, 60)
        return code, output.text().strip()

    def output(self, command):
        code, text = self.attempt(command)
        assert code == 0, text
        return text

    def _environment(self):
        return mock.patch.dict("os.environ", self._project.env, clear=True)
