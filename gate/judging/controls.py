"""Controls show whether a test can see some source: make that source unloadable, run again, and compare."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence

from anyio.to_thread import run_sync

from gate.checkout.checkouts import Checkout
from gate.checkout.setup import SetupFailed
from gate.filekinds import JS, is_config_file, is_source
from gate.git.repo import FILE, Entry, Repo
from gate.judging.attempts import Attempts
from gate.plan import Plan
from gate.records import CheckResult
from gate.survey.roles import roles_of

# By language, a file that prints a word and exits with a code of its own, so that a subprocess shows it too.
_UNLOADABLE = {
    "py": '#!/usr/bin/env python3\nprint("unloadable")\nraise SystemExit(97)\n',
    "js": '#!/usr/bin/env node\nconsole.log("unloadable");\nprocess.exit(97);\n',
    "rb": '#!/usr/bin/env ruby\nputs "unloadable"\nexit 97\n',
    "php": '#!/usr/bin/env php\n<?php echo "unloadable"; exit(97);\n',
}
_OTHERWISE = "#!/bin/sh\necho unloadable\nexit 97\n"  # a shell runs it, and no compiler accepts it
PROGRAM = "100755"


def family_of(path: str) -> str:
    """The file's suffix, or one name for the suffixes that are built together."""
    suffix = posixpath.splitext(path)[1][1:].lower()
    return "js" if re.fullmatch(JS, suffix) else "c" if re.fullmatch(r"[ch](pp|xx)?|cc|hh", suffix) else suffix


def product_source(repo: Repo, plan: Plan, base: str, paths: Iterable[str]) -> list[str]:
    """Those of the paths that hold the product's code, and not tests, settings or type stubs."""
    code = (path for path in paths if is_source(path) and not path.endswith((".pyi", ".d.ts")))
    return [path for path in code if not is_config_file(path) and not roles_of(repo, plan, base).is_test(path)]


def with_unloadable(repo: Repo, commit: str, paths: Sequence[str]) -> str:
    """The commit's tree, with each of these files replaced by one that cannot be loaded."""
    programs = {path for path, entry in repo.entries(commit).items() if entry.mode == PROGRAM}
    blobs = {name: repo.store(_UNLOADABLE.get(name, _OTHERWISE)).blob for name in set(map(family_of, paths))}
    return repo.edit_tree(commit, {p: Entry(PROGRAM if p in programs else FILE, blobs[family_of(p)]) for p in paths})


def by_package_and_language(paths: Iterable[str]) -> list[list[str]]:
    """The groups that are tried apart, since a check that sees one of them says nothing of the others."""
    groups = defaultdict(list)
    for path in paths:
        groups[posixpath.dirname(path), family_of(path)].append(path)
    return list(groups.values())


async def is_unseen(checkout: Checkout, commit: str, paths: Sequence[str], results: Sequence[CheckResult]) -> bool:
    """Whether the checks still give these results when the files are unloadable."""
    tree = await run_sync(with_unloadable, checkout.shared.repo, commit, paths)
    return await gives_the_same(checkout, commit, tree, results)


async def gives_the_same(checkout: Checkout, commit: str, tree: str | None, results: Sequence[CheckResult]) -> bool:
    """Whether each check exits as it did, and passes as many tests."""
    try:
        await checkout.load(commit, tree)
    except SetupFailed:
        return False
    for check, result in zip(checkout.shared.plan.runnable, results, strict=True):
        ran = await Attempts(checkout, check).counted()
        passed = len(ran.inventory.passed) if ran.inventory else None
        if (not ran.why, ran.code, passed) != (result.ok, result.exit_code, result.passed):
            return False
    return True
