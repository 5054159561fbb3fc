import pytest

from bot.project.dependency_changes import committed_packages, dependency_changes
from bot.project.manifests import dependencies
from bot.project.package_managers import Packages, can_relock, lock_command
from bot.project.untried_edits import untried_edits
from bot.tree import File, MemoryTree
from tests.packages import package_json

PAD = package_json(dependencies={"pad": "1"})
PYTHON_PAD = "project.dependencies = ['pad']"
COMPUTED = {"setup.py": "from cart.info import R\nsetup(open('a.json'), install_requires=R)"}
DYNAMIC = {"a/pyproject.toml": "project.dynamic = ['dependencies']"}
USES = "tool.poetry.dependencies.own.path = '{}'"


def tree(files):
    return MemoryTree({path: File(text.encode()) for path, text in files.items()})


def changes(files, edits):
    return dependency_changes(tree(files), tree(files | edits), edits)


@pytest.mark.parametrize(
    ("files", "edits", "expected"),
    [
        ({"uv.lock": ""}, {"pyproject.toml": PYTHON_PAD}, [("uv", "")]),
        ({"a/poetry.lock": ""}, {"a/pyproject.toml": PYTHON_PAD}, [("poetry", "a")]),
        ({"pdm.lock": ""}, {"pyproject.toml": PYTHON_PAD}, [("other", "")]),
        (
            {"pyproject.toml": "tool.uv.workspace.members = ['libs/*']"},
            {"libs/a/pyproject.toml": PYTHON_PAD},
            [("uv", "")],
        ),
        ({}, {"api/requirements/dev.txt": "pad"}, [("pip", "api")]),
        (
            {"package.json": package_json(workspaces=["libs/*"]), "yarn.lock": ""},
            {"libs/a/package.json": PAD, "site/package.json": PAD},
            [("yarn", ""), ("npm", "site")],
        ),
        (
            {"package.json": package_json(workspaces=["libs/*", "apps/**"])},
            {"libs/a/example/package.json": PAD, "apps/a/b/package.json": PAD},
            [("npm", ""), ("npm", "libs/a/example")],
        ),
        (
            {"app/package.json": package_json(dependencies={"a": "file:../a"})},
            {"a/package.json": PAD},
            [("npm", "a"), ("npm", "app")],
        ),
        (
            {"pyproject.toml": USES.format("a"), "a/pyproject.toml": USES.format("../b")},
            {"b/pyproject.toml": USES.format("../a")},
            [("poetry", ""), ("poetry", "a"), ("poetry", "b")],
        ),
        ({"package.json": PAD}, {".yarnrc.yml": "catalog: {pad: 2.0.0}"}, [("yarn", "")]),
        ({"package.json": PAD}, {".yarnrc.yml": "enableTelemetry: false"}, []),
        ({"pnpm-lock.yaml": ""}, {".pnpmfile.cjs": "exports.hooks = {};"}, [("pnpm", "")]),
        ({"Cargo.lock": ""}, {"a/Cargo.toml": "dependencies.pad = '1'"}, [("cargo", "")]),
        ({"Cargo.toml": "[workspace]"}, {"a/Cargo.toml": "dependencies.b = '1'"}, [("cargo", "")]),
        ({"Cargo.toml": "[package]"}, {"a/Cargo.toml": "dependencies.b = '1'"}, [("cargo", "a")]),
        (
            {"Cargo.toml": "workspace.exclude = ['a/']"},
            {"a/b/Cargo.toml": "dependencies.pad = '1'"},
            [("cargo", "a/b")],
        ),
        ({"go.mod": "module a"}, {"go.sum": "b"}, [("go", "")]),
        ({"pyproject.toml": PYTHON_PAD}, {"pylock.toml": "a = 1"}, [("other", "")]),
        ({"pyproject.toml": PYTHON_PAD}, {"requirements.lock": "pad==2"}, [("other", "")]),
        ({}, {"tests/fixtures/package.json": PAD}, []),
        (
            {"package.json": package_json(workspaces=["apps/*"])},
            {"apps/vendor/package.json": PAD},
            [("npm", "")],
        ),
        (
            {"package.json": package_json(dependencies={"a": "file:third_party/a"})},
            {"third_party/a/package.json": PAD, "third_party/b/package.json": PAD},
            [("npm", "")],
        ),
        (
            {".github/gpte.yml": "suites: {a: {path: vendor}}", "vendor/package.json": PAD},
            {"vendor/yarn.lock": "a"},
            [("yarn", "vendor")],
        ),
        (
            {".github/workflows/a.yml": "go mod vendor", "setup.py": ""},
            {"vendor/a/requirements.txt": "pad", "vendor/a/package.json": PAD},
            [],
        ),
        ({"requirements.txt": "-r base.txt"}, {"base.txt": "pad==2"}, [("pip", "")]),
        ({".github/workflows/a.yml": "pip install -r a.pip"}, {"a.pip": "pad>1"}, [("pip", "")]),
        ({"setup.py": "open('VERSION.txt')"}, {"VERSION.txt": "1.2"}, []),
        ({"test_a.py": "open('expected.txt')"}, {"expected.txt": "pad==2"}, []),
        (COMPUTED, {"cart/info.py": "R = ['pad>=%s' % V]"}, [("pip", "")]),
        (COMPUTED, {"a.json": '{"install_requires": ["pad"]}'}, [("pip", "")]),
        (COMPUTED, {"cart/__init__.py": "V = '2'", "cart/other.py": "R = ['pad>=2']"}, []),
        ({"setup.py": "import a\nsetup(**a.ALL)"}, {"a.py": "R = ['pad==2']"}, [("pip", "")]),
        ({"setup.py": "import a\nsetup(version=a.V)"}, {"a.py": "R = ['pad==2']"}, []),
        (DYNAMIC | {"a/uv.lock": ""}, {"a/hatch_build.py": "R = ['pad==2']"}, [("uv", "a")]),
    ],
)
def test_a_change_belongs_to_the_tool_and_the_folder_that_hold_the_lock(files, edits, expected):
    assert [c.packages for c in changes(files, edits)] == [Packages(*pair) for pair in expected]


