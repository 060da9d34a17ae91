"""Folds the journal's events into a run's state.

Theory of operation
-------------------
The journal is the only record of a run. The state is what you get by applying its events in order, so the same events
always give the same state, and a resume is nothing more than reading the journal again.

    state ──► agenda ──► a worker does the job ──► event ──► journal ──► fold ──► state
      └─────► decide ──► done, needs-human or halted

Workers never change the state, and nothing here touches a disk, git or a clock. Three rules hold throughout:

- Evidence is filed under the commit that it judged, never under "the head". A new commit has none.
- Check results and passing reproductions count only for the process that saw them. A resume runs them again.
- An item leaves the backlog through evidence or a person's word, never through the maker's.

A finding's stages
------------------
    reported ──► proved ──► confirmed ──► fixed
       │           │            ▲           │
       │           │            └───────────┘  a later commit brings the bug back
       │           ├──► refuted      the verifier says that the behaviour is intended
       │           ├──► suspected    the verifier gives no ruling
       │           └──► repeat       it is another finding in other words, or a fix has mended it since
       ├──► refuted                  its reproduction passes
       ├──► repeat                   its reproduction passes, and its line has been fixed
       └──► suspected                it has no reproduction, or one that proves nothing

A `repeat` that a fix mended goes back to `proved` if its reproduction fails again on the head.

The gate moves a finding to `proved` when it sees the reproduction fail, and the verifier moves it to `confirmed`. A
person's `dismiss` moves it to `refuted` from any stage, and their `confirm` moves one that was proved to `confirmed`.

From confirmed to fixed
-----------------------
    backlog ──► claimed ──► tested ──► reviewed ──► checked ──► landed
      ▲  │         └───────────┴───────────┴──► sent back
      │  └──► set aside                             │
      └─────────────────────────────────────────────┘

Between its claim and its landing a fix rides the train, which `gate.rules.train` describes. A finding below
`min_severity` never enters the backlog. One is set aside when its attempts run out, when the maker asks or declines,
or when the service refuses a request about it.

A listed task goes the same way from the backlog to its landing, with no reproduction to run.
"""

from collections.abc import Callable
from typing import Any

from gate import events as e
from gate.rules.state import State
from gate.rules.transitions import (
    arrivals,
    findings,
    fixes,
    judgments,
    lifecycle,
    person,
    red_base,
    spending,
    sweeping,
    tasks,
    work,
)

# An event that is not listed is only for the record, as the guard's verdicts are.
_TRANSITIONS: dict[type[e.Event], Callable[[State, Any], None]] = {
    e.Started: lifecycle.started,
    e.Warned: lifecycle.warned,
    e.Ended: lifecycle.ended,
    e.Pushed: lifecycle.pushed,
    e.Delivered: lifecycle.delivered,
    e.Imported: arrivals.imported,
    e.ProvedAgain: arrivals.proved_again,
    e.Gathered: arrivals.gathered,
    e.TaskAdded: person.task_added,
    e.TasksListed: tasks.tasks_listed,
    e.StopRequested: person.stop_requested,
    e.Dismissed: person.dismissed,
    e.Confirmed: person.confirmed,
    e.Accepted: person.accepted,
    e.HeadMoved: person.head_moved,
    e.Spent: spending.spent,
    e.ModelAnswered: spending.model_answered,
    e.Ticked: spending.ticked,
    e.WoundDown: spending.wound_down,
    e.LastCall: spending.last_call,
    e.Paused: spending.paused,
    e.WorkStarted: work.work_started,
    e.WorkEnded: work.work_ended,
    e.AgentFailed: work.agent_failed,
    e.Analyzed: work.analyzed,
    e.PassStarted: work.pass_started,
    e.PassEnded: work.pass_ended,
    e.Baselined: judgments.baselined,
    e.BaseStaysRed: red_base.base_stays_red,
    e.Checked: judgments.checked,
    e.LeadsFound: judgments.leads_found,
    e.Verified: judgments.verified,
    e.Inspected: judgments.inspected,
    e.AreasPlanned: sweeping.areas_planned,
    e.CellSwept: sweeping.cell_swept,
    e.FindingReported: findings.finding_reported,
    e.Attributed: findings.attributed,
    e.FindingRuled: findings.finding_ruled,
    e.FoundMended: fixes.found_mended,
    e.FixExtended: fixes.fix_extended,
    e.FixReplayed: fixes.fix_replayed,
    e.FixWorks: fixes.fix_works,
    e.FixReviewed: fixes.fix_reviewed,
    e.FindingFixed: findings.finding_fixed,
    e.TaskDone: tasks.task_done,
    e.FixRefused: fixes.fix_refused,
    e.Noticed: findings.noticed,
    e.Reproduced: findings.reproduced,
    e.SpotChecked: findings.spot_checked,
}


def apply(state: State, event: e.Event) -> None:
    state.seq = event.seq
    if transition := _TRANSITIONS.get(type(event)):
        transition(state, event)
