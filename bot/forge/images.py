"""The images attached to an issue or a comment."""

import re
from html import unescape
from pathlib import PurePosixPath

from bot.forge.downloads import DownloadFailed, fetch
from bot.run import Image

MAX_IMAGES = 10
MAX_BYTES = 3_750_000
"""Five megabytes in base64, which is the most that every provider takes."""
MAX_NOTES = 5

HOSTS = (
    "https://github.com/user-attachments/",
    "https://user-images.githubusercontent.com/",
    "https://private-user-images.githubusercontent.com/",
    # Where github.com redirects to for an attachment.
    "https://github-production-user-asset-6210df.s3.amazonaws.com/",
)
"""Not `camo.` or `raw.githubusercontent.com`, which serve whatever anyone points them at."""

SIGNATURES = {
    "image/png": rb"\x89PNG\r\n\x1a\n",
    "image/jpeg": rb"\xff\xd8\xff",
    "image/gif": rb"GIF8[79]a",
    "image/webp": rb"RIFF....WEBP",
}

URL = r"""https?://[^\s<>"'`()\[\]\\]+"""
REFERENCE = re.compile(
    rf"""(?P<embed>!\[[^\[\]]*\]\(\s*<?|<img\b[^<>]*?\bsrc\s*=\s*["']?)?(?P<url>{URL})""", re.I
)
ATTACHMENT = re.compile(r"/user-attachments/assets/|/assets/\d+/|user-images\.|/storage/user/")


def download(text: str, html: str, server_url: str) -> tuple[list[Image], list[str]]:
    """The images that `text` refers to, and a note on each one that was left out.

    `html` is GitHub's rendering, which may be of a later edit. It only supplies the signed
    addresses that a private repository's images need.
    """
    server = f"{server_url.rstrip('/')}/"
    # An Enterprise Server with subdomain isolation keeps attachments on `media.`.
    hosts = (*HOSTS, server, server.replace("://", "://media.", 1))
    signed = [url for url in map(unescape, re.findall(URL, html)) if url.startswith(hosts)]
    images: list[Image] = []
    notes = []
    tried = 0
    for url in _references(text, hosts):
        address = url
        if url.startswith(hosts):
            address = _signed(url, signed)
            tried += 1
        try:
            if tried > MAX_IMAGES:
                raise DownloadFailed(f"only {MAX_IMAGES} images are read")
            images.append(_image(address, hosts))
        except DownloadFailed as reason:
            notes.append(f"The image `{url.partition('?')[0][:200]}` was left out: {reason}.")
    if more := notes[MAX_NOTES:]:
        notes[MAX_NOTES:] = [f"Further images were left out: {len(more)}."]
    return images, notes


def as_image(data: bytes) -> Image | None:
    for kind, signature in SIGNATURES.items():
        if re.match(signature, data, re.DOTALL):
            return Image(media_type=kind, data=data)
    return None


def _references(text: str, hosts: tuple[str, ...]) -> list[str]:
    """The addresses that are embedded as images, and bare links to attachments."""
    urls = []
    for found in REFERENCE.finditer(text):
        is_attachment = found["url"].startswith(hosts) and ATTACHMENT.search(found["url"])
        if found["embed"] or is_attachment:
            urls.append(unescape(found["url"]).rstrip(".,;:!?"))
    return list(dict.fromkeys(urls))


def _signed(url: str, rendered: list[str]) -> str:
    """The signed address of the same file. Its name ends with the attachment's id."""
    same = (one for one in rendered if f"-{_stem(one)}".endswith(f"-{_stem(url)}"))
    return next((one for one in same if "?" in one), url)


def _stem(url: str) -> str:
    return PurePosixPath(url.partition("?")[0]).stem


def _image(url: str, hosts: tuple[str, ...]) -> Image:
    data = bytearray()
    for piece in fetch(url, allowed=lambda address: address.startswith(hosts)):
        data += piece
        if len(data) > MAX_BYTES:
            raise DownloadFailed(f"it is larger than {MAX_BYTES / 1e6} MB")
    if image := as_image(bytes(data)):
        return image
    raise DownloadFailed("it is not a PNG, JPEG, GIF or WebP file")
