import pytest

from bot.work.equip import redactor

VALUE = "made-up-4711"


@pytest.mark.parametrize(
    "name",
    ["DJANGO_SECRET_KEY", "SECRET_KEY", "PGPASSWORD", "MYSQL_PWD", "DB_PASS", "GH_PAT", "APIKEY"],
)
def test_a_variable_that_is_named_like_a_secret_is_hidden(name):
    assert redactor({name: VALUE})(VALUE) == "[redacted]"


@pytest.mark.parametrize(
    "name", ["PWD", "OLDPWD", "CACHE_KEY", "DB_PASSWORD_FILE", "BYPASS", "COMPAT"]
)
def test_other_variables_are_shown(name):
    assert redactor({name: VALUE})(VALUE) == VALUE
