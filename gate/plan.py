"""What a run was asked to do. It is frozen into the journal's first event."""

import shlex
from enum import Enum, auto
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, PlainSerializer, SerializationInfo

from gate.errors import SupervisorError
from gate.text import clip, plain

Level = Literal["L1", "L2", "L3"]
Tier = Literal["light", "balanced", "all-out"]
Sweep = Literal["none", "until-dry", "exhaustive"]
Severity = Literal["CRITICAL", "HIGH", "MEDIUM", "LOW"]
Effort = Literal["low", "medium", "high", "xhigh", "max"]
RoleName = Literal["maker", "verifier", "seeker", "hunter", "analyzer", "intake"]
SandboxMode = Literal["auto", "required", "off"]

SWEEP_GOAL = "find and fix real bugs"
TASK_LIST_GOAL = "work through the task list"
# A resume may change these, and then measures the base again.
ENVIRONMENT_SETTINGS = frozenset({"setup", "carry", "lend", "reach", "env_file", "pass_env", "known_failures"})
PROSE_LIMIT = 400_000


def _stored(text: str, info: SerializationInfo) -> str:
    """The form in which `Prose` is stored. The journal passes its redactor as the context."""
    return clip(info.context(plain(text)), PROSE_LIMIT) if info.context else text


def require_whole(what: str, text: str) -> None:
    """Refuses a person's text that is too long for the journal to store whole, since agents would see only a part."""
    if len(text) > PROSE_LIMIT:
        raise SupervisorError(
            f"{what} has {len(text):,} characters, and agents can be given at most {PROSE_LIMIT:,} whole. "
            "Shorten it, or commit the text as a file and name that file in it."
        )


# Free text, which is cleaned, redacted and clipped when the journal stores it. A `str` field is stored exactly.
Prose = Annotated[str, PlainSerializer(_stored)]


class Mode(Enum):
    """What kind of run this is. Any of them may also send hunters out: see `Plan.sweeps`."""

    TASK = auto()  # the maker builds the goal
    TASK_LIST = auto()  # the makers do the tasks on a list, each as a commit of its own
    SWEEP = auto()  # the makers fix what hunters find, and the goal only steers the hunters
    REPORT = auto()  # an L1 run: hunters look and nothing changes, so there is no change to judge
    REVIEW = auto()  # someone else's branch is judged, and left as it is
    REVIEW_AND_FIX = auto()  # the same, and the makers mend what is found

    @property
    def has_maker(self) -> bool:
        """Whether the run makes commits, on a branch of its own."""
        return self not in (Mode.REPORT, Mode.REVIEW)

    @property
    def builds(self) -> bool:
        """Whether the person has said what to change. In any other run, the work is what hunters find."""
        return self in (Mode.TASK, Mode.TASK_LIST)


class Record(BaseModel):
    """The base of all data that the journal stores."""

    model_config = ConfigDict(frozen=True, defer_build=True)


class Check(Record):
    id: str
    cmd: str | None = None
    expect: int = 0
    expect_output: str | None = None
    timeout: float = 1800
    repeat: int = 1
    junit: str | None = None
    human_required: bool = False
    at_root: bool = False  # a reproduction whose command starts from the root, though the run has a `dir`
    function: bool = False  # `cmd` only names it: it is a Python function of the script that starts the run


class Limits(Record):
    budget: float | None = None
    max_iters: int = 50
    max_budget_usd: float | None = None
    cost_cap_set_by: Literal["tier", "user"] | None = None  # None in a run from before there was a default cap
    max_turns: int | None = None
    jobs: int = 6
    check_jobs: int | None = None  # by default 1 where commands can collide, and otherwise up to the cores
    stall: float = 600
    leads: float | None = None  # seconds for each search; by default about one run of the checks
    allow_overage: bool = False
    max_processes: int = 1000  # that one command may have at a time
    max_memory: int | None = None  # bytes, for one command; by default half of the machine's

    @property
    def caps_only_the_bill(self) -> bool:
        """Whether a subscription's included use is left out of what the cost cap counts."""
        return self.cost_cap_set_by == "tier"


class Role(Record):
    model: str
    effort: Effort = "high"
    instructions: Prose = ""  # the user's, added to this role's prompt
    base_url: str | None = None
    api_key_env: str | None = None  # the name of the variable that holds the key
    context: int | None = None  # tokens

    @property
    def endpoint(self) -> str:
        """The same for all roles that share an address and a key. Empty for the login that Claude Code would use."""
        return " ".join(filter(None, (self.base_url, self.api_key_env)))


class Price(Record):
    """Dollars for a million tokens."""

    input: float
    output: float
    cache_read: float | None = None
    cache_write: float | None = None


class OraclePolicy(Record):
    policy: Literal["needs-human", "ack"] = "needs-human"
    globs: tuple[str, ...] = ()
    exempt: tuple[str, ...] = ()  # files that count as the product, though a check runs them or only tests name them
    manifests: Literal["parts", "whole"] = "parts"


class Review(Record):
    """Someone else's commits, which are judged against the plan's base."""

    ref: str  # as the person named it
    commit: str
    branch: str | None = None  # the whole ref that this name stood for, which a resume follows


