"""A command line as the simple commands in it, each with the folder it runs in."""

import posixpath
import shlex
from collections.abc import Iterator
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tree_sitter import Node

_WORDLESS = ("file_redirect", "herestring_redirect", "comment")


def joined(folder: str, path: str) -> str:
    """Relative to the repository, whose root is the empty string."""
    normal = posixpath.normpath(posixpath.join(folder, path))
    return "" if normal == "." else normal


def simple_commands(script: str, folder: str) -> Iterator[tuple[list[str], str]]:
    import tree_sitter_bash
    from tree_sitter import Language, Parser

    tree = Parser(Language(tree_sitter_bash.language())).parse(script.encode(errors="replace"))
    pending = [(tree.root_node, [folder])]  # the nodes of one shell share a list, so `cd` reaches the later ones
    while pending:
        node, here = pending.pop()
        if node.type in ("subshell", "command_substitution"):
            here = here.copy()
        elif node.type in ("command", "declaration_command") and (words := _words(node)):
            if words[0] in ("cd", "pushd", "popd"):
                known = len(words) > 1 and not words[-1].startswith(("$", "-", "/", "`"))
                here[0] = joined(here[0], words[-1]) if known else folder
            else:
                yield words, here[0]
        pending.extend((child, here) for child in reversed(node.children))


def _words(command: "Node") -> list[str]:
    words = [_unquoted(child) for child in command.children if child.type not in _WORDLESS]
    statement = command.parent
    if statement and statement.type == "redirected_statement":
        for redirect in statement.children_by_field_name("redirect"):
            targets = [_unquoted(target) for target in redirect.children_by_field_name("destination")]
            # `sh < x` runs x. And the grammar hangs the words after a redirect on it.
            words += targets if redirect.children and redirect.children[0].type == "<" else targets[1:]
    return words


def _unquoted(node: "Node") -> str:
    text = (node.text or b"").decode(errors="replace")
    try:
        return " ".join(shlex.split(text))
    except ValueError:
        return text
