"""Decides what each file is: a test, a helper, test data, or source, which may hold tests of its own.

What the base's inventory saw counts first, then who imports the file, and its name last. Only the base is asked, so
that a change cannot free a file by giving it a new user.
"""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property

from gate import filekinds, grammars
from gate.filekinds import name_of
from gate.globs import matcher
from gate.oracle import inline, markers
from gate.oracle.base import Base
from gate.oracle.commands import EXPECTED_OUTPUT, Named, named_by
from gate.oracle.languages import language_of, rust
from gate.oracle.model import OracleRules
from gate.oracle.usage import imports_by_name, reached_from

_COMMENT_LINE = re.compile(r"^[ \t]*(?:#|//|\* ).*", re.MULTILINE)
# A folder's name is often an ordinary word too, so it counts only on a line that handles paths.
_HANDLES_PATHS = re.compile(r"/|path|dir|join|glob|folder|resolve|files|load|walk|embed", re.IGNORECASE)
_STARTS_A_PROCESS = re.compile(r"subprocess|child_process|os\.system")
_ASSERTS = re.compile(r"\bassert|\bexpect\(|\bpytest\b|\*testing\.T\b")
_BESIDE_THE_PRODUCT = re.compile(r"(?:^|/)(?:scripts?|tools?|bench\w*|docs?|examples?|ci|dev|fuzz\w*)/|\.stories\.")
_IMPORTS_A_RUNNER = re.compile(r"^(?:import|from)\b.*\b(?:pytest|unittest|vitest|jest|node:test)\b", re.MULTILINE)
_DOCTEST_CALL = re.compile(r"\b(?:testmod|testfile|DocTestSuite|DocFileSuite)\b")


