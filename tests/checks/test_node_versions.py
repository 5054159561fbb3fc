"""What `node_modules` holds is compared with a change."""

import json

import pytest

from bot.checks.node_versions import stale_package
from bot.project.dependency_changes import dependency_changes
from bot.tree import File, MemoryTree
from tests.packages import package_json

LOCKS = [
    ("package-lock.json", json.dumps({"packages": {"node_modules/@a/pad": {"version": "V"}}})),
    ("pnpm-lock.yaml", "packages:\n  '@a/pad@V':\n    resolution: {}\n"),
    ("pnpm-lock.yaml", "packages:\n  /@a/pad@V(react@18.0.0):\n    resolution: {}\n"),
    ("yarn.lock", '"@a/pad@^1.0.0":\n  resolved "https://registry.test/@a/pad/-/pad-V.tgz#1a"\n'),
    ("yarn.lock", '"@a/pad@npm:^1.0.0":\n  resolution: "@a/pad@npm:V"\n'),
    ("bun.lock", '{"packages": {"@a/pad": ["@a/pad@V", ""],}}'),
]


def install(folder, version):
    folder.mkdir(parents=True)
    (folder / "package.json").write_text(package_json(version=version))


def stale(root, files, changes):
    old, new = (
        MemoryTree({path: File(text.encode()) for path, text in side.items()})
        for side in (files, files | changes)
    )
    (change,) = dependency_changes(old, new, changes)
    return stale_package(root, old, new, change)


@pytest.mark.parametrize(("name", "text"), LOCKS)
@pytest.mark.parametrize(("had", "is_stale"), [("1.0.0", True), ("1.1.0", False)])
def test_a_version_that_the_lock_has_replaced_is_stale(tmp_path, name, text, had, is_stale):
    install(tmp_path / "node_modules/@a/pad", had)
    files = {"package.json": "{}", name: text.replace("V", "1.0.0")}
    assert bool(stale(tmp_path, files, {name: text.replace("V", "1.1.0")})) == is_stale


@pytest.mark.parametrize(
    ("had", "wanted", "is_stale"),
    [
        ("1.2.0", "^1.10.0", True),
        ("2.0.0", "^1.0.0", True),
        ("0.3.0", "^0.2.0", True),
        ("1.3.0", "~1.2.0", True),
        ("1.2.1", "1.2.0", True),
        ("1.10.0", "^1.2.0", False),
        ("3.0.0", ">=1.2.0", False),
        ("1.0.0", "^1.0.0 || ^2.0.0", False),
        ("1.0.0", "latest", False),
    ],
)
def test_a_version_outside_a_plain_range_is_stale(tmp_path, had, wanted, is_stale):
    install(tmp_path / "node_modules/pad", had)
    files = {"package.json": package_json(workspaces=["web"]), "web/package.json": "{}"}
    bump = {"web/package.json": package_json(dependencies={"pad": wanted})}
    assert bool(stale(tmp_path, files, bump)) == is_stale


@pytest.mark.parametrize(
    ("path", "keys"),
    [
        ("package.json", {"dependencies": {"pad": "2.0.0"}, "resolutions": {"pad": "1.0.0"}}),
        ("package.json", {"peerDependencies": {"pad": "2.0.0"}}),
        ("package.json", {"dependencies": {"own": "2.0.0"}}),
        ("docs/package.json", {"dependencies": {"pad": "2.0.0"}}),
    ],
)
def test_overrides_peers_links_and_other_projects_are_not_stale(tmp_path, path, keys):
    install(tmp_path / "node_modules/pad", "1.0.0")
    install(tmp_path / "own", "1.0.0")
    (tmp_path / "node_modules/own").symlink_to("../own")
    assert stale(tmp_path, {"package.json": "{}"}, {path: package_json(**keys)}) is None


@pytest.mark.parametrize("there", ["", "node_modules/pad", ".pnp.cjs"])
def test_an_optional_package_that_the_install_left_out_is_named(tmp_path, there):
    if there:
        install(tmp_path / there, "1.0.0")
    old, new = (
        {"package.json": package_json(optionalDependencies={"fsevents": "^2.0.0", **more})}
        for more in ({}, {"pad": "^1.0.0"})
    )
    reason = stale(tmp_path, old, new)
    assert reason is None if there else "left out `pad`" in reason
