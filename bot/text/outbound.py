"""Makes a model's or a test's text inert wherever gpte posts or prints it.

GitHub's parser need not agree with this one about where code starts. What is taken for code here
is written out again in a form that has one reading, and every other backtick is escaped.
"""

import re
from collections.abc import Iterator

from bot.text.invisible import printable
from bot.text.markdown import code_blocks

GAP = "\u200b"
"""A zero-width space: it ends a mention or a marker, and the text looks the same."""

_REFERENCE = (
    r"#\d|gh-\d|[\w.-]{1,100}/[\w.-]{1,100}#\d|\[[^\[\]]{0,200}\]\("
    r"|(?:https?://)?[\w.:-]{1,100}/[\w.-]{1,100}/[\w.-]{1,100}/(?:issues|pull)/\d"
)
_SCOPE = r"\(#\d+\)!?:"
"""As in `fix(#12): …`. GitHub's closing syntax has a space or a colon before the reference."""
_CLOSING = re.compile(
    rf"(?i)(?<![a-z0-9])(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?)(?!{_SCOPE})"
    rf"(?=[\W_]+?(?:{_REFERENCE}))"
)
_MENTION = re.compile(r"(?<![A-Za-z0-9])@(?=[^\s\u200b])")
_SPAN = re.compile(r"\\.|(?<!`)(?P<ticks>`{1,8}+)(?!`).+?(?<!`)(?P=ticks)(?!`)")
_MARKUP = re.compile(
    r"\\[\\`<]|`|<(?![ =])|&(?=#?\w+;)|(?<=!)\[|\[(?=[!^])|(?<=\]):|~(?=~~)"
    r"|(?<=\])\((?![^\s`()<>\\]*\))"
)
_ENTITIES = {
    "`": "&grave;", "<": "&lt;", "&": "&amp;", "[": "&lsqb;", ":": "&colon;", "(": "&lpar;",
    "~": "&#x7e;",
}  # fmt: skip
_TABLE_RULE = re.compile(r"(?=.*-)(?=.*[|:])[\s>|:-]+")
_LEAD = re.compile(r"(?>(?:[\s>]|[-*+] |\d{1,9}[.)] )*)")
_CLAIM = (
    r"(?:(?:all )?(?:\d+ )?(?:tests|checks) pass(?!\w* to )|cost\W{0,3}[:$]|look at:|measured on)"
)
_RENDERED = ("mermaid", "math", "geojson", "topojson", "stl", "suggestion")


def prose(text: str) -> str:
    """Markdown that reads as it was written, and can do nothing but be read."""
    text = printable(text)
    lines = text.split("\n")
    pieces: list[str] = []
    done = 0
    for span, found in code_blocks(text).items():
        pieces += _paragraphs_and_tables(lines[done : span.start])
        language = found.info.strip().partition(" ")[0]
        pieces.append(block(found.content.rstrip("\n"), language))
        done = span.stop
    pieces += _paragraphs_and_tables(lines[done:])
    return "\n\n".join(filter(None, pieces))


def phrase(text: str) -> str:
    """Like `prose`, for text that stays inside one line of gpte's own."""
    return _inline(" ".join(printable(text).split()))


def code(text: str) -> str:
    """A code span, which may stand in a table's cell."""
    text = _unmarked(printable(text).replace("\n", " ")).strip() or " "
    text = text.replace("\\|", f"\\{GAP}|").replace("|", "\\|")
    text = re.sub("`{16}(?=`)", rf"\g<0>{GAP}", text)  # GitHub gives up on very long delimiters.
    ticks = "`" * (_longest_run(text) + 1)
    return f"{ticks} {text} {ticks}" if "`" in text else f"`{text}`"


def block(text: str, language: str = "") -> str:
    """A fenced block. It must start a line."""
    text = _unmarked(printable(text)).removesuffix("\n")
    text = re.sub("`{64}(?=`)", rf"\g<0>{GAP}", text)
    fence = "`" * max(3, _longest_run(text) + 1)
    harmless = re.fullmatch(r"[\w+#-]{1,20}", language) and language.lower() not in _RENDERED
    return f"{fence}{language if harmless else ''}\n{text}\n{fence}"


