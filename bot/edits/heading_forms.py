"""How a writer may name a block after `@@`, as in `Invoice.total` or `total in Cart`."""

import re
from functools import lru_cache
from itertools import takewhile

from bot.edits.document import Document, is_prose_file
from bot.edits.headings import BARE_NAME, Heading, SettingHeading, setting
from bot.edits.sections import MAX_LINE
from bot.edits.titles import WITH_SECTIONS, other_name, title

IDENTIFIER = re.compile(r"[A-Za-z0-9][_A-Z]\w*[a-z]|[a-z]_|\(\)")
"""Marks of a name from code, which a word such as "imports" lacks."""

_SECTION_AMONG_WORDS = re.compile(r"(?:[A-Za-z]+ ){0,3}(\[\[?[^\[\]]+\]\]?) ?(.*)")
_WRAPPED = re.compile(
    r"(?:(?:#|//) )?(?:(?P<place>[Ii]n|[Ii]nside|[Ww]ithin) (?:the )?)?(?P<name>.+?)"
    r"(?(place)(?: function| method| class)?)"  # Without "in", "new method" is a remark.
)
_CLASS_FIRST = re.compile(r"(?:class )?(?P<owner>\w+)(?:[:,]| >) (?P<member>.+)")
_CLASS_LAST = re.compile(
    r"(?P<member>.+?) (?:(?:# |// |\()(?:in )?|in |of )(?:class )?(?P<owner>\w+)\)?"
)
_SORTS = {"class", "function", "method", "struct", "interface", "target", "job", "service"}
_FILLERS = {"in", "inside", "within", "the", *_SORTS}
_TRAIT_FOR_TYPE = re.compile(r"<(\w+) as (\w+)>.*")


@lru_cache(maxsize=2)  # Placing one hunk asks several times.
def headings_of(document: Document, texts: tuple[str, ...]) -> list[Heading]:
    """A heading such as `Invoice.total` stands for two, unless one line has both names."""
    found = []
    apart = (part for text in texts for part in _class_apart(document, text))
    for written in (part for text in apart for part in _section_apart(text, document.path)):
        text = written if document.key(written) in document.loose else _plain(document, written)
        heading = Heading(document, text)
        if not heading.binds and setting(heading.text, document.path):
            heading = SettingHeading(document, text)
        if heading.rows or not BARE_NAME.fullmatch(text):
            found += _leading_names(heading) or [heading]
            continue
        if text in document.path:
            continue
        parts = [Heading(document, name) for name in re.findall(r"[\w-]+", text)[:5]]
        if any(part.rows for part in parts) or _is_unknown_name(document, text):
            for part in parts:
                part.title = part.text
            found += parts
    return found


def _leading_names(remark: Heading) -> list[Heading]:
    """The blocks whose names a remark starts with, as in `Cart class` or `get_total: round it`."""
    document = remark.document
    if remark.binds or is_prose_file(document.path):
        return []
    own_file = rf"\S*{re.escape(document.path.rpartition('/')[2])}\b"
    written = re.findall(r"\w+(?:-\w+)*", re.sub(own_file, "", remark.text[:MAX_LINE]))
    words = [word for word in written if word.lower() not in _FILLERS]
    named = list(takewhile(_is_defined, (Heading(document, word) for word in words[:3])))
    if not named or not all(map(named[0].follows, remark.rows)):
        return []
    # A plain word may be a name by chance, as in "update the imports" or "new method".
    has_sort = len(words) < len(written) and not _SORTS.isdisjoint(written)
    is_all = len(named) == len(words) and words[0] != "new" and (has_sort or len(words) > 1)
    return named if is_all or IDENTIFIER.search(words[0]) else []


def _is_defined(name: Heading) -> bool:
    keys, path = name.document.keys, name.document.path
    if any(keys[row].startswith(f"{name.text}: ") for row in name.rows):
        return name.binds  # A Makefile's target has no title.
    titles = (title(keys[row], path) or other_name(keys[row], path) for row in name.rows)
    return any(found and found.rpartition(".")[2] == name.text for found in titles)


def _class_apart(document: Document, text: str) -> list[str]:
    """`total in Cart` and `Cart: total` name a class and its member, if the file has both."""
    key = document.key(text)[:MAX_LINE].replace("`", "")
    for form in () if key in document.loose else (_CLASS_FIRST, _CLASS_LAST):
        if found := form.fullmatch(key):
            owners = Heading(document, found["owner"]).rows
            is_class = any("class" in document.keys[row].split()[:3] for row in owners)
            if is_class and Heading(document, _plain(document, found["member"])).rows:
                return [found["owner"], found["member"]]
    return [text]


def _section_apart(text: str, path: str) -> list[str]:
    """`in [tool.ruff]` names a section, and `[[bin]] name = "two"` a section and a setting."""
    found = _SECTION_AMONG_WORDS.fullmatch(text[:MAX_LINE])
    if not found or not path.endswith(WITH_SECTIONS):
        return [text]
    return [found[1], found[2]] if setting(found[2], path) else [found[1]]


def _plain(document: Document, text: str) -> str:
    """Without what a writer puts around a name: "in", backticks, a comment's mark or arguments."""
    heading = Heading(document, text)
    if not (heading.rows or heading.binds):
        wrapped = _WRAPPED.fullmatch(text[:MAX_LINE].replace("`", ""))
        text = re.sub(r"^([\w.:]+)\(.*\)$", r"\1()", wrapped["name"]) if wrapped else text
    return _dotted(text)


def _dotted(text: str) -> str:
    """`jobs > lint`, `jobs: lint:` and `(*Writer).Close` as names with dots. Other text stays."""
    if found := _TRAIT_FOR_TYPE.fullmatch(text):
        return f"impl {found[2]} for {found[1]}"
    if re.fullmatch(r"[\w-]+(?: > [\w-]+)+|(?:[\w-]+: )+[\w-]+:|\(\*?\w+\)\.\w+", text):
        return ".".join(re.findall(r"[\w-]+", text))
    return text


def _is_unknown_name(document: Document, text: str) -> bool:
    name = text.removesuffix("()")
    using = (key for key in document.positions if name in key)
    word = re.compile(rf"\b{re.escape(name)}\b")
    return bool(IDENTIFIER.search(text)) and not any(map(word.search, using))
