"""`go test`, read from its output, whether that is plain, -v or -json."""

import json
import re
from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from gate.inventory.builder import InventoryBuilder
from gate.inventory.model import ANY_NEW_TEST, FAILING, WHOLE_PACKAGE, Cause, TestOutcome
from gate.runners.support.locating import closest, definitions
from gate.runners.support.printed import printed_lines
from gate.runners.support.protocol import Launch, Traces, going_past_failures

_OUTCOMES: dict[str, TestOutcome] = {"pass": "passed", "fail": "failed", "skip": "skipped"}
_PACKAGE = re.compile(r"(ok  |FAIL|\?   |)\t(\S+)[\t ]+(\d[\d.]*s\b.*|\(cached\).*|\[[a-z ]+\]|coverage: .*)$")
_RUN = re.compile(r"=== (RUN|CONT|NAME) +(\S+)$")
_VERDICT = re.compile(r"--- (PASS|FAIL|SKIP): (\S+) \(\d[\d.]*s\)$")
_MESSAGE = re.compile(r"\s+\S+\.go:\d+: |panic: ")
_CRASH = re.compile(r"(?:panic|fatal error): ")
_FUNCTION = r"((?:Test|Example|Fuzz)\w*)"
_TEST_ID = re.compile(rf"([^:\s]+)::{_FUNCTION}(?:/.*| #\d+)?")
# A script may give -failfast on the command line, or add it to GOFLAGS after our flags. Both are undone here.
_WRAPPER = """case $1:$3 in test:*|-C:test)
  export GOFLAGS="$GOFLAGS -test.failfast=false"
  words=()
  for word in "$@"; do [[ $word =~ ^--?(test[.])?failfast(=|$) ]] || words+=("$word"); done
  set -- "${{words[@]}}"
  {past_failures}
esac"""
_TESTS_FAILED = '^FAIL\t|"Action":"fail"'


def prepare(launch: Launch) -> None:
    # Otherwise Go answers a repeat from its cache, and names no test that passes.
    flags = [launch.given.get("GOFLAGS") or _saved_flags(launch.given), "-test.count=1", "-test.v"]
    flags.append("-test.failfast=false")
    chosen = sorted({found[2] for found in map(_TEST_ID.fullmatch, launch.only) if found})
    if chosen:
        flags.append(f"-test.run=^({'|'.join(chosen)})$")
    launch.variables["GOFLAGS"] = " ".join(flags).strip()
    if launch.site.tracked_ending("go.mod"):
        launch.wrap("go", _WRAPPER.format(past_failures=going_past_failures('go "$@"', _TESTS_FAILED)))


def read(traces: Traces, tally: InventoryBuilder) -> None:
    reader = _GoOutput(tally)
    for line in printed_lines(traces, "go"):
        reader.feed(line)
    reader.close()
    tests = [found for found in map(_TEST_ID.fullmatch, tally.names) if found]
    if tests:
        files = definitions(traces.site, "_test.go", re.compile(rf"^func {_FUNCTION}\(", re.MULTILINE))
        for test in tests:
            tally.locate(test[0], closest(test[1], files[test[2]]))


def _saved_flags(given: Mapping[str, str]) -> str:
    """The flags that `go env -w` saved. Our GOFLAGS variable would hide them, so it repeats them."""
    with suppress(OSError, KeyError):
        saved = Path(given.get("GOENV") or Path(given.get("XDG_CONFIG_HOME") or f"{given['HOME']}/.config", "go/env"))
        return " ".join(re.findall(r"(?m)^GOFLAGS=(.*)", saved.read_text(errors="replace")))
    return ""


@dataclass
class _Package:
    results: list[tuple[str, TestOutcome]] = field(default_factory=list)
    running: dict[str, None] = field(default_factory=dict)
    messages: dict[str, str] = field(default_factory=dict)
    current: str = ""
    verbose: bool = False
    crashed: bool = False

    def start(self, test: str) -> None:
        self.running[test] = None
        self.current, self.verbose = test, True

    def end(self, test: str, outcome: TestOutcome) -> None:
        self.running.pop(test, None)
        self.results.append((test, outcome))
        self.current = test

    def note(self, test: str, line: str) -> None:
        if _CRASH.match(line):
            self.crashed = True
        if _MESSAGE.match(line):
            self.messages.setdefault(test, line)


class _GoOutput:
    def __init__(self, tally: InventoryBuilder) -> None:
        self._tally = tally
        # Plain output names a package only after its tests. Until then they are kept under the empty name.
        self._open: dict[str, _Package] = defaultdict(_Package)

    def feed(self, line: str) -> None:
        if line.startswith("{") and '"Action"' in line:
            self._feed_event(line)
        elif summary := _PACKAGE.match(line):
            self._finish(summary, self._open.pop("", _Package()))
        elif run := _RUN.match(line):
            if run[1] == "RUN":
                self._open[""].start(run[2])
            self._open[""].current = run[2]
        elif verdict := _VERDICT.search(line):
            self._open[""].end(verdict[2], _OUTCOMES[verdict[1].lower()])
        elif "" in self._open or _CRASH.match(line):
            self._open[""].note(self._open[""].current, line)

    def close(self) -> None:
        for name, package in self._open.items():
            if package.results or package.running:
                self._record(name or "go test", package, failed=False)

    def _feed_event(self, line: str) -> None:
        try:
            event = json.loads(line)
        except (ValueError, RecursionError):
            return
        action, name, test, output = (str(event.get(key, "")) for key in ("Action", "Package", "Test", "Output"))
        if not name:
            return
        if test and action == "run":
            self._open[name].start(test)
        elif test and action in _OUTCOMES:
            self._open[name].end(test, _OUTCOMES[action])
        elif not test and (summary := _PACKAGE.match(output.rstrip("\n"))):
            self._finish(summary, self._open.pop(name, _Package()))
        elif output:
            self._open[name].note(test, output)
        elif action == "fail" and name in self._open:
            self._record(name, self._open.pop(name), failed=True)

    def _finish(self, summary: re.Match[str], package: _Package) -> None:
        verdict, name, detail = summary[1].strip(), summary[2], summary[3]
        if not verdict and not detail.startswith("coverage: "):
            return
        self._tally.recognised = True
        if verdict == "FAIL" and detail.startswith("["):
            # `./...` stands in for the packages when not even their list could be made.
            self._tally.add_uncollected(name, detail.strip("[]"), ANY_NEW_TEST if name.startswith(".") else None)
            self._tally.partial |= detail == "[setup failed]"  # older versions then test no package at all
        elif verdict in ("?", "") or (verdict == "ok" and "[no tests to run]" in detail and not package.results):
            self._tally.empty.append(name)
        else:
            self._record(name, package, failed=verdict == "FAIL")

    def _record(self, name: str, package: _Package, failed: bool) -> None:
        results = list(package.results)
        results += [(test, "error") for test in package.running]
        for test, outcome in results:
            self._tally.add(f"{name}::{test}", outcome, package.messages.get(test, ""))
        if package.crashed and (failed or package.running):
            self._tally.causes.append(Cause("crash"))
        # A panic or a call of os.Exit ends the package's process, so its later tests never ran.
        self._tally.partial |= bool(package.running) or (package.crashed and failed)
        unexplained = failed and not any(outcome in FAILING for _, outcome in results)
        if unexplained or not package.verbose:
            self._tally.add(name + WHOLE_PACKAGE, "failed" if failed else "passed", package.messages.get("", ""))