def test_any_edit_to_a_file_that_a_build_takes_its_requirements_from_is_installed():
    files = COMPUTED | {"cart/info.py": "V = 1\nR = [f'pad>={V}']"}
    (change,) = changes(files, {"cart/info.py": files["cart/info.py"].replace("1", "2")})
    assert change.needs_install
    assert change.is_computed


@pytest.mark.parametrize(("settings", "stays"), [("", True), ("tool.uv.resolution = 'a'", False)])
def test_uv_keeps_the_variable_that_alone_explains_the_locks_mode(settings, stays):
    files = {"pyproject.toml": settings, "uv.lock": "options.resolution-mode = 'lowest'"}
    assert ("UV_RESOLUTION" not in lock_command(tree(files), Packages("uv"))) == stays


@pytest.mark.parametrize(
    ("path", "old", "new", "installs"),
    [
        ("package.json", PAD, package_json(dependencies={"pad": "1"}, scripts={"a": "b"}), None),
        ("package.json", PAD, package_json(dependencies={"pad": "1"}, version="2"), False),
        ("package.json", PAD, package_json(dependencies={"pad": "1"}, overrides={"a": "2"}), True),
        ("package.json", PAD, "{", True),
        ("requirements.txt", "a\nb==1\n", "\ufeffb==1  # why\r\na\r\n", None),
        ("requirements.txt", "a", "-r more.txt\na", True),
        ("setup.py", "r = ['a']\nf(v=1, install_requires=r)", "f(install_requires=['a'])", None),
        ("setup.py", "f(install_requires=g(1))", "f(install_requires=g(2))", True),
        ("setup.py", "f(**{'install_requires': ['a']})", "f(**{'install_requires': ['b']})", True),
        ("setup.py", "r = []\nf(install_requires=r)", "r = []\nr+=a\nf(install_requires=r)", True),
        ("pyproject.toml", "", "tool.pdm.dev-dependencies.test = ['pad']", True),
        ("pyproject.toml", "tool.uv.package = false", "tool.uv.package = true", True),
        ("pyproject.toml", "", "tool.uv.default-groups = ['lint']", True),
        ("pyproject.toml", "", "project.description = 'a'\ntool.poetry.readme = 'b'", None),
        ("go.mod", "require (\n\ta.io/b v1 // indirect\n)", "require a.io/b v1", None),
        ("go.mod", "require (\n\ta.io/b v1\n)", "require (\n\ta.io/b v2\n)", True),
    ],
)
def test_only_what_decides_the_versions_needs_an_install(path, old, new, installs):
    found = [change.needs_install for change in changes({path: old}, {path: new})]
    assert found == ([] if installs is None else [installs])


