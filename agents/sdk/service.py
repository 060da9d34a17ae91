"""What the processes of the binary share, among all roles that use one endpoint and key."""

from dataclasses import dataclass
from pathlib import Path

from agents.login import Login
from agents.meter import Meter
from agents.pacing import Pacing
from gate.plan import RoleName
from gate.store.journal import Journal


@dataclass
class Service:
    journal: Journal
    launcher: Path
    pacing: Pacing
    roles: tuple[RoleName, ...]
    login: Login
    meter: Meter
    has_answered: bool = False  # any request, even a probe, since the run was last started or resumed

    def has_worked(self, model: str | None = None) -> bool:
        """Whether it has answered an agent at any time in this run. With `model`, an agent that asked for that one."""
        state = self.journal.state
        return any(role in state.budget.models and model in (None, state.plan.roles[role].model) for role in self.roles)
