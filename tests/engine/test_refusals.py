"""The service declines one request. That is never a pass, is never bought again, and costs nothing else."""

import pytest
from harness import DONE, ending

from supervisor.testing import refusal


@pytest.mark.parametrize(
    ("role", "end"),
    [
        ("analyzer", DONE),
        ("maker", ("needs-human", "blocked")),
        ("verifier", ("needs-human", "review-failed")),
        ("seeker", ("needs-human", "review-failed")),
    ],
)
def test_a_refused_role_is_asked_once(project, model, role, end):
    model.script(role, [refusal()])
    summary = project.embed(checks=["true"])
    assert ending(summary) == end
    assert len(model.turns(role)) == 1
    assert end == DONE or "declined" in summary["detail"]
