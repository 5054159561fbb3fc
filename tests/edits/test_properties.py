import difflib
from random import Random

from hypothesis import given, settings
from hypothesis import strategies as st

from bot.tree import EXECUTABLE, REGULAR, File
from tests.edits.replies import CART, FIX, HEADER, applied_to, run, tree_of

AWKWARD = [
    "", "", " ", "a", "a", "b", "    x = 1", "\ty", "```", "```diff", "-- a/f.txt", "++ b/f.txt",
    "--- a/f.txt", "@@ -1 +1 @@", "- item", "+", "\\ odd", "\f", "é\u2028", "=======", "<think>",
    "<<<<<<< SEARCH", "*** End Patch", "diff --git a/x b/x",
]  # fmt: skip
PIECES = [
    *AWKWARD, *HEADER.splitlines(), *FIX.splitlines(), "cart.py", "new.py", "+++ b/new.py", "@@",
    "--- /dev/null", "+++ /dev/null", ">>>>>>> REPLACE", "*** Add File: new.py", " ...", "~~~",
    "*** Update File: cart.py", "*** Move to: ../x", "rename from cart.py", "rename to new.py",
    "\\ No newline at end of file", "</think>", "+\ud800", "-import math",
]  # fmt: skip

texts = st.lists(st.sampled_from(AWKWARD), max_size=25)


@settings(max_examples=400)
@given(texts.filter(any), texts, st.booleans())
def test_a_diff_from_difflib_round_trips(before, after, fenced):
    patch = "\n".join(difflib.unified_diff(before, after, "a/f.txt", "b/f.txt", lineterm="")) + "\n"
    old, new = ("".join(f"{line}\n" for line in lines) for lines in (before, after))
    outcome = run(f"```diff\n{patch}```\n" if fenced else patch, {"f.txt": old})
    assert outcome.files.get("f.txt", old) == new


def test_diffs_from_git_round_trip(repo):
    random = Random(0)

    def text():
        ends = random.choice([["\n"], ["\r\n"], ["\n", "\r\n"]])
        lines = random.choices([*AWKWARD, "caf\udce9"], k=random.randrange(20))
        data = "".join(line + random.choice(ends) for line in lines) + random.choice(
            ["", "", "end"]
        )
        return data.encode(errors="surrogateescape")

    def mutated(data):
        lines = data.splitlines(keepends=True)
        at = random.randint(0, len(lines))
        return b"".join([*lines[:at], text()[: random.randrange(30)], *lines[at + 2 :]])

    before = {f"dir {n % 3}/é{n}.txt": text() for n in range(300)}
    after = {path: mutated(data) for path, data in before.items() if random.random() < 0.9}
    after |= {f"new/{n}.txt": text() for n in range(30)}
    runnable = random.sample(sorted(after), 20)
    repo.commit(before)
    repo.write(dict.fromkeys(before) | after)
    for path in runnable:
        (repo.path / path).chmod(0o755)
    repo.git("add", "-A")
    expected = {p: File(d, EXECUTABLE if p in runnable else REGULAR) for p, d in after.items()}
    for context in (0, 1, 3):
        repo.git("diff", "--cached", "-M", f"-U{context}", "--output=../patch")
        patch = (repo.path.parent / "patch").read_bytes().decode(errors="surrogateescape")
        tree = tree_of(before)
        result = {**tree.files, **applied_to(tree, patch).changes}
        assert {path: file for path, file in result.items() if file} == expected


@settings(max_examples=600)
@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=8), max_size=30), st.booleans())
def test_no_text_crashes_or_touches_a_path_that_it_does_not_name(lines, cut_off):
    reply = "\n".join(lines)
    applied = run(reply, {"cart.py": CART, "other.py": CART}, cut_off=cut_off).applied
    assert all(path in reply and ".." not in path.split("/") for path in applied.changes)
    assert not applied.changes or any(v.status == "placed" for v in applied.verdicts)
    assert all(verdict.model_dump_json() for verdict in applied.verdicts)
