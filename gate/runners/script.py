"""A command with no framework that we know, such as `sh t.sh` or `cc t.c && ./a.out`.

It has no inventory, so only its output can say why it failed.
"""

import re
import signal

from gate.inventory.model import Cause
from gate.runners import phpunit, rspec
from gate.runners.support import javascript, python

_CRASH_SIGNALS = (signal.SIGSEGV, signal.SIGABRT, signal.SIGBUS, signal.SIGFPE)
_NEVER_STARTED = re.compile(
    r": command not found$|: \d+: .*: not found$|: (?:line )?\d+: [Ss]yntax error"  # a shell
    r"|undefined reference to|^error: aborting due to|^# command-line-arguments$|COMPILATION ERROR"  # a build
    r"|: No module named |Transform failed|Test suite failed to run|Failed Suites",  # a runner that lost its shim
    re.MULTILINE,
)
# As gcc, clang, javac and tsc print it. A test's own `t_test.go:5: error was nil` has no column.
_COMPILER_ERROR = re.compile(
    r"^(\S.*?)(?::\d+:\d+|(?<=\.java):\d+|\(\d+,\d+\))(?::| -) (?:fatal )?error\b", re.MULTILINE
)
_ENDING = 20_000


def causes(output: str) -> list[Cause]:
    """Why a failed command failed, as far as the end of its output tells."""
    output = output[-_ENDING:]
    if _NEVER_STARTED.search(output):
        return [Cause("unreached")]
    if broken_files := _COMPILER_ERROR.findall(output):
        return [Cause("bad-name", file) for file in dict.fromkeys(broken_files)]
    readers = (javascript.cause_in_stack, python.cause_in_traceback, rspec.cause_in_error, phpunit.cause_in_error)
    return [next(filter(None, (read(output) for read in readers)), Cause("wrong"))]


def died_of_a_crash(code: int) -> bool:
    """Whether a shell's exit code says that the program was ended by a fault of its own."""
    return code - 128 in _CRASH_SIGNALS
