"""Every field of an imported journal that holds a string is either vetted, or known to be safe as it is."""

from collections.abc import Iterator
from typing import Annotated, get_args, get_origin

import pytest

from gate import events as e
from gate.plan import Plan, Record
from gate.store.exports import Manifest
from gate.store.vetting import Vetter

UNSOUND = "--no/../such thing"

# Add a field here only if no run would give it to git, or make a ref or a path outside a checkout of it.
# Otherwise `gate.store.vetting` must learn its name.
NOT_VETTED = {
    "AgentFailed": "role",
    "Area": "id digest",
    "AreasPlanned": "removed remembered earlier kept untouched unswept",
    "BaseFailure": "ids",
    "Baselined": "inventories rewritten failures edited",
    "BugReport": "lens",
    "Cell": "lens area digest lenses",
    "CellSwept": "ranking",
    "CheckResult": "id log red flaky inherited flickering log_path gained",
    "Checked": "claim stale_builds",
    "Created": "proposal",
    "Earlier": "shared ranking refused",
    "Feedback": "key thread",
    "FeedbackAnswered": "key",
    "Gap": "prefix",
    "Gathered": "rulings",
    "Inspected": "inspector",
    "Inventory": "tests uncollected reasons gaps empty skip_reasons files",
    "ModelAnswered": "role",
    "Noticed": "role about",
    "OracleChange": "path how digest tests",
    "OracleDiff": "added extended edited inline additions explained error",
    "Original": "failing",
    "Paused": "role holds",
    "Problem": "test",
    "RegressionTest": "path command failing",
    "Reproduction": "path content command",
    "Row": "severity finding location status reason id",
    "Spent": "role",
    "Started": "amendments sandbox variables",
    "ToolJudged": "role input rule",
    "Trial": "failing symptom",
    "Warned": "topic",
    "WorkStarted": "role job step about",
}


def types_in(annotation) -> Iterator[object]:
    """The annotation and all the types inside it, less prose."""
    if get_origin(annotation) is not Annotated:
        yield annotation
        for inner in get_args(annotation):
            yield from types_in(inner)


def unvetted_fields(record: type[Record]) -> Iterator[str]:
    for name, field in record.model_fields.items():
        types = list(types_in(field.annotation))
        if str in types and not field.metadata and not is_vetted(record, name, set(map(get_origin, types))):
            yield f"{record.__name__}.{name}"
        for inner in types:  # an import makes a new plan, and takes only a list of named fields from the file's
            if isinstance(inner, type) and issubclass(inner, Record) and inner is not Plan:
                yield from unvetted_fields(inner)


def is_vetted(record: type[Record], name: str, containers: set) -> bool:
    value = {"key": UNSOUND} if dict in containers else (UNSOUND,) if tuple in containers else UNSOUND
    try:
        return getattr(Vetter("job").vetted(record.model_construct(**{name: value})), name) != value
    except ValueError:
        return True


def test_no_field_goes_unvetted_unless_it_is_listed():
    found = {field for record in (*e.KINDS.values(), Manifest) for field in unvetted_fields(record)}
    assert found == {f"{record}.{name}" for record, names in NOT_VETTED.items() for name in names.split()}


def test_signing_can_rename_nothing_but_commits():
    moved = e.HeadMoved(commit="a" * 40, base="b" * 40, renamed={"confirmed": "a" * 40}, signed=True)
    with pytest.raises(ValueError, match="renamed"):
        Vetter("job").vetted(moved)
