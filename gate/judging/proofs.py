"""A bug is a failing test: runs hunters' reproductions, which are untrusted input."""

import posixpath
import re
from collections.abc import Iterable
from functools import partial
from pathlib import PurePosixPath

from anyio.to_thread import run_sync

from gate.checkout.checkouts import Checkout, Checkouts
from gate.filekinds import is_config_file, is_litter, name_of
from gate.files import inside
from gate.git.repo import Repo
from gate.guard import Guard
from gate.judging import controls
from gate.judging.attempts import SETUP_FAILED, IsFailure, has_failed, proves_nothing, run_on
from gate.judging.causes import without_numbers
from gate.judging.reach import doubt_about_failure, doubt_about_pass
from gate.judging.repeating import TO_BELIEVE, repeated
from gate.judging.runner import CommandResult
from gate.judging.symptoms import messages, prints_the_same, symptom
from gate.oracle.diff import diff_oracle
from gate.oracle.model import FileChange, OracleRules
from gate.plan import Check, Plan
from gate.records import RegressionTest, Reproduction, Trial

MAX_BYTES = 64_000
MAX_COMMAND = 2_000
TIMEOUT = 600
_EXCERPT = 4000
_NAME_BYTES, _PATH_BYTES = 200, 800

_PATH = re.compile(r"[\w.@+][\w.@+ -]{0,120}(/[\w.@+][\w.@+ -]{0,120}){0,20}")


def objection(checkouts: Checkouts, commit: str, repro: Reproduction) -> str | None:
    """Why this reproduction may not be written or run."""
    path, plan = repro.path, checkouts.plan
    if not _PATH.fullmatch(path) or posixpath.normpath(path) != path or ".." in path.split("/"):
        return "its path is not a plain path inside the repository"
    if len(path.encode()) > _PATH_BYTES or any(len(name.encode()) > _NAME_BYTES for name in path.split("/")):
        return "its path is too long"
    if not repro.content.strip() or not repro.command.strip() or "\0" in repro.command:
        return "its file or its command is empty or malformed"
    if len(repro.content.encode(errors="replace")) > MAX_BYTES or len(repro.command) > MAX_COMMAND:
        return f"it is larger than {MAX_BYTES:,} bytes, or its command is too long"
    if checkouts.denylist.covers(path) or is_litter(path) or inside(path, checkouts.carried.paths):
        return "its path is denylisted, or belongs to dependencies or caches"
    entries = checkouts.repo.entries(commit)
    if is_taken(path, entries):
        return "its path would overwrite a file"
    commands = tuple(map(plan.from_root, plan.commands))
    rules = OracleRules(globs=(), may_edit=(), commands=commands, spec=plan.spec, manifests="whole")
    change = FileChange(path, None, "new", "", "100644")
    steers = diff_oracle([change], lambda _: repro.content.encode(errors="replace"), rules, entries).changes
    if steers or is_config_file(path) or PurePosixPath(path).name.startswith("."):
        return "its path names a config file"
    checkout = checkouts.get("proofs", "gate")
    guard = Guard(
        checkout.path,
        plan.level,
        plan.strict,
        denylist=plan.denylist,
        strict_allow=plan.strict_allow,
        checks=plan.commands,
        private=checkouts.private,
    )
    verdict = guard.judge("Bash", {"command": repro.command})
    return None if verdict.allowed else f"the guard refuses its command ({verdict.rule})"


def is_taken(path: str, paths: Iterable[str]) -> bool:
    """Whether a file or folder has this path, or a file has that of one of its folders, in any letter case."""
    wanted = f"{path.casefold()}/"
    return any(wanted.startswith(other := f"{name.casefold()}/") or other.startswith(wanted) for name in paths)


def renamed(repro: Reproduction, tag: str) -> Reproduction:
    """The reproduction with `tag` in its file's name. Hunters do not see each other's files, so paths can clash."""
    folder, slash, file = repro.path.rpartition("/")
    if not (stem := file.partition(".")[0]):
        return repro
    new = f"{tag.lower()}_{stem}" if stem.endswith(("_test", "_spec")) else f"{stem}_{tag.lower()}"
    new_file = file.replace(stem, new, 1)
    command = repro.command.replace(file, new_file) if file in repro.command else repro.command.replace(stem, new, 1)
    return Reproduction(path=f"{folder}{slash}{new_file}", content=repro.content, command=command)


def with_reproduction(repo: Repo, tree: str, repro: Reproduction) -> str:
    return repo.with_file(tree, repro.path, repro.content)


