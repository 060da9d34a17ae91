"""Opens an exported run in this clone."""

import shutil
from collections.abc import Iterator
from pathlib import Path

from gate.checkout import environment
from gate.errors import SupervisorError
from gate.events import Event, Imported, Warned
from gate.git import packs
from gate.git.branch import Branch
from gate.git.command import GitError
from gate.git.repo import Repo
from gate.plan import Plan
from gate.rules.state import State
from gate.store import exports
from gate.store.exports import Export
from gate.store.home import RunFolder, Store
from gate.store.journal import Journal
from gate.text import listed
from supervisor import report
from supervisor.planning.imported_plan import local_plan, settings_left_out
from supervisor.planning.launch import require_free
from supervisor.planning.trust import Consent


def import_run(repo: Repo, path: Path, name: str | None, consent: Consent) -> RunFolder:
    """Creates a run here from an exported file. If anything goes wrong, no run, branch or ref is left behind."""
    store = Store(repo)
    with exports.read(path, name) as export:
        folder = store.folder(name or export.state.plan.name)
        _require_room(repo, export, folder.name)
        plan, branch = local_plan(repo, export, folder.name, consent), Branch(repo, folder.name)
        with folder.lock():
            require_free(repo, folder.name)  # another import may have come first
            try:
                _take_commits(repo, export, branch)
                _take_records(repo, export, plan, folder)
            except BaseException:
                for ref in repo.refs(branch.ref) | repo.refs(branch.private):
                    branch.drop(ref)
                store.discard(folder)
                raise
    store.leave_note()
    folder.mark_latest()
    return folder


def _require_room(repo: Repo, export: Export, name: str) -> None:
    """Refuses a file with no commits, one whose base this clone lacks, and a name that is taken."""
    base = export.state.base
    if not (export.unpacked / exports.COMMITS).exists():
        raise SupervisorError(
            f"{export.source} holds no commits, so the run cannot be opened here. Export it again with this version, "
            f"or start from its findings with `supervisor sweep --from {export.source}`."
        )
    if repo.resolve(base) is None:
        raise SupervisorError(
            f"The run in {export.source} began at {base[:12]}, which this clone lacks. If it is a run of this "
            "repository, fetch that commit; a shallow clone may need `git fetch --unshallow`."
        )
    try:
        require_free(repo, name)
    except SupervisorError:
        raise SupervisorError(
            f"This clone already has a run or a branch named {name}. Import {export.source} with --name NAME."
        ) from None


def _take_commits(repo: Repo, export: Export, branch: Branch) -> None:
    state, manifest = export.state, export.manifest
    tip = manifest.commit or state.head
    try:
        packs.unpack(repo, export.unpacked / exports.COMMITS, [tip, state.head, *manifest.refs.values()])
        for name, commit in manifest.refs.items():
            branch.keep(name, commit)
    except GitError as error:
        raise exports.damaged(export.source, str(error)) from None
    seen_on = [finding.seen_on for finding in state.findings.values()]
    for commit in packs.commits_among(repo, [state.head, *seen_on]):
        if not (state.plan.mode.has_maker and repo.is_ancestor(commit, tip)):
            branch.pin(commit)
    if state.plan.mode.has_maker and (why := branch.advance(tip, None)):
        raise SupervisorError(why)


def _take_records(repo: Repo, export: Export, plan: Plan, folder: RunFolder) -> None:
    for kind in exports.RECORDS:
        if (export.unpacked / kind).exists():
            shutil.move(export.unpacked / kind, folder.path / kind)
    later = [*export.later, *_news(export.state, plan, export.source)]
    with Journal.create(folder.journal, export.first, environment.redactor(plan), later) as journal:
        if journal.state.ending:
            report.write_all(journal, repo, folder)


def _news(exported: State, plan: Plan, source: Path) -> Iterator[Event]:
    """The events that an import adds: the plan as it is on this machine, and a warning of how that differs."""
    yield Imported(plan=plan, source=source.name)
    if left_out := settings_left_out(exported.plan, plan):
        text = "These settings come from this machine's config, and were different where the run began: "
        yield Warned(text=f"{text}{listed(left_out, 30)}.", topic="imported-settings")
