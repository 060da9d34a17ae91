"""Tells a fault of the environment from red code, without leaving the sandbox or handing a secret to anything.

A withheld variable or secret file is tried with a decoy in its place. If a failure then goes away, or a complaint
about credentials turns into another, the check reads that thing, and no maker could mend its absence.
"""

import re
import shlex
from collections import Counter
from collections.abc import Collection, Sequence

from anyio.to_thread import run_sync

from gate.checkout.checkouts import Checkout
from gate.judging import withheld
from gate.judging.attempts import Attempts
from gate.judging.causes import telling_line, without_numbers
from gate.judging.reruns import failures
from gate.judging.runner import CommandResult
from gate.judging.withheld import Withheld, config_file
from gate.plan import Check
from gate.text import counted, listed, one_line

_DECOY = "decoy.invalid"  # if it is taken for a host, it is one that cannot exist
_EXAMPLES = 20
_OUR_OWN = ("ANTHROPIC_", "CLAUDE")  # every user has these, so they are tried only if the output names them
_ABOUT_CREDENTIALS = re.compile(r"passw|credential|authentica|unauthori[sz]ed|api.?key|secret|not set|environ", re.I)
_UNREACHABLE = re.compile(r"connect|No such file|ENOENT|not found|not exist|denied|EACCES|not a socket", re.I)
_PROMPT_SECONDS = 60


async def what_it_lacks(checkout: Checkout, check: Check, result: CommandResult) -> str:
    """Advice for a check that fails for want of something withheld, or nothing if the fault may be the code's."""
    waits_for_a_password = _ABOUT_CREDENTIALS.search(telling_line(result.excerpt))
    if check.function or (result.code is None and not waits_for_a_password):
        return ""
    complaints = _complaints(check, result, failures(check, result))
    plan = checkout.shared.plan
    needed = withheld.read_only_folders(checkout.shared, "\n".join(complaints.values()))
    needed = needed or await _secrets_read(checkout, check, result) or await _paths_missed(checkout, result, complaints)
    if needed:
        lines = "\n".join(f"    {line}" for line in withheld.config_lines(plan, needed))
        return (
            f"`{check.cmd}` fails for want of {listed(needed)}, which the run withholds. No maker can mend that. "
            f"Add this to {config_file(plan)}, knowing that agents' commands will see it too:"
            f"\n\n{lines}\n\n{_see_check(checkout)}"
        )
    if checkout.shared.sandbox.confines and (
        line := next(filter(withheld.READ_ONLY.search, complaints.values()), None)
    ):
        return (
            f"`{check.cmd}` writes outside its checkout, which the sandbox forbids: {line}\nNo maker can mend that. "
            f"Point the tool at the checkout or /tmp, or resume with --sandbox off. {_see_check(checkout)}"
        )
    return ""


def _see_check(checkout: Checkout) -> str:
    command = f"supervisor check {checkout.shared.plan.name}"
    return f"`{command}` compares the sandbox with your own shell, and tries each config line."


def _complaints(check: Check, result: CommandResult, failed: Collection[str]) -> dict[str, str]:
    """For each of these that failed in the run, the line that says why."""
    reasons = result.inventory.reasons if result.inventory else {}
    last_word = telling_line(result.excerpt)
    complaints = {test: reasons.get(test, "") for test in result.failing if test in failed}
    unloaded = result.inventory.uncollected if result.inventory else ()
    complaints |= {name: last_word for name in unloaded if name in failed}
    if check.id in failed and result.why:
        complaints[check.id] = last_word
    return complaints


async def _secrets_read(checkout: Checkout, check: Check, result: CommandResult) -> list[Withheld]:
    shared = checkout.shared
    variables = withheld.variables(shared)
    secrets = [v for v in variables if not v.name.startswith(_OUR_OWN) or v.is_named_in(result.excerpt)]
    files = await run_sync(withheld.ignored_files, shared)
    secrets += [f for f in files if shared.denylist.covers(f.name) and (shared.repo.root / f.name).is_file()]
    if not secrets:
        return []
    trial = _DecoyTrial(checkout, check, result)
    if not await trial.changes_the_failure(secrets) or await trial.changes_the_failure([]):  # that one may be flaky
        return []
    return await withheld.narrow(secrets, trial.changes_the_failure)


