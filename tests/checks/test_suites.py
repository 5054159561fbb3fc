import pytest

from bot.checks import Suites, blind_spots, feedback
from bot.checks.tree_runner import TreeRunner
from bot.config import Config
from bot.project.ci_workflow import read_ci
from bot.project.pip_files import still_named
from bot.project.reach import folders_affected, loads_code_of, within_reach
from bot.report import description
from bot.run import Evidence, Run, Task
from bot.sandbox import NoSandbox, choose_sandbox
from bot.tree import File, MemoryTree
from bot.workspace import Workspace
from tests.checks.projects import BUGGY, CART, FIXED, UNITTEST, host_env, suite
from tests.packages import package_json, shell, tarball
from tests.programs import need

PARTS = {name: {"path": name, "test": UNITTEST} for name in ("api", "web")}
BOTH = {f"{name}/{path}": text for name in PARTS for path, text in CART.items()}
BROKEN = BUGGY.replace("'cart'", "'bag'")


def proven(repo, files, change, **keys):
    need("bwrap")
    config, workspace = Config(**keys), Workspace.find(repo.path)
    before = workspace.tree(repo.commit(files))
    sandbox = choose_sandbox(config.sandbox, workspace.root, host_env())
    tree = workspace.change(before, {path: File(text.encode()) for path, text in change.items()})
    with Suites(workspace, sandbox, config, Task(prompt=""), before=before) as suites:
        tree, evidence = suites.check(tree)
        return tree, suites.prove(tree, evidence)


def page(evidence):
    return description(Run(task=Task(prompt=""), outcome=evidence.verdict, evidence=evidence))


def test_one_suites_old_failure_never_excuses_the_same_name_in_another(repo):
    files = BOTH | {"api/cart.py": BROKEN, "api/test_more.py": suite(test_a="1", test_b="1")}
    change = {"web/cart.py": BROKEN, "api/other.py": ""}
    _, evidence = proven(repo, files, change, suites=PARTS)
    (failure,) = evidence.failures
    assert (evidence.verdict, failure.startswith("web: ")) == ("failing", True)
    assert evidence.reason.startswith("In `web`: ")
    assert "In the folder of `web`" in feedback(evidence)
    assert "`api`" not in feedback(evidence)


@pytest.mark.parametrize(("pin", "verdict"), [("Pad==1", "untested"), ("pad>=1", "passed")])
def test_a_suite_must_have_its_own_versions_in_the_python_that_all_share(repo, pin, verdict):
    files = BOTH | {"site/pad-2.dist-info/METADATA": "", "api/requirements.txt": pin}
    api = {"path": "api", "test": f"PYTHONPATH=$PYTHONPATH:$PWD/../site {UNITTEST}"}
    _, evidence = proven(repo, files, {"api/cart.py": FIXED}, suites={"api": api})
    assert evidence.verdict == verdict
    assert ("`pad 2`" in evidence.reason) == (verdict == "untested")


def test_a_suite_whose_base_does_not_load_claims_no_test_that_another_loses(repo):
    files = BOTH | {"api/cart.py": "import gone\n", "web/test_old.py": suite(test_old="1")}
    change = {"api/cart.py": BUGGY, "web/test_old.py": ""}
    _, evidence = proven(repo, files, change, suites=PARTS)
    assert [part.removed for part in evidence.suites] == [(), ("test_old.T.test_old",)]


def test_an_untested_suite_gives_its_reason_beside_a_failing_one(repo):
    parts = PARTS | {"api": {"path": "api", "lint": "true"}}
    _, evidence = proven(repo, BOTH, {"web/cart.py": BROKEN, "api/cart.py": FIXED}, suites=parts)
    api, web = evidence.suites
    assert (api.verdict, web.verdict) == ("untested", "failing")
    assert evidence.reason == f"In `web`: {web.reason} `api` is untested: {api.reason}"
    assert api.reason not in feedback(evidence)


def test_a_suite_that_the_change_cannot_reach_is_left_out_and_the_report_says_so(repo):
    change = {"api/cart.py": FIXED, "api/test_sum.py": suite(test_sum="total([1]) == 1")}
    _, evidence = proven(repo, BOTH, change, suites=PARTS, lint="true")
    assert [part.suite for part in evidence.suites] == ["", "api"]
    assert (evidence.verdict, evidence.proven, evidence.left_out) == ("passed", True, ("web",))
    assert page(evidence).startswith("**Tests pass**, and the new test fails without")
    assert "Not run, because the change cannot affect it: `web`." in page(evidence)


def test_a_suite_that_another_generates_for_is_tested_on_what_was_generated(repo):
    parts = {"web": PARTS["web"], "api": PARTS["api"] | {"generate": "cp cart.py ../web/"}}
    change = {"api/cart.py": BROKEN, "api/test_cart.py": suite(test_label="label() == 'bag'")}
    tree, evidence = proven(repo, BOTH, change, suites=parts)
    assert tree.read("web/cart.py").decode() == BROKEN
    assert [(p.suite, p.verdict, p.tree) for p in evidence.suites] == [
        ("web", "failing", tree.id),
        ("api", "passed", tree.id),
    ]


def test_a_suite_without_a_setup_runs_the_top_level_one_at_the_root(repo):
    parts = {"api": {"path": "api", "test": "cat ../made"}}
    _, evidence = proven(repo, BOTH, {"api/a": ""}, suites=parts, setup="echo >made")
    assert evidence.verdict == "passed"


@pytest.mark.parametrize(
    ("change", "undone"),
    [
        ({"made.txt": "b"}, True),
        ({"made.txt": "field helper", "in.txt": "field"}, True),
        ({"made.txt": "field 1", "in.txt": "field = 2"}, False),
    ],
)
def test_an_edit_that_the_generator_undoes_is_named(repo, change, undone):
    files = {"in.txt": "a", "made.txt": "a"}
    _, evidence = proven(repo, files, change | {"other.txt": ""}, generate="cp in.txt made.txt")
    assert ["not in this change (`made.txt`)" in flag for flag in evidence.flags] == [True] * undone


