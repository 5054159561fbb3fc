"""Reads file names as models write them: in diff headers, above code blocks and in sentences."""

import codecs
import re
from collections.abc import Callable

Exists = Callable[[str], bool]

NO_FILE = "/dev/null"
ANY_KIND = "*"
"""Above what is surely an edit, a name need not be of a known kind."""
MAX_LABEL = 400
FILE_NAME = re.compile(
    r"""(?ix) (?:^|/) (?: \.[\w.-]+ | (?:make|docker|container|gem|rake|proc|just|jenkins)file
    | licen[cs]e | readme | codeowners )$
    | [\w\])]\. (?: py[ix]? | [cm]?[jt]sx? | json[c5l]? | ya?ml | toml | ini | cfg | conf | env
    | lock | mdx? | rst | txt | [ct]sv | html? | s?css | less | vue | svelte | xml | svg | sql
    | go | mod | rs | java | kts? | gradle | scala | swift | [ch](?:pp)? | cc | cs | csproj | rb
    | php | pl | lua | r | exs? | hs | dart | zig | (?:ba|z)?sh | bat | ps1 | tf | proto | graphql
    | in | mk | cmake | tex | j2 | jinja | properties | example | patch | diff )$"""
)
_LEAD = re.compile(
    r"(?i)(?:#{1,6} |[-*>] |\d+[.)] |// |[*_]{2}|\s"
    r"|(?:(?:new|updated|modified|create) )?(?:file(?: ?name| ?path)?|path)[*_]*:)*"
)
_REMARK = re.compile(r"(?i) \((?:new|updated?|modified|full|complete|created?)[\w ]*\)")
_QUOTED = re.compile(r"`([^`]+)`|\*\*([^*`]+)\*\*")
_TITLE = re.compile(
    r"(?i)(?:#{2,6} |\*\*)(?:(?:step )?\d+[.):] )?(?:add|create|new|updated?|rewrite)[\w ]{0,30}:? "
    r"`([^`]+)`[:*]*"
)
_HANDS_OVER = re.compile(
    r"(?i)(?:create|(?:here is|here.s) the (?:new|updated|full|complete|fixed|corrected))"
    r"(?: (?:a|the|new|file|called|named|version|contents?|of|updated))* [*`]+([^*`]+)[*`]+"
    r"(?: file)?(?: with (?:this|the following)(?: contents?| code)?)?:"
)


def path_line(line: str, exists: Exists, suffix: str = "") -> str | None:
    """The path, if the line holds nothing else but decoration. It may have this rare `suffix`."""
    text = line.strip()
    if not text or len(text) > MAX_LABEL:
        return None
    if handed := _HANDS_OVER.fullmatch(text) or _TITLE.fullmatch(text):
        return handed[1] if _is_path(handed[1], exists) else None
    lead = _LEAD.match(text)
    start = lead.end() if lead else 0
    if text[:start].endswith("__") and not text.rstrip(":").endswith("__"):
        start -= 2  # `__init__.py` is not bold.
    rest = _REMARK.sub("", text[start:]).rstrip(":*_ ")
    name = rest.strip("`\"'*: ")
    if name.startswith("[") and name.endswith("]"):
        name = name[1:-1]
    if re.search(r"[`*<>|=\"]", name):
        return None
    delimited = rest.startswith("`") or ":" in text[:start] or "/" in name.split(" ")[0]
    if " " in name and not delimited and not exists(name):
        return None
    if suffix == ANY_KIND and re.fullmatch(r"[\w./~-]*[./][\w-]*[A-Za-z][\w-]*", name):
        return name
    return name if _is_path(name, exists) or (suffix and name.endswith(f".{suffix}")) else None


def path_in_info(info: str, exists: Exists) -> str | None:
    """The path in a fence's own line, as in `python title="a.py"` or `python:a.py`."""
    words = re.split(r"[\s:=\"'{}]+", info[:MAX_LABEL])
    return next(
        (word for word in words if re.search("[./]", word) and _is_path(word, exists)), None
    )


def path_in_sentence(line: str, exists: Exists) -> str | None:
    """The path, if the sentence names exactly one."""
    text = line[:MAX_LABEL]
    quoted = {code or bold for code, bold in _QUOTED.findall(text)}
    words = {word.strip("`*,:;()").rstrip(".") for word in text.split()}
    names = {name for name in quoted if _is_path(name, exists)} or set(filter(exists, words))
    return names.pop() if len(names) == 1 else None


def header_path(text: str) -> str:
    """The name after `---`, `+++` or `rename to`, without git's quoting or a timestamp."""
    text = text.strip()
    if quoted := re.match(r'"((?:[^"\\]|\\[0-3][0-7]{2}|\\[abfnrtv"\\])*)"', text):
        raw = codecs.decode(quoted[1].encode(errors="replace"), "unicode_escape")
        return raw.encode("latin-1").decode(errors="replace")
    name = re.split(r"\t| \d{4}-\d\d-\d\d \d\d:", text)[0]
    name = _REMARK.sub("", name).strip("` ")
    return NO_FILE if name in ("dev/null", "a/dev/null", "b/dev/null", "a//dev/null") else name


def without_prefixes(old: str, new: str, exists: Exists) -> tuple[str, str]:
    """A diff's two names without `a/` and `b/`, unless those are real folders."""
    (one, _, old_rest), (other, _, new_rest) = old.partition("/"), new.partition("/")
    paired = one and other and one != other and old_rest and old_rest == new_rest
    if (one, other) == ("a", "b") or (paired and not exists(old) and exists(old_rest)):
        return old_rest, new_rest

    def bare(name: str) -> str:
        prefixed = name.startswith(("a/", "b/")) and (exists(name[2:]) or not exists(name))
        return name[2:] if prefixed and not (old == new and exists(name)) else name

    return bare(old), bare(new)


def _is_path(name: str, exists: Exists) -> bool:
    if "://" in name or name.endswith("/"):
        return False
    if re.fullmatch(r"(?:Node|Next|Nuxt|Vue|React|Express|Three|D3)\.js", name):
        return exists(name)
    in_folder = "/" in name and re.fullmatch(
        r"[\w.@/-]+\.[A-Za-z]\w*|(?:bin|scripts|\.\.|\.\w+)/[\w./-]+", name
    )
    return bool(FILE_NAME.search(name) or in_folder) or exists(name)
