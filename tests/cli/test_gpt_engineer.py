import pytest

from bot.cli.gpt_engineer import translate
from bot.errors import ConfigError
from tests.cli.scenes import FIX, PROJECT, creating, manual, on_a_terminal, path_without_bubblewrap
from tests.programs import lacking
from tests.repos import gpte
from tests.world import sandbox_kind

APP = (
    "# Greet\n\nIt greets.\n\nTest: `python3 -m unittest`\n\n"
    + creating("calc.py", PROJECT["calc.py"])
    + creating("test_calc.py", PROJECT["test_calc.py"])
    + creating("run.sh", "touch started\necho hello $((6 * 7)) $ANTHROPIC_API_KEY.")
)


@pytest.mark.parametrize("answer", ["y", ""])
def test_a_new_project_is_written_and_its_script_runs_sandboxed_only_on_a_yes(tmp_path, answer):
    if sandbox_kind() == "none":
        lacking("bubblewrap does not work here")
    done = on_a_terminal(
        *("app", "--llm-via-clipboard"),
        cwd=tmp_path,
        typed=f"Greet me\n{APP}/end\n{answer}\n",
        env={"ANTHROPIC_API_KEY": "canary-0123456789"},
    )
    assert done.returncode == 0 and "**Tests pass" in done.stdout and "model chose" in done.stdout
    assert "    touch started" in done.stderr
    assert ("hello 42 ." in done.stdout) == (answer == "y")
    files = {path.name for path in (tmp_path / "app").iterdir()}
    assert files == {".github", ".gpte", "calc.py", "run.sh", "test_calc.py"}


@pytest.mark.parametrize(("answer", "headline"), [("y", "**Tests pass"), ("n", "**Untested")])
def test_without_a_sandbox_the_models_command_is_asked_about(tmp_path, answer, headline):
    done = on_a_terminal(
        *("app", "--model", "manual"),
        cwd=tmp_path,
        typed=f"Greet me\n{APP}/end\n{answer}\ny\n",
        env=path_without_bubblewrap(tmp_path / "bin"),
    )
    assert headline in done.stdout and "    python3 -m unittest" in done.stderr
    assert "hello 42" not in done.stdout


def test_improve_changes_only_the_folder_even_inside_another_repository(repo):
    repo.commit({"calc.py": "outer\n", "app/calc.py": PROJECT["calc.py"], "app/prompt": "Fix add"})
    assert manual("-i", "app", cwd=repo.path, replies=[FIX]).data["outcome"] == "untested"
    assert repo.git("status", "--porcelain") == "M app/calc.py"


def test_a_plan_in_a_plain_folder_says_how_to_go_on_and_is_written_there(tmp_path):
    words = ("run", "Count", "-C", "app", "--write", "--plan", "--model", "manual")
    done = gpte(*words, cwd=tmp_path, stdin="- [ ] Add one\n")
    assert done.stdout.endswith("gpte run -C app --continue\n")
    manual("run", "-C", "app", "--continue", cwd=tmp_path, replies=[creating("one.py")])
    assert (tmp_path / "app/one.py").read_text() == "x = 1\n"


def test_an_empty_repository_gets_its_first_commit_on_a_branch(repo):
    done = manual("run", "Count", cwd=repo.path, replies=[creating("one.py")])
    assert repo.git("ls-tree", "--name-only", done.data["branch"]) == "one.py"


@pytest.mark.parametrize(
    ("word", "remedy"), [("doctr", "gpte doctor"), ("fix it", "gpte run"), ("app", "app/prompt")]
)
def test_a_slip_makes_no_folder(tmp_path, word, remedy):
    done = gpte(word, cwd=tmp_path)
    assert done.returncode == 2 and remedy in done.stderr and not list(tmp_path.iterdir())


def test_the_version_is_printed(tmp_path):
    assert gpte("--version", cwd=tmp_path).stdout.startswith("gpte 0.")


def test_old_flags_are_translated_or_name_their_replacement():
    words = ["-l", "--self-heal", "--image_directory=a", "--use_cache", "--", "-c"]
    assert translate(words) == ["--lite", "--image=a", "--cache", "--", "-c"]
    with pytest.raises(ConfigError, match="gpte init --prompts"):
        translate(["--use-custom-preprompts"])
