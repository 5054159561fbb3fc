"""Lock files and installs follow a change to a manifest, with the real tools."""

import base64
import hashlib
import shutil
import socket
import sys
import venv

import packaging
import pytest

from bot.agent.job import Start, Tools, open_job
from bot.agent.prompts import load_prompts
from bot.checks.stale_build import build_near
from bot.checks.suites import Suites
from bot.config import Config
from bot.project.package_managers import Packages, lock_command
from bot.run import Run, Task
from bot.sandbox import choose_sandbox
from bot.tree import File, MemoryTree
from bot.workspace import Workspace
from tests.checks.projects import UNITTEST, checking, host_env
from tests.packages import package_json, shell, tarball, wheel
from tests.programs import need

PYPROJECT = '[project]\nname = "cart"\nversion = "1"\ndependencies = [{}]\n'
SITE = ".tox/py/lib/python3/site-packages"
IGNORED = {".gitignore": ".venv/\nnode_modules/\n"}


def expects(version):
    body = f"    def test_it(self):\n        assert pad.VERSION == '{version}'\n"
    return {"test_pad.py": f"import unittest, pad\n\nclass T(unittest.TestCase):\n{body}"}


@pytest.fixture
def env(tmp_path):
    """A machine on which pip and uv know two versions of `pad`, and no registry."""
    for version in ("1.0", "2.0"):
        wheel(tmp_path / "wheels", "pad", version)
    settings = tmp_path / "home/.config/uv/uv.toml"
    settings.parent.mkdir(parents=True)
    settings.write_text(f'no-index = true\nfind-links = ["{tmp_path}/wheels"]\n')
    return host_env(
        HOME=str(tmp_path / "home"), PIP_NO_INDEX="1", PIP_FIND_LINKS=str(tmp_path / "wheels")
    )


def environment_with_pad(folder, wheels):
    """Returns its folder of packages."""
    venv.create(folder, symlinks=True)
    (site,) = folder.glob("lib/*/site-packages")
    shutil.unpack_archive(wheels / "pad-1.0-py3-none-any.whl", site, "zip")
    return site


@pytest.fixture
def with_pad(tmp_path, env):
    """An earlier step installed version 1 into the active environment. gpte will use uv on it."""
    need("uv")
    environment_with_pad(tmp_path / "venv", tmp_path / "wheels")
    return env | {"PATH": f"{tmp_path}/venv/bin:{env['PATH']}"}


def test_pip_installs_the_version_that_a_fresh_install_gets(repo, with_pad, tmp_path):
    shell(
        f"cp -a {sys.prefix}/lib/*/site-packages/pip venv/lib/*/site-packages", tmp_path, with_pad
    )
    files = {"requirements.txt": "pad<2\n"} | expects("1.0")
    with checking(repo, files, env=with_pad) as subject:
        evidence = subject.check({"requirements.txt": "pad"} | expects("2.0"))
    assert (evidence.before.status, evidence.verdict) == ("passed", "passed")
    assert "-m pip install" in evidence.setup.command


@pytest.mark.parametrize(
    ("wanted", "runner", "reason"),
    [
        ("pad==2.0", "-m unittest", "ran with `pad 1.0`, and this change asks for `pad==2.0`"),
        ("pad", "test_pad.py", "ran with `pad 1.0`, and this change asks for `pad==2.0`"),
        ("pad==2.0", "-E -m unittest", "could not see which versions the tests had"),
    ],
)
def test_tests_in_an_environment_that_the_install_missed_never_pass(
    repo, with_pad, tmp_path, wanted, runner, reason
):
    environment_with_pad(tmp_path / "other", tmp_path / "wheels")
    files = {"requirements.txt": "pad<2\n", "test.sh": f"{tmp_path}/other/bin/python {runner}"}
    keys = {"test": "sh test.sh", "sandbox": {"paths": [str(tmp_path / "other")]}}
    with checking(repo, files | expects("1.0"), env=with_pad, **keys) as subject:
        evidence = subject.check({"requirements.txt": wanted})
    assert (evidence.verdict, evidence.after.status) == ("untested", "passed")
    assert reason in evidence.reason


@pytest.mark.parametrize(
    ("other", "verdict"), [("requirements-dev.txt", "failing"), ("docs/requirements.txt", "passed")]
)
def test_a_bump_is_resolved_with_the_tests_other_requirements(
    repo, with_pad, tmp_path, other, verdict
):
    wheel(tmp_path / "wheels", "plugin", "1.0", requires=["pad<2"])
    (site,) = tmp_path.glob("venv/lib/*/site-packages")
    shutil.unpack_archive(tmp_path / "wheels/plugin-1.0-py3-none-any.whl", site, "zip")
    files = {"requirements.txt": "pad==1.0\n", other: "plugin==1.0\n"}
    with checking(repo, files | expects("1.0"), env=with_pad) as subject:
        evidence = subject.check({"requirements.txt": "pad==2.0\n"} | expects("2.0"))
    assert evidence.verdict == verdict


@pytest.mark.parametrize(
    ("also", "setup", "verdict"),
    [
        ("", None, "failing"),
        ("", "uv pip install -r requirements.txt", "failing"),
        ("pad", None, "passed"),
        ("tool[padded]", None, "passed"),
    ],
)
def test_pip_keeps_no_package_that_only_the_old_version_needed(
    repo, with_pad, tmp_path, also, setup, verdict
):
    wheel(tmp_path / "wheels", "plugin", "1.0", requires=["pad==1.0"])
    wheel(tmp_path / "wheels", "plugin", "2.0")
    extra = 'pad==1.0; extra == "padded"\nProvides-Extra: padded'
    wheel(tmp_path / "wheels", "tool", "1.0", requires=[extra])
    shell("uv pip install -p venv plugin==1.0 tool", tmp_path, with_pad)
    files = {"requirements.txt": "plugin==1.0\n", "requirements-dev.txt": also} | expects("1.0")
    with checking(repo, files, env=with_pad, setup=setup) as subject:
        evidence = subject.check({"requirements.txt": "plugin==2.0\n"})
        assert subject.check({"a.py": ""}).verdict == "passed"
    assert evidence.verdict == verdict
    assert evidence.blamed == (("test",) if verdict == "failing" else ())


