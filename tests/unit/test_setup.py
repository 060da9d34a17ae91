"""When `setup` runs again, and what it finds in place."""

import pytest
from bench import with_checkouts

from gate.checkout.setup import SetupFailed

COUNT = 'echo run >> "$XDG_CACHE_HOME/runs"'
INSTALL = "mkdir -p node_modules/left-pad"


def after_each(project, setup, command, *changes):
    """What the command prints on the base and after each change, all in one checkout. None where setup failed."""
    commits = [project.git("rev-parse", "HEAD"), *map(project.commit, changes)]

    async def work(checkouts, _):
        checkout, printed = checkouts.get("checks", "gate"), []
        for commit in commits:
            try:
                await checkout.load(commit)
                printed.append((await checkout.run(command, 60))[1].text().strip())
            except SetupFailed:
                printed.append(None)
        return printed

    return with_checkouts(project, "true", work, setup=f'mkdir -p "$XDG_CACHE_HOME"; {setup}')


@pytest.mark.parametrize("install", [INSTALL, "mkdir node_modules", "true"])
def test_a_build_follows_the_commit_whatever_it_is_called(project, install):
    project.commit({"schema.txt": "one"})
    assert after_each(project, f"{install} && cp schema.txt out", "cat out", {"schema.txt": "two"}) == ["one", "two"]


def test_a_setup_that_only_installs_runs_again_only_for_a_manifest(project):
    changes = {"shop.py": ""}, {"package.json": "{}"}
    assert after_each(project, f"{COUNT}; {INSTALL}", 'wc -l < "$XDG_CACHE_HOME/runs"', *changes) == ["1", "1", "2"]


def test_a_build_that_fails_costs_no_new_install(project):
    setup = f"[ -d node_modules ] || {{ {COUNT}; {INSTALL}; }}; cp shop.py out"
    changes = {"shop.py": "a"}, {"shop.py": None}, {"shop.py": "b"}
    assert after_each(project, setup, 'wc -l < "$XDG_CACHE_HOME/runs"', *changes) == ["1", "1", None, "1"]
