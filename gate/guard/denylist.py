"""Files that no agent may write, and the ones among them that hold secrets.

The *floor* is the built-in part of the denylist, which no setting can take away.
"""

from collections.abc import Sequence

from gate.filekinds import MODULE_SUFFIXES
from gate.globs import matcher

HOME_CREDENTIALS: tuple[str, ...] = (
    # keys and version control
    ".ssh",
    ".gnupg",
    ".netrc",
    ".git-credentials",
    ".config/git/credentials",
    ".config/gh",
    ".config/glab-cli",
    ".config/hub",
    # clouds, containers and databases
    ".aws",
    ".azure",
    ".boto",
    ".config/doctl",
    ".config/gcloud",
    ".config/rclone",
    ".config/containers/auth.json",
    ".docker",
    ".kube",
    ".oci",
    ".s3cfg",
    ".terraform.d/credentials.tfrc.json",
    ".terraformrc",
    ".vault-token",
    ".my.cnf",
    ".pgpass",
    # package registries
    ".npmrc",
    ".yarnrc.yml",
    ".pypirc",
    ".cargo/credentials",
    ".cargo/credentials.toml",
    ".config/pypoetry/auth.toml",
    ".gem/credentials",
    ".local/share/gem/credentials",
    ".local/share/uv/credentials",
    ".gradle/gradle.properties",
    ".m2/settings.xml",
    ".m2/settings-security.xml",
    # models
    ".claude",
    ".claude.json",
    ".codex",
    ".config/anthropic",
    ".cache/huggingface/token",
    # keyrings and password managers
    ".config/op",
    ".config/sops",
    ".local/share/keyrings",
    ".local/share/kwalletd",
    ".local/share/python_keyring",
    ".password-store",
    ".pki",
    "Library/Keychains",
    # browser and mail profiles
    ".mozilla",
    ".thunderbird",
    ".config/BraveSoftware",
    ".config/chromium",
    ".config/google-chrome",
    ".config/microsoft-edge",
    "Library/Application Support/Firefox",
    "Library/Application Support/Google/Chrome",
    "Library/Cookies",
    "Library/Safari",
    # histories
    ".bash_history",
    ".zsh_history",
    ".local/share/fish/fish_history",
    ".mysql_history",
    ".node_repl_history",
    ".psql_history",
    ".python_history",
)


SHARED_DISMISSALS = ".supervisor/dismissed.toml"  # an agent that could write it could silence findings for good

_SECRET_NAMES = frozenset({".env", ".ssh", ".aws", ".npmrc", ".pypirc", ".netrc"})
_TEMPLATE_SUFFIXES = (".example", ".sample", ".template")
_SSH_KEYS = ("id_rsa", "id_dsa", "id_ecdsa", "id_ed25519")


def is_secret(path: str) -> bool:
    """Whether the path's name suggests that it holds a secret, so that agents may neither read nor write it."""
    parts = path.casefold().split("/")
    name = parts[-1]
    if not _SECRET_NAMES.isdisjoint(parts) or name.endswith((".pem", ".key")):
        return True
    if name.startswith(".env."):
        return not name.endswith(_TEMPLATE_SUFFIXES)
    if name.startswith(_SSH_KEYS) or "secrets" in parts[:-1]:
        return not name.endswith(MODULE_SUFFIXES)
    return False


def on_floor(path: str) -> bool:
    """Whether no agent may write this path, whatever the settings say."""
    parts = path.casefold().split("/")
    return ".git" in parts or is_secret(path) or "/".join(parts[-2:]) == SHARED_DISMISSALS


class Denylist:
    """The floor, plus the user's gitignore-style globs. Letter case counts in neither."""

    def __init__(self, extra: Sequence[str] = ()) -> None:
        self._extra = matcher(glob.casefold() for glob in extra)

    def covers(self, relative_posix_path: str) -> bool:
        # Asked apart from the floor, so a `!` pattern can take back only the user's own globs.
        return on_floor(relative_posix_path) or self._extra(relative_posix_path.casefold())