class Roles:
    def __init__(self, base: Base, rules: OracleRules) -> None:
        self._base, self._rules = base, rules
        self.is_exempt = matcher(rules.exempt)

    @cached_property
    def named(self) -> Named:
        """The files and programs that the checks and `setup` run."""
        return named_by(self._rules.commands, self._base, self.is_exempt)

    def is_test(self, path: str) -> bool:
        """Whether a file that is named like a test, or lies among tests, is one of them or their data."""
        if not filekinds.is_test_file(path):
            return False
        if path not in self._base.paths:  # a new file is what its neighbours are
            folders = map(posixpath.dirname, self._imported_by_the_product)
            is_among_source = posixpath.dirname(path) in folders and filekinds.in_test_folder(path)
            return filekinds.has_test_name(path) or not (is_among_source or self.is_exempt(path))
        if self.is_exempt(path):
            return self.defines_tests(path)
        return not filekinds.is_source(path) or path not in self._imported_by_the_product

    def defines_tests(self, path: str) -> bool:
        content = self._base.content(path)
        if path in self._rules.located:
            has_doctests_alone = inline.has_tests(path, content) and inline.has_only_examples(path, content)
            return not (has_doctests_alone and filekinds.is_source(path))
        return markers.count_tests(content) > 0

    def tests_in_name_only(self) -> list[str]:
        """The code that only its name makes a test: it defines none, and lies in no folder of tests."""
        named = (path for path in self._base.paths if filekinds.has_test_name(path))
        test_folders = {_home(path) for path in named if filekinds.in_test_folder(path)}
        code = [path for path in self._may_be_source if _home(path) not in test_folders and grammars.grammar_name(path)]
        self._base.load(code)
        has_code = (path for path in code if self._base.content(path).strip() and not filekinds.is_config_file(path))
        return sorted(path for path in has_code if self.is_test(path) and not self.defines_tests(path))

    @cached_property
    def _imported_by_the_product(self) -> set[str]:
        """The source that is only named like a test, such as `ab_test.py` and `api/spec/parse.py`."""
        by_part: dict[str, list[str]] = defaultdict(list)
        for path in self._may_be_source:
            by_part[filekinds.test_like_part(path) or ""].append(path)
        found: set[str] = set()
        for part, candidates in by_part.items():
            mentions = list(filter(self._is_product, self._base.holding(part)))
            self._base.load(mentions)
            users = list(filter(self._ships, mentions))
            importers = [user for user in users if imports_by_name(user, self._base.content(user), part)]
            found |= reached_from(importers, filter(_follows_imports, candidates), self._base.content)
            if others := list(filter(_lies_with_the_product, candidates)):
                found.update(others if self._is_used_by_name(part, users) else ())
        return {path for path in found if not self.defines_tests(path)}

    @cached_property
    def _may_be_source(self) -> list[str]:
        """The code that is named like a test but may be the product's. Files that are plainly tests are left out."""
        code = (path for path in self._base.paths if path.endswith(filekinds.MODULE_SUFFIXES))
        named = {path for path in code if filekinds.test_like_part(path)}
        named = {path for path in named if not language_of(path).is_built_only_for_tests(path, self._base)}
        named -= {*self.named.tests, *self.named.scripts}
        self._base.load(path for path in named if not filekinds.in_test_folder(path))
        return [path for path in named if filekinds.in_test_folder(path) or not self.defines_tests(path)]

    def _ships(self, path: str) -> bool:
        """Whether this code is part of what users get. A helper that only a script imports is still a test helper."""
        if _BESIDE_THE_PRODUCT.search(path):
            return False
        has_own_tests = not language_of(path).has_tests_in_source and markers.count_tests(self._base.content(path))
        return not has_own_tests and not _IMPORTS_A_RUNNER.search(self._base.text(path))

    def _is_used_by_name(self, part: str, users: list[str]) -> bool:
        """For a language whose imports cannot be followed: whether the product names this file or folder."""
        texts = {user: _without_comments(user, self._base.content(user)) for user in users}
        if any(language_of(user).declares_a_test_module(text, part) for user, text in texts.items()):
            return False
        return any(re.search(rf"\b{re.escape(part)}\b", text) for text in texts.values())

    def is_test_module(self, path: str) -> bool:
        """Whether the file holds nothing but tests, though its name does not say so."""
        if (language := language_of(path)).has_tests_in_source:
            return language.is_built_only_for_tests(path, self._base)
        if path not in self._rules.located and path not in self.named.tests:
            return False
        if inline.has_tests(path, self._base.content(path)):
            return filekinds.is_source(path) and not self._holds_product_code(path)
        if path in self.named.tests:
            return True
        # The runner listed tests here, but we see none. If other code imports it, it is source that a plugin lints.
        return not (_follows_imports(path) and reached_from(self._mentioning(path), {path}, self._base.content))

    def runs_inline_tests(self, path: str) -> bool:
        """Whether the checks run the tests that this source file or document holds, or would if it had any."""
        rules, named = self._rules, self.named
        if path in rules.located or path in named.doctested or path in named.tests:
            return True
        if path.endswith(".rs"):
            return self._runs_cargo
        if filekinds.is_document(path) and self._runs_cargo and rust.is_included_in_docs(path, self._base):
            return True
        if not path.endswith(".py") and not filekinds.is_document(path) and not path.endswith(".txt"):
            return not rules.all_located and "import.meta.vitest" in self._base.text(path)
        has_examples = ">>>" in self._base.text(path)
        if named.runs_doctests and not (has_examples and rules.all_located):
            return has_examples or path.endswith(".py")
        return has_examples and self._a_test_runs_its_examples(path)

    def is_helper(self, path: str) -> bool:
        """Whether this is code in a folder such as `testing/`, which tests use and the product does not."""
        home = filekinds.helper_home(path) or self._home_if_it_asserts(path)
        if not home or not filekinds.is_source(path):
            return False
        # With its folder on the search path, a helper is imported by its own name alone.
        words = {name_of(name).partition(".")[0] for name in (home, path)} - {"__init__", "index", "mod"}
        mentions = sorted({user for word in words for user in self._base.holding(word)} - {path})
        if not any(map(self.is_test_code, mentions)):
            return False
        helpers = {other for other in self._base.paths if other.startswith(f"{home}/")} | {path}
        product = [user for user in mentions if self._is_product(user) and user not in helpers]
        if not _follows_imports(path):
            return not product
        return path not in reached_from(product, helpers, self._base.content)

    def is_data(self, path: str) -> bool:
        """Whether this is test data: tests mention the file or its folder, and the product does not."""
        is_prose = filekinds.is_document(path) and not EXPECTED_OUTPUT.search(path)
        if not filekinds.helper_home(path) and (filekinds.is_source(path) or is_prose):
            return False
        if filekinds.is_dependency_file(path) or name_of(path).startswith(".git"):
            return False
        if not any(self._reads_as_test_data(user, path) for user in self._naming(path, by_tests=True)):
            return False
        return not any(self._naming(path, by_tests=False))

    @cached_property
    def _runs_cargo(self) -> bool:
        return "cargo" in self.named.programs or any(path.endswith(".rs") for path in self._rules.located)

    def _home_if_it_asserts(self, path: str) -> str | None:
        """The file's folder, if that is `helpers` or `support` and the file asserts. Products have such folders too."""
        folder = posixpath.dirname(path)
        is_likely = name_of(folder) in ("helpers", "support") and _ASSERTS.search(self._base.text(path))
        return folder if is_likely else None

    def is_test_code(self, path: str) -> bool:
        if not filekinds.is_source(path) and not path.endswith(".bats"):
            return False
        is_run = path in self.named.scripts or path in self.named.tests
        return is_run or filekinds.is_test_file(path) or name_of(path) == "conftest.py"

    def _is_product(self, path: str) -> bool:
        if not filekinds.is_source(path) or self.is_test_code(path):
            return False
        return not filekinds.is_config_file(path) and not filekinds.helper_home(path)

    def _holds_product_code(self, path: str) -> bool:
        """For a file that has tests in it: whether the code that they test is there too."""
        content = self._base.content(path)
        if inline.has_only_examples(path, content):
            return True
        if reached_from(filter(self._is_product, self._mentioning(path)), {path}, self._base.content):
            return True
        others = {other for other in self._base.paths if other != path and self._is_product(other)}
        tests_other_code = reached_from([path], others, self._base.content, directly=True)
        return not tests_other_code and not _STARTS_A_PROCESS.search(self._base.text(path))

    def _mentioning(self, path: str) -> list[str]:
        """The other code that could import this file, since it has the module's name in it."""
        module = name_of(path.removesuffix("/__init__.py")).partition(".")[0]
        return [user for user in self._base.holding(module) if user != path and filekinds.is_source(user)]

    def _a_test_runs_its_examples(self, path: str) -> bool:
        """Whether a test, or the file itself, runs the file's doctests with a call like `doctest.testmod(calc)`."""
        name = re.compile(rf"\b{re.escape(name_of(path).removesuffix('.py'))}\b")
        runners = (user for user in self._base.holding("doctest") if self.is_test_code(user))
        texts = ((user, self._base.text(user)) for user in runners)
        return any(_DOCTEST_CALL.search(text) and (user == path or name.search(text)) for user, text in texts)

    def _reads_as_test_data(self, user: str, path: str) -> bool:
        """Whether the test `user`, which mentions `path`, takes it as data.

        A shell test also mentions the files that it examines, as in `grep -q port app.conf`. The maker may edit those.
        """
        is_shell = user.endswith((".sh", ".bash", ".bats"))
        return not is_shell or bool(filekinds.helper_home(path) or EXPECTED_OUTPUT.search(path))

    def _naming(self, path: str, by_tests: bool) -> Iterator[str]:
        """The tests, or else the product's files, that name this file or a folder of data that it lies in."""
        searches = [(name_of(path), _names_file(name_of(path)))]
        searches += [(name_of(folder), _names_folder(name_of(folder))) for folder in self._data_folders(path)]
        for word, pattern in searches:
            for user in self._base.holding(word):
                if user == path or not pattern.search(self._base.text(user)):
                    continue
                lines = (line for line in self._code(user, by_tests).splitlines() if pattern.search(line))
                if word != name_of(path):
                    lines = (line for line in lines if _HANDLES_PATHS.search(line))
                elif by_tests and not self._tests_know_the_folder(path, user):
                    continue
                if any(lines):
                    yield user

    def _tests_know_the_folder(self, path: str, test: str) -> bool:
        """Whether tests can reach this file's folder. If not, the `config.json` that a test names is another file."""
        folder = posixpath.dirname(path)
        if not folder or test.startswith(f"{folder}/") or filekinds.helper_home(path):
            return True
        pattern = re.compile(rf"(?:[\"'`/]|embed ){re.escape(name_of(folder))}[\"'`/]")
        return any(pattern.search(self._code(user, by_tests=True)) for user in self._base.holding(name_of(folder)))

    def _data_folders(self, path: str) -> Iterator[str]:
        """The folders around a file, as far up as they hold none of the product's code."""
        folder = posixpath.dirname(path)
        while folder and folder not in self._product_folders:
            yield folder
            folder = posixpath.dirname(folder)

    @cached_property
    def _product_folders(self) -> set[str]:
        parts = (path.split("/") for path in self._base.paths if self._is_product(path))
        return {"/".join(names[:end]) for names in parts for end in range(1, len(names))}

    def _code(self, path: str, by_tests: bool) -> str:
        """The file's test code if `by_tests`, and otherwise its product code. Comments are left out."""
        is_test = self.is_test_code(path) or (filekinds.is_source(path) and bool(filekinds.helper_home(path)))
        has_both = language_of(path).has_tests_in_source
        if is_test != by_tests and not (by_tests and has_both):
            return ""
        if not is_test and not self._is_product(path):
            return ""
        content = self._base.content(path)
        if not is_test and has_both:
            content = inline.tests_in(path, content)[0].encode() if by_tests else inline.graft(path, content, b"")
        return _without_comments(path, content)


