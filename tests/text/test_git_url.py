import pytest

from bot.text.git_url import GitUrl, parse_git_url


@pytest.mark.parametrize(
    "url",
    [
        "https://github.com/octo/shop.js",
        "https://x-access-token:secret@GitHub.com/octo/shop.js.git/",
        "git+ssh://git@github.com:2222/octo/shop.js.git",
        "git@github.com:octo/shop.js.git",
        "github.com:/octo/shop.js",
    ],
)
def test_each_form_of_address_gives_the_host_and_the_repository(url):
    assert parse_git_url(url) == GitUrl("github.com", "octo/shop.js")


@pytest.mark.parametrize(
    "url",
    ["", "../octo/shop", "/srv/a:b/c", "file:///octo/shop", "https://host/a/b/c", "https://[/a/b"],
)
def test_a_folder_or_another_address_names_no_repository(url):
    assert parse_git_url(url) is None
