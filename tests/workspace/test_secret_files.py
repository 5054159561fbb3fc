import pytest

from bot.text.secrets import Redactor
from bot.workspace.secret_files import SecretFiles

VALUE = "made-up.value~1234567890"


def reason(folder, name, data):
    (folder / name).write_bytes(data if isinstance(data, bytes) else data.encode())
    return SecretFiles(folder, Redactor([]), {}).reason(name)


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("azureauth.json", f'{{"clientSecret": "{VALUE}"}}'.encode("utf-16")),
        ("accessTokens.json", f'[{{"refreshToken": "{VALUE}"}}]'),
        ("config.json", '{"auths": {"registry.test": {"auth": "bWU6aHVudGVyMg=="}}}'),
        ("cluster.yaml", f"users:\n- name: me\n  user:\n    token: {VALUE}\n"),
        (".login", f"access_token = {VALUE}\n"),
    ],
)
def test_a_saved_login_is_known_under_any_name(tmp_path, name, data):
    assert reason(tmp_path, name, data) == "holds a login"


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("en.json", '{"client_secret": "errors.oauth.missing_client_secret"}'),
        ("app.yml", "client_secret: ${OAUTH2_CLIENT_SECRET_OF_THE_APP}\n"),
        ("client.py", "access_token = self.oauth2_session.fetch_token()\n"),
    ],
)
def test_what_only_names_a_login_is_none(tmp_path, name, data):
    assert reason(tmp_path, name, data) is None
