"""The model's commands, with real git and a real sandbox."""

import pytest

import bot
from bot.report.comparison import comparison
from tests.agent.scripted import PRICES, ScriptedModel
from tests.shop import FILES, FIX, REQUEST

KEY = "ghp_" + "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7cF0iL3oR6"
DONE = "# Round once\n\nTotals are rounded once."


def test_a_command_finds_no_hidden_file_in_its_copy_or_in_git(solve, repo):
    hidden = {"private/plans.txt": "canary", ".env": "canary", "deploy.txt": f"canary {KEY}"}
    repo.commit(hidden | {"notes.txt": "plain to see\n", ".gitignore": "*.log\n__pycache__/\n"})
    (repo.path / "private/ignored.log").write_text("canary")
    search = "grep -rh '' . --exclude-dir=.git; git cat-file --batch-all-objects --batch"
    colour = r"printf '\033[31mred\033[0m\n'"
    reply = f"```run both\n{colour}\n```\n```run\n{search}\n```"
    run, model = solve(reply, "Nothing to do.", files={"exclude": "private/"}, test=None)

    assert model.heard(1).count("plain to see") == 2
    assert "\nred\n" in model.heard(1)
    assert "canary" not in run.model_dump_json()


def test_commands_compare_keep_and_cannot_touch_what_is_tested(solve):
    setup = "mkdir -p node_modules && echo installed > node_modules/library"
    blocks = """
```run both
python3 -c 'import cart; print("whole", cart.total([1, 2])); print(cart.total([.104, .104]))'
```
```run
grep absent cart.py
cat node_modules/library; echo planted > node_modules/library; rm test_cart.py
echo "interfaces:" $(tail -n +3 /proc/net/dev | cut -d: -f1) end
```
```run keep
sed -i 's/Adds up/Totals/' README.md
```
"""
    test = "grep -q installed node_modules/library && python3 -m unittest"
    run, model = solve(FIX + blocks, DONE, setup=setup, test=test)

    assert "-0.2\n+0.21" in model.heard(1)
    assert "installed\ninterfaces: lo end" in model.heard(1)
    assert model.heard(1).count("is undone") == 1
    assert "is not in the change: test_cart.py\n" in model.heard(1)
    assert (run.outcome, run.evidence.after.passed) == ("passed", 3)
    assert b"+Totals a cart." in run.patch
    assert (run.commands[-1].kind, run.commands[-1].tree) == ("both", run.tree)


def test_a_folders_move_commits_none_of_its_ignored_files(solve, repo):
    repo.commit({"conf/app/base.ini": "shared\n", ".gitignore": "/conf/local.ini\n__pycache__/\n"})
    (repo.path / "conf/local.ini").write_text("canary\n")
    run, model = solve("```run keep\ngit mv conf settings; echo new > settings/new.ini\n```", DONE)

    assert run.outcome == "passed"
    assert b"settings/app/base.ini" in run.patch
    assert b"settings/new.ini" in run.patch
    assert b"canary" not in run.patch
    assert "before the move: `settings/local.ini`" in model.heard(1)
    assert any("settings/local.ini" in note for note in run.notes)


@pytest.mark.parametrize(
    "script",
    [
        "git mv static assets",
        "mkdir assets; for name in $(ls -A static); do mv static/$name assets; done",
        "cp -r static assets; rm -r static",
    ],
)
def test_a_move_keeps_tracked_files_that_look_like_dependencies_or_litter(solve, repo, script):
    names = ["vendor/index.js", "node_modules/a/index.js", "a.egg-info/PKG-INFO", ".coverage.ini"]
    ignored = "__pycache__/\n**/node_modules/installed/\n"
    repo.commit({f"static/{name}": f"This is {name}\n" for name in names} | {".gitignore": ignored})
    setup = (
        "mkdir -p static/node_modules/installed; echo 1 > static/node_modules/installed/index.js"
    )
    run, _ = solve(f"```run keep\n{script}\n```", DONE, setup=setup)

    assert run.outcome == "passed"
    placed = {verdict.path for verdict in run.verdicts if verdict.kind == "create"}
    assert placed == {f"assets/{name}" for name in names}


@pytest.fixture(params=["checked out", "not checked out"])
def submodule(repo, request):
    modules = '[submodule "lib"]\n\tpath = ext/lib\n\turl = ../lib\n'
    repo.commit({".gitmodules": modules, "ext/README": "Other projects\n"})
    (repo.path / "ext/lib").mkdir()
    head = repo.git("rev-parse", "HEAD").strip()
    repo.git("update-index", "--add", "--cacheinfo", f"160000,{head},ext/lib")
    repo.git("commit", "-qm", "Add a submodule")
    if request.param == "checked out":
        (repo.path / "ext/lib/theirs.txt").write_text("Another repository's file\n")


@pytest.mark.parametrize(
    "script",
    [
        "mv ext third_party; sed -i s,ext/,third_party/, .gitmodules",
        "rm -r ext/lib; : > .gitmodules",
    ],
)
def test_no_half_of_a_submodules_move_is_kept(solve, submodule, script):
    run, model = solve(f"```run keep\n{script}\n```", DONE)

    assert "Kept: nothing" in model.heard(1)
    assert "git ignores" not in model.heard(1)
    assert (run.outcome, run.patch) == ("partial", b"")
    assert [verdict.reason for verdict in run.missing] == ["`ext/lib` is a submodule."]