@pytest.mark.parametrize(
    ("files", "verdict"),
    [
        ({"web/run.sh": "cat ../api/dist/a.js"}, "untested"),
        ({"web/package.json": package_json(dependencies={"@shop/core": "*"})}, "untested"),
        ({"web/run.sh": "grep x ../api/src/a.js"}, "passed"),
        ({}, "passed"),
    ],
)
def test_a_suite_is_not_passed_on_anothers_old_build(repo, files, verdict):
    api = {"api/package.json": package_json(name="@shop/core"), "api/src/a.js": "x = 1\n"}
    files = api | {".gitignore": "dist/\n", "web/run.sh": "echo api"} | files
    parts = {"api": {"path": "api", "test": "grep x src/a.js"}}
    parts["web"] = {"path": "web", "test": "bash run.sh"}
    setup = "mkdir -p api/dist && cp api/src/* api/dist"
    _, evidence = proven(repo, files, {"api/src/a.js": "x = 2\n"}, suites=parts, setup=setup)
    assert (evidence.verdict, evidence.left_out) == (verdict, ())
    assert ("`api/dist`" in evidence.reason) == (verdict == "untested")


def test_what_the_generator_made_for_an_earlier_attempt_is_no_edit(repo):
    need("bwrap")
    config, workspace = Config(generate="cp in.txt made.txt"), Workspace.find(repo.path)
    tree = before = workspace.tree(repo.commit({"in.txt": "", "made.txt": ""}))
    sandbox = choose_sandbox(config.sandbox, workspace.root, host_env())
    with Suites(workspace, sandbox, config, Task(prompt=""), before=before) as suites:
        for text in (b"first", b"second"):
            tree, evidence = suites.check(workspace.change(tree, {"in.txt": File(text)}))
        assert suites.prove(tree, evidence).flags == ()


@pytest.mark.parametrize(
    ("also", "steps"), [({}, ["right"]), ({"steps/own": File(b"")}, ["own", "right", "wrong"])]
)
def test_a_repair_drops_the_last_attempts_migration_unless_it_builds_on_it(repo, also, steps):
    need("bwrap")
    config = Config(generate="mkdir -p steps; touch steps/$(cat model)")
    workspace = Workspace.find(repo.path)
    before = workspace.tree(repo.commit({"model": "old", "steps/old": ""}))
    sandbox = choose_sandbox(config.sandbox, workspace.root, host_env())
    with Suites(workspace, sandbox, config, Task(prompt=""), before=before) as suites:
        tree, _ = suites.check(workspace.change(before, {"model": File(b"wrong")}))
        tree, _ = suites.check(workspace.change(tree, {"model": File(b"right")} | also))
    assert workspace.changed(before, tree) == ["model", *(f"steps/{step}" for step in steps)]


def test_a_repair_keeps_the_installs_that_yarn_commits(repo):
    need("bwrap")
    yarn = "#!/bin/sh\ncp package.json .pnp.cjs; cp package.json yarn.lock\n"
    tools = repo.path.parent / "tools/bin"
    tools.mkdir(parents=True)
    (tools / "yarn").write_text(yarn)
    (tools / "yarn").chmod(0o755)
    env = host_env()
    env["PATH"] = f"{tools}:{env['PATH']}"
    old, new = (package_json(dependencies={"pad": version}) for version in ("1.0.0", "2.0.0"))
    config, workspace = Config(generate="true"), Workspace.find(repo.path)
    files = dict.fromkeys(("package.json", "yarn.lock", ".pnp.cjs"), old)
    before = workspace.tree(repo.commit(files))
    sandbox = choose_sandbox(config.sandbox, workspace.root, env)
    with Suites(workspace, sandbox, config, Task(prompt=""), before=before) as suites:
        tree, _ = suites.check(workspace.change(before, {"package.json": File(new.encode())}))
        assert tree.read(".pnp.cjs").decode() == new
        tree, _ = suites.check(workspace.change(tree, {"src/a.js": File(b"")}))
    assert tree.read(".pnp.cjs").decode() == new


@pytest.mark.parametrize(
    ("path", "test", "is_named"),
    [
        ("worker/test_new.py", UNITTEST, True),
        ("api/test_new.py", UNITTEST, False),
        ("api/test_new.py", "true", False),
    ],
)
def test_a_new_test_that_no_command_reaches_is_named(repo, path, test, is_named):
    parts = {"api": {"path": "api", "test": test}}
    _, evidence = proven(repo, BOTH, {path: suite(test_new="1")}, suites=parts)
    assert evidence.verdict == "passed"
    assert (f"may not reach them (`{path}`)" in page(evidence)) == is_named


@pytest.mark.parametrize(
    ("keys", "is_named"),
    [
        ({"suites": {"api": {"path": "api", "test": "true"}}, "lint": "true"}, True),
        ({"suites": {"api": {"path": "api", "test": "true"}}, "test": "true"}, False),
        ({"suites": {"all": {"path": ".", "test": "true"}}}, False),
    ],
)
def test_changed_source_that_lies_in_no_suite_is_named(repo, keys, is_named):
    change = dict.fromkeys(("api/a.py", "api2/job.py", "docs/conf.py", "README.md"), "")
    _, evidence = proven(repo, BOTH, change, **keys)
    assert evidence.verdict == "passed"
    assert ("so it may be untested (`api2/job.py`)" in page(evidence)) == is_named


