"""One endpoint and key, with what the roles that use it share: its login, its meter, and whether it works."""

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
        """Whether the endpoint has answered real work in this run; with `model`, work that asked for that model."""
        state = self.journal.state
        return any(role in state.budget.models and model in (None, state.plan.roles[role].model) for role in self.roles)
