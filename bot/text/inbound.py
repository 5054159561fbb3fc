"""Text from GitHub, reduced to what the person who started the run could see there."""

import html
import re
from collections.abc import Iterator

from bot.text.invisible import without_invisible
from bot.text.markdown import blocks, fenced_lines

_SPAN = r"(?<!`)(?P<ticks>`{1,16}+)(?!`)(?s:.*?)(?<!`)(?P=ticks)(?!`)"
_ATTRIBUTES = r"""(?>(?:\s+[\w:.-]++(?>(?:\s*=\s*(?:"[^"]*+"|'[^']*+'|[^\s"'=<>`]++))?))*)"""
_TITLE = r"""(?:"(?>(?:\\.|[^"\\])*)"|'(?>(?:\\.|[^'\\])*)'|\((?>(?:\\.|[^()\\])*)\))"""
_TARGET = rf"\(\s*+(?P<url><[^<>\n]*+>|(?>(?:[^\s()]|\([^\s()]*+\))*))(?:\s+{_TITLE})?\s*+\)"
_COMMENT = r"(?P<comment><!--|<\?|<!\[CDATA\[|<![A-Za-z])"
_ENTITY = r"(?P<entity>&#?\w{1,32};)"
_MARKDOWN = (
    rf"\\[!-/:-@\[-`{{-~]|{_SPAN}|{_COMMENT}|{_ENTITY}"
    rf"|(?P<tag></?(?P<name>[A-Za-z][A-Za-z0-9-]*+)(?P<attributes>{_ATTRIBUTES})\s*/?>)"
    r"|(?P<image>!\[(?>(?:\\.|[^\[\]\\]|\[[^\[\]]*+\])*))(?=\][(\[])"
    rf"|(?P<empty>(?<!!)\[\s*+)?\]{_TARGET}"
)
# In a block of HTML a browser does the reading: backticks mean nothing, and tags may be sloppy.
_HTML = (
    rf"{_COMMENT}|{_ENTITY}|(?P<tag></?(?P<name>[A-Za-z][^\s/<>]*+)"
    r"""(?P<attributes>(?>(?:=\s*+"[^"]*+"?|=\s*+'[^']*+'?|[^>])*))>?)"""
)
_COMMENT_ENDS = {"<!--": "-->", "<?": "?>", "<![CDATA[": "]]>"}
_ENCLOSURES = (
    ("<!--", "-->"),
    ("<pre>", "</pre>"),
    ("<pre ", "</pre>"),
    ("<blockquote", "</block"),
)
_UNSHOWN = ("script", "style", "template", "noscript", "iframe", "svg", "math", "rp", "video")
_HIDING = r"(?i)(?<![\w-])hidden\b|display\s*:\s*none|(?:opacity|font-size)\s*:\s*0(?![.\d])"


def outside_code(text: str) -> list[tuple[int, str]]:
    """The lines that are in no quote, code block or HTML comment, each with its index."""
    outside = []
    fenced = fenced_lines(text)
    awaited = ""
    for index, line in enumerate(text.split("\n")):
        spaced = line.expandtabs(4).lower()
        if awaited:
            if awaited in spaced:
                awaited = ""
        elif index not in fenced and not re.match(r"    | *>", spaced):
            bare = re.sub(_SPAN, "", spaced)
            for start, end in _ENCLOSURES:
                if bare.rfind(start) > bare.rfind(end):
                    awaited = end
            if not bare.lstrip().startswith("<!--"):
                outside.append((index, line))
    return outside


def visible(text: str) -> str:
    """Drops comments, hidden elements, attributes, titles, alt text and invisible characters."""
    text = re.sub("\r\n?", "\n", text)
    if re.search(r"[<\[&|]|```|~~~", text):
        text = _Reader(text).read()
    return without_invisible(text)


def _cut_into_blocks(text: str) -> Iterator[tuple[str, str]]:
    """The source, cut into (kind, lines). Where blocks start decides what is code."""
    lines = re.findall(r".*\n|.+", text)
    position = columns = 0
    for token in blocks(text, html=True):
        if token.type == "table_open":
            columns = 0
        elif token.type == "th_open":
            columns += 1
        leaf = token.type in ("fence", "code_block", "html_block", "definition", "inline")
        if token.map and (leaf or token.type == "tr_open") and token.map[0] >= position:
            yield "inline", "".join(lines[position : token.map[0]])
            source, position = "".join(lines[slice(*token.map)]), token.map[1]
            if token.type == "tr_open":
                yield from (("inline", cell) for cell in _cells(source, columns))
            else:
                yield token.type, source
    yield "inline", "".join(lines[position:])