@pytest.mark.parametrize("tool", ["pip", "uv"])
def test_a_dropped_extra_takes_its_packages_with_it(repo, with_pad, tmp_path, tool):
    extra = 'pad==1.0; extra == "padded"\nProvides-Extra: padded'
    wheel(tmp_path / "wheels", "tool", "1.0", requires=[extra])
    path, text, test = "requirements.txt", "tool[padded]\n", UNITTEST
    if tool == "uv":  # With no committed lock.
        path, text = "pyproject.toml", PYPROJECT.format('"tool[padded]"') + "[tool.uv]\n"
        repo.write({path: text, ".gitignore": ".venv\nuv.lock\n"})
        shell(f"uv sync --python {sys.executable}", repo.path, with_pad)
        test = f"uv run --no-sync {test}"
    else:
        shell("uv pip install -p venv tool", tmp_path, with_pad)
    with checking(repo, {path: text} | expects("1.0"), env=with_pad, test=test) as subject:
        evidence = subject.check({path: text.replace("[padded]", "")})
    assert (evidence.verdict, evidence.blamed) == ("failing", ("test",))


def test_a_package_goes_if_a_new_marker_rules_it_out(repo, with_pad, tmp_path):
    (site,) = tmp_path.glob("venv/lib/*/site-packages")
    shutil.copytree(packaging.__path__[0], site / "packaging")  # It reads the markers.
    with checking(repo, {"requirements.txt": "pad<2\n"} | expects("1.0"), env=with_pad) as subject:
        evidence = subject.check({"requirements.txt": "pad<2; python_version < '3'\n"})
    assert (evidence.verdict, evidence.blamed) == ("failing", ("test",))


def test_an_extra_that_only_the_docs_drop_stays_for_the_tests(repo, with_pad, tmp_path):
    extra = 'pad==1.0; extra == "padded"\nProvides-Extra: padded'
    wheel(tmp_path / "wheels", "tool", "1.0", requires=[extra])
    shell("uv pip install -p venv tool", tmp_path, with_pad)
    files = dict.fromkeys(("requirements.txt", "requirements-docs.txt"), "tool[padded]\n")
    with checking(repo, files | expects("1.0"), env=with_pad) as subject:
        assert subject.check({"requirements-docs.txt": "tool\n"}).verdict == "passed"


def test_only_what_cis_install_asks_for_outlives_a_dropped_extra(repo, with_pad, tmp_path):
    names = {"included", "named", "local", "documented", "own"}
    for name in names:
        wheel(tmp_path / "wheels", name, "1.0")
    extras = [f'{name}; extra == "all"' for name in names - {"own"}]
    wheel(tmp_path / "wheels", "tool", "1.0", requires=[*extras, "pad<2\nProvides-Extra: all"])
    shell("uv pip install -p venv 'tool[all]' own", tmp_path, with_pad)
    (site,) = tmp_path.glob("venv/lib/*/site-packages")
    shutil.copytree(packaging.__path__[0], site / "packaging")  # It reads the markers.
    optional = '[project.optional-dependencies]\ndocs = ["documented"]\nnet = ["own"]\n'
    optional += """test = ["cart[docs,test]; python_version < '3'"]\n"""
    install = "pip install . ./lib -r requirements.txt named"
    found = f"{{name for name in {sorted(names)} if importlib.util.find_spec(name)}}"
    files = {
        "pyproject.toml": PYPROJECT.format('"tool[all]", "cart[net]"') + optional,
        "lib/pyproject.toml": PYPROJECT.format('"local"').replace("cart", "lib"),
        "requirements.txt": "-r lists/common.txt\n",
        "lists/common.txt": "included; python_version > '3'\ndocumented; python_version < '3'\n",
        "requirements-dev.txt": "documented\n",
        ".github/workflows/ci.yml": "on: pull_request\njobs:\n  test:\n    runs-on: ubuntu-latest\n"
        f"    steps: [run: {install}, run: pytest]\n",
    }
    check = f"import importlib.util\nassert {found} == {{'included', 'named', 'local'}}\n"
    change = {"pyproject.toml": PYPROJECT.format('"tool"') + optional, "test_left.py": check}
    test = f"echo docs; {UNITTEST}"
    with checking(repo, files | expects("1.0"), env=with_pad, test=test) as subject:
        assert subject.check(change).verdict == "passed"


def test_pip_keeps_nothing_that_only_an_earlier_attempt_asked_for(repo, with_pad, tmp_path):
    """An earlier step installed `pad` by hand, so CI has it too."""
    wheel(tmp_path / "wheels", "plugin", "1.0", requires=["pad==2.0"])
    files = {"requirements.txt": "", "test_pad.py": expects("1.0")["test_pad.py"]}
    with checking(repo, files, env=with_pad) as subject:
        uses = {"test_plugin.py": "import plugin\n"}
        first = subject.check({"requirements.txt": "plugin\n"} | uses | expects("2.0"))
        repair = subject.check(uses)
    assert (first.verdict, repair.verdict) == ("passed", "failing")
    assert [name for name in repair.failures if "test_plugin" in name] == list(repair.failures)
    assert repair.after.passed == 1


@pytest.mark.parametrize(("sign", "verdict"), [("<", "failing"), (">", "passed")])
def test_pip_keeps_no_package_that_is_needed_only_on_another_python(
    repo, with_pad, tmp_path, sign, verdict
):
    wheel(tmp_path / "wheels", "plugin", "1.0", requires=["pad==1.0"])
    wheel(tmp_path / "wheels", "plugin", "2.0", requires=[f'pad; python_version {sign} "3"'])
    shell("uv pip install -p venv plugin==1.0", tmp_path, with_pad)
    shell(
        f"cp -a {sys.prefix}/lib/*/site-packages/pip venv/lib/*/site-packages", tmp_path, with_pad
    )
    files = {"requirements.txt": "plugin==1.0\n"} | expects("1.0")
    with checking(repo, files, env=with_pad) as subject:
        assert subject.check({"requirements.txt": "plugin==2.0\n"}).verdict == verdict


def installing(arguments):
    steps = f"[{{run: pip install {arguments}}}, {{run: python -m unittest}}]"
    return {".github/workflows/ci.yml": f"on: pull_request\njobs:\n  test:\n    steps: {steps}\n"}


@pytest.mark.parametrize(
    ("arguments", "verdict"),
    [("-c pins.txt", "failing"), ("--requirement=pins.txt", "failing"), ("", "passed")],
)
def test_a_bump_is_resolved_with_the_files_that_ci_names(repo, with_pad, arguments, verdict):
    files = {"requirements.txt": "pad==1.0\n", "pins.txt": "pad<2\n"} | expects("1.0")
    files |= installing(f"-r requirements.txt {arguments}")
    with checking(repo, files, env=with_pad) as subject:
        evidence = subject.check({"requirements.txt": "pad==2.0\n"} | expects("2.0"))
    assert evidence.verdict == verdict


