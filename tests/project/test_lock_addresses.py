import pytest

from bot.project.lock_addresses import (
    new_registries,
    without_passed_logins,
    without_runners_settings,
)
from bot.tree import File, MemoryTree

INDEX = "--index-url https://{}a.test/simple\n\n".format
LINK = "pad @ git+https://{}a.test/pad\n".format
UV = 'source = {{ registry = "https://{}/simple" }}\n'.format
NPM = '"resolved": "https://{}/pad.tgz"\n'.format


def tree(files):
    return MemoryTree({path: File(text.encode()) for path, text in files.items()})


@pytest.mark.parametrize(
    ("source", "was", "made", "expected"),
    [
        ("", "", INDEX("me:word@") + "--trusted-host a.test\n\npad==2\n", "pad==2\n"),
        (INDEX(""), "", INDEX(""), INDEX("")),
        ("", INDEX(""), "--index-url https://mirror.test/\n\npad==2\n", INDEX("") + "pad==2\n"),
        (INDEX("${KEY}@"), INDEX("${KEY}@"), INDEX("word@"), INDEX("${KEY}@")),
        (LINK("${KEY}@"), "", LINK("word@"), LINK("${KEY}@")),
        (LINK("me@"), "", LINK("me@"), LINK("me@")),
        ("", "", "--find-links wheels\n", "--find-links wheels\n"),
    ],
)
def test_a_compiled_file_keeps_only_the_projects_indexes_and_logins(source, was, made, expected):
    path = "requirements.txt"
    was, made, expected = (f"# pip-compile\n{text}" for text in (was, made, expected))
    files = {"requirements.in": source, path: was}
    cleaned = without_runners_settings(tree(files), tree(files | {path: made}), [path])
    assert cleaned.get(path, File(made.encode())).data.decode() == expected


def test_a_lock_gains_no_login():
    path = "package-lock.json"
    cleaned = without_runners_settings(tree({}), tree({path: NPM("me:word@a.test")}), [path])
    assert cleaned[path].data.decode() == NPM("a.test")


@pytest.mark.parametrize(
    ("was", "now", "settings", "hosts"),
    [
        (UV("pypi.org"), UV("a.test:8080"), "", ["a.test:8080"]),
        (UV("a.test"), UV("pypi.org"), "", ["pypi.org"]),
        ("", UV("pypi.org") + '"url": "https://funding.test"', "", []),
        (NPM("a.test"), NPM("a.test") + NPM("b.test"), "", ["b.test"]),
        ("", NPM("a.test"), "registry=https://a.test/", []),
    ],
)
def test_a_registry_that_the_project_does_not_name_is_new(was, now, settings, hosts):
    old, new = (tree({"a.lock": text, ".npmrc": settings}) for text in (was, now))
    assert new_registries(old, new, "a.lock") == hosts


@pytest.mark.parametrize(
    ("passed", "workflow", "login"),
    [
        ("https://me:w%40rd@a.test/simple", "", ""),
        ("w@rd", "", ""),
        ("https://me:other@a.test", "", "me:w%40rd@"),
        ("https://me:w%40rd@a.test", "URL: https://me:w%40rd@a.test", "me:w%40rd@"),
    ],
)
def test_any_file_loses_only_a_login_that_the_runner_passed(passed, workflow, login):
    text = "https://{}a.test https://user:sample@a.test".format
    old, made = tree({".github/workflows/ci.yml": workflow}), text("me:w%40rd@")
    cleaned = without_passed_logins(old, tree({"api.py": made}), ["api.py"], [passed])
    assert cleaned.get("api.py", File(made.encode())).data.decode() == text(login)
