"""The repository's own instructions for agents, found as Claude Code finds them.

They are read from the base commit, so neither the maker nor a branch under review can rewrite what a reviewer is told.
Those at the root go to everyone, in the system prompt. Those of a folder go to whoever works there, in the
conversation, which leaves the cached system prompt alone.
"""

import posixpath
import re
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, replace

import bracex

from gate.git.repo import LINK, SUBMODULE, Repo
from gate.globs import matcher
from gate.text import decode

_NAMES = (".claude/CLAUDE.md", "CLAUDE.md", "AGENTS.md")
_RULES = re.compile(r"(?:(.*)/)?\.claude/rules/.+\.md")
_MOST_HOPS = 5  # of imports, and of links
MOST_CHARACTERS = 40_000  # at a time; the files that do not fit are named instead

_FRONT_MATTER = re.compile(r"\A---\n(.*?)\n---(?:\n|\Z)", re.DOTALL)
_CODE = r"^ *(?P<fence>```+|~~~+).*?(?:^ *(?P=fence)|\Z)|`[^`\n]+`"
_CODE_OR_COMMENT = re.compile(rf"{_CODE}|(?P<comment>^<!--.*?-->)", re.DOTALL | re.MULTILINE)
_CODE_OR_IMPORT = re.compile(rf"{_CODE}|(?<![^\s(*])@(?P<path>(?:\\ |\S)+)", re.DOTALL | re.MULTILINE)
_WORD = re.compile(r"[\w.@+/-]+")


@dataclass(frozen=True)
class Guide:
    """One instruction file, followed by the files that it imports."""

    texts: dict[str, str]  # by path
    folder: str  # that it governs; empty for the root
    matches: Callable[[str], bool] | None = None  # a rule that names `paths` governs only those, within the folder

    def governs(self, path: str) -> bool:
        prefix = f"{self.folder}/" if self.folder else ""
        if not f"{path}/".startswith(prefix):
            return False
        return self.matches is None or self.matches(path.removeprefix(prefix))


@dataclass(frozen=True)
class Instructions:
    guides: Sequence[Guide] = ()  # outer folders first

    def governing(self, paths: Iterable[str]) -> dict[str, str]:
        """The text of each file that applies to any of these files or folders. The root is the empty path."""
        wanted = set(paths)
        texts: dict[str, str] = {}
        for guide in self.guides:
            if any(map(guide.governs, wanted)):
                texts |= guide.texts
        return texts

    def without(self, told: Collection[str]) -> "Instructions":
        """These instructions, without the files that an agent has been `told` already."""
        remaining = []
        for guide in self.guides:
            texts = {path: text for path, text in guide.texts.items() if path not in told}
            remaining.append(replace(guide, texts=texts))
        return Instructions(remaining)


def read_instructions(repo: Repo, base: str, is_denied: Callable[[str], bool]) -> Instructions:
    """Reads the repository's instruction files from a commit. It calls git, so run it in a thread."""
    files = _Files(repo, base, is_denied)
    guides = []
    for path in files.entries:
        folder = _folder_governed_by(path)
        if folder is not None and (texts := files.with_imports(path)):
            globs = _listed_paths(files.read(path)) if _RULES.fullmatch(path) else []
            guides.append(Guide(texts, folder, _matcher(globs) if globs else None))
    return Instructions(sorted(guides, key=lambda guide: len(guide.folder)))


def render(texts: dict[str, str]) -> str:
    """Joins instruction files for a prompt. One that does not fit is only named, since half a rule can mislead."""
    shown: dict[str, str] = {}  # a text, and the first path that has it: CLAUDE.md is often a copy of AGENTS.md
    too_long, room = [], MOST_CHARACTERS
    for path, text in texts.items():
        if not text or text in shown:
            continue
        if len(text) > room:
            too_long.append(path)
        else:
            shown[text] = path
            room -= len(text)
    parts = [f"From {path}:\n{text}" for text, path in shown.items()]
    if too_long:
        parts.append(f"Too long to show here, so read what you need of: {', '.join(too_long)}")
    return "\n\n".join(parts)


