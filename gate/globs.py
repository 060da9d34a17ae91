"""The one way to match paths against globs. They are written as in `.gitignore`, and match paths from one folder."""

from collections.abc import Callable, Iterable


def matcher(globs: Iterable[str]) -> Callable[[str], bool]:
    """A test of whether a path matches these globs. `./a` means `/a`. Raises `ValueError` for a malformed glob."""
    lines = [glob[1:] if glob.startswith("./") else glob for glob in globs]
    if not lines:
        return lambda _: False
    from pathspec import GitIgnoreSpec  # slow to import, and many runs have no globs

    return GitIgnoreSpec.from_lines(lines).match_file