def test_what_a_command_changed_and_gpte_dropped_is_named_with_the_remedy(repo):
    commands = {"format": "echo >migration.py", "test": "echo >>old.snap; touch a.log .coverage"}
    files = {"old.snap": "", ".gitignore": "*.log\n"}
    tree, evidence = proven(repo, files, {"a.py": ""}, **commands)
    first, second = evidence.flags
    assert ("changed `migration.py`," in first, "changed `old.snap`," in second) == (True, True)
    assert "`generate`" in first
    assert not tree.entry("migration.py")


@pytest.mark.parametrize(
    ("files", "changed", "affected"),
    [
        ({"README.md": "api and web"}, ["api/a.py"], "api"),
        ({}, [], "api e2e web"),
        ({}, ["api/a.py", "settings.toml"], "api e2e web"),
        ({"web/a.js": "import '../api/schema.json'"}, ["api/a.py"], "api web"),
        ({"web/a.js": "'../api/'", "e2e/run.sh": "cd ../web"}, ["api/a.py"], "api e2e web"),
        ({"api/package.json": '{"name": "a-b"}', "web/a.py": "import a_b"}, ["api/a"], "api web"),
        ({"tsconfig.json": '{"@shared": "api/src"}'}, ["api/a.ts"], "api e2e web"),
        ({"api/src/acme/a.py": "", "web/a.py": "from acme.a import b"}, ["api/a"], "api web"),
        ({"api/app/a.py": "", "web/app/b.py": "import app"}, ["api/a"], "api"),
        ({"api/tax.py": "", "web/a.py": "import os, tax"}, ["api/a"], "api web"),
        ({"api/tax/__init__.py": "", "web/a.py": "APPS = ['tax']"}, ["api/a"], "api web"),
        ({"api/py/tax/__init__.py": "", "web/a.py": "import tax"}, ["api/a"], "api web"),
        ({"api/ns/tax.py": "", "web/ns/a.py": "from ns import tax"}, ["api/a"], "api web"),
        ({"api/tax.py": "", "web/a.js": "const tax = 1"}, ["api/a"], "api"),
        ({"api/setup.py": "f(entry_points='t = a:b')", "web/a": "t -v"}, ["api/a"], "api web"),
        ({"api/acme.py": "", "web/guide.md": ">>> import acme"}, ["api/a"], "api web"),
        ({"web/README.md": "Start ../api first."}, ["api/a"], "api"),
    ],
)
def test_a_part_is_affected_if_anything_leads_from_it_to_the_change(files, changed, affected):
    tree = MemoryTree({path: File(text.encode()) for path, text in files.items()})
    commands = dict.fromkeys(("api", "web", "e2e"), "")
    assert folders_affected(tree, commands, changed) == set(affected.split())


def test_a_part_that_uses_a_packages_old_name_is_affected_by_its_renaming():
    def named(name):
        manifest = File(package_json(name=name).encode())
        return MemoryTree({"api/package.json": manifest, "web/a.js": File(b"require('old')")})

    commands, changed = {"api": "", "web": ""}, ["api/package.json"]
    assert folders_affected(named("new"), commands, changed, [named("old")]) == {"api", "web"}


def test_a_bump_outside_every_suite_is_not_passed_on_the_old_version(repo):
    files = {"api/a": "", "deploy/Gemfile": "gem 'pad', '1'"}
    suites = {"api": {"path": "api", "test": "true"}}
    _, evidence = proven(repo, files, {"deploy/Gemfile": "gem 'pad', '2'"}, suites=suites)
    assert evidence.verdict == "untested"
    assert "`deploy/Gemfile` changed and were not installed" in evidence.reason


BUILT = {
    ".gitignore": "cart.py\n",
    "cart.in": BUGGY,
    "test_cart.py": CART["test_cart.py"],
}
BUILDING = {"generate": "cp cart.in cart.py", "test": UNITTEST}


def test_tests_see_the_ignored_files_that_were_generated_for_their_own_tree(repo):
    repo.write({"cart.py": BUGGY})  # As an earlier step made it.
    _, evidence = proven(repo, BUILT, {"cart.in": BROKEN}, **BUILDING)
    assert (evidence.verdict, evidence.blamed) == ("failing", ("test",))


@pytest.mark.parametrize("on_branch", [False, True])
def test_an_earlier_steps_output_goes_with_its_input_and_its_other_files_stay(repo, on_branch):
    need("bwrap")
    write = "date +%N > cart.py" if on_branch else "[ -e cart.py ] || cp cart.in cart.py"
    config = Config(
        generate=f"[ -e db ] || touch db; if [ -e cart.in ]; then {write}; fi",
        test="test ! -e cart.py && grep rows db",
    )
    workspace = Workspace.find(repo.path)
    checkout = workspace.tree(repo.commit({".gitignore": "cart.py\ndb\n", "cart.in": BUGGY}))
    repo.write({"cart.py": BUGGY, "db": "rows"})
    tree = workspace.change(checkout, {"cart.in": None})
    before = tree if on_branch else checkout
    sandbox = choose_sandbox(config.sandbox, workspace.root, host_env())
    with Suites(workspace, sandbox, config, Task(prompt=""), before=before) as suites:
        assert suites.check(tree)[1].after.status == "passed"


def test_the_base_and_the_proof_get_ignored_generated_files_of_their_own(repo):
    change = {"cart.in": FIXED, "test_sum.py": suite(test_sum="total([1]) == 1")}
    tree, evidence = proven(repo, BUILT, change, **BUILDING)
    assert (evidence.before.status, evidence.verdict, evidence.proven) == ("passed", "passed", True)
    assert (evidence.alone.failed, tree.entry("cart.py"), evidence.flags) == (1, None, ())


def test_the_proof_gets_its_own_generated_files_among_dependencies_too(repo):
    files = {".gitignore": "node_modules\n", "schema": "old"} | CART
    test = suite(test_it="open('node_modules/client').read() == 'new'")
    keys = {"generate": "mkdir -p node_modules; cp schema node_modules/client", "test": UNITTEST}
    _, evidence = proven(repo, files, {"schema": "new", "test_client.py": test}, **keys)
    assert (evidence.verdict, evidence.proven) == ("passed", True)


