"""What a command needs first, if its tool fetches or remembers things as it runs.

Checks have no network, so each such tool is run once beforehand in a way that checks nothing.
"""

import re

from bot.project.ci_commands import FLAGS_WITH_A_VALUE, program_words
from bot.project.tox_commands import fit_for_checks
from bot.tree import Tree

WORD = r"""(?:'[^']*'|"[^"]*"|[^\s'"])+"""
FLAG = rf"(?:{'|'.join(FLAGS_WITH_A_VALUE)}) +{WORD}|-{WORD}"
UV_LAUNCH = re.compile(rf"\buv(?:x| tool run| run)(?: +(?:{FLAG}))* +{WORD}")
"""Up to and with the name of the program."""
FETCHES = re.compile(r"^uv(x| tool)|--with[ =]")
WITHOUT_NETWORK = {
    "tox": "Set `test` to `tox -e py -x testenv.package=wheel`, with the environments that you "
    "want and no `recreate`, and `setup` to the same with `--notest`.",
    "nox": "Set `test` to `nox -R -s tests`, with the sessions that you want, and `setup` to "
    "`nox --install-only -s tests`. Have them install the project with `-e`.",
}
"""How to run the tools that make environments of their own, where `init` cannot work it out."""


def hooks_install(command: str) -> str | None:
    """For the workflow's install step, where a hook that cannot be fetched stops no test."""
    if _program(command) != "pre-commit":
        return None
    return re.sub(r"(.*\bpre-commit) run\b.*", r"\1 install-hooks", command)


def setup_for(command: str) -> str | None:
    """For `setup`, which shares the checks' caches and runs again when a manifest changes."""
    if _program(command) == "tox":
        return f"{command.partition(' -- ')[0]} --notest"
    launch = UV_LAUNCH.search(command)
    return f"{launch[0]} --version" if launch and FETCHES.search(launch[0]) else None


def as_check(tree: Tree, folder: str, command: str) -> str:
    """The same check, where there is no network and a result must not come from a cache."""
    own, dashes, passed_on = command.partition(" -- ")
    if _program(command) == "turbo" and "--force" not in command:
        own += " --force"
    elif _program(command) == "tox":
        own = fit_for_checks(tree, folder, own)
    return own + dashes + passed_on


def _program(command: str) -> str:
    return next(iter(program_words(command.rpartition(" && ")[2])), "")
