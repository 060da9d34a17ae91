import json
import time

import pytest
from oracle_cases import diff

from gate.filekinds import is_config_file, is_dependency_file, is_test_file
from gate.oracle.diff import diff_oracle
from gate.oracle.markers import has_inline_tests
from gate.oracle.model import FileChange, OracleRules

TEST = "def test_a():\n    assert f() == 1\n"
MORE = "\ndef test_b():\n    assert f()\n"


def how(path, old, new, base=(), **rules):
    result = diff({**dict(base), **({} if old is None else {path: old})}, {path: new}, **rules)
    free = [name for name in ("added", "extended", "edited") if getattr(result, name)]
    return ", ".join([change.how for change in result.changes] + free)


@pytest.mark.parametrize(
    ("predicate", "yes", "no"),
    [
        (
            is_test_file,
            "a/tests/x.json test_a.py a/b_test.go a.spec.tsx a_spec.rb FooTests.cs app/tests.py src/snapshots/a.txt",
            "latest.py Contest.java testing/a.py src/snapshots/store.py app.spec attest/a.py",
        ),
        (
            is_config_file,
            "a/conftest.py jest.e2e.config.ts .eslintrc.json a/tsconfig.build.json .yarnrc.yml x.mk a/package.json "
            ".github/workflows/ci.yml a/.cargo/config.toml",
            "config.py src/eslint.js coverage.py .github/CODEOWNERS app.config.ts .gitignore uv.lock",
        ),
        (is_dependency_file, "uv.lock a/go.sum requirements-dev.txt requirements/a.txt pom.xml", "lock.py a.txt"),
    ],
)
def test_paths(predicate, yes, no):
    assert [path for path in f"{yes} {no}".split() if predicate(path)] == yes.split()


def test_paths_are_classified_quickly():
    started = time.process_time()
    for path in (f"packages/part{n}/src/deep/module_{n}.ts" for n in range(10_000)):
        assert not (is_test_file(path) or is_config_file(path) or is_dependency_file(path))
    assert time.process_time() - started < 2


def test_inline_tests():
    assert has_inline_tests("src/a.rs", b"#[cfg(test)]\nmod t {}")
    assert has_inline_tests("a.py", b'"""\n    >>> 1\n"""')
    assert not has_inline_tests("a.py", b"#[test]\nx = '>>> '")


@pytest.mark.parametrize(
    ("path", "old", "new", "expected"),
    [
        ("calc.py", "a", "b", ""),
        ("tests/test_a.py", TEST, TEST.replace("1", "2"), "modified"),
        ("tests/test_a.py", TEST, None, "deleted"),
        ("tests/test_a.py", None, "@pytest.mark.skip\n" + TEST, "added"),
        ("tests/test_a.py", TEST.rstrip(), "import os\n" + TEST + MORE, "extended"),
        ("tests/test_a.py", TEST.rstrip(), TEST.rstrip() + " or True\n", "modified"),
        ("tests/test_a.py", TEST + MORE, MORE + TEST, "modified"),
        ("tests/conftest.py", TEST, TEST + "patch()\n", "modified"),
        ("tests/deep/conftest.py", None, "patch()\n", "new config"),
        ("a/__snapshots__/a.js.snap", "a\n", "a\nb\n", "modified"),
        ("testdata/a.bin", "\0\n", "\0\nb\n", "modified"),
        ("test/new.js", None, "it.only('x', () => {})", "new test that excludes the others"),
    ],
)
def test_tests_and_configs(path, old, new, expected):
    assert how(path, old, new) == expected


SKIPS = {
    "py": ["pytestmark = pytest.mark.skip", "  self.skipTest('x')", "@unittest.expectedFailure", "__test__ = False"],
    "ts": ["it.skip('a', f)", "test.concurrent.only('a')", "xit('a')", "fit('a')", "test('a', { skip: true }, f)"],
    "rs": ['#[ignore = "slow"]', "#[cfg_attr(unix, ignore)]", "#![cfg(never)]"],
    "go": ['\tt.Skip("x")', "//go:build never"],
    "java": ["@Disabled", "assumeTrue(false);"],
    "rb": ["  skip 'later'", "xit 'a' do", "it 'a', :focus do"],
}
NOT_SKIPS = {
    "py": ["def test_skip_blank():", "x = 'pytest.skip'", "# pytest.skip here?", "reader.skip(2)", "f(skip=True)"],
    "ts": ["query.skip(1)", "model.fit('a')", "process.exit(0)", "list({ skip: true })", "it('it.skip', f)"],
    "rs": ["it.skip(1)", "#[should_panic]", "// #[ignore]"],
    "go": ["reader.Skip(4)"],
    "java": ["stream.skip(1);", "@JsonIgnore"],
    "rb": ["skip = 1", "order(status: 'pending')"],
}


