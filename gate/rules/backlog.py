"""The makers' backlog. Each pass works on one item, and each item has one conversation."""

from dataclasses import dataclass, field
from typing import Literal

from gate.text import listed

ItemKind = Literal["seeker", "checks", "verifier", "goal", "task", "listed-task", "finding"]
PRIORITY: tuple[ItemKind, ...] = ("seeker", "checks", "verifier", "goal", "task", "listed-task", "finding")
AsideReason = Literal[
    "failed",  # its attempts ran out
    "asked",  # the maker needs a person's decision
    "declined",  # the maker thinks that the fix is not worth its code
    "refused",  # the service declined a request about it
    "unreviewed",  # the verifier kept failing to answer
]

_IN_WORDS: dict[ItemKind, str] = {
    "seeker": "settle the seeker's rows",
    "checks": "make the checks green",
    "verifier": "answer the verifier's rejection",
    "goal": "meet the goal",
    "task": "do your {id}",
}

FINDING_ATTEMPTS = 3
IDLE_PASSES = 3
FIRST_WORKSPACE = "workspace"  # the others are workspace-2, workspace-3, …


@dataclass
class Item:
    """One piece of work for a maker. It is `claimed` from when the maker says that it is done until that is judged."""

    id: str
    kind: ItemKind
    text: str = ""
    rank: int = 0  # among findings, the most severe first
    status: Literal["open", "claimed", "set-aside"] = "open"
    aside_because: AsideReason = "failed"
    feedback: str = ""  # why the last claim was refused, or why it was set aside
    rejections: list[str] = field(default_factory=list)  # the verifier's, of earlier fixes for this finding
    needs_maker: bool = False  # it looked mended by another fix, and then did not hold up
    in_hand: bool = False  # a maker has begun it, and goes on until it is closed, set aside or on the train
    conversation: str | None = None
    workspace: str = FIRST_WORKSPACE  # where that conversation takes place
    onto: str | None = None  # the commit that its latest pass built on
    summary: str = ""
    commit_message: str = ""  # what the maker wrote for its last pass's commit
    passes: int = 0
    idle: int = 0  # passes in a row that changed nothing
    failures: int = 0  # attempts used
    draft: str | None = None  # work that is not on the branch
    side_ref: str | None = None

    @property
    def free(self) -> bool:
        """Whether its passes are left out of the cap on passes, as those that answer the seeker are."""
        return self.kind == "seeker"

    @property
    def rides_train(self) -> bool:
        """Whether its work becomes one commit on the train. Such an item costs only itself if it fails."""
        return self.kind in ("listed-task", "finding")

    def set_aside(self, why: str, because: AsideReason = "failed") -> None:
        self.status, self.feedback, self.aside_because, self.in_hand = "set-aside", why, because, False

    def refuse(self, why: str) -> None:
        """Sends it back to its maker, or sets it aside if that was its last attempt."""
        self.failures += 1
        self.status, self.feedback = "open", why
        if self.failures >= FINDING_ATTEMPTS:
            self.set_aside(why)

    def reopen(self) -> None:
        """Gives it a fresh set of attempts, from where the last one stopped."""
        self.status, self.failures, self.idle, self.needs_maker = "open", 0, 0, False

    def take_up_again(self) -> None:
        """Gives an item that was set aside fresh attempts, because a person has answered or confirmed it."""
        if self.status == "set-aside":
            self.reopen()
            if self.aside_because in ("asked", "declined"):  # those were the maker's own words, now answered
                self.feedback = ""

    def restart(self) -> None:
        """Gives it a fresh set of attempts, from nothing."""
        self.reopen()
        self.conversation, self.draft, self.side_ref = None, None, None


@dataclass
class OpenPass:
    """A pass that has started and has no snapshot yet. After a kill, only its workspace holds its edits."""

    item: str
    onto: str  # the commit that it builds on
    workspace: str
    rides_train: bool  # kept here, since a person may dismiss the item during the pass


@dataclass
class Backlog:
    items: dict[str, Item] = field(default_factory=dict)

    def open(self, item: Item) -> Item:
        return self.items.setdefault(item.id, item)

    def close(self, item_id: str) -> None:
        self.items.pop(item_id, None)

    @property
    def in_words(self) -> str:
        """What the maker has to do, for people."""
        work = [_IN_WORDS[item.kind].format(id=item.id) for item in self.items.values() if not item.rides_train]
        for verb, kind in (("do", "listed-task"), ("fix", "finding")):
            if names := [item.id for item in self.items.values() if item.kind == kind]:
                work.append(f"{verb} {listed(names)}")
        return listed(work)

    @property
    def live(self) -> list[Item]:
        """The items that are not set aside, in the order in which makers take them."""
        live = [item for item in self.items.values() if item.status != "set-aside"]
        return sorted(live, key=lambda item: (not item.in_hand, PRIORITY.index(item.kind), item.rank))

    @property
    def claimed(self) -> Item | None:
        """The item that its maker has claimed done, and that waits for the checks. Fixes ride the train instead."""
        claims = (item for item in self.items.values() if item.status == "claimed" and not item.rides_train)
        return next(claims, None)

    @property
    def set_aside(self) -> list[Item]:
        return [item for item in self.items.values() if item.status == "set-aside"]
