"""Runs one check once, and reads what it left: exit code, output and test inventory."""

import os
import re
import shlex
import shutil
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from functools import reduce
from pathlib import Path

from anyio.to_thread import run_sync

from gate.checkout.checkouts import Checkout
from gate.checkout.process import Output, excerpt
from gate.files import private_folder, remove
from gate.inventory.junit import read_junit
from gate.inventory.model import Inventory
from gate.inventory.output import read_output
from gate.plan import Check
from gate.text import duration, listed

_SHIM = Path(__file__).with_name("shim") / "sitecustomize.py"
_OWN_REPORT = re.compile(r"--junit-?xml[= ]['\"]?([^\s'\";&|]+)")
_PRINTS_ITS_TESTS = re.compile(r"\b(cargo|go) test\b")
_QUOTED = r"""'[^']*'|"(?:\\.|[^"\\])*"|\\."""
_SETS_PYTHONPATH = r"(?:^|[;&|(\n{]|\b(?:export|env) )\s*(?:\w+=[^\s'\"]* +)*PYTHONPATH=(?=[^\s;&|])"
_STOPS_EARLY = r"\bcargo test(?=\s|$)(?![^;&|\n]*--no-fail-fast)"
_COVERAGE_FLOOR = re.compile(
    r"^(?:FAIL Required test coverage of \S+ not reached|(?:ERROR: )?Coverage failure: total of"  # Python
    r'|(?:ERROR|Jest): (?:Coverage for \w+ \S+ does not meet|"\S+" coverage threshold for)).*',  # JavaScript
    re.MULTILINE,
)
_ANY_FAILURE = re.compile(r"\b[1-9]\d* (?:failed|failing|errors?)\b|^\W*(?:FAIL|not ok\b|fail [1-9])", re.MULTILINE)
_ENDING = 20_000
_QUICK_TO_PARSE = 2 << 20
_TEST_OUTPUT = re.compile(r'^(running \d+ test|test result:|ok\s|FAIL\b|=== RUN|Ran \d+ test|\{"Time")', re.MULTILINE)


@dataclass(frozen=True)
class CommandResult:
    """What one run of a check or a reproduction left behind."""

    code: int | None
    why: str  # empty if the check passed
    excerpt: str
    log: str
    inventory: Inventory | None
    imports: dict[str, str]  # module to file; on the base only
    started_pytest: bool
    lost_shim: bool  # pytest reported, but did not load our plugin
    short_of_coverage: bool  # by its output, nothing failed but a coverage floor, which part of a suite cannot meet

    @property
    def failing(self) -> list[str]:
        return self.inventory.failing if self.inventory else []


async def run_once(
    checkout: Checkout, check: Check, on_base: bool = False, only: Collection[str] = ()
) -> CommandResult:
    """Runs the check, or just the tests with the ids in `only` where the runner can choose tests.

    Other tests may run as well, so with `only` read the outcomes from the inventory, and not from `why`.
    """
    assert check.cmd is not None
    variables = await run_sync(_prepare, checkout, check, on_base)
    command = _adapted(checkout.shared.unmasked.get(check.cmd, check.cmd), on_base)
    code, output = await checkout.run(command, check.timeout, variables, check.expect_output)
    return await run_sync(_read, checkout, check, code, output)


def _adapted(command: str, on_base: bool) -> str:
    """Keeps the shim on a PYTHONPATH that the command sets, and has cargo list every test that the base has."""
    command = _append(command, _SETS_PYTHONPATH, '"$SUPERVISOR_SHIM":')
    return _append(command, _STOPS_EARLY, " --no-fail-fast") if on_base else command


def _append(command: str, pattern: str, text: str) -> str:
    """After each match outside quotes."""
    return re.sub(f"({pattern})|{_QUOTED}", lambda found: found[0] + text * bool(found[1]), command)


def _prepare(checkout: Checkout, check: Check, on_base: bool) -> dict[str, str]:
    for stale in (*checkout.exchange.iterdir(), *_named_reports(checkout, check)):
        remove(stale)  # a report must come from this very run
    shim = private_folder(checkout.exchange / "shim")
    shutil.copy(_SHIM, shim)
    if on_base:
        (shim / "imports").touch()
    given = (dict(os.environ) if checkout.shared.sandbox.host_tools else {}) | checkout.shared.passed
    variables = {"PYTHONPATH": os.pathsep.join(filter(None, [str(shim), given.get("PYTHONPATH")]))}
    variables["SUPERVISOR_SHIM"] = str(shim)
    # Otherwise Go answers a repeat from its cache, and names no test that passes.
    variables["GOFLAGS"] = f"{given.get('GOFLAGS') or _saved_go_flags(given)} -test.count=1 -test.v".strip()
    # Otherwise one file that fails to import would leave every other test out of the inventory.
    options = [given.get("PYTEST_ADDOPTS", ""), "--continue-on-collection-errors", *["--maxfail=0"] * on_base]
    if not _report_patterns(check):
        options.append(shlex.quote(f"--junitxml={checkout.exchange}/$SUPERVISOR_REPORT.xml"))  # pytest expands it
    variables["PYTEST_ADDOPTS"] = " ".join(options).strip()
    return variables


