"""Tells build output from other ignored files, and proposes the `setup` that builds it.

A carried build would go stale as soon as its source changed, and the checks would then test the old code.
"""

import posixpath
from collections.abc import Collection, Sequence
from pathlib import Path

from gate.checkout.shared import Shared
from gate.checkout.withheld import Withheld
from gate.filekinds import is_declaration, is_source

_COMPILED = (".so", ".dylib", ".dll", ".pyd", ".node", ".wasm", ".a", ".o", ".jar", ".class")
_PROGRAM_STARTS = (b"\x7fELF", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe")
_NODE_BUILDS = {
    "pnpm-lock.yaml": ("pnpm install", "pnpm run -r --include-workspace-root --if-present build"),
    "yarn.lock": ("yarn install", "yarn run build"),
    "bun.lock": ("bun install", "bun run build"),
    "package-lock.json": ("npm ci", "npm run build --if-present"),
    "package.json": ("npm install --no-package-lock", "npm run build --if-present"),
}
_PYTHON_INSTALL = "python3 -m venv .venv && .venv/bin/pip install -e . pytest"
_OTHER_BUILDS = {
    "Makefile": "make",
    "CMakeLists.txt": "cmake -B build && cmake --build build",
    "buf.gen.yaml": "buf generate",
    "go.mod": "go generate ./...",
}
_UNKNOWN = "<the command that builds it>"


def as_setup(shared: Shared, needed: Sequence[Withheld]) -> list[Withheld]:
    """`needed`, with all the build output in it replaced by one `setup` that builds it, which comes last."""
    built = [item for item in needed if item.setting == "carry" and _is_build_output(shared, item.name)]
    names = tuple(item.name for item in built)
    setup = [Withheld("setup", _proposed_setup(shared, names), names)] if built else []
    return [item for item in needed if item not in built] + setup


def _is_build_output(shared: Shared, ignored: str) -> bool:
    """Whether the path holds compiled code, or code named after tracked source, as `a_pb2.py` is after `a.proto`."""
    top, tracked = shared.repo.root / ignored, shared.repo.entries(shared.plan.base)
    sources = {_stem(posixpath.basename(path)) for path in tracked if is_source(path) or is_declaration(path)}
    for file in filter(Path.is_file, (top, *top.rglob("*"))):
        stem = _stem(file.name).partition("_pb")[0].removesuffix("_grpc")
        with file.open("rb") as content:
            if file.suffix in _COMPILED or content.read(4) in _PROGRAM_STARTS:
                return True
        if is_source(file.name) and stem in sources:
            return True
    return False


def _proposed_setup(shared: Shared, outputs: Collection[str]) -> str:
    """A command that builds the outputs. It installs the dependencies too, since with a `setup` none is carried."""
    plan, tracked = shared.plan, shared.repo.entries(shared.plan.base)

    def has(name: str) -> bool:
        return name in tracked or posixpath.join(plan.dir, name) in tracked

    installs, builds = [], []
    if node := next(filter(has, _NODE_BUILDS), None):
        installs, builds = ([step] for step in _NODE_BUILDS[node])
    pyproject = posixpath.join(plan.dir, "pyproject.toml")
    is_package = has("setup.py") or (
        pyproject in tracked and b"[build-system]" in shared.repo.blob(tracked[pyproject].blob)
    )
    python = "uv sync" if has("uv.lock") else _PYTHON_INSTALL
    if is_package and any(output.endswith((".so", ".pyd")) for output in outputs):
        builds.append(f"{python} --reinstall" if has("uv.lock") else python)  # an editable install compiles in place
    elif shared.virtualenvs.project and (is_package or has("uv.lock")):
        installs.append(python)
    builds = builds or [next((command for name, command in _OTHER_BUILDS.items() if has(name)), _UNKNOWN)]
    return " && ".join([*([plan.setup] if plan.setup else installs), *builds])


def _stem(name: str) -> str:
    return name.partition(".")[0]
