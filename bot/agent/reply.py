"""Reads a model's reply once, by the markers that the prompts ask for. Nothing is guessed.

A marker is matched whole, but in any case and with any Markdown emphasis.
"""

import re
from dataclasses import dataclass

from bot import edits
from bot.agent.prompts import join
from bot.context import Lookup, parse_lookup_block
from bot.edits.think_tags import without_thinking
from bot.models.protocol import Reply
from bot.run import CommandKind
from bot.text.checklist import steps
from bot.text.markdown import fenced_lines
from bot.tree import Tree

QUESTIONS = "questions"
ENVIRONMENT = "environment"
APPROVAL = "no objections"
ALL_CLEAR = "nothing to clarify"
WITHDRAWAL = "The rejected hunks are not needed."

TITLE = re.compile(r"(?:#+|Title:) +(.+)\n*")
ITEM = re.compile(r"( *)(?:[-*+\u2022]|\d+[.)]) +")
COMMAND = re.compile(r"(?im)^[-* ]*(setup|test)(?: command)?[*:]+ +`([^`\n]+)`[ .]*$\n?")
MENDS = re.compile(r"(?im)^[-* ]*mends[*:]+ +(`.+`)[ .]*$\n?")
MENDS_LABEL = re.compile(r"(?:^[-*# ]*(?i:mends)|\bMends)(?:[*:]+| :) *|^#+ *(?i:mends) *$")
NO_CLAIM = re.compile(r"(?i)[\W_]*(?:$|(?:none|nothing|n/a|no (?:\w+ ){0,2}tests?)(?![^\W_]))")
QUOTED_NAME = re.compile(r"`([^`]+)`")
LIKE_CODE = re.compile(r"::|_|\[|[a-z][A-Z]")
ANSWER = re.compile(r"(?im)^[-* ]*thread #?(\d{1,18})[*:]+ +(.+)$\n?")
UNDONE = re.compile(
    r"(?im)^(?:[-*_#>]|\d+\.| )*left undone[*_]*(?::|$)"
    r"(?![-*_(\s]*(?:none|nothing|n/a)[*_). ]*$)"  # A model may fill in every line of the form.
)
SCRIPT_TAG = re.compile(r"bash|sh|shell|run[-_]\w+")
MEANS_RUN = re.compile(r"(?i)(?:\w+[ :]+)?run(?:[-_ :]+(?:both|keep))?")
QUESTION_MARKS = ("?", "\uff1f", "\u061f")


@dataclass(frozen=True)
class Script:
    """A `run` block."""

    kind: CommandKind
    text: str


@dataclass(frozen=True)
class Response:
    text: str
    """All that the model wrote."""
    cut_off: bool
    edits: edits.ParsedReply
    lookups: tuple[Lookup, ...]
    scripts: tuple[Script, ...]
    title: str
    summary: str
    """The prose without the title."""
    asks: bool
    """It has the heading `# Questions`."""
    blames_environment: bool
    """Its title is `# Environment`."""
    approves: bool
    all_clear: bool
    withdraws: bool
    """It gives up the rejected hunks of earlier replies."""
    preamble: str
    """The prose above the first item, without headings. It may be a review's main finding."""
    items: tuple[str, ...]
    commands: dict[str, str]
    """A new project's `setup` and `test`."""
    mends: tuple[str, ...]
    """The failing tests that the change is meant to mend."""
    answers: dict[int, str]
    """To review threads, by their ids."""

    @property
    def has_edits(self) -> bool:
        return bool(self.edits.hunks or self.edits.exceeds)

    @property
    def wants_more(self) -> bool:
        """Otherwise it is final."""
        return bool(self.lookups or self.scripts)

    @property
    def has_code(self) -> bool:
        return any(block.language not in edits.REQUESTS for block in self.edits.blocks)

    @property
    def ends_with_script(self) -> bool:
        """In a block that is not run, as its tag is `bash` or the like."""
        last = self.edits.blocks[-1].language if self.edits.blocks else ""
        return bool(SCRIPT_TAG.fullmatch(last)) and self.summary.endswith("```")

    @property
    def mistagged(self) -> tuple[str, ...]:
        """The tags that ask for a run in a form that is not run, such as `bash run both`."""
        tags = (block.info for block in self.edits.blocks if block.language != "run")
        return tuple(dict.fromkeys(tag for tag in tags if MEANS_RUN.fullmatch(tag)))

    def block(self, language: str) -> str | None:
        """The text of the last whole block with this tag."""
        found = [b.body for b in self.edits.blocks if b.language == language and b.closed]
        return found[-1].strip() if found else None

    @property
    def only_asks(self) -> bool:
        """Its title is `# Questions`, so it describes no change."""
        return _plain(self.title) == QUESTIONS

    @property
    def has_checklist(self) -> bool:
        """Under the title `# Questions`, checkboxes are choices for a person."""
        return bool(steps(self.text)) and not self.only_asks

    @property
    def summary_without_commands(self) -> str:
        return COMMAND.sub("", self.summary).strip()

    @property
    def objections(self) -> tuple[str, ...]:
        """A review that neither approves nor lists anything is one objection, never an approval."""
        if self.approves:
            return ()
        if not self.items:
            return (self.text,)
        return (join(self.preamble, self.items[0]), *self.items[1:])

    def unclear_as(self, prompt: str) -> bool:
        """Whether it lacks every form that the prompt of this name allows."""
        match prompt:
            case "edit":
                lines = self.summary.split("\n")
                may_ask = any(_plain(line).endswith(QUESTION_MARKS) for line in lines)
                return (self.has_code or may_ask) and not (self.has_edits or self.asks)
            case "review":
                contradicts = APPROVAL in map(_plain, self.summary.split("\n"))
                return not self.approves and (contradicts or not self.items)
            case "clarify":
                return ALL_CLEAR in self.summary.lower() and not self.all_clear
            case "plan":
                return not (self.has_checklist or self.asks)
        return False


