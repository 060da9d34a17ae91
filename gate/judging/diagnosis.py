"""The one search for what a failing check lacks because the sandbox withholds it.

The search runs the failing tests with every candidate given, and halves the candidates until only the needed ones are
left. `supervisor check` gives the real things. A run hands out no secret: it gives a decoy, and if a complaint about
credentials then turns into another, the check reads that secret. Hosts and sockets are never tried, only named.
"""

import os
import re
import shlex
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import takewhile

from anyio.to_thread import run_sync

from gate.checkout import builds, withheld
from gate.checkout.checkouts import Checkout, Checkouts
from gate.checkout.withheld import Withheld
from gate.errors import SupervisorError
from gate.judging.attempts import Attempts, proves_nothing, run_on
from gate.judging.causes import telling_line, without_numbers
from gate.judging.runner import CommandResult
from gate.plan import Check
from gate.text import counted, listed, one_line

Runs = Mapping[Check, CommandResult]
Troubles = dict[tuple[Check, str], str]  # for each test, file or whole check that did not pass, the line that says why
RunWith = Callable[[Sequence[Withheld]], Awaitable[Runs]]

_DECOY = "decoy.invalid"  # if it is taken for a host, it is one that cannot exist
_EXAMPLES = 20
_PROMPT_SECONDS = 60
_ABOUT_CREDENTIALS = re.compile(r"passw|credential|authentica|unauthori[sz]ed|api.?key|secret|not set|environ", re.I)
_ABOUT_THE_NETWORK = re.compile(r"connect|ECONN|proxy|tunnel|\b403\b|resolve|resolution|server|download", re.I)
_ABOUT_A_PATH = re.compile(r"connect|No such file|ENOENT|not found|not exist|denied|EACCES|Read-only|EROFS", re.I)


def troubles_in(runs: Runs, with_skips: bool = True) -> Troubles:
    found: Troubles = {}
    for check, ran in runs.items():
        reasons, last_word = ran.inventory.reasons if ran.inventory else {}, telling_line(ran.excerpt)
        if ran.why:
            names = [*ran.failing, *(ran.inventory.uncollected if ran.inventory else ())] if check.expect == 0 else []
            found |= {(check, name): reasons.get(name) or last_word for name in names or [check.id]}
        if ran.inventory and with_skips:
            found |= {(check, test): ran.inventory.skip_reasons.get(test, "") for test in ran.inventory.skipped}
    return found


