"""What Maven and Gradle share: JUnit reports whose tests are named by class."""

import re
from collections.abc import Iterable
from pathlib import Path
from xml.etree.ElementTree import Element

from gate.inventory.builder import InventoryBuilder
from gate.inventory.model import Cause, TestOutcome
from gate.runners.support.junit import read_junit
from gate.runners.support.locating import closest
from gate.runners.support.protocol import Site

SOURCE_SUFFIXES = (".java", ".kt", ".scala", ".groovy")

_CLASS = re.compile(r"([\w.]+)(?:\$.*?)?::")
_FULL_NAME = re.compile(r"[\w$]+(?:\.[\w$]+)+")
_MISSING_CLASS = re.compile(r"\s*java\.lang\.(?:NoClassDefFoundError|ClassNotFoundException)\b")


def classes_of(tests: Iterable[str]) -> list[str]:
    """The outer classes of these tests, by their full names."""
    return sorted({found[1] for found in map(_CLASS.match, tests) if found})


def read_reports(reports: list[Path], site: Site, tally: InventoryBuilder) -> None:
    """Adds the tests, each with the source file that is named after its class."""
    read_junit(reports, tally, _cause, _restore_class_names)
    by_class: dict[str, list[str]] = {}
    for path in site.tracked_ending(*SOURCE_SUFFIXES):
        by_class.setdefault(Path(path).stem, []).append(path)
    for test in tally.names:
        if found := _CLASS.match(test):
            tally.locate(test, closest(found[1], by_class.get(found[1].rpartition(".")[2], [])))


def _restore_class_names(report: Element) -> None:
    """Surefire 3 gives a class's `@DisplayName` in place of its name, and two classes may both be "when empty"."""
    suite = report.get("name", "")
    for case in report.iterfind("testcase") if _FULL_NAME.fullmatch(suite) else ():
        if not _FULL_NAME.fullmatch(shown := case.get("classname") or suite):
            case.set("classname", f"{suite}${shown}")


def _cause(outcome: TestOutcome, message: str, details: str) -> Cause:
    """Why a test failed. JUnit's "error" is any exception in a test, so only a missing class means it did not run."""
    return Cause("unreached" if _MISSING_CLASS.match(details) else "wrong")
