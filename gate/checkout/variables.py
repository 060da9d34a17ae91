"""Which of the user's variables commands get with no setting."""

import os
import re
from collections.abc import Iterable

from gate.git.repo import Repo
from gate.plan import Plan
from gate.redaction import is_plain, looks_secret

NAME = re.compile(r"[A-Za-z_]\w*", re.ASCII)

_LOCALE = r"PATH|HOME|USER|LOGNAME|SHELL|TERM|TZ|TZDIR|LANG|LANGUAGE|LC_\w+|LOCALE_ARCHIVE|XDG_(CONFIG|DATA)_HOME"
# A tool's variable goes by its prefix. Bundler's are listed, since it keeps logins under the names of hosts.
_TOOLCHAINS = (
    r"PYTHON\w+|VIRTUAL_ENV|(PIP|UV|POETRY|PDM|PIPENV|HATCH|TOX|NOX|PYTEST|CONDA|MAMBA|PYENV)_\w+",
    r"(NODE|NPM_CONFIG|npm_config|YARN|PNPM|COREPACK|BUN|DENO|NVM|FNM|VOLTA)_\w+",
    r"(CARGO|RUSTUP|RUSTC?|CGO)_\w+|RUST(C|DOC)?(FLAGS)?",
    r"GO(ROOT|PATH|BIN|FLAGS|MODCACHE|PROXY|NOPROXY|PRIVATE|SUMDB|NOSUMDB|TOOLCHAIN|ENV|WORK|EXPERIMENT|MAXPROCS)",
    r"(JAVA|JDK|MAVEN|GRADLE|SDKMAN|ANDROID|DOTNET|NUGET)_\w+|CLASSPATH",
    r"RUBY(OPT|LIB)|SPEC_OPTS|GEM_(HOME|PATH)|RBENV_\w+|BUNDLE_(PATH|GEMFILE|WITH|WITHOUT|FROZEN|MIRROR__\w+)",
    r"PERL5LIB|PHP_INI_SCAN_DIR|COMPOSER_HOME|(ASDF|MISE|NIX)_\w+|HOMEBREW_PREFIX",
    r"CC|CXX|AR|LD|(C|CXX|CPP|LD|MAKE)FLAGS|CPATH|(LD_|DYLD_)?LIBRARY_PATH|(CMAKE|PKG_CONFIG|CUDA)_\w+",
    r"SDKROOT|DEVELOPER_DIR|MACOSX_DEPLOYMENT_TARGET|(OMP|MKL|OPENBLAS)_\w+",
    r"SSL_CERT_(FILE|DIR)|\w+_(CA_BUNDLE|CA_CERTS|CAINFO)|PLAYWRIGHT_BROWSERS_PATH|CYPRESS_CACHE_FOLDER|HF_HUB_\w+",
)
_OF_A_TOOLCHAIN = re.compile("|".join([_LOCALE, *_TOOLCHAINS]))
# Never passed: the variables of the supervisor, the model and the desktop, and those that would point every checkout
# at one shared or stale folder.
_NEVER = re.compile(
    r"(ANTHROPIC_|CLAUDE|GIT_(?!SSL_CAINFO)|SUPERVISOR_|PYTEST_CURRENT_TEST|PYTEST_XDIST_|DBUS_).*|(?i:\w+_proxy)"
    r"|CARGO_(BUILD_)?TARGET_DIR|UV_PROJECT_ENVIRONMENT|PYTHONPYCACHEPREFIX|_|PWD|OLDPWD|SHLVL|TMPDIR|XDG_RUNTIME_DIR"
)
# Database clients read these by themselves, so a project that uses them never has to name them.
_OF_DATABASE_CLIENTS = ("PGHOST", "PGPORT", "PGUSER", "PGDATABASE", "PGSSLMODE", "MYSQL_HOST", "MYSQL_TCP_PORT")
_RANDOM_TEXT = re.compile(r"(?=[A-Za-z]*\d)[A-Za-z0-9]{20}")


def of_toolchains(plan: Plan) -> dict[str, str]:
    """The variables of the locale and of the toolchains, unless one seems to hold a secret."""
    found = {name: value for name, value in _candidates(plan).items() if _OF_A_TOOLCHAIN.fullmatch(name)}
    return {name: value for name, value in found.items() if "/" in value or not _RANDOM_TEXT.search(value)}


def named_by_the_project(plan: Plan, repo: Repo) -> dict[str, str]:
    """The variables that the base's files, the checks or `setup` name, and whose values are plainly no secret."""
    others = {name: value for name, value in _candidates(plan).items() if not _OF_A_TOOLCHAIN.fullmatch(name)}
    plain = {name: value for name, value in others.items() if is_plain(value)}
    named = {*_OF_DATABASE_CLIENTS, *NAME.findall("\n".join([*plan.commands, plan.setup or ""]))}
    if plain and repo.resolve(plan.base):
        named |= words_in(repo, plan.base, plain)
    return {name: plain[name] for name in sorted(named.intersection(plain))}


def words_in(repo: Repo, commit: str, names: Iterable[str]) -> set[str]:
    """Which of these variables' names occur as words in the commit's files."""
    options = ("-IEowh", "--no-color", "--no-line-number", "--no-column")
    return set(repo.text("grep", *options, "-e", "|".join(names), commit, "--", ok=(0, 1)).split())


def could_be_passed(plan: Plan) -> dict[str, str]:
    """All the variables that it makes sense to name in `pass_env`. A role's API key is not one."""
    names = (name for name in os.environ if NAME.fullmatch(name) and not _NEVER.fullmatch(name))
    return {name: os.environ[name] for name in names if name not in plan.key_variables}


def _candidates(plan: Plan) -> dict[str, str]:
    """The variables that could be passed and look like no secret. A switch such as NO_AUTH_TOKEN=1 is none."""
    every = could_be_passed(plan).items()
    return {
        name: value for name, value in every if value in ("0", "1", "true", "false") or not looks_secret(name, value)
    }
