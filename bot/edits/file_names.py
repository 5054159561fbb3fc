"""Reads which file an edit is about: from a diff's header, a label or a sentence."""

import codecs
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import PurePosixPath

from bot.edits.hunks import Hunk
from bot.edits.target_files import normal
from bot.run import HunkKind

Exists = Callable[[str], bool]

NO_FILE = "/dev/null"
ANY_KIND = "*"
"""Above what is surely an edit, a name need not be of a known kind."""
MAX_LABEL = 400
TWO_NAMES = (
    "Its header names two files, `{0}` and `{1}`. To rename, put `rename from {0}` and "
    "`rename to {1}` above it. To create a file, use `--- /dev/null`. Otherwise give one name."
)
_KNOWN_NAMES = """
    makefile dockerfile containerfile gemfile rakefile procfile justfile jenkinsfile license licence
    readme codeowners
"""
_KNOWN_SUFFIXES = """
    py pyi pyx js jsx ts tsx cjs mjs cts mts json jsonc json5 jsonl yml yaml toml ini cfg conf env
    lock md mdx rst txt csv tsv htm html css scss less vue svelte xml svg sql go mod rs java kt kts
    gradle scala swift c h cpp hpp cc cs csproj rb php pl lua r ex exs hs dart zig sh bash zsh bat
    ps1 tf proto graphql in mk cmake tex j2 jinja properties example patch diff
"""
_NAMES, _SUFFIXES = frozenset(_KNOWN_NAMES.split()), frozenset(_KNOWN_SUFFIXES.split())
# What may stand before a path on its line: Markdown, a comment mark, or "New file:".
_LEAD = re.compile(
    r"(?i)(?:#{1,6} |[-*>] |\d+[.)] |// |[*_]{2}|\s"
    r"|(?:(?:new|updated|modified|create) )?(?:file(?: ?name| ?path)?|path)[*_]*:)*"
)
_REMARK = re.compile(r"(?i) \((?:new|updated?|modified|full|complete|created?)[\w ]*\)")
_QUOTED = re.compile(r"`([^`]+)`|\*\*([^*`]+)\*\*")
_LINE_NUMBER = re.compile(r"(?<=\w)(?::|#L)\d+(?:[-:]L?\d+)?")
# "### Step 2: Update `cart.py`"
_TITLE = re.compile(
    r"(?i)(?:#{2,6} |\*\*)(?:(?:step )?\d+[.):] )?(?:add|create|new|updated?|rewrite)[\w ]{0,30}:? "
    r"`([^`]+)`[:*]*"
)
_TITLE_START = re.compile(r"#{2,6} |(?:\d+[.)] )?\*\*")
# "Here is the updated `cart.py`:"
_HANDS_OVER = re.compile(
    r"(?i)(?:create|(?:here is|here.s) the (?:new|updated|full|complete|fixed|corrected))"
    r"(?: (?:a|the|new|file|called|named|version|contents?|of|updated))* [*`]+([^*`]+)[*`]+"
    r"(?: file)?(?: with (?:this|the following)(?: contents?| code)?)?:"
)

ENVELOPE = re.compile(r"\*\*\* (Add|Update|Delete) File: *(.*)", re.IGNORECASE)
BINARY = "binary"
"""Stands for the mode of a file whose diff is not text."""

_GIT_LINE = re.compile(
    r"(old mode|new mode|new file mode|deleted file mode|(?:rename|copy) (?:from|to)|index"
    r"|(?:dis)?similarity index|Binary files|GIT binary patch) ?(.*)"
)
_MODE_LINE = re.compile(r"((?:old|new|new file|deleted file) mode) (\d{6})\s*$")
_BINARY_FILES = re.compile(r"Binary files (.{1,999}) and (.{1,999}) differ$")
_BACKUP = re.compile(r"[._](?:orig|original|old|bak|new|fixed|modified|updated)\b|~$")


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
    names = paths_in_sentence(line, exists)
    return names.pop() if len(names) == 1 else None


def paths_in_sentence(line: str, exists: Exists) -> set[str]:
    text = _LINE_NUMBER.sub("", line[:MAX_LABEL])
    quoted = {code or bold for code, bold in _QUOTED.findall(text)}
    words = {word.strip("`*,:;()").rstrip(".") for word in text.split()}
    return {name for name in quoted if _is_path(name, exists)} or set(filter(exists, words))