def test_a_wider_range_gets_no_version_that_another_requirement_rules_out(repo, with_pad):
    files = {"requirements.txt": "pad==1.0\n", "requirements-dev.txt": "pad<2\n"} | expects("1.0")
    with checking(repo, files, env=with_pad) as subject:
        evidence = subject.check({"requirements.txt": "pad>=1\n"} | expects("2.0"))
    assert (evidence.setup.status, evidence.verdict) == ("passed", "failing")


def test_a_requirements_file_with_any_name_is_installed(repo, with_pad):
    files = {"requirements.txt": "-r deps.txt\n", "deps.txt": "pad==1.0\n"} | expects("1.0")
    with checking(repo, files, env=with_pad) as subject:
        evidence = subject.check({"deps.txt": "pad==2.0\n"})
    assert (evidence.verdict, evidence.blamed) == ("failing", ("test",))


def test_another_build_with_the_same_version_number_is_installed(repo, with_pad, tmp_path):
    wheel(tmp_path / "wheels/fork", "pad", "1.0", code="VERSION = 'fork'\n")
    files = {"requirements.txt": "pad==1.0\n"} | expects("1.0")
    with checking(repo, files, env=with_pad) as subject:
        fork = f"pad @ file://{tmp_path}/wheels/fork/pad-1.0-py3-none-any.whl\n"
        evidence = subject.check({"requirements.txt": fork})
    assert (evidence.verdict, evidence.blamed) == ("failing", ("test",))


def test_a_bots_bump_on_a_branch_is_installed_though_the_checkout_has_the_old_one(repo, with_pad):
    old = {"requirements.txt": "pad==1.0\n"} | expects("1.0")
    task = Task(prompt="", mode="fix")
    bump = {"requirements.txt": "pad==2.0\n"}
    with checking(repo, bump, origin=old, env=with_pad, task=task, head="HEAD~") as subject:
        assert subject.check({}).verdict == "failing"
        assert subject.check(expects("2.0")).verdict == "passed"


def test_a_bump_is_not_said_to_be_needless_although_the_new_tests_ran_with_it(repo, with_pad):
    files = {"requirements.txt": "pad==1.0\n"} | expects("1.0")
    with checking(repo, files, env=with_pad) as subject:
        evidence = subject.prove({"requirements.txt": "pad==2.0\n"} | expects("2.0"))
    assert (evidence.verdict, evidence.proven) == ("passed", None)


def test_a_package_that_does_not_exist_is_the_changes_fault(repo, with_pad):
    with checking(repo, {"requirements.txt": "pad\n"} | expects("1.0"), env=with_pad) as subject:
        evidence = subject.check({"requirements.txt": "pad\npda\n"})
    assert (evidence.verdict, evidence.blamed) == ("failing", ("setup",))
    assert "pda" in evidence.setup.output


def test_what_no_earlier_step_installed_is_installed_and_nothing_else(repo, with_pad, tmp_path):
    files = {"requirements.txt": "pad==1.0\n"} | expects("1.0")
    with checking(repo, files, env=with_pad) as subject:
        assert subject.check({"a.py": ""}).setup is None
    shell("rm -r venv/lib/*/site-packages/pad*", tmp_path, with_pad)
    with checking(repo, {"b.py": ""}, env=with_pad) as subject:
        evidence = subject.check({"a.py": ""})
    assert (evidence.verdict, evidence.setup.status) == ("passed", "passed")


@pytest.mark.parametrize(
    ("manifest", "old", "new", "settings"),
    [
        ("Gemfile", "gem 'pad', '1'", "gem 'pad', '2'", {}),
        ("Gemfile", "gem 'pad', '1'", "gem 'pad', '2'", {"setup": "echo yarn install"}),
        ("pixi.toml", "dependencies.pad = '1'", "dependencies.pad = '2'", {"setup": "echo npm ci"}),
        ("requirements.txt", "pad==1.0", "pad==2.0", {"sandbox": "none"}),
        ("requirements.txt", "pad==1.0", "pad==2.0", {"test": f"{UNITTEST} # by tox"}),
    ],
)
def test_a_bump_that_gpte_cannot_install_is_never_passed(
    repo, with_pad, manifest, old, new, settings
):
    with checking(repo, {manifest: old} | expects("1.0"), env=with_pad, **settings) as subject:
        evidence = subject.check({manifest: new})
    assert (evidence.verdict, evidence.after.status) == ("untested", "passed")
    assert f"`{manifest}` changed and were not installed. Set `setup`" in evidence.reason


def test_a_failure_on_the_old_version_is_not_the_changes_fault(repo):
    files = {"Gemfile": "gem 'pad', '1'", "uses": "1"}
    with checking(repo, files, test="grep 1 uses") as subject:
        evidence = subject.check({"Gemfile": "gem 'pad', '2'", "uses": "2"})
    assert (evidence.verdict, evidence.after.status) == ("untested", "failed")
    assert "Tests fail" in evidence.reason
    assert "were not installed" in evidence.reason


def test_a_hard_link_that_the_sandbox_refuses_is_not_the_changes_fault(repo):
    setup = "grep 1 Gemfile || { touch ~/pad && ln ~/pad pad; } # bundle"
    with checking(repo, {"Gemfile": "gem 'pad', '1'"}, setup=setup, test="true") as subject:
        evidence = subject.check({"Gemfile": "gem 'pad', '2'"})
    assert (evidence.verdict, "no hard link" in evidence.reason) == ("untested", True)


def test_bundlers_refusal_of_gems_that_were_not_installed_is_not_the_changes_fault(repo):
    with checking(repo, {"Gemfile": "gem 'pad', '1'"}, test="grep 1 Gemfile # bundle") as subject:
        evidence = subject.check({"Gemfile": "gem 'pad', '2'"})
    assert (evidence.verdict, evidence.after) == ("untested", None)


BACKEND = """import shutil
def build_editable(folder, *others, **keys):
    version = __import__("tomllib").load(open("pyproject.toml", "rb"))["project"]["version"]
    return shutil.copy(f"{}/pad-{version}-py3-none-any.whl", folder).rpartition("/")[2]
"""


@pytest.mark.parametrize(("name", "verdict"), [("pad", "failing"), ("not-installed", "passed")])
def test_a_project_is_installed_again_for_its_new_version(repo, with_pad, tmp_path, name, verdict):
    build = '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n'
    old, new = (f'{build}[project]\nname = "{name}"\nversion = "{n}"\n' for n in ("1.0", "2.0"))
    files = {"pyproject.toml": old, "backend.py": BACKEND.replace("{}", f"{tmp_path}/wheels")}
    with checking(repo, files | expects("1.0"), env=with_pad) as subject:
        assert subject.check({"pyproject.toml": new}).verdict == verdict


