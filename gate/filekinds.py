"""What a path alone says about a file: source, test, config or document. Every pattern holds at any depth."""

import posixpath
import re


def _any_of(*patterns: str) -> re.Pattern[str]:
    """One pattern that matches any of the given ones. Each argument holds several, separated by spaces."""
    return re.compile("|".join(" ".join(patterns).split()), re.DOTALL)


def _suffixes(*lines: str) -> tuple[str, ...]:
    return tuple(f".{suffix}" for line in lines for suffix in line.split())


JS = r"[cm]?[jt]sx?"

# Code that other code imports. The guard lets agents read such a file even under `secrets/`, unlike a shell script.
MODULE_SUFFIXES = _suffixes(
    "c cc cjs clj cpp cs cts cxx dart erl ex exs go h hpp hs java js jsx kt lua m mjs ml mts php pl proto py pyi",
    "rb rs scala sql svelte swift ts tsx vue zig",
)
_SOURCE_SUFFIXES = MODULE_SUFFIXES + _suffixes(
    "astro bash cljc cljs cr cu d el elm f f90 fs gleam groovy hh hxx jl kts lisp mm nim pm ps1 pyx r scm sh sol",
    "tcl tf vb zsh",
)
_DECLARATION_SUFFIXES = _suffixes("d.ts pyi proto")
_DOCUMENT_SUFFIXES = _suffixes("adoc markdown md mdx rst")
_DOCUMENT_NAME = _any_of(r"(?:AUTHORS|CHANGE|CONTRIBUT|HISTORY|LICEN[CS]E|NEWS|README|SOURCES).*")
_CODE = "(?:" + "|".join(suffix[1:] for suffix in _SOURCE_SUFFIXES) + ")"