@pytest.mark.parametrize(
    ("path", "text", "old", "new"),
    [
        ("pyproject.toml", "project.dependencies = [%s]", "'b', 'a'", "'a', 'b'"),
        ("pyproject.toml", "dependency-groups.dev = [%s]", "'b', 'a'", "'a', 'b'"),
        ("pyproject.toml", "project.optional-dependencies = {%s}", "", "old = []"),
        ("pyproject.toml", "tool.poetry.group.docs.optional = %s", "false", "true"),
        ("package.json", '{"bin": "%s"}', "a.js", "b.js"),
        ("package.json", '{"peerDependenciesMeta": {"a": {"optional": %s}}}', "false", "true"),
        ("package.json", '{"dependenciesMeta": {"a": {"built": %s}}}', "false", "true"),
    ],
)
def test_what_only_a_lock_records_is_locked_again_and_not_installed(path, text, old, new):
    (change,) = changes({path: text % old}, {path: text % new})
    assert not change.needs_install


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("pyproject.toml", PYTHON_PAD + "\n[tool.deptry]\nignore_dependencies = ['x']"),
        ("pyproject.toml", "tool.poetry.dependencies = {python = '^3.11', PAD = '1'}"),
        ("package.json", package_json(dependencies={"pad": "1"}, peerDependenciesMeta={"x": {}})),
        ("Gemfile", "# gem 'x'\ngem 'pad'"),
        ("environment.yml", "channels:\n  - x\ndependencies:\n  - pip: [pad]"),
        ("a.csproj", '<P><!-- <PackageReference Include="x"/> --><PackageReference Include="pad"/></P>'),  # noqa: E501
    ],
)  # fmt: skip
def test_what_only_looks_like_a_dependency_is_none(path, text):
    assert dependencies(path, text) == {"pad"}
    assert not dependencies(f"node_modules/ink/{path}", text)


def test_a_header_that_was_written_inside_its_own_folder_runs_there():
    command = "uv pip compile base.in -o base.txt"
    files = tree({"requirements/base.in": "pad", "requirements/base.txt": f"#    {command}\n"})
    found = lock_command(files, Packages("pip"), ["requirements/base.in"])
    assert found == f"(cd ./requirements && {command})"


def test_a_compiled_requirements_file_is_made_again_by_the_command_in_its_header():
    files = tree({"requirements.txt": "#\n#    pip-compile --strip-extras\n#\npad==1\n"})
    assert lock_command(files, Packages("pip"), ["requirements.in"]) == "pip-compile --strip-extras"
    assert lock_command(files, Packages("pip"), ["requirements.txt"]) is None


@pytest.mark.parametrize(
    ("edited", "compiled"),
    [("testing.in", ["all"]), ("base.in", ["base", "all"]), ("docs.in", ["docs"]), ("x.in", [])],
)
def test_a_compiled_file_follows_the_files_that_its_source_includes(edited, compiled):
    command = "pip-compile requirements/{}.in".format
    files = {f"{name}.txt": f"#    {command(name)}\n" for name in ("all", "base", "docs")}
    files |= {"all.in": "-r ./testing.in\n", "testing.in": "-c base.txt\n-r all.in\npad\n"}
    project = tree({f"requirements/{name}": text for name, text in files.items()})
    found = lock_command(project, Packages("pip"), [f"requirements/{edited}"])
    assert found == (" && ".join(map(command, compiled)) or None)


