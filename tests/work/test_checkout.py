from bot.agent.house_rules import HouseRules
from bot.agent.prompts import load_prompts
from bot.work.checkout import Checkout, config_in_checkout

FILES = {
    ".github/gpte.yml": "files:\n  exclude: [app/customers.csv]\n",
    ".github/gpte/prompts/edit.md": "Our own prompt.",
    "lib/AGENTS.md": "Use tabs.",
    "app/a.py": "",
}


def test_what_a_sparse_checkout_leaves_out_still_counts(repo):
    repo.commit(FILES)
    repo.git("sparse-checkout", "set", "app")
    assert list(config_in_checkout(repo.path).files.exclude) == ["app/customers.csv"]
    assert load_prompts(Checkout(repo.path))["edit"] == "Our own prompt."
    assert "Use tabs." in HouseRules(Checkout(repo.path)).governing(["lib/b.py"])[0]


def test_a_deleted_config_does_not_count(repo):
    repo.commit(FILES)
    (repo.path / ".github/gpte.yml").unlink()
    assert not config_in_checkout(repo.path).files.exclude


def test_a_config_that_links_to_a_file_outside_the_sparse_checkout_counts(repo):
    (repo.path / ".github").mkdir(exist_ok=True)
    (repo.path / ".github/gpte.yml").symlink_to("../far/gpte.yml")
    repo.commit({"far/gpte.yml": FILES[".github/gpte.yml"]})
    repo.git("sparse-checkout", "set", ".github")
    assert list(config_in_checkout(repo.path).files.exclude) == ["app/customers.csv"]


def test_house_rules_that_link_to_a_secret_are_not_read(tmp_path):
    (tmp_path / ".env").write_text("PASSWORD=mine\n")
    (tmp_path / "AGENTS.md").symlink_to(".env")
    assert "mine" not in HouseRules(Checkout(tmp_path)).everywhere()
