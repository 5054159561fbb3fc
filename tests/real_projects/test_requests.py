"""Requests that depend on what is installed, through the action."""

import json
import os

from tests.packages import package_json, shell, tarball
from tests.programs import need
from tests.repos import Repo
from tests.shop import change, create

NEEDS_VERSION = "require('node:test')('v', () => require('assert')(require('pad') == '{}'));\n"


def test_in_a_private_repository_a_bots_bump_is_locked_installed_and_mended(world, tmp_path):
    need("npm")

    def manifest(version):
        return package_json(name="cart", dependencies={"pad": f"file:pad-{version}.tgz"})

    (tmp_path / "author").mkdir()
    files = {f"pad-{version}.tgz": tarball("pad", version) for version in ("1.0.0", "2.0.0")}
    files["package.json"] = manifest("1.0.0").encode()
    for name, data in files.items():
        (tmp_path / "author" / name).write_bytes(data)
    env = {"PATH": os.environ["PATH"], "HOME": tmp_path}
    lock = shell("npm install --offline --silent; cat package-lock.json", tmp_path / "author", env)
    test = NEEDS_VERSION.format("1.0.0")
    rest = {"package-lock.json": lock, "a.test.js": test, ".gitignore": "node_modules\n"}
    world.push("main", files | rest)
    # The sandbox tells npm when it has no network.
    world.configure(test="node --test", setup='test -z "$npm_config_offline" && npm install')
    world.github.private = True
    number = world.open_pull("renovate/pad", {"package.json": manifest("2.0.0")})
    world.model.replies = [change("a.test.js", test, NEEDS_VERSION.format("2.0.0"))]

    assert world.say(number, "/gpte fix").outcome == "passed"
    locked = json.loads(world.file("renovate/pad", "package-lock.json"))
    assert locked["packages"]["node_modules/pad"]["version"] == "2.0.0"


def test_a_new_project_keeps_its_commands_in_the_config(world):
    world.push("main", dict.fromkeys(("cart.py", "test_cart.py")))
    world.configure(test=None)
    old = world.file("main", ".github/gpte.yml")
    world.model.replies = ["# Begin\n\nTest: `sh check.sh`\n\n" + create("check.sh", "test -e .")]

    assert world.label().outcome == "passed"
    new = world.file("gpte/issue-1", ".github/gpte.yml")
    assert (new.startswith(old), new.endswith("\ntest: sh check.sh\n")) == (True, True)


def test_a_follow_up_on_a_new_project_is_tested_with_its_commands(world):
    world.push("main", dict.fromkeys(("cart.py", "test_cart.py")))
    world.configure(test=None)
    begin = "# Begin\n\nTest: `sh check.sh`\n\n" + create("check.sh", "test ! -e bad")
    world.model.replies = [begin, "Add.\n\n" + create("good", "x")]
    world.label()

    assert world.say(2, "/gpte add a file").outcome == "passed"
    world.model.replies = ["Add.\n\n" + create("bad", "x")] * 5
    assert world.say(2, "/gpte add another").outcome == "failing"


def test_a_private_template_is_read_from_an_earlier_steps_clone(world, tmp_path):
    need("copier")
    address = "https://templates.invalid/private.git"
    template = Repo.create(tmp_path / "template")
    answers = {"{{_copier_conf.answers_file}}.jinja": "{{ _copier_answers|to_nice_yaml }}"}
    for version in ("v1", "v2"):
        template.commit({"style.ini": f"{version}\n"} | answers)
        template.git("tag", version)
    state = f"_commit: v1\n_src_path: {address}\n"
    world.push("main", {"style.ini": "v1\n", ".copier-answers.yml": state})
    run = f"git config --global url.{template.path}.insteadOf {address}\ncopier update --defaults"
    sandbox = {"paths": str(template.path)}
    world.configure(tasks={"sync": {"run": run, "sandbox": sandbox}})

    assert world.schedule().outcome == "passed"
    assert world.file("gpte/task-sync", "style.ini") == "v2\n"
    assert address in world.file("gpte/task-sync", ".copier-answers.yml")
