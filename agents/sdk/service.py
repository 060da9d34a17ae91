"""What every process of the binary shares during one run."""

from dataclasses import dataclass
from pathlib import Path

from agents.login import Login
from agents.meter import Meter
from agents.pacing import Pacing
from gate.store.journal import Journal


@dataclass
class Service:
    journal: Journal
    launcher: Path
    login: Login
    meter: Meter
    pacing: Pacing
    login_has_worked: bool = False  # since this process took the run up
