"""Work arrives from another machine. Its history stays, and what was judged or approved there is judged again."""

from gate import events as e
from gate.rules.state import Approvals, OnBase, Reviews, State
from gate.rules.transitions import findings

_UNJUDGED = "imported"  # the topic of a warning


def imported(state: State, event: e.Imported) -> None:
    """Drops the other machine's approvals. Its ending and checks stay, so that a person can answer them first."""
    if event.plan.name != state.plan.name:
        state.earlier_names.append(state.plan.name)
        state.pushed, state.delivery = {}, None
    state.plan, state.proposal, state.approvals = event.plan, None, Approvals()
    state.on_base.rewritten = set()  # it would excuse changes to the oracle
    state.is_unjudged_here = True
    state.to_prove_again = [finding.id for finding in state.listed_findings if finding.is_proved]
    state.cautions[_UNJUDGED] = (
        f"This run comes from {event.source}, and its verdict and approvals count only where it was made. "
        "`verify`, a delivery and a resume each run its checks and proofs again."
    )


def first_start_here(state: State) -> None:
    state.is_unjudged_here, state.cautions[_UNJUDGED] = False, ""
    state.on_base, state.reviews, state.spot_check = OnBase(), Reviews(), None
    for fix in state.train.fixes:
        fix.review = None


def proved_again(state: State, event: e.ProvedAgain) -> None:
    finding = state.findings[event.finding]
    state.to_prove_again.remove(finding.id)
    finding.red = event.trial
    if not finding.is_proved and finding.stage != "refuted":
        doubt = "passes" if event.trial.result == "passed" else f"proves nothing: {event.trial.why}"
        finding.stage, finding.by, finding.why = "suspected", "gate", f"on this machine its reproduction {doubt}"
        findings.close(state, finding)
        state.coverage.settle(state.findings)


def gathered(state: State, event: e.Gathered) -> None:
    state.gathered = event
