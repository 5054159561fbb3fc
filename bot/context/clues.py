"""The clues in a request."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from bot.context.mentions import Mention, PathIndex, mentions
from bot.context.words import Vocabulary, split, weigh
from bot.project.file_kinds import FileKind, kind_of
from bot.text.markdown import fenced_lines

LONGEST = 60_000
"""Characters of a request that are searched for. A longer one is mostly a log."""

_COMMENT = re.compile(r"<!--(?:(?!<!--).)*?-->", re.DOTALL)
_CODE_WORD = re.compile(
    r"""`(\w+)`                             # In backticks.
    | \.(\w+)                               # An attribute.
    | \b(\w+)(?=\(|\.\w)                    # Called, or with an attribute.
    | \b(?=\w*?(?:_|[a-z][A-Z]))(\w+)       # In snake_case or camelCase.
    | (?<=[a-z,]\ )([A-Z]\w+)               # With a capital in the middle of a sentence.
    """,
    re.ASCII | re.VERBOSE,
)
_FRAME_START = re.compile(r"""\s*(File ["']?|at .*|--> )|\s*/?""")
_DOTTED = re.compile(r"\b\w++(?:(?:\.|::)\w++)+", re.ASCII)
_TOPICS: dict[FileKind, str] = {
    # "Document" counts as a verb. As a noun, it is most often what the program works on.
    "docs": r"do[ck]s?|do[ck]umenta\w+|(^|(?<=: )|please |should )document|readme|changelog|guide"
    r"|tutorial|typos?|文档|ドキュメント|문서|документаци\w+",
    "test": r"(add|write|more|missing|flaky|failing|fix|unit)( \w+)? tests?|coverage|测试|テスト",
    "config": r"ci|workflows?|docker\w*|dependenc\w+|bump|upgrade|pin|[ck]onfig\w*|ya?ml|toml",
    "data": r"translations?|locale|fixtures?|notebook|svg|csv",
}


@dataclass(frozen=True)
class Clues:
    body: dict[str, float]
    prose: dict[str, float]
    """The terms of the person's own sentences, without pasted code and logs."""
    title: dict[str, float]
    vocabulary: Vocabulary
    names: frozenset[str]
    """Words that are written like code."""
    title_words: frozenset[str]
    phrases: frozenset[tuple[bytes, ...]]
    """Runs of words, to find a quoted message or line of code."""
    dotted: frozenset[str]
    mentions: tuple[Mention, ...]
    named: frozenset[str]
    """The files that the person names, which is more than a pasted log does."""
    topics: frozenset[FileKind]


def read_request(request: str, index: PathIndex) -> Clues:
    if len(request) > LONGEST:
        request = f"{request[: LONGEST * 3 // 4]}\n{request[-LONGEST // 4 :]}"
    text = _COMMENT.sub(" ", request).strip()  # An issue template's instructions.
    title = text.partition("\n")[0][:300]
    unpasted = _without_fenced_code(text)
    body = weigh(text)
    found = tuple(mentions(text, index))
    return Clues(
        body=body,
        prose=weigh("\n".join(filter(_is_sentence, unpasted.split("\n")))),
        title=weigh(title),
        vocabulary=Vocabulary(body),
        names=frozenset("".join(groups) for groups in _CODE_WORD.findall(text)),
        title_words=frozenset(re.findall(r"\w+", title, re.ASCII)),
        phrases=frozenset(phrases(text.encode(errors="replace"))),
        dotted=frozenset(_DOTTED.findall(text)),
        mentions=found,
        named=_named(unpasted, found),
        topics=frozenset(kind for kind in _TOPICS if _is_about(title, kind)),
    )


def phrases(data: bytes) -> Iterator[tuple[bytes, ...]]:
    words = split(data)
    return zip(words, words[1:], words[2:], words[3:], strict=False)


def _without_fenced_code(text: str) -> str:
    """Spaces take its place, so that offsets stay true."""
    fenced = fenced_lines(text)
    lines = text.split("\n")
    for index in fenced:
        lines[index] = " " * len(lines[index])
    return "\n".join(lines)


def _is_about(title: str, kind: FileKind) -> bool:
    return bool(re.search(rf"(?<![a-z])({_TOPICS[kind]})(?![a-z])", title.lower()))


def _is_sentence(line: str) -> bool:
    words = line.split()
    plain = sum(word.rstrip(",.").isalpha() for word in words)
    return plain >= max(3, len(words) / 2) or not line.isascii()


def _named(prose: str, found: tuple[Mention, ...]) -> frozenset[str]:
    named = []
    for mention in found:
        start = prose.rfind("\n", 0, mention.offset) + 1
        lead = prose[start : mention.offset]
        in_traceback = start > 0 and mention.line and _FRAME_START.fullmatch(lead)
        pasted = prose[mention.offset] == " "
        certain = mention.exact and len(mention.paths) == 1 and not mention.installed
        # A bare `settings.py` means the person's own file, not its namesake among the fixtures.
        alike = kind_of(mention.written) == kind_of(mention.paths[0])
        if certain and alike and not pasted and not in_traceback:
            named.append(mention.paths[0])
    return frozenset(named)
