"""One plain line for each event that a person would care about."""

import re
from collections.abc import Mapping
from datetime import datetime

from gate import events as e
from gate.plan import Limits
from gate.rules import approvals, evidence
from gate.rules.state import State
from gate.text import counted, duration, listed, one_line
from supervisor.views.summary import dollars


def cost_cap_text(limits: Limits) -> str:
    if limits.max_budget_usd is None:
        return "no cost cap"
    return f"cost cap ${limits.max_budget_usd:.2f}" + (" of billed use" if limits.caps_only_the_bill else "")


def pause_text(pause: e.Paused) -> str:
    who = f"every {listed(pause.holds, 6) if pause.holds else 'agent'} is paused"
    if pause.cause == "outage":
        who = f"the {pause.role} waits"
    until = f"{datetime.fromtimestamp(pause.until):%a %H:%M:%S} ({duration(pause.until - pause.time)})"
    return f"{pause.cause}: {who} until {until}"


def subject(arguments: Mapping[str, str]) -> str:
    """What a tool call is about, without the long path of the checkout."""
    keys = ("command", "file_path", "notebook_path", "pattern", *arguments)
    text = next((arguments[key] for key in keys if key in arguments), "")
    return one_line(re.sub(r"^/.*?/work/[\w-]+/tree/", "", text), 100)


def line(event: e.Event, state: State) -> str | None:
    """The line for an event that has just been applied to the state, or None if it gets no line."""
    text = _run(event, state) or _evidence(event, state) or _sweep(event, state)
    limit = 1200 if isinstance(event, e.Checked | e.Warned | e.Started) else 400  # these must be read whole
    return one_line(text, limit) if text else None


def _run(event: e.Event, state: State) -> str | None:
    match event:
        case e.Started():
            verb = "resumed" if state.starts > 1 else "started"
            text = f"{state.plan.name} {verb}: {state.plan.level}, tier {state.plan.tier}, sandbox {event.sandbox}"
            text += f", {cost_cap_text(state.plan.limits)}"
            if event.variables:
                text += f"; commands get your {', '.join(event.variables)}"
            return f"{text}; requests go to {event.login}" if event.login else text
        case e.Warned() if event.text:
            return f"warning: {event.text}"
        case e.Paused():
            return f"{pause_text(event)}. {event.why}" if event.why else pause_text(event)
        case e.WoundDown():
            return f"winding down: the last 15% of the {event.reason.replace('-', ' ')}"
        case e.Gathered():
            return f"took {counted(len(event.rulings), 'finding')} from {listed(event.sources)}"
        case e.ProvedAgain():
            result = "fails here too" if event.trial.result == "failed" else "proves no bug here"
            return f"the reproduction of {event.finding} {result}"
        case e.TaskAdded():
            return f"task added: {event.text}"
        case e.TasksListed():
            return f"added to the list: {listed(task.title for task in event.tasks)}"
        case e.TaskDone():
            where = f"at {event.commit[:7]}" if event.lands else "with no change"
            return f"{event.item} done {where}: {state.task_list[event.item].asked.title}"
        case e.StopRequested():
            return "stopping, and keeping the work"
        case e.HeadMoved():
            dropped = (
                f"; the base already has {counted(len(event.merged), 'commit')} of the run" if event.merged else ""
            )
            return f"the head is now {event.commit[:7]}, on base {event.base[:7]}{dropped}"
        case e.ToolJudged(action="deny"):
            return f"denied: {event.role} {event.tool} {subject(event.input)} ({event.rule})"
        case e.AgentFailed():
            return f"{event.role} failed: {event.why}"
        case e.PassEnded(status=None):
            return f"unfinished edits kept on {event.side_ref or event.commit[:7]}" if event.changed else None
        case e.PassEnded():
            cost, said = dollars(state.budget.usd, state.cost_is_estimate), one_line(event.summary, 100)
            claim = "claims done" if event.status == "done" else event.status
            return f"pass {len(state.passes)} ({event.item}): {claim} at {event.commit[:7]}, {cost} so far: {said}"
        case e.Delivered():
            return f"delivery: {event.how} {event.url or f'({event.note})'}"
    return None


