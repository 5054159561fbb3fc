"""Linux namespaces around an empty root, which is shown only what commands need."""

import hashlib
import json
import os
import re
import shutil
import threading
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO
from weakref import WeakKeyDictionary

from bot.config import SandboxConfig
from bot.disk import copy_words, erase
from bot.errors import SandboxError
from bot.project.paths import is_secret
from bot.sandbox import toolchains
from bot.sandbox.base import FolderState, Result, ShellCommand, StatefulSandbox
from bot.sandbox.environment import for_host_tools, home_of
from bot.sandbox.package_caches import (
    POETRY_ENVIRONMENTS,
    PackageCache,
    caches,
    copy_settings,
    mirror,
    poetry_environments,
    virtual_environment,
)
from bot.sandbox.process import shell, supervise
from bot.sandbox.python_installs import environments_near, installations, shadowed_sources
from bot.sandbox.relay import Relay
from bot.sandbox.toolchains import within

ISOLATION = (
    "--unshare-all", "--die-with-parent", "--new-session", "--cap-drop", "ALL",
    "--proc", "/proc", "--dev", "/dev", "--dir", "/var/tmp",
)  # fmt: skip
VIEWS = Path("/run/gpte")
PYTHON_INSTALLER = re.compile(r"\b(pip\w*|uv|poetry|pdm)\b")
PYTHON_MANIFESTS = ("pyproject.toml", "setup.py", "Pipfile", "*requirements*")
MAX_EXAMINED = 100
MAX_EXPLAINED = 3
OTHER_WAYS = (
    "Or set `sandbox.image` to use Docker or Podman, or `sandbox: none` to run without protection."
)


@dataclass(frozen=True)
class Mount:
    source: Path
    target: Path
    writable: bool = False


