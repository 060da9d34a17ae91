"""The parts of a manifest that steer tests. A version, or a dependency from the registry, is not one of them."""

import configparser
import json
from collections.abc import Collection

from gate.filekinds import name_of
from gate.oracle.languages import LANGUAGES, python
from gate.text import decode

_READERS = {name: read for language in LANGUAGES for name, read in language.manifests.items()}


class Unparsable(ValueError):
    pass


def steering_parts(path: str, content: bytes, programs: Collection[str]) -> dict[str, str]:
    """Each steering part in a canonical form, by name. `programs` are those that the checks run."""
    read = _READERS.get(name_of(path), python.requirements)  # only pip's files have no fixed name
    try:
        parts = read(decode(content, errors="strict"), programs)
        return {key: json.dumps(value, sort_keys=True, default=str) for key, value in parts.items()}
    except (ValueError, RecursionError, configparser.Error) as error:
        raise Unparsable(str(error)) from error
