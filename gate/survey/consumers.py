"""The seeker's one hop: the names whose definitions a diff touches, so that their users can be looked up."""

import ast
import codecs
import re
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from gate.filekinds import is_source

_HUNK = re.compile(r"@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@")
# Searching for these finds everything, or nothing that depends on the definition.
_USELESS = re.compile(
    r"__\w+__|_*\w?|main|init|new|self|cls|this|constructor|initialize|default|tests?|setUp|tearDown|logger|log"
    r"|toString|equals|hashCode|String|Error|fmt|drop|clone|from|eq|to_s|exports"
)
_KEYWORDS = re.compile(
    r"(?:if|else|elif|for|foreach|while|do|switch|case|catch|try|return|throw|new|await|yield|with|using|lock|match"
    r"|when|synchronized|sizeof|typeof|super|import|from|package|use|require|assert|raise|delete|function|func)\b"
)
_MODIFIERS = (
    r"(?:(?:export|default|declare|pub(?:\([^)]*\))?|public|private|protected|internal|static|final|abstract|sealed"
    r"|open|override|async|unsafe|extern(?: \"\w+\")?|inline|data|partial|readonly|suspend|typedef|@\w+"
    r"|const(?= (?:fn|unsafe|enum)\b)) )*+"
)
_NAME = r"(?P<name>[^\W\d][\w$]*+|\$[\w$]++)"
_TYPE = re.compile(
    rf"{_MODIFIERS}(?:(?:enum )?class|struct|enum|union|interface|trait|record|object|protocol|extension|module|type)"
    rf" (?:\w+::)*{_NAME}(?! ?\*| \w+\()"
)
_IMPL = re.compile(rf"(?:unsafe )?impl\b(?:.* for |<.*?> | )&?(?:\w+::)*{_NAME}")
_FUNCTION = re.compile(
    rf"{_MODIFIERS}(?:func \((?:\w+ )?\*?(?P<owner>\w+)[^)]*\) "
    rf"|(?:def|fn|func|fun|function|macro_rules!)[ *]+(?:self\.)?)(?:<[^>]*> )?{_NAME}"
)
_ASSIGNED_FUNCTION = re.compile(
    rf"{_MODIFIERS}(?:(?:const|let|var) )?(?:[\w$]+\.)*{_NAME}(?: ?:[^=]*)? ?[=:] ?(?:async )?"
    r"(?:function\b|(?:\([^)]*\)(?::[^=]*)?|[\w$]+) ?=>)"
)
_SIGNATURE = re.compile(rf"(?P<type>(?:[\w:<>,.?\[\]@]++[ *&]++)*)(?:(?P<owner>\w+)::)?[~#*]?{_NAME}(?:<[^(]*>)? ?\(")
_VARIABLE = re.compile(rf"(?:#define |{_MODIFIERS}(?:(?:const|let|var|val|mut) )*(?:module\.)?(?:exports\.)?){_NAME}")
_TYPED_VARIABLE = re.compile(rf"(?:[\w:<>,.?\[\]]++[ *&]++)+{_NAME}(?:\[\w*\])? ?=")
_TYPE_COMES_FIRST = re.compile(r"\.(?:java|cs|dart|[ch](?:pp|c|h|xx)?)$")
_DECLARES = re.compile(rf"#define |{_MODIFIERS}(?:const|let|var|val) |[^(=]*[^(=!<>+-]=(?!=)")
_CONTINUES = re.compile(r"[)\]}{>]|(?:end|where|rescue|ensure|throws)\b|(?:public|private|protected):$")
_ASIDE = re.compile(r"//|/\*|\*(?: |/|$)|#(?!define |\[|\w+\()")
_ANNOTATION = re.compile(r"@[\w.]+(?:\(.*\))?$|#\[")
_GROUP = re.compile(r"(?:const|var|type) \($")
_MAX_LINE = 400  # a definition's name is near the start, and minified code must not stall the patterns

_Names = dict[int, tuple[str, ...]]  # by line number, the definitions around that line, outermost first


def changed_symbols(diff: str, read: Callable[[str], str | None], read_base: Callable[[str], str | None]) -> list[str]:
    """The names defined on or around the changed lines of a `git diff -U0 --no-renames`, in order, each once."""
    found: dict[str, None] = {}
    for (path, is_new), lines in _changed_lines(diff).items():
        text = (read if is_new else read_base)(path) if is_source(path) else None
        if text:
            names = _definitions(path, text.removeprefix("\ufeff"))
            found.update(dict.fromkeys(name for line in lines for name in names.get(line, ())))
    return [name for name in found if not _USELESS.fullmatch(name)]


