"""The seeker's inspections."""

from anyio.to_thread import run_sync

from agents import seeker
from gate.events import Inspected
from gate.git.replaying import commits
from gate.ledger import IncompleteInspection, Row, left_out, parse_ledger
from gate.records import WorkKind
from gate.rules import agenda
from gate.text import clip, listed, one_line, plain
from supervisor.engine.run import Run
from supervisor.engine.workers.leads import find_for_change


async def inspect(run: Run, commit: str) -> None:
    state, checkout = run.state, run.checkouts.get("seeker")
    since = agenda.inspect_since(state)
    with run.gate.working(WorkKind.INSPECTION, commit) as work:
        if since is None:
            await find_for_change(run, commit)
        await checkout.sync(commit)
        material = await run_sync(
            seeker.material, run.repo, since or state.base, commit, checkout.exchange, state.plan.dir
        )
        step = seeker.Increment(since, await run_sync(commits, run.repo, since, commit)) if since else None
        request, tasks = seeker.request(state, material, checkout.exchange, step), len(state.tasks)
        if answer := await run.ask(request, checkout, work, lambda answer: answer):
            standing = state.open_rows + state.reviews.followed.noted
            inspected = await run_sync(_read_ledger, run, answer.text, standing, commit)
            run.journal.append(inspected.model_copy(update={"tasks": tasks, "since": since}))


def _read_ledger(run: Run, text: str, standing: list[Row], commit: str) -> Inspected:
    try:
        ledger = parse_ledger(run.journal.redact(plain(text.replace("\r\n", "\n").replace("\r", "\n"))))
    except IncompleteInspection as error:
        why = clip(str(error), 2000)
        # The next inspection is a fresh conversation, so this is all that it and the record keep of these rows.
        if rows := "\n".join(line for line in text.splitlines() if "|" in line):
            why += clip(f"\nIts rows were:\n{rows}", 8000)
        return Inspected(commit=commit, incomplete=why)
    missing = listed(f"{row.finding} ({row.location})" for row in left_out(standing, ledger))
    incomplete = missing and f"Each open row must come back with its status. These were left out: {missing}"
    return Inspected(commit=commit, inspector=one_line(ledger.inspector), rows=ledger.rows, incomplete=incomplete)
