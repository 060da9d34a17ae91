"""The maker's backlog: one item a pass, one conversation an item."""

from dataclasses import dataclass, field
from typing import Literal

Kind = Literal["seeker", "checks", "verifier", "goal", "task", "finding"]
PRIORITY: tuple[Kind, ...] = ("seeker", "checks", "verifier", "goal", "task", "finding")

FINDING_ATTEMPTS = 3
IDLE_PASSES = 3


@dataclass
class Item:
    id: str
    kind: Kind
    text: str = ""
    rank: int = 0  # among findings, the most severe first
    status: Literal["open", "claimed", "set-aside"] = "open"
    feedback: str = ""  # why the last claim was refused
    conversation: str | None = None
    summary: str = ""
    commit_message: str = ""  # what the maker wrote for its last pass's commit
    passes: int = 0
    idle: int = 0
    failures: int = 0
    draft: str | None = None  # work that is not on the branch
    side_ref: str | None = None

    @property
    def free(self) -> bool:
        """A seeker's hold spends no budget."""
        return self.kind == "seeker"

    def set_aside(self, why: str) -> None:
        self.status, self.feedback = "set-aside", why

    def refuse(self, why: str) -> None:
        """Counts a failure against a finding, and against nothing else."""
        self.failures += 1
        self.status, self.feedback = "open", why
        if self.failures >= FINDING_ATTEMPTS:
            self.set_aside(why)

    def restart(self) -> None:
        self.status, self.conversation, self.draft, self.side_ref = "open", None, None, None


@dataclass
class Backlog:
    items: dict[str, Item] = field(default_factory=dict)
    current: str | None = None  # the maker stays with an item until it is closed or set aside

    def open(self, item: Item) -> Item:
        return self.items.setdefault(item.id, item)

    def close(self, item_id: str) -> None:
        self.items.pop(item_id, None)
        if self.current == item_id:
            self.current = None

    @property
    def live(self) -> list[Item]:
        """In the order in which the maker takes them."""
        live = [item for item in self.items.values() if item.status != "set-aside"]
        return sorted(live, key=lambda item: (item.id != self.current, PRIORITY.index(item.kind), item.rank))

    @property
    def claimed(self) -> Item | None:
        return next((item for item in self.items.values() if item.status == "claimed"), None)

    @property
    def set_aside(self) -> list[Item]:
        return [item for item in self.items.values() if item.status == "set-aside"]
