"""Which files use which: what they import, and what they name."""

import ast
import posixpath
import re
import warnings
from collections.abc import Callable, Collection, Iterable

from gate.filekinds import JS, in_test_folder, is_config_file, is_document, name_of

_IMPORTED = re.compile(rf"\.(?:py|{JS}|rb|go)$")
_IMPORT = re.compile(
    r"""(?:\bfrom|\bimport|\brequire(?:_relative)?)[ (]*(?:\w+ )?["']([^"'\n]+)["']|^\t(?:\w+ )?"([^"\n]+)"$""",
    re.MULTILINE,
)
_COMMENT = re.compile(r"^[ \t]*(?://|#(?!include|\[)|\* ).*", re.MULTILINE)
_BUILT_AS_SOURCE = re.compile(r"(?:^|/)src/(?:main/|.*\.rs$)")


def still_needed(candidates: Collection[str], users: Iterable[str], read: Callable[[str], bytes]) -> set[str]:
    """The new test-like files that the second run must keep: a compiler takes them as source, or `users` reach them."""
    built = set(filter(is_built_as_source, candidates))
    code = [user for user in users if not is_document(user) and name_of(user) != ".gitignore"]
    return built | reached_from([*built, *code], candidates, read)


def reached_from(
    users: Iterable[str], candidates: Iterable[str], read: Callable[[str], bytes], directly: bool = False
) -> set[str]:
    """The candidates that `users` import or name, directly or through other candidates."""
    remaining, pending = set(candidates), list(users)
    reached: set[str] = set()
    while pending and remaining:
        user = pending.pop()
        text = _COMMENT.sub("", read(user).decode(errors="replace"))
        imports, words = _imports(user, text), set(re.findall(r"[\w.-]+", text))
        found = {path for path in remaining if _is_named(path, user, words) or _is_imported(path, user, imports)}
        reached |= found
        remaining -= found
        if not directly:
            pending += found
    return reached


def imports_by_name(user: str, content: bytes, name: str) -> bool:
    """Whether the file has an import with this module or folder in its path."""
    return any(name in imported.split("/") for imported in _imports(user, content.decode(errors="replace")))


def module_of(path: str) -> str:
    """What an import calls this file: `a/b` for `a/b.py`, `a/b/__init__.py` and `a/b/index.js` alike."""
    return posixpath.splitext(path)[0].removesuffix("/__init__").removesuffix("/index")


def can_follow_imports(path: str) -> bool:
    """Whether `reached_from` reads the imports of this file's language."""
    return bool(_IMPORTED.search(path))


def _is_named(path: str, user: str, words: set[str]) -> bool:
    """Code is used by importing it, so only a config file uses it by its name."""
    return name_of(path) in words and (is_config_file(user) or not _IMPORTED.search(path))


def is_built_as_source(path: str) -> bool:
    """Whether a compiler takes this file as part of the product because of where it lies."""
    if path.endswith(".go"):
        return not path.endswith("_test.go") and not in_test_folder(path)
    match = _BUILT_AS_SOURCE.search(path)
    return match is not None and not in_test_folder(path[: match.start() + 1])


def _imports(path: str, text: str) -> set[str]:
    """What a file imports, as paths without extensions. A relative import is resolved."""
    folder = posixpath.dirname(path)
    if path.endswith(".py"):
        specifiers = _python_imports(text)
    else:
        specifiers = [in_a_statement or in_a_go_list for in_a_statement, in_a_go_list in _IMPORT.findall(text)]
    paths = (posixpath.join(folder, name) if name.startswith(".") else name.lstrip("@~/") for name in specifiers)
    return {_IMPORTED.sub("", posixpath.normpath(path)) for path in paths}


def _python_imports(text: str) -> list[str]:
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(text)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return []
    found = []
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            found += [alias.name.replace(".", "/") for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            start = "./" + "../" * (node.level - 1) if node.level else ""
            module = start + (node.module or "").replace(".", "/")
            found += [module, *(f"{module}/{alias.name}" for alias in node.names)]
    return found


def _is_imported(path: str, user: str, imports: set[str]) -> bool:
    if not _IMPORTED.search(path) or path.endswith("_test.go"):
        return False
    if path.endswith(".go"):
        return any(name.endswith(f"/{posixpath.dirname(path)}") for name in imports)
    module = module_of(path)
    for name in imports:
        if module == posixpath.join(posixpath.dirname(user), name) or f"{name}/".startswith(f"{module}/"):
            return True
        # `import helpers` in a source file does not reach tests/helpers.py.
        if module.endswith(f"/{name}") and not in_test_folder(module.removesuffix(name)):
            return True
    return False
