import pytest

from bot.work.equip import project_config, redactor
from bot.workspace import Workspace

VALUE = "made-up-4711"


@pytest.mark.parametrize("name", ["DJANGO_SECRET_KEY", "SECRET_KEY", "PGPASSWORD", "MYSQL_PWD"])
def test_a_variable_that_is_named_like_a_secret_is_hidden(name):
    assert redactor({name: VALUE})(VALUE) == "[redacted]"


@pytest.mark.parametrize("name", ["PWD", "OLDPWD", "CACHE_KEY", "DB_PASSWORD_FILE"])
def test_other_variables_are_shown(name):
    assert redactor({name: VALUE})(VALUE) == VALUE


def test_the_config_holds_in_a_sparse_checkout_that_leaves_it_out(repo):
    repo.commit({".github/gpte.yml": "files:\n  exclude: [app/customers.csv]\n", "app/a.py": ""})
    workspace = Workspace.find(repo.path)
    repo.git("sparse-checkout", "set", "app")
    assert list(project_config(workspace).files.exclude) == ["app/customers.csv"]

    repo.git("sparse-checkout", "disable")
    (repo.path / ".github/gpte.yml").unlink()
    assert not project_config(workspace).files.exclude
