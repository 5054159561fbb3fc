import pytest

from bot.project.package_archives import uninstalled_archives
from bot.tree import File, MemoryTree
from tests.packages import package_json

OLD, NEW = "wheels/pad-1-py3-none-any.whl", "wheels/pad-2-py3-none-any.whl"
NODE = {"a/package.json": package_json(dependencies={"pad": "file:../pad.tgz"}), "pad.tgz": ""}
CI = ".github/workflows/ci.yml"


@pytest.mark.parametrize(
    ("files", "edits", "expected"),
    [
        ({"requirements.txt": f"./{OLD}"}, {OLD: "2"}, [OLD]),
        ({"requirements.txt": f"./{OLD}"}, {OLD: "2", "requirements.txt": f"./{OLD}\nink"}, [OLD]),
        ({"requirements.txt": f"./{OLD}"}, {NEW: "2", "requirements.txt": f"./{NEW}"}, []),
        ({"requirements.txt": "-f wheels/\npad"}, {NEW: "2"}, [NEW]),
        ({"pyproject.toml": "tool.uv.find-links = ['./wheels']"}, {NEW: "2"}, [NEW]),
        ({CI: "run: pip install --find-links=wheels pad"}, {NEW: "2"}, [NEW]),
        ({CI: "run: pip install wheels/*.whl"}, {NEW: "2"}, [NEW]),
        ({CI: "run: pip install dist/*.whl"}, {NEW: "2"}, []),
        ({"requirements.txt": "pad"}, {OLD: "2"}, []),
        (NODE, {"pad.tgz": "2"}, ["pad.tgz"]),
        (NODE, {"pad.tgz": "2", "a/package-lock.json": '{"resolved": "file:../pad.tgz"}'}, []),
    ],
)
def test_a_committed_package_that_no_install_follows_is_found(files, edits, expected):
    old, new = (
        MemoryTree({path: File(text.encode()) for path, text in ({OLD: "1"} | side).items()})
        for side in (files, files | edits)
    )
    assert uninstalled_archives(old, new, edits) == expected
