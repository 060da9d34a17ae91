"""For `supervisor check`: finds the config lines that the checks need, by the gate's search with real values."""

from collections.abc import Sequence
from dataclasses import dataclass

from anyio.to_thread import run_sync

from gate.checkout import builds, withheld
from gate.checkout.checkouts import Checkouts
from gate.checkout.setup import SetupFailed
from gate.checkout.visible import holds_a_socket, lent_path
from gate.checkout.withheld import Withheld
from gate.judging.diagnosis import Runs, Search, troubles_in
from gate.judging.runner import CommandResult, run_once
from gate.plan import Check

_SETUP = Check(id="setup", cmd="true")  # stands for `setup` among the troubles
_MOST_ROUNDS = 3  # a test may reach a second service only once the first has answered


@dataclass(frozen=True)
class Restored:
    helps: list[Withheld]  # seen to mend something
    untried: list[Withheld]  # hosts, sockets and builds, which the troubles that are left point to


def failed_setup(error: SetupFailed) -> Runs:
    return {_SETUP: CommandResult(1, "setup failed", str(error), log="", inventory=None)}


def _is_local(item: Withheld) -> bool:
    return item.setting == "reach" and item.name.startswith("localhost:")


class Restorer:
    """Runs the failing checks again with things that the sandbox withholds.

    The checks may be a stranger's. So once a trial has had a secret, none gets a local port to send it to. And none
    gets a host outside the machine, or a socket such as Docker's.
    """

    def __init__(self, checkouts: Checkouts, runs: Runs) -> None:
        self._checkouts, self._plan = checkouts, checkouts.plan
        self._search = Search(runs, troubles_in(runs), self._trial)
        self._output = "\n".join([*self._search.troubles.values(), *(ran.excerpt for ran in runs.values() if ran.why)])
        self._refused: dict[frozenset[Withheld], list[Withheld]] = {}  # in the trial of each set of things
        self._gave_a_secret = False

    async def restore(self) -> Restored:
        shared, search = self._checkouts, self._search
        paths = await run_sync(withheld.paths_named_in, shared, self._output, True)
        paths = list(dict.fromkeys(paths + await run_sync(withheld.paths_of_the_project, shared)))
        sockets = [item for item in paths if holds_a_socket(lent_path(self._plan, item.name))]
        candidates = withheld.unpassed_variables(shared) + await run_sync(list, withheld.ignored_files(shared))
        candidates += [item for item in paths if item not in sockets] + withheld.home_folder(shared)
        candidates = list(dict.fromkeys(candidates))
        harmless = await self._with_local_ports([item for item in candidates if not item.is_secret])
        needed = await search.needed(harmless) if any(map(_is_local, harmless)) else []
        untried = []
        if not needed or troubles_in(await search.runs_with(needed)):
            needed = list(dict.fromkeys(needed + await self._without_wide_folders(await search.needed(candidates))))
            if troubles_in(await search.runs_with(candidates)):
                untried = [item for item in self._refused[frozenset(candidates)] if item not in needed] + sockets
        advised = await run_sync(builds.as_setup, shared, needed)
        if advised != needed and await search.mended_by(advised) < await search.mended_by(needed):
            return Restored(advised[:-1], [advised[-1], *untried])  # the proposed `setup` is only a guess
        return Restored(advised, untried)

    async def _without_wide_folders(self, needed: list[Withheld]) -> list[Withheld]:
        """Replaces a folder such as `~` or `~/.config` by those of its parts that are needed."""
        for item in needed:
            if parts := withheld.parts_of(self._checkouts, item):
                rest = [other for other in needed if other != item]
                return await self._without_wide_folders(rest + await self._search.needed(parts, rest))
        return needed

    async def _with_local_ports(self, candidates: list[Withheld]) -> list[Withheld]:
        """Adds those of the machine's listening ports that the checks are seen to try."""
        for _ in range(_MOST_ROUNDS):
            await self._search.runs_with(candidates)
            tried = filter(_is_local, self._refused[frozenset(candidates)])
            if not (new := [item for item in tried if item not in candidates]):
                break
            candidates = candidates + new
        return candidates

    async def _trial(self, given: Sequence[Withheld]) -> Runs:
        """Runs the troubled checks under the very settings that would be printed."""
        self._gave_a_secret |= any(item.is_secret for item in given)
        allowed = [item for item in given if not (self._gave_a_secret and _is_local(item))]
        plan = self._plan.amended(withheld.settings_with(self._plan, allowed))
        trial = await run_sync(Checkouts, plan, self._checkouts.repo, self._checkouts.folder)
        async with trial.reaping():
            with trial.network.decoys():
                runs = await self._run_checks(trial)
            refused = await run_sync(withheld.refused_connections, trial)
            if any(map(_is_local, refused)):  # a decoy takes the connection, which may be all that a test asks for
                runs = await self._run_checks(trial)
            unseen = [Withheld("reach", port) for port in trial.network.closed_ports]  # Seatbelt has no decoys
            self._refused[frozenset(given)] = refused + unseen
        return runs

    async def _run_checks(self, trial: Checkouts) -> Runs:
        checkout, troubled = trial.get("checks", "gate"), {check for check, _ in self._search.troubles}
        try:
            await checkout.load(trial.plan.base)
        except SetupFailed as error:
            return failed_setup(error)
        if _SETUP in troubled:
            return {_SETUP: CommandResult(0, "", "", log="", inventory=None)}
        runs: dict[Check, CommandResult] = {}
        for check in trial.plan.runnable:  # an earlier check may build what a later one needs
            if troubled - runs.keys():
                runs[check] = await run_once(checkout, check, only=self._search.tests_of(check))
        return runs