async def prove(checkouts: Checkouts, commit: str, repro: Reproduction, accused: str = "") -> Trial:
    """Judges a reproduction. It has `failed` only if it fails twice, the same way, in the code under test.

    `accused` is the file in which the bug is said to be.
    """
    async with checkouts.reserve("proofs") as checkout:
        ran = await run_reproduction(checkout, commit, repro)
        first = _judged(ran, commit, repro)

        def agrees(again: Trial) -> bool:
            return (again.result, again.failing) == (first.result, first.failing)

        if first.result == "invalid":
            return first
        if not agrees(await repeated(partial(trial_in, checkout, commit, repro), agrees, TO_BELIEVE - 1)):
            return _invalid(first, "it flickers: two runs disagreed")
        if first.result == "failed" and await _fails_when_empty(checkout, commit, repro, ran):
            return _invalid(first, "it fails the same way when it is empty")
        if messages(ran) and await _fails_without_the_source(checkout, commit, repro, ran, accused):
            return _invalid(first, "it fails the same way when no source can be loaded, so it does not test the code")
    return first


def _invalid(seen: Trial, why: str) -> Trial:
    return seen.model_copy(update={"result": "invalid", "why": why})


async def _fails_when_empty(checkout: Checkout, commit: str, repro: Reproduction, red: CommandResult) -> bool:
    """Whether the command fails for some other reason than the reproduction's file, such as an old failing test."""
    least = "".join(re.findall(r"(?m)^package .*\n", repro.content)[:1])  # Go compiles no file without that line
    blank = await run_reproduction(checkout, commit, repro.model_copy(update={"content": least}))
    if red.inventory and red.inventory.failed:
        return set(red.inventory.failed) <= set(blank.failing)
    return blank.why == red.why and without_numbers(blank.excerpt) == without_numbers(red.excerpt)


async def _fails_without_the_source(
    checkout: Checkout, commit: str, repro: Reproduction, red: CommandResult, accused: str
) -> bool:
    """Whether the test fails just as before with all source unloadable, as `assert 1 == 2` does."""
    repo, plan = checkout.shared.repo, checkout.shared.plan
    entries = await run_sync(repo.entries, commit)
    paths = [path for path, entry in entries.items() if entry.mode == controls.PROGRAM and "." not in name_of(path)]
    paths += [*entries.keys() & {accused}, *await run_sync(controls.product_source, repo, plan, plan.base, entries)]
    tree = await run_sync(controls.with_unloadable, repo, commit, paths)
    ran = await run_reproduction(checkout, commit, repro, tree, proves_nothing)
    return symptom(ran) == symptom(red) and prints_the_same(ran.excerpt, red.excerpt)


async def trial(
    checkouts: Checkouts, commit: str, repro: Reproduction, red: Trial | None = None, tree: str | None = None
) -> Trial:
    async with checkouts.reserve("proofs") as checkout:
        return await trial_in(checkout, commit, repro, red, tree)


async def trial_in(
    checkout: Checkout, commit: str, repro: Reproduction, red: Trial | None = None, tree: str | None = None
) -> Trial:
    """Runs the reproduction once, and judges the run. Given the `red` trial, its failing tests must now pass."""
    return _judged(await run_reproduction(checkout, commit, repro, tree), commit, repro, red)


def _judged(ran: CommandResult, commit: str, repro: Reproduction, red: Trial | None = None) -> Trial:
    if ran.why == SETUP_FAILED:
        return Trial(commit=commit, result="invalid", why="its checkout could not be prepared", excerpt=ran.excerpt)
    failing = tuple(ran.inventory.failed) if ran.inventory else ()
    seen = Trial(commit=commit, result="failed", why=ran.why, excerpt=ran.excerpt[-_EXCERPT:], failing=failing)
    if ran.why:
        seen = seen.model_copy(update={"symptom": symptom(ran)})
    if not ran.why or ran.short_of_coverage:
        seen = seen.model_copy(update={"result": "passed", "why": ""})
        doubt = doubt_about_pass(ran, repro, red)
    else:
        doubt = doubt_about_failure(ran, repro)
    return _invalid(seen, doubt) if doubt else seen


async def run_reproduction(
    checkout: Checkout, commit: str, repro: Reproduction, tree: str | None = None, is_failure: IsFailure = has_failed
) -> CommandResult:
    """Adds the reproduction's file to the commit, or to `tree` in its place, and runs its command."""
    tree = await run_sync(with_reproduction, checkout.shared.repo, tree or commit, repro)
    return await run_on(checkout, as_check(checkout.shared.plan, repro), commit, tree, is_failure=is_failure)


def as_check(plan: Plan, repro: Reproduction | RegressionTest) -> Check:
    """A test's command as a check that starts in the right folder.

    With `dir`, a hunter's shell starts at the root while the checks run in the package. It may have written for either.
    """
    folder, command = rf"""['"]?(?:\./)?{re.escape(plan.dir)}(?![\w.-])""", repro.command
    names_package = re.search(rf"[\s=]{folder}", command) and repro.path.removeprefix(f"{plan.dir}/") not in command
    is_for_root = repro.path in command or re.search(rf"\bcd +{folder}", command) or names_package
    at_root, timeout = bool(is_for_root) or not inside(repro.path, [plan.dir]), max(c.timeout for c in plan.runnable)
    return Check(id="reproduction", cmd=command, timeout=min(TIMEOUT, timeout), at_root=at_root)
