"""A tier changes thoroughness, never safety."""

from dataclasses import dataclass

from gate.plan import Role, RoleName, Tier


@dataclass(frozen=True)
class Preset:
    maker: Role
    reviewer: Role
    hunter: Role
    reader: Role
    task_passes: int
    sweep_passes: int
    dry_sweeps: int
    jobs: int

    @property
    def roles(self) -> dict[RoleName, Role]:
        reviewers: dict[RoleName, Role] = {"verifier": self.reviewer, "seeker": self.reviewer}
        return {"maker": self.maker, **reviewers, "hunter": self.hunter, "analyzer": self.reader, "intake": self.reader}


_SONNET, _OPUS = Role(model="sonnet"), Role(model="opus")

PRESETS: dict[Tier, Preset] = {
    "light": Preset(_SONNET, _SONNET, Role(model="haiku", effort="low"), _SONNET, 30, 80, dry_sweeps=1, jobs=4),
    "balanced": Preset(_OPUS, _OPUS, Role(model="sonnet", effort="low"), _SONNET, 50, 200, dry_sweeps=2, jobs=6),
    "all-out": Preset(_OPUS, Role(model="opus", effort="max"), _OPUS, _OPUS, 80, 400, dry_sweeps=3, jobs=8),
}
