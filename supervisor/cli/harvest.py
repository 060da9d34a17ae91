"""`harvest`."""

from functools import partial

import anyio
import click

from gate.errors import SupervisorError
from gate.git.branch import Branch, commits, replay
from gate.git.repo import Repo
from gate.rules.findings import Finding
from gate.rules.state import State
from gate.store.home import RunFolder, Store
from gate.store.journal import Journal, JournalError
from gate.text import listed
from supervisor import report
from supervisor.cli.common import here, journal_of, require_person, say, show
from supervisor.engine import delivery
from supervisor.standalone.recheck import recheck
from supervisor.views.summary import summarize


@click.command()
@click.argument("name", required=False)
@click.option("--deliver", is_flag=True, help="Push the judged commit, and open or update its pull request.")
@click.option("--only", metavar="F1,F3", help="Build and check supervisor/NAME-picked from these fixes.")
def harvest(name: str | None, deliver: bool, only: str | None) -> int:
    if not deliver and only is None:
        _review(name)
        return 0
    require_person()
    with journal_of(name) as (repo, folder, journal), folder.lock():
        journal.catch_up()
        if only is not None:
            return _pick(repo, journal, only, deliver)
        state = journal.state
        if (found := delivery.deliverable(state)) is None:
            raise SupervisorError(f"{folder.name} has no green, inspected commit, so there is none to deliver.")
        commit, draft = found
        sent = journal.append(anyio.run(delivery.deliver, journal, repo, commit, state.plan.branch, draft))
        report.write_all(journal, repo, folder)
        say(f"{folder.name}: {sent.how} {sent.url or f'({sent.note})'}")
    return 0


def _review(name: str | None) -> None:
    repo = here()
    store, shown = Store(repo), 0
    for folder in [store.find(name)] if name else store.runs():
        try:
            with Journal(folder.journal, summary_only=True) as journal:
                if name or journal.state.ending:
                    _show_work(repo, folder, journal.state)
                    shown += 1
        except JournalError as error:
            if name:
                raise
            say(f"{folder.name}: unreadable. {error}")
    if not shown:
        say("This repository has no ended runs.")


def _show_work(repo: Repo, folder: RunFolder, state: State) -> None:
    show(summarize(state, folder.is_live(), repo), folder)
    if state.head != state.base and repo.resolve(state.head):
        say("\n" + repo.text("log", "--format=  %h %s", f"{state.base}..{state.head}"))
        say("\n" + repo.diff(state.base, state.head, "--stat=78"))
    for ref in repo.refs(Branch(repo, folder.name).private):
        say(f"  Also kept: {ref}")
    say()


def _pick(repo: Repo, journal: Journal, only: str, deliver: bool) -> int:
    state = journal.state
    findings, own = _chosen(state, only), Branch(repo, state.plan.name)
    picked = Branch(repo, f"{state.plan.name}-picked")
    if picked.checked_out or picked.tip not in (None, repo.resolve(f"{own.private}/picked")):
        raise SupervisorError(f"{picked.name} is checked out, or holds other work. Rename or delete that branch first.")
    wanted = {finding.commit for finding in findings}
    order = [commit for commit in commits(repo, state.base, state.head) if commit in wanted]
    if len(order) < len(wanted):
        raise SupervisorError(f"Some of those fixes are no longer on {own.name}. Pick them with git yourself.")
    commit, _ = replay(repo, order, state.base)
    green, lines = anyio.run(recheck, state, repo, commit, findings)
    repo.raw("update-ref", picked.ref, commit, picked.tip or "")
    own.keep("picked", commit)
    say(
        "\n".join(
            [*lines, f"{picked.name} holds {listed(f.id for f in findings)}, and is {'green' if green else 'red'}."]
        )
    )
    if green and deliver:
        body = "Fixes picked from a sweep. The checks and these reproductions were run again on this commit.\n\n"
        body += "\n".join(f"- {finding.id}: {report.escape_markdown(finding.claim.title)}" for finding in findings)
        sent = anyio.run(partial(delivery.deliver, journal, repo, commit, picked.name, draft=False, body=body))
        say(f"{picked.name}: {sent.how} {sent.url or f'({sent.note})'}")
    return 0 if green else 2


def _chosen(state: State, only: str) -> list[Finding]:
    fixes = {finding.id: finding for finding in state.findings.values() if finding.landed and finding.commit}
    names = list(dict.fromkeys(only.upper().replace(",", " ").split()))
    if not names or (unknown := [name for name in names if name not in fixes]):
        what = listed(unknown) if names else "an empty list"
        raise SupervisorError(f"--only: {what} has no commit of its own. These have: {listed(fixes, 50) or 'none'}.")
    return [fixes[name] for name in names]
