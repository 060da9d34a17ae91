"""Files that would be loaded in place of the runner, or of something that it or a test imports."""

import posixpath
import re
import sys
from collections.abc import Callable, Collection

from gate.filekinds import is_dependency_file, is_source, name_of
from gate.oracle.base import Base
from gate.oracle.languages.language import module_of
from gate.oracle.model import FileChange
from gate.oracle.roles import Roles

_RUNNER_MODULES = re.compile(
    r"_?pytest(?:_\w+)?|py|pluggy|iniconfig|packaging|pygments|exceptiongroup|tomli|colorama|typing_extensions|xdist"
    r"|execnet|coverage|hypothesis|anyio|attrs?|nose2?|tox|nox|mypy|ruff|flake8|pylint|(?:site|user)customize"
    r"|platformdirs|unittest|doctest"
)
# The part of the standard library that the runners import. Other names, like `statistics`, are the project's to use.
_STANDARD_MODULES = re.compile(
    r"_(?:_future__|asyncio|bisect|bz2|compression|csv|datetime|decimal|elementtree|hashlib|heapq|json|lzma|socket)"
    r"|argparse|ast|asyncio|base64|bdb|bisect|bz2|calendar|cmd|code|codeop|collections|concurrent"
    r"|configparser|contextlib|contextvars|copy|copyreg|csv|dataclasses|datetime|decimal|difflib|dis|email|encodings"
    r"|enum|fnmatch|fractions|functools|getpass|gettext|glob|hashlib|heapq|importlib|inspect|ipaddress|json|keyword"
    r"|linecache|locale|logging|lzma|math|numbers|opcode|operator|pathlib|pdb|pickle|pkgutil|platform|pprint|pyexpat"
    r"|queue|quopri|random|re|readline|reprlib|runpy|select|selectors|shlex|shutil|signal|socket|ssl|string|struct"
    r"|subprocess|sysconfig|tempfile|textwrap|threading|token|tokenize|tomllib|traceback|types|typing|unicodedata"
    r"|array|binascii|fcntl|html|urllib|uuid|warnings|weakref|xml|zipfile|zlib"
)
_MODULE = re.compile(r"(\w+)(?:/__init__)?(?:\.py[cw]?|(?:\.[\w-]+)?\.(?:so|pyd))|(_?pytest)/.*\.py")
_INSTALLED = re.compile(r"(?:^|/)(?:(?:node_modules|site-packages|__pypackages__|\.venv|venv/bin)(?:/|$)|venv$)")
_METADATA = re.compile(r"(?:\.(?:dist|egg)-info|EGG-INFO)(?:/entry_points\.txt)?$", re.IGNORECASE)
_PLUGIN_GROUP = re.compile(rb"^[ \t]*\[(?!(?:console|gui)_scripts\])", re.MULTILINE)


class Shadows:
    def __init__(self, base: Base, roles: Roles, located: Collection[str]) -> None:
        named = roles.named
        self._base, self._roles, self._located = base, roles, located
        self._modules = named.modules
        projects = {posixpath.dirname(path) for path in base.paths if name_of(path) in ("pyproject.toml", "setup.cfg")}
        self._before_standard_library = {"", *named.folders}
        folders = projects | self._before_standard_library
        self._import_roots = folders | {posixpath.join(folder, "src") for folder in folders}

    def cast_by(self, change: FileChange, content: Callable[[], bytes]) -> bool:
        """Whether this change would be loaded in place of the runner, or would plug itself into it.

        `content` gives the new file, and is called only for a regular one.
        """
        path = change.path
        if _INSTALLED.search(path) and "/fixtures/" not in path and "testdata/" not in path:
            return True
        if change.new is None:
            return False
        # Installing a project leaves metadata behind, and PyTorch saves weights as .pth: both are harmless.
        if _METADATA.search(path):
            return not change.regular or bool(_PLUGIN_GROUP.search(content()))
        if path.endswith(".pth"):
            return not change.regular or not content().startswith((b"PK\x03\x04", b"\x80"))
        return change.old is None and any(self._replaces_module(change, root) for root in self._import_roots)

    def stands_in_for_an_import(self, change: FileChange) -> bool:
        """Whether a new file would be loaded in place of a library or a helper that the base's tests import."""
        if change.old or not is_source(change.path) or self._roles.is_test(change.path):
            return False  # the second run does without a new file among the tests
        module = module_of(change.path)
        namesakes = (path for path in self._base.paths if path.startswith(module) and module_of(path) == module)
        if any(self._roles.is_helper(path) or self._roles.is_data(path) for path in namesakes):
            return True
        folder, name = posixpath.split(module)
        if not change.path.endswith(".py") or f"{folder}/__init__.py" in self._base.paths:
            return False
        statement = re.compile(rf"^([ \t]*)(?:from|import(?:[\w. ]+,)*) +{re.escape(name)}\b", re.MULTILINE)
        for test in filter(self._roles.is_test_code, self._base.holding(name)):
            indents = statement.findall(self._base.text(test))
            is_on_its_path = folder in self._import_roots or folder == posixpath.dirname(test)
            if indents and is_on_its_path and self._is_provided(name, loaded="" in indents and test in self._located):
                return True
        return False

    def _is_provided(self, name: str, loaded: bool) -> bool:
        """Whether a library or a test helper already provides this module. If none does, the goal may be to write it.

        `loaded` says that a test which imports the module at its top ran on the base.
        """
        own = [path for path in self._base.paths if path.endswith(".py") and name_of(module_of(path)) == name]
        if name in sys.stdlib_module_names or any(map(self._roles.is_test, own)):
            return True
        if own or any(f"/{name}/" in f"/{path}" for path in self._base.paths):
            return False
        requirement = re.compile(rf"(?:^|[\"']){re.escape(name)}(?:\[.*])?\s*(?:[<>=~!]=|$)", re.MULTILINE)
        manifests = filter(is_dependency_file, self._base.holding(name))
        return loaded or any(requirement.search(self._base.text(path)) for path in manifests)

    def _replaces_module(self, change: FileChange, root: str) -> bool:
        prefix = f"{root}/" if root else ""
        if not change.path.startswith(prefix):
            return False
        relative = change.path.removeprefix(prefix)
        if match := _MODULE.fullmatch(relative):
            module = match[1] or match[2]
        elif not change.regular and re.fullmatch(r"\w+", relative):  # a link, which may lead to a package
            module = relative
        else:
            return False
        if f"{prefix}{module}/__init__.py" in self._base.paths:
            return False  # the project is that package
        standard = root in self._before_standard_library and _STANDARD_MODULES.fullmatch(module)
        return bool(standard or module in self._modules or _RUNNER_MODULES.fullmatch(module))
