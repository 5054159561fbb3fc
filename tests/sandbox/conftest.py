"""Each kind of sandbox, around a made-up job that is full of canaries."""

import os
import re
import shutil
import subprocess
import tarfile
import tempfile
from dataclasses import dataclass
from pathlib import Path

import pytest

from bot.config import SandboxConfig
from bot.sandbox import choose_sandbox
from tests.programs import lacking, need

IMAGE = "localhost/gpte-test:latest"
IN_IMAGE = (
    "sh",
    "bash",
    "cat",
    "env",
    "grep",
    "head",
    "ln",
    "mkdir",
    "rm",
    "setsid",
    "sleep",
    "yes",
)
CONTAINERS_CONF = """
[containers]
default_ulimits = ["nofile=1024:1024", "nproc=1024:1024"]
netns = "host"
[engine]
runtime = "runc"
events_logger = "none"
cgroup_manager = "cgroupfs"
"""


@dataclass
class Job:
    root: Path
    kind: str
    env: dict

    def __post_init__(self):
        self.home, self.checkout, self.copy = (self.root / n for n in ("home", "checkout", "copy"))
        for folder in (self.home, self.checkout, self.copy):
            folder.mkdir()
        self.env = {"PATH": os.defpath, **self.env, "HOME": str(self.home)}
        self.sandbox = None

    def write(self, path, text="CANARY", mode=0o644):
        path = self.root / path
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        path.chmod(mode)
        return path

    def open(self, **settings):
        config = SandboxConfig(kind=self.kind, image=IMAGE, **settings)
        self.sandbox = choose_sandbox(config, self.checkout, self.env)

    def run(self, command, *, timeout=120, network=False):
        if not self.sandbox:
            self.open()
        return self.sandbox.run(command, self.copy, timeout=timeout, network=network)


@pytest.fixture(scope="session")
def podman(tmp_path_factory):
    """The environment of a Podman with its own store, and an image made of this machine's shell."""
    program, folder = need("podman"), tmp_path_factory.mktemp("podman")
    need("runc")
    (folder / "containers.conf").write_text(CONTAINERS_CONF)
    state = tempfile.mkdtemp()  # Podman refuses a path as long as pytest's here.
    store = f'[storage]\ndriver = "vfs"\ngraphroot = "{folder}/store"\nrunroot = "{state}"\n'
    (folder / "storage.conf").write_text(store)
    # A PATH without Docker, so that a broken Podman cannot send a test to this machine's daemon.
    for name in ("podman", "runc", "conmon", "newuidmap", "newgidmap", "slirp4netns", "ip"):
        if found := shutil.which(name):
            (folder / name).symlink_to(found)
    env = {
        "PATH": str(folder),
        "HOME": str(folder),
        "CONTAINERS_CONF": str(folder / "containers.conf"),
        "CONTAINERS_STORAGE_CONF": str(folder / "storage.conf"),
    }
    with tarfile.open(folder / "root.tar", "w", dereference=True) as root:
        for path in map(need, IN_IMAGE):
            root.add(path, f"bin/{Path(path).name}")
            libraries = subprocess.run(["ldd", path], capture_output=True, text=True).stdout
            for library in re.findall(r"(/\S+) \(", libraries):
                if library[1:] not in root.getnames():
                    root.add(library)
    words = [program, "import", "--change", "ENV=PATH=/bin", folder / "root.tar", IMAGE]
    done = subprocess.run(words, env=env, capture_output=True, text=True)
    if done.returncode:
        lacking(f"Podman cannot import an image: {done.stderr}")
    yield env
    subprocess.run([program, "rmi", "--all", "--force"], env=env, capture_output=True)
    shutil.rmtree(state, ignore_errors=True)


@pytest.fixture
def job(request, tmp_path):
    kind = getattr(request, "param", "bubblewrap")
    if kind == "bubblewrap":
        need("bwrap")
    job = Job(tmp_path, kind, request.getfixturevalue("podman") if kind == "container" else {})
    yield job
    if job.sandbox:
        job.sandbox.release(job.copy)
