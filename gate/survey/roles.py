"""The roles of a repository's files, as its base commit shows them."""

from collections.abc import Mapping
from functools import lru_cache

from gate.git import blobs
from gate.git.command import split
from gate.git.repo import SUBMODULE, Repo
from gate.inventory.model import Inventory
from gate.oracle.base import Base
from gate.oracle.model import OracleRules
from gate.oracle.roles import Roles
from gate.plan import Plan


def roles_of(repo: Repo, plan: Plan, base: str) -> Roles:
    """The roles of the base's files. The result runs git when it is asked, so use it in a thread."""
    return _roles(repo, base, oracle_rules(plan, None))


@lru_cache(maxsize=4)
def _roles(repo: Repo, base: str, rules: OracleRules) -> Roles:
    return Roles(base_files(repo, base), rules)


def oracle_rules(plan: Plan, baseline: Mapping[str, Inventory] | None) -> OracleRules:
    """The plan's rules for the oracle. `baseline` has the base's inventories by check, or is None if unknown."""
    inventories = baseline or {}
    commands = [*plan.commands, plan.setup] if plan.setup else plan.commands
    return OracleRules(
        globs=plan.oracle.globs,
        may_edit=plan.may_edit,
        commands=tuple(map(plan.from_root, commands)),
        spec=plan.spec,
        manifests=plan.oracle.manifests,
        exempt=plan.oracle.exempt,
        located=frozenset(path for inventory in inventories.values() for path in inventory.files.values()),
        all_located=bool(inventories) and all(map(_locates_every_test, inventories.values())),
        lacks_inventory=baseline is not None and any(check.id not in baseline for check in plan.runnable),
    )


def _locates_every_test(inventory: Inventory) -> bool:
    is_whole = not inventory.uncollected and not inventory.partial
    return is_whole and inventory.tests.keys() <= inventory.files.keys()


@lru_cache(maxsize=4)
def base_files(repo: Repo, base: str) -> Base:
    entries = repo.entries(base)

    def read(paths: list[str]) -> list[bytes]:
        files = [path for path in paths if entries[path].mode != SUBMODULE]
        found = dict(zip(files, blobs.contents(repo, [entries[path].blob for path in files]), strict=True))
        return [found.get(path, b"") for path in paths]

    def search(text: str) -> list[str]:
        found = repo.raw("grep", "-IlzF", "-e", text, base, "--", ok=(0, 1))
        return [name.removeprefix(f"{base}:") for name in split(found)]

    return Base(entries, read, search)
