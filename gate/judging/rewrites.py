"""Notices tracked files being rewritten while the checks run, so that what passed is not what was committed."""

from gate.checkout.checkouts import Checkout
from gate.checkout.process import excerpt
from gate.filekinds import helper_home, is_config_file, is_source, is_test_file
from gate.inventory.model import Problem
from gate.records import CheckResult
from gate.rules.state import State
from gate.text import decode

_ADVICE = "The checks must pass on the files as they are committed. Make these changes yourself:"


class Rewrites:
    """Watches a loaded checkout from now on. Its methods call git, so use them in a thread."""

    def __init__(self, checkout: Checkout) -> None:
        (stamp := checkout.slot / "stamp").touch()
        self._checkout, self._since = checkout, stamp.stat().st_ctime_ns  # the file system has a clock of its own

    def written_oracle(self) -> tuple[str, ...]:
        """The config and test code that was written, even if it was then put back. Tests may rightly write data."""
        written = self._checkout.files.written_since(self._since)
        return tuple(p for p in written if is_config_file(p) or (is_source(p) and (is_test_file(p) or helper_home(p))))

    def edited(self) -> tuple[str, ...]:
        """The tracked files that now differ from the commit, other than by what `setup` did."""
        _, edited = self._checkout.files.differences()
        return tuple(sorted(edited.difference(self._checkout.dependencies.products.edited)))

    def of_old_tests(self, state: State) -> list[Problem]:
        """Finds code that edits a test before it is collected.

        A formatter in a check writes tests too, but only those that it also wrote on the base, or that have changed.
        """
        written = set(self.written_oracle()) - state.on_base.rewritten
        changes = self._checkout.shared.repo.changes(state.base, self._checkout.tree or "") if written else []
        return [Problem(kind="rewritten", test=path) for path in sorted(written - {change.path for change in changes})]

    def added_to(self, result: CheckResult, state: State) -> CheckResult:
        """The result, with a problem for each file that the checks rewrite here and not on the base, and their diff."""
        checkout, shared = self._checkout, self._checkout.shared
        edited = [] if state.on_base.edited is None else [p for p in self.edited() if p not in state.on_base.edited]
        problems = [*result.problems, *self.of_old_tests(state), *(Problem(kind="rewritten", test=p) for p in edited)]
        if shown := [f":(literal){path}" for path in edited[:100] if not shared.denylist.covers(path)]:
            diff = shared.repo.in_tree(checkout.path, checkout.slot / "index", "diff-files", "-p", "--", *shown)
            result = result.model_copy(update={"excerpt": f"{_ADVICE}\n{excerpt(shared.redact(decode(diff)))}"})
        return result.model_copy(update={"problems": tuple(dict.fromkeys(problems))})
