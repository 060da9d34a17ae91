"""Judges each changed file: no part of the oracle, free, approved up front, or a change for a person to see."""

import hashlib
import json
import posixpath
from collections.abc import Callable, Collection, Sequence
from functools import cache
from typing import Literal

from gate import filekinds
from gate.globs import matcher
from gate.oracle import conftest, edits, inline, markers
from gate.oracle.base import Base
from gate.oracle.edits import Objection
from gate.oracle.manifests import Unparsable, steering_parts
from gate.oracle.model import FileChange, OracleChange, OracleDiff, OracleRules
from gate.oracle.roles import Roles
from gate.oracle.shadows import Shadows
from gate.oracle.usage import still_needed

# What a changed file comes to: an OracleChange if a person must see it, and otherwise a word. "added", "extended" and
# "edited" are the lists of OracleDiff. "kept" is a new test that a check names, so the second run cannot remove it.
_Assessment = OracleChange | Literal["unrelated", "added", "extended", "edited", "kept"]

_OBEY_GITIGNORE = {"ruff", "black", "prettier", "biome", "oxlint", "rg"}
_DIFFS_KEPT = 10


def diff_oracle(
    changes: Sequence[FileChange], read: Callable[[str], bytes], rules: OracleRules, base: Base | Collection[str]
) -> OracleDiff:
    """Says how these changes alter the oracle. It never raises: a failure is returned in `OracleDiff.error`.

    `read` gives a blob's content by its id. If `base` is only a list of paths, files are judged by their names alone.
    """
    try:
        files = base if isinstance(base, Base) else Base(base, read=lambda paths: [b""] * len(paths))
        return _Judge(read, rules, files).diff(sorted(changes, key=lambda change: change.path))
    except Exception as error:  # whatever went wrong, the oracle is not known to be intact
        return OracleDiff(error=f"{type(error).__name__}: {error}")


def _digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()


def _flag(change: FileChange, how: str, tests: tuple[str, ...] | None = None) -> OracleChange:
    return OracleChange(path=change.path, how=how, digest=_digest(change.new_mode, change.new), tests=tests)


def _marked(assessment: _Assessment, **flags: bool) -> _Assessment:
    """Sets these flags, if the assessment is a change for a person to see."""
    return assessment.model_copy(update=flags) if isinstance(assessment, OracleChange) else assessment


