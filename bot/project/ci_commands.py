"""Says what a command in a project's CI is for, by the program that it runs."""

import re
import shlex
from collections.abc import Iterator
from typing import Literal

Purpose = Literal["install", "build", "format", "lint", "test", "unknown"]

LAUNCHERS = (
    "sudo", "env", "uv run", "uvx", "uv tool run", "poetry run", "python -m", "python", "npx",
    "pnpm exec", "bundle exec",
)  # fmt: skip
FLAGS_WITH_A_VALUE = {
    "--extra", "--group", "--python", "-p", "--package", "--project", "--directory", "--env-file",
    "--filter", "-F", "--prefix", "-C", "--dir", "--cwd", "--workspace", "--with", "--from",
}  # fmt: skip
PROGRAMS: dict[Purpose, str] = {
    "install": "apt, apt-get, bundle install, cargo fetch, cargo install, composer install, "
    "corepack, go install, go mod download, npm ci, npm i, npm install, pip install, pip3 install, "
    "pipx install, playwright install, pnpm i, pnpm install, poetry config, poetry install, "
    "rustup, uv pip install, uv pip sync, uv python, uv sync, uv tool install, uv venv, venv, "
    "yarn install",
    "test": "cargo nextest, cargo test, coverage run, go test, jest, manage.py test, mocha, "
    "npm t, phpunit, pytest, rspec, unittest, vitest",
    "lint": "biome, cargo check, cargo clippy, eslint, flake8, go vet, golangci-lint, "
    "manage.py check, mypy, pylint, rubocop, ruff check, staticcheck, tsc, ty check",
    "format": "black, cargo fmt, isort, prettier, ruff format",
    "build": "cargo build, go build",
}
SCRIPT_RUNNERS = ("npm", "pnpm", "yarn", "bun", "make", "just")
SCRIPTS: dict[Purpose, str] = {
    "test": r"tests?([:_-](unit|ci|cov|coverage))?",
    "lint": r"lint([:_-](?!fix).*)?|type-?check|types|check([:_-].*)?|(format|fmt)[:_-]check",
    "format": r"format|fmt",
    "build": r"build",
    "install": r"install|deps",
}
TOX_ENVIRONMENTS: dict[Purpose, str] = {
    "test": r"(py[\d.]*|tests?|unit)(-(?!lint|mypy|typ|docs|flake8|style)[\w.]+)*",
    "lint": r"lint(ers|ing)?|style|flake8|pep8|ruff|mypy|pyright|typing|types?|type-?check",
}
CHECK_ONLY = re.compile(r"( --)? (--(check|check-only|diff|list-different)\b(?!-)|-c(?!\S))")
NO_REAL_CHECK = re.compile(
    r" --(version|help|collect-only|co|list(Tests)?|no-run|codspeed|benchmark-only"
    r"|notest|dry(-run)?(=\w+)?"
    r"|snapshot-update|update-?[sS]napshots?)( |$)|\b(jest|vitest|test)\b.* -u( |$)| -bench[ =]"
)
"""Flags with which a tool only lists, compiles or times the tests, or rewrites what they expect."""
INSTALLS_OWN_PROGRAM = re.compile(r"\bgo install(( -\S+)*\)?$|.* \.)|\bcargo install.* --path\b")
"""It compiles the project's source, so each change needs it again."""
SHELL_BLOCK = re.compile(
    r"(?m)(^|;)\s*(if|for|while|case|until|function|pushd|set \+e|exit)\b|<<|\(\) *\{|\{\s*$"
)
GUARDED_INSTALL = re.compile(
    r"\bif \[ -[fe] [\w./-]+ \]; then (?:python3? -m )?pip3? install [\w./= -]+; fi\b"
)
"""As in GitHub's starter workflow for Python. It is one command, and keeps its condition."""
GOFMT_CHECK = re.compile(
    r"""if \[\[? -n "\$\((gofmt (?:-s )?-l[\w ./-]*)\)" \]\]?[;\s]+then\s+"""
    r"""(?:(?:echo|gofmt)\b[^;\n]*[;\n]\s*)*exit 1[;\s]+fi"""
)
"""gofmt exits with 0 whatever it finds, so CI tests its output."""
GOFMT_LISTS = re.compile(r"gofmt (-s )?-l")
SHELL_TOKEN = re.compile(
    rf"{GUARDED_INSTALL.pattern}|"
    r"""\$\{\{.*?\}\}|\\.|'[^']*'|"(?:\\.|[^"\\])*"|`[^`]*`|(?<!\S)#[^\n]*|&&|[<>]&|&>|.""",
    re.DOTALL,
)


