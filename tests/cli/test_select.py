import json
from pathlib import Path

import pytest

from bot.run import Run
from bot.workspace import Workspace
from tests.context.trees import crowd, functions
from tests.repos import gpte
from tests.servers.model import ModelServer

CART = "def round_total(lines):\n    return sum(map(round, lines))\n"


def test_json_lists_the_committed_files_best_first_within_the_budget(repo, tmp_path):
    repo.commit(crowd() | {"shop/cart.py": functions(300) + CART})
    repo.write({"round_total.py": CART})
    (tmp_path / "issue.md").write_bytes("round_total is a cent off\r\n".encode("utf-16"))
    words = ("--prompt-file", "issue.md", "--tokens", 2000, "--json")
    done = gpte("select", "-C", repo.path / "lib", *words, cwd=tmp_path)
    files = json.loads(done.stdout)["files"]
    assert files[0]["path"] == "shop/cart.py"
    assert files[0]["lines"][-1][1] == 1502
    assert sum(file["tokens"] for file in files) <= 2000
    assert "round_total.py" not in done.stdout


def test_the_preview_has_what_is_shown_what_is_not_and_a_price_without_a_key(repo):
    repo.commit(crowd() | {"cart.py": CART, ".github/gpte.yml": "files: {tokens: 1500}\n"})
    shown, rest = gpte("select", "Round the total", cwd=repo.path).stdout.split("Left out")
    assert "cart.py" in shown
    assert "lib/part" in rest
    assert "of 1,500 tokens. Estimated price: $0.0" in rest


def test_the_models_window_lowers_the_budget(repo):
    repo.commit(crowd() | {".github/gpte.yml": "model: openai/gpt-4\n"})
    assert json.loads(gpte("select", "--json", cwd=repo.path).stdout)["tokens"] < 8192


def test_a_folder_needs_no_repository_and_an_unknown_price_is_not_zero(tmp_path):
    (tmp_path / ".github").mkdir()
    (tmp_path / ".github/gpte.yml").write_text("model: openai/home-made\n")
    (tmp_path / "cart.py").write_text(CART)
    done = gpte("select", cwd=tmp_path)
    assert "cart.py" in done.stdout
    assert "openai/home-made is unknown" in done.stdout
    assert sorted(path.name for path in tmp_path.iterdir()) == [".github", "cart.py"]


@pytest.mark.parametrize(
    ("words", "said"), [(["Fix it"], "`source/**`"), (["--prompt-file", "absent.md"], "absent.md")]
)
def test_bad_input_gets_one_message(repo, words, said):
    repo.commit({"cart.py": CART, ".github/gpte.yml": "files: {include: source/**}\n"})
    done = gpte("select", *words, cwd=repo.path)
    assert (done.returncode, done.stdout) == (2, "")
    assert said in done.stderr
    assert "Traceback" not in done.stderr


def test_the_budget_lowers_the_preview_as_it_does_a_run(repo):
    config = "model: anthropic/claude-sonnet-5-5\nbudget: 0.10\nfiles: {tokens: 60000}\n"
    files = {f"shop/part{number}.py": functions(300) for number in range(30)}
    repo.commit(files | {".github/gpte.yml": config})
    preview = json.loads(gpte("select", "Fix it", "--json", cwd=repo.path).stdout)["files"]
    with ModelServer(["# Questions\n\n1. What?"]) as server:
        done = gpte("run", "Fix it", "--json", cwd=repo.path, env=server.env("anthropic"))

    shown = Run.load(Path(json.loads(done.stdout)["run_file"])).shown
    assert sum(file.tokens for file in shown) < 40_000
    assert [file["path"] for file in preview] == [file.path for file in shown]


def test_a_folder_that_is_a_project_of_its_own_is_previewed_as_one(repo):
    repo.commit({"cart.py": CART, ".github/gpte.yml": "files: {exclude: [names.py]}\n"})
    repo.write({"projects/till/till.py": CART, "projects/till/names.py": CART})
    Workspace.adopt(repo.path / "projects/till")

    done = gpte("select", "-C", "projects/till", "--json", cwd=repo.path)

    assert [file["path"] for file in json.loads(done.stdout)["files"]] == ["till.py"]