class _DecoyTrial:
    def __init__(self, checkout: Checkout, check: Check, failed: CommandResult) -> None:
        if failed.code is None:  # a prompt that nobody answers is not waited out again
            check = check.model_copy(update={"timeout": min(check.timeout, _PROMPT_SECONDS)})
        self._checkout, self._check = checkout, check
        complaints = _complaints(check, failed, failures(check, failed))
        one_of_each = {complaint: name for name, complaint in complaints.items()}
        self._before = {name: complaint for complaint, name in list(one_of_each.items())[:_EXAMPLES]}
        self._passing = failed.inventory.passed[:_EXAMPLES] if failed.inventory else []
        are_tests = failed.inventory is not None and self._before.keys() <= failed.inventory.tests.keys()
        self._only = [*self._before, *self._passing] if are_tests else []
        self._attempts = Attempts(checkout, check)

    async def changes_the_failure(self, decoys: Sequence[Withheld]) -> bool:
        self._attempts.check = self._check.model_copy(update={"cmd": self._command_with(decoys)})
        result = await self._attempts.run(self._only)
        for decoy in decoys:
            if decoy.setting == "carry":
                await self._checkout.run(f"rm -f -- {self._place_of(decoy)}", 60)
        crashed = result.inventory is None and self._check.id not in self._before
        if result.code is None or crashed or set(self._passing).intersection(result.failing):
            return False  # a decoy broke something, so the run says nothing
        after = _complaints(self._check, result, self._before)
        return any(_has_moved(before, after.get(name), decoys) for name, before in self._before.items())

    def _command_with(self, decoys: Sequence[Withheld]) -> str:
        steps = []
        for decoy in decoys:
            if decoy.setting == "pass_env":
                steps.append(f"export {decoy.name}={_DECOY}")
            else:
                content = "".join(f"{name}={_DECOY}\n" for name in decoy.also_known_as)
                steps.append(f"printf %s {shlex.quote(content)} > {self._place_of(decoy)}")
        command = self._check.cmd or ""
        return "\n".join([*steps, self._checkout.shared.unmasked.get(command, command)])

    def _place_of(self, file: Withheld) -> str:
        return shlex.quote(str(self._checkout.path / file.name))


def _has_moved(before: str, after: str | None, decoys: Sequence[Withheld]) -> bool:
    """A failure that merely changes proves little: a decoy can break what worked well without the variable."""
    if after is None:
        return True
    was_about_them = _ABOUT_CREDENTIALS.search(before) or not decoys or any(d.is_named_in(before) for d in decoys)
    return bool(was_about_them) and without_numbers(after) != without_numbers(before)


async def _paths_missed(checkout: Checkout, result: CommandResult, complaints: dict[str, str]) -> list[Withheld]:
    """The hidden sockets and credentials that a failure to reach something names."""
    if not any(map(_UNREACHABLE.search, complaints.values())):
        return []
    text = "\n".join([*complaints.values(), result.excerpt])
    return [path for path in await _guarded_paths(checkout, text) if path.is_named_in(text)][:1]


async def _guarded_paths(checkout: Checkout, text: str) -> list[Withheld]:
    """Any other path that the sandbox lacks may be only what an earlier run of the tests left in /tmp."""
    hidden = await withheld.hidden_paths(checkout, text)
    private = checkout.shared.private
    return [item for item in hidden if item.path.is_socket() or any(map(item.path.is_relative_to, private))]


async def note_on_skips(checkout: Checkout, commit: str, check: Check, result: CommandResult) -> str:
    """What was skipped, and which withheld thing is the likely cause."""
    if result.inventory is None or not (skipped := result.inventory.skipped):
        return ""
    reasons = Counter(one_line(reason, 80) for reason in result.inventory.skip_reasons.values() if reason)
    which = listed((f'"{reason}" ({count})' for reason, count in reasons.most_common()), 3) or listed(skipped, 3)
    verb = "was" if len(skipped) == 1 else "were"
    note = f"{counted(len(skipped), 'test')} {verb} skipped by `{check.cmd}` on the base, and prove nothing: {which}."
    text = "\n".join(result.inventory.skip_reasons.values())
    return " ".join(filter(None, [note, await likely_cause(checkout, commit, text), _see_check(checkout)]))


async def note_on_failure(checkout: Checkout, check: Check, result: CommandResult) -> str:
    """For a failure that was not shown to be the environment's, but that speaks of something withheld."""
    cause = await likely_cause(checkout, None, result.excerpt)
    return cause and f"`{check.cmd}` fails on the base. {cause} {_see_check(checkout)}"


async def likely_cause(checkout: Checkout, commit: str | None, output: str) -> str:
    """A sentence on the withheld things that this output speaks of, or failing that, the commit's code."""
    shared = checkout.shared
    candidates = withheld.variables(shared) + await run_sync(withheld.ignored_files, shared)
    candidates += await _guarded_paths(checkout, output)
    candidates = _not_plain_files(checkout, candidates)
    likely = [candidate for candidate in candidates if candidate.is_named_in(output)]
    if commit and not likely:
        likely = await run_sync(withheld.named_in_code, shared, commit, candidates)
    return f"The run withholds {listed(likely, 5)}, which is the likely cause." if likely else ""


def _not_plain_files(checkout: Checkout, candidates: list[Withheld]) -> list[Withheld]:
    """An ignored `build` or `data` is a word that any code has."""
    denylist = checkout.shared.denylist
    return [c for c in candidates if c.setting != "carry" or denylist.covers(c.name) or "." in c.name]
