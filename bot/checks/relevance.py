"""Whether an old failure is the request's business, in which case it cannot be excused."""

import re
from collections.abc import Sequence

import Stemmer

from bot.checks.change import FileChange, functions, split_tests
from bot.checks.tally import is_whole_file
from bot.run import Task

_SUITE = r"(?:tests?|test suite|suite|specs|ci|build|checks)"
_ASKS_FOR_GREEN = re.compile(
    rf"""
    \b(?:fix|repair|mend)\ (?:(?:the|all|our|these|those|any)\ )*
        (?:(?:failing|broken|red|flaky)\ (?:\w+\ )?{_SUITE}|tests|test\ (?:suite|failures?)|ci)\b
    | \b(?:make|get|turn)\ (?:(?:the|all|our|existing|failing|broken|red|unit)\ )*
        {_SUITE}\ (?:to\ )?(?:pass|passing|green)\b
    | (?<!new\ )(?<!a\ )\b{_SUITE}\ (?:(?:is|are)\ (?:\w+\ )?(?:failing|red|broken)|fails?\ on\ ma)
    | \b(?:the|our|some|several|\d+)\ (?:unit\ )?(?:tests|test\ suite)\ (?:now\ )?fails?\b
    | ^\W*(?:the\ )?(?:(?:failing|broken)\ {_SUITE}|{_SUITE}\ fail(?:s|ing)?)\W*$
    """,
    re.VERBOSE | re.IGNORECASE | re.MULTILINE,
)
_SET_ASIDE = re.compile(
    r"(?i)\b(unrelated|not related|out of scope|known (failure|to fail)|never mind"
    r"|leave .{0,80}alone|(do not|don't|no need to) (fix|touch|worry)"
    r"|ignore (it|that|them|.{0,30}(test|fail)))"
)
_COMMON = """
    a an and are as at be by can case check do does error fail for from get has if in init is it
    main new no not of old on or return run set should spec test that the to up value when with work
"""


def asks_for_green(task: Task, command: str) -> bool:
    """Whether the request is to mend whatever the test command finds."""
    request = re.sub(rf"`{re.escape(command)}`", "the test suite", _request(task))
    return task.mode == "fix" or bool(_ASKS_FOR_GREEN.search(request))


def concerned(failures: Sequence[str], task: Task, change: Sequence[FileChange]) -> set[str]:
    """The failures that the request names or describes, or whose test the change edits."""
    request = _request(task)
    named = set(re.findall(r"\w+(?:[.-]\w+)*", request)) | set(re.findall(r"\w+", request))
    code: set[str] = set()
    tests: set[str] = set()
    for edit in change:
        old, new = (split_tests(edit.path, text or "") for text in (edit.old, edit.new))
        code |= _edited(edit.path, old[0], new[0])
        tests |= _edited(edit.path, old[1], new[1])
    asked = _words(request)
    topic = asked & _words(" ".join(code))
    touched = {edit.path.rpartition("/")[2] for edit in change}

    def is_concerned(failure: str) -> bool:
        file, name = file_and_name(failure)
        if is_whole_file(failure):
            return file in named or file in touched
        # A name like `works` would be found in any text.
        distinct = bool(re.search(r"[_ ]|[a-z][A-Z]", name))
        quoted = re.search(rf"(?<!\w){re.escape(name)}(?!\w)", request)
        words = _words(name)
        described = len(words) > 1 and words <= asked
        return bool(
            file in named or (distinct and quoted) or name in tests or words & topic or described
        )

    return set(filter(is_concerned, failures))


def _edited(path: str, old: str, new: str) -> set[str]:
    before, after = functions(path, old), functions(path, new)
    return {name for name in before | after if before.get(name) != after.get(name)}


def _request(task: Task) -> str:
    """Without the sentences that set a failure aside."""
    sentences = re.split(r"(?<=[.!?])\s+|\n", f"{task.title}\n{task.prompt}")
    return "\n".join(sentence for sentence in sentences if not _SET_ASIDE.search(sentence[:2000]))


def file_and_name(failure: str) -> tuple[str, str]:
    """The file's last part, if the failure tells it, and the test's own name."""
    failure = re.sub(r" \(\d+\)$", "", failure)
    if path := re.match(
        r"(?:[^\s:]*/)?([^\s:/]+\.(?:py|rs|[cm]?[jt]sx?))(?:$|::| > | - )", failure
    ):
        rest = failure[path.end() :]
        last = (
            rest.rpartition(" > ")[2]
            if " > " in failure
            else rest.partition("[")[0].split("::")[-1]
        )
        return path[1], last
    if go := re.search(r"\.((?:Test|Example|Fuzz)\w*)(?:/\S*)?$", failure):
        return "", go[1]
    if dotted := re.match(r"\w+(?:(?:\.|::)\w+)+", failure):
        parts = re.split(r"\.|::", dotted[0])
        modules = [part for part in parts[:-1] or parts if re.match("test_|.*_test$", part)]
        module = parts[-1] if "_FailedTest" in parts else "".join(modules[-1:])
        return module and f"{module}.py", parts[-1]
    return "", failure


def _words(text: str) -> set[str]:
    words = re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", text)
    stem = Stemmer.Stemmer("english").stemWords
    return set(stem([word.lower() for word in words if len(word) > 1])) - set(stem(_COMMON.split()))