@pytest.mark.parametrize(
    ("path", "text", "expected"),
    [
        ("a/pyproject.toml", "project.scripts.cart = 'cart:{}'", ["a"]),
        ("pyproject.toml", "project.entry-points.pytest11.cart = '{}'", [""]),
        ("pyproject.toml", "tool.poetry.scripts.cart = 'cart:{}'", [""]),
        ("setup.py", "E = dict(console_scripts=['cart = {}'])\nsetup(entry_points=E)", [""]),
        ("setup.cfg", "[options.entry_points]\nconsole_scripts = cart = {}", [""]),
        ("pyproject.toml", "project.scripts.cart = 'cart:main'\nproject.version = '{}'", []),
        ("pyproject.toml", "tool.hatch.envs.default.scripts.test = '{}'", []),
    ],
)
def test_a_project_is_installed_again_if_its_entry_points_change(path, text, expected):
    found = changes({path: text.format("old")}, {path: text.format("new")})
    due = [change for change in found if change.needs_install]
    assert [list(change.to_reinstall) for change in due] == [[folder] for folder in expected]


def test_only_a_lock_of_a_known_tool_can_be_made_again():
    files = tree({"web/pnpm-lock.yaml": "", "Gemfile.lock": ""})
    assert [can_relock(files, path) for path in files.paths()] == [True, False]


@pytest.mark.parametrize("path", ["patches/pad+1.0.0.patch", ".yarn/patches/pad-npm-1.patch"])
def test_a_packages_patch_is_installed_like_a_new_version(path):
    (change,) = changes({"package.json": PAD}, {path: "+a"})
    assert (change.packages, change.needs_install) == (Packages("npm"), True)
    assert changes({}, {path: "+a"}) == []


def test_only_the_overrides_that_changed_are_locked_again():
    old = {"package.json": package_json(overrides={"a": "1"}), "package-lock.json": ""}
    new = {"a": "1", "@b/c@2": {".": "3", "d": "4"}}
    (change,) = changes(old, {"package.json": package_json(overrides=new)})
    assert " -- @b/c d " in lock_command(tree(old), change.packages, (), change.overridden)


GROUPS = "dependency-groups = {dev = ['pad'], lint = ['ink']}\n"
REQUIRED = "[tool.poetry]\ndependencies.pad = '1'\n"
OPTIONAL = "[tool.poetry]\ndependencies.pad.optional = true\n"


@pytest.mark.parametrize(
    ("old", "new", "is_displaced"),
    [
        (GROUPS, GROUPS + "tool.uv.default-groups = ['lint']", True),
        (GROUPS + "tool.uv.default-groups = 'all'", GROUPS + "tool.uv.default-groups = []", True),
        (GROUPS, GROUPS + "tool.uv.default-groups = 'all'", False),
        (GROUPS + "tool.poetry.name = 'a'", GROUPS + "tool.poetry.group.dev.optional = true", True),
        (GROUPS, GROUPS.replace("dev", "test"), True),
        ("project.dependencies = ['pad']", "project.optional-dependencies.a = ['pad']", True),
        (OPTIONAL + "extras.a = ['pad']", OPTIONAL + "extras.b = ['pad']", True),
        (OPTIONAL + "extras.a = ['pad']", OPTIONAL + "extras = {a = ['pad'], b = ['pad']}", False),
        ("tool.poetry.dependencies.pad = '1'", OPTIONAL, True),
        (REQUIRED, REQUIRED + "extras.a = ['pad']", True),
        (REQUIRED + "extras.a = ['pad']", REQUIRED, False),
        ("dependency-groups.dev = ['pad']", "project.dependencies = ['pad']", False),
        ("dependency-groups.dev = ['pad']", "dependency-groups.dev = ['pad>1']", False),
    ],
)
def test_a_package_is_displaced_if_an_install_that_got_it_now_misses_it(old, new, is_displaced):
    (change,) = changes({"pyproject.toml": old}, {"pyproject.toml": new})
    assert ("pad" in change.displaced) == is_displaced


