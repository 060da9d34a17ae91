"""The maker's backlog: one item a pass, one conversation an item."""

from dataclasses import dataclass, field
from typing import Literal

from gate.text import listed

Kind = Literal["seeker", "checks", "verifier", "goal", "task", "finding"]
PRIORITY: tuple[Kind, ...] = ("seeker", "checks", "verifier", "goal", "task", "finding")
AsideReason = Literal[
    "failed",  # its attempts ran out
    "asked",  # the maker needs a person's decision
    "declined",  # the maker thinks that the fix is not worth its code
    "refused",  # the service declined a request about it
    "unreviewed",  # the verifier kept failing to answer
]

_IN_WORDS: dict[Kind, str] = {
    "seeker": "settle the seeker's rows",
    "checks": "make the checks green",
    "verifier": "answer the verifier's rejection",
    "goal": "meet the goal",
    "task": "do your {id}",
}

FINDING_ATTEMPTS = 3
IDLE_PASSES = 3


@dataclass
class Item:
    id: str
    kind: Kind
    text: str = ""
    rank: int = 0  # among findings, the most severe first
    status: Literal["open", "claimed", "set-aside"] = "open"
    aside_because: AsideReason = "failed"
    feedback: str = ""  # why the last claim was refused, or why it was set aside
    rejections: list[str] = field(default_factory=list)  # the verifier's, of earlier fixes for this finding
    needs_maker: bool = False  # it looked mended, and its test still could not land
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

    def set_aside(self, why: str, because: AsideReason = "failed") -> None:
        self.status, self.feedback, self.aside_because = "set-aside", why, because

    def refuse(self, why: str) -> None:
        """Counts a failure against a finding, and against nothing else."""
        self.failures += 1
        self.status, self.feedback = "open", why
        if self.failures >= FINDING_ATTEMPTS:
            self.set_aside(why)

    def reopen(self) -> None:
        """Gives it a fresh set of attempts, from where the last one stopped."""
        self.status, self.failures, self.idle, self.needs_maker = "open", 0, 0, False

    def restart(self) -> None:
        """Gives it a fresh set of attempts, from nothing."""
        self.reopen()
        self.conversation, self.draft, self.side_ref = None, None, None


@dataclass
class Backlog:
    items: dict[str, Item] = field(default_factory=dict)
    current: str | None = None  # the maker stays with an item until it is closed, set aside or on the train

    def open(self, item: Item) -> Item:
        return self.items.setdefault(item.id, item)

    def close(self, item_id: str) -> None:
        self.items.pop(item_id, None)
        if self.current == item_id:
            self.current = None

    @property
    def in_words(self) -> str:
        """What the maker has to do, for people."""
        work = [_IN_WORDS[item.kind].format(id=item.id) for item in self.items.values() if item.kind != "finding"]
        if findings := [item.id for item in self.items.values() if item.kind == "finding"]:
            work.append(f"fix {listed(findings)}")
        return listed(work)

    @property
    def live(self) -> list[Item]:
        """In the order in which the maker takes them."""
        live = [item for item in self.items.values() if item.status != "set-aside"]
        return sorted(live, key=lambda item: (item.id != self.current, PRIORITY.index(item.kind), item.rank))

    @property
    def claimed(self) -> Item | None:
        """The claim that the maker waits to have settled. It never waits for a fix, which rides the train."""
        claims = (item for item in self.items.values() if item.status == "claimed" and item.kind != "finding")
        return next(claims, None)

    @property
    def set_aside(self) -> list[Item]:
        return [item for item in self.items.values() if item.status == "set-aside"]