@dataclass
class Search:
    runs: Runs  # as they went with nothing given
    troubles: Troubles
    trial: RunWith
    _tried: dict[frozenset[Withheld], Runs] = field(default_factory=dict)

    def tests_of(self, check: Check) -> list[str]:
        """One test for each complaint. None, so that the whole check runs, unless all its troubles are tests."""
        names = list({why: name for (own, name), why in self.troubles.items() if own == check}.values())
        inventory = self.runs[check].inventory
        return names[:_EXAMPLES] if inventory and all(name in inventory.tests for name in names) else []

    async def runs_with(self, given: Sequence[Withheld]) -> Runs:
        if (key := frozenset(given)) not in self._tried:
            self._tried[key] = await self.trial(given)
        return self._tried[key]

    async def mended_by(self, given: Sequence[Withheld]) -> set[tuple[Check, str, bool]]:
        """The troubles that change when these are given. One that also goes away is listed a second time, with True."""
        runs = await self.runs_with(given)
        after, mended = troubles_in(runs), set()
        for (check, name), before in self.troubles.items():
            ran, now = runs.get(check), after.get((check, name))
            if ran is None or ran.code is None:
                continue
            # A failure that merely changes proves little, since a decoy may break what worked without it.
            is_about_them = _ABOUT_CREDENTIALS.search(before) or not given or any(g.is_named_in(before) for g in given)
            if now is None and self._got_through(check, name, ran):
                mended |= {(check, name, False), (check, name, True)}
            elif now and is_about_them and without_numbers(now) != without_numbers(before):
                mended.add((check, name, False))
        return mended

    def _got_through(self, check: Check, name: str, ran: CommandResult) -> bool:
        """A trouble also vanishes when its test was not chosen, or when something else now breaks before it."""
        earlier, now = self.runs[check].inventory, ran.inventory
        if earlier and name in earlier.tests:
            return bool(now and name in now.passed) or not (ran.why or self.tests_of(check))
        loaded = now and now.tests and all((check, file) in self.troubles for file in now.uncollected)
        return bool(loaded) or not ran.why

    async def needed(self, candidates: Sequence[Withheld], given: Sequence[Withheld] = ()) -> list[Withheld]:
        """The fewest candidates that, with `given`, mend as much as all of them do. What is only flaky needs none."""
        wanted = await self.mended_by([*given, *candidates]) if candidates else set()
        if not wanted or not (wanted := wanted - await self.mended_by(given)):
            return []
        return await self._narrow(candidates, given, wanted)

    async def _narrow(
        self, candidates: Sequence[Withheld], given: Sequence[Withheld], wanted: set[tuple[Check, str, bool]]
    ) -> list[Withheld]:
        if len(candidates) == 1:
            return list(candidates)
        first, second = candidates[: len(candidates) // 2], candidates[len(candidates) // 2 :]
        for half in (first, second):
            if await self.mended_by([*given, *half]) >= wanted:
                return await self._narrow(half, given, wanted)
        needed = await self._narrow(first, [*given, *second], wanted)
        return needed + await self._narrow(second, [*given, *needed], wanted)


async def what_it_lacks(checkout: Checkout, check: Check, result: CommandResult, on_base: bool = False) -> str:
    """Advice for a check that fails for want of something withheld, or nothing if the fault may be the code's.

    `on_base`, ignored files are tried too, and the run refuses to start if the check needs some of those.
    """
    shared = checkout.shared
    if check.function or (result.code is None and not _ABOUT_CREDENTIALS.search(telling_line(result.excerpt))):
        return ""
    files = [file for file in await run_sync(list, withheld.ignored_files(shared)) if on_base or file.is_secret]

    async def trial(given: Sequence[Withheld]) -> Runs:
        ran = await decoys.run(given, search.tests_of(check))
        if planted := [item.name for item in given if item.setting == "carry" and item.is_secret]:
            await checkout.run(shlex.join(["rm", "-f", "--", *planted]), 60, at_root=True)
        return {check: ran}

    decoys = _DecoyRuns(checkout, check, result, reloads=not all(file.is_secret for file in files))
    search = Search({check: result}, troubles_in({check: result}, with_skips=False), trial)
    about_paths = "\n".join(filter(_ABOUT_A_PATH.search, search.troubles.values()))
    needed = await run_sync(withheld.paths_named_in, shared, about_paths)
    if not needed and any(map(_ABOUT_THE_NETWORK.search, search.troubles.values())):
        await run_sync(shared.network.refused)  # those of other tests
        with shared.network.decoys():
            await trial([])
        needed = await run_sync(withheld.refused_connections, shared)
    if not needed:
        needed = await search.needed(withheld.unpassed_variables(shared) + files)
    if not needed:
        return ""
    needed = await run_sync(builds.as_setup, shared, needed)
    if all(item.setting in ("carry", "setup") and not item.is_secret for item in needed):
        lack = f"The checks need files that git ignores, which a clean checkout lacks: {listed(needed)}."
        raise SupervisorError(f"{lack} {withheld.advice(shared.plan, needed)}")
    lack = f"`{check.cmd}` fails for want of {listed(needed)}, which the run withholds. No maker can mend that."
    return f"{lack} {withheld.advice(shared.plan, needed)}\n\n{_see_check(shared)}"


class _DecoyRuns:
    """Runs a check with decoys for secrets, and with the real thing for all else. A carried file needs a new load."""

    def __init__(self, checkout: Checkout, check: Check, failed: CommandResult, reloads: bool) -> None:
        if failed.code is None:  # a prompt that nobody answers is not waited out again
            check = check.model_copy(update={"timeout": min(check.timeout, _PROMPT_SECONDS)})
        self._checkout, self._check, self._reloads = checkout, check, reloads
        self._attempts = Attempts(checkout, check)

    async def run(self, given: Sequence[Withheld], only: Sequence[str]) -> CommandResult:
        checkout, shared, command = self._checkout, self._checkout.shared, self._check.cmd or ""
        carried = [item.name for item in given if item.setting == "carry" and not item.is_secret]
        steps = [self._step_that_gives(item) for item in given if item.name not in carried]
        tried = self._check.model_copy(update={"cmd": "\n".join([*steps, shared.unmasked.get(command, command)])})
        if not self._reloads:
            self._attempts.check = tried
            return await self._attempts.run(only)
        checkout.carried = shared.carried.plus(shared.repo.root, carried)
        earlier = list(takewhile(lambda other: other.id != tried.id, shared.plan.runnable))
        try:
            return await run_on(checkout, tried, checkout.commit, None, only, earlier, proves_nothing)
        finally:
            checkout.take_back()

    def _step_that_gives(self, item: Withheld) -> str:
        if item.setting == "pass_env":
            return f"export {item.name}={_DECOY if item.is_secret else shlex.quote(os.environ[item.name])}"
        content = "".join(f"{name}={_DECOY}\n" for name in item.also_known_as)
        return f"printf %s {shlex.quote(content)} > {shlex.quote(str(self._checkout.path / item.name))}"


def note_on(shared: Checkouts, check: Check, ran: CommandResult) -> str:
    """For a check on the base that skips tests, or whose unexplained failure speaks of something withheld."""
    if ran.why and (cause := withheld.likely_cause(shared, ran.excerpt)):
        return f"`{check.cmd}` fails on the base. {cause}{_see_check(shared)}"
    if ran.inventory is None or not (skipped := ran.inventory.skipped):
        return ""
    reasons = dict.fromkeys(f'"{one_line(reason, 80)}"' for reason in ran.inventory.skip_reasons.values() if reason)
    cause = withheld.likely_cause(shared, "\n".join(ran.inventory.skip_reasons.values()), or_in_code=True)
    note = f"{counted(len(skipped), 'test')} {'was' if len(skipped) == 1 else 'were'} skipped by `{check.cmd}`"
    return f"{note} on the base, and prove nothing: {listed(reasons or skipped, 3)}. {cause}{_see_check(shared)}"


def _see_check(shared: Checkouts) -> str:
    return f"`supervisor check {shared.plan.name}` tries each config line."