@pytest.mark.parametrize(
    ("edit", "verdict"),
    [
        (("[]", '["pad==9"]'), "failing"),
        (('"backend"', '"gone"'), "failing"),
        (("[]", '["pad==2.0"]'), "passed"),
    ],
)
def test_a_project_is_built_with_its_new_build_system(repo, with_pad, tmp_path, edit, verdict):
    build = '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n'
    old = f'{build}[project]\nname = "pad"\nversion = "1.0"\n'
    files = {"pyproject.toml": old, "backend.py": BACKEND.replace("{}", f"{tmp_path}/wheels")}
    with checking(repo, files | expects("1.0"), env=with_pad) as subject:
        assert subject.check({"pyproject.toml": old.replace(*edit)}).verdict == verdict


@pytest.mark.parametrize(
    "given",
    [
        "install_requires='pad==1.0'",
        "install_requires={'pad==1.0'}",
        "extras_require={'test': '# A note\\npad==1.0'}",
    ],
)
def test_setup_py_need_not_give_its_requirements_as_a_list(repo, with_pad, given):
    old = f"setup({given})\n"
    with checking(repo, {"setup.py": old} | expects("1.0"), env=with_pad) as subject:
        evidence = subject.check({"setup.py": old.replace("1.0", "2.0")})
    assert (evidence.verdict, evidence.blamed) == ("failing", ("test",))


@pytest.mark.parametrize(
    "edit", [("dev = []", 'dev = [{include-group = "x"}]'), ("uv]", 'uv]\nresolution = "lowest"')]
)
def test_uvs_lock_follows_an_included_group_and_the_resolvers_settings(repo, with_pad, edit):
    old = PYPROJECT.format("") + '[dependency-groups]\ndev = []\nx = ["pad>=1"]\n[tool.uv]\n'
    repo.write(IGNORED | {"pyproject.toml": old})
    shell(f"uv sync --python {sys.executable}", repo.path, with_pad)
    with checking(repo, {}, env=with_pad, test="uv lock --check") as subject:
        assert subject.check({"pyproject.toml": old.replace(*edit)}).after.status == "passed"


def test_a_manifests_other_settings_install_nothing(repo, with_pad):
    files = {"pyproject.toml": PYPROJECT.format('"pad"')} | expects("1.0")
    with checking(repo, files, env=with_pad) as subject:
        evidence = subject.check({"pyproject.toml": files["pyproject.toml"] + "[tool.ruff]\n"})
    assert (evidence.verdict, evidence.setup) == ("passed", None)


@pytest.fixture
def uv_project(repo, env):
    need("uv")
    repo.write(IGNORED | {"pyproject.toml": PYPROJECT.format('"pad==1.0"')})
    shell(f"uv sync --python {sys.executable}", repo.path, env)
    return (repo.path / "pyproject.toml").read_text()


def test_uv_locks_and_installs_and_a_repair_that_takes_it_back_restores_the_lock(
    repo, with_pad, uv_project
):
    test = f"uv run --no-sync {UNITTEST}"
    with checking(repo, expects("1.0"), env=with_pad | {"UV_FROZEN": "1"}, test=test) as subject:
        bump = {"pyproject.toml": uv_project.replace("==1.0", "==2.0")} | expects("2.0")
        tree, evidence = subject.checker.check(subject.tree(bump))
        lock = tree.read("uv.lock").decode()
        back, again = subject.checker.check(subject.tree({"uv.lock": lock, "a.py": ""}))
    assert (evidence.verdict, again.verdict) == ("passed", "passed"), again
    assert "pad-2.0" in lock
    assert back.read("uv.lock") == subject.before.read("uv.lock")


def test_the_variables_for_the_jobs_tests_do_not_steer_uvs_lock(repo, env, uv_project):
    variables = {"UV_LOCKED": "1", "UV_RESOLUTION": "lowest-direct"}
    repo.write({"pyproject.toml": uv_project.replace("==1.0", ">=1.0")})
    command = lock_command(MemoryTree({"uv.lock": File(b"")}), Packages("uv"))
    shell(command, repo.path, env | variables)
    lock = (repo.path / "uv.lock").read_text()
    assert ">=1.0" in lock
    assert "lowest" not in lock


def test_uv_keeps_what_a_step_added_by_hand_when_a_dependency_goes(repo, env, tmp_path, uv_project):
    wheel(tmp_path / "wheels", "plugin", "1.0")
    shell("uv pip install -p .venv plugin", repo.path, env)
    files = {"test_plugin.py": "import plugin\n"} | expects("1.0")
    with checking(repo, files, env=env, test=f"uv run --no-sync {UNITTEST}") as subject:
        evidence = subject.check({"pyproject.toml": PYPROJECT.format("")})
    assert ["test_pad" in name for name in evidence.failures] == [True]


def test_another_projects_removal_takes_nothing_that_the_tests_list(repo, env, uv_project):
    files = {"docs/pyproject.toml": uv_project + "[tool.uv]\n"} | expects("1.0")
    with checking(repo, files, env=env, test=f"uv run --no-sync {UNITTEST}") as subject:
        evidence = subject.check({"docs/pyproject.toml": PYPROJECT.format("") + "[tool.uv]\n"})
    assert evidence.verdict == "passed"


def test_the_runners_index_and_its_login_stay_out_of_a_compiled_file(repo, with_pad):
    header = "#    uv pip compile requirements.in -o requirements.txt --emit-index-url\n"
    files = {"requirements.in": "pad\n", "requirements.txt": f"{header}pad==1.0\n"}
    env = with_pad | {"UV_DEFAULT_INDEX": "https://me:word@mirror.invalid/simple"}
    with checking(repo, files, env=env, sandbox={"env": ["UV_DEFAULT_INDEX"]}) as subject:
        tree, _ = subject.checker.check(subject.tree({"requirements.in": "pad>1\n"}))
    assert b"pad==2.0" in tree.read("requirements.txt")
    assert b"mirror" not in tree.read("requirements.txt")


def test_a_tasks_compiled_file_keeps_its_index_but_no_login(repo):
    command = "printf '# pip-compile\\n--index-url https://me:word@a.invalid\\n' >requirements.txt"
    with checking(repo, {"a.py": ""}) as subject:
        tree, _ = subject.checker.scaffold(command, subject.before)
    assert tree.read("requirements.txt").endswith(b"--index-url https://a.invalid\n")


