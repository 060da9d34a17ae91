"""The kinds of value that settings take, each read in the forms in which people write it."""

import difflib
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Literal
from urllib.parse import urlsplit

import pytimeparse2
from pydantic import AfterValidator, BeforeValidator, ByteSize, Field, TypeAdapter, ValidationError

from gate.globs import matcher

_SHORTEST_DURATION = 0.01  # seconds; `5ms` is more likely a slip for minutes
_LEAST_MEMORY = 10**7  # a bare `4` is surely not meant as bytes


def parse_duration(value: object) -> object:
    if not isinstance(value, str):
        return value.total_seconds() if hasattr(value, "total_seconds") else value
    seconds = pytimeparse2.parse(value) if value.strip()[-1:].isalpha() else None  # "30" and "1:30" name no unit
    if not isinstance(seconds, int | float) or seconds < _SHORTEST_DURATION:
        raise ValueError(f"{value!r} is not a duration; write it like 90s, 45m, 1.5h, 1h30m or 1d")
    return seconds


def _parse_cost_cap(value: object) -> float | str:
    if isinstance(value, str) and value.strip().lower() == "none":
        return "none"
    with suppress(ValidationError):
        return TypeAdapter[float](Amount).validate_python(value)
    raise ValueError(f'{value!r} is not a cost cap; give a finite number of dollars greater than 0, or "none"')


def _parse_memory(value: object) -> int:
    with suppress(ValidationError):
        size = TypeAdapter(ByteSize).validate_python(value)
        if size >= _LEAST_MEMORY:
            return int(size)
    raise ValueError(f"{value!r} is not an amount of memory, of 10MB or more; write it like 500MB or 4GB")


def parse_shard(value: object) -> object:
    found = re.fullmatch(
        r"\s*(\d+)\s*/\s*(\d+)\s*", "/".join(map(str, value)) if isinstance(value, list | tuple) else str(value)
    )
    if not found or not 1 <= int(found[1]) <= int(found[2]):
        raise ValueError(f"{value!r} is not a shard; write I/N with I from 1 to N, like 2/4")
    return int(found[1]), int(found[2])


def regular_expression(value: str) -> str:
    try:
        re.compile(value)
    except re.error as error:
        raise ValueError(f"{value!r} is not a regular expression: {error}") from None
    return value


def _base_url(value: str) -> str:
    """Checks an endpoint's URL. Its errors do not repeat the value, which may hold a key."""
    url = urlsplit(value.strip())
    if url.scheme not in ("http", "https") or not url.hostname or url.port == 0:
        raise ValueError("it must be a URL, such as http://localhost:4000")
    if "@" in url.netloc or url.query or url.fragment:
        raise ValueError("it is stored and shown, so it may hold no login or query; name the key with api_key_env")
    return re.sub(r"(/v1(/messages)?)?/*$", "", url.geturl())  # the binary adds /v1/messages


def _variable_name(value: str) -> str:
    if not re.fullmatch(r"[A-Za-z_]\w*", value, re.ASCII):
        raise ValueError("it must be the name of a variable, such as GATEWAY_KEY, and not the key itself")
    return value


def _glob(value: str) -> str:
    try:
        matcher([value])
    except ValueError:
        raise ValueError(f"{value!r} is not a glob; write it as in .gitignore") from None
    return value


def _path_glob(value: str) -> str:
    if not Path(value).parts or any("**" in part and part != "**" for part in value.split("/")):
        raise ValueError(f"{value!r} is not a path or a glob; ** must stand alone, as in build/**/*.xml")
    return value


def _text(value: object) -> object:
    if isinstance(value, str) and (not value.strip() or "\0" in value):
        raise ValueError("it is empty" if not value.strip() else "it holds a NUL character")
    return str(value) if isinstance(value, Path) else value


def as_list(value: object) -> object:
    return [value] if isinstance(value, str | Path | dict) else value


def _not_a_switch(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError("it must be a number")
    return value


def parse_lenses(value: object) -> object:
    """`[lenses] name = "brief"`, `[lenses.name] brief = …`, `[[lenses]]` tables, or plain names."""
    if isinstance(value, list | tuple):
        named = ((item.get("name"), item) if isinstance(item, dict) else (item, "") for item in value)
        value = {str(name): table for name, table in named}
    return {str(name).lower(): _brief(lens) for name, lens in value.items()} if isinstance(value, dict) else value


def _brief(lens: object) -> object:
    if not isinstance(lens, dict):
        return lens
    refuse_unknown(lens, ["name", "brief"])
    return lens.get("brief")


def refuse_unknown(keys: Iterable[str], known: list[str]) -> None:
    for key in keys:
        if key not in known:
            raise ValueError(f"unknown key {key!r}{nearest(key, known)}")


Lower = BeforeValidator(lambda value: value.strip().lower() if isinstance(value, str) else value)
Upper = BeforeValidator(lambda value: value.strip().upper() if isinstance(value, str) else value)
NonBlank = Annotated[str, BeforeValidator(_text)]
BaseUrl = Annotated[NonBlank, AfterValidator(_base_url)]
VariableName = Annotated[NonBlank, AfterValidator(_variable_name)]
Dollars = Annotated[float, Field(ge=0, allow_inf_nan=False, strict=True)]
Texts = Annotated[list[NonBlank], BeforeValidator(as_list)]
Globs = Annotated[list[Annotated[NonBlank, AfterValidator(_glob)]], BeforeValidator(as_list)]
PathGlob = Annotated[NonBlank, AfterValidator(_path_glob)]
Count = Annotated[int, Field(gt=0), BeforeValidator(_not_a_switch)]
Amount = Annotated[float, Field(gt=0, allow_inf_nan=False), BeforeValidator(_not_a_switch)]
CostCap = Annotated[float | Literal["none"], BeforeValidator(_parse_cost_cap)]
MemorySize = Annotated[int, BeforeValidator(_parse_memory)]  # in bytes
Duration = Annotated[Amount, BeforeValidator(parse_duration)]


def nearest(word: object, choices: list[str]) -> str:
    """The end of an error message: the choice that the word may be a slip for, or else all the choices."""
    close = difflib.get_close_matches(str(word).lower(), choices, n=1, cutoff=0.6)
    return f"; did you mean {close[0]!r}?" if close else f"; choose from {', '.join(choices)}"
