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


def test_a_new_mask_is_not_taken_for_the_files_value_if_it_may_stand_for_another():
    redact = Redactor(["password-one", "password-two"])
    masked = MaskedTree(MemoryTree(FILES), redact)
    kept, gained = {"one": File(b"[redacted]!")}, {"one": File(b"[redacted] [redacted]")}
    redact("password-one")
    assert masked.unmasked(gained, {}) == {"one": File(b"password-one password-one")}
    redact("password-two")
    assert masked.unmasked(gained, {}) == gained
    assert masked.unmasked(kept, {}) == {"one": File(b"password-one!")}