def simple_commands(script: str) -> Iterator[str]:
    """A step's commands one by one. A script with blocks stays whole, and has no known purpose."""
    script = GOFMT_CHECK.sub(r'test -z "$(\1)"', script)
    if SHELL_BLOCK.search(GUARDED_INSTALL.sub("", script)):
        yield script.strip()
        return
    for line in _split(re.sub(r"\s*\\\n\s*", " ", script), "\n", ";"):
        yield from [line] if "||" in line else _split(line, "&&")


def is_simple(command: str) -> bool:
    """Whether it is one program, whose failure no pipe or `||` can hide."""
    return "\n" not in command and _split(command, "|", "&", "&&", ";") == [command]


def _split(script: str, *separators: str) -> list[str]:
    """At those outside quotes and brackets, and without comments."""
    parts, depth = [""], 0
    for token in SHELL_TOKEN.findall(script):
        depth += (token == "(") - (token == ")")
        if token in separators and not depth:
            parts.append("")
        elif not re.match(r"#.", token):
            parts[-1] += token
    return [part.strip() for part in parts if part.strip() not in ("", "#")]


def purpose_of(command: str) -> Purpose:
    purpose = _programs_purpose(command)
    if purpose in ("test", "lint") and NO_REAL_CHECK.search(command):
        return "unknown"
    if purpose == "install" and INSTALLS_OWN_PROGRAM.search(command):
        return "build"
    mends = {"--fix", "--write"} & set(command.split())
    return "format" if purpose == "lint" and mends else purpose


def _programs_purpose(command: str) -> Purpose:
    if GUARDED_INSTALL.fullmatch(command):
        return "install"
    if not is_simple(command):
        return "unknown"
    words = program_words(command)
    if GOFMT_LISTS.search(command) or words[:2] == ["manage.py", "makemigrations"]:
        return "lint" if "gofmt" in command or "--check" in command else "unknown"
    if words[:1] == ["node"] and "--test" in command.split():
        return "test"
    if words[:1] in (["pnpm"], ["yarn"]) and words[1:2] in (["jest"], ["mocha"], ["vitest"]):
        return "test"  # They run a package's program where no script has its name.
    if words == ["yarn"]:
        return "install"
    if words[:1] == ["tox"]:
        listed = ",".join(re.findall(r" -e[ =]?([^ ]+)", command.partition(" -- ")[0]))
        return _purpose_of_all(listed.replace('"', "").split(","), TOX_ENVIRONMENTS)
    if words[:1] == ["turbo"]:
        tasks = program_words(command.partition(" -- ")[0])[1:]
        return _purpose_of_all([task for task in tasks if task != "run"], SCRIPTS)
    if words[:2] == ["pre-commit", "run"]:  # By default it checks only what is staged.
        return "lint" if {"-a", "--all-files"} & set(command.split()) else "unknown"
    for purpose, programs in PROGRAMS.items():
        if any(_starts(words, program) for program in programs.split(", ")):
            return "lint" if purpose == "format" and CHECK_ONLY.search(command) else purpose
    if len(words) > 1 and words[0] in SCRIPT_RUNNERS:
        script = words[2] if words[1] == "run" and len(words) > 2 else words[1]
        for purpose, pattern in SCRIPTS.items():
            if re.fullmatch(pattern, script):
                return purpose
    return "unknown"


def _purpose_of_all(names: list[str], patterns: dict[Purpose, str]) -> Purpose:
    """Of one command that runs these tasks, each of which must be a known check."""
    checks = [purpose for purpose in patterns if purpose in ("test", "lint", "build")]
    found = [next((p for p in checks if re.fullmatch(patterns[p], name)), None) for name in names]
    return "unknown" if None in found else next((p for p in checks if p in found), "unknown")


def formatter_for(command: str) -> str | None:
    """The command that mends what this check of formatting finds."""
    if GOFMT_LISTS.search(command):
        return "gofmt -s -w ." if " -s " in command else "gofmt -w ."
    words = program_words(command)
    if not any(_starts(words, program) for program in PROGRAMS["format"].split(", ")):
        return None
    return CHECK_ONLY.sub(" --write" if words[0] == "prettier" else "", command)


def program_words(command: str) -> list[str]:
    """The program and its arguments, without flags, variables and whatever launches it."""
    try:
        given = shlex.split(command, comments=True)
    except ValueError:
        return []
    words: list[str] = []
    for previous, word in zip(["", *given], given, strict=False):
        is_flag = word.startswith("-") and word != "-m"
        if not (is_flag or previous in FLAGS_WITH_A_VALUE or re.match(r"\w+=", word)):
            words.append(re.sub(r"^(\S*/\.?bin/|\./)|(?<=python)[\d.]+$", "", word))
    for launcher in LAUNCHERS:
        if _starts(words, launcher):
            del words[: len(launcher.split())]
    return words[1:] if words[:2] in (["pnpm", "turbo"], ["yarn", "turbo"]) else words


def _starts(words: list[str], program: str) -> bool:
    return words[: len(program.split())] == program.split()
