"""What must hold of a repository and its checks before they can judge anything."""

import json
import os
import re
import shutil
from collections.abc import Iterator
from pathlib import Path

from gate.checkout.checkouts import Checkout
from gate.errors import SupervisorError
from gate.filekinds import is_config_file, is_test_file
from gate.git.command import join, split
from gate.git.repo import Repo
from gate.judging.runner import CommandResult
from gate.plan import Check
from gate.text import listed

_MISSING_RUNNER = re.compile(
    r"^\S*python[\d.]*: No module named (pytest|tox|nox|mypy|ruff|flake8|pylint|coverage)$", re.M
)
_STANDARD = re.compile(r"/lib(64)?/(python|pypy)[\d.]+t?/(?!site-packages|dist-packages)")


def require_faithful_checkout(checkout: Checkout) -> None:
    tree = checkout.tree or ""
    if (recorded := checkout.record()) != tree:
        changed = listed(change.path for change in checkout.shared.repo.changes(tree, recorded))
        raise SupervisorError(
            f"A fresh checkout of the base differs from it in {changed}. "
            "Check their filters and line endings, run `git add --renormalize .`, and commit."
        )


def require_program(check: Check, ran: CommandResult) -> None:
    if ran.why and (ran.code in (126, 127) or _MISSING_RUNNER.search(ran.excerpt)):
        raise SupervisorError(
            f"The check `{check.cmd}` cannot run: it exited {ran.code}.\n{ran.excerpt[-1000:]}\n"
            'Correct the command, or install what it needs with a setup command, as in --setup "npm ci".'
        )


def require_own_code(checkout: Checkout, base: str, ran: CommandResult) -> None:
    """Refuses checks that import some other copy of the project, which would say nothing about the maker's work."""
    for modules in _own_modules(list(checkout.shared.repo.entries(base))) if ran.imports else ():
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


def require_lfs_objects(repo: Repo, base: str) -> None:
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
