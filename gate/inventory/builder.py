"""The builder that each runner fills with its framework's results, to make an inventory."""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence

from gate.inventory.model import ANY_NEW_TEST, FAILING, Cause, Gap, Inventory, TestOutcome

MAX_REASONS = 50
MAX_SKIP_REASONS = 500
MAX_REASON_LENGTH = 300

_ADDRESS = re.compile(r"\b0x[0-9a-fA-F]{6,16}\b|(?<=[\w;])@[0-9a-f]{6,8}\b")
# A parameter that is new on every run: a UUID, a long hash, the time, a random float.
_VOLATILE = re.compile(
    r"\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b|\b[0-9a-f]{32}\b|\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d\.\d+"
    r"|\b[12]\d{9}(?:\.\d+|\d{3}|\d{9})?\b|\b0\.\d{14,}\b"
)
# Tests that share an id are numbered in this order, so the order in which they ran does not matter.
_RANK = {"error": 0, "failed": 1, "passed": 2, "skipped": 3}


def without_volatile_values(text: str) -> str:
    """The text with `…` for each value that differs from run to run, such as a UUID or the time."""
    return _VOLATILE.sub("…", text)


class InventoryBuilder:
    """Gathers results under ids that are the same in every checkout."""

    def __init__(self, roots: Sequence[str], tracked: Collection[str] = ()) -> None:
        """`roots` are the paths at which the tree was seen, and `tracked` its files."""
        self._tracked = tracked
        self._files: dict[str, str] = {}
        paths = sorted({root.rstrip("/") for root in roots} - {""}, key=len, reverse=True)
        self._roots = re.compile(f"(?:{'|'.join(map(re.escape, paths))})(?:/|(?![\\w-]))") if paths else None
        self._results: dict[str, list[tuple[TestOutcome, str]]] = defaultdict(list)
        self._uncollected: dict[str, str] = {}
        self._gaps: dict[str, Gap] = {}
        self.causes: list[Cause] = []
        self.empty: list[str] = []
        self.partial = False
        self.recognised = False  # the framework ran, so an empty inventory means that it found no test
        self.went_on = False  # the framework exited 0 after failed tests, as asked. Shims note that in a file instead

    @property
    def names(self) -> list[str]:
        return list(self._results)

    def add(
        self, test: str, outcome: TestOutcome, message: str = "", file: str = "", cause: Cause | None = None
    ) -> None:
        """Adds one result. With no `cause`, "failed" means that the test ran, and "error" that its set-up failed."""
        self.recognised = True
        self._results[self._stable(test)].append((outcome, self._reason(message)))
        self.locate(test, file)
        if outcome in FAILING:
            self.causes.append(cause or Cause("wrong" if outcome == "failed" else "unreached"))

    def unskip(self, test: str) -> bool:
        """Changes a test's outcome from skipped to passed. Returns whether the test has been added at all."""
        results = self._results.get(self._stable(test), [])
        results[:] = [("passed", "") if outcome == "skipped" else (outcome, reason) for outcome, reason in results]
        return bool(results)

    def locate(self, test: str, file: str) -> None:
        """Notes the file that holds a test, if it is one of the repository's."""
        path = self._relative(file)
        if path in self._tracked:
            self._files[self._stable(test)] = path

    def add_uncollected(self, name: str, message: str = "", gap: Gap | None = None, cause: Cause | None = None) -> None:
        """Adds a failure outside any test. With no `gap`, its tests' ids are expected to start with `name`."""
        self.recognised = True
        self.causes.append(cause or Cause("unloaded"))
        name = self._stable(name)
        self._uncollected.setdefault(name, self._reason(message))
        if gap:
            self._gaps[name] = Gap(prefix=self._stable(gap.prefix), has_tests=gap.has_tests)

    def add_unfinished(self, name: str, message: str, gap: Gap = ANY_NEW_TEST) -> None:
        """Adds a failure that stopped the framework early, so that it may have more tests than it listed."""
        self.add_uncollected(name, message, gap)
        self.partial = True

    def inventory(self) -> Inventory | None:
        """All that was added, or None if the framework did not run. Tests that share an id get ` #2` and so on."""
        if not self.recognised:
            return None
        tests: dict[str, TestOutcome] = {}
        reasons = {name: reason for name, reason in self._uncollected.items() if reason}
        skip_reasons, files = {}, {}
        for name, results in self._results.items():
            for number, (outcome, reason) in enumerate(sorted(results, key=lambda result: _RANK[result[0]]), 1):
                test = name if number == 1 else f"{name} #{number}"
                while test in tests or (number > 1 and test in self._results):
                    test += "'"
                tests[test] = outcome
                if name in self._files:
                    files[test] = self._files[name]
                if reason and outcome in FAILING:
                    reasons[test] = reason
                elif reason and outcome == "skipped":
                    skip_reasons[test] = reason
        # pytest runs nothing after a collection error.
        ran_nothing = bool(self._uncollected) and all(outcome == "skipped" for outcome in tests.values())
        return Inventory(
            tests=tests,
            uncollected=tuple(self._uncollected),
            reasons=dict(list(reasons.items())[:MAX_REASONS]),
            gaps=self._gaps,
            empty=tuple(self.empty),
            partial=self.partial or ran_nothing,
            skip_reasons=dict(list(skip_reasons.items())[:MAX_SKIP_REASONS]),
            files=files,
        )

    def _relative(self, text: str) -> str:
        text = text.encode(errors="replace").decode()  # a lone surrogate could not be journalled
        return self._roots.sub("", text) if self._roots else text

    def _stable(self, text: str) -> str:
        name, bracket, parameters = _ADDRESS.sub("0x…", self._relative(text)).partition("[")
        return name + bracket + without_volatile_values(parameters)

    def _reason(self, message: str) -> str:
        return self._relative(message.lstrip()[:2000].partition("\n")[0]).strip()[:MAX_REASON_LENGTH]
