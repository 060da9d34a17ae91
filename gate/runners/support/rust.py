"""What `cargo test` and `cargo nextest` share: one wrapper around cargo."""

import re
import shlex

from gate.runners.support.protocol import Launch, going_past_failures

NEXTEST_START = re.compile(r" +Starting \d+ tests? across \d+ binar")
NEXTEST_END = re.compile(r" +Summary \[")

_TEST_PATH = re.compile(r".*::(\w+)(?: - should panic)?(?: #\d+)?")
_TESTS_FAILED = "[0-9]+ targets? failed:|test run failed"  # as cargo and nextest sum up
# `--quiet` is dropped so that every test is named. A cargo that a test starts does not find the wrapper on PATH.
_WRAPPER = """words=() subcommand=
for word in "$@"; do
  case $subcommand:$word in
    :[-+]*) ;;
    :*|nextest:r|nextest:run) subcommand=$subcommand$word ;;
  esac
  case $word in -q|--quiet) ;; *) words+=("$word") ;; esac
done
case $subcommand in test|t|nextestrun|nextestr)
  touch "$here/../../cargo-started"
  before=() after=() previous= keep_going=--no-fail-fast
  for word in "${{words[@]}}"; do
    [ "$previous" = --max-fail ] && previous= && continue
    previous=$word
    case $word in
      --no-fail-fast|--nff|--fail-fast|--ff|--max-fail|--max-fail=*) continue ;;
      --no-run) keep_going= ;;
    esac
    if [ "$word" = -- ] || [ ${{#after[@]}} -gt 0 ]; then after+=("$word"); else before+=("$word"); fi
  done
  export CARGO_TERM_QUIET=false
  set -- "${{before[@]}}" $keep_going "${{after[@]:---}}" {chosen}
  {past_failures}
esac"""


def wrap_cargo(launch: Launch) -> None:
    """Has cargo name every test, go on past a failure, and run only the chosen tests."""
    if launch.site.tracked_ending("Cargo.toml"):
        past_failures = going_past_failures('cargo "$@" 2>&1', _TESTS_FAILED)  # cargo names each binary on stderr
        launch.wrap("cargo", _WRAPPER.format(chosen=shlex.join(_filters(launch)), past_failures=past_failures))


def _filters(launch: Launch) -> list[str]:
    """The names of the chosen tests. Empty if one is a doctest, whose name has spaces and so cannot be a filter."""
    if any(test.startswith("doctests of ") for test in launch.only):
        return []
    return sorted({found[1] for found in map(_TEST_PATH.fullmatch, launch.only) if found})
