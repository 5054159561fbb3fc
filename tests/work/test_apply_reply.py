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
