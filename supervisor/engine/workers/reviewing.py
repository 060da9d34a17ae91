"""The analyzer's notes, and the verifier's jobs. Those run side by side, each in a checkout of its own."""

from dataclasses import replace
from functools import partial

from anyio.to_thread import run_sync

from agents import analyzer, verifier
from agents.request import Answer
from gate.events import (
    Analyzed,
    FindingRuled,
    FixRefused,
    FixReviewed,
    Reproduced,
    Ruling,
    SpotChecked,
    Verified,
    Warned,
)
from gate.judging import proofs, regressions
from gate.judging.originals import oracle_diff
from gate.records import WorkKind
from gate.rules import agenda, fixing
from gate.rules.findings import Finding, repeats, same_place
from gate.rules.state import State
from gate.rules.train import Fix
from gate.survey import change
from gate.text import clip
from supervisor.engine.run import Run
from supervisor.engine.workers.arrivals import earlier_ruling
from supervisor.engine.workers.leads import find_for_change, find_for_fix

_SPOT_CHECKS = 5
_LINES_AROUND = 12
_LONGEST_REASON = 6000
_read_verdict = partial(Answer.parsed, reply=verifier.VerifierReply)
_read_ruling = partial(Answer.parsed, reply=verifier.RulingReply)


async def analyze(run: Run, commit: str) -> None:
    checkout = run.checkouts.get("seeker")  # the seeker starts only once there are notes
    if run.state.plan.review:  # its notes join every role's instructions, so the branch must have no say in them
        commit = run.state.base
    with run.gate.working(WorkKind.ANALYSIS, commit) as work:
        await checkout.sync(work.commit)
        notes = await run.ask(analyzer.request(run.state), checkout, work, analyzer.read)
        if not run.state.shift.streaks.credentials:
            run.warn("The analyzer failed, so the other agents had no notes." if notes is None else None)
            run.journal.append(Analyzed(notes=notes or ""))


async def sign_off(run: Run, commit: str) -> None:
    state = run.state
    with run.gate.working(WorkKind.SIGN_OFF, commit) as work, run.checkouts.borrow("verifier") as checkout:
        checked = state.shift.checked[commit]
        await find_for_change(run, commit)
        await checkout.sync(commit)
        diff = await run_sync(change.describe, run.repo, state.base, commit, state.plan.dir)
        request, tasks = verifier.sign_off(state, checked, diff, checkout.exchange), len(state.tasks)
        if reply := await run.ask(request, checkout, work, _read_verdict):
            passed, reason = reply.verdict == "pass", clip(reply.reason, _LONGEST_REASON)
            run.journal.append(Verified(commit=commit, passed=passed, reason=reason, tasks=tasks))
            run.note("verifier", "sign-off", reply.noticed)


async def review_fix(run: Run, fix: Fix) -> None:
    """Has the verifier review one fix.

    The checkout's HEAD is the fix, so its parent is one `git checkout` away, with the same dependencies.
    """
    state, shown = run.state, replace(fix)  # it may be replayed meanwhile
    with (
        run.gate.working(WorkKind.FIX_REVIEW, fix.commit, fix.finding) as work,
        run.checkouts.borrow("verifier") as checkout,
    ):
        diff = await run_sync(change.describe, run.repo, shown.parent, shown.commit, state.plan.dir)
        await find_for_fix(run, fix, diff.lines)
        shown.leads = fix.leads
        await checkout.sync(shown.commit)
        oracle = await run_sync(
            oracle_diff, run.repo, state.plan, shown.parent, shown.commit, state.on_base.inventories
        )
        request = verifier.fix_review(state, shown, diff, oracle, checkout.exchange)

        def refused(why: str) -> FixRefused | Warned:
            why = f"The service refused to review the fix of {fix.finding}, so it did not land: {why}"
            is_aboard = state.train.find(fix.finding) is fix
            return FixRefused(finding=fix.finding, why=why, by_service=True) if is_aboard else Warned(text=why)

        reply = await run.ask(request, checkout, work, _read_verdict, refused, finding=fix.finding)
        if reply and state.train.find(fix.finding) is fix:
            passed, reason = reply.verdict == "pass", clip(reply.reason, _LONGEST_REASON)
            run.journal.append(FixReviewed(finding=fix.finding, commit=shown.commit, passed=passed, reason=reason))
        if reply:
            run.note("verifier", fix.finding, reply.noticed)