def _changed_lines(diff: str) -> dict[tuple[str, bool], list[int]]:
    """The numbers of the lines that are not blank, by path and by whether they are in the new file."""
    changed: dict[tuple[str, bool], list[int]] = defaultdict(list)
    paths = {"-": "", "+": ""}
    number, remaining = {"-": 0, "+": 0}, {"-": 0, "+": 0}
    for line in diff.split("\n"):
        sign = line[:1]
        if remaining.get(sign):  # counted, since a removed `-- comment` looks like a header
            if line[1:].strip():
                changed[paths[sign], sign == "+"].append(number[sign])
            number[sign] += 1
            remaining[sign] -= 1
        elif sign == " ":
            number = {side: value + 1 for side, value in number.items()}
            remaining = {side: max(value - 1, 0) for side, value in remaining.items()}
        elif line.startswith(("--- ", "+++ ")):
            paths[sign] = _path(line[4:])
        elif hunk := _HUNK.match(line):
            number = {"-": int(hunk[1]), "+": int(hunk[3])}
            remaining = {"-": int(hunk[2] or 1), "+": int(hunk[4] or 1)}
    return changed


def _path(header: str) -> str:
    path = header.removesuffix("\t")
    if path.startswith('"'):  # git's C-style quoting, of bytes
        escaped = path[1:-1].encode(errors="surrogateescape")
        path = codecs.decode(escaped, "unicode_escape").encode("latin-1").decode(errors="surrogateescape")
    return path.partition("/")[2]


def _definitions(path: str, text: str) -> _Names:
    if path.endswith((".py", ".pyi")):
        try:
            with warnings.catch_warnings(action="ignore"):
                return dict(_python(ast.parse(text), ()))
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            pass  # broken, or newer than this interpreter
    return _by_indentation(text, type_first=bool(_TYPE_COMES_FIRST.search(path)))


def _python(parent: ast.AST, around: tuple[str, ...]) -> Iterator[tuple[int, tuple[str, ...]]]:
    """Outer definitions come first, so inner ones overwrite them. What a function defines is private to it."""
    for node in ast.iter_child_nodes(parent):
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            first, names = min(part.lineno for part in (node, *node.decorator_list)), [node.name]
        elif isinstance(node, ast.Assign | ast.AnnAssign | ast.AugAssign):
            targets = node.targets if isinstance(node, ast.Assign) else [node.target]
            first = node.lineno
            names = [part.id for target in targets for part in ast.walk(target) if isinstance(part, ast.Name)]
        else:
            if not isinstance(node, ast.expr):
                yield from _python(node, around)
            continue
        inside = (*around, *names)
        yield from ((line, inside) for line in range(first, (node.end_lineno or first) + 1))
        if isinstance(node, ast.ClassDef):
            yield from _python(node, inside)


@dataclass(frozen=True)
class _Scope:
    indent: int
    names: tuple[str, ...]
    kind: str  # "type", "group", "value" or "function"


def _by_indentation(text: str, type_first: bool) -> _Names:
    """Formatted code in any of the languages indents a definition's body, which is easier to trust than braces."""
    names: _Names = {}
    scopes: list[_Scope] = []
    annotations: list[int] = []
    for number, raw in enumerate(text.split("\n"), 1):
        line = " ".join(raw[:_MAX_LINE].split())
        indent = len(raw.expandtabs(4)) - len(raw.expandtabs(4).lstrip())
        if not line or _ASIDE.match(line) or re.fullmatch(r"\w+:", line):
            names[number] = tuple(name for scope in scopes if scope.indent < indent for name in scope.names)
            continue
        continues = bool(_CONTINUES.match(line))
        while scopes and scopes[-1].indent >= indent + continues:
            scopes.pop()
        if _ANNOTATION.match(line):
            annotations.append(number)
            continue
        around = scopes[-1].kind if scopes else ""
        if not continues and around != "function" and (scope := _scope(line, indent, around, type_first)):
            scopes.append(scope)
        names |= dict.fromkeys([*annotations, number], tuple(name for scope in scopes for name in scope.names))
        annotations.clear()
    return names


def _scope(line: str, indent: int, around: str, type_first: bool) -> _Scope | None:
    """The definition that this line begins, if any."""
    if _GROUP.match(line):
        return _Scope(indent, (), "group")
    if around == "group":
        return _Scope(indent, tuple(re.findall(r"^\w+", line)), "value")
    if match := _IMPL.match(line) or _TYPE.match(line):
        return _Scope(indent, (match["name"],), "type")
    if match := _FUNCTION.match(line) or _ASSIGNED_FUNCTION.match(line) or _signature(line, around):
        return _Scope(indent, tuple(filter(None, (match.groupdict().get("owner"), match["name"]))), "function")
    declares = (indent == 0 or around == "type") and _DECLARES.match(line) and not _KEYWORDS.match(line)
    match = (_TYPED_VARIABLE.match(line) if type_first else None) or _VARIABLE.match(line)
    if declares and match and match["name"] not in ("const", "let", "var", "module"):
        return _Scope(indent, (match["name"],), "value")
    return None


def _signature(line: str, around: str) -> re.Match[str] | None:
    """A function with no keyword, as in C, Java or a JavaScript class, as opposed to a call."""
    match = _SIGNATURE.match(line)
    if not match or _KEYWORDS.match(line) or _KEYWORDS.match(match["name"]):
        return None
    opens_body = line.endswith("{") and not re.search(r"=>|\bfunction\b|[\"'`]", line)
    return match if match["type"] or match["owner"] or around == "type" or opens_body else None
