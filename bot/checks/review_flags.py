"""What a reviewer should look at, because it could make green checks mean less."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

from bot.checks.change import FileChange, Function, functions, split_tests
from bot.project.manifests import dependencies, is_manifest, parse
from bot.project.paths import is_test
from bot.text.outbound import code

LARGE_DELETION = 100
"""Lines that go, beyond those that come: in one file, or three times as many in all."""
MAX_NAMED = 5

_SKIP = re.compile(
    r"""\b(mark\.(skip|skipif|xfail)|pytest\.(skip|xfail|importorskip)|skipTest|SkipTest
        |unittest\.(skip\w*|expectedFailure)|(it|test|describe|t|this)\.(skip\w*|only|todo|fail\w+)
        |\.expectFailure|t\.Skip\w*|__test__\ =\ False)\b
    | ^(x(it|test|describe)|f(it|describe))[ (] | \b(skip|todo|expectFailure):\ *(true|["'])
    | ^@(skip\w*|expectedFailure|Disabled|Ignore)\b | ^\#\[ignore | ^//go:build\ ignore""",
    re.VERBOSE,
)
_WAY_OUT = re.compile(r"(return|try|except|catch|if +\(?(False|false|0))\b|/\*|\"\"\"$")
_MARK = re.compile(r"@|#\[")
"""A decorator or an attribute, such as `#[should_panic]`, can turn what a test means around."""
_PYTHON_EXAMPLE = re.compile(r"""(?m)^[ \t]*>>> .*(?:\n(?![ \t]*(?:$|\"{3}|'{3}|```)).*)*""")
_RUST_EXAMPLE = re.compile(r"(?ms)^```.*?^```")
_INERT = re.compile(
    r"$|#(?!\[)|//|(import|from|use|using)\b|const .*require\(|[A-Za-z_]\w*,$|[(){}\[\];,]+$"
)
_CI = re.compile(
    r"\.github/(workflows|actions)/|\.(circleci|buildkite)/|(.*/)?(\.(gitlab-ci|travis)\.ya?ml"
    r"|Jenkinsfile|azure-pipelines\.ya?ml|\.pre-commit-config\.yaml)$"
)
_TEST_CONFIG = re.compile(
    r"(.*/)?(conftest\.py|\.?pytest\.(ini|toml)|tox\.(ini|toml)|noxfile\.py|\.coveragerc"
    r"|(jest|vitest|karma|playwright|cypress)\.(config|conf|setup|workspace)\.\w+|\.mocharc\.\w+"
    r"|phpunit\.xml.*|\.rspec|nextest\.toml|\.?ruff\.toml|\.flake8|mypy\.ini|eslint\.config\.\w+"
    r"|\.eslintrc.*|\.golangci\.ya?ml)$"
)
_TEST_KEYS = re.compile(r"(?i)(pre|post)?(test|lint).*|pytest|jest|mocha|ava|tox|coverage|doctest")
_BUILD_FILE = re.compile(r"(.*/)?(setup\.cfg|pom\.xml|[\w.]+\.gradle(\.kts)?|vite\.config\.\w+)$")
_MIGRATION = re.compile(r"(?i)(?!.*\bdown\.sql$)(.*/)?(migrations?|migrate|alembic|drizzle)/")
_WAY_BACK = re.compile(r"(?im)\bdown(grade)?([(:]| =|\s*$)")
_DROP = re.compile(
    r"(?i)\b(drop[ _]?(column|table)|remove_column)\b|migrations\.(RemoveField|DeleteModel)\b"
)


def flags(change: Sequence[FileChange], commands: str, moved: Mapping[str, str]) -> tuple[str, ...]:
    """`commands` are the configured checks, whose own scripts count as configuration.

    `moved` gives the new path of each renamed file, by its old one.
    """
    existing = [
        edit for edit in change if _tests(edit, edit.old) and not _TEST_CONFIG.match(edit.path)
    ]
    now = [test for edit in change for test in _test_definitions(edit, edit.new).values()]
    deleted = [edit.path for edit in existing if _loses_tests(edit, now, change)]
    changed = [e.path for e in existing if e.path not in deleted and _weakens(e)]
    skipped = [e.path for e in change if adds_a_skip(e)]
    carried = {moved.get(edit.path): dependencies(edit.path, edit.old or "") for edit in change}
    added = {
        name
        for edit in change
        for name in dependencies(edit.path, edit.new or "")
        - dependencies(edit.path, edit.old or "")
        - carried.get(edit.path, set())
    }
    gone = [edit.path for edit in change if edit.new is None and edit.path not in moved]
    found = {
        "existing tests were deleted": deleted,
        "files were deleted": [path for path in gone if path not in deleted],
        "an existing test was changed": changed,
        "an example that may run as a doctest was changed": [
            edit.path for edit in change if edit.path not in changed and _alters_example(edit)
        ],
        "tests were skipped": skipped,
        "test configuration was changed": settings_of_tests(change, commands),
        "CI configuration was changed": [edit.path for edit in change if _CI.match(edit.path)],
        "a migration drops a column or a table": [e.path for e in change if _drops_data(e)],
        "dependencies were added": sorted(added),
    }
    phrases = [f"{what} ({_list(names)})" for what, names in found.items() if names]
    return (*phrases, *_large_deletions(change, moved))


def settings_of_tests(change: Sequence[FileChange], commands: str) -> list[str]:
    words = {word.removeprefix("./") for word in re.findall(r"[\w./-]+", commands)}
    return [edit.path for edit in change if _configures_tests(edit, words)]


def adds_a_skip(edit: FileChange) -> bool:
    return _skips(edit.new, edit) > _skips(edit.old, edit)


def files_with_more_tests(change: Sequence[FileChange]) -> list[str]:
    """None unless the change as a whole has more tests, so not for one that moves."""
    gains = {
        edit.path: len(_test_definitions(edit, edit.new)) - len(_test_definitions(edit, edit.old))
        for edit in change
    }
    return [path for path, gain in gains.items() if gain > 0] if sum(gains.values()) > 0 else []


def _tests(edit: FileChange, text: str | None) -> str:
    return split_tests(edit.path, text or "")[1]


def _test_definitions(edit: FileChange, text: str | None) -> dict[str, Function]:
    found = functions(edit.path, _tests(edit, text))
    return {name: function for name, function in found.items() if function.is_test}


def _loses_tests(edit: FileChange, now: Collection[Function], change: Sequence[FileChange]) -> bool:
    """A test that moved to another test file is not lost."""
    before = _test_definitions(edit, edit.old)
    if edit.new is None and not before:
        return not any(_tests(other, other.new) == edit.old for other in change)
    here = _test_definitions(edit, edit.new)
    return any(name not in here and test not in now for name, test in before.items())


def _weakens(edit: FileChange) -> bool:
    """Lines were taken out or altered, or a way out was put into a test. Adding is harmless."""
    if edit.new is None:
        return False
    old, new = _tests(edit, edit.old), _tests(edit, edit.new)
    before, after = _test_definitions(edit, edit.old), _test_definitions(edit, edit.new)
    for name in before.keys() & after.keys():
        was, now = Counter(before[name].lines), Counter(after[name].lines)
        if was - now or any(map(_WAY_OUT.match, now - was)):
            return True
        if any(_MARK.match(line) and not _SKIP.search(line) for line in now - was):
            return True
    lost = Counter(map(str.strip, old.split("\n"))) - Counter(map(str.strip, new.split("\n")))
    return not all(map(_INERT.match, lost))


def _alters_example(edit: FileChange) -> bool:
    lost = _example_lines(edit.path, edit.old or "") - _example_lines(edit.path, edit.new or "")
    return edit.new is not None and any(lost)


def _example_lines(path: str, text: str) -> Counter[str]:
    if path.endswith(".rs"):
        examples = _RUST_EXAMPLE.findall("\n".join(re.findall(r"(?m)^[ \t]*//[/!] *(.*)", text)))
    else:
        examples = _PYTHON_EXAMPLE.findall(text)
    return Counter(line.strip() for example in examples for line in example.split("\n"))


def _skips(text: str | None, edit: FileChange) -> int:
    return sum(bool(_SKIP.search(line.strip()[:500])) for line in _tests(edit, text).split("\n"))


def _configures_tests(edit: FileChange, words: set[str]) -> bool:
    path = edit.path
    if _TEST_CONFIG.match(path):
        return True
    if edit.old is None:
        return "[tool.pytest" in (edit.new or "") and path.endswith("pyproject.toml")
    if is_manifest(path) and path.endswith((".toml", "package.json")):
        old, new = (list(_test_settings(parse(path, text or ""))) for text in (edit.old, edit.new))
        return old != new
    if _BUILD_FILE.match(path):
        return any(re.search("(?i)test|surefire|addopts", s) for s in edit.added + edit.removed)
    if path in words:  # It may be the command's script, or only what the command is pointed at.
        named_so = not is_test(path) and re.search("test|check|lint", path)
        return bool(named_so) or path.endswith(".sh")
    return path.lower().endswith("makefile") and "make" in words


def _test_settings(table: dict[str, Any], depth: int = 0) -> Iterator[tuple[str, Any]]:
    for key, value in table.items():
        if _TEST_KEYS.fullmatch(key):
            yield key, value
        elif isinstance(value, dict) and depth < 3 and "ependenc" not in key:
            yield from _test_settings(value, depth + 1)


def _drops_data(edit: FileChange) -> bool:
    """Generators write a rename as a drop and an addition, and tests start from empty tables."""

    def drops(text: str | None) -> int:
        return len(_DROP.findall(_WAY_BACK.split(text or "")[0]))

    return bool(_MIGRATION.match(edit.path)) and drops(edit.new) > drops(edit.old)


def _large_deletions(change: Sequence[FileChange], moved: Mapping[str, str]) -> Iterator[str]:
    net: Counter[str] = Counter()
    for edit in change:
        if not is_manifest(edit.path):
            net[moved.get(edit.path, edit.path)] += len(edit.removed) - len(edit.added)
    losses = +net
    lost = sum(losses.values())
    if lost >= 3 * LARGE_DELETION or max(losses.values(), default=0) >= LARGE_DELETION:
        worst = sorted(losses, key=lambda path: -losses[path])
        yield f"a large deletion of {lost:,} lines ({_list(worst)})"


def _list(names: Sequence[str]) -> str:
    more = f" and {len(names) - MAX_NAMED:,} more" if len(names) > MAX_NAMED else ""
    return ", ".join(code(name[:200]) for name in names[:MAX_NAMED]) + more
