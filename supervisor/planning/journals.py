"""Opens a run's journal from the repository as it stands today."""

from collections.abc import Iterator
from contextlib import contextmanager

from gate.git.repo import Repo
from gate.store.home import RunFolder
from gate.store.journal import Journal
from gate.store.moving import working_folder


@contextmanager
def open_journal(folder: RunFolder, repo: Repo) -> Iterator[Journal]:
    """Opens the whole journal, set to redact the run's secrets. Its plan names the repository's present folder."""
    from gate.checkout.environment import redactor  # here, so that `status` starts quickly

    with Journal(folder.journal) as journal:
        state = journal.state
        state.plan = state.plan.model_copy(update={"repo": str(working_folder(state.plan, repo).root)})
        journal.redact = redactor(state.plan)
        yield journal
