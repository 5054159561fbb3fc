"""A small project, and a Checker over it with a real sandbox."""

import atexit
import os
import shutil
import sys
import sysconfig
import tempfile
import venv
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from bot.checks import Checker
from bot.config import Settings
from bot.run import Task
from bot.sandbox import choose_sandbox
from bot.tree import File
from bot.workspace import GitTree, Workspace
from tests.programs import need

UNITTEST = "python -m unittest"
BUGGY = "def total(prices):\n    return sum(prices) + 1\n\n\ndef label():\n    return 'cart'\n"
FIXED = BUGGY.replace(" + 1", "")


def suite(**bodies):
    """A unittest module, from {test name: the expression that it asserts}."""
    tests = (f"    def {name}(self):\n        assert {body}\n" for name, body in bodies.items())
    return "import unittest\nfrom cart import *\n\nclass T(unittest.TestCase):\n" + "\n".join(tests)


CART = {"cart.py": BUGGY, "test_cart.py": suite(test_label="label() == 'cart'")}


@cache
def small_python():
    """An environment that only points to our packages, since a sandbox copies the active one."""
    folder = Path(tempfile.mkdtemp(prefix="small-python-"))
    atexit.register(shutil.rmtree, folder)
    venv.create(folder, symlinks=True)
    (site,) = folder.glob("lib/*/site-packages")
    (site / "ours.pth").write_text(sysconfig.get_path("purelib"))
    return folder / "bin"


def host_env(**extra):
    folders = [str(small_python()), str(Path(sys.executable).parent), os.environ["PATH"]]
    return {**os.environ, "PATH": os.pathsep.join(folders), **extra}


@dataclass(frozen=True)
class Subject:
    workspace: Workspace
    checker: Checker
    before: GitTree

    def tree(self, files):
        changes = {
            path: text if text is None else File(text.encode()) for path, text in files.items()
        }
        return self.workspace.change(self.before, changes)

    def check(self, files):
        return self.checker.check(self.tree(files))[1]

    def prove(self, files):
        return self.checker.prove(*self.checker.check(self.tree(files)))


@contextmanager
def checking(repo, files, *, task=None, env=None, using=None, origin=None, head=None, **settings):
    """With `head`, the checkout goes back to that commit, as a runner has the default branch."""
    config = Settings(**{"test": UNITTEST, **settings})
    workspace = Workspace.find(repo.path)
    origin = origin and workspace.tree(repo.commit(origin))
    before = workspace.tree(repo.commit(files))
    if head:
        repo.git("checkout", "-q", head)
    if using is None:
        need("bwrap")
        using = choose_sandbox(config.sandbox, workspace.root, env or host_env())
    task = task or Task(prompt="The sum is one too high.")
    with Checker(workspace, using, config, task, before=before, origin=origin) as checker:
        checker.start()
        yield Subject(workspace, checker, before)