async def rule(run: Run, finding: Finding) -> None:
    """Has the verifier rule on a proved finding, on the train's tip, unless it turns out to be a repeat first."""
    ruled = FindingRuled(finding=finding.id, status="repeat", by="gate")
    decided = (other for other in run.state.findings.values() if other.by == "verifier" and other.stage != "repeat")
    if original := repeats(finding.report, decided):  # which was still undecided when this one was reported
        run.journal.append(ruled.model_copy(update={"why": f"it repeats {original.id}"}))
        return

    def refused(why: str) -> FindingRuled:
        why = f"its reproduction fails, but the service refused to rule on it: {why}"
        return ruled.model_copy(update={"status": "suspected", "why": why})

    tip = fixing.tip(run.state)
    with run.gate.working(WorkKind.RULING, tip, finding.id) as work, run.checkouts.borrow("verifier") as checkout:
        if for_free := await _mended_since(run, finding, tip) or await earlier_ruling(run, finding):
            run.journal.append(for_free)
            return
        await checkout.sync(tip, await run_sync(proofs.with_reproduction, run.repo, tip, finding.repro))
        request = verifier.ruling(run.state, finding, run.recall.ruled_out_section([finding.report.file]))
        if reply := await run.ask(request, checkout, work, _read_ruling, refused, finding=finding.id):
            status = _status(run.state, finding, reply)
            said = {
                "status": status,
                "by": "verifier",
                "why": clip(reply.reason, _LONGEST_REASON),
                "severity": reply.severity if status == "confirmed" else None,
                "unsure": reply.unsure and status == "refuted",
            }
            run.journal.append(ruled.model_copy(update=said))
            run.note("verifier", finding.id, reply.noticed)


async def _mended_since(run: Run, finding: Finding, tip: str) -> FindingRuled | Reproduced | None:
    """What to record if the reproduction passes on the train's tip, or None if the bug is still there.

    A fix that has not landed may yet be refused, so only one that has landed makes the finding a repeat. No ruling is
    paid for then, but the gate runs the reproduction before `done`, and asks for the ruling if it fails again.
    """
    if finding.fails_on == tip:
        return None
    on_tip = await regressions.rerun_twice(run.checkouts, finding, tip)
    if on_tip.result != "passed":
        return None
    head = run.state.head
    if head == tip or (await regressions.rerun_twice(run.checkouts, finding, head)).result == "passed":
        why = "a fix that has landed mended it"
        return FindingRuled(finding=finding.id, status="repeat", by="gate", why=why, trial=on_tip)
    return Reproduced(finding=finding.id, trial=on_tip)


def _status(state: State, finding: Finding, reply: verifier.RulingReply) -> Ruling:
    if _is_repeat(state, finding, reply):
        return "repeat"
    return "confirmed" if reply.verdict == "pass" else "refuted"


def _is_repeat(state: State, finding: Finding, reply: verifier.RulingReply) -> bool:
    original = state.findings.get(reply.repeat_of or "")
    if reply.verdict == "pass":
        # It cannot repeat a fixed bug: its reproduction still fails, so that fix fell short.
        return original is not None and original.stage == "confirmed"
    refuted = (other for other in state.findings.values() if other.judged_no_bug)
    named = original is not None and (original.real or original.judged_no_bug)
    return named or any(same_place(other.report, finding.report) for other in refuted)


async def spot_check(run: Run, commit: str) -> None:
    with run.gate.working(WorkKind.SPOT_CHECK, commit) as work, run.checkouts.borrow("verifier") as checkout:
        await checkout.sync(work.commit)
        cited = [(f, await run_sync(_cited_lines, run, f)) for f in agenda.cited(run.state)[:_SPOT_CHECKS]]
        request = verifier.spot_check(run.state, cited)
        if reply := await run.ask(request, checkout, work, _read_verdict):
            places = tuple(finding.report.location for finding, _ in cited)
            run.journal.append(
                SpotChecked(locations=places, passed=reply.verdict == "pass", reason=clip(reply.reason, 3000))
            )


def _cited_lines(run: Run, finding: Finding) -> str:
    path = finding.report.file
    text = None if run.checkouts.denylist.covers(path) else run.repo.read(finding.seen_on, path)
    line = finding.report.line or 1
    numbered = list(enumerate((text or "").splitlines(), 1))
    if line > len(numbered):
        return "That location does not exist, or cannot be shown."
    shown = numbered[max(0, line - _LINES_AROUND) : line + _LINES_AROUND]
    return "\n".join(f"{number}: {code[:300]}" for number, code in shown)