@pytest.mark.parametrize(("name", "loads"), [("a.py", True), ("a.js", False)])
def test_only_python_imports_another_suites_modules(name, loads):
    tree = MemoryTree({"api/shop/a.py": File(b""), f"web/{name}": File(b"import shop")})
    assert loads_code_of(tree, "web", "api") == loads


def test_a_suite_is_not_passed_on_ignored_files_that_only_another_generated_again(repo):
    repo.write({"web/api.json": "old"})
    parts = {name: {"path": name, "test": "true"} for name in PARTS}
    parts["api"]["generate"] = (
        "cp schema ../web/api.json; cd ../web; mkdir -p node_modules/.cache node_modules/client; "
        "touch a.log node_modules/.cache/a node_modules/client/a"
    )
    files = {".gitignore": "api.json\n*.log\nnode_modules\n", "api/schema": "old", "web/a": ""}
    _, evidence = proven(repo, files, {"api/schema": "new"}, suites=parts)
    assert (evidence.verdict, evidence.left_out) == ("untested", ())
    made = "`web/api.json`, `web/node_modules/client/a`"
    assert f"In `web`: Another `generate` command makes {made}, which" in evidence.reason


@pytest.mark.parametrize(
    ("files", "reached"),
    [
        ({"web/a.js": ""}, []),
        ({"web/a.js": "read('../api/openapi.json')"}, ["api/openapi.json"]),
        ({"web/a.js": "require('../made/client')"}, ["made/client.js"]),
        ({"web/package.json": "{}"}, ["node_modules/.prisma/client.js"]),
    ],
)
def test_a_suite_may_read_generated_files_outside_its_folder(files, reached):
    tree = MemoryTree({path: File(text.encode()) for path, text in files.items()})
    made = ["api/openapi.json", "made/client.js", "node_modules/.prisma/client.js"]
    assert within_reach(tree, "web", "", {"api", "web"}, made) == reached


@pytest.mark.parametrize(
    ("files", "made", "is_read"),
    [
        ({"apps/web/a.js": "require('../gen/a')"}, "apps/gen/a.js", True),
        ({"apps/web/a.js": "require('../ui')", "apps/ui/a": "../../gen/a"}, "gen/a.js", True),
        ({"apps/web/a.js": "", "apps/ui/a": "../../gen/a"}, "gen/a.js", False),
        ({"apps/web/a.py": "from gen import a"}, "gen/a.py", True),
        ({"apps/web/a.py": "from apps.gen.a import b"}, "apps/gen/a.py", True),
        ({"apps/web/a.py": "import a_pb2"}, "gen/a_pb2.py", True),
        ({"apps/web/a.py": "import os, a_pb2 as pb"}, "gen/a_pb2.py", True),
        ({"apps/web/a.py": "import os as a_pb2"}, "gen/a_pb2.py", False),
        ({"apps/web/ns/a.py": "from ns import (\n    pb,\n)"}, "gen/ns/pb.py", True),
        ({"apps/web/a.py": "import gen", "apps/web/gen.py": ""}, "gen/a.py", False),
        ({"apps/web/a.go": 'import (\n\tv1 "shop.test/m/pb/v1"\n)'}, "pb/v1/a.go", True),
    ],
)
def test_generated_files_are_followed_through_siblings_and_imports(files, made, is_read):
    tree = MemoryTree({path: File(text.encode()) for path, text in files.items()})
    assert bool(within_reach(tree, "apps/web", "", {"apps/web"}, [made])) == is_read


@pytest.mark.parametrize("by_command", [False, True])
def test_a_suite_that_loads_anothers_code_gets_that_ones_new_dependencies(repo, by_command):
    need("npm")

    def wants(version):
        return {"lib/package.json": package_json(dependencies={"pad": f"file:{version}.tgz"})}

    files = {f"lib/{version}.tgz": tarball("pad", version) for version in ("1.0.0", "2.0.0")}
    files |= {".gitignore": "node_modules\n", "lib/index.js": "module.exports = require('pad')"}
    check = "require('assert')(require('../lib') == '1.0.0')"
    files["web/check.js"] = "" if by_command else check
    test = f'node -e "{check}"' if by_command else "node check"
    repo.write(files | wants("1.0.0"))
    shell("npm install --offline --silent", repo.path / "lib", host_env())
    parts = {"lib": {"path": "lib", "test": "true"}, "web": {"path": "web", "test": test}}
    _, evidence = proven(repo, {}, wants("2.0.0"), suites=parts)
    assert [part.verdict for part in evidence.suites] == ["passed", "failing"]


@pytest.mark.parametrize(
    ("manifest", "text", "use", "concerned"),
    [
        ("package.json", package_json(dependencies={"pad": "2"}), "join('..', 'ui')", True),
        ("package.json", package_json(dependencies={"pad": "2"}), "", False),
        ("requirements.txt", "pad==2", "import view", True),
        ("requirements.txt", "pad==2", "# Unlike the ui.", False),
    ],
)
def test_a_bump_reaches_a_suite_through_another(repo, monkeypatch, manifest, text, use, concerned):
    need("bwrap")
    monkeypatch.setattr(TreeRunner, "can_install", lambda *_: True)
    files = {"core/cart.py": "", "ui/view.py": "import cart", "web/page.py": use}
    workspace = Workspace.find(repo.path)
    before = workspace.tree(repo.commit(files))
    tree = workspace.change(before, {f"core/{manifest}": File(text.encode())})
    config = Config(suites={name: {"path": name, "test": "true"} for name in ("core", "ui", "web")})
    sandbox = choose_sandbox(config.sandbox, workspace.root, host_env())
    with Suites(workspace, sandbox, config, Task(prompt=""), before=before) as suites:
        runner = suites._checkers["web"]._open()
        assert bool(runner.dependency_changes(before, tree)) == concerned