def test_a_repair_that_takes_a_bump_back_takes_the_compiled_file_back(repo, with_pad):
    compiled = "#    uv pip compile requirements.in -o requirements.txt\npad==1.0\n"
    repo.commit({"requirements.in": "pad\n", "requirements.txt": compiled} | expects("1.0"))
    config, workspace = Config(test=UNITTEST), Workspace.find(repo.path)
    before = workspace.tree(workspace.resolve("HEAD"))
    sandbox = choose_sandbox(config.sandbox, workspace.root, with_pad)
    with Suites(workspace, sandbox, config, Task(prompt="Mend it."), before=before) as suites:
        bumped, _ = suites.check(workspace.change(before, {"requirements.in": File(b"pad>1\n")}))
        repair = {"requirements.in": File(b"pad\n"), "a.py": File(b"")}
        tree, evidence = suites.check(workspace.change(bumped, repair))
    assert b"pad==2.0" in bumped.read("requirements.txt")
    assert (workspace.changed(before, tree), evidence.verdict) == (["a.py"], "passed")


def test_the_old_versions_bytecode_does_not_outlive_it(repo, with_pad, uv_project):
    """Python takes it for current if the new source has the same size and second."""
    words = "-m compileall --invalidation-mode unchecked-hash .venv/lib/*/site-packages/pad.py"
    shell(f".venv/bin/python {words}", repo.path, with_pad)
    with checking(repo, expects("1.0"), env=with_pad, test=f".venv/bin/{UNITTEST}") as subject:
        evidence = subject.check({"pyproject.toml": uv_project.replace("==1.0", "==2.0")})
    assert (evidence.verdict, evidence.blamed) == ("failing", ("test",))


def test_tests_that_bypass_uv_get_the_new_version_too(repo, with_pad, uv_project):
    with checking(repo, expects("1.0"), env=with_pad) as subject:
        evidence = subject.check({"pyproject.toml": uv_project.replace("==1.0", "==2.0")})
    assert (evidence.verdict, evidence.blamed) == ("failing", ("test",))


@pytest.mark.parametrize(
    ("python", "by_hand", "verdict"),
    [(".venv/bin/", "", "failing"), ("", "", "failing"), (".venv/bin/", "tool", "untested")],
)
def test_a_package_that_only_the_old_version_needed_is_gone(
    repo, with_pad, tmp_path, python, by_hand, verdict
):
    wheel(tmp_path / "wheels", "plugin", "1.0", requires=["pad==1.0"])
    wheel(tmp_path / "wheels", "plugin", "2.0")
    wheel(tmp_path / "wheels", "tool", "1.0", requires=["pad"])
    old = PYPROJECT.format('"plugin==1.0"')
    repo.write(IGNORED | {"pyproject.toml": old})
    install = f"uv sync --python {sys.executable} && uv pip install -p .venv plugin {by_hand}"
    shell(install, repo.path, with_pad)
    with checking(repo, expects("1.0"), env=with_pad, test=python + UNITTEST) as subject:
        evidence = subject.check({"pyproject.toml": old.replace("==1.0", "==2.0")})
        assert subject.check({"a.py": ""}).verdict == "passed"
    assert evidence.verdict == verdict
    assert ("`pad 1.0`, which this change takes out" in evidence.reason) == bool(by_hand)


def test_an_install_can_replace_a_package_in_poetrys_own_environment(repo, env, tmp_path):
    digest = base64.urlsafe_b64encode(hashlib.sha256(bytes(repo.path.resolve())).digest())[:8]
    place = tmp_path / f"home/.cache/pypoetry/virtualenvs/cart-{digest.decode()}-py3"
    record = environment_with_pad(place, tmp_path / "wheels") / "pad-1.0.dist-info/METADATA"
    keys = {"setup": f"rm -f {record} # poetry", "test": f"test ! -e {record}"}
    with checking(repo, {"poetry.lock": ""}, env=env, **keys) as subject:
        assert subject.check({"a.py": ""}).verdict == "passed"
    assert record.exists()


def test_npm_ci_as_setup_meets_a_lock_that_has_followed(repo, env):
    need("npm")
    test = "require('node:test')('pad', () => require('pad'));\n"
    repo.write(IGNORED | {"package.json": package_json(name="cart")})
    (repo.path / "pad.tgz").write_bytes(tarball("pad", "1.0.0"))
    shell("npm install --offline --no-audit", repo.path, env)
    wanted = package_json(name="cart", dependencies={"pad": "file:pad.tgz"})
    with checking(
        repo, {}, env=env, setup="npm ci --no-audit --offline", test="node --test"
    ) as subject:
        tree, evidence = subject.checker.check(
            subject.tree({"package.json": wanted, "pad.test.js": test})
        )
    assert evidence.verdict == "passed"
    assert b"node_modules/pad" in tree.read("package-lock.json")


def test_all_that_generate_changes_is_kept_and_tested(repo):
    generate = "if [ -f model ]; then cp model migration; rm old; fi; touch a.log"
    files = {"old": "", ".gitignore": "*.log\n"}
    test = "test ! -f model || test -f migration"
    with checking(repo, files, generate=generate, test=test) as subject:
        tree, evidence = subject.checker.check(subject.tree({"model": "a"}))
        assert tree.id == subject.tree({"model": "a", "migration": "a", "old": None}).id
    assert (evidence.verdict, evidence.tree) == ("passed", tree.id)


@pytest.mark.parametrize(("base", "verdict"), [("good", "failing"), ("bad", "untested")])
def test_a_failing_generator_counts_only_if_the_change_broke_it(repo, base, verdict):
    with checking(repo, {"model": base}, generate="touch half; grep good model") as subject:
        tree, evidence = subject.checker.check(subject.tree({"model": "worse"}))
    assert (evidence.verdict, tree.entry("half")) == (verdict, None)
    assert "The generate command" in evidence.reason


@pytest.mark.parametrize(("sandbox", "verdict"), [({}, "untested"), ({"hosts": []}, "passed")])
def test_a_private_repositorys_edited_manifest_gets_the_network_only_with_an_allowlist(
    repo, sandbox, verdict
):
    setup = 'test -z "$npm_config_offline" # bundle'  # The sandbox tells npm when it is offline.
    keys = {"task": Task(prompt="", private=True), "setup": setup, "test": "true"}
    with checking(repo, {"Gemfile": "gem 'pad', '1'"}, sandbox=sandbox, **keys) as subject:
        assert subject.check({"Gemfile": "gem 'pad', '2'"}).verdict == verdict


def node_expects(value):
    body = f"require('node:assert').equal(require('pad'), '{value}')"
    return {"pad.test.js": f"require('node:test')('pad', () => {body});\n"}


