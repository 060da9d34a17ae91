"""Prints which of the named Python packages can be uninstalled: those that no other installed package needs.

This is a script for the project's own Python, which may be old, so it uses nothing of ours.
"""

from __future__ import annotations

import importlib
import re
import sys
import sysconfig
from contextlib import suppress
from importlib.metadata import Distribution, distributions
from pathlib import Path


def name_in(requirement: str) -> str:
    """The package that a requirement names, spelt as indexes compare names."""
    return re.sub(r"[-_.]+", "-", re.split(r"[^\w.-]", requirement.strip())[0]).lower()


def _applies(requirement: str) -> bool:
    """Whether a requirement holds on this machine, with no extra asked for."""
    marker = requirement.partition(";")[2]
    for module in ("packaging.markers", "pip._vendor.packaging.markers") if marker else ():
        with suppress(ImportError, ValueError):
            return bool(importlib.import_module(module).Marker(marker).evaluate({"extra": ""}))
    return "extra" not in marker


def _is_the_project(package: Distribution) -> bool:
    """The project's own metadata dates from the user's install, so it still lists what the commit dropped."""
    return '"dir_info"' in (package.read_text("direct_url.json") or "") or bool(package.read_text("SOURCES.txt"))


def _hide(package: Distribution) -> None:
    """For a package outside the virtualenv, which is the user's own: a module of the same name refuses to load."""
    modules = {file.parts[0].partition(".")[0] for file in package.files or () if file.suffix in (".py", ".so")}
    for module in filter(str.isidentifier, modules):
        refusal = f"raise ModuleNotFoundError({f'No module named {module!r}'!r}, name={module!r})\n"
        Path(sysconfig.get_path("purelib"), f"{module}.py").write_text(refusal)


def main(dropped: set[str]) -> None:
    installed = {name_in(package.metadata["Name"] or ""): package for package in reversed(list(distributions()))}
    unneeded = (dropped & installed.keys()) - {"pip"}
    staying = [package for name, package in installed.items() if name not in unneeded and not _is_the_project(package)]
    while staying:
        needed = unneeded.intersection(name_in(each) for each in staying.pop().requires or () if _applies(each))
        unneeded -= needed
        staying += [installed[name] for name in needed]
    for name in sorted(unneeded):
        if Path(sys.prefix).resolve() in Path(str(installed[name].locate_file(""))).resolve().parents:
            sys.stdout.write(f"{name}\n")
        else:
            _hide(installed[name])


if __name__ == "__main__":
    main(set(sys.argv[1:]))
