"""What a Node project builds or generates of its own source as it is installed.

CI installs for every change and gpte does not, so its checks must repeat that work.
"""

import posixpath
import re
import shlex
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter

from bot.project.ci_commands import is_simple, program_words, purpose_of, simple_commands
from bot.project.command_words import ecosystems_named, words_reached
from bot.project.dependency_changes import is_own_manifest
from bot.project.manifest_formats import table
from bot.project.manifests import manifest_in, own_name, parse, text_of
from bot.project.package_managers import packages_of
from bot.tree import Tree

HOOKS = ("postinstall", "prepare")
BUILDING_SCRIPT = re.compile(
    r"(npm|pnpm|yarn|bun)( run)? (\S+:)?(build|compile|generate|codegen)\b"
)
BUILDING_PROGRAM = re.compile(
    r"(tsc|tsup|tsdown|tshy|unbuild|rollup|babel|graphql-codegen|prisma generate|svelte-kit sync"
    r"|nux[it] prepare|(vite|bob|turbo( run)?|lerna run) build)( |$)"
)
READS_NO_SOURCE = re.compile(r"husky|lefthook|simple-git-hooks|patch-package|git config|^echo ")
USE_NODE_MODULES = {"bun", "bunx", "jest", "vitest", "mocha"}
"""Programs that test what a Node install made, and name neither Node nor npm."""
RUNNERS = {"npm": "npx --no --", "pnpm": "pnpm exec", "yarn": "yarn"}


@dataclass(frozen=True)
class Hook:
    """One command of a `postinstall` or `prepare` script."""

    manifest: str
    text: str
    repeat: str | None
    """How to run it in the manifest's folder. None unless it is known to build."""


def after_hooks(tree: Tree, folder: str, command: str) -> str:
    """A check that runs in `folder`, after the builds that an install would have done for it."""
    builds = []
    for hook in hooks_for(tree, folder, command):
        place = posixpath.relpath(posixpath.dirname(hook.manifest) or ".", folder or ".")
        if hook.repeat and place == ".":
            builds.append(hook.repeat)
        elif hook.repeat:
            builds.append(f"(cd {shlex.quote(place)} && {hook.repeat})")
    own = list(map(program_words, simple_commands(command)))
    needed = (build for build in dict.fromkeys(builds) if program_words(build) not in own)
    return " && ".join([*needed, command])


def hooks_for(tree: Tree, folder: str, command: str) -> Iterator[Hook]:
    """Those of the workspace in which this check runs, unless it is another language's."""
    words = words_reached(tree, folder, command)
    if "node" not in ecosystems_named(words) and words.isdisjoint(USE_NODE_MODULES):
        return
    packages = packages_of(tree, posixpath.join(folder, "package.json"))
    runner = RUNNERS.get(packages.manager, RUNNERS["npm"])
    found = (path for path in tree.paths() if posixpath.basename(path) == "package.json")
    hooked = (path for path in found if is_own_manifest(path) and _scripts(tree, path))
    own = [path for path in hooked if packages_of(tree, path) == packages]
    for path in _in_build_order(tree, own, packages.path("package.json")):
        for script in _scripts(tree, path):
            texts = list(simple_commands(script))
            moves = any(text.startswith("cd ") for text in texts)
            for text in [script] if moves else texts:
                if moves or not (READS_NO_SOURCE.search(text) or purpose_of(text) == "install"):
                    yield Hook(path, text, _repeat(text, runner))


def _scripts(tree: Tree, manifest: str) -> list[str]:
    scripts = table(parse(manifest, text_of(tree, manifest)), "scripts")
    return [scripts[name] for name in HOOKS if isinstance(scripts.get(name), str)]


def _repeat(text: str, runner: str) -> str | None:
    # `svelte-kit sync || echo ''` only allows for an install without the tool.
    text = re.sub(r" *\|\| *(true|echo ['\"]*)$", "", text)
    words = " ".join(program_words(text)) if is_simple(text) else ""
    if BUILDING_SCRIPT.match(words):
        return text
    if not BUILDING_PROGRAM.match(words):
        return None
    if text.startswith(("npx ", "pnpm ")):
        return text
    return f"{runner} {text}" if BUILDING_PROGRAM.match(text) else None


def _in_build_order(tree: Tree, manifests: list[str], root: str) -> list[str]:
    """Each member after those that it uses, and the root last."""
    members = sorted(path for path in manifests if path != root)
    by_name = {own_name(tree, path): path for path in members}
    uses = {
        path: sorted(
            by_name[item.name]
            for item in manifest_in(tree, path).requirements
            if item.name in by_name
        )
        for path in members
    }
    with suppress(CycleError):
        members = list(TopologicalSorter(uses).static_order())
    return [*members, root] if root in manifests else members
