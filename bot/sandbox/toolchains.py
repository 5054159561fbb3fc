"""Finds the host's folders that a command needs to read, and what to hide inside them."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from bot.errors import ConfigError
from bot.project.paths import is_secret
from bot.sandbox.environment import CERTIFICATES, TOOL_FOLDERS, home_of
from bot.text.secrets import holds_credential

SYSTEM = (
    "usr", "bin", "sbin", "lib", "lib32", "lib64", "libx32", "nix/store", "sys/devices/system",
)  # fmt: skip
ETC = (
    "alternatives", "ca-certificates*", "crypto-policies", "debian_version", "fonts", "gai.conf",
    "group", "host.conf", "hosts", "ImageMagick*", "java*", "ld.so.*", "locale.alias", "localtime",
    "lsb-release", "magic*", "maven", "mime.types", "nsswitch.conf", "os-release", "passwd", "perl",
    "php*", "pki/ca-trust", "pki/tls/cert*", "pki/tls/openssl.cnf", "protocols", "python*", "R",
    "resolv.conf", "services", "shells", "ssl/cert*", "ssl/openssl.cnf", "terminfo", "timezone",
)  # fmt: skip
IN_HOME = (
    ".pyenv", ".rustup", ".nvm/versions", ".volta/tools", ".rbenv", ".asdf", ".tool-versions",
    ".sdkman/candidates", ".local/share/uv/python", ".local/share/uv/tools", ".local/pipx/venvs",
    ".local/share/pipx/venvs", ".local/share/mise/installs", ".local/share/virtualenvs",
    ".local/share/pypoetry/venv", ".cache/node/corepack", ".gem", ".local/share/gem",
    ".pub-cache/hosted", ".mix", ".hex/packages",
)  # fmt: skip
PREFIX_SIGNS = ("pyvenv.cfg", "conda-meta", "lib", "libexec", "pkg/tool", "versions")
"""The parent of a `bin` folder is a toolchain if it holds one of these."""
MIXED_IN_HOME = (
    ".cache", ".cargo", ".config", ".gradle", ".local", ".local/share", ".m2", ".ssh", ".aws",
)  # fmt: skip
SETTINGS_FILES = (
    "pip.conf", "etc/npmrc", "etc/gitconfig", "conf/settings.xml", "settings.xml", "config.toml",
    "gradle.properties", ".condarc",
)  # fmt: skip
CREDENTIAL = re.compile(
    rb"token|passw|passphrase|secret|auth|credential|key|header|://[^/\s@]+@", re.IGNORECASE
)


def system_folders() -> list[Path]:
    found = [Path("/", name) for name in SYSTEM]
    found += [path for pattern in ETC for path in Path("/etc").glob(pattern)]
    return [path for path in found if os.access(path, os.F_OK)]


def toolchains(env: Mapping[str, str], checkout: Path) -> list[Path]:
    """Folders outside the checkout that hold compilers, interpreters and their packages."""
    home = home_of(env)
    programs = listed(env, ["PATH"])
    queue = [*programs, *map(_prefix, programs), *listed(env, TOOL_FOLDERS + CERTIFICATES)]
    queue += [home / name for name in IN_HOME]
    queue += [config.parent for config in checkout.glob("*/pyvenv.cfg")]
    wide = [checkout, home, *(home / name for name in MIXED_IN_HOME), Path("/tmp"), Path("/run")]
    wide += [Path("/etc"), *listed(env, ["RUNNER_TEMP", "GITHUB_ENV", "XDG_RUNTIME_DIR"])]
    wide += [path.resolve() for path in wide]
    found: set[Path] = set()
    while queue:
        path = queue.pop()
        if path in found or not os.access(path, os.R_OK):
            continue
        real = path.resolve()
        if any(within(place, [real]) for place in wide):
            continue
        found.add(path)
        if not within(real, map(Path, ("/usr/bin", "/usr/sbin"))):
            queue += [real, *_interpreter(path)]
            # What the repository's own links point to is not the workflow's choice.
            if path in programs and not within(path, [checkout]):
                queue += _link_targets(path)
    return sorted(path for path in found if not within(path, [checkout]))


def interpreters_in(command: str, env: Mapping[str, str], checkout: Path) -> list[Path]:
    """The Python and Node installations that a command calls by their full path."""
    prefixes = map(Path, re.findall(r"(?<![\w.~}/])(/[\w.@+/-]+)/bin/\w", command))
    signs = ("pyvenv.cfg", "lib/python*/os.py", "include/node")
    found = [f"{prefix}/bin" for prefix in prefixes if any(any(prefix.glob(s)) for s in signs)]
    return toolchains({**env, "PATH": os.pathsep.join(found)}, checkout) if found else []


def named_paths(names: Sequence[str], env: Mapping[str, str], checkout: Path) -> list[Path]:
    """`sandbox.paths`, where `~` is the home folder and a relative path starts at the checkout."""
    paths = []
    for name in names:
        start = home_of(env) / name[2:] if name.partition("/")[0] == "~" else checkout / name
        path = Path(os.path.normpath(start))
        if path == checkout:
            raise ConfigError(f"`sandbox.paths` names the checkout itself ({name}).", "Remove it.")
        paths.append(path)
    return [path for path in paths if path.exists()]


def secrets_in(folders: Iterable[Path]) -> Iterator[Path]:
    """Credentials that lie where toolchains keep their settings."""
    for folder in folders:
        with suppress(OSError):
            for name in os.listdir(folder):  # noqa: PTH208 (/usr/bin has thousands)
                if name == ".git" or (is_secret(name) and not _is_public(folder / name)):
                    yield folder / name
        yield from (folder / name for name in SETTINGS_FILES if has_credential(folder / name))
        if holds_credential(_start(folder / "bin/activate")):
            yield folder / "bin/activate"


def has_credential(path: Path) -> bool:
    return bool(CREDENTIAL.search(re.sub(rb"(?s)<!--.*?-->", b"", _start(path))))


def live_sockets() -> list[Path]:
    """A read-only mount does not stop a connection, so these must be covered."""
    with suppress(OSError):
        rows = Path("/proc/net/unix").read_bytes().splitlines()
        names = {os.fsdecode(row.split(None, 7)[-1]) for row in rows}
        return [Path(name).resolve() for name in names if name.startswith("/")]
    return []


def within(path: Path, folders: Iterable[Path]) -> bool:
    """By text, which is many times faster than pathlib and is asked thousands of times."""
    return f"{path}/".startswith(tuple(f"{folder}/".replace("//", "/") for folder in folders))


def listed(env: Mapping[str, str], names: Iterable[str]) -> list[Path]:
    parts = (part for name in names for part in env.get(name, "").split(os.pathsep))
    return [Path(os.path.normpath(part)) for part in parts if part.startswith("/")]


def _is_public(path: Path) -> bool:
    """A certificate or a program, whose name only looks like a secret's."""
    if path.suffix in (".pem", ".crt"):
        return b"PRIVATE" not in _start(path)
    return path.parent.name == "bin" and _start(path).startswith((b"#!", b"\x7fELF"))