@pytest.mark.parametrize(
    ("old", "new", "is_narrowed"),
    [
        ("'1'", "{version = '1', python = '<3.9'}", True),
        ("[{version = '1', python = '<3'}, {python = '>3'}]", "{python = '<3'}", True),
        ("{version = '1', python = '<3.9'}", "{version = '2', python = '<3.9'}", False),
        ("{version = '1', python = '<3.9'}", "'1'", False),
    ],
)
def test_a_package_is_narrowed_if_its_new_condition_may_leave_it_out(old, new, is_narrowed):
    was, now = ({"pyproject.toml": f"tool.poetry.dependencies.pad = {one}"} for one in (old, new))
    (change,) = changes(was, now)
    assert ("pad" in change.narrowed) == is_narrowed


@pytest.mark.parametrize(
    ("path", "old", "new", "named"),
    [
        ("pyproject.toml", "", "tool.hatch.build.exclude = ['a']", "tool.hatch.build.exclude"),
        ("pyproject.toml", "", f"{PYTHON_PAD}\ntool.new.key = 1", "tool.new.key"),
        ("pyproject.toml", "", f"{PYTHON_PAD}\ntool.new.key = 1\ntool.uv.package = true", None),
        ("pyproject.toml", "", "tool.ruff.fix = true\nproject.description = 'a'", None),
        ("package.json", "{}", '{"scripts": {"postinstall": "a", "b": ""}}', "scripts.postinstall"),
        ("package.json", "{}", '{"packageManager": "pnpm@9.0.0"}', "packageManager"),
        ("package.json", "{}", '{"dependencies": {"pad": "1"}, "os": ["linux"]}', None),
        ("setup.cfg", "[flake8]\na = 1", "[flake8]\na = 2\n[options]\nb = 1", "options.b"),
        ("setup.py", "f(packages=['a'])", "f(packages=['b'])", ""),
        ("setup.py", "f(\ninstall_requires=['a'])", "f(  # Why\ninstall_requires=['b'])", None),
        ("pyproject.toml", "", "project.classifiers = ['a']\ntool.poetry.homepage = 'b'", None),
        ("pyproject.toml", "", "project.license = 'MIT'", "project.license"),
        ("setup.cfg", "", "[metadata]\nclassifiers = a\nauthor_email = b", None),
        ("setup.py", "setup(classifiers=['a'])", "setup(url='c', classifiers=['a', 'b'])", None),
        ("setup.py", "setup(a=' #',\nb=1)", "setup(a=' #',\nb=2)", ""),
        ("setup.py", "setup(description='a')", "setup(description=read('b'))", ""),
        ("setup.py", "f(install_requires=['a'])", "f(install_requires=['a', 'b',\n])", None),
        ("requirements.txt", "a==1 --hash=b", "a==1 --hash=c", ""),
        ("requirements.txt", "a\nb\n", "b  # why\r\na", None),
        ("Gemfile", "source 'a'", "source 'b'", ""),
        (".npmrc", "", "legacy-peer-deps=true", ""),
        ("uv.lock", "version = 1", None, ""),
        ("Cargo.toml", "", "profile.dev.debug = false", None),
        ("tests/fixtures/package.json", "{}", '{"os": []}', None),
        ("vendor/a/pyproject.toml", "", PYTHON_PAD, ""),
        ("vendor/a/uv.lock", "", "version = 1", ""),
    ],
)
def test_an_edit_that_starts_no_install_is_named_unless_it_is_harmless(path, old, new, named):
    before, after = (tree({"go.mod": ""} | ({} if t is None else {path: t})) for t in (old, new))
    expected = [] if named is None else [f"{path}: {named}" if named else path]
    assert list(untried_edits(before, after, [path])) == expected


def test_a_packages_module_called_setup_is_no_untried_edit():
    files = {"pyproject.toml": "", "shop/__init__.py": ""}
    before, after = (tree(files | {"shop/setup.py": text}) for text in ("a = 1", "a = 2"))
    assert not list(untried_edits(before, after, ["shop/setup.py"]))