def read_reply(
    reply: Reply, tree: Tree, *, threads: bool = False, may_edit: bool = True
) -> Response:
    """The tree's files settle which words are file names.

    Unless review `threads` wait for answers, a line such as `Thread 1: takes the lock` is prose.
    So is all that looks like an edit or its label, unless the model `may_edit`.
    """
    cut_off = reply.stop != "done"
    parsed = edits.parse(reply.text, tree, cut_off=cut_off)
    prose = parsed.prose if may_edit or not parsed.hunks else without_thinking(reply.text)
    prose = MENDS.sub("", prose)
    prose = ANSWER.sub("", prose) if threads else prose
    said = prose.split("\n")
    kept = [line for line in said if _plain(line) != _plain(WITHDRAWAL)]
    prose = "\n".join(kept).strip()
    lines = prose.split("\n")
    whole = [block for block in parsed.blocks if block.closed or not cut_off]
    title, summary = _titled(prose)
    preamble, items = _items(prose)
    verdict = _verdict(lines, items)
    return Response(
        text=reply.text.strip(),
        cut_off=cut_off,
        edits=parsed,
        lookups=_lookups(parsed, whole),
        scripts=tuple(_script(block) for block in whole if block.language == "run"),
        title=title,
        summary=summary,
        asks=any(line.startswith("#") and _plain(line) == QUESTIONS for line in lines),
        blames_environment=_plain(title) == ENVIRONMENT,
        approves=verdict == APPROVAL,
        all_clear=verdict == ALL_CLEAR,
        withdraws=kept != said,
        preamble=preamble,
        items=items,
        commands={name.lower(): command for name, command in COMMAND.findall(prose)},
        mends=_mends(parsed.prose),
        answers={int(thread): text.strip() for thread, text in ANSWER.findall(parsed.prose)},
    )


def leaves_undone(prose: str) -> bool:
    """Whether it says that part of the request is not done."""
    return bool(UNDONE.search(prose))


def _titled(prose: str) -> tuple[str, str]:
    """The title, and the rest. Below a remark or a section, it is the one top-level heading."""
    heading = TITLE.match(prose)
    first = (heading[1].strip(), prose[heading.end() :]) if heading else ("", prose)
    if heading and (not prose.startswith("##") or _plain(heading[1]) in (QUESTIONS, ENVIRONMENT)):
        return first
    lines, code = prose.split("\n"), fenced_lines(prose)
    found = [n for n, line in enumerate(lines) if line.startswith("# ") and n not in code]
    # A marker down there heads only a section.
    if len(found) != 1 or _plain(lines[found[0]]) in (QUESTIONS, ENVIRONMENT):
        return first
    above, title, below = lines[: found[0]], lines[found[0]], lines[found[0] + 1 :]
    return title[2:].strip(), join("\n".join(above).strip(), "\n".join(below).strip())