class Bubblewrap(StatefulSandbox):
    def __init__(self, config: SandboxConfig, checkout: Path, env: Mapping[str, str]) -> None:
        super().__init__(config, checkout, env)
        self._last_mounts: WeakKeyDictionary[FolderState, list[Mount]] = WeakKeyDictionary()
        self._system = toolchains.system_folders()
        self._program = _working_bwrap(env, self._system)
        self._tools = toolchains.toolchains(env, checkout)
        self._named = toolchains.named_paths(config.paths, env, checkout)
        homes = toolchains.listed(env, ["CARGO_HOME", "GRADLE_USER_HOME"])
        self._secrets = self._secrets_in([*self._tools, *homes, Path("/etc/maven")])
        if config.ports or config.hosts is not None:
            self._try_relay()

    def _try_relay(self) -> None:
        """A machine that cannot relay is found out now, before a model is paid."""
        options = [*ISOLATION, *_words([Mount(path, path) for path in self._system])]
        network = self._config.hosts is not None
        command = ShellCommand("true", self._checkout, timeout=30, network=network, listen=None)
        self._start(options, command, {}, threading.Event())

    def _run(self, command: ShellCommand, state: FolderState) -> Result:
        directory, network = command.directory, command.network
        tmp = state.folder / "tmp"
        if not tmp.exists():
            tmp.mkdir()
            copy_settings(self._env, state.home)
            state.provided |= set(state.home.rglob("*"))
        found = caches(self._env, directory)
        used = [cache for cache in found if not within(cache.folder, [self._checkout])]
        stand_ins = [mount for cache in used for mount in _mirrored(cache, state)]
        stand_ins += self._active_venv(command, state)
        if any(cache.folder.match(POETRY_ENVIRONMENTS) for cache in used):
            for venv in poetry_environments(self._env, directory, self._checkout):
                stand_ins += _copied(venv, state, is_needed=_may_replace_packages(command))
        mounts = [
            Mount(tmp, Path("/tmp"), writable=True),
            Mount(state.home, home_of(self._env), writable=True),
            # At the checkout's own path, editable installs and build caches lead to the copy.
            Mount(directory, self._checkout, writable=True),
            *stand_ins,
        ]
        called = set(toolchains.interpreters_in(command.text, self._env, self._checkout))
        tools = sorted(called.union(self._tools))
        variables = self._variables(command, state, tools, stand_ins)
        mounts += self._read_only(tools, mounts, stand_ins)
        secrets = [
            path.resolve() for cache in used for path in cache.secrets() if not path.is_symlink()
        ]
        mounts += self._covers(mounts, state, [*self._secrets_in(called), *secrets])
        home = home_of(self._env)
        at_home = (mount.target for mount in mounts if mount.target.is_relative_to(home))
        state.provided |= {state.home / target.relative_to(home) for target in at_home}
        options = [*ISOLATION, *_words(mounts), "--chdir", str(self._checkout)]
        kept = set(tmp.iterdir())
        result = self._start(options, command, variables, state.stop)
        tmp.chmod(0o700)
        if not network:  # What `setup` leaves stays. What a test leaves must not meet the next.
            erase(*set(tmp.iterdir()) - kept)
        self._last_mounts[state] = mounts
        return result

    def _hidden_paths(self, output: str, state: FolderState) -> list[Path]:
        home, mounts = home_of(self._env), self._last_mounts.get(state, [])
        pattern = rf"(?<![\w/.])(?:{re.escape(str(home))}|/opt)/[\w.@+/-]*\w"
        hidden = []
        for name in list(dict.fromkeys(re.findall(pattern, output)))[:MAX_EXAMINED]:
            path = Path(os.path.normpath(name))
            # A command must not be able to talk a person into showing it a login.
            is_private = is_secret(name) or is_secret(f"{name}/file") or "/.config" in name
            if not is_private and os.access(path, os.F_OK) and not _is_shown(path, mounts, home):
                hidden.append(path)
        return hidden[:MAX_EXPLAINED]

    def _start(
        self,
        options: list[str],
        command: ShellCommand,
        variables: dict[str, str],
        stop: threading.Event,
    ) -> Result:
        relay = Relay(self._config, self._env, network=command.network)

        def run(more: list[str], **extra: Any) -> Result:
            words = [self._program, *options, *more, "--", *shell(command.text)]
            env = variables | relay.variables
            return supervise(
                words, env, timeout=command.timeout, stop=stop, listen=command.listen, **extra
            )

        if relay.open_network:
            return run(["--share-net"])
        if not relay.ports:
            return run([])

        # bwrap tells the sandbox's process id, and holds the command back until a pipe closes.
        info, told = _pipe()
        awaited, release = _pipe()

        def attach() -> None:
            told.close()
            if facts := info.read():
                relay.attach(json.loads(facts)["child-pid"])
            release.close()

        with relay, info, told, awaited, release:
            more = ["--info-fd", str(told.fileno()), "--block-fd", str(awaited.fileno())]
            result = run(more, descriptors=[told.fileno(), awaited.fileno()], started=attach)
        return relay.with_refusals(result)

    def _variables(
        self, command: ShellCommand, state: FolderState, tools: list[Path], stand_ins: list[Mount]
    ) -> dict[str, str]:
        directory, network = command.directory, command.network
        variables = for_host_tools(self._env, self._config.env, directory, network=network)
        variables["UV_LINK_MODE"] = "copy"  # Or uv would install the mirror's links themselves.
        prefixes = [*tools, Path("/usr/local"), home_of(self._env) / ".local"]
        prefixes += [state.home / ".local", *(m.source for m in stand_ins if m.writable)]
        prefixes += environments_near(directory, command.text)
        poetrys = home_of(self._env) / POETRY_ENVIRONMENTS
        mirrors = [mount.source for mount in stand_ins if mount.target == poetrys]
        for folder in [poetrys, *mirrors] if mirrors else [state.home / POETRY_ENVIRONMENTS]:
            prefixes += folder.glob("*")
        if sources := shadowed_sources(prefixes, self._checkout):
            parts = [*map(str, dict.fromkeys(sources)), variables.get("PYTHONPATH")]
            variables["PYTHONPATH"] = os.pathsep.join(filter(None, parts))
        return variables

    def _active_venv(self, command: ShellCommand, state: FolderState) -> list[Mount]:
        """A stand-in for a virtual environment outside the checkout, which commands may change."""
        python = shutil.which("python3", path=self._env.get("PATH", ""))
        venv = Path(os.path.normpath(python or "/")).parent.parent
        if venv not in self._tools or not (venv / "pyvenv.cfg").exists():
            return []
        holds_a_build = any(not one.editable for one in installations([venv], self._checkout))
        copy = _copied(venv, state, is_needed=holds_a_build or _may_replace_packages(command))
        return copy or _mirrored(virtual_environment(venv), state)

    def _read_only(
        self, tools: list[Path], own: list[Mount], stand_ins: list[Mount]
    ) -> list[Mount]:
        taken = [mount.target for mount in own]
        shown = list(self._system)
        for path in tools:  # Sorted, so a folder comes before what is in it.
            replaced = within(path, (mount.target for mount in stand_ins))
            if not replaced and not within(path, shown):
                shown.append(path)
        return [Mount(path, path) for path in shown + self._named if path not in taken]

    def _secrets_in(self, folders: Iterable[Path]) -> list[Path]:
        found = toolchains.secrets_in({path.resolve() for path in folders})
        return [path for path in found if not path.is_symlink() and not within(path, self._named)]

    def _covers(self, mounts: list[Mount], state: FolderState, secrets: list[Path]) -> list[Mount]:
        """Empty files and folders over credentials and sockets inside what is shown."""
        file, folder = state.folder / "empty-file", state.folder / "empty-folder"
        file.touch()
        folder.mkdir(exist_ok=True)
        sockets = (path for path in toolchains.live_sockets() if path not in self._named)
        hidden = {*self._secrets, *secrets, *sockets}
        covers = []
        for mount in (mount for mount in mounts if not mount.writable):
            real = mount.source.resolve()
            for path in hidden:
                if within(path, [real]) and os.access(path, os.F_OK):
                    target = mount.target / path.relative_to(real)
                    if _holder(mounts, target) == mount:
                        covers.append(Mount(folder if path.is_dir() else file, target))
        return covers


