"""The config of a review. It comes from a commit of the base, since the working tree may hold a stranger's branch."""

import tempfile
from pathlib import Path
from typing import Any

from gate.errors import SupervisorError
from gate.filekinds import name_of
from gate.git import blobs
from gate.git.repo import LINK, SUBMODULE, Repo
from supervisor.planning import config

_CONFIG_FILES = ("supervisor.toml", "pyproject.toml")
# These describe the repository's own runs, such as the task in hand. A review takes them from flags alone.
_NOT_FOR_REVIEWS = ("goal", "criteria", "spec", "base", "level", "sweep", "hunts_only", "shard")


def base_config(repo: Repo, commit: str, folder: str) -> dict[str, Any]:
    """The user's own file, then the commit's files from the root down to `folder`."""
    entries = {path: entry for path, entry in repo.entries(commit).items() if name_of(path) in _CONFIG_FILES}
    files = {path: entry.blob for path, entry in entries.items() if entry.mode not in (LINK, SUBMODULE)}
    with tempfile.TemporaryDirectory(prefix="supervisor-") as temporary:
        root = Path(temporary).resolve()
        for path, content in zip(files, blobs.contents(repo, files.values()), strict=True):
            (root / path).parent.mkdir(parents=True, exist_ok=True)
            (root / path).write_bytes(content)
        try:
            stored = config.from_files(root, folder)
        except SupervisorError as error:
            raise SupervisorError(str(error).replace(f"{root}/", f"{commit[:12]}:")) from None
    if stored.get("sandbox") == "off":  # that trusts the repository's own code, and not a stranger's branch
        del stored["sandbox"]
    return {key: value for key, value in stored.items() if key not in _NOT_FOR_REVIEWS}
