"""Tells a `conftest.py` that only gained fixtures for new tests from one that changes how the old tests run."""

import ast
import re
import warnings

from gate.oracle.base import Base

_READ_BY_PYTEST = ("pytest_", "pytestmark", "collect_ignore")
_HARMLESS_OPTIONS = ("scope", "params", "ids")  # `autouse` reaches every test, and `name` may be any fixture's


def only_gains_fixtures(old: bytes, new: bytes, base: Base) -> bool:
    """Whether all that is new is imports, constants and definitions, under names that no old test asks for."""
    try:
        before, after = _parse(old).body, _parse(new).body
    except (SyntaxError, ValueError, RecursionError):
        return False
    kept = [ast.dump(statement) for statement in before if not _is_import(statement)]
    added = [statement for statement in after if ast.dump(statement) not in kept]
    if kept != [ast.dump(statement) for statement in after if statement not in added]:
        return False
    old_imports, new_imports = (_imports(statements) for statements in (before, after))
    if not old_imports <= new_imports or not all(map(_only_defines, added)):
        return False
    names = [name for name, _ in new_imports - old_imports] + [name for each in added for name in _defined(each)]
    in_use = {node.id for statement in before for node in ast.walk(statement) if isinstance(node, ast.Name)}
    in_use.update(name for statement in before for name in _defined(statement))
    return not any(
        name == "*" or name.startswith(_READ_BY_PYTEST) or name in in_use or _is_requested(name, base) for name in names
    )


def _parse(content: bytes) -> ast.Module:
    with warnings.catch_warnings(action="ignore"):
        return ast.parse(content)


def _is_import(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.Import | ast.ImportFrom)


def _imports(statements: list[ast.stmt]) -> set[tuple[str, str]]:
    """Each name that is imported, with where it comes from."""
    return {
        (alias.asname or alias.name, f"{getattr(statement, 'module', '')} {alias.name}")
        for statement in statements
        if isinstance(statement, ast.Import | ast.ImportFrom)
        for alias in statement.names
    }


def _defined(statement: ast.stmt) -> list[str]:
    if isinstance(statement, ast.Assign):
        return [ast.unparse(target) for target in statement.targets]
    return [statement.name] if isinstance(statement, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef) else []


def _only_defines(statement: ast.stmt) -> bool:
    """Whether the statement does nothing by itself as pytest loads the file."""
    match statement:
        case ast.FunctionDef() | ast.AsyncFunctionDef():
            return all(map(_makes_a_plain_fixture, statement.decorator_list))
        case ast.ClassDef():
            return all(map(_only_defines, statement.body))
        case ast.Assign(targets=[ast.Name()]):
            return not any(isinstance(node, ast.Call) for node in ast.walk(statement.value))
        case ast.Expr(value=ast.Constant()) | ast.Pass():
            return True
    return _is_import(statement)


def _makes_a_plain_fixture(decorator: ast.expr) -> bool:
    if isinstance(decorator, ast.Call):
        is_harmless = not decorator.args and all(option.arg in _HARMLESS_OPTIONS for option in decorator.keywords)
        return is_harmless and _makes_a_plain_fixture(decorator.func)
    return ast.unparse(decorator).rpartition(".")[2] == "fixture"


def _is_requested(name: str, base: Base) -> bool:
    """Whether a test or a fixture of the base asks for a fixture of this name, which a new one would replace."""
    word = re.escape(name)
    request = re.compile(rf"def \w+\((?:[^()]|\([^()]*\))*?\b{word}\b|fixture\w*\([^)]*[\"']{word}[\"']")
    tests = (path for path in base.holding(name) if path.endswith(".py") and "test" in path)
    return any(request.search(base.text(path)) for path in tests)
