"""The plan of an imported run. The file says what the run is for, and this machine says what it may do."""

import re
from typing import Any

from gate.errors import SupervisorError
from gate.git.repo import Repo
from gate.plan import Plan
from gate.store.exports import Export
from supervisor.planning import config, trust
from supervisor.planning.launch import Order, config_of
from supervisor.planning.plans import make_plan

# Every field that is not listed is set as for a new run here: the sandbox, the oracle, the models and the caps.
_FROM_THE_FILE = {"base_ref", "review", "goal", "goal_is_task", "criteria", "spec", "spec_text", "tier", "dir"}
_FROM_THE_FILE |= {"sweep", "lenses", "lenses_by_fit", "briefs", "dry_sweeps", "scope", "shard", "shards_by_area"}
_FROM_THE_FILE |= {"tasks", "fresh", "min_severity", "known_failures"}
# A person is not told that these differ: they do so by nature, or only where the file's are stricter.
_UNREMARKABLE = {"name", "repo", "base", "config_digests", "not_secret", "denylist", "strict", "extensions"}


def local_plan(repo: Repo, export: Export, name: str, consent: trust.Consent) -> Plan:
    theirs = export.state.plan.model_copy(update={"repo": str(repo.root), "base": export.state.base})
    given = config.layer(_as_settings(theirs), str(export.source))
    stored = config_of(repo, theirs)
    stored = {key: value for key, value in stored.items() if key not in ("spec", "shard", "lens", "lenses")}
    edited = [] if theirs.review else config.files(repo.root, theirs.dir)
    trust.require(repo, stored, given, edited, consent)
    try:
        ours = make_plan(repo, name, config.Settings.model_validate(config.merge(stored, given)), repo.root)
    except SupervisorError as error:
        raise SupervisorError(f"The run in {export.source} cannot be opened here. {error}") from None
    kept = theirs.model_dump(include=_FROM_THE_FILE) | {"base": export.state.plan.base}
    kept["dir"] = ours.dir
    if any(check.function for check in theirs.checks):  # only its script can run those
        kept["extensions"] = theirs.extensions
    return Order(repo.root).with_config_digests(repo, ours.amended(kept))


def _as_settings(plan: Plan) -> dict[str, Any]:
    """What the file decides, as a person would have given it, so that it is checked in the same way."""
    checks = [check.model_dump(exclude_defaults=True, exclude={"at_root"}) for check in plan.checks]
    for check in checks:
        if "cmd" in check:  # the gate would fill in a secret. The shell does so only if `pass_env` names it.
            check["cmd"] = re.sub(r"\[secret:(\w+)]", r"${\1}", check["cmd"])
    settings = plan.model_dump(include={"goal", "base", "tier", "sweep", "scope", "denylist"}, mode="json")
    settings |= {"checks": checks, "dir": plan.dir or ".", "lens": list(plan.lenses), "lenses": plan.briefs}
    settings["level"] = "L2" if plan.mode.has_maker else "L1"  # pushing is left to `harvest --deliver`
    return settings | ({"strict": True} if plan.strict else {})


def settings_left_out(theirs: Plan, ours: Plan) -> list[str]:
    """The names of the exported plan's settings that have another value on this machine."""
    return [name for name, value in theirs if value != getattr(ours, name) and name not in _UNREMARKABLE]