def names_another(line: str, path: str, exists: Exists) -> bool:
    """Whether the line mentions a file besides this one, by its path or only by its name."""
    own = PurePosixPath(normal(path))
    modules = (own.parent / f"{name}{own.suffix}" for name in re.findall(r"`([\w-]+)`", line))
    is_sibling = any(module != own and exists(str(module)) for module in modules)
    return is_sibling or bool(other_files(line, path, exists))


def other_files(line: str, path: str, exists: Exists) -> list[str]:
    """The words that are the path or the full name of a file besides this one."""
    words = re.findall(r"[\w.@/-]++(?!\()", re.sub(r"://\S+", "", line))
    names = {word.rstrip(".") for word in words if len(word) <= MAX_LABEL}
    return sorted(
        name
        for name in names
        if exists(name) or (re.search(r"\w\.\w", name) and _is_path(name, exists))
        if not f"/{normal(path)}".endswith(f"/{normal(name)}")
    )


def likely_path(line: str, exists: Exists) -> str | None:
    """The one word that looks like a path, though it is not quoted and may have no file yet."""
    words = re.findall(r"[\w.@/-]*\w\.\w+", re.sub(r"\w+://\S+", "", line[:MAX_LABEL]))
    names = {word for word in words if _is_path(word, exists)}
    return names.pop() if len(names) == 1 else None


def path_in_title(
    prose: Sequence[str],
    exists: Exists,
    path_in: Callable[[str, Exists], str | None] = path_in_sentence,
) -> str | None:
    """The path that the last title of this prose names, if no code block stands below that."""
    for line in reversed(prose):
        if line.lstrip().startswith(("```", "~~~")):
            break
        if path := path_line(line, exists):
            return path
        if _TITLE_START.match(line):
            return path_in(line, exists)
    return None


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
    return _is_known_kind(name) or bool(in_folder) or exists(name)


def _is_known_kind(path: str) -> bool:
    name = path.rpartition("/")[2].lower()
    if name in _NAMES or re.fullmatch(r"\.[\w.-]+", name):
        return True
    stem, _, suffix = name.rpartition(".")
    return suffix in _SUFFIXES and re.fullmatch(r"[\w\])]", stem[-1:]) is not None


def is_name_pair(lines: Sequence[str], at: int, exists: Exists) -> bool:
    """Whether `---` and `+++` here name files. They may be a removed `--` and an added `++`."""
    if at + 1 >= len(lines) or not (lines[at][:4] == "--- " and lines[at + 1][:4] == "+++ "):
        return False
    old, new = without_prefixes(header_path(lines[at][4:]), header_path(lines[at + 1][4:]), exists)
    same = old == new and re.search(r"\w[./]\w", old) is not None
    return same or NO_FILE in (old, new) or exists(old) or exists(new)


def starts_file(lines: Sequence[str], at: int, exists: Exists) -> bool:
    line = lines[at]
    if line.startswith("diff --git ") or ENVELOPE.match(line) or _BINARY_FILES.match(line):
        return True
    if line.startswith("rename from ") or _MODE_LINE.match(line):  # `diff --git` is left out.
        facts, end = _git_facts(lines, at)
        renames = "rename to" in facts and exists(header_path(facts.get("rename from", "")))
        return renames or is_name_pair(lines, end, exists)
    if not line.startswith(("--- ", "+++ ")):
        return False
    ahead = [following.rstrip()[:3].ljust(3) for following in lines[at + 1 : at + 3]]
    if line[0] == "-" and ahead == ["+++", "@@ "]:
        return True
    name = line[4:].strip().rstrip("-+ ")
    is_path = exists(name) or (" " not in name and _is_path(name, exists))
    alone = ahead[:1] == ["@@ "] and (name[:2] in ("a/", "b/") or is_path)
    return alone or (line.startswith("+++ b/") and is_path) or is_name_pair(lines, at, exists)


