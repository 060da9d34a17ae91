"""Finds out, before any money is spent, whether the checks can judge this repository's commits."""

import json
import os
import re
import shutil
from collections.abc import Iterator
from pathlib import Path

from anyio.to_thread import run_sync

from gate.checkout.checkouts import Checkout, Checkouts, SetupFailed
from gate.checkout.lending import other_ignored
from gate.errors import SupervisorError
from gate.events import Baselined, Checked, Warned
from gate.filekinds import is_config_file, is_test_file
from gate.git.repo import Repo, join, split
from gate.inventory.model import CUT_SHORT, UNREPORTED, Gap, Inventory
from gate.judging.attempts import Attempts
from gate.judging.checks import now, result_of, rewritten_oracle
from gate.judging.reruns import Reruns, Standing, failure_beyond_tests, failures
from gate.judging.runner import CommandResult, run_once
from gate.oracle.markers import has_inline_tests
from gate.oracle.model import OracleDiff
from gate.plan import Check
from gate.records import BaseFailure
from gate.rules.flakes import expectations_on_base
from gate.rules.state import State
from gate.store.journal import Journal
from gate.text import listed

_MISSING_RUNNER = re.compile(
    r"^\S*python[\d.]*: No module named (pytest|tox|nox|mypy|ruff|flake8|pylint|coverage)$", re.M
)
_LONE_PYTEST = re.compile(r"(?:cd \S+ && )?(?:\w+=\S* )*(?:\S+ run )?(?:\S*python\S* -m |\S*/)?pytest(?: [^;&|\n]*)?")
_STANDARD = re.compile(r"/lib(64)?/(python|pypy)[\d.]+t?/(?!site-packages|dist-packages)")
_OWN_PYTHONPATH = (
    "Check {} replaces PYTHONPATH, so the gate cannot see whether pytest imports an installed copy, and reads only "
    "the last pytest's report. Keep the old value, as in PYTHONPATH=$PYTHONPATH:src."
)
_TRIAL_BYTES = 200 << 20


async def preflight(checkouts: Checkouts, journal: Journal) -> None:
    """Runs the checks on the base, and records the tests that they know."""
    state, checkout = journal.state, checkouts.get("checks", "gate")
    await run_sync(_require_lfs_objects, checkouts.repo, state.base)
    await checkout.sync(state.base)
    tree = checkout.tree or ""
    if (recorded := await run_sync(checkout.record)) != tree:
        changed = listed(change.path for change in await run_sync(checkouts.repo.changes, tree, recorded))
        raise SupervisorError(
            f"A fresh checkout of the base differs from it in {changed}. "
            "Check their filters and line endings, run `git add --renormalize .`, and commit."
        )
    try:
        await checkout.provision()
    except SetupFailed as error:
        raise SupervisorError(f"{error}\nIt runs in a clean checkout, and can write only there. Fix `setup`.") from None
    started = now(checkout)
    standings = {check: await _run_on_base(checkout, state, check) for check in state.plan.runnable}
    runs = {check: standing.whole for check, standing in standings.items()}
    rewritten = tuple(await run_sync(rewritten_oracle, checkout, started))
    await _require_no_ignored_help(checkout, state.base, runs)
    for check, ran in runs.items():
        _require_program(check, ran)
        await run_sync(_require_own_code, checkout, state.base, ran)
        if ran.inventory is None:
            text = f"Check {check.id} gave no test inventory on the base, so a vanished test could go unseen."
            journal.append(Warned(text=text + " If it runs tests, set its `junit` path." * (not _crashed(check, ran))))
        if ran.lost_shim:
            journal.append(Warned(text=_OWN_PYTHONPATH.format(check.id)))
    found = {check.id: await run_sync(_baseline, checkouts.repo, state.base, check, ran) for check, ran in runs.items()}
    inventories = {name: inventory for name, inventory in found.items() if inventory}
    results = tuple(result_of(checkout, check, standing) for check, standing in standings.items())
    red = {r.id: BaseFailure(exit_code=r.exit_code, ids=r.inherited, why=r.why) for r in results if not r.ok}
    journal.append(Baselined(commit=state.base, inventories=inventories, rewritten=rewritten, failures=red))
    journal.append(Checked(commit=state.base, tree=tree, results=results, oracle=OracleDiff()))


