"""Judges each changed file: no part of the oracle, free, approved up front, or a change for a person to see."""

import hashlib
import json
import posixpath
from collections.abc import Callable, Collection, Iterable, Sequence
from typing import Literal

from gate import filekinds
from gate.oracle import markers
from gate.oracle.commands import named_by
from gate.oracle.manifests import Unparsable, steering_parts
from gate.oracle.model import FileChange, OracleChange, OracleDiff, OracleRules
from gate.oracle.shadows import Shadows
from gate.oracle.usage import still_needed

_Verdict = OracleChange | Literal["unrelated", "added", "kept", "extended", "edited"]

_OBEY_GITIGNORE = {"ruff", "black", "prettier", "biome", "oxlint", "rg"}


def diff_oracle(
    changes: Sequence[FileChange],
    read: Callable[[str], bytes],
    rules: OracleRules,
    base_paths: Collection[str],
    read_base: Callable[[str], bytes | None] | None = None,
) -> OracleDiff:
    """`read` gives a blob's content by its id.

    `read_base` gives a file of the base by its path. With it, `npm test`, `make test` and shell scripts are
    followed to the scripts that they run.
    """
    try:
        judge = _Judge(read, rules, frozenset(base_paths), read_base or (lambda _: None))
        return judge.diff(sorted(changes, key=lambda change: change.path))
    except Exception as error:  # whatever went wrong, the oracle is not known to be intact
        return OracleDiff(error=f"{type(error).__name__}: {error}")


def _matcher(globs: Iterable[str]) -> Callable[[str], bool]:
    from pathspec import GitIgnoreSpec

    return GitIgnoreSpec.from_lines(glob.replace("./", "/", glob.startswith("./")) for glob in globs).match_file


def _digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()


def _flag(change: FileChange, how: str) -> OracleChange:
    return OracleChange(path=change.path, how=how, digest=_digest(change.new_mode, change.new))


