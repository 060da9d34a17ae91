"""The user's own checkout and environment, with no sandbox. Only `supervisor check` runs anything there."""

import os

from gate.checkout.checkouts import Checkout, Checkouts
from gate.checkout.process import Output, execute
from gate.files import private_folder
from gate.sandbox import MARKER
from gate.sandbox.reaper import kill_marked


class OwnShell(Checkout):
    """It can run a check and read its report. It is never synced or provisioned: the files are the user's."""

    def __init__(self, shared: Checkouts) -> None:
        super().__init__(shared, "own-shell", "gate")
        self.path, self.tree = shared.repo.root, shared.repo.tree_of("HEAD")
        for folder in (self.tmp, self.exchange):
            private_folder(folder)

    async def sync(self, commit: str, tree: str | None = None) -> None:
        raise AssertionError("the user's checkout is never reset")

    async def run(
        self,
        command: str,
        timeout: float,
        variables: dict[str, str] | None = None,
        expected: str | None = None,
        setup: bool = False,
        at_root: bool = False,
    ) -> tuple[int | None, Output]:
        folder = str(self.path / self.shared.plan.dir)
        argv = ["bash", "-c", 'cd -- "$0" && bash -c "$1"; exit', folder, command]
        env = dict(os.environ) | (variables or {}) | {MARKER: self.marker}
        if virtualenv := self.shared.virtualenvs.project:  # as the gate does, even if the user has not activated it
            env["PATH"] = os.pathsep.join([str(virtualenv / "bin"), *os.get_exec_path()])
        output = Output(self.slot / "output", expected)
        return await execute(argv, env, output, timeout, self.release), output

    def release(self) -> None:
        kill_marked(MARKER, self.marker)
