"""Gives a command package caches that it can read from and add to, leaving the host's alone.

Overlay mounts would do this, but the bubblewrap of Ubuntu 24.04 has none. So a cache is mirrored:
real folders down to each package, which is a link into a read-only view of the host's cache.
"""

import base64
import hashlib
import os
import re
import shutil
import threading
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from bot.disk import write_whole
from bot.sandbox.environment import home_of
from bot.sandbox.toolchains import has_credential, secrets_in
from bot.text.secrets import without_bundler_logins

SMALL = 4096
"""Files up to this size are copied, because tools rewrite their locks and indexes in place."""
MAX_UNPACKED_FILES = 40_000
"""Past this many, older packages are left out of a mirror, and are fetched again if wanted."""
POETRY_ENVIRONMENTS = ".cache/pypoetry/virtualenvs"
SETTINGS = {
    "/etc/pip.conf": ".pip/pip.conf",
    "~/.pip/pip.conf": ".pip/pip.conf",
    "~/.config/pip/pip.conf": ".config/pip/pip.conf",
    "~/.config/uv/uv.toml": ".config/uv/uv.toml",
    "~/.config/go/env": ".config/go/env",
    "~/.npmrc": ".npmrc",
    "~/.cargo/config.toml": ".cargo/config.toml",
    "~/.m2/settings.xml": ".m2/settings.xml",
    "~/.m2/toolchains.xml": ".m2/toolchains.xml",
}


@dataclass(frozen=True)
class PackageCache:
    folder: Path
    packages: str
    """A pattern for the folders inside that never change once they are written."""
    manifests: tuple[str, ...] = ()
    """If given, only a project with one of these files needs the cache."""
    unpacked: str = ""
    """A pattern for folders that the tool copies from file by file, and so cannot be links."""
    private: tuple[str, ...] = ()
    """Globs for what the tool keeps there besides packages."""

    def secrets(self) -> list[Path]:
        private = [path for pattern in self.private for path in self.folder.glob(pattern)]
        return [*private, *secrets_in([self.folder])]

    def is_needed_by(self, project: Path) -> bool:
        patterns = [depth + name for name in self.manifests for depth in ("", "*/")]
        return not patterns or any(any(project.glob(pattern)) for pattern in patterns)


def caches(env: Mapping[str, str], project: Path) -> Iterator[PackageCache]:
    home = home_of(env)

    def place(variable: str, default: Path) -> Path:
        value = env.get(variable, "").partition(os.pathsep)[0]
        return Path(value) if value.startswith("/") else default

    cargo = place("CARGO_HOME", home / ".cargo")
    gradle = place("GRADLE_USER_HOME", home / ".gradle")
    modules = place("GOMODCACHE", place("GOPATH", home / "go") / "pkg/mod")
    uv = place("UV_CACHE_DIR", home / ".cache/uv")
    shims = place("PYENV_ROOT", home / ".pyenv") / "shims"
    user_packages = r"python[^/]+/site-packages/.+|node_modules/.+|(?!py|node_).+"
    uv_packages = r"(git-v\d+/checkouts|environments-v\d+|builds-v\d+)/.+/.+"
    known = (
        PackageCache(home / ".local/bin", r".+"),
        PackageCache(shims, r".+"),  # pyenv's `pip` rewrites these.
        PackageCache(home / ".local/lib", user_packages),
        PackageCache(home / POETRY_ENVIRONMENTS, r".+/site-packages/.+", ("poetry.lock",)),
        PackageCache(uv, uv_packages, ("uv.lock",), unpacked=r"archive-v\d+/.+"),
        PackageCache(home / ".yarn/berry/cache", r"", ("yarn.lock",)),
        PackageCache(home / ".nuget/packages", r".+/.+", ("*.sln", "*.slnx", "*.csproj")),
        PackageCache(
            place("PRE_COMMIT_HOME", home / ".cache/pre-commit"),
            r"repo.+",
            (".pre-commit-config.yaml",),
            private=("patch*", "*.log"),  # The uncommitted work of any repository.
        ),
        PackageCache(place("PLAYWRIGHT_BROWSERS_PATH", home / ".cache/ms-playwright"), r".+/.+"),
        PackageCache(place("PUPPETEER_CACHE_DIR", home / ".cache/puppeteer"), r".+/.+"),
        PackageCache(place("CYPRESS_CACHE_FOLDER", home / ".cache/Cypress"), r".+/.+"),
        PackageCache(home / ".cache/selenium", r".+/.+/.+"),
        PackageCache(home / ".cache/prisma", r".+/.+"),
        PackageCache(cargo / "registry", r"src/.+/.+", ("Cargo.toml",)),
        PackageCache(cargo / "git", r"checkouts/.+/.+", ("Cargo.toml",)),
        PackageCache(modules, r".+@v\d.*", ("go.mod",)),
        PackageCache(place("GOCACHE", home / ".cache/go-build"), r".+/.+", ("go.mod",)),
        PackageCache(home / ".m2/repository", r"", ("pom.xml",)),
        PackageCache(home / ".m2/wrapper", r"dists/.+/.+/.+", ("pom.xml",)),
        PackageCache(gradle / "wrapper", r"dists/.+/.+/.+", ("gradlew",)),
        PackageCache(
            gradle / "caches/modules-2", r"files-[^/]+/.+/.+/.+/.+", ("*.gradle", "*.gradle.kts")
        ),
    )
    for cache in known:
        if os.access(cache.folder, os.R_OK) and cache.is_needed_by(project):
            yield cache