def _cells(row: str, columns: int) -> list[str]:
    """GitHub drops the cells that a table's header has no column for."""
    cells = re.split(r"(?<=[^\\]\|)", row)
    limit = columns + bool(re.fullmatch(r"[ >]+\|", cells[0]))
    return [*cells[:limit], "\n"] if columns and "".join(cells[limit:]).strip() else cells


class _Reader:
    def __init__(self, text: str) -> None:
        self._text = text
        self._labels = set(re.findall(r"\[([^\[\]]+)\](?!:)", text.lower()))
        self._closed = set(re.findall(r"</(\w+)", text.lower()))
        self._in_comment = ""
        """What will end the comment that an earlier block left open."""
        self._hidden: list[str] = []
        """The hidden element that is open, once for each level of nesting."""

    def read(self) -> str:
        return "".join(self._block(kind, source) for kind, source in _cut_into_blocks(self._text))

    def _block(self, kind: str, source: str) -> str:
        if footnote := re.match(r" {0,3}\[(\^[^\[\]]+)\]:", source):
            kind = "inline"
            if footnote[1].lower() not in self._labels:
                source = ""
        if kind in ("inline", "html_block") or self._in_comment:
            return "".join(self._scan(source, raw=kind == "html_block"))
        if self._hidden:
            return ""
        if kind == "definition":
            link = re.match(r"\s*\[([^\[\]]+)\]:\s*<?(https?://[^\s>]+)", source)
            if link and link[1].lower() in self._labels:
                return f"[{link[1]}]: {link[2]}\n"
            return ""
        if kind == "fence":  # Of the words after the opening fence, none is shown.
            return re.sub(r"(`{3,}|~{3,})( *[\w+#.-]{0,20}).*", r"\1\2", source, count=1)
        return source

    def _scan(self, source: str, *, raw: bool) -> Iterator[str]:
        pattern = re.compile(_HTML if raw else _MARKDOWN)
        last = {end: source.rfind(end) for end in (*_COMMENT_ENDS.values(), ">")}
        position = 0
        while True:
            if self._in_comment:
                if last[self._in_comment] < position:
                    return
                position = source.index(self._in_comment, position) + len(self._in_comment)
                self._in_comment = ""
            found = pattern.search(source, position)
            if not self._hidden:
                yield source[position : found.start() if found else None]
            if not found:
                return
            position = found.end()
            end = _COMMENT_ENDS.get(found[0], ">")
            if found["comment"] and (raw or last[end] >= position):
                self._in_comment, position = end, found.start() + 2
            elif found["tag"]:
                yield self._tag(found)
            elif not self._hidden:
                yield _shown(found)

    def _tag(self, found: re.Match[str]) -> str:
        name, attributes = found["name"].lower(), found["attributes"]
        closing = found[0].startswith("</")
        if self._hidden:
            if name == self._hidden[-1] and closing:
                self._hidden.pop()
            elif name == self._hidden[-1]:
                self._hidden.append(name)
            return ""
        hides = name in _UNSHOWN or re.search(_HIDING, attributes)
        if hides and not closing and name in self._closed:
            self._hidden = [name]
            return ""
        link = re.search(r"""(?i)\s(?:src|href)\s*=\s*["']?(https?://[^\s"'<>]+)""", attributes)
        if name == "img":
            return f"![]({link[1]})" if link else ""
        if name == "a" and link:
            return f'<a href="{link[1]}">'
        follows_word = found.string[found.start() - 1 : found.start()].isalnum()
        if follows_word and re.fullmatch(r"<\w{1,12}(?: \w{1,12}){0,2}>", found[0]):
            return found[0]  # A type, as in `vector<unsigned int>`.
        return f"<{'/' * closing}{found['name']}>" if len(name) <= 30 else ""


def _shown(found: re.Match[str]) -> str:
    parts = found.groupdict()
    if parts["entity"]:
        return found[0] if without_invisible(html.unescape(found[0])) else ""
    if parts.get("image"):
        return "!["
    if parts.get("url") is not None:
        return "" if parts["empty"] else f"]({parts['url']})"
    return found[0]
