import pytest

from gate.judging.runner import _short_of_coverage
from gate.runners.support.python import keeping_shim


@pytest.mark.parametrize(
    "expected",
    [
        "PYTHONPATH=+src pytest",
        "cd a && A=1 PYTHONPATH=+'my src' pytest; export PYTHONPATH=+.",
        "! git grep -q 'PYTHONPATH=src' && ! grep PYTHONPATH=src a && echo \"; PYTHONPATH=a\" 'cargo test'",
        "PYTHONPATH= pytest",
    ],
)
def test_a_command_is_adapted_only_where_it_sets_the_path(expected):
    assert keeping_shim(expected.replace("+", "")) == expected.replace("+", '"$SUPERVISOR_SHIM":')


@pytest.mark.parametrize(
    ("output", "expected"),
    [
        ("FAIL Required test coverage of 90% not reached. Total coverage: 50.00%\n1 passed", True),
        ('Jest: "global" coverage threshold for functions (100%) not met: 50%', True),
        ("ERROR: Coverage for lines (50%) does not meet global threshold (90%)", True),
        ("ERROR: Coverage for lines (50%) does not meet global threshold (90%)\nTests  1 failed", False),
        ("Required test coverage of 10% reached. Total coverage: 50.00%", False),
        ("AssertionError: coverage below the threshold was accepted", False),
    ],
)
def test_a_missed_coverage_floor_is_told_from_a_failure(output, expected):
    assert _short_of_coverage(output) is expected