def poetry_environments(env: Mapping[str, str], project: Path, checkout: Path) -> Iterator[Path]:
    """Those in Poetry's cache that are this checkout's. It names each by a hash of its folder."""
    for lock in sorted([*project.glob("poetry.lock"), *project.glob("*/poetry.lock")]):
        folder = checkout.resolve() / lock.parent.relative_to(project)
        digest = base64.urlsafe_b64encode(hashlib.sha256(bytes(folder)).digest())[:8].decode()
        yield from sorted((home_of(env) / POETRY_ENVIRONMENTS).glob(f"*-{digest}-py*"))


def virtual_environment(folder: Path) -> PackageCache:
    """Its records of what is installed are real folders, since installers remove them."""
    return PackageCache(folder, r"lib/[^/]+/site-packages/[^/]+(?<!-info)|(?!bin$|lib$|lib/).+")


def mirror(cache: PackageCache, target: Path, view: Path, stop: threading.Event) -> None:
    """Fill `target`, given that the sandbox shows the host's cache at `view`."""
    pending, unpacked = [""], []
    secrets = {str(path) for path in cache.secrets()}
    target.mkdir()
    while pending and not stop.is_set():
        folder = pending.pop()
        (target / folder).mkdir(exist_ok=True)
        # Another program may be pruning the cache, and a missing package can be fetched again.
        with suppress(OSError):
            for entry in list(os.scandir(cache.folder / folder)):
                name = folder + entry.name
                if entry.path in secrets:
                    continue
                if entry.is_symlink():
                    (target / name).symlink_to(Path(entry).readlink())
                elif entry.name == "objects" and (cache.folder / folder / "HEAD").is_file():
                    # A git dependency's new commit is fetched into the clone that has its old one.
                    write_whole(target / name / "info/alternates", bytes(view / name) + b"\n")
                    (target / name / "pack").mkdir()
                elif entry.is_dir() and re.fullmatch(cache.unpacked, name):
                    unpacked.append((entry.stat().st_mtime, name))
                elif entry.is_dir() and not re.fullmatch(cache.packages, name):
                    pending.append(name + "/")
                elif entry.is_file() and (entry.stat().st_size <= SMALL or _is_index(name)):
                    shutil.copy2(entry, target / name)
                elif entry.is_dir() or entry.is_file():
                    (target / name).symlink_to(view / name)
    linked = 0
    for _, name in sorted(unpacked, reverse=True):
        if linked < MAX_UNPACKED_FILES and not stop.is_set():
            linked += _link_each_file(cache.folder / name, target / name, view / name)


def _link_each_file(source: Path, target: Path, view: Path) -> int:
    """Gives the number of files."""
    linked = 0
    for folder, _, files in os.walk(source):
        inner = Path(folder).relative_to(source)
        (target / inner).mkdir()
        for name in files:
            (target / inner / name).symlink_to(view / inner / name)
        linked += len(files)
    return linked


def copy_settings(env: Mapping[str, str], home: Path) -> None:
    """Package managers' settings, such as a company's mirror, unless they hold a credential."""
    for name, copy in SETTINGS.items():
        source = home_of(env) / name.removeprefix("~/")
        if os.access(source, os.R_OK) and not has_credential(source):
            (home / copy).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source, home / copy)
    with suppress(OSError):
        settings = (home_of(env) / ".bundle/config").read_bytes()
        write_whole(home / ".bundle/config", without_bundler_logins(settings))


def _is_index(name: str) -> bool:
    gits = ("/FETCH_HEAD", "/packed-refs", "/shallow")
    return name.endswith((".bin", ".db", ".lock", ".pth", ".xml", *gits)) or "/.cache/" in name
