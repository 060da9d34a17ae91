"""Paths as people write them, from a sub-folder or from the root, turned into paths from the repository's root."""

import os
import posixpath
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from gate.errors import SupervisorError

_PATH_KEYS = ("dir", "spec", "env_file", "carry")
_GLOB_KEYS = ("scope", "may_edit", "denylist", "globs", "exempt")


def from_root(root: Path, path: Path) -> str | None:
    """The path from the root, which is "" for the root itself. None if it lies outside the repository."""
    real = Path(os.path.realpath(path))
    if not real.is_relative_to(root):
        return None
    return "/".join(real.relative_to(root).parts)


def folders_down_to(folder: str) -> list[str]:
    """For `a/b`: the root, `a` and `a/b`."""
    parts = Path(folder).parts
    return ["/".join(parts[:depth]) for depth in range(len(parts) + 1)]


def find_dir(root: Path, cwd: Path, name: str) -> str:
    """The folder that `--dir` names, from the working folder or else from the root."""
    for start in (cwd, root):
        folder = from_root(root, start / name)
        if folder is not None and (root / folder).is_dir():
            return folder
    raise SupervisorError(
        f"dir: {name} is not a folder of the repository {root}. Give its path from here or from the repository's root."
    )


def flags_from_root(given: Mapping[str, Any], root: Path, cwd: Path) -> dict[str, Any]:
    """The flags, with `--dir` and `--scope` as paths from the root."""
    located = dict(given)
    starts = [cwd, root]
    if "dir" in given:
        located["dir"] = find_dir(root, cwd, given["dir"]) or "."
        starts.insert(0, root / located["dir"])
    if "scope" in given:
        located["scope"] = [_scope_from_root(entry, root, starts) for entry in given["scope"]]
    return located


def _scope_from_root(entry: str, root: Path, starts: list[Path]) -> str:
    """One `--scope` entry as a path from the root.

    It counts from the first of `starts` that has its path, or has the folder in which its glob begins. A glob with no
    folder, such as `*.py`, matches at any depth and stays as it is.
    """
    if entry.startswith("!"):
        return "!" + _scope_from_root(entry[1:], root, starts)
    for start in starts:
        if os.path.exists(start / entry) and (exact := from_root(root, start / entry)) is not None:
            return exact or "*"
    folder = re.split(r"[*?\[]", entry)[0].rpartition("/")[0]
    for start in starts:
        if folder and os.path.isdir(start / folder) and (found := from_root(root, start / folder)) is not None:
            return found + entry.removeprefix(folder)
    return entry


def layer_from_root(layer: Mapping[str, Any], folder: str) -> dict[str, Any]:
    """A sub-folder's settings, whose paths count from that folder, with paths from the root. They imply `dir`."""
    return {"dir": folder} | _moved(layer, folder)


def _moved(table: Mapping[str, Any], folder: str) -> dict[str, Any]:
    moved = dict(table)
    for key, value in table.items():
        if key == "oracle":
            moved[key] = _moved(value, folder)
        elif key in _GLOB_KEYS:
            moved[key] = [_glob_under(folder, glob) for glob in value]
        elif key in _PATH_KEYS and isinstance(value, list):
            moved[key] = [_path_under(folder, path) for path in value]
        elif key in _PATH_KEYS:
            moved[key] = _path_under(folder, value)
    return moved


def _path_under(folder: str, path: str) -> str:
    return posixpath.normpath(posixpath.join(folder, path))


def _glob_under(folder: str, glob: str) -> str:
    """The glob, counted from the repository's root. As a `.gitignore` in that folder would mean it."""
    if glob.startswith("!"):
        return "!" + _glob_under(folder, glob[1:])
    if "/" not in glob.rstrip("/"):
        return f"{folder}/**/{glob}"
    return _path_under(folder, glob.lstrip("/"))