def test_npm_installs_a_bump_that_it_has_just_locked(repo, env):
    need("npm")
    old = package_json(dependencies={"pad": "file:pad1.tgz"})
    repo.write(IGNORED | {"package.json": old})
    for major in "12":
        (repo.path / f"pad{major}.tgz").write_bytes(tarball("pad", f"{major}.0.0"))
    shell("npm install --offline --no-audit", repo.path, env)
    with checking(repo, node_expects("1.0.0"), env=env, test="node --test") as subject:
        evidence = subject.check({"package.json": old.replace("pad1", "pad2")})
    assert (evidence.verdict, evidence.blamed) == ("failing", ("test",))


def test_without_a_committed_lock_a_wider_range_gets_what_a_fresh_install_gets(repo, env):
    need("uv")
    old = PYPROJECT.format('"pad<2"') + "[tool.uv]\n"
    repo.write({".gitignore": ".venv/\nuv.lock\n", "pyproject.toml": old})
    shell(f"uv sync --python {sys.executable}", repo.path, env)
    with checking(repo, expects("1.0"), env=env, test=f".venv/bin/{UNITTEST}") as subject:
        evidence = subject.check({"pyproject.toml": old.replace("<2", "<3")})
    assert (evidence.verdict, evidence.blamed) == ("failing", ("test",))


@pytest.mark.parametrize(("setup", "verdict"), [("bun run build", "untested"), ("bun i", "passed")])
def test_a_setup_that_runs_bun_counts_only_if_it_installs(repo, setup, verdict):
    files = {"bun.lock": "", "package.json": package_json(catalog={"pad": "1"})}
    with checking(repo, files, setup=f"echo {setup}", test="true") as subject:
        bump = {"package.json": package_json(catalog={"pad": "2"})}
        assert subject.check(bump).verdict == verdict


def test_a_setup_that_leaves_the_old_package_in_node_modules_never_passes(repo):
    repo.write(IGNORED | {"node_modules/pad/package.json": package_json(version="1.0.0")})
    files = {"bun.lock": "", "package.json": package_json(dependencies={"pad": "^1.0.0"})}
    with checking(repo, files, setup="echo bun install", test="true") as subject:
        evidence = subject.check({"package.json": package_json(dependencies={"pad": "^2.0.0"})})
    assert (evidence.verdict, evidence.after.status) == ("untested", "passed")
    assert "held `pad 1.0.0`, which `package.json` no longer allows" in evidence.reason


def test_a_bump_never_passes_on_the_old_package_in_a_committed_node_modules(repo):
    pad = "node_modules/pad/package.json"
    files = {"bun.lock": "", "package.json": package_json(dependencies={"pad": "^1.0.0"})}
    files |= {pad: package_json(version="1.0.0"), "new": package_json(version="2.0.0")}
    setup = f"echo bun install; if grep -q 2.0.0 package.json; then cp new {pad}; fi"
    with checking(repo, files, setup=setup, test="true") as subject:
        evidence = subject.check({"package.json": package_json(dependencies={"pad": "^2.0.0"})})
    assert evidence.verdict == "untested"
    assert f"The install changes `{pad}`" in evidence.reason


@pytest.mark.parametrize("path", ["lib", ".nvmrc"])
def test_a_submodule_or_a_toolchain_that_the_checkout_has_in_another_version_never_passes(
    repo, path
):
    def pinned(digit):
        repo.write({".nvmrc": digit if path == ".nvmrc" else "1"})
        commit = (digit if path == "lib" else "1") * 40
        repo.git("update-index", "--add", "--cacheinfo", f"160000,{commit},lib", ".nvmrc")
        return repo.git("write-tree").strip()

    (repo.path / "lib").mkdir()
    new, _ = pinned("2"), pinned("1")
    with checking(repo, {}, test="true") as subject:
        assert subject.check({"a.py": ""}).verdict == "passed"
        _, evidence = subject.checker.check(subject.workspace.tree(new))
    assert evidence.verdict == "untested"
    assert f"moves `{path}` to another version" in evidence.reason


def test_a_committed_package_that_is_replaced_never_passes(repo):
    with checking(
        repo, {"requirements.txt": "./pad.whl\n", "pad.whl": "1"}, test="true"
    ) as subject:
        evidence = subject.check({"pad.whl": "2"})
    assert evidence.verdict == "untested"
    assert "A committed package changed (`pad.whl`)" in evidence.reason


def test_setup_runs_again_when_a_script_behind_it_changes(repo):
    files = {"a.sh": "sh b.sh", "b.sh": "echo 1 > ~/version"}
    with checking(repo, files, setup="sh a.sh", test="grep 1 ~/version") as subject:
        assert subject.check({"b.sh": "echo 2 > ~/version"}).verdict == "failing"


def test_only_the_tools_in_mises_config_are_a_toolchain(repo):
    text = '[tools]\nnode = "20"\n[tasks]\nsay = "echo 1"\n'
    with checking(repo, {"mise.toml": text}, test="true") as subject:
        assert subject.check({"mise.toml": text.replace("1", "2")}).verdict == "passed"
        evidence = subject.check({"mise.toml": text.replace("20", "22")})
    assert evidence.verdict == "untested"
    assert "moves `mise.toml` to another version" in evidence.reason


@pytest.mark.parametrize(
    ("tool", "path"),
    [
        ("pre-commit", ".pre-commit-config.yaml"),
        ("tox", "tox.ini"),
        ("tox", "tox.toml"),
        ("nox", "noxfile.py"),
    ],
)
def test_a_setup_that_makes_a_tools_environments_runs_again_for_new_ones(repo, tool, path):
    keys = {"setup": f"echo {tool} && cp {path[:-1]}* ~/made", "test": f"cmp {path} ~/made"}
    with checking(repo, {path: "old"}, **keys) as subject:
        assert subject.check({path: "new"}).after.status == "passed"


@pytest.mark.parametrize(("reads", "verdict"), [(SITE, "untested"), ("src", "passed")])
def test_a_copy_in_an_environment_of_tox_may_be_stale(repo, reads, verdict):
    files = {".gitignore": ".tox/\n", "src/pad.py": "VERSION = '1.0'\n"} | expects("1.0")
    keys = {
        "setup": f"mkdir -p {SITE} && cp src/* {SITE}",
        "test": f"PYTHONPATH={reads} {UNITTEST}",
    }
    with checking(repo, files, **keys) as subject:
        evidence = subject.check({"src/pad.py": "VERSION = '1.' + '0'\n"})
    assert evidence.verdict == verdict
    assert ("`.tox/py`" in evidence.reason) == (verdict == "untested")