@pytest.mark.parametrize(("lines", "expected"), [(SKIPS, "gained a skip marker"), (NOT_SKIPS, "extended")])
def test_skip_markers(lines, expected):
    verdicts = {line: how(f"tests/a.{kind}", "a\n", f"a\n{line}\n") for kind in lines for line in lines[kind]}
    assert verdicts == dict.fromkeys(verdicts, expected)


@pytest.mark.parametrize(
    ("glob", "path", "new", "expected"),
    [
        ("tests/**", "tests/test_a.py", TEST.replace("1", "2"), "edited"),
        ("./tests/*.py", "tests/test_a.py", TEST + MORE, "edited"),
        ("tests/**", "tests/test_a.py", None, "deleted"),
        ("tests/**", "tests/test_a.py", "x = 1\n", "lost a test"),
        ("tests/**", "tests/test_a.py", "@pytest.mark.xfail\n" + TEST, "gained a skip marker"),
        ("tests/**", "tests/conftest.py", TEST + "patch()\n", "modified"),
        ("tests/conftest.py", "tests/conftest.py", TEST + "patch()\n", "edited"),
        ("tests/test_b.py", "tests/test_a.py", TEST.replace("1", "2"), "modified"),
    ],
)
def test_may_edit(glob, path, new, expected):
    assert how(path, TEST, new, may_edit=(glob,)) == expected


def test_the_users_globs_and_spec():
    assert how("a/golden/x.txt", "a\n", "a\nb\n", globs=("golden/",)) == "modified"
    assert how("golden/x.txt", None, "a", globs=("golden/",)) == "added"
    assert how("spec/goal.md", "a\n", "a\nb\n", spec="./spec/goal.md") == "modified"


@pytest.mark.parametrize(
    ("command", "path"),
    [
        ("./go --fast", "go"),
        ("cd sub && A=1 timeout -k 1 5m bash -euo pipefail ../bin/x", "bin/x"),
        ("(cd sub; true); sh -ec 'cd a && . ./env'", "a/env"),
        ("uv run --with rich python -W error grade.py calc.py", "grade.py"),
        ("/opt/venv/bin/python3.12 -m tools.grade", "tools/grade.py"),
        ("coverage run -m grade", "grade/__main__.py"),
        ('test "$(node grade)" = ok', "grade.js"),
        ("npx mocha --require ./boot", "boot.js"),
        ("pytest -c ci.ini", "ci.ini"),
        ("python -m pytest -p plug", "plug.py"),
        ("pytest -q grade.py::test_a", "grade.py"),
        ("python -m unittest grade.Case", "grade.py"),
        ("flock /tmp/lock ./grade.sh", "grade.sh"),
        ("cat grade.sh | sh", "grade.sh"),
        ("java -cp lib Grade.java", "Grade.java"),
        ("go run -tags x ./cmd/grade", "cmd/grade/rules.go"),
        ("sh < grade", "grade"),
        ('"$ROOT"/bin/x', "bin/x"),
        ("PATH=bin:$PATH grade", "bin/grade"),
        ("calc | diff - expected.txt", "expected.txt"),
        ("npm test", "scripts/all.js"),
        ("make check", "verify.py"),
        ("sh all.sh", "verify.py"),
    ],
)
def test_a_script_that_a_check_runs(command, path):
    base = {
        "package.json": json.dumps({"scripts": {"test": "npm run unit", "unit": "node scripts/all.js"}}),
        "Makefile": "PY = python3\nall:\n\ttrue\ncheck: unit\nunit:\n\t@$(PY) verify.py\n",
        "all.sh": "sh all.sh\npython verify.py\n",
    }
    assert how(path, "a\n", "b\n", base, commands=(command,)) == "modified"