@pytest.mark.parametrize(("flags", "names"), [("", "`pad`"), ("-E", "`ink`, `pad`")])
def test_a_removed_package_is_flagged_unless_the_tests_were_seen_to_lack_it(repo, flags, names):
    files = CART | {"requirements.txt": "ink\npad\n", "pad-1.dist-info/METADATA": ""}
    keys = {"setup": "echo pip", "test": f"echo tox && python3 {flags} -m unittest"}
    _, evidence = proven(repo, files, {"requirements.txt": ""}, **keys)
    flag = f"dependencies were removed, and the tests could still import them ({names})"
    assert flag in evidence.flags


def test_a_package_that_cis_install_may_now_miss_is_flagged(repo):
    old = "dependency-groups.dev = ['pad']\n"
    new = old + "tool.uv.default-groups = []"
    keys = {"setup": "echo pip", "test": "echo tox"}
    _, evidence = proven(repo, {"pyproject.toml": old}, {"pyproject.toml": new}, **keys)
    assert "CI may no longer install what the tests could still import (`pad`)" in evidence.flags


@pytest.mark.parametrize(("install", "flagged"), [("npm ci --omit=dev", True), ("npm ci", False)])
def test_a_node_package_that_cis_install_omits_is_flagged(repo, install, flagged):
    ci = f"on: push\njobs: {{t: {{steps: [run: {install}, run: npm test]}}}}"
    old = package_json(dependencies={"pad": "1"})
    workspace = Workspace.find(repo.path)
    before = workspace.tree(repo.commit({"package.json": old, ".github/workflows/ci.yml": ci}))
    new = package_json(devDependencies={"pad": "1"}).encode()
    tree = workspace.change(before, {"package.json": File(new)})
    flags = blind_spots.dependency_flags(workspace, before, tree)
    assert any("`devDependencies`" in flag and "`pad`" in flag for flag in flags) == flagged


@pytest.mark.parametrize(("new", "flagged"), [("'>=3.99'", True), ("'>=3.9' # As before.", False)])
def test_a_change_to_the_supported_pythons_is_flagged(repo, new, flagged):
    old = "project.requires-python = '>=3.9'"
    change = {"pyproject.toml": f"project.requires-python = {new}"}
    _, evidence = proven(repo, {"pyproject.toml": old}, change, test="true")
    assert any("`requires-python` changed" in flag for flag in evidence.flags) == flagged


def test_a_first_pin_of_a_toolchain_passes_and_is_flagged(repo):
    old = {".tool-versions": "nodejs 20\n", ".nvmrc": "20\n"}
    new = {".tool-versions": "nodejs 20\nruby 3\n", ".nvmrc": "# LTS\n20", ".python-version": "3.7"}
    _, evidence = proven(repo, old, new, test="true")
    assert evidence.verdict == "passed"
    (flag,) = (flag for flag in evidence.flags if "toolchain" in flag)
    assert [path for path in new if path in flag] == [".tool-versions", ".python-version"]


def test_versions_that_only_setup_vouches_for_are_flagged(repo):
    keys = {"setup": "echo bundle install", "test": "true"}
    _, evidence = proven(repo, {"Gemfile": "gem 'pad', '1'"}, {"Gemfile": "gem 'pad', '2'"}, **keys)
    assert evidence.verdict == "passed"
    assert "gpte cannot see which versions the tests had (`Gemfile`)" in evidence.flags


@pytest.mark.parametrize(
    ("path", "text", "flag"),
    [
        ("pyproject.toml", "project.optional-dependencies.yaml = ['pad']", "CI may not install"),
        ("pyproject.toml", "project.optional-dependencies = {a = ['pad'], test = ['pad']}", ""),
        ("pyproject.toml", "project.dependencies = ['pad']", ""),
        ("requirements.in", "pad", "the lock file did not follow"),
        ("requirements-docs.in", "pad", ""),
        ("requirements-docs.txt", "pad", "CI may not install"),
        ("pyproject.toml", "dependency-groups.docs = ['pad']", "CI may not install"),
        ("pyproject.toml", "dependency-groups.dev = ['pad']", ""),
        ("requirements.txt", "pad", ""),
        ("constraints.txt", "pad<2", ""),
    ],
)
def test_a_new_package_that_ci_may_lack_is_flagged(repo, path, text, flag):
    workspace = Workspace.find(repo.path)
    before = workspace.tree(repo.commit({"requirements.txt": "# make requirements\n"}))
    tree = workspace.change(before, {path: File(text.encode())})
    with Suites(workspace, NoSandbox("", ""), Config(), Task(prompt=""), before=before) as suites:
        _, *others = suites.prove(*suites.check(tree)).flags
    assert [other[: len(flag)] for other in others] == ([flag] if flag else [])


@pytest.mark.parametrize(
    ("edits", "flag"),
    [
        ({"setup.py": "f(extras_require={'a': ['ink>2']})", "a.py": ""}, "CI may not install"),
        ({"setup.py": "f(extras_require={'a': ['ink>2']})"}, ""),
        ({"requirements/prod.txt": "pen==2", "a.py": ""}, "CI may not install"),
        ({"requirements/base.txt": "pad==2", "a.py": ""}, ""),
        ({"requirements/ci.txt": "pytest"}, "CI may no longer install"),
        ({"requirements/base.txt": "pad==1; python_version < '3'"}, "CI may no longer install"),
        ({"requirements/ci.txt": "pytest\npad==1"}, ""),
        (
            {"requirements/ci.txt": None, "requirements/test.txt": "-r base.txt\npytest"},
            "CI's install may fail",
        ),
    ],
)
def test_a_known_package_that_ci_may_lack_is_flagged(repo, edits, flag):
    steps = "[{run: pip install -r requirements/ci.txt}, {run: pytest}]"
    files = {
        ".github/workflows/ci.yml": f"on: push\njobs: {{a: {{steps: {steps}}}}}",
        "setup.py": "f(extras_require={'a': ['ink>1']})",
        "requirements/base.txt": "pad==1",
        "requirements/ci.txt": "-r base.txt\npytest",
        "requirements/prod.txt": "pen==1",
    }
    workspace = Workspace.find(repo.path)
    before = workspace.tree(repo.commit(files))
    changes = {path: None if text is None else File(text.encode()) for path, text in edits.items()}
    flags = blind_spots.dependency_flags(workspace, before, workspace.change(before, changes))
    assert [other.startswith(flag) for other in flags] == ([True] if flag else [])