class ListedTask(Record):
    title: Prose
    body: Prose = ""
    issue: int | None = None  # the number of the issue that its commit closes

    @property
    def text(self) -> str:
        return f"{self.title}\n{self.body}".strip()


class Plan(Record):
    name: str
    repo: str
    base: str
    base_ref: str = "HEAD"
    review: Review | None = None
    goal: Prose
    goal_is_task: bool = True  # stored for `mode`, which is what code should ask
    tasks: tuple[ListedTask, ...] = ()  # the list that the run began with, in place of a goal
    criteria: tuple[Prose, ...] = ()
    spec: str | None = None
    spec_text: Prose = ""
    checks: tuple[Check, ...]
    level: Level = "L2"
    tier: Tier = "balanced"
    roles: dict[RoleName, Role] = {}
    prices: dict[str, Price] = {}  # the user's, by model
    limits: Limits = Limits()

    sweep: Sweep = "none"
    lenses: tuple[str, ...] = ()  # least recently used first
    lenses_by_fit: bool = False  # hunters may rank the lenses; false where the person named them
    briefs: dict[str, Prose] = {}  # the user's own lenses
    dry_sweeps: int = 2
    scope: tuple[str, ...] = ()
    shard: tuple[int, int] | None = None
    shards_by_area: bool = False  # older journals divided an exhaustive sweep cell by cell
    fresh: bool = False
    min_severity: Severity = "LOW"  # confirmed findings below it are reported, and not fixed

    seekers_on: bool = True
    oracle: OraclePolicy = OraclePolicy()
    may_edit: tuple[str, ...] = ()

    known_failures: bool = False  # tests that fail on the base are excused
    dir: str = ""  # where checks and setup run, from the repository's root; empty for the root itself
    setup: str | None = None
    carry: tuple[str, ...] = ()
    lend: tuple[str, ...] = ()  # paths and sockets outside the repository that commands may use
    env_file: str | None = None
    pass_env: tuple[str, ...] = ()
    not_secret: tuple[str, ...] = ()  # secret-looking variables whose values name the repository's own files
    denylist: tuple[str, ...] = ()
    strict: bool = False
    strict_allow: tuple[str, ...] = ()
    sandbox: SandboxMode = "auto"
    image: str | None = None  # set when commands run in a container
    network: str | None = None  # "none", "host" or a container network; by default a private one for each command
    reach: tuple[str, ...] = ()  # hosts and local ports that commands may connect to
    claude: str | None = None
    extensions: tuple[str, ...] = ()  # the names of a script's hooks, servers and functions, which cannot be stored

    pr_base: str | None = None
    deliver_partial: bool = False
    signoff: bool = False  # each commit gets a Signed-off-by trailer
    git_hooks: bool = False  # the repository's pre-commit and commit-msg hooks must pass each commit
    config_digests: dict[str, str] | None = None  # of each setting in the config files, when the run began

    def amended(self, changes: dict[str, Any]) -> "Plan":
        return Plan.model_validate(self.model_dump() | changes) if changes else self

    @property
    def branch(self) -> str:
        return f"supervisor/{self.name}"

    @property
    def runnable(self) -> list[Check]:
        return [check for check in self.checks if not check.human_required]

    @property
    def commands(self) -> tuple[str, ...]:
        return tuple(check.cmd for check in self.runnable if check.cmd and not check.function)

    def from_root(self, command: str) -> str:
        """A check or the setup command, as it would be typed at the repository's root."""
        return f"cd {shlex.quote(self.dir)} && {command}" if self.dir else command

    @property
    def has_network(self) -> bool:
        """Whether commands other than `setup` may connect to anything but their own loopback."""
        return not self.strict and self.network != "none"

    @property
    def sweeps(self) -> bool:
        return self.sweep != "none"

    @property
    def mode(self) -> Mode:
        if self.review:
            return Mode.REVIEW if self.level == "L1" else Mode.REVIEW_AND_FIX
        if self.level == "L1":
            return Mode.REPORT
        if self.tasks:
            return Mode.TASK_LIST
        return Mode.TASK if self.goal_is_task else Mode.SWEEP

    @property
    def focus(self) -> str:
        """What the person asked hunters to look for. It is empty if they gave no goal, or gave one to the maker."""
        return "" if self.mode.builds or self.goal == SWEEP_GOAL else self.goal

    @property
    def active_roles(self) -> list[RoleName]:
        """The roles that the run can give work to. Intake comes before the run."""
        active: dict[RoleName, bool] = {
            "maker": self.mode.has_maker,
            "verifier": True,
            "seeker": self.seekers_on and self.mode is not Mode.REPORT,
            "analyzer": True,
            "hunter": self.sweeps,
        }
        return [role for role, is_active in active.items() if is_active]

    @property
    def key_variables(self) -> set[str]:
        """The variables that hold the roles' own API keys."""
        return {role.api_key_env for role in self.roles.values() if role.api_key_env}

    @property
    def start(self) -> str:
        """The run's first head."""
        return self.review.commit if self.review else self.base