@pytest.mark.parametrize(("folder", "verdict"), [("src/", "untested"), ("", "passed")])
def test_an_installed_release_of_the_project_does_not_stand_in_for_its_source(
    repo, with_pad, folder, verdict
):
    files = {f"{folder}pad.py": "VERSION = '1.0'\n"} | expects("1.0")
    with checking(repo, files, env=with_pad) as subject:
        evidence = subject.check({f"{folder}pad.py": "VERSION = '1.' + '0'\n"})
    assert evidence.verdict == verdict
    assert ("pip installed without `-e`" in evidence.reason) == (verdict == "untested")


def test_an_installed_release_is_not_taken_for_an_install_of_the_project(repo, with_pad):
    files = {"pyproject.toml": '[project]\nname = "pad"\nversion = "1.0"\n', "src/pad.py": ""}
    with checking(repo, files | expects("1.0"), env=with_pad) as subject:
        evidence = subject.check({"README.md": "Pads."})
    assert " -e ." in evidence.setup.command


@pytest.mark.parametrize(("goal", "verdict"), [("test", "untested"), ("clean", "passed")])
def test_a_resource_that_maven_has_copied_outlives_its_deletion(repo, goal, verdict):
    path = "src/main/resources/rates.txt"
    files = {".gitignore": "target/\n", "pom.xml": "<project/>", path: "7"}
    keys = {
        "setup": "mkdir -p target/classes && cp src/*/*/* target/classes",
        "test": f"echo {goal}",
    }
    with checking(repo, files, **keys) as subject:
        assert subject.check({path: None}).verdict == verdict


@pytest.mark.parametrize(("copy", "stale"), [(b"old", "vendor/x.test/tax"), (b"new", None)])
def test_a_vendored_copy_of_a_local_go_module_may_be_stale(repo, copy, stale):
    files = {"vendor/modules.txt": "# x.test/tax v1.0.0 => ./tax\n", "tax/a.go": "new"}
    tree = Workspace.find(repo.path).tree(repo.commit(files | {"vendor/x.test/tax/a.go": copy}))
    assert build_near(repo.path, tree, ["tax/a.go"]) == stale


@pytest.mark.parametrize(
    ("path", "verdict"),
    [("index.js", "untested"), ("a.test.js", "untested"), ("", "passed")],
)
def test_a_deleted_script_that_is_still_imported_does_not_pass_on_its_old_build(
    repo, path, verdict
):
    need("node")
    files = {
        "src/index.js": "require('./old');",
        "a.test.js": "require('./dist'); require('./dist/old.js');",
    }
    repo.write({".gitignore": "dist/\n", "src/old.js": "", "dist/old.js": ""})
    change = {
        name: text.replace("old", "new")
        for name, text in files.items()
        if name.rpartition("/")[2] != path
    }
    with checking(repo, files, test="cp src/* dist && node a.test.js") as subject:
        evidence = subject.check(change | {"src/old.js": None, "src/new.js": ""})
    assert (evidence.verdict, evidence.after.status) == (verdict, "passed")
    assert ("could find it in `dist/old.js`" in evidence.reason) == bool(path)


@pytest.mark.parametrize(("imported", "verdict"), [("pad", "untested"), ("padding", "passed")])
def test_a_deleted_module_that_is_still_imported_does_not_pass_on_its_installed_copy(
    repo, with_pad, tmp_path, imported, verdict
):
    (record,) = tmp_path.glob("venv/lib/*/site-packages/pad-*-info")
    (record / "direct_url.json").write_text(f'{{"url": "{repo.path.as_uri()}", "dir_info": {{}}}}')
    source = "VERSION = '1.0'\n"
    test = expects("1.0")["test_pad.py"].replace("pad", imported)
    with checking(repo, {"src/pad.py": source} | expects("1.0"), env=with_pad) as subject:
        evidence = subject.check(
            {"src/pad.py": None, "src/padding.py": source, "test_pad.py": test}
        )
    assert (evidence.verdict, evidence.after.status) == (verdict, "passed")


@pytest.mark.parametrize(
    ("source", "program"), [("cmd/a/main.go", "tool"), ("src/main.rs", "target/release/tool")]
)
@pytest.mark.parametrize("rebuilds", [False, True])
def test_a_program_that_setup_compiled_may_be_stale(repo, source, program, rebuilds):
    build = f"install -D {source} {program}"
    test = f"{build} && sh {program}" if rebuilds else f"sh {program}"
    files = {source: "true 1\n", ".gitignore": "tool\n"}
    with checking(repo, files, setup=build, test=test) as subject:
        evidence = subject.check({source: "true 2\n"})
    assert evidence.verdict == ("passed" if rebuilds else "untested")
    assert (f"`{program}`, which was built before" in evidence.reason) != rebuilds


@pytest.mark.parametrize(
    ("source", "build", "proven"),
    [
        ("main.go", "tool", False),
        ("main.go", "bin/tool", True),
        ("web/src/a.js", "web/dist/a.js", False),
    ],
)
def test_an_edit_that_the_tests_read_does_not_hide_a_stale_build(repo, source, build, proven):
    files = {source: "true 1\n", ".gitignore": "tool\ndist\n", "pad.py": "VERSION = '1.0'\n"}
    edit = {"pad.py": "VERSION = '1.' + '0'\n"}
    if proven:
        edit = {"pad.py": "VERSION = '2.0'\n"} | expects("2.0")
    # A `setup` that named the file would run again.
    keys = {"setup": f"install -D {source[:-1]}? {build}", "test": f"sh {build} && {UNITTEST}"}
    with checking(repo, files | expects("1.0"), **keys) as subject:
        evidence = subject.check(edit | {source: "false\n"})
    assert (evidence.verdict, "which was built before" in evidence.reason) == ("untested", True)


@pytest.mark.parametrize(("version", "verdict"), [("1.1.0", "passed"), ("2.0.0", "untested")])
def test_a_members_new_version_must_still_lock(repo, env, version, verdict):
    need("npm")
    files = {
        "package.json": package_json(workspaces=["pad", "app"]),
        ".npmrc": "offline=true\n",
        "pad/package.json": package_json(name="pad", version="1.0.0"),
        "app/package.json": package_json(name="app", dependencies={"pad": "^1.0.0"}),
    }
    repo.write(IGNORED | files)
    shell("npm install --no-audit", repo.path, env)
    with checking(repo, {}, env=env, test="true") as subject:
        evidence = subject.check({"pad/package.json": package_json(name="pad", version=version)})
    assert evidence.verdict == verdict


def test_a_generated_file_that_github_would_refuse_is_named(repo):
    generate = "if [ -f model ]; then truncate -s 101M new.bin old.bin a.log; fi"
    files = {"old.bin": "", ".gitignore": "*.log\n"}
    with checking(repo, files, generate=generate, test="true") as subject:
        tree, evidence = subject.checker.check(subject.tree({"model": ""}))
        assert tree.id == subject.tree({"model": ""}).id
    assert evidence.verdict == "untested"
    assert "`new.bin`, `old.bin`" in evidence.reason
    assert "a.log" not in evidence.reason