async def _run_on_base(checkout: Checkout, state: State, check: Check) -> Standing:
    """Whatever fails here is what later commits inherit."""
    attempts = Attempts(checkout, check, on_base=True)
    standing = await Reruns(attempts, expectations_on_base(state, check)).settle()
    if standing.failure is None:
        return standing
    whole = standing.whole if standing.whole.why else standing.failure
    failed = failures(check, whole)
    may_be_tolerated = state.plan.known_failures or not state.plan.goal_is_task
    if may_be_tolerated and check.id not in failed and await failure_beyond_tests(attempts, whole):
        failed.add(check.id)
    return Standing(whole, inherited=failed, runs=standing.runs)


def _baseline(repo: Repo, base: str, check: Check, ran: CommandResult) -> Inventory | None:
    if ran.inventory is None:
        return UNREPORTED if _crashed(check, ran) else None
    gaps = {name: _with_doctests(repo, base, name, gap) for name, gap in ran.inventory.gaps.items()}
    inventory = ran.inventory.model_copy(update={"reasons": {}, "gaps": gaps})  # failure messages can quote secrets
    # `a && b`, `pytest -x` and cargo stop at a failure, and some reporters leave out a file that did not load.
    ran_through = ran.code == 1 and ran.started_pytest and _LONE_PYTEST.fullmatch(check.cmd or "")
    cut_short = ran.why and not ran_through and (inventory.tests or inventory.uncollected)
    return inventory.joined(CUT_SHORT) if cut_short else inventory


def _with_doctests(repo: Repo, base: str, module: str, gap: Gap) -> Gap:
    """A module that did not import owes its doctests, if it has any."""
    if gap.has_tests or gap.prefix != module:
        return gap
    files = (path for path in repo.entries(base) if f"/{path}".endswith(f"/{module.replace('.', '/')}.py"))
    return Gap(prefix=module, has_tests=any(has_inline_tests(path, repo.blob(f"{base}:{path}")) for path in files))


def _crashed(check: Check, ran: CommandResult) -> bool:
    """A runner that would have reported, had it got that far."""
    return ran.inventory is None and bool(ran.why) and (ran.started_pytest or check.junit is not None)


def _require_program(check: Check, ran: CommandResult) -> None:
    if ran.why and (ran.code in (126, 127) or _MISSING_RUNNER.search(ran.excerpt)):
        raise SupervisorError(
            f"The check `{check.cmd}` cannot run: it exited {ran.code}.\n{ran.excerpt[-1000:]}\n"
            'Correct the command, or install what it needs with a setup command, as in --setup "npm ci".'
        )


def _require_own_code(checkout: Checkout, base: str, ran: CommandResult) -> None:
    """Checks that import some other copy of the project would say nothing about the maker's work."""
    if not ran.imports:
        return
    for modules in _own_modules(list(checkout.shared.repo.entries(base))):
        used = {name: file for name, file in ran.imports.items() if name in modules and not _STANDARD.search(file)}
        # If any of a source folder is imported from the tree, a namesake elsewhere is only a vendored library's.
        if used and not any(_is_under_test(checkout, Path(file)) for file in used.values()):
            module, file = min(used.items())
            setup = "python3 -m venv .venv && .venv/bin/pip install -e . pytest"
            line = json.dumps("uv sync" if (checkout.path / "uv.lock").exists() else setup)
            raise SupervisorError(
                f"The checks import {module} from {file}, not from {modules[module]} in the commit under test. "
                f"Add this line to supervisor.toml, with your test dependencies:\n\n    setup = {line}"
            )


