"""A token count that needs no tokenizer, and errs on the high side."""


def estimate(text: str) -> int:
    wide = len(text.encode(errors="replace")) - len(text)
    return (len(text) * 3 + 9) // 10 + wide
