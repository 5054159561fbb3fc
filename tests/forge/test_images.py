import pytest
import responses

from bot.forge import images
from bot.run import Image

PNG = b"\x89PNG\r\n\x1a\n picture"
GITHUB = "https://github.com"
ASSET = f"{GITHUB}/user-attachments/assets/0a1b"


@pytest.fixture
def mock():
    """Nothing leaves the process, and `mock.calls` has even the requests that it refuses."""
    with responses.RequestsMock() as mock:
        yield mock


def download(server, github, text):
    server.edit(server.issues[1], body=text)
    return images.download(text, github.issue(1).html, server.url)


@pytest.mark.parametrize("private", [False, True])
@pytest.mark.parametrize("form", ["![shot]({})", '<img width="9" src="{}" />', "See {}."])
def test_an_attachment_is_downloaded_once_however_it_is_written(server, github, form, private):
    server.private = private
    text = form.format(server.attach(PNG))
    found = download(server, github, f"{text}\n{text}")
    assert found == ([Image(media_type="image/png", data=PNG)], [])


def test_an_image_that_only_a_later_rendering_has_is_not_downloaded(server, github):
    server.edit(server.issues[1], body=f"![later]({server.attach(PNG)})")
    assert images.download("As labelled", github.issue(1).html, server.url) == ([], [])


def test_the_type_comes_from_the_bytes(server, github):
    files = [b"\xff\xd8\xff", b"GIF89a", b"RIFF\n\0\0\0WEBP", b"<svg/>"]
    found, [note] = download(server, github, " ".join(map(server.attach, files)))
    assert [image.media_type for image in found] == ["image/jpeg", "image/gif", "image/webp"]
    assert "not a PNG" in note


def test_size_and_count_are_capped(server, github):
    files = [PNG + bytes(images.MAX_BYTES), *[PNG] * 30]
    found, notes = download(server, github, " ".join(map(server.attach, files)))
    assert len(found) == images.MAX_IMAGES - 1
    assert "larger than 3.75 MB" in notes[0]
    assert "only 10 images" in notes[1]
    assert notes[5:] == ["Further images were left out: 17."]


def test_a_missing_attachment_is_a_note(server):
    found, [note] = images.download(f"{server.url}/user-attachments/assets/1", "", server.url)
    assert (found, note.endswith("GitHub answered 404.")) == ([], True)


@pytest.mark.parametrize(
    "url",
    [
        "https://elsewhere.test/a.png",
        "https://github.com.elsewhere.test/user-attachments/assets/1",
        "https://github.com@elsewhere.test/user-attachments/assets/1",
        "http://github.com/user-attachments/assets/1",
        "https://camo.githubusercontent.com/1/2",
    ],
)
def test_other_hosts_are_never_contacted(mock, url):
    found, [note] = images.download(f"![x]({url})", f'<img src="{url}?jwt=1">', GITHUB)
    assert (found, len(mock.calls)) == ([], 0)
    assert "GitHub's own hosts" in note


def test_ordinary_links_are_not_images(mock):
    text = f"[docs](https://elsewhere.test/a.png) and {GITHUB}/o/r/issues/1"
    assert (images.download(text, "", GITHUB), len(mock.calls)) == (([], []), 0)


def test_a_redirect_to_another_host_is_not_followed(mock):
    mock.get(ASSET, status=302, headers={"Location": "https://elsewhere.test/a.png"})
    found, [note] = images.download(ASSET, "", GITHUB)
    assert (found, len(mock.calls)) == ([], 1)
    assert "GitHub's own hosts" in note


def test_a_redirect_to_githubs_storage_is_followed_without_credentials(mock, tmp_path, monkeypatch):
    (tmp_path / "netrc").write_text("default login me password secret")
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    storage = "https://private-user-images.githubusercontent.com/1/2-0a1b.png?jwt=1"
    mock.get(ASSET, status=302, headers={"Location": storage})
    mock.get(storage, body=PNG)
    assert images.download(ASSET, "", GITHUB)[0][0].data == PNG
    assert not any("Authorization" in call.request.headers for call in mock.calls)
