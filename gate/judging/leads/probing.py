"""The leads that take a run to find: an idle new test, a hunk that no test pins, and source that no check sees."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from anyio.to_thread import run_sync

from gate.checkout.checkouts import Checkout
from gate.judging import controls
from gate.judging.attempts import proves_nothing, run_on
from gate.judging.leads.edits import Edits, Hunk
from gate.judging.leads.reading import short_name
from gate.judging.runner import CommandResult
from gate.plan import Check
from gate.records import CheckResult, Lead
from gate.text import listed, one_line

MOST_HUNKS = 30
_SHORTEST_TIMEOUT = 20  # seconds; with a hunk undone, a test may loop for ever
_SLOWDOWN = 5


@dataclass(frozen=True)
class Probe:
    """One command, and what is known of the tests that the change added to it or turned green."""

    check: Check
    tests: frozenset[str] = frozenset()  # empty: run it whole, and see
    turned_green: frozenset[str] = frozenset()  # seen to fail without the change; the check's id if it names no test
    old_tests: frozenset[str] | None = None  # all that it had before, where that is known
    may_have_new_tests: bool = False  # besides those that turned green
    after: tuple[Check, ...] = ()  # earlier checks, which may build what this one needs
    files: dict[str, str] = field(default_factory=dict)


class Prober:
    """Runs the probes on variants of a change. It gathers leads as they come, so they are kept if time runs out."""

    _checkout: Checkout

    def __init__(
        self, edits: Edits, probes: list[Probe], hunks: list[Hunk], results: Sequence[CheckResult] = ()
    ) -> None:
        """With the `results` of green checks, it also looks for changed source that none of them sees."""
        self._edits, self._probes, self.hunks, self.results = edits, probes, hunks, results
        self.leads: list[Lead] = []
        is_proved = len(hunks) == 1 and not edits.data and any(probe.turned_green for probe in probes)
        self.hunks_tried = int(is_proved)  # a test fails without the change, and the change is this one hunk
        self._tried_new_tests = not any(probe.may_have_new_tests for probe in probes)
        self._obstacle = ""  # why no hunk could be tried
        self._hunks = hunks[self.hunks_tried : MOST_HUNKS]
        self._perhaps_unseen = {hunk.edit.path: hunk.location for hunk in reversed(self._hunks) if results}

    @property
    def has_work(self) -> bool:
        return bool(self._hunks) or not self._tried_new_tests

    async def run(self, checkout: Checkout) -> None:
        self._checkout = checkout
        sound = [tried for probe in self._probes if (tried := await self._on_the_change(probe))]
        if self._probes and not sound:
            self._obstacle = "the change's own tests do not pass when they are run by themselves"
        else:
            await self._try_new_tests(sound)
            for hunk in self._hunks:
                await self._try_hunk(sound, hunk)
        for group in controls.by_package_and_language(sorted(self._perhaps_unseen)):
            is_unseen = await controls.is_unseen(checkout, self._edits.commit, group, self.results)
            places = [self._perhaps_unseen.pop(path) for path in group]
            detail = "No check sees this file: they give the same results when it cannot be loaded."
            self.leads += [Lead(kind="unseen", location=place, detail=detail) for place in places if is_unseen]

    def untried(self, out_of_time: str) -> Iterator[str]:
        """Sentences on what was left out, and why."""
        why = self._obstacle or (f"at most {MOST_HUNKS} are tried" if self.hunks_tried == MOST_HUNKS else out_of_time)
        if not self._tried_new_tests:
            yield f"New tests were not tried on the old source: {why}."
        if left := [hunk.location for hunk in self.hunks[self.hunks_tried :]]:
            yield f"{len(left)} of a change's {len(self.hunks)} hunks were not tried ({listed(left)}): {why}."
        elif self._perhaps_unseen:
            yield f"Whether any check sees {listed(sorted(self._perhaps_unseen))} was not tried: {out_of_time}."
        if self._edits.data:
            yield f"Only source is undone, so these were not tried: {listed(c.path for c in self._edits.data)}."

    async def _on_the_change(self, probe: Probe) -> Probe | None:
        """Narrows a probe to the tests that pass on the change itself, since a failure of any other shows nothing."""
        for attempt in [replace(probe, after=()), *([probe] if probe.after else [])]:
            result = await self._run(attempt, None)
            timeout = min(probe.check.timeout, max(_SHORTEST_TIMEOUT, _SLOWDOWN * result.seconds))
            attempt = replace(attempt, check=probe.check.model_copy(update={"timeout": timeout}))
            if inventory := result.inventory:
                in_changed_files = {test for test, path in inventory.files.items() if path in self._edits.paths}
                if tests := frozenset(inventory.passed) & (probe.tests or in_changed_files | probe.turned_green):
                    return replace(attempt, tests=tests, files=inventory.files)
            if not probe.tests and not result.why:
                return attempt
        return None

    async def _try_new_tests(self, probes: list[Probe]) -> None:
        for probe in probes:
            new = frozenset(test for test in probe.tests - probe.turned_green if self._is_new(probe, test))
            if new:
                tree = await run_sync(self._edits.tree_with_old_source)
                result = await self._run(replace(probe, tests=new), tree)
                passed = new.intersection(result.inventory.passed) if result.inventory else frozenset()
                self._note_idle_tests(probe, new, passed)
        self._tried_new_tests = True

    def _is_new(self, probe: Probe, test: str) -> bool:
        if probe.old_tests is not None:
            return test not in probe.old_tests
        edit = next((edit for edit in self._edits.code if edit.path == probe.files.get(test)), None)
        return edit is not None and short_name(test).encode() not in edit.old

    def _note_idle_tests(self, probe: Probe, new: frozenset[str], passed: frozenset[str]) -> None:
        """Adds a lead for each new test that passed on the old source. A table of cases counts as one test."""
        working = {test.partition("[")[0] for test in new - passed | probe.turned_green}
        idle = {test.partition("[")[0]: test for test in sorted(passed)}
        for name, test in idle.items():
            if name not in working:
                detail = f"The new test {name} also passes on the source as it was."
                self.leads.append(Lead(kind="passes-without-change", location=self._place(probe, test), detail=detail))

    def _place(self, probe: Probe, test: str) -> str:
        path = probe.files.get(test)
        content = next((edit.new for edit in self._edits.code if edit.path == path), b"")
        before, found, _ = content.partition(short_name(test).encode())
        line = before.count(b"\n") + 1
        return f"{path}:{line}" if found else path or test

    async def _try_hunk(self, probes: list[Probe], hunk: Hunk) -> None:
        tree = await run_sync(self._edits.tree_without, hunk)
        for probe in probes:
            ran = await self._run(probe, tree)
            if not probe.tests <= set(ran.inventory.passed if ran.inventory else ()) or (ran.why and not probe.tests):
                self._perhaps_unseen.pop(hunk.edit.path, None)
                break
        else:
            ran_only = (f"`{probe.check.cmd}` still passes" for probe in probes if not probe.tests)
            why = next(ran_only, "the change's own tests still pass" if probes else "no test was added to notice")
            detail = f"With the hunk at `{one_line(hunk.first_line, 120)}` undone, {why}."
            self.leads.append(Lead(kind="unpinned", location=hunk.location, detail=detail))
        self.hunks_tried += 1

    async def _run(self, probe: Probe, tree: str | None) -> CommandResult:
        checkout, commit = self._checkout, self._edits.commit
        return await run_on(checkout, probe.check, commit, tree, probe.tests, probe.after, is_failure=proves_nothing)