def _home(path: str) -> str:
    """The path as far as the part that is named like a test."""
    return path.partition(f"{filekinds.test_like_part(path)}/")[0] + (filekinds.test_like_part(path) or "")


def _follows_imports(path: str) -> bool:
    return language_of(path).follows_imports


def _lies_with_the_product(path: str) -> bool:
    """Whether the file's imports cannot be followed, and its place suggests that it is built with the product."""
    return not _follows_imports(path) and (
        language_of(path).is_built_as_source(path) or not filekinds.in_test_folder(path)
    )


def _names_file(name: str) -> re.Pattern[str]:
    return re.compile(rf"[\"'`/ ]{re.escape(name)}(?![\w.(-])" if "." in name else rf"[\"'`/]{re.escape(name)}[\"'`]")


def _names_folder(name: str) -> re.Pattern[str]:
    """Matches a mention of a whole folder, like `"cases"` or `"cases/*.json"`, but not `"cases", "one.json"`."""
    one_file = r"\)?\s*[,/+]\s*[\"'][\w-][\w./-]*\.\w+[\"']"
    return re.compile(rf"(?:[\"'`/]|embed ){re.escape(name)}(?:/?[\"'`](?!{one_file})|/[\w.-]*[*{{$%]|$)", re.MULTILINE)


def _without_comments(path: str, content: bytes) -> str:
    root = grammars.parse(path, content)
    if root is None:
        return _COMMENT_LINE.sub("", content.decode(errors="replace"))
    prose = filter(language_of(path).is_prose, grammars.walk(root))
    return grammars.blanked(content, (node.byte_range for node in prose)).decode(errors="replace")