def test_a_line_that_includes_a_deleted_requirements_file_is_found():
    tree = MemoryTree({"requirements/dev.txt": File(b"-r ../requirements.txt\n# -r old.txt")})
    assert still_named(tree, ["requirements.txt", "requirements/old.txt"]) == ["requirements.txt"]


@pytest.mark.parametrize(
    ("edits", "flagged"),
    [
        ({"package.json": '{"dependencies": {"pad": "2"}}'}, True),
        ({"package.json": '{"dependencies": {"pad": "2"}}', "bun.lock": "{}"}, False),
        ({"package.json": '{"dependencies": {"pad": "1"}, "scripts": {"a": "b"}}'}, False),
    ],
)
def test_a_bun_lock_that_is_left_behind_is_flagged(repo, edits, flagged):
    workspace = Workspace.find(repo.path)
    files = {"package.json": '{"dependencies": {"pad": "1"}}', "bun.lock": ""}
    before = workspace.tree(repo.commit(files))
    tree = workspace.change(before, {path: File(text.encode()) for path, text in edits.items()})
    flags = blind_spots.dependency_flags(workspace, before, tree)
    assert ["did not update `bun.lock`" in flag for flag in flags] == [True] * flagged


PINNED = "pad==1 \\\n    --hash=sha256:00\n    # via shop (pyproject.toml)\n"
DYNAMIC = """project.dynamic = ["dependencies"]
tool.setuptools.dynamic.dependencies.file = ["requirements.txt"]
"""


@pytest.mark.parametrize(
    ("files", "edits", "flag"),
    [
        (
            {"package.json": '{"dependencies": {"pad": "1"}}', "package-lock.json": "{}"},
            {"package.json": '{"dependencies": {"pad": "2"}}', "yarn.lock": ""},
            "gpte did not update `package-lock.json`",
        ),
        (
            {"pyproject.toml": DYNAMIC, "uv.lock": ""},
            {"requirements.txt": "pad==2"},
            "gpte did not update `uv.lock`",
        ),
        ({"pyproject.toml": DYNAMIC}, {"requirements.txt": "pad==2"}, ""),
        (
            {"pylock.toml": ""},
            {"pyproject.toml": "project.dependencies = ['pad==1']"},
            "gpte did not update `pylock.toml`",
        ),
        (
            {"pyproject.toml": "# requirements.txt", "uv.lock": ""},
            {"requirements.txt": "pad==2"},
            "",
        ),
        ({"requirements.in": "pad"}, {"requirements.in": "pad>=2"}, "gpte did not compile"),
        ({"requirements.in": "pad"}, {"requirements.in": "pad>=1"}, ""),
        ({}, {"pyproject.toml": "project.dependencies = ['pad>=2']"}, "gpte did not compile"),
        ({}, {"pyproject.toml": "project.dependencies = ['ink']"}, "gpte did not compile"),
        ({}, {"pyproject.toml": "dependency-groups.dev = ['ink']"}, ""),
        ({}, {"yarn.lock": 'resolved "https://a.test/b.tgz"'}, "`yarn.lock` now fetches from `a."),
    ],
)
def test_a_lock_that_keeps_the_old_version_is_flagged(repo, files, edits, flag):
    workspace = Workspace.find(repo.path)
    before = workspace.tree(repo.commit(files | {"requirements.txt": PINNED}))
    tree = workspace.change(before, {path: File(text.encode()) for path, text in edits.items()})
    flags = blind_spots.dependency_flags(workspace, before, tree)
    assert [other.startswith(flag) for other in flags] == ([True] if flag else [])


def test_a_passing_change_says_which_manifest_edits_were_not_tried(repo):
    lock = "package = [{{name = 'pad', version = '{}'}}]".format
    files = {"uv.lock": lock(1), "requirements.txt": "pad==1", "requirements-docs.txt": "ink==1"}
    workspace = Workspace.find(repo.path)
    before = workspace.tree(repo.commit(files | {"pyproject.toml": ""}))
    edits = {"uv.lock": File(lock(2).encode()), ".npmrc": File(b"a=1")}
    tree = workspace.change(before, edits)
    with Suites(workspace, NoSandbox("", ""), Config(), Task(prompt=""), before=before) as suites:
        _, evidence = suites.check(tree)
        flags = suites.prove(tree, evidence.model_copy(update={"verdict": "passed"})).flags
    assert any("old lock" in flag and flag.endswith("(`requirements.txt`)") for flag in flags)
    assert any("fresh install" in flag and "`.npmrc`" in flag for flag in flags)


@pytest.mark.parametrize(("flag", "verdict"), [("", "untested"), ("--create-db", "passed")])
def test_a_migration_is_untested_on_a_database_that_the_tests_keep(repo, flag, verdict):
    files = {"pytest.ini": "[pytest]\naddopts = --reuse-db\n", "app/migrations/0001.sql": "a"}
    keys = {"test": f"echo pytest {flag}", "sandbox": {"network": True}}
    _, evidence = proven(repo, files, {"app/migrations/0001.sql": "b"}, **keys)
    assert (evidence.verdict, "--create-db" in evidence.reason) == (verdict, not flag)


