"""Tries each model that the tier did not choose, so that a mistyped name is found before anything is paid for."""

from agents.login import login_for
from agents.request import AgentFailure, probe
from gate.errors import SupervisorError
from gate.events import AgentFailed, WorkStarted
from gate.plan import Plan, RoleName
from supervisor.engine.run import Run
from supervisor.planning.tiers import PRESETS


def roles_to_probe(plan: Plan) -> list[RoleName]:
    """One role for each pair of an endpoint and a model that the user chose."""
    seen = {(role.endpoint, role.model) for role in PRESETS[plan.tier].roles.values()}
    wanted = []
    for name in plan.active_roles:
        if (pair := (plan.roles[name].endpoint, plan.roles[name].model)) not in seen:
            seen.add(pair)
            wanted.append(name)
    return wanted


async def probe_models(run: Run, work: WorkStarted) -> bool:
    """Sends each model a tiny request, and returns whether work may begin.

    A failed login is recorded, and the gate then ends the run. Any other failure raises `SupervisorError`.
    """
    plan = run.state.plan
    for role in roles_to_probe(plan):
        agents, model = await run.load_agents(), plan.roles[role].model
        with run.checkouts.borrow("verifier") as checkout:
            await checkout.sync(run.state.base)
            try:
                await agents.ask(probe(role), checkout, work)
            except AgentFailure as failure:
                why = f"The {role}'s model, {model}, did not answer a trial request: {str(failure).rstrip('.')}."
                if not failure.credentials:
                    where = login_for(plan, role).describe()
                    raise SupervisorError(f"{why} It was sent to {where}. Check [roles.{role}].") from None
                run.journal.append(AgentFailed(role=role, why=why, credentials=True))
                return False
    return True
