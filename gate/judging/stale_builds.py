"""Finds carried files that the checks may have used in place of the changed source, such as an old `dist/`."""

import posixpath
from collections.abc import Sequence
from pathlib import Path

from anyio.to_thread import run_sync

from gate.checkout.carrying import Carried
from gate.checkout.checkouts import Checkout, Checkouts
from gate.checkout.products import THIRD_PARTY
from gate.filekinds import is_litter, is_manifest, is_source
from gate.judging import controls
from gate.records import CheckResult


async def stale_builds(checkout: Checkout, base: str, commit: str, results: Sequence[CheckResult]) -> tuple[str, ...]:
    """The carried paths that may be a build of source which has changed since, if the checks need them."""
    shared, before = checkout.shared, checkout.shared.carried
    changed, likely, possible = await run_sync(_suspects, shared, base, commit) if shared.plan.carry else ([], [], [])
    for group in controls.by_package_and_language(changed) if possible and not likely else ():
        if await controls.is_unseen(checkout, commit, group, results):
            likely = possible
            break
    if not likely:
        return ()
    await run_sync(checkout.renew)
    checkout.carried = Carried().plus(shared.repo.root, (path for path in before.paths if path not in likely))
    try:
        return () if await controls.gives_the_same(checkout, commit, None, results) else tuple(likely)
    finally:
        checkout.carried = before
        await run_sync(checkout.renew)


def _suspects(shared: Checkouts, base: str, commit: str) -> tuple[list[str], list[str], list[str]]:
    """The changed source; the carried paths that look like a build of it; and all that could be one.

    The first kind needs no control: one package's tests may import the source while another's import its `dist/`.
    """
    repo, tracked = shared.repo, shared.repo.entries(commit)
    changed = controls.product_source(repo, shared.plan, base, (change.path for change in repo.changes(base, commit)))
    packages = sorted({"", *(posixpath.dirname(path) for path in tracked if is_manifest(path))}, key=len, reverse=True)

    def package_of(path: str) -> str:
        return next(package for package in packages if not package or path.startswith(f"{package}/"))

    touched = {(package_of(path), controls.family_of(path)) for path in changed}
    source = controls.product_source(repo, shared.plan, base, tracked)
    built_together = [Path(path) for path in source if (package_of(path), controls.family_of(path)) in touched]
    names, changed_stems = {path.name for path in built_together}, {Path(path).stem for path in changed}
    likely, possible = [], []
    for carried in shared.carried.paths:
        top = repo.root / carried
        if top.name in THIRD_PARTY or is_litter(carried) or (top / "pyvenv.cfg").exists():
            continue
        files = [file for file in (top, *top.rglob("*")) if file.is_file()]
        programs = [file for file in files if _is_binary(file) or (is_source(file.name) and top.is_dir())]
        stems = {path.stem for path in built_together if package_of(str(path)) == package_of(carried)}
        if any(file.name.partition(".")[0] in stems and file.name not in names for file in programs):
            likely.append(carried)
        if programs or any(stem in file.name for file in files for stem in changed_stems):
            possible.append(carried)
    return changed, likely, possible


def _is_binary(file: Path) -> bool:
    with file.open("rb") as content:
        return b"\0" in content.read(8000)