def _saved_go_flags(given: dict[str, str]) -> str:
    """From `go env -w`. The variable would hide them."""
    with suppress(OSError, KeyError):
        saved = Path(given.get("GOENV") or Path(given.get("XDG_CONFIG_HOME") or f"{given['HOME']}/.config", "go/env"))
        return " ".join(re.findall(r"(?m)^GOFLAGS=(.*)", saved.read_text(errors="replace")))
    return ""


def _report_patterns(check: Check) -> list[str]:
    return [check.junit] if check.junit else _OWN_REPORT.findall(check.cmd or "")


def _named_reports(checkout: Checkout, check: Check) -> list[Path]:
    found = []
    for pattern in _report_patterns(check):
        root = checkout.tmp if pattern.startswith("/tmp/") else checkout.path
        if not (pattern := pattern.removeprefix("/tmp/")).startswith("/"):
            found += _within(root, sorted(root.glob(pattern)))
    return found


def _within(root: Path, paths: list[Path]) -> list[Path]:
    """The check could have made any of these a link to a file that is not its own."""
    return [path for path in paths if path.is_file() and path.resolve().is_relative_to(root)]


def _read(checkout: Checkout, check: Check, code: int | None, output: Output) -> CommandResult:
    text = checkout.shared.redact(output.text())
    inventory = None if code is None else _inventory(checkout, check, output, text)
    imports: dict[str, str] = {}
    for notes in _within(checkout.exchange, [checkout.exchange / "shim/imports"]):
        imports = dict(line.split("\t", 1) for line in notes.read_text(errors="replace").splitlines() if "\t" in line)
    output.path.unlink()
    log = checkout.shared.keep_log(re.sub(r"\W+", "-", check.id)[:40], text)
    for root in checkout.roots:
        text = text.replace(f"{root}/", "")
    started = (checkout.exchange / "shim/pytest-started").exists()
    return CommandResult(
        code,
        _why(check, code, output.matched, inventory),
        excerpt(text),
        log,
        inventory,
        imports,
        started_pytest=started,
        lost_shim=(checkout.exchange / "$SUPERVISOR_REPORT.xml").exists(),
        short_of_coverage=bool(code) and not (inventory and inventory.failing) and _short_of_coverage(text),
    )


def _short_of_coverage(text: str) -> bool:
    rest, floors = _COVERAGE_FLOOR.subn("", text[-_ENDING:])
    return floors > 0 and not _ANY_FAILURE.search(rest)


def _inventory(checkout: Checkout, check: Check, output: Output, text: str) -> Inventory | None:
    reports = _named_reports(checkout, check), _within(checkout.exchange, sorted(checkout.exchange.glob("*.xml")))
    found = [inventory for paths in reports if (inventory := read_junit(paths, checkout.roots))]
    worth_parsing = output.size < _QUICK_TO_PARSE or _TEST_OUTPUT.search(text)
    if worth_parsing and (not found or _PRINTS_ITS_TESTS.search(check.cmd or "")):
        found += filter(None, [read_output(output.lines(), checkout.roots)])
    if not found:
        return None
    inventory = reduce(Inventory.joined, found)
    if checkout.shared.redact.knows(" ".join(inventory.tests)):  # a parameter's value is part of a test's id
        return Inventory.model_validate_json(checkout.shared.redact(inventory.model_dump_json()))
    return inventory


def _why(check: Check, code: int | None, matched: bool, inventory: Inventory | None) -> str:
    failing = listed(inventory.failing) if inventory else ""
    if code is None:
        return f"it timed out after {duration(check.timeout)}"
    if code != check.expect:
        expected = f", not {check.expect}" if check.expect else ""
        return f"it exited {code}{expected}" + (f"; failing: {failing}" if failing else "")
    if failing and check.expect == 0:
        return f"it exited 0, but its report shows failures: {failing}"
    return "" if matched else f"its output does not match /{check.expect_output}/"
