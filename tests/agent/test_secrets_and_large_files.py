"""What must reach neither the model nor a commit, through a whole run with real git."""

from tests.agent.scripted import play
from tests.shop import FIX, change, create


def test_a_line_with_the_jobs_password_is_edited_without_the_model_seeing_it(
    solve, repo, monkeypatch
):
    monkeypatch.setenv("POSTGRES_PASSWORD", "test_password")
    repo.commit({"settings.py": "DB = 'shop:test_password@localhost'\n"})
    edit = change("settings.py", "DB = 'shop:[redacted]@localhost'", "DB = 'shop:[redacted]@db'")

    run, model = solve(FIX + edit, task="Round once in cart.py, and use db in settings.py")

    sent = "\n\n".join(model.requests[0].texts)
    assert "shop:[redacted]@localhost" in sent
    assert "test_password" not in sent
    assert run.calls[0].prompt == sent
    assert run.outcome == "passed"
    assert b"+DB = 'shop:test_password@db'" in run.patch


def test_a_file_that_belongs_in_lfs_is_held_back(solve, repo):
    repo.commit({".gitattributes": "*.csv filter=lfs -text\n"})

    run, _ = solve(FIX + create("prices.csv", "1,2"))

    assert [(file.path, "Git LFS" in file.reason) for file in run.held] == [("prices.csv", True)]
    assert (run.outcome, b"prices.csv" in run.patch) == ("partial", False)


def test_rows_added_to_an_lfs_pointer_are_not_offered_as_a_patch(solve, repo):
    pointer = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'a' * 64}\nsize 4\n"
    repo.commit({".gitattributes": "*.csv filter=lfs -text\n", "prices.csv": pointer})
    hunk = "+name,price\n" + "".join(f" {line}\n" for line in pointer.splitlines()) + "+1,2\n"

    run, _ = solve(FIX + f"```diff\n--- a/prices.csv\n+++ b/prices.csv\n@@ @@\n{hunk}```\n")

    assert [(file.path, file.patch) for file in run.held] == [("prices.csv", b"")]


def test_a_pointer_that_is_moved_and_edited_does_not_replace_its_file(solve, repo):
    pointer = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'a' * 64}\nsize 4\n"
    repo.commit({".gitattributes": "data/* filter=lfs -text\n", "data/prices.csv": pointer})
    deletion = "```diff\n--- a/data/prices.csv\n+++ /dev/null\n```\n"
    moved = create("prices.csv", f"{pointer.upper()}1,2")
    sample = create("data/sample.txt", pointer.replace("a" * 64, "b" * 64) + "is a pointer.")

    run, _ = solve(FIX + deletion + moved + sample)

    has_patch = {file.path: bool(file.patch) for file in run.held}
    assert has_patch == {"data/prices.csv": False, "data/sample.txt": True, "prices.csv": False}
    assert (run.outcome, b"prices.csv" in run.patch) == ("partial", False)


def test_a_pointer_may_be_copied_but_not_made_up(solve, repo):
    pointer = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'a' * 64}\nsize 4"
    repo.commit({".gitattributes": "*.csv filter=lfs -text\n", "prices.csv": f"{pointer}\n"})
    made_up = create("taxes.csv", pointer.replace("a" * 64, "b" * 64))

    run, _ = solve(FIX + create("copy.csv", pointer) + made_up)

    assert [(file.path, file.patch) for file in run.held] == [("taxes.csv", b"")]
    assert (run.outcome, b"copy.csv" in run.patch) == ("partial", True)


def test_a_file_that_git_should_encrypt_is_held_back_with_no_patch(solve, repo):
    repo.commit({".gitattributes": "vault/* filter=git-crypt\n"})

    run, _ = solve(FIX + create("vault/hosts.txt", "plain"))

    assert [(file.path, file.patch) for file in run.held] == [("vault/hosts.txt", b"")]
    assert (run.outcome, b"plain" in run.patch) == ("partial", False)


def test_a_failure_says_which_of_the_checkouts_files_it_was_denied(solve, repo):
    repo.write({"test.env": "A=1\n"})

    run, _ = solve(FIX, test="cat test.env", attempts=1)

    assert "gpte kept test.env out of the sandbox" in run.evidence.after.output


def test_a_test_that_was_denied_a_file_is_no_old_failure(solve, repo):
    test = "import unittest\nclass T(unittest.TestCase):\n    def test_a(self): open('test.env')\n"
    repo.commit({"test_env.py": test})
    repo.write({"test.env": "A=1\n"})

    run, _ = solve(FIX, attempts=1)

    assert run.outcome == "untested"
    assert "its error names `test.env`" in run.evidence.reason


def moving(old, new):
    return f"```diff\ndiff --git a/{old} b/{new}\nrename from {old}\nrename to {new}\n```\n"


def test_a_file_is_not_deleted_when_the_place_it_moves_to_is_held_back(solve, repo):
    repo.commit({".gitattributes": "data/* filter=lfs -text\n", "prices.csv": "1,2\n"})

    run, _ = solve(FIX + moving("prices.csv", "data/prices.csv"))

    assert [file.path for file in run.held] == ["data/prices.csv", "prices.csv"]
    assert (run.outcome, b"prices.csv" in run.patch) == ("partial", False)


def test_a_mask_that_the_model_copied_to_another_file_is_not_committed(solve, repo, monkeypatch):
    monkeypatch.setenv("POSTGRES_PASSWORD", "test_password")
    repo.commit({"settings.py": "DB = 'shop:test_password@localhost'\n"})

    run, _ = solve(FIX + create("replica.py", "DB = 'shop:[redacted]@replica'"))

    assert [file.path for file in run.held] == ["replica.py"]
    assert (run.outcome, b"[redacted]" in run.patch) == ("partial", False)


def test_the_same_word_is_ordinary_text_where_nothing_was_masked(solve):
    run, _ = solve(FIX + create("logs.py", "HIDDEN = '[redacted]'"))

    assert (run.outcome, b"[redacted]" in run.patch) == ("passed", True)


def test_the_diff_of_a_branch_does_not_show_a_file_that_held_a_credential():
    token = "ghp_" + "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7cF0iL3oR6"
    old = f"TOKEN = '{token}'\nDB = 'app:no_known_shape@db'\n"

    _, model = play(FIX, extra={"deploy.py": old}, earlier={"deploy.py": "import os\n"})

    sent = "\n\n".join(model.requests[0].texts)
    assert "no_known_shape" not in sent
    assert "whose diffs are not shown: deploy.py" in sent.replace("`", "")
