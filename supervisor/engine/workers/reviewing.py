"""The agents that only read: the analyzer, the verifier and the seeker. Each has a slot and a checkout of its own."""

from functools import partial

from anyio.to_thread import run_sync

from agents import analyzer, seeker, verifier
from agents.request import Answer
from gate.events import Analyzed, FindingRuled, Inspected, Ruling, SpotChecked, Verified
from gate.ledger import IncompleteInspection, Row, left_out, parse_ledger
from gate.rules import agenda
from gate.rules.findings import Finding, repeats, same_place
from gate.rules.state import State
from gate.survey import change
from gate.text import clip, listed, one_line, plain
from supervisor.engine.run import Run

_SPOT_CHECKS = 5
_AROUND = 12


async def analyze(run: Run, commit: str) -> None:
    checkout = run.checkouts.get("seeker")  # free until there are notes
    with run.gate.working("analyzer", "analysis", commit) as work:
        await checkout.sync(work.commit)
        notes = await run.ask(analyzer.request(run.state), checkout, work, analyzer.read)
        if not run.state.streaks.credentials:
            run.warn("The analyzer failed, so the other agents had no notes." if notes is None else None)
            run.journal.append(Analyzed(notes=notes or ""))


async def sign_off(run: Run, commit: str) -> None:
    state, checkout = run.state, run.checkouts.get("verifier")
    with run.gate.working("verifier", "sign-off", commit) as work:
        checked = state.checked[work.commit]
        await checkout.sync(work.commit)
        diff = await run_sync(change.describe, run.repo, state.base, work.commit)
        request, tasks = verifier.sign_off(state, checked, diff, checkout.exchange), len(state.tasks)
        if reply := await run.ask(request, checkout, work, partial(Answer.parsed, reply=verifier.Verdict)):
            passed, reason = reply.verdict == "pass", clip(reply.reason, 6000)
            run.journal.append(Verified(commit=work.commit, passed=passed, reason=reason, tasks=tasks))


async def rule(run: Run, finding: Finding) -> None:
    checkout = run.checkouts.get("verifier")
    decided = (other for other in run.state.findings.values() if other.by == "verifier" and other.stage != "repeat")
    if original := repeats(finding.claim, decided):  # which was still undecided when this one was reported
        run.journal.append(
            FindingRuled(finding=finding.id, status="repeat", by="gate", why=f"it repeats {original.id}")
        )
        return
    with run.gate.working("verifier", finding.id, finding.seen_on) as work:
        await checkout.sync(work.commit)
        request = verifier.ruling(run.state, finding, run.recall.ruled_out_section([finding.claim.file]))
        if reply := await run.ask(request, checkout, work, partial(Answer.parsed, reply=verifier.Ruling)):
            real = reply.verdict == "pass"
            status: Ruling = "repeat" if _is_repeat(run.state, finding, reply) else "confirmed" if real else "refuted"
            run.journal.append(
                FindingRuled(finding=finding.id, status=status, by="verifier", why=clip(reply.reason, 3000))
            )


def _is_repeat(state: State, finding: Finding, reply: verifier.Ruling) -> bool:
    original = state.findings.get(reply.repeat_of or "")
    if reply.verdict == "pass":
        # Not of a fixed one: if this reproduction still fails on the head, that fix fell short.
        return original is not None and original.stage == "confirmed"
    refuted = (other for other in state.findings.values() if other.judged_no_bug)
    named = original is not None and (original.real or original.judged_no_bug)
    return named or any(same_place(other.claim, finding.claim) for other in refuted)


async def spot_check(run: Run, commit: str) -> None:
    checkout = run.checkouts.get("verifier")
    with run.gate.working("verifier", "spot-check", commit) as work:
        await checkout.sync(work.commit)
        cited = [(f, await run_sync(_cited_lines, run, f)) for f in agenda.cited(run.state)[:_SPOT_CHECKS]]
        request = verifier.spot_check(run.state, cited)
        if reply := await run.ask(request, checkout, work, partial(Answer.parsed, reply=verifier.Verdict)):
            places = tuple(finding.claim.location for finding, _ in cited)
            run.journal.append(
                SpotChecked(locations=places, passed=reply.verdict == "pass", reason=clip(reply.reason, 3000))
            )


def _cited_lines(run: Run, finding: Finding) -> str:
    path = finding.claim.file
    text = None if run.checkouts.denylist.covers(path) else run.repo.read(finding.seen_on, path)
    line = finding.claim.line or 1
    numbered = list(enumerate((text or "").splitlines(), 1))
    if line > len(numbered):
        return "That location does not exist, or cannot be shown."
    return "\n".join(f"{number}: {code[:300]}" for number, code in numbered[max(0, line - _AROUND) : line + _AROUND])


async def inspect(run: Run, commit: str) -> None:
    state, checkout = run.state, run.checkouts.get("seeker")
    with run.gate.working("seeker", "inspection", commit) as work:
        await checkout.sync(work.commit)
        material = await run_sync(seeker.material, run.repo, state.base, work.commit, checkout.exchange)
        request, tasks = seeker.request(state, material, checkout.exchange), len(state.tasks)
        if answer := await run.ask(request, checkout, work, lambda answer: answer):
            inspected = await run_sync(_read_ledger, run, answer.text, list(state.open_rows), work.commit)
            run.journal.append(inspected.model_copy(update={"tasks": tasks}))


def _read_ledger(run: Run, text: str, open_rows: list[Row], commit: str) -> Inspected:
    try:
        ledger = parse_ledger(run.journal.redact(plain(text.replace("\r\n", "\n").replace("\r", "\n"))))
    except IncompleteInspection as why:
        # The next inspection is a fresh conversation, so this is all that it and the record keep of these rows.
        rows = "\n".join(line for line in text.splitlines() if "|" in line)
        return Inspected(
            commit=commit, incomplete=clip(str(why), 2000) + clip(f"\nIts rows were:\n{rows}", 8000) * bool(rows)
        )
    missing = listed(f"{row.finding} ({row.location})" for row in left_out(open_rows, ledger))
    incomplete = missing and f"Each open row must come back with its status. These were left out: {missing}"
    return Inspected(commit=commit, inspector=one_line(ledger.inspector), rows=ledger.rows, incomplete=incomplete)
