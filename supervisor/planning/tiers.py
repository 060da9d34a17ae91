"""The models and limits of each tier. A tier changes how thorough a run is, and never how safe."""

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
    max_budget_usd: float

    @property
    def roles(self) -> dict[RoleName, Role]:
        reviewers: dict[RoleName, Role] = {"verifier": self.reviewer, "seeker": self.reviewer}
        return {"maker": self.maker, **reviewers, "hunter": self.hunter, "analyzer": self.reader, "intake": self.reader}


_SONNET, _OPUS = Role(model="sonnet"), Role(model="opus")

PRESETS: dict[Tier, Preset] = {
    "light": Preset(
        maker=_SONNET,
        reviewer=_SONNET,
        hunter=Role(model="haiku", effort="low"),
        reader=_SONNET,
        task_passes=30,
        sweep_passes=80,
        dry_sweeps=1,
        jobs=4,
        max_budget_usd=20,
    ),
    "balanced": Preset(
        maker=_OPUS,
        reviewer=_OPUS,
        hunter=Role(model="sonnet", effort="low"),
        reader=_SONNET,
        task_passes=50,
        sweep_passes=200,
        dry_sweeps=2,
        jobs=6,
        max_budget_usd=50,
    ),
    "all-out": Preset(
        maker=_OPUS,
        reviewer=Role(model="opus", effort="max"),
        hunter=_OPUS,
        reader=_OPUS,
        task_passes=80,
        sweep_passes=400,
        dry_sweeps=3,
        jobs=8,
        max_budget_usd=200,
    ),
}


def cost_cap(tier: Tier, chosen: float | str | None) -> dict[str, object]:
    """The fields of `Limits` for the cap that the user has `chosen`: dollars, "none", or None to get the tier's."""
    if chosen is None:
        return {"max_budget_usd": PRESETS[tier].max_budget_usd, "cost_cap_set_by": "tier"}
    return {"max_budget_usd": None if chosen == "none" else chosen, "cost_cap_set_by": "user"}