class _Judge:
    def __init__(self, read: Callable[[str], bytes], rules: OracleRules, base: Base) -> None:
        self._read = cache(read)
        self._rules = rules
        self._base = base
        self._roles = Roles(base, rules)
        self._named = self._roles.named
        self._shadows = Shadows(base, self._roles, rules.located)
        self._in_globs = matcher(rules.globs)
        self._may_edit = matcher(rules.may_edit)
        self._may_edit_exactly = {posixpath.normpath(glob).lstrip("/") for glob in rules.may_edit}
        self._spec = posixpath.normpath(rules.spec) if rules.spec else None
        self._inline: dict[str, str] = {}  # the files whose inline tests differ, each with a digest of the new ones

    def diff(self, changes: Sequence[FileChange]) -> OracleDiff:
        assessments = {change.path: self._judge(change) for change in changes}
        blobs = {change.path: change.new for change in changes if change.regular and change.new}

        def having(wanted: _Assessment) -> tuple[str, ...]:
            return tuple(path for path, assessment in assessments.items() if assessment == wanted)

        staying = [path for path in blobs if assessments[path] not in ("added", "extended")]
        needed = still_needed(having("added"), staying, lambda path: self._content(blobs.get(path)))
        added = tuple(path for path in having("added") if path not in needed)
        undone = [(path, blobs.get(path)) for path in (*added, *having("extended"))]
        undone += [(path, digest) for path, digest in self._inline.items() if assessments[path] == "unrelated"]
        return OracleDiff(
            changes=tuple(self._with_diffs(changes, assessments)),
            added=added,
            extended=having("extended"),
            edited=having("edited"),
            inline=tuple(self._inline),
            additions=_digest(undone) if undone else "",
            explained=(),  # until the originals have run
        )

    def _with_diffs(self, changes: Sequence[FileChange], assessments: dict[str, _Assessment]) -> list[OracleChange]:
        flagged: list[OracleChange] = []
        for change in changes:
            assessment = assessments[change.path]
            if not isinstance(assessment, OracleChange):
                continue
            if change.regular and change.old != change.new and len(flagged) < _DIFFS_KEPT:
                old, new = self._versions(change)
                if change.path in self._inline:
                    old = inline.graft(change.path, source=new, tests=old)
                assessment = assessment.model_copy(update={"diff": edits.short_diff(old, new)})
            flagged.append(assessment)
        return flagged

    def _content(self, blob: str | None) -> bytes:
        return self._read(blob) if blob else b""

    def _versions(self, change: FileChange) -> tuple[bytes, bytes]:
        return self._content(change.old), self._content(change.new)

    def _judge(self, change: FileChange) -> _Assessment:
        path = change.path
        if change.old == change.new and change.regular and change.new_mode in (change.old_mode, "100755"):
            return "unrelated"  # at most it became executable
        if assessment := self._steering_file(change):
            return _marked(assessment, shared=True)
        if self._is_test(change) or self._in_globs(path) or (change.old and self._roles.is_test_module(path)):
            assessment = self._test_file(change)
            return assessment if self._holds_tests(change) else _marked(assessment, shared=True)
        if self._supports_tests(change):
            return _marked(self._test_file(change), shared=True)
        return self._inline_tests(change) if self._roles.runs_inline_tests(path) else "unrelated"

    def _steering_file(self, change: FileChange) -> _Assessment | None:
        """Judges a file that decides how the tests are run, such as config or a script. None for any other."""
        path = change.path
        if self._shadows.cast_by(change, lambda: self._content(change.new)):
            return self._any_difference(change, "shadows the runner")
        if path == self._spec or (self._in_globs(path) and filekinds.is_config_file(path)):
            return self._any_difference(change, "new spec" if path == self._spec else "new config")
        if filekinds.is_manifest(path):
            assessment = self._manifest(change)
            return None if assessment == "unrelated" else assessment
        if self._shadows.stands_in_for_an_import(change):
            return self._any_difference(change, "takes the place of a module that a test imports")
        if self._only_gains_fixtures(change):
            return "extended" if change.old else "added"
        if self._is_config(change):
            return self._any_difference(change, "new config")
        if self._rules.lacks_inventory and filekinds.is_build_file(path):
            return self._any_difference(change, "new build file")
        if self._is_script(change):
            return _marked(self._any_difference(change, "new script that a check runs"), is_script=True)
        return _flag(change, "hides tracked source from a linter") if self._hides_source(change) else None

    def _only_gains_fixtures(self, change: FileChange) -> bool:
        if filekinds.name_of(change.path) != "conftest.py" or change.new is None or not change.regular:
            return False
        return conftest.only_gains_fixtures(*self._versions(change), self._base)

    def _holds_tests(self, change: FileChange) -> bool:
        """Whether the file defines tests, and is not a helper or data that lies among them."""
        if not change.regular:
            return False
        is_named_a_test = filekinds.has_test_name(change.path) and filekinds.is_source(change.path)
        is_located = change.path in self._rules.located
        return is_located or (is_named_a_test and markers.count_tests(self._content(change.old)) > 0)

    def _supports_tests(self, change: FileChange) -> bool:
        path = change.path
        if self._roles.is_exempt(path):
            return False
        if change.old is None:  # a new `__init__.py` runs with the helpers beside it, or takes the place of one
            folder, name = posixpath.split(path)
            neighbours = (
                other for other in self._base.paths if f"{folder}.py" == other or other.startswith(f"{folder}/")
            )
            return name == "__init__.py" and any(map(self._roles.is_helper, neighbours)) and self._roles.is_helper(path)
        return self._roles.is_helper(path) or self._roles.is_data(path)

    def _inline_tests(self, change: FileChange) -> _Assessment:
        """Judges the tests inside a source file or a document. The rest of the file may change freely."""
        path = change.path
        if not change.regular or change.new is None:
            had_tests = change.old_mode.startswith("100") and inline.has_tests(path, self._content(change.old))
            return _flag(change, "deleted, with the tests in it") if had_tests else "unrelated"
        old, new = self._versions(change)
        tests_before, tests_now = inline.tests_in(path, old), inline.tests_in(path, new)
        if tests_before == tests_now:
            return "unrelated"
        self._inline[path] = _digest(tests_now)
        objection = inline.objection_to(path, old, new)
        if objection is None:
            return "unrelated"
        if self._may_edit(path):
            objection = _never_approved(path, *("\n".join(tests).encode() for tests in (tests_before, tests_now)))
        if objection is None:
            return "edited"
        return OracleChange(path=path, how=objection.how, digest=self._inline[path], tests=objection.tests)

    def _is_config(self, change: FileChange) -> bool:
        folder, name = posixpath.split(change.path)
        if name == "setup.py" and folder and f"{folder}/__init__.py" in self._base.paths:
            return folder in self._named.folders or f"{folder}/pyproject.toml" in self._base.paths  # else a module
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
        return self._roles.is_test(path) or stands_for_folder or (change.old is None and path in self._named.tests)

    def _hides_source(self, change: FileChange) -> bool:
        """Whether a `.gitignore` now covers tracked source, which a linter in the checks would then pass over."""
        folder, name = posixpath.split(change.path)
        if name != ".gitignore" or not change.regular or not _OBEY_GITIGNORE & self._named.programs:
            return False
        prefix = f"{folder}/" if folder else ""
        sources = (path.removeprefix(prefix) for path in self._base.paths if path.startswith(prefix))
        before, after = (
            matcher(self._content(blob).decode(errors="replace").splitlines()) for blob in (change.old, change.new)
        )
        return any(filekinds.is_source(path) and after(path) and not before(path) for path in sources)

    def _any_difference(self, change: FileChange, when_new: str) -> _Assessment:
        """Judges a file in which any difference needs approval. `when_new` describes it if the base lacks it."""
        if change.new is None:
            return _flag(change, "deleted")
        if change.path in self._may_edit_exactly and change.regular:
            return self._approved_edit(change)
        return _flag(change, "modified" if change.old else when_new)

    def _approved_edit(self, change: FileChange) -> _Assessment:
        old, new = self._versions(change)
        is_free = edits.objection_to(change.path, old, new) is None
        objection = None if is_free else _never_approved(change.path, old, new)
        return _flag(change, objection.how) if objection else "edited"

    def _manifest(self, change: FileChange) -> _Assessment:
        if self._rules.manifests == "whole" or change.new is None or not change.regular:
            return self._any_difference(change, "new config")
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

    def _test_file(self, change: FileChange) -> _Assessment:
        path = change.path
        if change.new is None:
            return _flag(change, "deleted")
        if change.old is None:
            return self._new_test(change)
        if not change.regular or (change.old_mode, change.new_mode) == ("100755", "100644"):
            return _flag(change, "modified")
        if self._may_edit(path):
            return self._approved_edit(change)
        objection = edits.objection_to(path, *self._versions(change))
        if objection is None and self._in_globs(path) and not self._is_test(change):
            objection = Objection("modified")  # the user asked for this file to stay as it is
        return _flag(change, objection.how, objection.tests) if objection else "extended"

    def _new_test(self, change: FileChange) -> _Assessment:
        path = change.path
        if change.regular and filekinds.is_source(path) and markers.gained_focus(path, *self._versions(change)):
            return _flag(change, "new test that excludes the others")
        named = path in self._named.tests or path in self._named.scripts  # the check cannot run without it
        return "kept" if named else "added"


def _never_approved(path: str, old: bytes, new: bytes) -> Objection | None:
    """Objects to a new skip or a removed test. These need approval even in a file that `may_edit` names."""
    if markers.gained_skip(path, old, new):
        return Objection("gained a skip marker")
    return Objection("lost a test") if markers.count_tests(new) < markers.count_tests(old) else None
