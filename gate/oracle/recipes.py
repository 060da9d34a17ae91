"""The commands behind `npm test`, `make test` and `just test`."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable

_RULE = re.compile(r"@?([\w./% -]+?)(?: [^:]*)??:(?![:]?=):?(.*)")
_VARIABLE = re.compile(r"^(?:export )?(\w+) *[:?]?= *(.*)", re.MULTILINE)


def package_scripts(manifest: str, names: Iterable[str]) -> list[str]:
    try:
        scripts = dict(json.loads(manifest)["scripts"])
    except (ValueError, KeyError, TypeError):
        return []
    return [str(scripts[key]) for name in names for key in (f"pre{name}", name, f"post{name}") if key in scripts]


def make_recipes(makefile: str, goals: Iterable[str]) -> list[str]:
    """The recipe lines of these goals and of their prerequisites; of the first rule if there is no goal."""
    variables = {"MAKE": "make", **dict(_VARIABLE.findall(makefile))}
    text = re.sub(r"\$[({](\w+)[)}]", lambda use: variables.get(use[1], use[0]), makefile.replace("\\\n", " "))
    needs: dict[str, list[str]] = defaultdict(list)
    recipes: dict[str, list[str]] = defaultdict(list)
    targets: list[str] = []
    for line in text.splitlines():
        if line.startswith(("\t", " ")):
            for target in targets:
                recipes[target].append(line.lstrip("\t @+-"))
        elif rule := _RULE.match(line):
            targets = rule[1].split()
            prerequisites, _, inline = rule[2].partition(";")
            for target in targets:
                needs[target] += prerequisites.split()
                recipes[target].append(inline)
    wanted = list(goals) or [target for target in needs if not target.startswith(".")][:1]
    for target in wanted:  # grows as it goes
        wanted += [need for need in dict.fromkeys(needs[target]) if need not in wanted]
    return [line for target in wanted for line in recipes[target] if line.strip()]
