"""Settings from the user's file, the repository's file, and flags or keywords: each layer over the one before."""

import re
import tomllib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import reduce
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, get_args

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator

from agents.extensions import check_servers
from gate.errors import SupervisorError
from gate.network.rules import parse_reach
from gate.plan import Effort, Level, RoleName, SandboxMode, Severity, Sweep, Tier
from gate.store.home import user_config
from gate.text import decode
from supervisor.planning.folders import folders_down_to, from_root, layer_from_root
from supervisor.planning.values import (
    BaseUrl,
    CostCap,
    Count,
    Dollars,
    Duration,
    Globs,
    Lower,
    MemorySize,
    NonBlank,
    PathGlob,
    Texts,
    Upper,
    VariableName,
    as_list,
    nearest,
    parse_lenses,
    parse_shard,
    refuse_unknown,
    regular_expression,
)


def normalised(table: Mapping[Any, Any]) -> dict[str, Any]:
    return {str(key).lower().replace("-", "_"): value for key, value in table.items() if value is not None}


def _reachable(entry: str) -> str:
    parse_reach(entry)
    return entry


class Table(BaseModel):
    """A table of settings. Its keys may use capitals or hyphens, and an unknown key is refused."""

    model_config = ConfigDict(defer_build=True)
    shorthand: ClassVar[tuple[str, ...]] = ()  # keys that `layer` has moved into their own tables

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, data: object) -> object:
        if not isinstance(data, Mapping):
            return data
        table = normalised(data)
        refuse_unknown(table, [*cls.model_fields, *cls.shorthand])
        return table


class CheckTable(Table):
    id: NonBlank | None = None
    cmd: NonBlank | None = None
    expect: int = Field(0, ge=0, le=255)
    expect_output: Annotated[NonBlank, AfterValidator(regular_expression)] | None = None
    timeout: Duration | None = None
    repeat: Count = 1
    junit: PathGlob | None = None
    human_required: bool = False
    function: bool = False  # set by `extending`, where a script gave a function as the cmd

    @model_validator(mode="after")
    def _runs_or_asks(self) -> "CheckTable":
        if self.human_required == (self.cmd is not None):
            raise ValueError("a check needs either a cmd, or human_required = true with no cmd")
        if self.function and (self.expect or self.expect_output or self.junit):
            raise ValueError("a function has no exit code or output, so expect, expect_output and junit do not apply")
        return self


class LimitsTable(Table):
    budget: Duration | None = None
    max_iters: Count | None = None
    max_budget_usd: CostCap | None = None
    max_turns: Count | None = None
    jobs: Count | None = None
    check_jobs: Count | None = None
    stall: Duration | None = None
    leads: Duration | None = None
    allow_overage: bool | None = None
    max_processes: Count | None = None
    max_memory: MemorySize | None = None


class RoleTable(Table):
    model: NonBlank | None = None
    effort: Annotated[Effort, Lower] | None = None
    instructions: Annotated[NonBlank, Field(max_length=40_000)] | None = None
    mcp_servers: Annotated[dict[str, Any], BeforeValidator(check_servers)] = {}
    base_url: BaseUrl | None = None
    api_key_env: VariableName | None = None
    context: Annotated[int, Field(ge=4096, strict=True)] | None = None


class PriceTable(Table):
    input: Dollars
    output: Dollars
    cache_read: Dollars | None = None
    cache_write: Dollars | None = None

    @model_validator(mode="before")
    @classmethod
    def _name_is_whole(cls, data: object) -> object:
        if isinstance(data, Mapping) and any(isinstance(value, Mapping) for value in data.values()):
            raise ValueError('a name with a dot needs quotes, as in [prices."gpt-4.1"]')
        return data


class SeekersTable(Table):
    on: bool = True


class OracleTable(Table):
    policy: Annotated[Literal["needs-human", "ack"], Lower] = "needs-human"
    globs: Globs = []
    exempt: Globs = []
    manifests: Annotated[Literal["parts", "whole"], Lower] = "parts"


