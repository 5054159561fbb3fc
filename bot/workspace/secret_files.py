"""Which of a checkout's untracked and ignored files are kept from commands and from the model."""

import os
import re
from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from bot.project.paths import is_secret
from bot.text.secrets import Redactor, holds_credential

LOGIN_FILES = (
    "GOOGLE_APPLICATION_CREDENTIALS", "GOOGLE_GHA_CREDS_PATH", "AWS_SHARED_CREDENTIALS_FILE",
    "CLOUDSDK_AUTH_CREDENTIAL_FILE_OVERRIDE", "AWS_WEB_IDENTITY_TOKEN_FILE", "AWS_CONFIG_FILE",
    "AZURE_FEDERATED_TOKEN_FILE", "AZURE_CLIENT_CERTIFICATE_PATH", "ANTHROPIC_IDENTITY_TOKEN_FILE",
    "KUBECONFIG", "NPM_CONFIG_USERCONFIG",
)  # fmt: skip
"""Variables in which a login step leaves the path of its credentials."""

# Paths inside a dependency folder. Installed packages are not searched: they are public, and
# many ship certificates or test keys that they cannot work without.
PERSONAL_SETTINGS = re.compile(
    r"""(.*/)?(
        (bin|Scripts)/(pre|post)?(de)?[Aa]ctivate(\.\w+)? | etc/conda/.+ | conda-meta/state
        | pip\.(conf|ini) | uv\.toml | gradle\.properties | \.(git|bundle)/config
        | [^/]+\.tfvars(\.json)?
        | \.(npmrc|yarnrc(\.yml)?|condarc|pypirc|netrc|git-credentials|env(\.[^/]+)?)
    ) | auth\.json""",
    re.VERBOSE,
)
"""Files that people write passwords in."""
TOOL_SETTINGS = re.compile(
    r"""[^/]+ | (.*/)?(bin|Scripts|log)/[^/.]+(\.(log|sh))? | (.*/)?conda-meta/history
    | .*/site-packages/([^/]+\.pth | (site|user)customize\.py | [^/]+/direct_url\.json)""",
    re.VERBOSE,
)
"""Files in which a tool may have recorded a token, or an address with a login."""
COPIED_RESOURCES = re.compile(r"(scala-[^/]+/)?(test-)?classes/.+(?<!\.class)")
"""Maven and sbt copy the project's resources into `target`, the ignored ones too."""
LOGIN_IN_URL = re.compile(rb"https?://[^/\s@\"'$]+@|://[^/\s@:\"']+:[^/\s@\"'$]+@")
PASSWORD_SETTING = re.compile(
    rb"""%(name)b["']?[ \t]*[=:][ \t"']*[^\s"'$]
    | ^[ \t]*set(env)?([ \t]+-[\w-]+)*[ \t]+\w*?%(name)b[ \t][ \t"']*[^\s"'$]"""
    % {b"name": rb"(passw(or)?d|passphrase|token|secret|_auth|_key)\w*"},
    re.IGNORECASE | re.MULTILINE | re.VERBOSE,
)
"""Fish and csh put only a space between a name and its value."""
BUNDLER_LOGIN = re.compile(rb"BUNDLE_(?!BUILD__)\w+__\w+: ")
TOKEN_CACHE = re.compile(r"(.*[-_./])?tokens?\.(json|pickle)")
"""OAuth clients keep a login under this name. Design tokens have it too, so the content decides."""
OAUTH_FIELD = re.compile(rb"(access|refresh)_?token|client_?secret", re.IGNORECASE)
SETTINGS_FILE = re.compile(r"(.*/)?(\.?[^/.]+|[^/]+\.(json|ya?ml|toml|ini|cfg|conf|config))")
SAVED_LOGIN = re.compile(
    rb"""( (access|refresh|identity|oauth)[_-]?token | client[_-]?secret )
        ["']?[ \t]*[=:][ \t"']* (?=[\w.~+/=-]{0,99}?\d) [\w.~+/=-]{20}
    | "auths"\s*:[\s\S]{0,2000}?"auth"\s*:\s*"[\w+/]{8}  # A container registry's.
    | \buser"?:[\s{]{1,99}"?token"?:[ \t"']*[\w.~+/=-]{8}  # A cluster's.
    """,
    re.IGNORECASE | re.VERBOSE,
)
"""What a login command writes, under whatever name its output was saved."""
LARGEST_LOGIN = 1 << 17
PIECE = 4 << 20
OVERLAP = 1 << 16


