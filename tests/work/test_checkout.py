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
