import pytest

from agents.repeats import END_AT, Looping, Repeats


def play(calls):
    repeats = Repeats()
    return [repeats.note([call]) for call in calls]


def test_two_calls_taken_in_turn_are_a_loop_too():
    with pytest.raises(Looping):
        play([("Read", {"file_path": "a"}), ("Grep", {"pattern": "b"})] * END_AT)


def test_a_new_description_does_not_make_a_command_new():
    with pytest.raises(Looping, match="make test"):
        play(("Bash", {"command": "make test", "description": f"try {n}"}) for n in range(2 * END_AT))


def test_the_same_test_after_each_new_edit_is_work():
    rounds = ([("Edit", {"new_string": str(n)}), ("Bash", {"command": "make test"})] for n in range(100))
    assert not any(play(call for calls in rounds for call in calls))
