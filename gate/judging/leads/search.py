"""Finds the leads of a run's whole change, or of one fix, within a bounded time."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import anyio
from anyio.to_thread import run_sync

from gate.checkout.checkouts import Checkouts
from gate.events import Checked
from gate.judging.checks import all_pass
from gate.judging.leads import reading
from gate.judging.leads.edits import Edits
from gate.judging.leads.probing import Probe, Prober
from gate.judging.originals import oracle_diff
from gate.judging.proofs import as_check
from gate.oracle.markers import count_tests
from gate.plan import Check
from gate.records import CheckResult, Lead, Leads, RegressionTest
from gate.rules.flakes import builders
from gate.rules.leads import has_work_besides_fixes, seconds_allowed
from gate.rules.state import State
from gate.survey.roles import roles_of
from gate.text import duration

MOST_OF_A_KIND = 30


async def leads_of_change(checkouts: Checkouts, state: State, checked: Checked) -> Leads:
    """The leads of all that lies between the base and a checked commit. A plain sweep has run each fix already."""
    edits = await run_sync(_edits, checkouts, state, state.base, checked.commit)
    found = await run_sync(_read, state, edits, _tests_turned_green(state, checked))
    if not has_work_besides_fixes(state):
        return _bounded(found)
    results = zip(state.plan.runnable, checked.results, strict=True)
    probes = [probe for check, result in results if (probe := _probe_of_check(state, check, result, edits))]
    if checked.oracle.changes or checked.oracle.edited:  # a test may have turned green by its own edit
        probes = [replace(probe, turned_green=frozenset()) for probe in probes]
    prober = Prober(edits, probes, await run_sync(edits.hunks), checked.results if all_pass(checked.results) else ())
    return await _with_runs(checkouts, state, prober, found)


async def leads_of_fix(checkouts: Checkouts, state: State, parent: str, commit: str, test: RegressionTest) -> Leads:
    """The leads of one fix. Nothing is run for them but the command of the fix's own test."""
    edits = await run_sync(_edits, checkouts, state, parent, commit, [test.path])
    found = await run_sync(_read, state, edits, {test.path: test.failing})
    check = as_check(state.plan, test)
    tests_added = sum(count_tests(edit.new) - count_tests(edit.old) for edit in edits.code)
    has_more_tests = tests_added > len(set(map(reading.short_name, test.failing)))
    probe = Probe(check, turned_green=frozenset(test.failing or [check.id]), may_have_new_tests=has_more_tests)
    return await _with_runs(checkouts, state, Prober(edits, [probe], await run_sync(edits.hunks)), found)


def _edits(checkouts: Checkouts, state: State, parent: str, commit: str, tests: Iterable[str] = ()) -> Edits:
    oracle = oracle_diff(checkouts.repo, state.plan, parent, commit, state.on_base.inventories)
    changed = (change.path for change in oracle.changes)
    whole_files = {*tests, *changed, *oracle.added, *oracle.extended, *oracle.edited} - set(oracle.inline)
    roles = roles_of(checkouts.repo, state.plan, state.base)
    return Edits(checkouts.repo, parent, commit, lambda path: path in whole_files or roles.is_test(path))


def _read(state: State, edits: Edits, turned_green: Mapping[str, Sequence[str]]) -> list[Lead]:
    plan = state.plan
    asked_for = "\n".join([plan.goal, *plan.criteria, plan.spec_text, *state.tasks])
    return [
        *reading.suppressions(edits),
        *reading.mentions_of_the_runner(edits),
        *reading.borrowed_values(edits, turned_green, asked_for),
        *reading.rebindings(edits),
    ]


def _tests_turned_green(state: State, checked: Checked) -> dict[str, list[str]]:
    """By file: the base's tests that failed or did not load, and the tests of the fixes."""
    tests = defaultdict(list)
    added = set(checked.oracle.added)
    for result in checked.results:
        base = (state.on_base.inventories or {}).get(result.id)
        for test, path in result.gained.items():
            was_red = base is not None and (test in base.tests or (bool(base.uncollected) and path not in added))
            if path and was_red:
                tests[path].append(test)
    for finding in state.findings.values():
        if finding.landed and finding.test:
            tests[finding.test.path] += finding.test.failing
    return tests


def _probe_of_check(state: State, check: Check, result: CheckResult, edits: Edits) -> Probe | None:
    """What to run of this check for each hunk. None if the change brought it no test that could pin one."""
    base, after = (state.on_base.inventories or {}).get(check.id), builders(state, check)
    was_red, old = check.id in state.on_base.failures, base.tests if base else {}
    edited = [test for test in base.passed if base.files.get(test) in edits.paths] if base else []
    if result.gained or edited:
        return Probe(
            check,
            tests=frozenset([*result.gained, *edited]),
            turned_green=frozenset(result.gained.keys() & old.keys()),
            old_tests=frozenset(old) if base and not base.uncollected else None,
            may_have_new_tests=bool(result.gained.keys() - old.keys()),
            after=after,
        )
    if result.ok and (was_red or (not old and any(map(edits.is_test, edits.paths)))):
        return Probe(check, turned_green=frozenset([check.id] if was_red else []), after=after)
    return None


async def _with_runs(checkouts: Checkouts, state: State, prober: Prober, found: list[Lead]) -> Leads:
    """Adds to the leads that were read those that the prober finds in the time allowed, and says what it left."""
    if (seconds := seconds_allowed(state)) and prober.has_work:
        async with checkouts.reserve("checks" if prober.results else "proofs") as checkout:  # this wait is not timed
            with anyio.move_on_after(seconds):
                await prober.run(checkout)
    why = f"the {duration(seconds)} for leads ran out; `limits.leads` sets that time"
    untried = prober.untried(why if seconds else "there was no time for leads")
    return _bounded([*prober.leads, *found], untried, hunks=len(prober.hunks), tried=prober.hunks_tried)


def _bounded(found: list[Lead], untried: Iterable[str] = (), hunks: int = 0, tried: int = 0) -> Leads:
    by_kind = defaultdict(list)
    for lead in found:
        by_kind[lead.kind].append(lead)
    kept = tuple(lead for same in by_kind.values() for lead in same[:MOST_OF_A_KIND])
    more = {kind: len(same) - MOST_OF_A_KIND for kind, same in by_kind.items()}
    notes = [f"{count} more leads of the kind {kind} are not listed." for kind, count in more.items() if count > 0]
    return Leads(found=kept, hunks=hunks, hunks_tried=tried, untried=(*untried, *notes))
