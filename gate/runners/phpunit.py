"""PHPUnit, also under Composer. `shims/phpunit.php` has it write JUnit XML for us, and chooses tests."""

import os
import re
from collections.abc import Iterator
from xml.etree.ElementTree import Element

from gate.inventory.builder import InventoryBuilder
from gate.inventory.model import ANY_NEW_TEST, Cause
from gate.runners.support import junit
from gate.runners.support.protocol import Launch, Traces

_TEST = re.compile(r"([\w.]+)::(\w+)")
_FRAME = re.compile(r"^(.+):\d+$", re.MULTILINE)
_NOT_LOADED = re.compile(r"\b(?:ParseError: |Parse error: |Failed opening required|Failed to open stream)")
_BAD_NAME = re.compile(
    r"""\bError: (?:(?:Class|Interface|Trait) ["'].* not found|Call to undefined (?:function|method)|Undefined const)"""
    r"|^Undefined variable",
    re.MULTILINE,
)
_UNCAUGHT = re.compile(r"Uncaught .* in (.+):\d+$", re.MULTILINE)


def prepare(launch: Launch) -> None:
    """Has every PHP that the command starts run the shim first, through one more folder of .ini files."""
    site = launch.site
    if not site.tracked_ending(".php") or site.check.junit:
        return
    (folder := site.shims / "php").mkdir()
    (folder / "supervisor.ini").write_text('auto_prepend_file = "${SUPERVISOR_SHIM}/phpunit.php"\n')
    # An empty entry stands for PHP's own folder.
    launch.variables["PHP_INI_SCAN_DIR"] = f"{launch.given.get('PHP_INI_SCAN_DIR', '')}{os.pathsep}{folder}"
    methods = sorted({found[2] for found in map(_TEST.match, launch.only) if found})
    if methods:
        (site.shims / "phpunit-filter").write_text(f"/::({'|'.join(methods)})\\b/")


def read(traces: Traces, tally: InventoryBuilder) -> None:
    """A test's id is its class, with dots between the namespaces, then `::`, then its method and its data set."""
    for path in sorted(traces.site.exchange.glob("phpunit-*.junit")):
        tally.recognised = True
        if (report := junit.parse(path)) is None:  # PHPUnit writes it at the very end
            tally.add_unfinished("PHPUnit", "it ended before its tests did")
            continue
        for case, file in _cases(report, ""):
            _read_case(case, file, tally)
    if traces.code and not tally.recognised and re.search(r"\bphpunit\b", traces.site.command):
        tally.causes.append(Cause("unloaded"))


def cause_in_error(text: str) -> Cause | None:
    """Reads a PHP error. Returns None unless it shows that the test itself may be at fault."""
    if _NOT_LOADED.search(text):
        return Cause("unreached")
    if _BAD_NAME.search(text):
        origin = _UNCAUGHT.search(text) or _FRAME.search(text)
        return Cause("bad-name", origin[1] if origin else "")
    return None


def _cases(suite: Element, file: str) -> Iterator[tuple[Element, str]]:
    """Each test with its class's file. A test's own `file` is that of the parent class where it is inherited."""
    for child in suite:
        if child.tag == "testcase":
            yield child, file or child.get("file", "")
        elif child.tag == "testsuite":
            yield from _cases(child, child.get("file", file))


def _read_case(case: Element, file: str, tally: InventoryBuilder) -> None:
    name = case.get("name", "")
    test = f"{case.get('classname', '')}::{name}"
    # A "risky" test, such as one that asserts nothing, is listed as an error although it fails no run.
    failures = [child for child in case if child.tag in ("failure", "error") and "Risky" not in child.get("type", "")]
    if not failures:
        tally.add(test, "passed" if case.find("skipped") is None else "skipped", file=file)
        return
    details = failures[0].text or ""
    message = details.partition("\n")[2] or details  # the first line only repeats the test's name
    if not case.get("classname") or name == "Error":  # PHPUnit's stand-in for the tests of a broken data provider
        tally.add_uncollected(file or name, message, ANY_NEW_TEST)
    else:
        tally.add(test, "failed", message, file, cause_in_error(details))
