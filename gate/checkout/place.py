"""Where one checkout keeps its files."""

from pathlib import Path
from typing import Literal

from gate.checkout.shared import Shared
from gate.git.worktree import Worktree
from gate.records import digest

Use = Literal["gate", "agent"]


class Place:
    """One checkout's folders. All but a short `tmp` lie in its slot, which is named after it."""

    def __init__(self, shared: Shared, name: str, use: Use) -> None:
        self.shared, self.name, self.use = shared, name, use
        self.slot = shared.folder.work / name
        self.path = self.slot / "tree"  # the commit's files
        self.tmp = shared.short_tmp / name if shared.short_tmp else self.slot / "tmp"  # emptied for each commit
        self.stand_ins = self.slot / "stand-ins"  # for the home folder and toolchains, where nothing can be mounted
        self.cache = self.slot / "cache"  # downloads and compiled code, kept from one commit to the next
        self.exchange = self.slot / "exchange"  # what we hand to a command, and the reports that it hands back
        self.shell_prefix = self.slot / "shell"  # the script through which an agent's commands run
        self.files = Worktree(shared.repo, self.path, self.slot / "index")
        self.marker = f"{shared.token}/{name}"

    @property
    def is_makers(self) -> bool:
        return self.name.partition("-")[0] == "workspace"

    @property
    def slot_name(self) -> str:
        """SUPERVISOR_SLOT: stable over a resume, different for each checkout and run, and fit to name a database."""
        plan = self.shared.plan
        return f"{self.name.replace('-', '_')}_{digest(plan.repo, plan.name)[:4]}"

    @property
    def cwd(self) -> Path:
        """Where commands see the tree: if it can be mounted, at the user's path, where editable installs point."""
        return self.shared.repo.root if self.shared.sandbox.mounts else self.path

    @property
    def roots(self) -> list[str]:
        return [str(self.path), str(self.shared.repo.root)]