def test_a_submodule_that_an_earlier_script_removed_is_back(solve, submodule):
    blocks = "```run\nrm -r ext\n```\n" + "```run keep\necho More >> ext/README\n```\n" * 2
    run, _ = solve(blocks, DONE)

    assert (run.outcome, run.patch.count(b"+More")) == ("passed", 2)


def test_a_file_is_deleted_although_a_dependency_folder_has_its_twin(solve, repo):
    repo.commit({"lib/pad.js": "pad\n", ".gitignore": "node_modules/\n__pycache__/\n"})
    setup = "mkdir -p node_modules/pad; echo pad > node_modules/pad/pad.js"
    run, _ = solve("```run keep\nrm lib/pad.js\n```", DONE, setup=setup)

    assert (run.outcome, [verdict.kind for verdict in run.verdicts]) == ("passed", ["delete"])


@pytest.mark.parametrize(
    ("script", "lost"),
    [
        ("mv api/index.md build/; mv faq/index.md guide/", True),
        ("mv api/index.md build/; echo New > guide/index.md", True),
        ("mv api/index.md guide/; cp guide/index.md build/", False),
    ],
)
def test_a_namesake_does_not_stand_in_for_a_file_moved_to_an_ignored_path(
    solve, repo, script, lost
):
    pages = {f"{name}/index.md": f"Title\nMenu\n{name}\n" for name in ("api", "faq")}
    repo.commit(pages | {".gitignore": "build/\n__pycache__/\n"})
    run, _ = solve(f"```run keep\nmkdir build guide; {script}\n```", DONE)

    assert run.outcome == ("partial" if lost else "passed")
    assert ("api/index.md" in [verdict.path for verdict in run.missing]) == lost


@pytest.mark.parametrize(
    ("script", "patched", "mode_changes"),
    [
        ("sed s/old/new/ start > t && mv t start", True, False),
        ("sed s/absent/new/ start > t && mv t start", False, False),
        ("chmod -x start", True, True),
    ],
)
def test_a_rewritten_program_stays_executable(solve, repo, script, patched, mode_changes):
    repo.write({"start": "#!/bin/sh\necho old\n"})
    (repo.path / "start").chmod(0o755)
    repo.commit({})
    run, _ = solve(f"```run keep\n{script}\n```", DONE)

    assert (bool(run.patch), b"new mode 100644" in run.patch) == (patched, mode_changes)


class Leaky:
    isolates = False

    def run(self, command, directory, *, timeout, network):
        raise AssertionError(command)


@pytest.mark.parametrize(
    ("keys", "sandbox"),
    [({"sandbox": "none"}, None), ({"allow": {"commands": False}}, None), ({}, Leaky())],
)
def test_commands_need_a_real_sandbox_and_permission(repo, keys, sandbox):
    repo.commit(FILES)
    model = ScriptedModel(["```run\necho hello\n```", "Nothing to do."])
    config = bot.Config.model_validate({"prices": PRICES} | keys)
    run = bot.solve(REQUEST, repo.path, model=model, config=config, sandbox=sandbox)

    assert (run.outcome, run.commands) == ("unchanged", [])
    assert "```run" not in model.requests[0].system


def test_the_pull_request_shows_the_comparison_and_the_reviewers_command(world):
    probe = "```run both\npython3 -c 'import cart; print(cart.total([.104, .104]))'\n```"
    review = "- It changes old totals. [command 2]"
    world.configure(roles={"review": {"max_tokens": 900}})
    world.model.replies = [FIX + probe, DONE, probe, review, "That is the request."]

    assert world.label().outcome == "passed"
    body = world.pulls[0]["body"]
    assert "It changes old totals.\n\nShown by:\n\n```sh\npython3 -c" in body
    assert "```diff\n-0.2\n+0.21\n```" in body


@pytest.mark.parametrize("edits_later", [False, True])
def test_a_script_that_edits_the_change_is_not_posted_as_its_comparison(solve, edits_later):
    probe = "python3 -c 'import cart; print(cart.total([.104, .104]))'"
    trial = f"echo 'total = len' >> cart.py; {probe}"
    later = "```run keep\necho more >> README.md\n```" if edits_later else ""
    run, _ = solve(f"{FIX}\n```run both\n{probe}\n```\n```run both\n{trial}\n```\n{later}", DONE)

    assert "Before and after: what differs" in comparison(run)
    assert "-0.2\n+0.21" in comparison(run)


@pytest.mark.parametrize(
    ("codec", "target", "kept"),
    [
        ("'utf-8', 'replace'", "menu.txt", False),
        ("'utf-8', 'ignore'", "menu.txt", False),
        ("'utf-8', 'replace'", "moved.txt", False),
        ("'latin-1'", "menu.txt", True),
    ],
)
def test_a_codemod_that_garbles_another_encoding_is_not_kept(solve, repo, codec, target, kept):
    (repo.path / "menu.txt").write_bytes(b"caf\xe9\nold\n")
    repo.commit({"notes.txt": "plain\n"})
    script = f"""python3 - <<'E'
import os
text = open('menu.txt', 'rb').read().decode({codec})
os.remove('menu.txt')
open('{target}', 'wb').write(text.replace('old', 'new').encode())
E"""
    run, model = solve(f"{FIX}\n```run keep\n{script}\n```", DONE)

    assert (b"menu.txt" in run.patch) == kept
    assert ("destroyed characters of menu.txt" in model.heard(1)) != kept