@pytest.mark.parametrize(
    ("step", "keys", "is_untested"),
    [
        (":", {"setup": "sh migrations/1.sh", "test": "true"}, True),
        (":", {"test": "for step in migrations/*; do sh $step || exit; done"}, False),
        ("from django.db import migrations", {"test": "true"}, False),
    ],
)
def test_only_test_can_apply_a_migration_to_a_service(repo, step, keys, is_untested):
    files = {"migrations/1.sh": "true", ".github/workflows/ci.yml": "jobs:\n a:\n  services: {}"}
    _, evidence = proven(repo, files, {"migrations/2.sh": step}, sandbox={"network": True}, **keys)
    assert evidence.verdict == ("untested" if is_untested else "passed")
    assert ("nonsense in `migrations/2.sh`" in evidence.reason) == is_untested


@pytest.mark.parametrize(("applies", "verdict"), [(False, "untested"), (True, "failing")])
def test_a_failure_is_not_blamed_on_a_change_whose_migration_nothing_applied(
    repo, applies, verdict
):
    migrate = "for step in migrations/*; do sh $step 2>&- || exit; done"
    query = f"__import__('os').system('{migrate}') == 0" if applies else "True"
    files = {"migrations/1.sh": "true", ".github/workflows/ci.yml": "jobs:\n a:\n  services: {}"}
    files |= {"cart.py": "", "test_old.py": suite(test_plain="1", test_query=query)}
    change = {"migrations/2.sh": "false"}
    change |= {} if applies else {"test_new.py": suite(test_column="0")}
    _, evidence = proven(repo, files, change, sandbox={"network": True}, test=UNITTEST)
    assert evidence.verdict == verdict
    assert evidence.reason.count("then migrate it") == (not applies)
    assert ("test_column" in evidence.reason) == (not applies)


@pytest.mark.parametrize(
    ("step", "migrates"),
    [
        ("uv run alembic -c a.ini upgrade head", True),
        ("npx prisma migrate deploy", True),
        ("psql -f schema.sql", True),
        ("python manage.py migrate", False),
    ],
)
def test_init_says_that_a_migration_belongs_in_test(step, migrates):
    steps = f"[{{run: {step}}}, {{run: pytest}}]"
    workflow = f"on: pull_request\njobs:\n a:\n  runs-on: ubuntu-latest\n  steps: {steps}"
    (left,) = read_ci(MemoryTree({".github/workflows/ci.yml": File(workflow.encode())})).left
    assert ("have `test` empty" in left) == migrates


def test_a_manifest_with_conflicts_is_not_said_to_have_lost_anything(repo):
    text = "[project]\nrequires-python = '>=3.9'\ndependencies = ['six']\n"
    workspace = Workspace.find(repo.path)
    before = workspace.tree(repo.commit({"pyproject.toml": text}))
    marked = f"{text}<<<<<<< ours\nversion = '1'\n=======\nversion = '2'\n>>>>>>> theirs\n"
    tree = workspace.change(before, {"pyproject.toml": File(marked.encode())})
    assert not list(blind_spots.dependency_flags(workspace, before, tree))


def test_a_crate_whose_tests_cargo_leaves_out_is_named(repo):
    workspace = Workspace.find(repo.path)
    before = workspace.tree(repo.commit({"cli/Cargo.toml": "[package]\nname = 'c'"}))

    def flags(path, test="cargo test --all-features", root="[package]\n[workspace]"):
        tree = workspace.change(before, {path: File(b""), "Cargo.toml": File(root.encode())})
        return " ".join(blind_spots.other_crate_flags(workspace, Config(test=test), before, tree))

    assert "(`cli`)" in flags("cli/src/main.rs")
    assert not flags("src/lib.rs")
    assert not flags("cli/src/main.rs", "cargo test --workspace")
    assert not flags("cli/src/main.rs", root="[workspace]")
    assert flags("cli/a.rs", root="[workspace]\ndefault-members = ['core']")
    assert not flags("cli/a.rs", root="[package]\n[workspace]\ndefault-members = ['.', 'c*']")
    assert flags("cli/a.rs", "cargo test --workspace", "[workspace]\nexclude = ['cli']")
    assert flags("cli/a.rs", "cargo test --workspace", "[package]")
    assert flags("cli/a.rs", "cargo test --workspace --exclude c")
    assert flags("cli/a.rs", "cargo build --workspace && cargo test -p core")
    assert flags("src/lib.rs", "cargo test -p c")
    for test in ("cargo test -p c", "cargo test --manifest-path cli/Cargo.toml", "make test"):
        assert not flags("cli/a.rs", test)
    for path in ("cli/a.rs", "src/lib.rs"):
        assert not flags(path, "(cd cli && cargo test) && cargo test")


def test_a_change_only_in_crates_that_no_test_builds_is_untested(repo):
    workspace = Workspace.find(repo.path)
    root = """package.name = 'top'
dependencies.base.workspace = true
workspace.dependencies.base = {path = 'core', package = 'kern'}"""
    files = {"cli/Cargo.toml": "package.name = 'c'", "core/Cargo.toml": "package.name = 'kern'"}
    before = workspace.tree(repo.commit(files | {"Cargo.toml": root}))

    def reason(*paths, test="cargo build && A=1 cargo test", proven=None):
        tree = workspace.change(before, dict.fromkeys(paths, File(b"")))
        evidence = Evidence(verdict="passed", tree=tree.id, proven=proven)
        return blind_spots.unbuilt_change(workspace, Config(test=test), before, tree, evidence)

    assert "(`cli`)" in reason("cli/a.rs", "README.md")
    assert reason("src/lib.rs", test="(cd cli && cargo test)")
    assert not reason("cli/a.rs", proven=True)
    assert not reason("cli/a.rs", "src/lib.rs")
    assert not reason("core/a.rs")
    for test in ("cargo test --workspace", "cargo build -p c; cargo test", "cargo test && pytest"):
        assert not reason("cli/a.rs", test=test)


