"""The flags of a project's own npm install, without which npm would resolve it otherwise."""

import re

from bot.project.ci_commands import program_words
from bot.project.ci_jobs import find_jobs, own_jobs
from bot.project.command_words import words_reached
from bot.project.package_managers import Packages
from bot.tree import Tree

RESOLVING = re.compile(r"(?<!\S)--(?:legacy-peer-deps|force|install-links)(?:=true)?(?![^\s;&)])")
INSTALL = re.compile(r"\bnpm (?:ci|i|install)\b[^;&|\n]*")


def npm_flags(tree: Tree, packages: Packages, setup: str, setup_folder: str) -> list[str]:
    """From `setup` and the workflows. An install of a named package, such as a tool, has no say."""
    if packages.manager != "npm":
        return []
    commands = [c for job in (*own_jobs(tree), *find_jobs(tree)[0]) for _, c in job.commands]
    texts = [setup, *(command.text for command in commands if command.folder == packages.folder)]
    installs = (found for text in texts for found in INSTALL.findall(text))
    whole = " ".join(install for install in installs if len(program_words(install)) == 2)
    flags = {flag.removesuffix("=true") for flag in RESOLVING.findall(whole)}
    # A script or a Makefile may hold the install, and no other tool has this flag.
    return sorted(flags | words_reached(tree, setup_folder, setup) & {"--legacy-peer-deps"})