CheckEntry = Annotated[CheckTable, BeforeValidator(lambda value: {"cmd": value} if isinstance(value, str) else value)]


class Settings(Table):
    shorthand = ("model", *LimitsTable.model_fields)

    goal: NonBlank | None = None
    criteria: Texts = []
    spec: NonBlank | None = None
    checks: Annotated[list[CheckEntry], BeforeValidator(as_list)] = []
    base: NonBlank = "HEAD"
    tier: Annotated[Tier, Lower] = "balanced"
    level: Annotated[Level, Upper] = "L2"
    roles: dict[Annotated[RoleName, Lower], RoleTable] = {}
    prices: dict[NonBlank, PriceTable] = {}
    limits: LimitsTable = LimitsTable.model_construct()

    sweep: Annotated[Sweep, Lower] | None = None
    hunts_only: bool = False  # the goal steers the hunters, and is no task for the maker
    lens: Texts = []
    lenses: Annotated[dict[str, str], BeforeValidator(parse_lenses)] = {}
    scope: Globs = []
    shard: Annotated[tuple[int, int], BeforeValidator(parse_shard)] | None = None
    fresh: bool = False
    min_severity: Annotated[Severity, Upper] = "LOW"

    seekers: SeekersTable = SeekersTable.model_construct()
    oracle: OracleTable = OracleTable.model_construct()
    may_edit: Globs = []

    known_failures: bool = False

    dir: NonBlank | None = None
    setup: NonBlank | None = None
    carry: Annotated[list[PathGlob], BeforeValidator(as_list)] = []
    lend: Texts = []
    env_file: NonBlank | None = None
    pass_env: Texts = []
    denylist: Globs = []
    strict: bool = False
    strict_allow: Texts = []
    sandbox: Annotated[SandboxMode, Lower] = "auto"
    container: bool = False
    image: NonBlank | None = None
    network: NonBlank | None = None
    reach: Annotated[list[Annotated[NonBlank, AfterValidator(_reachable)]], BeforeValidator(as_list)] = []
    claude: NonBlank | None = None

    pr_base: NonBlank | None = None
    deliver_partial: bool = False
    signoff: bool = False
    git_hooks: bool = False
    notify: Texts = []


def layer(values: Mapping[str, Any], source: str) -> dict[str, Any]:
    """Checks one source's settings, and returns only the keys that it sets. An error names that source."""
    if not isinstance(values, Mapping):
        raise SupervisorError(f"{source} must be one table of settings.")
    flat = normalised(values)
    if "check" in flat:
        if "checks" in flat:
            raise SupervisorError(f"{source}: check and checks are one setting. List every command under checks.")
        flat["checks"] = flat.pop("check")
    shorthand: dict[str, Any] = {"limits": {key: flat.pop(key) for key in LimitsTable.model_fields if key in flat}}
    if "model" in flat:
        shorthand["roles"] = {"maker": {"model": flat.pop("model")}}
    try:
        settings = Settings.model_validate(merge(flat, {key: value for key, value in shorthand.items() if value}))
    except ValidationError as error:
        raise SupervisorError("\n".join(f"{source}: {_explain(problem)}" for problem in error.errors())) from None
    return settings.model_dump(exclude_unset=True)


def _explain(problem: Mapping[str, Any]) -> str:
    key = ".".join(str(part + 1 if isinstance(part, int) else part) for part in problem["loc"] if part != "[key]")
    given = problem["input"]
    if problem["type"] == "literal_error":
        choices = re.findall(r"'([^']+)'", problem["ctx"]["expected"])
        what = f"unknown value {given!r}{nearest(given, choices)}"
    elif problem["type"] in ("string_too_long", "too_long"):
        what = f"it is over {problem['ctx']['max_length']:,} characters"
    elif problem["type"] == "value_error":
        what = str(problem["ctx"]["error"])
    else:
        what = f"{problem['msg'].removeprefix('Input ').replace('instance of', 'table like')}, not {given!r}"
    return f"{key}: {what}" if key else what


