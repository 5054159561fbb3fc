"""Finds code that a change deletes, that is still imported, and that an earlier step has copied.

A build or an install that ran before the change keeps such a module alive. CI's would not.
"""

import posixpath
import re
from collections.abc import Iterator, Sequence

from bot.checks.stale_build import BUILD_FOLDERS
from bot.checks.tree_runner import TreeRunner
from bot.checks.verdict import Judgement
from bot.project.command_words import words_reached
from bot.project.manifests import text_of
from bot.project.package_managers import upwards
from bot.text.outbound import code
from bot.workspace import GitTree

SCRIPT = re.compile(r"(\.d)?\.[cm]?[jt]sx?$")
RESOURCE = re.compile(r"(.*/)?src/(main|test)/resources/(.+)")
QUOTED_PATH = re.compile(r"""["']([\w@.-]+/[\w@./-]+)["']""")


def judge_leftovers(runner: TreeRunner, tree: GitTree) -> Judgement:
    changed = runner.workspace.changed(runner.checkout, tree)
    gone = [path for path in changed if not tree.entry(path)]
    for user, path, copy in (*_built(runner, tree, gone), *_installed(runner, tree, gone)):
        return Judgement(
            "untested",
            f"{code(user)} still refers to {code(path)}, which is gone. The tests could find it in "
            f"{copy}, which was made before the change.",
        )
    for path, copy in _resources(runner, tree, gone):
        return Judgement(
            "untested",
            f"{code(path)} is gone, and the tests could find it in {code(copy)}, which was made "
            "before the change. Put Maven's `clean` in `test`.",
        )
    return Judgement()


def _resources(runner: TreeRunner, tree: GitTree, gone: Sequence[str]) -> Iterator[tuple[str, str]]:
    """Maven drops the classes of deleted source, but never its copy of a resource."""
    if "clean" in words_reached(tree, runner.folder, runner.config.test or ""):
        return
    for found in filter(None, map(RESOURCE.fullmatch, gone)):
        module, kind, name = found.groups("")
        copy = f"{module}target/{'test-' * (kind == 'test')}classes/{name}"
        if (runner.directory / copy).is_file():
            yield found[0], copy


def _built(
    runner: TreeRunner, tree: GitTree, gone: Sequence[str]
) -> Iterator[tuple[str, str, str]]:
    scripts = [path for path in gone if SCRIPT.search(path)]
    if not scripts:
        return
    users = [path for path in tree.paths() if SCRIPT.search(path)]
    modules = set(map(_module, users))
    users += [path for path in tree.paths() if posixpath.basename(path) == "package.json"]
    outputs: dict[str, tuple[str, str]] = {}
    runner.lay(tree)
    for path in (path for path in scripts if _module(path) not in modules):
        for output in _outputs(runner, tree, path):
            outputs[_module(path)] = outputs[_module(output)] = path, output
    for user in users if outputs else ():
        for named in QUOTED_PATH.findall(text_of(tree, user)):
            if found := outputs.get(_module(posixpath.join(posixpath.dirname(user), named))):
                yield user, found[0], code(found[1])


def _module(path: str) -> str:
    """The same for every way of importing a file."""
    return SCRIPT.sub("", posixpath.normpath(path)).removesuffix("/index")


def _outputs(runner: TreeRunner, tree: GitTree, path: str) -> Iterator[str]:
    """Untracked files such as `dist/a/b.js` and `dist/esm/a/b.js`, for `src/a/b.ts`."""
    for folder in upwards(posixpath.dirname(path)):
        inner = SCRIPT.sub("", posixpath.relpath(path, folder or "."))
        # A bundler calls its output `index`, whatever the source is called.
        names = {inner, inner.partition("/")[2]} - {"", "index"}
        places = (f"{build}/{kind}" for build in BUILD_FOLDERS for kind in ("", "cjs/", "esm/"))
        stems = [posixpath.join(folder, place + name) for place in places for name in sorted(names)]
        for output in (f"{stem}.{suffix}" for stem in stems for suffix in ("js", "cjs", "mjs")):
            if not tree.entry(output) and (runner.directory / output).is_file():
                yield output


def _installed(
    runner: TreeRunner, tree: GitTree, gone: Sequence[str]
) -> Iterator[tuple[str, str, str]]:
    """The source hides an installed copy only of those top-level names that it still has."""
    deleted = [path for path in gone if path.endswith(".py")]
    for file in runner.copied_modules(tree) if deleted else ():
        name = file.partition("/")[0].removesuffix(".py")
        for path in (path for path in deleted if f"/{path}".endswith(f"/{file}")):
            top = path.removesuffix(file) + name
            python = [one for one in tree.paths() if one.endswith(".py")]
            if not any(one == f"{top}.py" or one.startswith(f"{top}/") for one in python):
                imports = re.compile(rf"(?m)^\s*(from +|import +([\w., ]*, *)?){re.escape(name)}\b")
                for user in (one for one in python if imports.search(text_of(tree, one))):
                    yield user, path, "the installed copy of the project"