def test_a_registry_that_is_out_of_reach_is_not_the_fault_of_a_first_dependency(repo):
    need("cargo")
    crate = "package = {name = 'cart', version = '1.0.0'}\n"
    with socket.socket() as closed:  # It is bound and does not listen.
        closed.bind(("127.0.0.1", 0))
        index = f"sparse+http://127.0.0.1:{closed.getsockname()[1]}/"
        settings = f"net.retry = 0\nhttp.proxy = ''\nregistries.own.index = '{index}'"
        files = {"Cargo.toml": crate, "Cargo.lock": "", "src/lib.rs": ""}
        with checking(repo, files | {".cargo/config.toml": settings}, test="true") as subject:
            pad = "dependencies.pad = {version = '1', registry = 'own'}"
            evidence = subject.check({"Cargo.toml": crate + pad})
    assert evidence.verdict == "untested", evidence.setup.output
    assert "could not reach" in evidence.reason


def test_a_refused_registry_is_named_and_is_not_the_fault_of_a_new_dependency(repo):
    fetch = "import urllib.request as r; r.urlopen('http://registry.invalid/')"
    setup = "test ! -s Gemfile || python fetch.py"
    keys = {"setup": setup, "test": "true", "sandbox": {"hosts": []}}
    with checking(repo, {"fetch.py": fetch, "Gemfile": ""}, **keys) as subject:
        evidence = subject.check({"Gemfile": "gem 'pad'"})
    assert evidence.verdict == "untested"
    assert "`sandbox.hosts` refused `registry.invalid`" in evidence.reason


def test_a_setup_that_is_refused_on_the_base_too_is_told_to_list_the_host(repo):
    files = {"fetch.py": "import urllib.request as r; r.urlopen('http://registry.invalid/')"}
    keys = {"setup": "python fetch.py", "test": "true", "sandbox": {"hosts": []}}
    with checking(repo, files, **keys) as subject:
        evidence = subject.check({"cart.py": ""})
    assert evidence.verdict == "untested"
    assert evidence.reason.endswith("list it under `sandbox.hosts` and run again.")


def test_the_refused_host_of_an_optional_package_is_named(repo, env):
    need("npm")
    files = IGNORED | {"package.json": "{}", ".npmrc": "update-notifier=false"}
    wanted = package_json(optionalDependencies={"pad": "http://registry.invalid/pad.tgz"})
    with checking(repo, files, env=env, test="true", sandbox={"hosts": []}) as subject:
        evidence = subject.check({"package.json": wanted})
    assert evidence.verdict == "untested"
    assert "left out `pad`" in evidence.reason
    assert "refused `registry.invalid`" in evidence.reason


@pytest.mark.parametrize("ignored", ["", "package-lock.json"])
def test_a_new_npm_project_gets_a_lock_unless_it_wants_none(repo, env, ignored):
    need("npm")
    manifest = package_json(dependencies={"pad": "file:pad"})
    files = {".gitignore": f"node_modules/\n{ignored}"}
    with checking(repo, files, env=env, test="node -v") as subject:
        tree = subject.tree({"package.json": manifest, "pad/package.json": "{}"})
        tree, _ = subject.checker.check(tree)
    locks = [tree.read(path) for path in tree.paths() if path.endswith("package-lock.json")]
    assert [b"node_modules/pad" in lock for lock in locks] == ([] if ignored else [True])


@pytest.mark.parametrize(("place", "edited"), [("node_modules", "manifest"), ("~", "setup")])
def test_a_new_project_loses_what_only_an_earlier_attempt_installed(repo, place, edited):
    setup = f"mkdir -p {place}; xargs -I% touch {place}/% <requirements.txt"
    test, files = f"ls {place}/pad", {"requirements.txt": "pad\n"}
    with checking(repo, {}, test=None) as subject:
        subject.checker.use(setup=setup, test=test)
        assert subject.check(files).after.status == "passed"
        if edited == "setup":
            subject.checker.use(setup="true", test=test)
        else:
            files = {"requirements.txt": "other\n"}
        assert subject.check(files).after.status == "failed"


def test_a_follow_up_does_not_bring_back_a_new_projects_lock(repo, env):
    need("npm")
    need("bwrap")
    files = {
        "package.json": package_json(dependencies={"pad": "file:pad"}),
        "pad/package.json": "{}",
    }
    fork, tip = repo.commit({"README.md": ""}), repo.commit(files)
    workspace, config = Workspace.find(repo.path), Config(test="node -v")
    sandbox = choose_sandbox(config.sandbox, workspace.root, env)
    tools = Tools(workspace, config, None, sandbox, load_prompts(workspace.tree(fork)))
    job = open_job(Run(task=Task(prompt="Go on.")), Start(tip, before=fork), tools)
    with job.sandboxes():
        tree, _ = job.checker.check(job.base)
    assert not tree.entry("package-lock.json")


def test_a_workspace_member_that_was_injected_as_a_copy_is_not_tested(repo):
    need("node")
    member = {"package.json": package_json(name="pad"), "index.js": "exports.a = 1;\n"}
    copy = repo.path / "node_modules/.pnpm/pad@file+pad/node_modules/pad"
    copy.mkdir(parents=True)
    for name, text in member.items():
        (copy / name).write_text(text)
    (repo.path / "node_modules/pad").symlink_to(".pnpm/pad@file+pad/node_modules/pad")
    files = {f"pad/{name}": text for name, text in member.items()} | {
        ".gitignore": "node_modules/\n",
        "package.json": package_json(dependencies={"pad": "workspace:*"}),
    }
    with checking(repo, files, test="node -v") as subject:
        for change in ({"pad/index.js": "exports.a = 2;\n"}, {"pad/more.js": ""}):
            _, evidence = subject.checker.check(subject.tree(change))
            assert evidence.verdict == "untested"
            assert "`node_modules/pad` is a copy" in evidence.reason
        _, evidence = subject.checker.check(subject.tree({"pad/README.md": "Pad.\n"}))
        assert "is a copy" not in evidence.reason


def test_a_tox_that_fetches_during_the_tests_is_told_to_do_so_in_setup(repo):
    files = {"tox": "echo 'requirement pad (from versions: none)'; exit 1"}
    with checking(repo, files, setup="true", test="sh tox") as subject:
        evidence = subject.check({"cart.py": ""})
    assert evidence.verdict == "untested"
    assert "`--notest`" in evidence.reason
