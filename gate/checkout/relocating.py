"""Points a copy of the user's dependencies at the checkout, where no sandbox can show it at the user's own path.

An editable install, a script's first line and an absolute link all name the folder that they were made in. Left as
they are, a check would test the user's files instead of the commit.
"""

import os
import re
import shlex
from collections.abc import Iterator, Mapping
from pathlib import Path

Moves = Mapping[Path, Path]  # from where something was, to where its copy is

PLUG_N_PLAY_MAPS = (".pnp.cjs", ".pnp.js", ".pnp.data.json")

# Yarn writes a package's place from the map's folder. In a virtual path, a number stands for that many `..`.
_PACKAGE_PLACE = re.compile(r'("packageLocation": ")(?:(\./\.yarn/__virtual__/[^/"]+)/(\d+)/)?([^"]*)/"')
_LARGEST_SCRIPT = 1 << 20
_QUOTED = r"'[^']*'" + r'|"(?:\\.|[^"\\])*"'
_POINTERS = ("*.pth", "*.egg-link", "*editable*.py", "*.dist-info/direct_url.json")
# As installers write it: `#!PYTHON`, or for an awkward path a second line that is both shell and a Python string.
_PYTHON_LINE = re.compile(r"""\A#!(?:/bin/sh\n'''exec' ['"]?([^\n]+?)['"]? "\$0" "\$@"\n' '''|(/\S*/python[\d.]*))\n""")


def moved(text: str, moves: Moves) -> str:
    """The text, with each old path replaced by its new one."""
    return re.sub(_any_old_path(moves), lambda found: str(moves[Path(found[0])]), text) if moves else text


def moved_command(command: str, moves: Moves) -> str:
    """The shell command, with each old path replaced by its new one, in quotes if that needs them."""

    def replacement(found: re.Match[str]) -> str:
        new = moved(found[0], moves)
        return new if found["quoted"] else shlex.quote(new)

    return re.sub(f"(?P<quoted>{_QUOTED})|{_any_old_path(moves)}", replacement, command) if moves else command


def _any_old_path(moves: Moves) -> str:
    longest_first = sorted(map(str, moves), key=len, reverse=True)
    return rf"(?<![\w.-])(?:{'|'.join(map(re.escape, longest_first))})(?![\w.-])"


def relocate(copy: Path, moves: Moves) -> None:
    for parent, folders, files in os.walk(copy):
        for path in (Path(parent, name) for name in (*folders, *files)):
            if path.is_symlink():
                _move_link(path, moves)
        if "pyvenv.cfg" in files:
            _move_virtualenv(Path(parent), moves)


def move_package_map(copy: Path, original: Path, root: Path) -> None:
    """Keeps a copy of Yarn's map pointing at the packages outside the repository, such as its global cache's."""

    def from_the_copy(found: re.Match[str]) -> str:
        start, virtual, depth, rest = found.groups()
        anchor = ".yarn" if virtual else ""
        package = Path(os.path.normpath(original.parent / anchor / ("../" * int(depth or 0) + rest)))
        if package.is_relative_to(root):
            return found[0]
        way = os.path.relpath(package, copy.parent.resolve() / anchor)
        return f'{start}{virtual}/{way.count("../")}/{way.replace("../", "")}/"' if virtual else f'{start}{way}/"'

    copy.write_bytes(os.fsencode(_PACKAGE_PLACE.sub(from_the_copy, os.fsdecode(copy.read_bytes()))))


def points_into(virtualenv: Path, root: Path) -> bool:
    """Whether the virtualenv has an editable install of something in the repository."""
    texts = (_text_of(file) for file in _pointers(virtualenv))
    return any(moved(text, {root: Path()}) != text for text in texts)


def _move_link(link: Path, moves: Moves) -> None:
    if link.readlink().is_absolute():
        target = os.path.realpath(link)
        if (new := moved(target, moves)) != target:
            link.unlink()
            link.symlink_to(new)


def _move_virtualenv(virtualenv: Path, moves: Moves) -> None:
    for file in _pointers(virtualenv):
        _rewrite(file, moved(_text_of(file), moves))
    for script in virtualenv.glob("bin/*"):
        _rewrite(script, _moved_script(script.name, _text_of(script), moves))


def _pointers(virtualenv: Path) -> Iterator[Path]:
    for pattern in _POINTERS:
        yield from virtualenv.glob(f"lib/*/site-packages/{pattern}")


def _moved_script(name: str, text: str, moves: Moves) -> str:
    """The script, rewritten for its new place.

    The new path may be long and hold spaces, as it does on macOS, so it is quoted.
    """
    if found := _PYTHON_LINE.match(text):
        python = moved(found[1] or found[2], moves)
        escaped = re.sub(r'([\\"$`])', r"\\\1", python)
        start = f"#!/bin/sh\n'''exec' \"{escaped}\" \"$0\" \"$@\"\n' '''\n"
        return text if python == (found[1] or found[2]) else start + moved(text[found.end() :], moves)
    if name == "activate":
        text = re.sub(r"(?m)(?<=VIRTUAL_ENV=)/\S*$", lambda bare: shlex.quote(moved(bare[0], moves)), text)
    return moved(text, moves)


def _text_of(file: Path) -> str:
    """The file's text. Empty for a link, a compiled program or a large file."""
    if file.is_symlink() or not file.is_file() or file.stat().st_size > _LARGEST_SCRIPT:
        return ""
    content = file.read_bytes()
    return "" if b"\0" in content else os.fsdecode(content)


def _rewrite(file: Path, text: str) -> None:
    if text != _text_of(file):
        mode = file.stat().st_mode
        file.unlink()  # it may be read-only
        file.write_bytes(os.fsencode(text))
        file.chmod(mode)
