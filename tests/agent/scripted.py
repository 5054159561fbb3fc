"""A model, a workspace, a shell and checks that live in memory: a run takes milliseconds."""

import difflib
from dataclasses import dataclass, field, replace

import bot
from bot.agent import Start, Tools
from bot.agent.house_rules import HouseRules
from bot.agent.job import open_job
from bot.agent.pipeline import work
from bot.agent.prompts import load_prompts
from bot.agent.shell import Printed
from bot.errors import SandboxError
from bot.run import Check, Evidence
from bot.sandbox import NoSandbox
from bot.text.invisible import printable
from bot.tree import File, MemoryTree
from tests import shop

PRICES = {"test/scripted": {"input": 2, "output": 10}}


@dataclass
class ScriptedModel:
    """Gives these replies in turn. An exception among them is raised."""

    replies: list
    name: str = "test/scripted"
    requests: list = field(default_factory=list)

    def complete(self, request, on_text):
        self.requests.append(request)
        reply = self.replies.pop(0)
        if isinstance(reply, BaseException):
            raise reply
        usage = bot.Usage(input=1000, output=100)
        return bot.Reply(reply, usage) if isinstance(reply, str) else reply

    def heard(self, call):
        return self.requests[call].messages[-1].text


@dataclass(frozen=True)
class NamedTree(MemoryTree):
    id: str = ""

    def text(self, path):
        return self.read(path).decode() if self.entry(path) else ""


class MemoryWorkspace:
    def __init__(self):
        self.trees = []

    def store(self, files):
        files = {path: file for path, file in files.items() if file}
        for tree in self.trees:
            if tree.files == files:
                return tree
        self.trees.append(NamedTree(files, str(len(self.trees))))
        return self.trees[-1]

    def tree(self, name):
        return self.trees[int(name)]

    def change(self, tree, changes):
        return self.store({**tree.files, **changes})

    def take(self, tree, source, paths):
        return self.change(tree, {path: source.files.get(path) for path in paths})

    def is_unlisted(self, base, path):
        return False

    def has_own_filter(self, paths):
        return False

    def changed(self, old, new):
        return sorted(p for p in {*old.files, *new.files} if old.files.get(p) != new.files.get(p))

    def diff(self, old, new, paths=()):
        lines = []
        for path in paths or self.changed(old, new):
            sides = [tree.text(path).splitlines(keepends=True) for tree in (old, new)]
            lines.append(f"diff --git a/{path} b/{path}\n")
            lines += difflib.unified_diff(*sides, f"a/{path}", f"b/{path}")
        return "".join(lines).encode()


@dataclass
class ScriptedChecks:
    """Judges the shop's `total` by its text, as the shop's tests would by running it.

    Its sandbox fails on a tree that has `crash.txt`.
    """

    has_tests: bool

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        return None

    def start(self):
        return None

    def check(self, tree, mends=()):
        if tree.entry("crash.txt"):
            raise SandboxError("The sandbox did not start.", "Try again.")
        if not self.has_tests:
            return tree, Evidence(verdict="untested", tree=tree.id)
        cart, failures = tree.text("cart.py"), []
        if tree.entry("test_rounding.py") and shop.FIXED not in cart:
            failures.append("test_rounds_once")
        if "test_old" in mends:
            failures.append("test_old")
        if "sum(" not in cart:
            failures.append("test_total")
        status, verdict = ("failed", "failing") if failures else ("passed", "passed")
        after = Check(command="test", status=status, exit_code=len(failures), failures=failures)
        facts = {"after": after, "failures": failures, "blamed": ["test"] if failures else []}
        return tree, Evidence(verdict=verdict, tree=tree.id, **facts)

    def prove(self, tree, evidence):
        return evidence


@dataclass
class ScriptedShell:
    """Knows `cat PATH`, `write PATH WORD`, `empty PATH`, `rm PATH`, `mv OLD NEW` and `count N`.

    `hang` times out, and `load PATH` fails unless the file has a function. Its git ignores
    `build/`, and it cannot install a `requirements.txt`.
    """

    def set_up(self, tree):
        return "No network." if tree.entry("requirements.txt") else None

    def run(self, script, tree, keeps=False):
        self.changes, output, exit_code = {}, "", 0
        for verb, *words in map(str.split, script.splitlines()):
            if verb == "cat":
                output += tree.text(words[0])
            elif verb == "write":
                self.changes[words[0]] = File(words[1].replace("NUL", "\0").encode() + b"\n")
            elif verb == "empty":
                self.changes[words[0]] = File(b"")
            elif verb == "rm":
                self.changes[words[0]] = None
            elif verb == "mv":
                self.changes |= {words[0]: None, words[1]: tree.files[words[0]]}
            elif verb == "count":
                output += "".join(f"line {n + 1}\n" for n in range(int(words[0])))
            elif verb == "load":
                exit_code = int("def " not in tree.text(words[0]))
            elif verb == "hang":
                exit_code = None
            else:
                raise SandboxError("The sandbox did not start.", "Try again.")
        return Printed(exit_code, printable(output), digest=output)

    def written(self, tree):
        return {path: file for path, file in self.changes.items() if not path.startswith("build/")}

    def lost_submodules(self, tree):
        return []

    def touched(self):
        return sorted(self.written(None))

    def new_files(self):
        return [path for path, file in self.changes.items() if file]

    def close(self):
        return None


def play(
    *replies, extra=None, earlier=None, task=None, recheck=False, steps=(), shell=False, **keys
):
    """A run on the shop, with `extra` files, the `task`'s fields and these config keys.

    The `earlier` files are those that an earlier run committed to the branch.
    """
    workspace, model = MemoryWorkspace(), ScriptedModel(list(replies))
    texts = shop.FILES | (extra or {})
    fork = workspace.store({path: File(text.encode()) for path, text in texts.items()})
    tree = workspace.change(fork, {p: File(text.encode()) for p, text in (earlier or {}).items()})
    config = bot.Config.model_validate({"test": "test", "prices": PRICES} | keys)
    checks = ScriptedChecks(has_tests=bool(config.test))
    sandbox = NoSandbox("There is no sandbox.", "Nothing is run.")
    tools = Tools(workspace, config, lambda role: model, sandbox, load_prompts(tree), steps=steps)
    tools = replace(tools, rules=HouseRules(tree, config.files.exclude))
    run = bot.Run(task=bot.Task(prompt=shop.REQUEST, **task or {}))
    job = open_job(run, Start(tree.id, before=fork.id, recheck=recheck), tools)
    work(replace(job, checker=checks, shell=ScriptedShell() if shell else None))
    return run, model
