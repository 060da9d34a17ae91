"""The oracle: the tests, and the files that decide what passing means."""

from gate.oracle.diff import diff_oracle
from gate.oracle.markers import has_inline_tests
from gate.oracle.model import FileChange, OracleChange, OracleDiff, OracleRules
from gate.oracle.patterns import is_config_file, is_dependency_file, is_test_file

__all__ = [
    "FileChange",
    "OracleChange",
    "OracleDiff",
    "OracleRules",
    "diff_oracle",
    "has_inline_tests",
    "is_config_file",
    "is_dependency_file",
    "is_test_file",
]