def _own_modules(paths: list[str]) -> Iterator[dict[str, str]]:
    """For each folder that may be on the import path, its modules and their files."""
    projects = {os.path.dirname(p) for p in paths if os.path.basename(p) in ("pyproject.toml", "setup.py")} | {""}
    sources = [path for path in paths if path.endswith(".py") and not is_test_file(path) and not is_config_file(path)]
    for root in (os.path.join(project, layout, "") for project in projects for layout in ("", "src", "lib", "python")):
        within = (path for path in sources if path.startswith(root))
        yield {path[len(root) : -3].removesuffix("/__init__").replace("/", "."): path for path in within}


def _is_under_test(checkout: Checkout, file: Path) -> bool:
    installed = {"site-packages", "dist-packages"} & set(file.parts)
    return not installed and (file.is_relative_to(checkout.path) or file.is_relative_to(checkout.cwd))


async def _require_no_ignored_help(checkout: Checkout, base: str, runs: dict[Check, CommandResult]) -> None:
    """A base that is red only for want of an ignored file would send the maker after a fault that is not there."""
    red = {check: ran for check, ran in runs.items() if ran.why and ran.code is not None}
    if not red or not (candidates := await run_sync(_candidates, checkout)):
        return
    shared = checkout.shared

    async def scores(paths: list[str]) -> list[tuple[bool, int]]:
        checkout.lending = shared.lending.plus(shared.repo.root, paths)
        try:
            await checkout.sync(base)
            await checkout.provision()
            return [_score(await run_once(checkout, check)) for check in runs]
        finally:
            checkout.take_back()

    without, best = [_score(ran) for ran in runs.values()], await scores(candidates)
    if best <= without or await scores([]) >= best:  # the second try tells a flaky check from a needed file
        return
    while len(candidates) > 1:
        for half in (candidates[: len(candidates) // 2], candidates[len(candidates) // 2 :]):
            if await scores(half) >= best:
                candidates = half
                break
        else:
            break
    raise SupervisorError(
        f"The checks need files that git ignores, which a clean checkout lacks: {listed(candidates)}. "
        f"Add this line to supervisor.toml:\n\n    carry = {json.dumps([*shared.plan.carry, *candidates])}"
    )


def _score(ran: CommandResult) -> tuple[bool, int]:
    passed = sum(outcome == "passed" for outcome in ran.inventory.tests.values()) if ran.inventory else 0
    return not ran.why, passed + (len(ran.inventory.tests) if ran.inventory and not ran.inventory.uncollected else 0)


def _candidates(checkout: Checkout) -> list[str]:
    """Secrets are never lent on a guess, nor is anything too large to copy for one."""
    shared = checkout.shared
    found = [path for path in other_ignored(shared.repo, shared.lending) if not shared.denylist.covers(path)]
    return [path for path in found if (shared.repo.root / path).exists() and _is_small(shared.repo.root / path)]


def _is_small(path: Path) -> bool:
    left = _TRIAL_BYTES - path.stat().st_size
    for parent, _, names in os.walk(path):
        left -= sum(os.lstat(os.path.join(parent, name)).st_size + 4096 for name in names)
        if left < 0:
            break
    return left >= 0


def _require_lfs_objects(repo: Repo, base: str) -> None:
    entries = repo.entries(base)
    attributes = (entry.blob for path, entry in entries.items() if os.path.basename(path) == ".gitattributes")
    if not any(b"filter=lfs" in repo.blob(blob) for blob in attributes):
        return
    fields = split(repo.raw("check-attr", "-z", "--stdin", "filter", stdin=join(entries)))
    for path in (path for path, value in zip(fields[::3], fields[2::3], strict=True) if value == "lfs"):
        if not (pointer := re.search(rb"^oid sha256:(\w{64})$", repo.blob(entries[path].blob)[:500], re.M)):
            continue
        oid = pointer[1].decode()
        ready = shutil.which("git-lfs") and repo.text("config", "filter.lfs.smudge", ok=(0, 1))
        if not ready or not (repo.common_dir / "lfs/objects" / oid[:2] / oid[2:4] / oid).exists():
            raise SupervisorError(
                f"{path} is in Git LFS, and its content is not here. Run `git lfs install && git lfs pull`."
            )