def merge(under: Mapping[str, Any], over: Mapping[str, Any]) -> dict[str, Any]:
    """Lays one layer of settings over another. Tables merge, and other values are replaced.

    The denylist adds up, so that no layer can narrow another's.
    """
    merged = dict(under)
    for key, value in over.items():
        if key == "mcp_servers" and isinstance(value, dict):  # whole, or one layer's token could go to another's url
            value = merged.get(key, {}) | value
        elif isinstance(value, dict) and isinstance(merged.get(key), dict):
            if value.get("base_url") and merged[key].get("base_url") not in (None, value["base_url"]):
                merged[key] = merged[key] | {"api_key_env": None}  # that key is for the address being replaced
            value = merge(merged[key], value)
        elif key == "denylist" and isinstance(value, list):
            value = list(dict.fromkeys([*merged.get(key, []), *value]))
        merged[key] = value
    return merged


@dataclass(frozen=True)
class File:
    """One of a repository's config files."""

    path: Path
    folder: str  # the one that holds it, as a path from the repository's root

    def read(self) -> dict[str, Any]:
        return self.parse(read_text(self.path))

    def parse(self, text: str) -> dict[str, Any]:
        """The layer that this text would be in this file, with its paths counted from the repository's root."""
        if self.path.name == "supervisor.toml":
            found = layer(_parse_toml(text, self.path), str(self.path))
        elif isinstance(tools := _parse_toml(text, self.path).get("tool"), dict) and "supervisor" in tools:
            found = layer(tools["supervisor"], f"{self.path} [tool.supervisor]")
        else:
            return {}
        return layer_from_root(found, self.folder) if self.folder else found


def from_files(root: Path | None, folder: str = "") -> dict[str, Any]:
    """The settings of the user's own config file, with those of the repository's files laid over them."""
    users = layer(read_toml(user_config()), str(user_config()))
    return _over(users, files(root, folder)) if root else users


def files(root: Path, folder: str) -> list[File]:
    """The repository's config files: those of its root, and of each folder down to `folder`."""
    found = list(_files_down_to(root, folder))
    named = from_root(root, root / _over(from_files(None), found).get("dir", ""))
    if named and named not in folders_down_to(folder):  # a file's `dir` names a folder that may have its own
        found += _files_down_to(root, named)
    return found


def _over(under: dict[str, Any], found: list[File]) -> dict[str, Any]:
    return reduce(merge, (file.read() for file in found), under)


def _files_down_to(root: Path, deepest: str) -> Iterator[File]:
    for folder in folders_down_to(deepest):
        project, own = root / folder / "pyproject.toml", root / folder / "supervisor.toml"
        if project.is_file() and re.search(rb"tool\W*supervisor\b", project.read_bytes()):  # else not ours to parse
            yield File(project, folder)
        if own.exists():
            yield File(own, folder)


def read_text(path: Path) -> str:
    """Reads a text file as editors save it: with or without a BOM, UTF-8 or UTF-16, and any line ending."""
    try:
        text = decode(path.read_bytes(), errors="strict")
    except UnicodeError as error:
        raise SupervisorError(f"{path} is not UTF-8 ({error}). Save it as UTF-8.") from None
    except OSError as error:
        raise SupervisorError(f"Cannot read {path}: {error.strerror}.") from None
    return text.replace("\r\n", "\n").replace("\r", "\n")


def read_toml(path: Path) -> dict[str, Any]:
    return _parse_toml(read_text(path), path) if path.exists() else {}


def _parse_toml(text: str, path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise SupervisorError(f"{path} is not valid TOML: {error}.") from None


TIERS: tuple[Tier, ...] = get_args(Tier)
