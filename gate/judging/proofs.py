"""A bug is a failing test: runs hunters' reproductions, which are untrusted input."""

import posixpath
import re
from collections.abc import Iterable
from pathlib import PurePosixPath

from anyio.to_thread import run_sync

from gate.checkout.checkouts import Checkouts, SetupFailed
from gate.filekinds import is_config_file, is_litter
from gate.files import inside
from gate.git.repo import Repo
from gate.guard import Guard
from gate.judging.attempts import Attempts
from gate.judging.causes import without_numbers
from gate.judging.packages import as_check
from gate.judging.reach import doubt_about_failure, doubt_about_pass
from gate.judging.runner import CommandResult
from gate.judging.symptoms import symptom
from gate.oracle.diff import diff_oracle
from gate.oracle.model import FileChange, OracleRules
from gate.records import Reproduction, Trial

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
    if checkouts.denylist.covers(path) or is_litter(path) or inside(path, checkouts.lending.paths):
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
    checkout = checkouts.get("proofs-1", "gate")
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
    """By a file, a folder, or a file in the place of one of its folders; in any letter case."""
    wanted = f"{path.casefold()}/"
    return any(wanted.startswith(other := f"{name.casefold()}/") or other.startswith(wanted) for name in paths)


def renamed(repro: Reproduction, tag: str) -> Reproduction:
    """For when its path is taken: hunters see neither each other's files, nor those that come later."""
    folder, slash, file = repro.path.rpartition("/")
    if not (stem := file.partition(".")[0]):
        return repro
    new = f"{tag.lower()}_{stem}" if stem.endswith(("_test", "_spec")) else f"{stem}_{tag.lower()}"
    new_file = file.replace(stem, new, 1)
    command = repro.command.replace(file, new_file) if file in repro.command else repro.command.replace(stem, new, 1)
    return Reproduction(path=f"{folder}{slash}{new_file}", content=repro.content, command=command)


def with_reproduction(repo: Repo, tree: str, repro: Reproduction) -> str:
    return repo.edit_tree(tree, {repro.path: repo.store(repro.content)})


async def prove(checkouts: Checkouts, commit: str, repro: Reproduction) -> Trial:
    """`failed` only if it fails twice, the same way, in the code under test."""
    first = await trial(checkouts, commit, repro)
    if first.result == "invalid":
        return first
    second = await trial(checkouts, commit, repro)
    if (second.result, second.failing) != (first.result, first.failing):
        return first.model_copy(update={"result": "invalid", "why": "it flickers: two runs disagreed"})
    return await _against_a_blank(checkouts, repro, first) if first.result == "failed" else first


async def _against_a_blank(checkouts: Checkouts, repro: Reproduction, red: Trial) -> Trial:
    """What fails just the same with an empty file in its place is no failure of the reproduction's."""
    least = "".join(re.findall(r"(?m)^package .*\n", repro.content)[:1])  # Go compiles no file without that line
    tree = await run_sync(with_reproduction, checkouts.repo, red.commit, repro.model_copy(update={"content": least}))
    blank = await _run(checkouts, red.commit, tree, repro)
    if isinstance(blank, str):
        return red.model_copy(update={"result": "invalid", "why": blank})
    if red.failing:
        own = any(test not in blank.failing for test in red.failing)
    else:
        own = blank.why != red.why or without_numbers(blank.excerpt[-_EXCERPT:]) != without_numbers(red.excerpt)
    return red if own else red.model_copy(update={"result": "invalid", "why": "it fails the same way when it is empty"})


async def passes_twice(
    checkouts: Checkouts, commit: str, repro: Reproduction, red: Trial | None, tree: str | None = None
) -> Trial:
    """Runs the reproduction. It has `passed` only if it passes twice, as it had to fail twice."""
    first = await trial(checkouts, commit, repro, red, tree)
    return await trial(checkouts, commit, repro, red, tree) if first.result == "passed" else first


async def trial(
    checkouts: Checkouts, commit: str, repro: Reproduction, red: Trial | None = None, tree: str | None = None
) -> Trial:
    """Runs the hunter's own bytes on a clean checkout. Given the `red` trial, its failing tests must now pass."""
    tree = await run_sync(with_reproduction, checkouts.repo, tree or commit, repro)
    ran = await _run(checkouts, commit, tree, repro)
    if isinstance(ran, str):
        return Trial(commit=commit, result="invalid", why="its checkout could not be prepared", excerpt=ran)
    failing = tuple(ran.inventory.failed) if ran.inventory else ()
    seen = Trial(commit=commit, result="failed", why=ran.why, excerpt=ran.excerpt[-_EXCERPT:], failing=failing)
    if ran.why:
        seen = seen.model_copy(update={"symptom": symptom(ran)})
    if not ran.why or ran.short_of_coverage:
        seen = seen.model_copy(update={"result": "passed", "why": ""})
        doubt = doubt_about_pass(ran, repro, red)
    else:
        doubt = doubt_about_failure(ran, repro)
    return seen.model_copy(update={"result": "invalid", "why": doubt}) if doubt else seen


async def _run(checkouts: Checkouts, commit: str, tree: str, repro: Reproduction) -> CommandResult | str:
    timeout = min(TIMEOUT, max(check.timeout for check in checkouts.plan.runnable))
    async with checkouts.limiter:
        with checkouts.borrow("proofs", "gate") as checkout:  # as many as `check_jobs` lets run at once
            try:
                await checkout.sync(commit, tree)
                await checkout.provision()
            except SetupFailed as error:
                return str(error)
            return await Attempts(checkout, as_check(checkouts.plan, repro, timeout)).counted()
