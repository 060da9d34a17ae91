"""What became of a finding, in the words that the screen and the reports use."""

from enum import StrEnum

from gate.rules.findings import Finding


class Standing(StrEnum):
    """What became of a finding. Findings of one severity are listed in this order."""

    CONFIRMED = "confirmed"
    LINKED = "unmerged fix"  # another run's branch mends it, and the bug is still here until that is merged
    FIXED = "fixed"
    WAITING = "waiting"  # for its proof or its ruling
    SUSPECTED = "suspected"
    REFUTED = "refuted"
    DISMISSED = "dismissed"

    @property
    def is_bug(self) -> bool:
        return self in (Standing.CONFIRMED, Standing.LINKED, Standing.FIXED)


def standing(finding: Finding) -> Standing:
    if finding.dismissed:
        return Standing.DISMISSED
    if finding.undecided:
        return Standing.WAITING
    return Standing.LINKED if finding.stage == "fixed" and finding.linked else Standing(finding.status)