def _evidence(event: e.Event, state: State) -> str | None:
    match event:
        case e.Checked():
            return _checks(event, state)
        case e.LeadsFound() if event.leads.found:
            about = f"the fix of {event.finding}" if event.finding else event.commit[:7]
            return f"leads on {about}: {listed((f'{lead.kind} at {lead.location}' for lead in event.leads.found), 4)}"
        case e.BaseStaysRed():
            return f"the maker could not make the base green ({event.why}); fixes now land if they bring no new failure"
        case e.Verified(passed=True):
            return f"verifier signed off on {event.commit[:7]}"
        case e.Verified():
            return f"verifier rejected {event.commit[:7]}: {event.reason}"
        case e.Inspected() if event.incomplete:
            return f"seeker's ledger refused: {event.incomplete}"
        case e.Inspected() if state.open_rows:
            return f"seeker holds {event.commit[:7]}: " + "; ".join(row.finding for row in state.open_rows)
        case e.Inspected():
            return f"seeker released {event.commit[:7]}"
        case e.SpotChecked():
            result = "they hold" if event.passed else event.reason
            return f"verifier spot-checked {counted(len(event.locations), 'location')}: {result}"
    return None


def _checks(event: e.Checked, state: State) -> str:
    where = "the base" if event.commit == state.base and not event.claim else event.commit[:7]
    if objections := evidence.objections(state, event):
        return f"checks red on {where}: " + "; ".join(evidence.causes(state, event, objections))
    text = f"no new failure on {where}" if evidence.refusals(state, event) else f"checks green on {where}"
    counts = [result.counts for result in event.results if result.passed is not None]
    if counts:
        text += f" ({'; '.join(counts)})"
    if excused := [test for result in event.results for test in result.inherited if test != result.id]:
        text += f", with {counted(len(excused), 'known failure')}"
    if flaky := [test for result in event.results for test in result.flaky]:
        text += f"; flaky: {listed((evidence.command_of(state, name) for name in flaky), 3)}"
    objection = approvals.oracle_objection(state, event)
    return text + (f", but {objection}" if objection else "")


def _sweep(event: e.Event, state: State) -> str | None:
    match event:
        case e.CellSwept():
            dry, needed = state.coverage.progress
            found = f"{counted(len(event.findings), 'finding')} to prove"  # another hunter may have filed them first
            result = f"not counted, {event.failure}" if event.failure else found
            return f"swept {event.cell.lens} × {event.cell.area}: {result} ({dry} of {needed} cells finished)"
        case e.FindingRuled(status="confirmed" | "refuted" | "suspected"):
            report = state.findings[event.finding].report
            why = "" if event.status == "confirmed" else f"; {event.why}"
            return f"{event.finding} {event.status}: {report.title} ({report.location}){why}"
        case e.FindingFixed() if event.linked:
            return f"{event.finding} is still here: {event.linked} has a fix, which is not merged"
        case e.FindingFixed() if mender := state.findings[event.finding].same_as:
            return f"{event.finding} is mended by the fix for {mender}"
        case e.FindingFixed():
            return f"{event.finding} fixed at {event.trial.commit[:7]}"
        case e.FixRefused():
            return f"{event.finding} fix refused: {one_line(event.why, 160)}"
        case e.Reproduced() if event.trial.result != "passed" and state.findings[event.finding].green:
            return f"{event.finding} was fixed once, but its reproduction fails again on {event.trial.commit[:7]}"
        case e.FixReviewed(passed=True):
            return f"verifier passed the fix for {event.finding}"
        case e.FixReviewed():
            return f"verifier sent the fix for {event.finding} back: {event.reason}"
        case e.Confirmed():
            return f"{event.finding} confirmed by you"
        case e.Dismissed():
            return f"{event.finding} dismissed"
    return None