def paths_named_in(text: str) -> set[str]:
    """The words of a prompt or a command that could be paths in the repository, with or without a diff's `b/`."""
    words = {word.removeprefix("./").rstrip(".") for word in _WORD.findall(text) if "/" in word or "." in word}
    return words | {word[2:] for word in words if word.startswith(("a/", "b/"))}


def _folder_governed_by(path: str) -> str | None:
    if rule := _RULES.fullmatch(path):
        return rule[1] or ""
    for name in _NAMES:
        if path == name or path.endswith(f"/{name}"):
            return path.removesuffix(name).rstrip("/")
    return None


def _listed_paths(text: str) -> list[str]:
    """The globs under `paths:` in a rule's front matter: a list, or one line with commas. `*.{c,h}` is two globs.

    Empty if they cannot be read, so that such a rule reaches everyone rather than no one.
    """
    if not (front := _FRONT_MATTER.match(text)):
        return []
    import yaml  # slow to import, and most repositories have no such rule

    try:
        table = yaml.safe_load(front[1])
        listed = table.get("paths") if isinstance(table, dict) else None
        entries = [entry for entry in (listed if isinstance(listed, list) else [listed]) if isinstance(entry, str)]
        lines = [line for entry in entries for line in bracex.expand(entry, keep_escapes=True)]
    except (yaml.YAMLError, bracex.ExpansionLimitException, ValueError, RecursionError):
        return []
    return [glob.strip() for line in lines for glob in line.split(",") if glob.strip()]


def _matcher(globs: list[str]) -> Callable[[str], bool] | None:
    """Matches paths to the globs. Brackets may be a choice, as in `*.[ch]`, or part of a name, as in `app/[id]/*`."""
    try:
        return matcher(each for glob in globs for each in (glob, glob.replace("[", r"\[")))
    except ValueError:
        return None


class _Files:
    """A commit's files. Nothing outside it, and nothing on the denylist, can be reached by an import or a link."""

    def __init__(self, repo: Repo, commit: str, is_denied: Callable[[str], bool]) -> None:
        self._repo, self._is_denied = repo, is_denied
        self.entries = repo.entries(commit)

    def with_imports(self, path: str) -> dict[str, str]:
        texts: dict[str, str] = {}
        waiting = [path]
        for _ in range(1 + _MOST_HOPS):
            imported = []
            for found in filter(None, map(self._resolve, waiting)):
                if found not in texts:
                    texts[found] = _without_markup(self.read(found))
                    imported += _imports(found, texts[found])
            waiting = imported
        return texts

    def read(self, path: str) -> str:
        found = self._resolve(path)
        text = decode(self._repo.blob(self.entries[found].blob)) if found else ""
        return "" if "\0" in text else text.replace("\r\n", "\n")

    def _resolve(self, path: str) -> str | None:
        """The tracked file behind a path, through any links."""
        for _ in range(_MOST_HOPS):
            entry = self.entries.get(path)
            if entry is None or entry.mode == SUBMODULE or self._is_denied(path):
                return None
            if entry.mode != LINK:
                return path
            path = _beside(path, self._repo.blob(entry.blob).decode(errors="replace"))
        return None


def _without_markup(text: str) -> str:
    """Strips front matter and HTML comments, which are not for the model and would be paid for in every request."""
    text = _FRONT_MATTER.sub("", text) if _listed_paths(text) else text
    return _CODE_OR_COMMENT.sub(lambda found: "" if found["comment"] else found[0], text).strip()


def _imports(path: str, text: str) -> list[str]:
    """The files that an instruction file imports with `@path`, outside its code blocks."""
    named = [found["path"].replace("\\ ", " ") for found in _CODE_OR_IMPORT.finditer(text) if found["path"]]
    return [_beside(path, name.partition("#")[0].rstrip(".,;:!?)*")) for name in named]


def _beside(path: str, relative: str) -> str:
    return posixpath.normpath(posixpath.join(posixpath.dirname(path), relative))
