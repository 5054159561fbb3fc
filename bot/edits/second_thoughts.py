"""The ways in which a reply's prose takes back the edits above it."""

import re

ALTERNATIVE = "It is offered as an alternative or an example. Send it again if it is wanted."

_MARKER = r"<start-over ?/?>(?:</start-over>)?"
_ALONE = re.compile(rf"\s*[*`]*{_MARKER}[*`]*\s*", re.IGNORECASE)
_BESIDE_WORDS = re.compile(rf"(?<!`){_MARKER}", re.IGNORECASE)
_EDIT = r"(?:diff|patch|hunk|edit)(?:e?s)?"
_EARLIER = (
    rf"(?:(?:the|my)\ (?:(?:above|previous|earlier|first|last)\ {_EDIT}|{_EDIT}\ above)"
    rf"|(?:that|those)\ {_EDIT})\b"
)
# "That edit corrects the wrong label" stands by the edit.
_MENDS = r"\b(?:fix|correct|mend|repair|resolve|stop|prevent|avoid|reject|catch|handle)e?s?\b"
_FAULTY = r"wrong|incorrect|mistake|unnecessary|not\ (?:needed|necessary)"
_IS_WRONG = rf"(?:(?!{_MENDS})[^.,;:!?]){{0,40}}\b(?:{_FAULTY})\b"
_DROP = r"(?:ignore|disregard|discard|forget|scrap|scratch|(?:don.t|do\ not)\ (?:apply|use))"
# A bare "that" counts only in an order: "callers do not use that" is about the code.
_URGING = r"actually|please|wait|so|no|oh|oops|sorry|just|let\ me|let.s|you\ can"
_ORDER = rf"(?:^\s*|[^\w\s]\ ?|\b(?:{_URGING})\ )"
_DISMISSAL = re.compile(
    rf"""\b(?:{_DROP}|instead\ of)\ (?:{_EARLIER} | the\ above\ ?[.,;:!—])
    | \b(?:{_EARLIER} | (?:wait|oops|sorry)\W+that\b) {_IS_WRONG}
    | \b(?:(?:corrected|revised)\ {_EDIT} | (?:replaces|supersedes)\ the\ above)\b[^.]{{0,40}}:\W*$
    | (?:{_ORDER}{_DROP}|\bscratch)\ that\ ?[.,;:!—]""",
    re.IGNORECASE | re.VERBOSE,
)
_LEAD_IN = r"(?:(?:but|oh|ah|no|ok|okay|so|hmm+|wait|actually)\W{1,3}){0,3}"
_INTERRUPTION = re.compile(
    rf"""(?:^[*_]*|[.!?]\ ) {_LEAD_IN}
    (?:(?:wait|oops|whoops|hmm+|sorry|correction|hold\ on|never\ ?mind|my\ (?:mistake|bad)|actually)
       (?:\ ?[,.:!—\u2013…]|\ -+\ ) | no[,!] | on\ second\ thoughts?\b | use\ this\ instead\b
       | that(?:.s|\ is|\ was)\ (?:wrong|incorrect|not\ (?:quite\ )?(?:right|correct))\b
       | let(?:\ me|.s)\ (?:start\ (?:over|again)|redo|reconsider|rethink)\b
       | (?:revised|corrected)\ (?:diff|patch)\b)""",
    re.IGNORECASE | re.VERBOSE,
)
_ADDS = re.compile(r"(?i)\b(?:also|too|as well|forgot|another|one more)\b")
_FINDS_FAULT = re.compile(rf"(?i)\b(?:{_FAULTY})\b")
_ALTERNATIVE = re.compile(
    r"(?i)\W*(?:alternatively|as an alternative|or,? if you"
    r"|if you(?:['\u2019]d| would)? (?:rather|prefer))\b.*:\W*$"
)
_ILLUSTRATION = re.compile(
    r"""(?:\b(?:don.t|do\ not|never)\ (?:do|apply|write)\ (?:this|the\ following)
    | \b(?:wrong|naive|tempting)\ (?:fix|way|approach)\ (?:would\ be|is)
    | \bI\ (?:have|did)\ ?n.t\ (?:include|appl)\w+\ (?:it|this) | ^\W*optionally\b.*) \W*:\W*$""",
    re.IGNORECASE | re.VERBOSE,
)
_OTHER_OPTION = re.compile(r"(?i)(?:#+ |\*\*)(?:alternative\b|(?:option|approach) [B-D2-4]\b)")


def is_marker(line: str) -> bool:
    """The prompt offers this line for taking back all that stands above it."""
    return _ALONE.fullmatch(line) is not None


def dismisses(prose: str) -> bool:
    """Whether it may say to leave out an earlier diff. Words are no proof, so gpte must ask."""
    return bool(_DISMISSAL.search(prose) or _BESIDE_WORDS.search(prose))


def hesitates(prose: str) -> bool:
    """Whether the writer breaks off, and not to add something. Any words may follow."""
    return bool(_INTERRUPTION.search(prose)) and not _only_adds(prose)


def _only_adds(prose: str) -> bool:
    return bool(_ADDS.search(prose)) and not _FINDS_FAULT.search(prose)


def offers_a_choice(prose: list[str]) -> bool:
    """Whether the edit below these lines is offered in place of an earlier one."""
    offer = ""
    for line in prose:
        if _OTHER_OPTION.match(line):
            offer = line
        elif 0 < _level(line) <= _level(offer):
            offer = ""
    return bool(offer) or any(map(_ALTERNATIVE.match, prose[-1:]))


def only_illustrates(prose: list[str]) -> bool:
    """Whether the sentence that leads to an edit warns against it, or leaves it to the reader."""
    return any(map(_ILLUSTRATION.search, prose[-1:]))


def _level(line: str) -> int:
    return len(line) - len(line.lstrip("#"))