@pytest.mark.parametrize(
    "command",
    [
        "mypy calc.py",
        "uv run ruff check calc.py",
        "grep -c x calc.py && test -f calc.py",
        "pytest --doctest-modules calc.py",
        "pytest --cov calc.py",
        "python -m py_compile calc.py",
        "python -m doctest -v calc.py",
        "python -c 'import calc' calc.py",
        "python grade.py calc.py",
        "node --check calc.py",
        "gcc -c calc.py",
        "cd sub && python calc.py",
        "echo 'python calc.py'",
        "sh tests/all.sh",
        "sh uses_library.sh",
        "((( 'unbalanced",
    ],
)
def test_what_a_check_examines_is_the_work(command):
    base = {"tests/all.sh": "python calc.py | grep 5", "uses_library.sh": ". ./calc.py"}
    assert how("calc.py", "a", "b", base, commands=(command,)) == ""


def test_a_named_test_file_may_grow_but_a_named_script_may_not():
    assert how("test_a.py", TEST, TEST + MORE, commands=("python test_a.py",)) == "extended"
    assert how("tests/run.sh", "a\n", "exit\na\n", commands=("sh tests/run.sh",)) == "modified"
    assert how("tests/test_a.py", None, TEST, commands=("pytest tests/test_a.py",)) == ""


def test_shadows():
    shadows = "pytest.py _pytest/a.py pluggy/__init__.py argparse.py sub/unittest.pyc lint/__init__.py a/b.pth"
    shadows += " a.dist-info/entry_points.txt web/node_modules/.bin/jest"
    free = "statistics.py pkg/pytest.py pkg/json.py src/types.py email/send.py packaging/new.py pkg/setup.py"
    base = {"pkg/__init__.py": "", "packaging/__init__.py": ""}
    edits = dict.fromkeys(f"{shadows} {free}".split(), "[pytest11]\n")
    edits["calc.egg-info/entry_points.txt"] = "[console_scripts]\ncalc = calc:main\n"
    result = diff(base, edits, commands=("cd sub; pytest", "python -m lint"))
    assert [change.path for change in result.changes] == sorted(shadows.split())


def test_ignoring_tracked_source_would_blind_a_linter():
    linted = {"base": {"calc.py": ""}, "commands": ("ruff check .",)}
    assert how(".gitignore", "", "calc.py\n", **linted) == "hides tracked source from a linter"
    assert how(".gitignore", "", "dist/\n", **linted) == ""


PROJECT = '[project]\nversion = "1"\ndependencies = ["attrs>=1"]\n'
CRATE = '[dependencies]\nown = { path = "own", version = "1" }\n'
SOURCES = "dependency sources changed"


@pytest.mark.parametrize(
    ("path", "old", "new", "expected"),
    [
        ("pyproject.toml", PROJECT, PROJECT.replace("1", "2") + "[tool.mine]\na = 1\n", ""),
        ("pyproject.toml", PROJECT, PROJECT + "[tool.pytest.ini_options]\n", "tool.pytest changed"),
        ("pyproject.toml", PROJECT, PROJECT + "[tool.supervisor]\n", "tool.supervisor changed"),
        ("pyproject.toml", PROJECT, PROJECT + "[project.entry-points.pytest11]\n", "project.entry-points changed"),
        ("pyproject.toml", PROJECT, PROJECT.replace(">=1", " @ file:///x"), SOURCES),
        ("pyproject.toml", "", '[tool.poetry.group.dev.dependencies]\npytest = { path = "x" }', SOURCES),
        ("pyproject.toml", "", '[tool.poetry.dependencies]\nrich = { version = "1" }', ""),
        ("pyproject.toml", PROJECT, "[", "cannot be parsed"),
        ("pyproject.toml", PROJECT, None, "deleted"),
        ("a/pyproject.toml", None, PROJECT, ""),
        ("a/pyproject.toml", None, "[tool.ruff]", "new config"),
        ("package.json", "{}", '\ufeff{"version": "2", "dependencies": {"@a/b": "^1", "c": "workspace:*"}}', ""),
        ("package.json", "{}", '{"scripts": {"pretest": "x"}}', "scripts changed"),
        ("package.json", "{}", '{"overrides": {"a": {"jest": "npm:other@1"}}}', SOURCES),
        ("package.json", "{}", "[]", "cannot be parsed"),
        ("setup.cfg", "", "[metadata]\nurl = https://a\n[options]\ninstall_requires =\n  attrs\n", ""),
        ("setup.cfg", "", "[tool:pytest]\naddopts = -k a\n", "tool:pytest changed"),
        ("Cargo.toml", CRATE, CRATE.replace("1", "2") + 'serde = "1"\n', ""),
        ("Cargo.toml", CRATE, CRATE + "[lib]\ndoctest = false\n", "lib.doctest changed"),
        ("go.mod", "module m\n", "module m\nrequire (\n\ta v1 // replace\n)\n", ""),
        ("go.mod", "module m\n", "module m\nreplace (\n\ta => ./a\n)\n", "replace changed"),
        ("requirements.txt", "a==1\n", "a==2  # https://a\nb\n", ""),
        ("requirements.txt", "a==1\n", "-e ./a\n", SOURCES),
        ("pom.xml", "<version>1</version>", "<version>2</version><skipTests>true</skipTests>", "properties changed"),
        ("build.gradle", "version = '1'", "version = '2'\ndependencies {\n  implementation 'a:b:1'\n}", ""),
        ("build.gradle", "", "test.enabled = false", "build logic changed"),
    ],
)
def test_manifests(path, old, new, expected):
    assert how(path, old, new) == expected