def test_a_change_only_in_modules_that_no_test_builds_is_untested(repo):
    workspace = Workspace.find(repo.path)
    files = {f"{name}/go.mod": f"module x/{name}" for name in ("cli", "core", "api", "testdata/m")}
    files |= {"go.mod": "module x\nreplace x/core => ./core", "a.go": 'import "x/api/v"'}
    files |= {"Cargo.toml": "[package]", "fuzz/Cargo.toml": "[package]"}
    before = workspace.tree(repo.commit(files))

    def reason(*paths, test="go vet ./... && A=1 go test -race ./..."):
        edits = {path: File(f"{files.get(path, '')}\n".encode()) for path in paths}
        tree = workspace.change(before, edits)
        evidence = Evidence(verdict="passed", tree=tree.id)
        return blind_spots.unbuilt_change(workspace, Config(test=test), before, tree, evidence)

    assert "(`cli`)" in reason("cli/a.go", "README.md", "go.work")
    assert reason("cli/go.mod", "cli/go.sum", test="gotestsum -- ./...")
    assert reason("cli/a.go", test="go test $(go list ./... | grep -v /e2e)")
    assert reason("fuzz/Cargo.toml", test="cargo test")
    assert reason("api/a.go")  # The published version is the one that is built.
    for paths in (
        ["api/a.go", "go.work"],
        ["core/a.go"],
        ["cli/a.go", "b.go"],
        ["testdata/m/a.go"],
    ):
        assert not reason(*paths)
    for words in (
        "./cli/...",
        "-C cli ./...",
        "x/...",
        "x/cli/v",
        "work",
        "$(go list -m)",
        "; make",
    ):
        assert not reason("cli/a.go", test=f"go test {words}")


def test_a_branch_that_only_bumps_an_unbuilt_module_is_untested(repo):
    workspace = Workspace.find(repo.path)
    origin = workspace.tree(repo.commit({"go.mod": "module x", "cli/go.mod": "module c"}))
    tree = workspace.change(origin, {"cli/go.mod": File(b"module c\nrequire a.test/b v1.0.0")})
    given = workspace, NoSandbox("", ""), Config(test="go test ./..."), Task(prompt="")
    with Suites(*given, before=tree, origin=origin) as suites:
        evidence = suites.prove(tree, Evidence(verdict="passed", tree=tree.id))
    assert evidence.verdict == "untested"


@pytest.mark.parametrize(("version", "is_named"), [("1", True), ("2", False), ("3", False)])
def test_a_repair_that_takes_a_bump_back_is_named(repo, version, is_named):
    workspace = Workspace.find(repo.path)
    origin, before = (workspace.tree(repo.commit({"requirements.txt": f"pad=={n}"})) for n in "12")
    tree = workspace.change(before, {"requirements.txt": File(f"pad=={version}".encode())})
    flags = " ".join(blind_spots.taken_back_flags(workspace, origin, before, tree))
    assert ("`requirements.txt`" in flags) == is_named


def test_a_go_module_that_no_command_enters_is_named(repo):
    workspace = Workspace.find(repo.path)
    modules = ("go.mod", "cli/go.mod", "test/go.mod", "testdata/go.mod")
    before = workspace.tree(repo.commit(dict.fromkeys(modules, "")))

    def flags(path, test="go test ./...", **keys):
        tree = workspace.change(before, {path: File(b"package a\n")})
        config = Config(test=test, **keys)
        return " ".join(blind_spots.nested_module_flags(workspace, config, before, tree))

    assert "(`cli`)" in flags("cli/cmd/a.go")
    assert flags("lib/a.go") == flags("testdata/a.go") == ""
    assert flags("test/a.go")
    assert flags("cli/a.go", "make test")
    assert flags("cli/a.go", "go test $(go list ./... | grep -v /vendor/)")
    assert not flags("cli/a.go", "find . -name go.mod -execdir go test ./... ';'")
    assert not flags("cli/a.go", "go test $(go list -f '{{.Dir}}/...' -m)")
    assert not flags("cli/a.go", "go test ./... && (cd cli && go test ./...)")
    assert not flags("cli/a.go", suites={"cli": {"path": "cli", "test": "go test ./..."}})


def test_generate_commits_no_login_of_the_runners(repo, monkeypatch):
    monkeypatch.setenv("INDEX", "https://me:word@a.test")
    keys = {"generate": "echo $INDEX | tee a.lock >a.txt", "sandbox": {"env": ["INDEX"]}}
    tree, _ = proven(repo, {"a.md": ""}, {"a.md": "a"}, **keys)
    assert tree.read("a.lock") == tree.read("a.txt") == b"https://a.test\n"


@pytest.mark.parametrize(("named", "is_installed"), [("", False), ("--script tool.py", True)])
def test_only_a_setup_that_names_a_script_installs_its_dependencies(repo, named, is_installed):
    script = "# /// script\n# dependencies = ['pad=={}']\n# ///\n".format
    keys = {"setup": f"echo uv sync {named}", "test": "true"}
    _, evidence = proven(repo, {"tool.py": script(1)}, {"tool.py": script(2)}, **keys)
    assert ("were not installed" not in evidence.reason) == is_installed


def test_a_mistyped_path_is_the_reason(repo):
    parts = {"api": {"path": "apj", "test": UNITTEST}}
    _, evidence = proven(repo, BOTH, {"api/cart.py": FIXED}, suites=parts)
    assert evidence.verdict == "untested"
    assert "no folder `apj`, so nothing ran. Correct `suites.api.path`" in evidence.reason