@pytest.mark.parametrize(
    ("path", "whole", "line"),
    [("requirements.txt", "{}", "pad=={}\n"), ("go.mod", "require (\n{})\n", "pad v{}\n")],
)
def test_conflict_markers_change_a_manifest_but_are_no_packages(path, whole, line):
    ours, theirs = line.format(1), line.format(2)
    conflict = f"<<<<<<< ours\n{ours}||||||| base\n=======\n{theirs}>>>>>>> theirs\n"
    (change,) = changes({path: whole.format(ours + theirs)}, {path: whole.format(conflict)})
    assert (change.added, change.needs_install) == (set(), True)


@pytest.mark.parametrize("sign", ["lib/pad-1.dist-info/RECORD", "lib/composer/installed.json"])
def test_what_pip_or_composer_installed_is_known_among_committed_files(sign):
    tree = MemoryTree(dict.fromkeys([sign, "lib/pad.py", "library.py"], File(b"")))
    assert set(committed_packages(tree)) == {sign, "lib/pad.py"}


SCRIPT = "# /// script\n# dependencies = ['pad=={}']\n# ///\n".format
CRATES = {"a/Cargo.toml": "", "b/Cargo.toml": ""}
PATCHED = "patch.crates-io.pad.path = 'pad'"


@pytest.mark.parametrize(
    ("files", "edits", "expected"),
    [
        (CRATES, {".cargo/config.toml": PATCHED}, [("cargo", "a"), ("cargo", "b")]),
        (CRATES, {"b/.cargo/config": PATCHED}, [("cargo", "b")]),
        (CRATES, {".cargo/config.toml": "alias.t = 'test'"}, []),
        ({"bin/tool": SCRIPT(1)}, {"bin/tool": SCRIPT(2)}, [("other", "bin")]),
        ({"a.py": SCRIPT(1)}, {"a.py": SCRIPT(2).replace("\n", "\r\n")}, [("other", "")]),
        ({"a.py": SCRIPT(1)}, {"a.py": f"{SCRIPT(1)}import pad\n"}, []),
        ({}, {"a.py": f'SAMPLE = """\n{SCRIPT(1)}"""\n', "a.md": SCRIPT(1)}, []),
    ],
)
def test_cargos_settings_and_a_scripts_own_list_are_dependencies(files, edits, expected):
    found = [change.packages for change in changes(files, edits) if change.needs_install]
    assert found == [Packages(*pair) for pair in expected]


@pytest.mark.parametrize(
    ("manifest", "text", "counts"),
    [
        ("pnpm-workspace.yaml", "patchedDependencies: {pad: fixes/pad+1.patch}", True),
        (
            "package.json",
            package_json(scripts={"prepare": "patch-package --patch-dir fixes"}),
            True,
        ),
        ("package.json", PAD, False),
    ],
)
def test_a_patch_counts_wherever_a_manifest_finds_it(manifest, text, counts):
    found = changes({"package.json": PAD, manifest: text}, {"fixes/pad+1.patch": "a"})
    assert [change.needs_install for change in found] == [True] * counts


@pytest.mark.parametrize("line", ["./pad-{}.whl", "git+https://a.test/pad@v{}", "pad @ file:{}"])
def test_an_included_file_counts_if_it_picks_versions_by_address(line):
    files = {"requirements.txt": "-r own.txt", "own.txt": line.format(1)}
    (change,) = changes(files, {"own.txt": line.format(2)})
    assert change.needs_install


@pytest.mark.parametrize(("step", "named"), [("make install", ["a.sh"]), ("make test", [])])
def test_an_edit_to_a_script_behind_cis_install_is_named(step, named):
    ci = f"on: push\njobs: {{t: {{runs-on: ubuntu-latest, steps: [run: {step}]}}}}"
    files = {".github/workflows/ci.yml": ci, "Makefile": "install:\n\tsh a.sh"}
    before, after = (tree(files | {"a.sh": f"pip install pad=={n}"}) for n in (1, 2))
    assert list(untried_edits(before, after, ["a.sh"])) == named
