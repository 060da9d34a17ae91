"""A reviewer's request that the service refused, in the run's rules."""

from story import Story, checked

from gate import events as e
from gate.rules import agenda


def refused(role, commit):
    return e.AgentFailed(role=role, why="the model declined the request", refused_on=commit)


def test_a_refused_inspection_along_the_way_does_not_end_a_sweep():
    story = Story(sweep="until-dry", lenses=("boundary",)).tell(checked("base")).claims("one")
    assert agenda.needs_inspection(story.state)
    story.tell(refused("seeker", "one"))
    assert not agenda.needs_inspection(story.state)
    assert story.ending() == (None, None)


def test_a_new_commit_is_a_new_request():
    story = Story().claims("one").tell(refused("verifier", "one"))
    assert not agenda.needs_sign_off(story.state)
    story.tell(e.TaskAdded(text="reword it"))
    story.claims("two", item=next(iter(story.state.backlog.items)))
    assert agenda.needs_sign_off(story.state)