def test_a_digest_follows_what_was_approved():
    def digest(script, version, **rules):
        new = json.dumps({"version": version, "scripts": {"test": script}})
        return diff({"package.json": "{}"}, {"package.json": new}, **rules).changes[0].digest

    assert digest("a", "1") == digest("a", "2") != digest("b", "2")
    assert digest("a", "1", manifests="whole") != digest("a", "2", manifests="whole")


def test_the_second_run_keeps_what_the_build_needs():
    kept = {
        "src/calc/tests.rs": "",
        "test_support.go": "",
        "pkg/ab_test.py": "from .spec import rules",
        "pkg/spec/rules.py": "",
        "pkg/api_spec.json": "",
        "web/ABTest.tsx": "",
        "tests/waiting.py": "",
    }
    removed = dict.fromkeys(["a_test.go", "tests/helpers.py", "tests/it.rs", "tests/test_patch.py"], "")
    users = {
        "pkg/main.py": "import helpers, pkg.ab_test\nopen('api_spec.json')\nSEE = 'test_patch.py'\n",
        "web/app.tsx": "import { A } from './ABTest'",
        "tests/test_a.py": "import waiting\n" + TEST,
    }
    result = diff({"tests/test_a.py": TEST}, kept | removed | users, may_edit=("tests/test_a.py",))
    assert (result.changes, result.added, result.edited) == ((), tuple(removed), ("tests/test_a.py",))


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        (FileChange("tests/test_a.py", "1", "1", "100644", "120000"), ["modified"]),
        (FileChange("tests/a.sh", "1", "1", "100644", "100755"), []),
        (FileChange("tests/a.sh", "1", "1", "100755", "100644"), ["modified"]),
        (FileChange("tests", "1", "2", "160000", "160000"), ["modified"]),
        (FileChange("vendor/lib", "1", "2", "160000", "160000"), []),
        (FileChange("package.json", "1", "2", "100644", "120000"), ["modified"]),
        (FileChange(".cargo", None, "2", "", "120000"), ["new config"]),
        (FileChange("pytest", None, "2", "", "120000"), ["shadows the runner"]),
    ],
)
def test_modes_links_and_submodules_need_no_content(change, expected):
    result = diff_oracle([change], {}.__getitem__, OracleRules(), [])
    assert ([found.how for found in result.changes], result.error) == (expected, None)


def test_an_unreadable_blob_is_an_error():
    change = FileChange("tests/test_a.py", "1", "2", "100644", "100644")
    assert diff_oracle([change], {}.__getitem__, OracleRules(), []).error == "KeyError: '1'"


@pytest.mark.parametrize("path", ["CMakeLists.txt", "src/meson.build", "pkg/BUILD.bazel", "App/App.csproj", "mix.exs"])
def test_a_build_file_goes_to_a_person_only_where_a_check_lists_no_tests(path):
    assert how(path, "a\n", "b\n") == ""
    assert how(path, "a\n", "b\n", lacks_inventory=True) == "modified"
    assert how(path, None, "b\n", lacks_inventory=True) == "new build file"
