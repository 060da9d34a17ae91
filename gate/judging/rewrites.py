"""Notices tests and their config being rewritten while the checks run."""

from anyio.to_thread import run_sync

from gate.checkout.checkouts import Checkout
from gate.filekinds import helper_home, is_config_file, is_source, is_test_file
from gate.inventory.model import Problem
from gate.rules.state import State


def now(checkout: Checkout) -> int:
    """By the file system's own clock."""
    (stamp := checkout.slot / "stamp").touch()
    return stamp.stat().st_ctime_ns


def rewritten_oracle(checkout: Checkout, since: int) -> list[str]:
    return [path for path in checkout.files.written_since(since) if is_config_file(path) or _is_test_code(path)]


def _is_test_code(path: str) -> bool:
    """Whether the file is a test's code. Not data, which tests may rightly write."""
    return is_source(path) and (is_test_file(path) or helper_home(path) is not None)


async def rewritten_tests(checkout: Checkout, state: State, since: int) -> list[Problem]:
    """Code under test can edit a test before it is collected.

    A formatter in a check does so too, but only to files that it also wrote on the base, or that differ from the base.
    """
    if written := set(await run_sync(rewritten_oracle, checkout, since)) - state.on_base.rewritten:
        changes = await run_sync(checkout.shared.repo.changes, state.base, checkout.tree or "")
        written -= {change.path for change in changes}
    return [Problem(kind="rewritten", test=path) for path in sorted(written)]
