"""CMake's ctest, read from the line that it prints for each test.

The output is used, and not `--output-junit`, because `make test` starts ctest by its full path, past any wrapper.
"""

import re
import shlex
from pathlib import PurePosixPath

from gate.filekinds import is_source, is_test_file
from gate.inventory.builder import InventoryBuilder
from gate.inventory.model import Cause, TestOutcome
from gate.runners.support.locating import closest
from gate.runners.support.printed import printed_lines
from gate.runners.support.protocol import Launch, Site, Traces, going_past_failures

_PREFIX = "ctest::"
_START = "Test project "
_RESULT = re.compile(r"(?: *\d+/\d+)? +Test +#(\d+): (.+?) \.* *(?:\*\*\*)?([A-Z][^.]*?) +[\d.]+ sec$")
_END = re.compile(r"\d+% tests passed|No tests were found")
_NO_TESTS = "No test configuration file found"
_TESTS_FAILED = "^The following tests FAILED:"
# --quiet would hide the results. Modes that run no test, such as --show-only, are left alone.
_WRAPPER = """words=()
for word in "$@"; do
  case $word in
    -N|--show-only*|--print-labels|--list-presets|--version|--help*|--build-and-test) exec ctest "$@" ;;
    -Q|--quiet|--stop-on-failure|--progress) ;;
    *) words+=("$word") ;;
  esac
done
[ -n "$PYTEST_CURRENT_TEST$SUPERVISOR_IN_TEST" ] || touch "$here/../../ctest-started"
set -- "${{words[@]}}" {chosen}
{past_failures}"""


def prepare(launch: Launch) -> None:
    if not launch.site.tracked_ending("CMakeLists.txt"):
        return
    names = sorted({_name(test) for test in launch.only if test.startswith(_PREFIX)})
    chosen = ["--no-tests=ignore", "-R", f"^({'|'.join(map(re.escape, names))})$"] if names else []
    past_failures = going_past_failures('ctest "$@" 2>&1', _TESTS_FAILED)
    launch.wrap("ctest", _WRAPPER.format(chosen=shlex.join(chosen), past_failures=past_failures))


def read(traces: Traces, tally: InventoryBuilder) -> None:
    site = traces.site
    if site.own_report_suffices or not site.tracked_ending("CMakeLists.txt"):
        return
    results: dict[str, tuple[str, str]] | None = None  # of the run in progress, by number; a repeat replaces the first
    for line in printed_lines(traces, "ctest"):
        if line.startswith(_START) and results is None:
            results = {}
        elif line.startswith(_NO_TESTS):
            tally.recognised = True
        elif results is None:
            continue
        elif result := _RESULT.match(line):
            results[result[1]] = result[2], result[3]
        elif _END.match(line):
            _record(results, tally)
            results = None
    if results is not None:
        _record(results, tally)
    if results:
        tally.add_unfinished("ctest", "it ended before its summary")
    _locate(site, tally)


def _name(test: str) -> str:
    return re.sub(r" #\d+$", "", test.removeprefix(_PREFIX))


def _record(results: dict[str, tuple[str, str]], tally: InventoryBuilder) -> None:
    """Adds the tests. They get no reason, since ctest's word "Failed" would make all failures look alike."""
    tally.recognised = True
    for name, verdict in results.values():
        outcome: TestOutcome = "failed"
        if verdict == "Passed":
            outcome = "passed"
        elif verdict in ("Skipped", "Not Run (Disabled)"):
            outcome = "skipped"
        elif verdict == "Not Run":  # its program is missing, or its fixture failed
            outcome = "error"
        tally.add(_PREFIX + name, outcome, cause=Cause("crash") if "Exception" in verdict else None)


def _locate(site: Site, tally: InventoryBuilder) -> None:
    """Gives each test the test file of the same name, if there is one. ctest knows only a test's program."""
    by_stem: dict[str, list[str]] = {}
    for path in site.tracked if tally.names else ():
        if is_source(path) and is_test_file(path):
            by_stem.setdefault(PurePosixPath(path).stem, []).append(path)
    for test in tally.names:
        tally.locate(test, closest(test, by_stem.get(_name(test), [])))