def _may_replace_packages(command: ShellCommand) -> bool:
    """That takes the network, and a Python installer or a manifest for a script to hand to one."""
    if not command.network:
        return False
    patterns = (depth + name for depth in ("", "*/", "*/*/") for name in PYTHON_MANIFESTS)
    return bool(PYTHON_INSTALLER.search(command.text)) or any(
        any(command.directory.glob(pattern)) for pattern in patterns
    )


def _pipe() -> tuple[BinaryIO, BinaryIO]:
    reading, writing = os.pipe()
    return os.fdopen(reading, "rb"), os.fdopen(writing, "wb")


def _copied(venv: Path, state: FolderState, *, is_needed: bool) -> list[Mount]:
    """A virtual environment's own copy, from the first command that needs one.

    A mirror is quick to make and takes new packages. Replacing a package needs a real copy, which
    can take many seconds.
    """
    own = state.folder / f"venv-{_name_for(venv)}"
    if is_needed and not own.exists():
        supervise(copy_words(venv, own), {}, timeout=600, stop=state.stop)
        erase(*toolchains.secrets_in([own]))
    return [Mount(own, venv, writable=True)] if is_needed or own.exists() else []


def _name_for(folder: Path) -> str:
    return hashlib.sha256(bytes(folder)).hexdigest()[:12]


def _mirrored(cache: PackageCache, state: FolderState) -> list[Mount]:
    name = _name_for(cache.folder)
    own = state.folder / name
    if not own.exists():
        mirror(cache, own, VIEWS / name, state.stop)
    return [Mount(cache.folder, VIEWS / name), Mount(own, cache.folder, writable=True)]


def _holder(mounts: list[Mount], target: Path) -> Mount | None:
    """The innermost mount above a path."""
    by_target = {mount.target.parts: mount for mount in mounts}
    for depth in reversed(range(len(target.parts))):
        if target.parts[:depth] in by_target:
            return by_target[target.parts[:depth]]
    return None


def _is_shown(path: Path, mounts: list[Mount], home: Path) -> bool:
    if any(within(mount.target, [path]) for mount in mounts):
        return True
    holder = _holder(mounts, path)
    if holder and holder.target == home:
        return os.path.lexists(holder.source / path.relative_to(home))
    return holder is not None


def _words(mounts: list[Mount]) -> Iterator[str]:
    for mount in sorted(mounts, key=lambda mount: len(mount.target.parts)):
        holder = _holder(mounts, mount.target)
        if holder and holder.writable:
            _clear_way(holder.source, mount.target.relative_to(holder.target), mount.source)
        yield from ("--bind" if mount.writable else "--ro-bind", str(mount.source))
        yield str(mount.target)


def _clear_way(folder: Path, path: Path, source: Path) -> None:
    """Make a mount point, so that bwrap never follows a link that an earlier command left."""
    for depth, name in enumerate(path.parts, 1):
        folder.chmod(folder.stat().st_mode | 0o700)
        folder /= name
        is_file = depth == len(path.parts) and not source.is_dir()
        is_right_kind = folder.is_file() if is_file else folder.is_dir()
        if folder.is_symlink() or not is_right_kind:
            erase(folder)
            if is_file:
                folder.touch()
            else:
                folder.mkdir()


def _working_bwrap(env: Mapping[str, str], system: list[Path]) -> str:
    program = shutil.which("bwrap", path=env.get("PATH", os.defpath))
    if not program:
        raise SandboxError(
            "There is no sandbox, because bubblewrap is not installed.",
            f"On Linux, install it (`sudo apt-get install bubblewrap`). {OTHER_WAYS}",
        )
    words = [program, *ISOLATION, *_words([Mount(path, path) for path in system]), *shell("true")]
    tried = supervise(words, {}, timeout=30, stop=threading.Event())
    if tried.exit_code != 0:
        said = " ".join(tried.output.split())[:300] or "it gave no reason"
        raise SandboxError(
            f"There is no sandbox, because bubblewrap cannot start here ({said}).",
            "Allow user namespaces: on Ubuntu with `sudo sysctl "
            "kernel.apparmor_restrict_unprivileged_userns=0`, and in a `container:` job with "
            f"`options: --privileged`. `ubuntu-slim` cannot allow them. {OTHER_WAYS}",
        )
    return program