def read_header(lines: Sequence[str], at: int, exists: Exists) -> tuple[Hunk, int]:
    """What the header says, as a hunk without lines, and the index after it."""
    if envelope := ENVELOPE.match(lines[at]):
        return _envelope(envelope[1].lower(), header_path(envelope[2]), lines, at + 1)
    if binary := _BINARY_FILES.match(lines[at]):
        old, new = without_prefixes(binary[1], binary[2], exists)
        return Hunk(old if new == NO_FILE else new, mode=BINARY), at + 1
    old = new = ""
    if lines[at].startswith("diff --git "):
        old, new = _git_names(lines[at].removeprefix("diff --git ").strip())
        at += 1
    facts, at = _git_facts(lines, at)
    alone = _meaning(*without_prefixes(old, new, exists), facts, exists, named=False)
    names_start = at
    if at < len(lines) and lines[at].startswith("--- "):
        old = header_path(lines[at][4:])
        at += 1
    if at < len(lines) and lines[at].startswith("+++ "):
        new = header_path(lines[at][4:])
        at += 1
    old, new = without_prefixes(old or new, new or old, exists)
    if at == names_start or _ends_before(alone, old, new):
        return alone, names_start
    while at < len(lines) and (mode := _MODE_LINE.match(lines[at])):
        if starts_file(lines, at, exists):
            break
        facts[mode[1]] = mode[2]
        at += 1
    header = _meaning(old, new, facts, exists, named=True)
    is_declared = alone.source or not facts.keys().isdisjoint(("rename from", "copy from"))
    has_hunk = "".join(lines[at : at + 1]).startswith(("@@", " ", "+", "-"))
    if header.source and not is_declared and has_hunk and not starts_file(lines, at, exists):
        return Hunk(new, fault=TWO_NAMES.format(old, new)), at
    return header, at


def _git_facts(lines: Sequence[str], at: int) -> tuple[dict[str, str], int]:
    """What git's header lines from here on say, and the index after them."""
    facts: dict[str, str] = {}
    while at < len(lines) and (fact := _GIT_LINE.match(lines[at])) and fact[1] not in facts:
        facts[fact[1]] = fact[2].strip()
        at += 1
    return facts, at


def _ends_before(header: Hunk, old: str, new: str) -> bool:
    """Whether git's header is a change by itself, and the names below it start the next one."""
    if not header.path or (header.kind == "edit" and not header.mode):
        return False
    if header.source and NO_FILE in (old, new):
        return True
    if header.kind == "create" and old == NO_FILE:  # One line may give only the end of the path.
        return not (f"/{new}".endswith(f"/{header.path}") or header.path.endswith(f"/{new}"))
    return {normal(header.path), header.source}.isdisjoint(map(normal, (old, new)))


def _meaning(old: str, new: str, facts: dict[str, str], exists: Exists, *, named: bool) -> Hunk:
    """What two names and git's other header lines ask for. `named`: by `---` or `+++` lines."""
    blob, _, mode = facts.get("index", "").partition(" ")
    if "Binary files" in facts or "GIT binary patch" in facts:
        mode = BINARY
    elif not mode.startswith(("12", "16")):
        mode = facts.get("new mode") or facts.get("new file mode") or ""
    hunk = Hunk(new, blob=blob.partition("..")[0], mode=mode or None)
    if new == NO_FILE or "deleted file mode" in facts:
        return replace(hunk, path=old, kind="delete", mode=None)
    if old == NO_FILE or "new file mode" in facts:
        return replace(hunk, kind="create")
    kind: HunkKind
    for kind in ("rename", "copy"):
        if f"{kind} from" in facts and f"{kind} to" in facts:
            source, path = (header_path(facts[f"{kind} {end}"]) for end in ("from", "to"))
            return replace(hunk, path=path, source=source, kind=kind)
    if old == new or not exists(old):
        return hunk
    if named and _BACKUP.sub("", new) == old and not exists(new):
        return replace(hunk, path=old)
    if _BACKUP.sub("", old) == new:
        return hunk
    return replace(hunk, source=old, kind="rename")


def _envelope(verb: str, path: str, lines: Sequence[str], at: int) -> tuple[Hunk, int]:
    if verb != "update":
        return Hunk(path, kind="create" if verb == "add" else "delete"), at
    if at < len(lines) and lines[at].startswith("*** Move to:"):
        target = header_path(lines[at].removeprefix("*** Move to:"))
        return Hunk(target, kind="rename", source=path), at + 1
    return Hunk(path), at


def _git_names(text: str) -> tuple[str, str]:
    """The two names of a `diff --git` line, which does not quote spaces."""
    half = len(text) // 2
    if text[half : half + 1] == " " and text[3:half] == text[half + 4 :]:
        cut = half
    else:
        second = re.search(r' "?b/', text) or re.search(" ", text)
        cut = second.start() if second else len(text)
    return header_path(text[:cut]), header_path(text[cut:])
