"""The test inventory: which tests a check ran and how each ended, whatever its exit code said."""

from gate.inventory.comparison import base_tests_problems, compare
from gate.inventory.junit import read_junit
from gate.inventory.model import Inventory, Outcome, Problem
from gate.inventory.output import read_output

__all__ = ["Inventory", "Outcome", "Problem", "base_tests_problems", "compare", "read_junit", "read_output"]
