"""The output of `go test`: plain, -v or -json."""

import json
import re
from collections import defaultdict
from dataclasses import dataclass, field

from gate.inventory.model import FAILING, WHOLE_PACKAGE, Gap, Outcome, Tally

_OUTCOMES: dict[str, Outcome] = {"pass": "passed", "fail": "failed", "skip": "skipped"}
_PACKAGE = re.compile(r"(ok  |FAIL|\?   |)\t(\S+)[\t ]+(\d[\d.]*s\b.*|\(cached\).*|\[[a-z ]+\]|coverage: .*)$")
_RUN = re.compile(r"=== (RUN|CONT|NAME) +(\S+)$")
_VERDICT = re.compile(r"--- (PASS|FAIL|SKIP): (\S+) \(\d[\d.]*s\)$")
_MESSAGE = re.compile(r"\s+\S+\.go:\d+: |panic: ")


@dataclass
class _Package:
    results: list[tuple[str, Outcome]] = field(default_factory=list)
    running: dict[str, None] = field(default_factory=dict)
    messages: dict[str, str] = field(default_factory=dict)
    current: str = ""
    verbose: bool = False

    def start(self, test: str) -> None:
        self.running[test] = None
        self.current, self.verbose = test, True

    def end(self, test: str, outcome: Outcome) -> None:
        self.running.pop(test, None)
        self.results.append((test, outcome))
        self.current = test

    def note(self, test: str, line: str) -> None:
        if _MESSAGE.match(line):
            self.messages.setdefault(test, line)


class GoReader:
    def __init__(self, tally: Tally) -> None:
        self._tally = tally
        # Text names a package only after its tests, so they wait under the empty name.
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
        elif package := self._open.get(""):
            package.note(package.current, line)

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
        elif summary := _PACKAGE.match(output.rstrip("\n")) if not test else None:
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
            self._tally.add_uncollected(name, detail.strip("[]"), Gap(prefix="") if name.startswith(".") else None)
        elif verdict in ("?", "") or (verdict == "ok" and "[no tests to run]" in detail and not package.results):
            self._tally.empty.append(name)
        else:
            self._record(name, package, failed=verdict == "FAIL")

    def _record(self, name: str, package: _Package, failed: bool) -> None:
        results = list(package.results)
        results += [(test, "error") for test in package.running]
        for test, outcome in results:
            self._tally.add(f"{name}::{test}", outcome, package.messages.get(test, ""))
        unexplained = failed and not any(outcome in FAILING for _, outcome in results)
        if unexplained or not package.verbose:
            self._tally.add(name + WHOLE_PACKAGE, "failed" if failed else "passed", package.messages.get("", ""))