def _prefix(folder: Path) -> Path:
    """The toolchain that a folder of programs belongs to, or else that folder."""
    signs = (os.access(folder.parent / sign, os.F_OK) for sign in PREFIX_SIGNS)
    if folder.parts[-2:] == ("node_modules", ".bin"):
        return folder.parent
    if folder.name in ("bin", "shims", "condabin") and any(signs):
        return folder.parent
    return folder


def _link_targets(folder: Path) -> Iterator[Path]:
    """Where the programs in a folder really are, as with pipx and Homebrew."""
    with suppress(OSError, RuntimeError):
        for link in filter(Path.is_symlink, folder.iterdir()):
            for target in (Path(os.path.normpath(folder / link.readlink())), link.resolve()):
                if os.access(target, os.X_OK) and target.is_file():
                    yield _needed_by(target)


def _needed_by(program: Path) -> Path:
    """The packages or the toolchain that a program belongs to, or else the program alone."""
    for folder in reversed(program.parents):
        if folder.name == "node_modules":
            return folder
    prefix = _prefix(program.parent)
    return program if prefix == program.parent else prefix


def _interpreter(folder: Path) -> Iterator[Path]:
    """The installation that a virtual environment was made from."""
    if found := re.search(rb"(?m)^home *= *(/.*?)\s*$", _start(folder / "pyvenv.cfg")):
        prefix = Path(os.path.normpath(os.fsdecode(found[1]))).parent
        if any(prefix.glob("lib*/p*/os.py")):
            yield prefix


def _start(path: Path) -> bytes:
    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                return file.read(1 << 16)
    return b""
