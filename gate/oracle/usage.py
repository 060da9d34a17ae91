"""Which files use which: what they import, and what they name."""

import posixpath
import re
from collections.abc import Callable, Collection, Iterable

from gate.filekinds import is_config_file, is_document, name_of
from gate.oracle.languages import language_of
from gate.oracle.languages.javascript import JavaScript
from gate.oracle.languages.language import Language

_COMMENT = re.compile(r"^[ \t]*(?://|#(?!include|\[)|\* ).*", re.MULTILINE)


def still_needed(candidates: Collection[str], users: Iterable[str], read: Callable[[str], bytes]) -> set[str]:
    """The new test-like files that the second run must keep: a compiler takes them as source, or `users` reach them."""
    built = {path for path in candidates if language_of(path).is_built_as_source(path)}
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
        found = {path for path in remaining if _is_used(path, user, words, imports)}
        reached |= found
        remaining -= found
        if not directly:
            pending += found
    return reached


def imports_by_name(user: str, content: bytes, name: str) -> bool:
    """Whether the file has an import with this module or folder in its path."""
    return any(name in imported.split("/") for imported in _imports(user, content.decode(errors="replace")))


def _is_used(path: str, user: str, words: set[str], imports: set[str]) -> bool:
    """Whether `user` uses the file. Code must be imported, unless `user` is config; for other files a mention does."""
    language = language_of(path)
    is_named = name_of(path) in words and (is_config_file(user) or not language.follows_imports)
    return is_named or language.is_among(path, user, imports)


def _imports(path: str, text: str) -> set[str]:
    """What a file imports, as paths without extensions. A relative import is resolved."""
    folder = posixpath.dirname(path)
    names = _reader_of_imports(path).imported_paths(text)
    paths = (posixpath.join(folder, name) if name.startswith(".") else name.lstrip("@~/") for name in names)
    normal = map(posixpath.normpath, paths)
    return {posixpath.splitext(path)[0] if language_of(path).follows_imports else path for path in normal}


def _reader_of_imports(path: str) -> Language:
    """The language to read a file's imports in. It is JavaScript for a file of another kind, such as a Vue page."""
    language = language_of(path)
    return language if language.follows_imports else JavaScript()