def _mends(prose: str) -> tuple[str, ...]:
    """The tests named after `Mends:`. If that line is left open, those below it too."""
    claims: list[str] = []
    in_list = in_paragraph = is_open = False
    for line in prose.split("\n"):
        if not line.strip():
            in_paragraph = is_open
            continue
        if label := MENDS_LABEL.search(line):
            claim = line[label.end() :].strip()
            in_list = in_paragraph = is_open = not claim or claim.endswith(",")
            claims.append(claim)
            continue
        if in_list and (bullet := ITEM.match(line)):
            claims.append(line[bullet.end() :].strip())
            in_paragraph = False
        elif not in_paragraph:
            in_list = False
        elif not line.lstrip().startswith("```"):
            claims.append(line.strip())
        is_open = False
    return tuple(name for claim in claims for name in _names_in(claim.lstrip("*")))


def _names_in(claim: str) -> list[str]:
    """A name too many holds the change to more. One too few would excuse a failure.

    So a claim of no known form is kept whole, for the titles of the real tests to be found in it.
    """
    quoted = QUOTED_NAME.findall(claim)
    if claim.startswith("`"):
        return quoted
    if NO_CLAIM.match(claim):
        return []
    if not LIKE_CODE.search(claim.partition(" ")[0]):
        return [*quoted, claim]
    items = [item.split() for item in re.split("[,;]", claim)]
    bare = [word for item in items for word in item if len(item) == 1 or LIKE_CODE.search(word)]
    return [*bare, *quoted]


def _lookups(parsed: edits.ParsedReply, blocks: list[edits.FencedBlock]) -> tuple[Lookup, ...]:
    bodies = [block.body for block in blocks if block.language == "lookup"]
    if not bodies and not parsed.hunks and _is_bare_lookup(parsed.prose):
        return tuple(parse_lookup_block(parsed.prose))
    text = "\n".join(bodies)
    # A block with no known verb is still a request, and the work must not end on it.
    as_searches = "\n".join(f"search {line}" for line in text.split("\n"))
    return tuple(parse_lookup_block(text) or parse_lookup_block(as_searches))


def _items(prose: str) -> tuple[str, tuple[str, ...]]:
    """The preamble, and the items of its lists, each with the lines and the code below it."""
    code = fenced_lines(prose) if "```" in prose else set()
    preamble: list[str] = []
    items: list[str] = []
    indent = margin = 0
    lines = prose.split("\n")
    for number, line in enumerate(lines):
        if number in code:
            is_first = number - 1 not in code
            margin = len(line) - len(line.lstrip(" ")) if is_first else margin
            line = line[:margin].lstrip(" ") + line[margin:]
            # An item's first paragraph is posted as one line, so code must start another.
            if is_first and number and lines[number - 1].strip():
                line = f"\n{line}"
        bullet = None if number in code else ITEM.match(line)
        if bullet and (not items or len(bullet[1]) <= indent):
            items.append(line[bullet.end() :])
            indent = len(bullet[1])
        elif items:
            items[-1] += f"\n{line}"
        elif number in code or not line.startswith("#"):
            preamble.append(line)
    return "\n".join(preamble).strip(), tuple(item.strip() for item in items)


def _verdict(lines: list[str], items: tuple[str, ...]) -> str:
    """The words that may be a closing marker. Those of one item or section of several are not."""
    sections = sum(line.startswith(("#", "**")) for line in lines[:-1])
    if len(items) > 1 or sections > 1:
        return ""
    return _plain(items[0] if items else lines[-1])


def _script(block: edits.FencedBlock) -> Script:
    words = block.info.lower().replace(":", " ").split()
    kinds: tuple[CommandKind, ...] = ("keep", "both")
    return Script(next((kind for kind in kinds if kind in words), "plain"), block.body)


def _is_bare_lookup(prose: str) -> bool:
    """Small models leave out the block's tag or its fences. Then there may be nothing else."""
    framing = ("", "lookup", "<lookup>", "</lookup>")
    lines = [line for line in prose.split("\n") if line.strip("` ") not in framing]
    return all(line.startswith(("read ", "search ")) for line in lines)


def _plain(line: str) -> str:
    return line.strip("#*_`.: ").lower()