def plain(text: str) -> str:
    """For titles and commit messages, where backticks protect nothing."""
    text = _MENTION.sub(f"@{GAP}", _unmarked(_unclosing(printable(text))))
    skip = r"(?i)\[((?:skip|no)[ _-](?:ci|actions)|(?:ci|actions)[ _-]skip)\]"
    trailer = r"(?im)^([ \t]*(?:[\w-]*-by|gpte-[\w-]*|skip-checks|on-behalf-of))[ \t]*:"
    text = re.sub(trailer, r"\1 -", re.sub(skip, r"(\1)", text))
    return re.sub(r"(?im)^([ \t]*)(?=/gpte)", rf"\1{GAP}", text)


def log(text: str) -> str:
    """For a terminal or a job's log: no escapes, and no workflow commands."""
    text = printable(text).replace("##[", "## [")
    return re.sub(r"(?m)^([^\S\n]*):(?=:)", r"\1: ", text)


def _longest_run(text: str) -> int:
    return max(map(len, re.findall("`+", text)), default=0)


def _unmarked(text: str) -> str:
    return re.sub(r"(?i)<!(?=--\s*+/?gpte)", f"<!{GAP}", text)


def _unclosing(text: str) -> str:
    def reword(keyword: re.Match[str]) -> str:
        word = "address" + {"s": "es", "d": "ed"}.get(keyword[0][-1].lower(), "")
        return word.capitalize() if keyword[0][0].isupper() else word

    return _CLOSING.sub(reword, text)


def _paragraphs_and_tables(lines: list[str]) -> Iterator[str]:
    """A table becomes code: it could pass for the evidence, and its cells cut through spans."""
    done, index = 0, 1
    while index < len(lines):
        if lines[index - 1].strip(" \t") and _TABLE_RULE.fullmatch(lines[index]):
            end = index + 1
            while end < len(lines) and "|" in lines[end]:
                end += 1
            yield _paragraphs("\n".join(lines[done : index - 1]))
            yield block("\n".join(lines[index - 1 : end]))
            done = index = end
        index += 1
    yield _paragraphs("\n".join(lines[done:]))


def _paragraphs(text: str) -> str:
    return "\n".join(map(_modest, _inline(text).split("\n"))).strip()


def _modest(line: str) -> str:
    """One line, unable to pass for a command or for gpte's own headline or cost."""
    rest = _LEAD.sub("", line, count=1)
    lead = line.removesuffix(rest)
    if re.fullmatch(r"(?:=+|-+)\s*", rest):
        return f"\n{line}"  # It would turn the line above into a headline.
    if rest.lower().startswith("/gpte"):
        return f"{lead}&sol;{rest[1:]}"
    if re.search(rf"(?i)^[\W_]*+{_CLAIM}|(?:\*\*|__)\W{{0,3}}{_CLAIM}", rest):
        # An open box claims nothing, and behind other words it would be no box.
        speaker = "" if lead.strip(" \t>") and rest.startswith("[ ] ") else "The model says: "
        return lead + speaker + re.sub(r"^#+ |\*\*|__", "", rest)
    if not lead.strip():
        rest = re.sub(r"^(?:\*\*([^*`]+)\*\*|__([^_`]+)__(?= |$))", r"*\1\2*", rest)
    return lead + re.sub(r"^##? ", "### ", rest)


def _inline(text: str) -> str:
    parts, position = [], 0
    for span in _SPAN.finditer(text):
        if span["ticks"]:
            before = _escaped(text[position : span.start()])
            last_word = re.split(r"[ \t\n]", before)[-1].lower()
            # A bare address runs on to the next space, and would swallow the opening backtick.
            gap = " " if "://" in last_word or "www." in last_word else ""
            parts += [before, gap, _unmarked(span[0])]
            position = span.end()
    return "".join(parts) + _escaped(text[position:])


def _escaped(text: str) -> str:
    text = _MARKUP.sub(lambda found: _ENTITIES.get(found[0][-1], found[0]), _unclosing(text))
    return _MENTION.sub(f"@{GAP}", text)
