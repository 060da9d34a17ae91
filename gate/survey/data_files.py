"""Finds the catalogues, schemas and templates that an area's code loads, so that its hunters can check them too."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping

from gate.filekinds import is_config_file, is_dependency_file, is_document, is_source, is_test_file
from gate.git.repo import FILE, Entry, Repo
from gate.guard.denylist import Denylist

LARGEST_FILE = 200_000  # bytes
MOST_IN_AN_AREA = 100

_SUFFIXES = frozenset(
    {".po", ".pot", ".ftl", ".arb", ".xlf", ".xliff", ".resx", ".strings", ".properties"}
    | {".json", ".jsonl", ".yaml", ".yml", ".toml", ".ini", ".cfg", ".csv", ".tsv", ".txt", ".xml"}
    | {".xsd", ".graphql", ".gql", ".avsc", ".lark", ".peg"}
    | {".html", ".jinja", ".jinja2", ".j2", ".tmpl", ".tpl", ".mustache", ".hbs", ".erb", ".ejs", ".liquid", ".twig"}
)
# A word that opens a string, follows a slash, or follows Go's embed directive.
_NAME = re.compile(r"""(?:["'`/]|go:embed )(\*?[\w.-]+)""")
_ENDING_OF_BUILT_NAME = re.compile(r"""(?:\}|%s|\+ ?["'])(\.\w+)["'`]""")


def is_data(path: str) -> bool:
    if posixpath.splitext(path)[1].lower() not in _SUFFIXES:
        return False
    return not (is_config_file(path) or is_dependency_file(path) or is_document(path) or is_test_file(path))


def names_in(code: str) -> frozenset[str]:
    """What this code may use as a path. A name that it builds, such as f"{language}.po", counts as `*.po`."""
    return frozenset(_NAME.findall(code)) | {f"*{ending}" for ending in _ENDING_OF_BUILT_NAME.findall(code)}


class DataFiles:
    """A commit's small data files, by the names through which code can reach them."""

    def __init__(self, repo: Repo, entries: Mapping[str, Entry], denylist: Denylist) -> None:
        candidates = {
            path: entry.blob
            for path, entry in entries.items()
            if entry.mode == FILE and is_data(path) and path.isprintable() and not denylist.covers(path)
        }
        sizes = repo.sizes(candidates.values())
        self._blobs = {path: blob for path, blob in candidates.items() if 0 < sizes.get(blob, 0) <= LARGEST_FILE}
        self._by_name: dict[str, list[str]] = defaultdict(list)
        code_folders = {folder for path in entries if is_source(path) for folder in _folders_above(path)}
        for path in self._blobs:
            stem, ending = posixpath.splitext(posixpath.basename(path))
            # Code names its own folders all the time, so only a folder of data stands for the files in it.
            data_folders = [folder for folder in _folders_above(path) if folder not in code_folders]
            for name in {stem + ending, f"*{ending}", *map(posixpath.basename, data_folders)}:
                self._by_name[name].append(path)

    @property
    def names(self) -> frozenset[str]:
        return frozenset(self._by_name)

    def loaded_by(self, names_by_source: Mapping[str, Iterable[str]]) -> dict[str, str]:
        """The data files that these sources name, as path to blob id. `*.po` finds only those below the source."""
        found = set()
        for source, names in names_by_source.items():
            folder = source.removesuffix(posixpath.basename(source))
            for name in names:
                found |= {path for path in self._by_name[name] if not name.startswith("*") or path.startswith(folder)}
        return self.current(sorted(found)[:MOST_IN_AN_AREA])

    def current(self, paths: Iterable[str]) -> dict[str, str]:
        """Path to blob id, for those of the paths that are data files in this commit."""
        return {path: self._blobs[path] for path in paths if path in self._blobs}


def _folders_above(path: str) -> list[str]:
    parts = path.split("/")
    return ["/".join(parts[:depth]) for depth in range(1, len(parts))]
