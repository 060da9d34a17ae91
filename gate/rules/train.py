"""The train: fixes that makers have claimed and that have not landed yet, each a commit on top of the one before.

    head ◄── F3 ◄── F1 ◄── F4 ◄── (where the next maker starts)

Fixes board in the order in which they are finished. One that was made beside another is first replayed on top of it.
A fix is then tested (its reproduction must pass), reviewed by the verifier, and checked together with the others that
are ready. One that fails any of these leaves the train, and those behind it are replayed without it.

A bug that another fix has mended rides too, with no commit of its own, so that it is tested in the same way.
`gate.rules.fixing` says which step is due, and `transitions/fixes.py` records each.
"""

from dataclasses import dataclass, field

from gate.records import Leads, RegressionTest, Trial


@dataclass(eq=False)
class Fix:
    """A fix on the train. It stays the same object when it is replayed; a maker's second attempt is a new one."""

    finding: str  # the id of its item
    commit: str  # the same as `parent` where no file had to change
    parent: str
    side_ref: str | None
    boarded_at: int  # the `seq` of the event
    for_free: bool = False  # an earlier commit mended the bug, so no maker worked on this
    same_as: str | None = None  # the finding whose fix that commit is
    as_made: "Fix | None" = None  # a copy from before its first replay
    before_join: "Fix | None" = None  # a copy from before the tests of the other bugs that it mends joined its commit
    green: Trial | None = None  # its reproduction passed on `commit`, and this process saw that
    test: RegressionTest | None = None
    leads: Leads | None = None
    review: str | None = None  # the verifier's reason for passing it
    reviewed_at: int = 0
    failed_reviews: int = 0  # the verifier gave no usable answer

    @property
    def needs_review(self) -> bool:
        """Whether the verifier has yet to review it.

        A bug that another fix mended needs no review: only its test is new, and the verifier saw that when it ruled.
        """
        return self.review is None and not self.for_free

    @property
    def is_ready(self) -> bool:
        """Whether only the checks stand between it and the branch."""
        return self.green is not None and not self.needs_review


@dataclass
class Train:
    fixes: list[Fix] = field(default_factory=list)
    derailed: dict[str, Fix] = field(default_factory=dict)  # taken off because of another fix, which may yet go
    last_landing_at: int = 0  # the `seq` of the event

    def find(self, finding: str) -> Fix | None:
        return next((fix for fix in self.fixes if fix.finding == finding), None)

    def remove(self, finding: str) -> Fix | None:
        """Takes a fix off that is not going to land, and with it the other bugs that it had mended."""
        fix = self.find(finding)
        self.fixes = [other for other in self.fixes if other is not fix and not (fix and other.same_as == finding)]
        self.derailed.pop(finding, None)
        return fix

    def land(self, fix: Fix, at: int) -> None:
        self.fixes.remove(fix)
        self.last_landing_at = at

    def in_line(self, head: str) -> list[Fix]:
        """The fixes at the front that form an unbroken chain of commits from the head. The rest await a replay."""
        chain, parent = [], head
        for fix in self.fixes:
            if fix.parent != parent:
                break
            chain.append(fix)
            parent = fix.commit
        return chain

    def tip(self, head: str) -> str:
        """The commit at the end of the chain that `in_line` gives."""
        chain = self.in_line(head)
        return chain[-1].commit if chain else head