_LITTER_NAMES = frozenset(
    {"__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".hypothesis", ".tox", ".nox", ".DS_Store"}
    | {".coverage", ".eslintcache", ".nyc_output", ".venv", "node_modules"}
)
_LITTER_SUFFIXES = _suffixes("pyc pyo swp egg-info")
_TEST_FOLDER = _any_of(
    r"[Tt]ests? __tests?__ spec testdata test[-_]data __mocks__ __fixtures__ __snapshots__ __image_snapshots__",
    r".+-snapshots .+\.\w*Tests? (?:unit|integration|functional|acceptance|e2e)[-_]?[Tt]ests? androidTest e2e cypress",
)
_TEST_NAME = _any_of(
    r"test_.*\..* .*_test\..* .*\.test\..* .*\.spec\..* .*_spec\..* .*Tests?\..*",
    rf"tests?\.{_CODE} .*_(?:tests|unittest)\.{_CODE} test-.*\.{JS} .*[-.](?:test|spec|test-d|cy)\.{JS}",
    r".*\.(?:bats|feature|tftest\.hcl) .*[a-z]IT\.(?:java|kt) .*Spec\.(?:scala|groovy)",
)
_HELPER_FOLDER = _any_of(
    r"_?testing fixtures? _?test[-_]?(?:[Uu]til|[Hh]elper|[Ss]upport|[Ll]ib|[Kk]it|[Ff]ixture|[Cc]ase)s? mocks fakes",
    r"goldens? expected",
)
_HELPER_NAME = _any_of(rf"test[-_]?(?:[Uu]til|[Hh]elper|[Ss]upport)s?\.{_CODE}")
_SNAPSHOT_NAME = _any_of(r".*\.(?:snap|snapshot|ambr|golden) .*\.(?:approved|verified)\.\w+")
_SNAPSHOT_FOLDER = _any_of(r"__\w*snapshots__ .+-snapshots")
_CONFIG_NAME = _any_of(
    # Python
    r"conftest\.py \.?pytest\.(?:ini|toml) tox\.(?:ini|toml) (?:nox|tox)file\.py setup\.py (?:site|user)customize\.py",
    r"\.?mypy\.ini \.?ruff\.toml \.flake8 \.?pylintrc(?:\.toml)? \.coveragerc(?:\.toml)? pyrightconfig\.json",
    r"(?:ty|pyrefly|uv|hatch)\.toml pip\.(?:conf|ini) \.isort\.cfg \.bandit \.pycodestyle (?:nose2|unittest)\.cfg",
    # JavaScript
    r"(?:jest|vitest|vite|babel|eslint|playwright|cypress|ava|karma|wdio|nyc|c8|prettier|stylelint|xo)"
    rf"(?:[.-][\w.-]+)?\.(?:config|conf)(?:\.[\w-]+)*\.(?:{JS}|json)",
    rf"(?:jest|vitest)[.-](?:setup|workspace|projects|preset|e2e)[\w.-]*\.(?:{JS}|json) setup(?:Tests|Jest)\.{JS}",
    r"\.(?:mocha|babel|eslint|nyc|c8|swc|prettier|stylelint|tap|oxlint|jshint|yarn)rc.* mocha\.opts jasmine\.json",
    r"\.(?:eslint|prettier|stylelint)?ignore [tj]sconfig(?:[.-].*)?\.json (?:biome|deno)\.jsonc? bunfig\.toml",
    r"\.npmrc \.pnpmfile\.[cm]js \.pnp\..*js pnpm-workspace\.yaml (?:turbo|nx|lerna)\.json",
    # Rust, Go, Ruby, PHP, the JVM and .NET
    r"\.?(?:clippy|rustfmt|tarpaulin)\.toml nextest\.toml rust-toolchain(?:\.toml)? go\.work \.golangci\.\w+",
    r"staticcheck\.conf \.rspec \.rubocop.*\.yml \.simplecov (?:spec|rails)_helper\.rb phpunit.*\.xml(?:\.dist)?",
    r"phpstan\.neon.* junit-platform\.properties testng\.xml checkstyle\.xml gradlew mvnw .*\.runsettings",
    # Task runners, CI, git and ourselves
    r"(?:GNUm|[Mm])akefile(?:\.(?:am|in|inc|common))? .*\.(?:mk|just) \.?[Jj]ustfile Rakefile [Tt]askfile\.ya?ml",
    r"\.gitlab-ci\.ya?ml \.(?:travis|drone|cirrus|woodpecker)\.ya?ml \.?appveyor\.ya?ml Jenkinsfile \.?codecov\.ya?ml",
    r"(?:azure|bitbucket)-pipelines.*\.ya?ml \.pre-commit-config\.ya?ml \.shellcheckrc",
    r"\.gitattributes \.gitmodules supervisor\.toml",
)
_CONFIG_PATH = re.compile(
    r"(?:^|/)(?:\.(?:github|gitea|forgejo)/(?:workflows|actions)/|\.(?:circleci|buildkite|woodpecker|mvn)/"
    r"|\.gitlab/ci/|\.cargo/config(?:\.toml)?$|\.yarn/(?:releases|plugins|patches)/|gradle/wrapper/)"
)
_BUILD_NAME = _any_of(
    r"CMakeLists\.txt CMake(?:User)?Presets\.json .*\.cmake(?:\.in)? meson\.(?:build|options) meson_options\.txt",
    r"configure(?:\.ac|\.in)? SCons(?:truct|cript) wscript (?:premake\d|xmake)\.lua .*\.(?:ninja|gni?|gypi?|pro)",
    r"(?:BUILD|WORKSPACE|BUCK) .*\.(?:bazel|bzl|bazelrc) pants\.toml Earthfile (?:flake|default|shell)\.nix",
    r".*\.(?:gradle(?:\.kts)?|sbt) gradle\.properties build\.(?:xml|sc|mill|rs|zig) project\.clj (?:deps|bb)\.edn",
    r".*\.(?:[cf]sproj|vbproj|vcxproj|slnx?|pbxproj|xcscheme|xctestplan) Directory\.Build\.\w+ Package\.swift",
    r"mix\.exs rebar\.config dune(?:-project)? .*\.(?:cabal|nimble) cabal\.project (?:stack|package|dart_test)\.yaml",
    r"Makefile\.(?:PL|toml) Build\.PL (?:[Gg]ulp|Grunt)file\.\w+ magefile\.go",
)
_REQUIREMENTS = r"(?:[\w.-]*[-_.])?(?:requirements|constraints)(?:[-_.][\w.-]*)?\.(?:txt|in)"
_MANIFEST_NAME = _any_of(
    r"package\.json pyproject\.toml setup\.cfg Cargo\.toml go\.mod pom\.xml build\.gradle(?:\.kts)? composer\.json",
    f"Gemfile {_REQUIREMENTS}",
)
_DEPENDENCY_NAME = _any_of(
    r"package-lock\.json npm-shrinkwrap\.json pnpm-(?:lock|workspace)\.yaml bun\.lockb .+\.lock .*\.lockfile",
    r"setup\.py Pipfile pylock(?:\..+)?\.toml environment\.ya?ml pixi\.toml go\.(?:sum|work|work\.sum) .*\.gemspec",
    r"libs\.versions\.toml .*\.[cf]sproj packages\.(?:config|lock\.json) Directory\.Packages\.props mix\.exs",
    r"Package\.(?:swift|resolved) pubspec\.yaml Podfile conanfile\.(?:txt|py) vcpkg\.json deno\.jsonc? build\.sbt",
)


def name_of(path: str) -> str:
    return path.rpartition("/")[2]


def is_source(path: str) -> bool:
    """Code in a programming language, be it the product's or a test's."""
    return posixpath.splitext(path)[1].lower() in _SOURCE_SUFFIXES


def is_declaration(path: str) -> bool:
    """Source that only states types and signatures, so that nothing in it runs."""
    return path.endswith(_DECLARATION_SUFFIXES)


def is_document(path: str) -> bool:
    """Prose for people: a manual's page, a README or a changelog."""
    if is_source(path):
        return False
    return path.endswith(_DOCUMENT_SUFFIXES) or bool(_DOCUMENT_NAME.fullmatch(name_of(path)))


def is_litter(path: str) -> bool:
    """What tools leave behind as they run: caches, bytecode and installed packages."""
    return any(part in _LITTER_NAMES or part.endswith(_LITTER_SUFFIXES) for part in path.split("/"))


def has_test_name(path: str) -> bool:
    return bool(_TEST_NAME.fullmatch(name_of(path)))


def in_test_folder(path: str) -> bool:
    return any(map(_TEST_FOLDER.fullmatch, path.split("/")[:-1]))


def test_like_part(path: str) -> str | None:
    """The part that makes a path look like a test's: `tests` in `tests/a.py`, or `ab_test` in `src/ab_test.py`."""
    *folders, name = path.split("/")
    stem = posixpath.splitext(name)[0] if has_test_name(name) else None
    return next(filter(_TEST_FOLDER.fullmatch, folders), stem)


def helper_home(path: str) -> str | None:
    """The outermost folder around this file that is named like `testing` or `fixtures`, or else the file if it is.

    Such a name is only a hint, since a product may ship a package called `testing`.
    """
    *folders, name = path.split("/")
    for depth, folder in enumerate(folders, 1):
        if _HELPER_FOLDER.fullmatch(folder):
            return "/".join(folders[:depth])
    return path if _HELPER_NAME.fullmatch(name) else None


def is_snapshot(path: str) -> bool:
    *folders, name = path.split("/")
    if _SNAPSHOT_NAME.fullmatch(name):
        return True
    if "snapshots" in folders:  # also a fair name for a package
        return not is_source(name) or name.startswith("snap_")
    return "snapshots" in path and any(map(_SNAPSHOT_FOLDER.fullmatch, folders))


def is_test_file(path: str) -> bool:
    """Whether the path looks like that of a test or its data. Source can too, so `Roles.is_test` has the last word."""
    return has_test_name(path) or in_test_folder(path) or is_snapshot(path)


def is_manifest(path: str) -> bool:
    """A file such as `package.json`, of which only some parts decide how the tests run."""
    in_requirements = path.endswith((".txt", ".in")) and path.split("/")[-2:-1] == ["requirements"]
    return in_requirements or bool(_MANIFEST_NAME.fullmatch(name_of(path)))


def is_config_file(path: str) -> bool:
    """A runner's, linter's or CI's configuration, or a manifest."""
    return bool(_CONFIG_NAME.fullmatch(name_of(path)) or _CONFIG_PATH.search(path)) or is_manifest(path)


def is_build_file(path: str) -> bool:
    """A file that tells a build tool what to compile, and so which tests there are."""
    return bool(_BUILD_NAME.fullmatch(name_of(path)))


def is_dependency_file(path: str) -> bool:
    return is_manifest(path) or bool(_DEPENDENCY_NAME.fullmatch(name_of(path)))