class _Judge:
    def __init__(
        self,
        read: Callable[[str], bytes],
        rules: OracleRules,
        base_paths: frozenset[str],
        read_base: Callable[[str], bytes | None],
    ) -> None:
        self._read = read
        self._rules = rules
        self._base_paths = base_paths
        self._named = named_by(rules.commands, base_paths, read_base)
        self._shadows = Shadows(self._named, base_paths)
        self._in_globs = _matcher(rules.globs)
        self._may_edit = _matcher(rules.may_edit)
        self._may_edit_exactly = {posixpath.normpath(glob).lstrip("/") for glob in rules.may_edit}
        self._spec = posixpath.normpath(rules.spec) if rules.spec else None

    def diff(self, changes: Sequence[FileChange]) -> OracleDiff:
        verdicts = {change.path: self._judge(change) for change in changes}
        blobs = {change.path: change.new for change in changes if change.regular and change.new}

        def having(wanted: _Verdict) -> tuple[str, ...]:
            return tuple(path for path, verdict in verdicts.items() if verdict == wanted)

        staying = [path for path in blobs if verdicts[path] not in ("added", "extended")]
        needed = still_needed(having("added"), staying, lambda path: self._content(blobs.get(path)))
        added = tuple(path for path in having("added") if path not in needed)
        undone = [(path, blobs.get(path)) for path in (*added, *having("extended"))]
        return OracleDiff(
            changes=tuple(verdict for verdict in verdicts.values() if isinstance(verdict, OracleChange)),
            added=added,
            extended=having("extended"),
            edited=having("edited"),
            additions=_digest(undone) if undone else "",
        )

    def _content(self, blob: str | None) -> bytes:
        return self._read(blob) if blob else b""

    def _judge(self, change: FileChange) -> _Verdict:
        path = change.path
        if change.old == change.new and change.regular and change.new_mode in (change.old_mode, "100755"):
            return "unrelated"  # at most it became executable
        if self._shadows.cast_by(change, lambda: self._content(change.new)):
            return self._whole(change, "shadows the runner")
        if path == self._spec or (self._in_globs(path) and filekinds.is_config_file(path)):
            return self._whole(change, "new spec" if path == self._spec else "new config")
        if filekinds.is_manifest(path):
            verdict = self._manifest(change)
            if verdict != "unrelated":
                return verdict
        elif self._is_config(change):
            return self._whole(change, "new config")
        elif self._is_script(change):
            return self._whole(change, "new script that a check runs")
        elif self._hides_source(change):
            return _flag(change, "hides tracked source from a linter")
        return self._test(change) if self._is_test(change) or self._in_globs(path) else "unrelated"

    def _is_config(self, change: FileChange) -> bool:
        folder, name = posixpath.split(change.path)
        if name == "setup.py" and folder and f"{folder}/__init__.py" in self._base_paths:
            return folder in self._named.folders or f"{folder}/pyproject.toml" in self._base_paths  # else a module
        # A link or a submodule can stand for a whole folder.
        inside = () if change.regular else (f"{change.path}/config.toml", f"{change.path}/workflows/ci.yml")
        return any(map(filekinds.is_config_file, (change.path, *inside)))

    def _is_script(self, change: FileChange) -> bool:
        path, scripts = change.path, self._named.scripts
        if not change.regular:
            return any(f"{script}/".startswith(f"{path}/") for script in scripts)
        # `python test_calc.py` names a test file, which may gain tests like any other.
        is_test = filekinds.has_test_name(path) and filekinds.is_source(path) and not path.endswith((".sh", ".bash"))
        return path in scripts and not is_test

    def _is_test(self, change: FileChange) -> bool:
        path = change.path
        stands_for_folder = not change.regular and filekinds.in_test_folder(f"{path}/")
        return filekinds.is_test_file(path) or path in self._named.tests or stands_for_folder

    def _hides_source(self, change: FileChange) -> bool:
        folder, name = posixpath.split(change.path)
        if name != ".gitignore" or not change.regular or not _OBEY_GITIGNORE & self._named.programs:
            return False
        prefix = f"{folder}/" if folder else ""
        sources = (path.removeprefix(prefix) for path in self._base_paths if path.startswith(prefix))
        before, after = (
            _matcher(self._content(blob).decode(errors="replace").splitlines()) for blob in (change.old, change.new)
        )
        return any(filekinds.is_source(path) and after(path) and not before(path) for path in sources)

    def _whole(self, change: FileChange, when_new: str) -> _Verdict:
        """A file in which any difference counts."""
        if change.new is None:
            return _flag(change, "deleted")
        if change.path in self._may_edit_exactly and change.regular:
            return self._approved_edit(change)
        return _flag(change, "modified" if change.old else when_new)

    def _approved_edit(self, change: FileChange) -> _Verdict:
        old, new = self._content(change.old), self._content(change.new)
        if markers.gained_skip(change.path, old, new):
            return _flag(change, "gained a skip marker")
        return _flag(change, "lost a test") if markers.count_tests(new) < markers.count_tests(old) else "edited"

    def _manifest(self, change: FileChange) -> _Verdict:
        if self._rules.manifests == "whole" or change.new is None or not change.regular:
            return self._whole(change, "new config")
        try:
            old, new = (
                steering_parts(change.path, self._read(blob), self._named.programs) if blob else {}
                for blob in (change.old, change.new)
            )
        except Unparsable:
            return _flag(change, "cannot be parsed")
        differing = sorted(part for part in old.keys() | new.keys() if old.get(part) != new.get(part))
        if not differing:
            return "unrelated"
        if change.path in self._may_edit_exactly:
            return "edited"
        how = f"{', '.join(differing[:5])} changed"[:200] if change.old else "new config"
        return OracleChange(path=change.path, how=how.encode(errors="replace").decode(), digest=_digest(new))

    def _test(self, change: FileChange) -> _Verdict:
        path = change.path
        if change.new is None:
            return _flag(change, "deleted")
        if change.old is None:
            return self._new_test(change)
        if not change.regular or (change.old_mode, change.new_mode) == ("100755", "100644"):
            return _flag(change, "modified")
        if self._may_edit(path):
            return self._approved_edit(change)
        old, new = self._content(change.old), self._content(change.new)
        if markers.gained_skip(path, old, new):
            return _flag(change, "gained a skip marker")
        extensible = self._is_test(change) and not filekinds.is_snapshot(path) and not markers.is_binary(old + new)
        return "extended" if extensible and markers.only_gained_lines(old, new) else _flag(change, "modified")

    def _new_test(self, change: FileChange) -> _Verdict:
        path = change.path
        if change.regular and filekinds.is_source(path) and markers.has_focus(path, self._content(change.new)):
            return _flag(change, "new test that excludes the others")
        named = path in self._named.tests or path in self._named.scripts  # the check cannot run without it
        return "kept" if named else "added"
