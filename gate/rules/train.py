"""The train: fixes that the maker has claimed and that have not landed yet, each a commit on top of the one before.

    head ◄── F3 ◄── F1 ◄── F4 ◄── (the maker's next fix)

A fix is tested (its reproduction must pass), then reviewed by the verifier, then checked together with the others that
are ready. One that fails any of these leaves the train, and those behind it are replayed without it.
`gate.rules.fixing` says which step is due, and `transitions/fixes.py` records each.
"""

from dataclasses import dataclass, field

from gate.records import Leads, RegressionTest, Trial


@dataclass(eq=False)
class Fix:
    """One claim by the maker. It stays the same object when it is replayed; a second claim is another."""

    finding: str
    commit: str  # the same as `parent` where no file had to change
    parent: str
    side_ref: str | None
    boarded_at: int  # the `seq` of the event
    for_free: bool = False  # an earlier commit mended the bug, so this one only adds the hunter's test
    replayed: bool = False
    green: Trial | None = None  # its reproduction passed on `commit`, and this process saw that
    test: RegressionTest | None = None
    leads: Leads | None = None
    review: str | None = None  # the verifier's reason for passing it
    reviewed_at: int = 0
    failed_reviews: int = 0  # the verifier gave no usable answer

    @property
    def needs_review(self) -> bool:
        """Whether the verifier has yet to review it.

        The verifier judged the hunter's test when it ruled on the finding, so a free fix has nothing new.
        """
        return self.review is None and not self.for_free

    @property
    def is_ready(self) -> bool:
        """Only the checks stand between it and the branch."""
        return self.green is not None and not self.needs_review


@dataclass
class Train:
    fixes: list[Fix] = field(default_factory=list)
    last_landing_at: int = 0  # the `seq` of the event

    def find(self, finding: str) -> Fix | None:
        return next((fix for fix in self.fixes if fix.finding == finding), None)

    def remove(self, finding: str) -> Fix | None:
        fix = self.find(finding)
        if fix:
            self.fixes.remove(fix)
        return fix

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
        """The commit at the end of that chain."""
        chain = self.in_line(head)
        return chain[-1].commit if chain else head
