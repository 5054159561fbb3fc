"""Reads `/gpte` comments as people type them."""

import re
import unicodedata
from dataclasses import dataclass, field
from difflib import get_close_matches

from bot.text.inbound import outside_code, visible

WITH_TEXT = ("ask", "clarify", "plan")
ALONE = ("fix", "continue", "review", "undo", "help")
OPTIONS = ("budget", "model", "lite")
HELP = """\
| Comment | What it does |
|---|---|
| `/gpte INSTRUCTION` | Makes the change, tests it and commits it |
| `/gpte fix` | Repairs what is red |
| `/gpte ask QUESTION` | Answers, and changes nothing |
| `/gpte clarify` | Asks its questions before it starts |
| `/gpte plan` | Writes a plan that you can edit |
| `/gpte continue` | Works through the plan, or carries on where it stopped |
| `/gpte review` | Reviews the pull request |
| `/gpte undo` | Reverts its last commit |
| `/gpte help` | Shows this list |

Options go first or last on the line: `--budget 0.50` (never above the configured budget), \
`--model NAME`, `--lite`."""

START = re.compile(r"\s*/gpte(?:[:,]|(?=\s)|$)", re.IGNORECASE)
DASHES = "(?:--|[\u2013\u2014]-?)"  # Phones turn two hyphens into a long dash.
LEADING = re.compile(rf"\s*{DASHES}(?:(lite)|(budget|model)[= \t]+(\S+))(?=\s|$)", re.IGNORECASE)
# After an instruction, the value must look the part, or the instruction would lose its last words.
TRAILING = re.compile(
    rf"[ \t]{DASHES}(?:(lite)|(budget(?=[= ]+\$?\.?\d)|model(?=[= ]+\S*[/\d]))[= ]+(\S+))[ \t]*$",
    re.IGNORECASE,
)
BUDGET = re.compile(rf"(?<!\S){DASHES}budget[:= \t]+(\S+)", re.IGNORECASE)
LAST_WORDS = re.compile(rf"(?<!\S){DASHES}(?:budget|model)[:= \t]+(\S+)\s*$", re.IGNORECASE)
NO_VALUES = ("flag", "option", "argument", "parameter")
"""Neither an amount nor a model, so "drop the --model flag" has no option."""


@dataclass(frozen=True)
class Command:
    verb: str = "edit"
    text: str = ""
    options: dict[str, str] = field(default_factory=dict)
    preamble: str = ""
    """What the comment says above the command."""
    unreadable: str = ""
    """What was meant as an option, but is none."""


def parse_command(comment: str) -> Command | None:
    if "/gpte" not in comment.lower():
        return None
    comment = visible(re.sub(r"\r\n?", "\n", comment))
    found = next(((n, m) for n, line in outside_code(comment) if (m := START.match(line))), None)
    if not found:
        return None
    number, start = found
    lines, options = comment.split("\n"), dict[str, str]()
    first = start.string[start.end() :]
    while option := TRAILING.search(first):
        first = first[: option.start()]
        _keep(option, options)
    text = _take_leading("\n".join([first, *lines[number + 1 :]]), options)

    word, rest = re.split(r"[\s:,]+", text + " ", maxsplit=1)
    verb, rest_options = word.lower().rstrip(".!"), dict(options)
    rest = _take_leading(rest, rest_options)
    preamble = "\n".join(lines[:number]).strip()
    if verb in WITH_TEXT or (verb in ALONE and not rest):
        return Command(verb, rest, rest_options, preamble, _unreadable(rest))
    return Command("edit", text, options, preamble, _unreadable(text, after=verb in ALONE))


def _unreadable(text: str, *, after: bool = False) -> str:
    """An option that is left in the text. `after` says that a verb begins it."""
    line = re.sub(r"`[^`]*`", "``", text.partition("\n")[0])
    lines = [one.strip() for _, one in outside_code(text)]
    for budget in [*BUDGET.finditer(line), *map(BUDGET.match, lines)]:
        if budget and _looks_like_money(budget[1]):
            return budget[0]
    for ending in [LAST_WORDS.search(line), *map(LAST_WORDS.match, lines)]:
        if ending and ending[1].lower().rstrip(".,!?") not in NO_VALUES:
            return ending[0].strip()
    if after:
        line = line.partition(" ")[2]
    first = re.match(rf"\s*({DASHES}([a-z]+)\S*)", line, re.IGNORECASE)
    if first and get_close_matches(first[2].lower(), OPTIONS, cutoff=0.8):
        return first[1]
    return ""


def _looks_like_money(word: str) -> bool:
    """It has a digit or a currency sign. A limit on money must never pass as text."""
    return any(unicodedata.category(character) in ("Nd", "Sc") for character in word)


def _take_leading(text: str, options: dict[str, str]) -> str:
    while option := LEADING.match(text):
        text = text[option.end() :]
        _keep(option, options)
    return text.strip()


def _keep(option: re.Match[str], options: dict[str, str]) -> None:
    options[(option[1] or option[2]).lower()] = option[3] or ""
