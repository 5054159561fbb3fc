from bot.text.masked_tree import MaskedTree
from bot.text.secrets import Redactor
from bot.tree import File, MemoryTree

FILES = {
    "one": File(b"caf\xe9 password-one\n"),
    "both": File(b"password-one password-two\n"),
    "masks": File(b"password-one [redacted]\n"),
    "none": File(b"plain\n"),
}
MASKED = MaskedTree(MemoryTree(FILES), Redactor(["password-one", "password-two"]))


def test_a_file_is_masked_only_where_that_can_be_undone():
    assert MASKED.read("one") == b"caf\xe9 [redacted]\n"
    for path in ("both", "masks", "none"):
        assert MASKED.read(path) == FILES[path].data


def test_a_value_goes_back_only_to_the_file_that_had_it():
    edited = File(b"[redacted]!\n")
    changes = dict.fromkeys([*FILES, "new", "renamed"], edited)
    restored = File(b"password-one!\n")
    expected = changes | {"one": restored, "renamed": restored}
    assert MASKED.unmasked(changes, {"renamed": "one"}) == expected
