"""Finds credentials: the job's own in any common encoding, and other people's by their shape."""

import base64
import html
import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any
from urllib.parse import quote, quote_plus

from pydantic import BaseModel

from bot.run import Run

MASK = "[redacted]"


@dataclass(frozen=True)
class SecretShape:
    kind: str
    sign: str
    """Text that comes with every match. Looking for it first is much faster than matching."""
    pattern: str
    is_named: bool = False
    """It starts with the name of its setting, which may be the end of a longer name."""
    is_encoded: bool = False
    """It is Base64, and counts only if there is a private key in it."""


# Unquoted, and with so few capitals and digits, it is a variable's name.
_IDENTIFIER = r"(?<![\"'])(?>(?:[a-z]*+[A-Z]\d{0,2}+){2,9})[a-z]*+(?![\w/+])"
# An assignment, with or without a type; a call's next argument; a tag; or Kubernetes' `value:`.
_NAME_TO_VALUE = r"(?:: ?[\w\[\]]{1,20} ?)?=>?|:[=-]?|,(?: ?default=)?|>|\s{1,40}value:| "
_GIVEN = rf"[\\\"'\] \t]{{0,40}}(?:{_NAME_TO_VALUE})[\\\"' \t]{{0,40}}+"
# Other things have the shorter names too, but their values are mostly hex or words.
_AWS_NAME = r"(?i:secret[_.-]?(?:access[_.-]?)?key|(?:aws|s3|access[_.-]?(?:key)?)[_.-]?secret)"
_MIXED_CASE = r"(?=[a-z0-9/+]{0,39}+[A-Z])(?=[A-Z0-9/+]{0,39}+[a-z])"
_AWS_SECRET = (
    rf"(?:(?i:(?:aws[_-]?)?secret[_-]?access[_-]?key){_GIVEN}|{_AWS_NAME}{_GIVEN}{_MIXED_CASE})"
    rf"(?!{_IDENTIFIER})[A-Za-z0-9/+]{{40}}(?![\w/+])"
)
_AWS_SESSION = r"(?:IQoJb3JpZ2lu|FwoGZXIvYXdz)[A-Za-z0-9/+]{100,}=*"
# A key's body may be split by quotes and `\n`, as in source code or JSON. Each level of
# quoting doubles the backslashes, and some JSON has `\/` for a slash.
_KEY_GAP = r"[\s\"',+-]|\\{1,8}[rn]|&#(?:1[03]|x[ADad]);"
_KEY_LETTER = r"(?:[A-Za-z0-9+/=]|\\{1,8}/)"
_KEY_BEGINS = r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----"
_PRIVATE_KEY = _KEY_BEGINS + (
    rf"(?>(?:{_KEY_GAP}|(?:Proc-Type|DEK-Info|Version|Comment): .{{0,80}}){{0,40}})"
    rf"(?!=){_KEY_LETTER}{{40,}}+"
    rf"(?>(?:(?>(?:{_KEY_GAP}){{1,40}}){_KEY_LETTER}{{16,}}+)*)"
    r"(?:[\w\s\"',+/=\\]{0,80}+-----END [A-Z ]{0,30}-----)?"
)
# A log or a comment puts its own text before each line, such as pytest's `E` or the time.
_KEY_LINE = r".{0,8}\n.{0,120}?(?<![A-Za-z0-9+/])"
_PREFIXED_KEY = _KEY_BEGINS + (
    r"(?:.{0,8}\n(?!.{0,120}-----).{0,200}+){0,4}?"  # Headers, and an empty line.
    rf"{_KEY_LINE}(?=[A-Fa-f0-9+/]{{0,40}}+[G-Zg-z])[A-Za-z0-9+/]{{60}}[A-Za-z0-9+/=]*+"
    rf"(?>(?:{_KEY_LINE}[A-Za-z0-9+/=]{{40,}}+)*)"
    r"(?:(?:.{0,200}+\n){1,3}?.{0,120}?-----END [A-Z ]{0,30}-----)?"
)
_KEY_ENDS = re.compile(r"-----END [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----")
# From that line upwards: a short last line, then full ones, each with whatever a log adds to it.
_BODY_BACKWARDS = re.compile(
    r"(?s)(?:(?!-----).){1,450}?(?=[A-Fa-f0-9+/]{0,40}+[G-Zg-z])[A-Za-z0-9+/]{60,}+"
    r"(?>(?:(?:(?!-----).){1,130}?[A-Za-z0-9+/]{40,}+)*)"
)
# A kubeconfig or a Kubernetes secret holds the whole file in Base64. After `-----BEGIN`, the words
# ` PRIVATE KEY` stand at one of three offsets.
_ENCODED_KEY = (
    r"LS0tLS1CRUdJT[A-Za-z0-9]{0,28}?(?:UFJJVkFURSBLRV|BSSVZBVEUgS0VZ|QUklWQVRFIEtFW)"
    r"[A-Za-z0-9+/]{80,}+=*"
)
_BASE64_GAP = r"(?>(?:[\s\"',]|\\{1,8}[rn]){1,60})"
_MORE_BASE64 = (
    rf"(?>(?:{_BASE64_GAP}[A-Za-z0-9+/]{{40,}}+)*)"
    rf"(?:{_BASE64_GAP}[A-Za-z0-9+/]{{1,39}}+(?=[=\"'\\\r\n]|\Z))?=*"
)
_BASE64 = rf"(?<![A-Za-z0-9+/])[A-Za-z0-9+/]{{40,}}+{_MORE_BASE64}"
# Two halves of the banner, at each of three offsets. A line's end splits at most one of them.
_ENCODED_SIGNS = tuple(
    base64.b64encode(bytes(offset) + half).decode()[edge : (offset + len(half)) * 4 // 3]
    for half in (b" PRIVATE", b" KEY----")
    for offset, edge in enumerate((0, 2, 3))
)
_KEY_IN_URL = r"-----BEGIN(?:(?:%20|\+)[A-Z]{1,12})?(?:%20|\+)PRIVATE(?:%20|\+)KEY[\w%+/=-]{60,}"
# Settings often hold a key without its banners. Each encoding of a key starts in its own way.
_BARE_STARTS = {
    "BADANBgkqhkiG9w0BAQEFAAS": r"MII\w[\w+/]{2}I",  # RSA in PKCS 8.
    "IBAAK": r"MII\w[\w+/]{2}",  # RSA in PKCS 1.
    "AgEAMBMGByqGSM49": r"MIG\w",  # An elliptic curve in PKCS 8.
    "MHcCAQEEI": "",  # The same in SEC 1.
    "MC4CAQAwBQYDK2V": "",  # Ed25519 and X25519.
    "b3BlbnNzaC1rZXktdjE": "",  # OpenSSH.
}
_PUTTY_KEY = rf"Private-Lines: \d+{_BASE64_GAP}[A-Za-z0-9+/]{{40,}}+{_MORE_BASE64}"
_JSON_WEB_KEY = r"\b(?:d[pq]?|p|qi?)[\\\"']{0,9}: ?[\\\"']{1,9}[\w-]{43,}"
# The key that starts so is the public one of Azure's emulator.
_AZURE_KEY = (
    rf"(?i:(?:account|storage|access|shared)[_.-]?key){_GIVEN}(?!Eby8vdM02x)[A-Za-z0-9+/]{{86}}=="
)
_MARKED_AZURE_KEY = r"[A-Za-z0-9+/]{76}\+ASt[A-Za-z0-9+/]{6}=="
_AZURE_SIGNATURE = r"sv=20\d\d-\d\d-\d\d&\S{0,400}?sig=(?:[A-Za-z0-9+/]|%2[BFbf]){43}(?:=|%3[Dd])"
_GITLAB_TOKEN = r"gl(?:dt|rtr?|ptt|oas|cbt|ft|imt|agent|soat|ffct|wt)-[\w-]{20,}"
SHAPES = (
    SecretShape("GitHub token", "gh", r"gh(?:[pousr]_[A-Za-z0-9]{36,}|s_\d+_[\w.-]{36,})"),
    SecretShape("GitHub token", "github_pat_", r"github_pat_\w{50,}"),
    SecretShape("GitLab token", "glpat-", r"glpat-[\w-]{20,}"),
    SecretShape("GitLab token", "gl", _GITLAB_TOKEN),
    SecretShape("AWS access key", "AKIA", r"AKIA[A-Z0-9]{16}\b"),
    SecretShape("AWS access key", "ASIA", r"ASIA[A-Z0-9]{16}\b"),
    SecretShape("AWS secret key", "ecret", _AWS_SECRET, is_named=True),
    SecretShape("AWS secret key", "ECRET", _AWS_SECRET, is_named=True),
    SecretShape("AWS session token", "IQoJ", _AWS_SESSION),
    SecretShape("AWS session token", "FwoG", _AWS_SESSION),
    SecretShape("Anthropic key", "sk-ant-", r"sk-ant-[\w-]{24,}"),
    SecretShape("OpenAI key", "sk-", r"sk-(?:proj|svcacct|admin)-[\w-]{32,}"),
    SecretShape("OpenAI key", "sk-", r"sk-(?<![a-z][aeiou]sk-)[A-Za-z0-9]{40,}"),  # Not `task-`.
    SecretShape("OpenAI key", "T3BlbkFJ", r"sk-[\w-]{20,100}?T3BlbkFJ[\w-]{20,}"),
    SecretShape("OpenAI key", "sk-None-", r"sk-None-[\w-]{32,}"),
    SecretShape("OpenRouter key", "sk-or-v1-", r"sk-or-v1-[A-Za-z0-9]{32,}"),
    SecretShape("Slack token", "xox", r"xox[abeprs]-\d[A-Za-z0-9-]{20,}"),
    SecretShape("Slack token", "xapp-", r"xapp-\d[A-Za-z0-9-]{20,}"),
    SecretShape("Slack webhook", "slack", r"hooks\.slack\.com/services/T\w{8,}/B\w{8,}/\w{20,}"),
    SecretShape("Stripe key", "k_live_", r"[sr]k_live_[A-Za-z0-9]{20,}"),
    SecretShape("Stripe key", "whsec_", r"whsec_[A-Za-z0-9+/]{32,}"),
    SecretShape("Google key", "AIza", r"AIza[\w-]{35}"),
    SecretShape("Google key", "GOCSPX-", r"GOCSPX-[\w-]{28}"),
    SecretShape("Google login", "ya29.", r"ya29\.[\w.-]{50,}"),
    SecretShape("Google login", "1//0", r"1//0[\w-]{60,}"),
    SecretShape("Azure storage key", "==", _AZURE_KEY, is_named=True),
    SecretShape("Azure storage key", "+ASt", _MARKED_AZURE_KEY),
    SecretShape("Azure storage token", "sv=20", _AZURE_SIGNATURE),
    SecretShape("npm token", "npm_", r"npm_[A-Za-z0-9]{36,}"),
    SecretShape("PyPI token", "pypi-AgE", r"pypi-AgE[\w-]{50,}"),
    SecretShape("Hugging Face token", "hf_", r"hf_[A-Za-z0-9]{34,}"),
    SecretShape("SendGrid key", "SG.", r"SG\.[\w-]{22}\.[\w-]{43}"),
    SecretShape("private key", "PRIVATE KEY", _PRIVATE_KEY),
    SecretShape("private key", "PRIVATE KEY", _PREFIXED_KEY),
    SecretShape("private key", "LS0tLS1CRUdJT", _ENCODED_KEY),
    *(SecretShape("private key", sign, _BASE64, is_encoded=True) for sign in _ENCODED_SIGNS),
    *(
        SecretShape("private key", sign, rf"{start}{sign}[A-Za-z0-9+/]{{30,}}+{_MORE_BASE64}")
        for sign, start in _BARE_STARTS.items()
    ),
    SecretShape("private key", "-----BEGIN", _KEY_IN_URL),
    SecretShape("private key", "Private-Lines", _PUTTY_KEY),
    SecretShape("private key", "kty", _JSON_WEB_KEY, is_named=True),
)
_ESCAPE = re.compile(r"(?:%(?:25)?[0-9A-Fa-f]{2}|\\(?:x\w\w|u\w{4}|\w)|\x1b\[[\d;]*m)\Z")
"""These end in a letter or digit that is no part of the next word, as `%3D` and `\\n` do."""
_RANDOM = re.compile(r"[A-Z][a-z\d]|[a-z\d][A-Z]")
_ENCODED = re.compile(r"[\w+/\r\n-]{0,40}", re.ASCII)
LONGEST_ENDING = 7
"""A sign of this length may be the end of a phrase, as in `task-ant-colony`."""
LONGEST_CHANCE = 5
"""One of this length turns up in Base64."""
# The marks of gpte, pytest and unittest, forwards or backwards.
_CUT = re.compile(r"[][]?…|\.{3}|\[\d{1,9} chars\]|\]srahc \d{1,9}\[")
_LONGEST_CUT = 17
SHORTEST_HALF = 6
"""Fewer characters of a value say little, and stand in ordinary text by chance."""
LONGEST_PREFIX = 13
"""Many keys share such a start, and documents show it with three dots: `sk-ant-api03-...`."""
_ENTITIES = {"&": ["&amp;"], "<": ["&lt;"], ">": ["&gt;"], '"': ["&quot;"], "'": ["&apos;"]}
_WORD_OR_NOT = re.sub(rb"[\w+/%-]", b"w", bytes(range(256)))
_PLACEHOLDER = r"(?i)example|placeholder|your[_-]|dummy|changeme|redacted|x{8}|0{12}"


def _shaped(text: str) -> Iterator[tuple[str, re.Match[str]]]:
    for shape in SHAPES:
        if shape.sign not in text:
            continue
        for found in re.finditer(shape.pattern, text, re.ASCII):
            if shape.is_encoded and not _encodes_a_key(found[0]):
                continue
            if not _is_part_of_other_text(shape, found) and not _is_placeholder(found[0]):
                yield shape.kind, found


def _encodes_a_key(text: str) -> bool:
    """The stretch may start with a few letters of other text, which shift the rest."""
    letters = re.sub(rf"{_BASE64_GAP}|=", "", text)
    parts = (letters[skipped:] for skipped in range(4))
    decoded = (base64.b64decode(part[: len(part) // 4 * 4]).decode("latin-1") for part in parts)
    return any(re.search(_PRIVATE_KEY, one, re.ASCII) for one in decoded)


def _is_part_of_other_text(shape: SecretShape, found: re.Match[str]) -> bool:
    """Whether a match is the end of a name, or a stretch of encoded data.

    A letter before it does not show that. A database puts one column right after another, and a
    pickle or a `.pyc` file has a string's length before it, which may be any byte.
    """
    before = found.string[max(found.start() - 40, 0) : found.start()]
    follows_a_letter = before[-1:].isascii() and before[-1:].isalnum()
    if shape.is_named or not follows_a_letter or _ESCAPE.search(before):
        return False
    if len(shape.sign) <= LONGEST_ENDING and len(_RANDOM.findall(found[0][:200])) < 2:
        return True
    sides = (_ENCODED.match(before[::-1]), _ENCODED.match(found.string, found.end()))
    around = "".join(side[0] for side in sides if side)
    return len(shape.sign) <= LONGEST_CHANCE and len(around) >= 20 and around != around.lower()


def _key_tails(text: str) -> Iterator[tuple[int, int]]:
    """Where private keys stand whose first line was cut off, as it is in the tail of a log."""
    position = 0
    for banner in _KEY_ENDS.finditer(text):
        if body := _BODY_BACKWARDS.match(text[position : banner.start()][::-1]):
            yield banner.start() - body.end(), banner.end()
        position = banner.end()


def _starts_at_cuts(value: str, text: str) -> Iterator[tuple[int, int]]:
    for found in re.finditer(re.escape(value[:SHORTEST_HALF]), text):
        start = found.start()
        cut = _CUT.search(text, found.end(), start + len(value) + _LONGEST_CUT)
        if not cut or not value.startswith(text[start : cut.start()]):
            continue
        end_follows = value[-SHORTEST_HALF:] in text[cut.end() : cut.end() + len(value)]
        if cut[0] != "..." or end_follows or cut.start() - start > LONGEST_PREFIX:
            yield start, cut.start()


def _is_placeholder(text: str) -> bool:
    if text.startswith("-----"):
        return False
    return len(set(text[-16:])) < 4 or bool(re.search(_PLACEHOLDER, text))


def holds_credential(data: bytes) -> bool:
    # Every shape has 20 such characters in a row, which much text and most binary data lacks.
    has_long_word = b"w" * 20 in data.translate(_WORD_OR_NOT)
    return has_long_word and any(_shaped(data.decode("latin-1")))


def adds_credential(before: bytes, after: bytes) -> str | None:
    """The kind of credential that `after` holds and `before` does not."""
    old = before.decode("latin-1").replace("\r", "")
    new = _shaped(after.decode("latin-1").replace("\r", ""))
    return next((kind for kind, found in new if found[0] not in old), None)


def _is_trivial(value: str) -> bool:
    """Local servers take any word for a key, and masking that word would garble ordinary text."""
    return len(value) < 8 or (len(value) < 12 and value.isalpha())


def _parts(value: str) -> Iterator[str]:
    """A value and each of its lines, since output may show only some of them."""
    for part in map(str.strip, (value, *value.splitlines())):
        is_pem_banner = re.fullmatch("-----.*-----", part)
        if not is_pem_banner and not _is_trivial(part):
            yield part


def _forms(value: str) -> Iterator[str]:
    data = value.encode(errors="replace")
    yield from (value, json.dumps(value)[1:-1], data.hex(), data.hex().upper())
    # As a string literal in either kind of quotes, which is how test runners print a value.
    yield from (value.replace("\\", "\\\\").replace(mark, f"\\{mark}") for mark in "'\"")
    yield repr(data)[2:-1]
    yield from (html.escape(value), html.escape(value, quote=False))
    yield from (quote(data), quote(data, safe=""), quote_plus(data))
    for encode in (base64.b64encode, base64.urlsafe_b64encode):
        yield encode(data).decode()
        # Inside longer text the value starts at one of three offsets, and its edges vary.
        for offset, edge in enumerate((0, 2, 3)):
            yield encode(bytes(offset) + data).decode()[edge : (offset + len(data)) * 4 // 3]


@cache
def _longest_word(form: str) -> str:
    """The longest stretch that no escaping changes."""
    return max(re.split(r"[^A-Za-z0-9]", form), key=len)


def _any_escape(mark: str) -> str:
    number, encoded = ord(mark), mark.encode(errors="replace")
    plain = r"\\{1,8}+" if mark == "\\" else rf"\\{{0,8}}+{re.escape(mark)}"
    in_url = "".join(f"%{byte:02x}" for byte in encoded)
    escapes = [rf"\\{{1,8}}+[ux]0{{0,6}}{number:x}", f"&#0{{0,3}}{number};", in_url]
    escapes += [f"&#x0{{0,3}}{number:x};", *_ENTITIES.get(mark, ())]
    return f"(?:(?i:{'|'.join(escapes)})|{plain})"


def _spellings(form: str, text: str) -> set[str]:
    """The form as it stands in the text, with any of its marks escaped.

    Each encoder picks its own: Go's JSON has `\\u0026` for `&`, and PHP's has `\\/` for `/`.
    """
    if _longest_word(form) not in text:
        return set()
    pattern = re.sub(r"[^A-Za-z0-9]", lambda mark: _any_escape(mark[0]), form)
    return {*re.findall(pattern, text), *([form] if form in text else ())}


_fetched_forms: list[str] = []


def remember(secret: str) -> str:
    """For a credential that is fetched during a run. Every Redactor hides it from then on."""
    forms = {form for part in _parts(secret) for form in _forms(part)}
    _fetched_forms.extend(forms.difference(_fetched_forms))
    return secret


class Redactor:
    """Call it on any text that is posted, logged or saved."""

    def __init__(self, values: Iterable[str]) -> None:
        self._given = {form for value in values for part in _parts(value) for form in _forms(part)}
        self.masked: set[str] = set()
        """What it has hidden so far. A mask in what a model writes may stand for any of them."""

    @property
    def _forms(self) -> list[str]:
        return sorted(self._given.union(_fetched_forms), key=lambda form: (-len(form), form))

    def __call__(self, text: str) -> str:
        text = self._mask_own(text)
        text = self._mask(text, (found.span() for _, found in _shaped(text)))
        text = self._mask(text, _key_tails(text))
        return self._mask(text, self._halves(text))

    def inherit_mask(self) -> None:
        """The model is to read a mask from an earlier job, which may stand for any secret."""
        self.masked.add(MASK)

    def _halves(self, text: str) -> Iterator[tuple[int, int]]:
        """Where the start or the end of one of the job's values stands at the mark of a cut."""
        backwards = text[::-1]
        for form in self._forms if any(map(text.__contains__, ("…", "...", " chars]"))) else ():
            yield from _starts_at_cuts(form, text)
            for start, end in _starts_at_cuts(form[::-1], backwards):
                yield len(text) - end, len(text) - start

    def _mask(self, text: str, spans: Iterable[tuple[int, int]]) -> str:
        kept, position = [], 0
        for start, end in sorted(spans):
            if start >= position:
                kept += [text[position:start], MASK]
                self.masked.add(text[start:end])
            position = max(position, end)
        return "".join(kept) + text[position:]

    def found_in(self, data: bytes) -> bool:
        """Whether one of the job's own values is there, even if it was wrapped over lines."""
        return bool(self._found(data))

    def added_in(self, before: bytes, after: bytes) -> bool:
        """Whether a file gained one of the job's own values. Each value counts apart."""
        return bool(self._found(after) - self._found(before))

    def values_in(self, text: str) -> list[str]:
        """The job's own values, as they are written in this text."""
        found = []
        for form in self._forms:
            for written in sorted(_spellings(form, text), key=lambda one: (-len(one), one)):
                found.append(written)
                text = text.replace(written, MASK)
        return found

    def _found(self, data: bytes) -> set[str]:
        joined = data.translate(None, b"\r\n")
        forms = (form.replace("\r", "").replace("\n", "") for form in self._forms)
        likely = [form for form in forms if _longest_word(form).encode() in joined]
        text = joined.decode(errors="surrogateescape") if likely else ""
        return {written for form in likely for written in _spellings(form, text)}

    def _mask_own(self, text: str) -> str:
        for form in self.values_in(text):
            self.masked.add(form)
            text = text.replace(form, MASK)
        return text


def redact_run(run: Run, redactor: Redactor) -> Run:
    """A copy with every string redacted. Patches stay exact, and are marked if they hold one."""

    def redact(value: Any) -> Any:
        match value:
            case str():
                return redactor(value)
            case BaseModel():
                return value.model_copy(update={key: redact(part) for key, part in value})
            case dict():
                return {key: redact(part) for key, part in value.items()}
            case list() | tuple():
                return type(value)(map(redact, value))
        return value

    redacted: Run = redact(run)
    for one in (redacted, *redacted.others):
        patches = b"".join([one.patch, *(change.patch for change in one.held)])
        one.secret_in_patch |= redactor.found_in(patches) or holds_credential(patches)
    return redacted


def without_bundler_logins(settings: bytes) -> bytes:
    """Bundler keeps a login under the name of its host, with `__` for each dot."""
    kept = re.compile(rb"---|BUNDLE_(BUILD__\w+|[A-Z]+(_[A-Z]+)*): [^@]*$")
    return b"".join(line + b"\n" for line in settings.splitlines() if kept.match(line))
