import pytest

import bot
from tests import shop


def test_files_protect_holds_in_a_folder_of_the_repository_too(repo):
    repo.commit(
        {"shop/cart.py": shop.CART, ".github/gpte.yml": "files: {protect: [/shop/cart.py]}"}
    )

    [verdict] = bot.apply_reply(repo.path / "shop", shop.change("cart.py", shop.BUGGY, shop.FIXED))

    assert verdict.status == "refused"
    assert (repo.path / "shop/cart.py").read_text() == shop.CART


def test_a_folders_own_config_protects_its_files_as_it_does_in_a_run(repo):
    repo.commit(
        {"shop/cart.py": shop.CART, "shop/.github/gpte.yml": "files: {protect: [/cart.py]}"}
    )

    [verdict] = bot.apply_reply(repo.path / "shop", shop.change("cart.py", shop.BUGGY, shop.FIXED))

    assert verdict.status == "refused"


@pytest.mark.parametrize(
    ("name", "rules", "status"),
    [
        (".env", "", "rejected"),
        ("local.ini", "local.*", "rejected"),
        ("local.ini", "", "placed"),
        ("local.ini", "app/", "placed"),
    ],
)
def test_a_sample_of_settings_does_not_replace_a_persons_own(repo, name, rules, status):
    own, sample = "MAIL_KEY=8f3a91\n", "MAIL_KEY=your_key_here\nPORT=3000\n"
    repo.commit({".gitignore": rules})
    file = repo.path / "app" / name
    file.parent.mkdir()
    file.write_text(own)

    [verdict] = bot.apply_reply(file.parent, f"**{name}**\n```\n{sample}```\n")

    assert (verdict.status, file.read_text()) == (status, sample if status == "placed" else own)


@pytest.mark.parametrize("how", ["rename", "copy"])
def test_a_private_file_stays_private_under_its_new_name(repo, how):
    repo.commit({"old.ini": "a = 1\n"})
    (repo.path / "old.ini").chmod(0o600)
    header = f"diff --git a/old.ini b/new.ini\n{how} from old.ini\n{how} to new.ini\n"

    bot.apply_reply(repo.path, f"```diff\n{header}```\n")

    assert (repo.path / "new.ini").stat().st_mode & 0o777 == 0o600


def test_a_file_that_a_sparse_checkout_leaves_out_is_not_created_anew(repo):
    repo.commit({"far/a.py": "x = 1\n", "near/b.py": "y = 1\n"})
    repo.git("sparse-checkout", "set", "near")
    reply = "--- /dev/null\n+++ b/far/a.py\n@@ -0,0 +1 @@\n+z = 1\n"
    [verdict] = bot.apply_reply(repo.path, reply)
    assert verdict.status == "refused"
    assert not (repo.path / "far").exists()


def test_a_deletion_never_takes_the_only_copy(repo):
    repo.git("config", "filter.big.clean", "sed '1i version https://git-lfs'")
    repo.git("config", "filter.big.smudge", "sed 1d")
    repo.commit({".gitattributes": "*.csv filter=big\n", "a.csv": "1\n", "b.csv": "1\n", "c": "1"})
    repo.write({"a.csv": "mine\n", "c": "mine\n", "new": "mine\n", "listed": "1\n"})
    paths = ("a.csv", "b.csv", "c", "new", "listed")
    reply = "".join(f"--- a/{path}\n+++ /dev/null\n" for path in paths) + "@@ -1 +0,0 @@\n-1\n"
    verdicts = bot.apply_reply(repo.path, reply)
    kept = [path for path in paths if (repo.path / path).exists()]
    assert kept == [one.path for one in verdicts if one.status == "refused"]
    assert kept == ["a.csv", "c", "new"]


@pytest.mark.parametrize(
    ("old", "new", "status"),
    [
        ("x = 1", "54 | x = 2", "rejected"),
        ("x = 1", "    54\tx = 2", "rejected"),
        ("x = 1", "54: x = 2\ny = 3", "rejected"),
        ("x = 1", "x = {\n    1: 2,\n}", "placed"),
        ("1 | one", "1 | one\n2 | two", "placed"),
    ],
)
def test_a_line_number_in_the_replace_half_is_not_written(tmp_path, old, new, status):
    (tmp_path / "a.txt").write_text(f"{old}\n")
    reply = f"a.txt\n<<<<<<< SEARCH\n{old}\n=======\n{new}\n>>>>>>> REPLACE\n"
    assert [one.status for one in bot.apply_reply(tmp_path, reply)] == [status]