class SecretFiles:
    def __init__(self, root: Path, job: Redactor, env: Mapping[str, str]) -> None:
        """`job` knows the job's own values."""
        self._root, self._job = root, job
        self._logins = {(root / env[name]).resolve() for name in LOGIN_FILES if env.get(name)}
        self._environments = {"": ""}

    def reason(self, name: str) -> str | None:
        """Why this file of the checkout is secret, as words that follow "it"."""
        folder = name.rpartition("/")[0]
        if environment := self._environment_around(folder):
            return self.reason_among_dependencies(environment, name[len(environment) + 1 :])
        return self._reason(name, is_personal=bool(PERSONAL_SETTINGS.fullmatch(name)))

    def reason_among_dependencies(self, folder: str, name: str) -> str | None:
        """The same for a file inside a dependency folder, where only settings count."""
        if PERSONAL_SETTINGS.fullmatch(name):
            return self._reason(f"{folder}/{name}", is_personal=True)
        if COPIED_RESOURCES.fullmatch(name):
            return self._reason(f"{folder}/{name}", is_personal=False)
        if not TOOL_SETTINGS.fullmatch(name):
            return None
        start = _start(self._root / folder / name)
        if "/" in name and b"\0" in start[:100]:
            return None  # A compiled program.
        if start.startswith(b"#!"):
            return self._reason_in(start)  # It may be called `secret`, or show a sample address.
        if LOGIN_IN_URL.search(start):
            return "holds a login"
        return self._reason(f"{folder}/{name}", is_personal=False)

    def _environment_around(self, folder: str) -> str:
        """The virtual environment that a folder is part of, where nothing tells git of it."""
        if folder not in self._environments:
            if os.path.lexists(self._root / folder / "pyvenv.cfg"):
                self._environments[folder] = folder
            else:
                self._environments[folder] = self._environment_around(folder.rpartition("/")[0])
        return self._environments[folder]

    def _reason(self, name: str, *, is_personal: bool) -> str | None:
        path = self._root / name
        if is_secret(name):
            return "is named like a secret"
        if path.is_symlink() or not path.is_file():
            return None
        if self._logins and path.resolve() in self._logins:
            return "holds a cloud login"
        if is_personal and _holds_login(_start(path)):
            return "holds a login"
        if TOKEN_CACHE.fullmatch(name) and OAUTH_FIELD.search(_start(path)):
            return "holds a login"
        if SETTINGS_FILE.fullmatch(name) and _is_saved_login(_start(path)):
            return "holds a login"
        try:
            return next(filter(None, map(self._reason_in, _pieces(path))), None)
        except OSError:
            return "cannot be read"

    def _reason_in(self, data: bytes) -> str | None:
        if holds_credential(data):
            return "holds a credential"
        return "holds one of this job's secrets" if self._job.found_in(data) else None


def _holds_login(settings: bytes) -> bool:
    signs = (LOGIN_IN_URL, PASSWORD_SETTING, BUNDLER_LOGIN)
    return any(sign.search(settings) for sign in signs)


def _is_saved_login(data: bytes) -> bool:
    """A larger file is data, such as an API's description with its samples."""
    return len(data) <= LARGEST_LOGIN and bool(SAVED_LOGIN.search(data.replace(b"\0", b"")))


def _start(path: Path) -> bytes:
    with suppress(OSError):
        if path.is_file():
            return next(_pieces(path), b"")
    return b""


def _pieces(path: Path) -> Iterator[bytes]:
    """A file of any size, in pieces that overlap so that no credential is split in all of them."""
    with path.open("rb") as file:
        carried = b""
        while piece := file.read(PIECE):
            yield carried + piece
            if piece.count(0) > len(piece) // 3:
                yield (carried + piece).replace(b"\0", b"")  # ASCII text that was saved as UTF-16.
            if piece.startswith((BOM_UTF16_LE, BOM_UTF16_BE)):
                yield piece.decode("utf-16", errors="replace").encode()
            carried = piece[-OVERLAP:]
