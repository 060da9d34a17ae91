"""Import these from `gate.filekinds`."""

from gate.filekinds import is_config_file, is_dependency_file, is_test_file

__all__ = ["is_config_file", "is_dependency_file", "is_test_file"]
