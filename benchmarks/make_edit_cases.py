#!/usr/bin/env python3
"""Turn real commits into sloppy model replies whose right result is known (JSON Lines).

Each case shows a real edit as a unified diff or as SEARCH/REPLACE blocks, with one named fault
("mixed": two or three). A case is kept only if every hunk that should land has one clearly best
place in its file. The same seed, options and repository heads give the same output.
"""

import argparse
import copy
import difflib
import json
import os
import re
import subprocess
import sys
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import groupby, islice, pairwise, permutations
from pathlib import Path
from random import Random

from edit_traps import TRAPS, Change
from releases import history

Lines = list[tuple[str, str]]  # (" ", "-" or "+", text without its line ending)
SUFFIXES = ".py .js .ts .tsx .go .rs .java .c .h .rb .md .yml .yaml .toml"
INTROS = ["Here is the change.", "I found the cause. These edits fix it:", "Apply this patch:"]
OUTROS = ["", "\nThat should do it.\n", "\nRun the tests afterwards to confirm.\n"]
LAZY = ["... rest of code unchanged ...", "... existing code ...", "(rest remains the same)"]
CUT = "\0"  # marks where a truncated reply ends
HEADER = ["wrong_line_numbers", "wrong_counts", "bare_header", "header_text"]
TEXT = ["dropped_context", "indent_loss", "tabs_vs_spaces", "trailing_whitespace"]
TEXT += ["misremembered", "typographic"]
LAYOUT = ["out_of_order", "path_suffix", "crlf", "duplicate_hunk"]
DIFF_LAYOUT = ["blank_context_no_space", "split_blocks", "no_prefix"]
DIFF_ONLY = [*HEADER, *DIFF_LAYOUT, "context_no_space", "uneven_context", "delete_file"]
OTHER = ["no_fence", "nested_fence", "bom", "no_final_newline", "elision", "new_file", "mixed"]
REFUSE = ["hallucinated_hunk", "truncated", "ambiguous", "already_applied", "lazy_placeholder"]
KINDS = ["clean", *DIFF_ONLY, *TEXT, *LAYOUT, *OTHER, *REFUSE, *TRAPS]
RELEASES = {
    "click": [f"8.0.{n}" for n in range(5)] + [f"8.1.{n}" for n in range(8)],
    "httpx": [f"0.{n}.0" for n in range(14, 29)],
    "npm:express": [f"4.{n}.0" for n in range(5, 22)],
    "npm:fastify": [f"4.{n}.0" for n in range(13)],
    "npm:execa": [f"9.{n}.0" for n in range(7)],
    "npm:rxjs": [f"7.{n}.0" for n in range(3, 9)],
}
SECOND_RELEASES = {
    "werkzeug": ["2.0.0", "2.0.3", "2.1.0", "2.1.2", "2.2.0", "2.2.3", "2.3.0", "2.3.8", "3.0.0"],
    "uvicorn": [f"0.{n}.0" for n in range(17, 30)],
    "npm:ws": [f"8.{n}.0" for n in range(14)],
    "npm:pino": [f"8.{n}.0" for n in range(12)],
    "npm:commander": [f"9.{n}.0" for n in range(6)],
}
UNSEEN_RELEASES = {  # no rule of the applier may be drawn from these
    "tox": [f"4.{n}.0" for n in range(8)],
    "anyio": [f"3.{n}.0" for n in range(8)] + ["4.0.0", "4.1.0", "4.2.0"],
    "npm:winston": [f"3.{n}.0" for n in range(7)],
    "npm:ajv": [f"8.{n}.0" for n in range(13)],
    "npm:got": [f"12.{n}.0" for n in range(7)],
}
CORPORA = {"first": RELEASES, "second": SECOND_RELEASES, "unseen": UNSEEN_RELEASES}


@dataclass
class Hunk:
    path: str
    start: int  # index of the first old line in the file
    true: Lines  # the real edit
    shown: Lines  # what the reply says
    lands: bool = True


@dataclass
class Edit:
    source: str
    files: dict[str, list[str]] = field(default_factory=dict)
    hunks: list[Hunk] = field(default_factory=list)
    whole: list[Hunk] = field(default_factory=list)  # files that the commit adds or deletes


def old(lines: Lines) -> list[str]:
    return [text for op, text in lines if op != "+"]


def new(lines: Lines) -> list[str]:
    return [text for op, text in lines if op != "-"]


def keys(texts: list[str]) -> list[str]:
    """The non-blank lines, with whitespace and typography folded away."""
    plain = str.maketrans("\u2018\u2019\u201c\u201d\u2013", "''\"\"-")
    return ["".join(text.translate(plain).split()) for text in texts if text.strip()]


def count(part: list[str], whole: list[str]) -> int:
    return sum(whole[i : i + len(part)] == part for i in range(len(whole)))


def indent(text: str) -> str:
    return text[: len(text) - len(text.lstrip())]


def placeable(hunk: Hunk, file: list[str]) -> bool:
    """Whether the shown old side fits its true place clearly better than any other."""
    body, shown, true = keys(file), keys(old(hunk.shown)), keys(old(hunk.true))
    home, hits = len(keys(file[: hunk.start])), [key for key in shown if key in true]
    others = (i for i in range(len(body)) if not 0 <= i - home <= len(true) - len(shown))
    rival = max((sum(map(str.__eq__, shown, body[i:])) for i in others), default=0)
    margin = 1 if shown == true else 3
    return len("".join(hits)) >= 20 and len(hits) - rival >= margin


def split_hunks(path: str, before: list[str], after: list[str]) -> Iterator[Hunk]:
    for group in difflib.SequenceMatcher(None, before, after, False).get_grouped_opcodes(3):
        lines: Lines = []
        for tag, i, j, k, m in group:
            lines += [(" " if tag == "equal" else "-", text) for text in before[i:j]]
            lines += [("+", text) for text in after[k:m] if tag != "equal"]
        yield Hunk(path, group[0][1], lines, list(lines))


def read_edits(repo: Path, args: argparse.Namespace) -> Iterator[Edit]:
    """Small edits, of up to three plain LF text files each, from a sample of the commits."""

    def git(*words: str) -> str:
        done = subprocess.run(["git", "-C", str(repo), *words], capture_output=True, check=True)
        return done.stdout.decode(errors="replace")

    def blob(sha: str) -> list[str] | None:
        try:
            text = git("cat-file", "blob", sha) if sha.strip("0") else ""
        except subprocess.CalledProcessError:  # a submodule, or absent from a partial copy
            return None
        odd = re.search("[\0\r\f\v\x85\u2028\u2029\ufeff\ufffd]|[^\n]\\Z", text)
        return None if odd or text.count("\n") >= args.max_lines else text.split("\n")[:-1]

    log = git("log", "--no-merges", "--no-renames", "--raw", "--no-abbrev", "--format=%x00%H")
    commits, used = log.split("\0")[1:], Counter[str]()
    Random(args.seed).shuffle(commits)
    for commit in commits[: args.commits]:
        edit = Edit(f"{repo.absolute().name.removesuffix('.git')}@{commit.split()[0]}")
        for a, b, path in re.findall(r" (\w+) (\w+) [AMD]\t([\w./-]+)$", commit, re.M)[:6]:
            if Path(path).suffix not in args.suffixes.split() or used[path] >= args.per_path:
                continue
            if (before := blob(a)) is None or (after := blob(b)) is None:
                continue
            hunks = list(split_hunks(path, before, after))
            texts = [text for hunk in hunks for _, text in hunk.true]
            if not 0 < len(texts) <= 120 or any(re.match(r"\s*[<=>]{5}", t) for t in texts):
                continue
            if not (a.strip("0") and b.strip("0")):
                edit.whole += hunks
            elif after and len(edit.files) < 3 and all(placeable(h, before) for h in hunks):
                edit.files[path] = before
                edit.hunks += hunks
                used[path] += 1
        clashes = (count(old(h.true), new(g.true)) for h, g in permutations(edit.hunks, 2))
        if 0 < len(edit.hunks) <= 6 and not any(clashes):
            yield edit


def garble(fault: str, lines: Lines, rng: Random) -> Lines:
    """The lines of one hunk with a fault of TEXT; unchanged where the fault does not fit."""
    pads = [indent(text) for _, text in lines if text]
    context = [i for i, (op, text) in enumerate(lines) if op == " " and text.strip()]
    swap: dict[int, str | None] = {}
    if fault == "indent_loss" and not any(text.isspace() for _, text in lines):
        margin = os.path.commonprefix(pads)  # noqa: RUF071 - these are not paths
        return [(op, text.removeprefix(margin)) for op, text in lines]
    if fault == "tabs_vs_spaces" and any(indent(t) for t in old(lines) if t.strip()):
        for was, now in (("\t", "    "), ("    ", "\t")):
            if not any(pad.replace(was, "") for pad in pads):
                return [(op, indent(t).replace(was, now) + t.lstrip()) for op, t in lines]
    elif fault == "dropped_context":  # only between two kept context lines, so placement is known
        for i in range(1, len(lines) - 1):
            boxed = i - 1 in context and i + 1 in context and i - 1 not in swap
            if boxed and lines[i][0] == " " and re.match(r"\s*($|# |// )", lines[i][1]):
                swap[i] = None
    elif fault == "trailing_whitespace":
        swap = {i: lines[i][1] + " " * rng.randint(1, 2) for i in context if rng.random() < 0.5}
    elif fault == "typographic":
        for i in context:
            text = re.sub(r'"([^"]*)"', "\u201c\\1\u201d", lines[i][1])
            text = re.sub(r"'([^']*)'", "\u2018\\1\u2019", text).replace("'", "\u2019")
            swap[i] = re.sub(r"(?<=\S) - ", " \u2013 ", text)
    elif fault == "misremembered" and context:
        text = lines[i := rng.choice(context)][1]
        if len(text.strip()) > 24 and (words := re.findall(r"[a-z]{4,}", text)):
            word = rng.choice(words)
            swap[i] = text.replace(word, rng.choice([word + "s", word[:-1], word.title()]), 1)
    pairs = ((op, swap.get(i, text)) for i, (op, text) in enumerate(lines))
    return [(op, text) for op, text in pairs if text is not None]


def trim(hunk: Hunk, lead: int, trail: int) -> Hunk:
    """The hunk with at most so many context lines before and after its changes."""
    changed = [i for i, (op, _) in enumerate(hunk.true) if op != " "]
    first = max(0, changed[0] - lead)
    lines = hunk.true[first : changed[-1] + 1 + trail]
    return Hunk(hunk.path, hunk.start + first, lines, list(lines))


def result(edit: Edit) -> dict[str, list[str]]:
    files = copy.deepcopy(edit.files)
    for hunk in sorted((h for h in edit.hunks if h.lands), key=lambda h: -h.start):
        end = hunk.start + len(old(hunk.true))
        files.setdefault(hunk.path, [])[hunk.start : end] = new(hunk.true)
    return files


def spoil(fault: str, edit: Edit, rng: Random, donor: Edit) -> bool:
    """Put the fault into the edit, or say that it does not fit. render() does the rest."""
    hunks, hunk = edit.hunks, rng.choice(edit.hunks)
    file, true = edit.files[hunk.path], hunk.true
    neighbours = [(a, b) for a, b in pairwise(hunks) if a.path == b.path]
    context = [text for h in hunks for op, text in h.shown if op == " "]
    if fault in TEXT:
        for h in [hunk] if fault == "misremembered" else hunks:
            h.shown = garble(fault, h.shown, rng)
        fair = all(placeable(h, edit.files[h.path]) for h in hunks)
        return fair and any(h.shown != h.true for h in hunks)
    match fault:
        case "uneven_context":
            edit.hunks = [trim(h, *rng.sample(range(4), 2)) for h in hunks]
            return all(placeable(h, edit.files[h.path]) for h in edit.hunks)
        case "header_text":
            return any(text[:1].isalpha() for text in file[: hunk.start])
        case "blank_context_no_space":
            return "" in context
        case "context_no_space":  # a removed line in each hunk pins the indentation
            pinned = all(any(op == "-" and t.strip() for op, t in h.shown) for h in hunks)
            return pinned and not any(t.startswith(("+", "-", "@", "\\")) for t in context)
        case "out_of_order" | "split_blocks":
            edit.hunks = hunks[::-1] if fault == "out_of_order" else hunks
            return bool(neighbours)
        case "path_suffix":
            names = {Path(path).name for path in edit.files}
            return len(names) == len(edit.files) and all("/" in path for path in edit.files)
        case "bom" | "no_final_newline":
            edit.hunks, edit.files = [h for h in hunks if h.path == hunk.path], {hunk.path: file}
            last = hunk.start + len(old(true)) == len(file) and true[-1][0] == " "
            return hunk.start == 0 if fault == "bom" else last and bool(file[-1])
        case "elision" if neighbours:
            a, b = rng.choice(neighbours)
            skipped = edit.files[a.path][a.start + len(old(a.true))]
            a.shown, b.shown = [*a.shown, (" ", indent(skipped) + "..."), *b.shown], []
            return "..." not in keys(edit.files[a.path] + new(a.true + b.true))
        case "duplicate_hunk":
            hunks.insert(hunks.index(hunk) + 1, replace(hunk, lands=False))
        case "new_file" | "delete_file":
            op = "+" if fault == "new_file" else "-"
            hunks += (extra := [h for h in edit.whole if h.true[0][0] == op][:1])
            edit.files |= {h.path: old(h.true) for h in extra if op == "-"}
            return bool(extra)
        case "hallucinated_hunk":  # another commit's hunk, or its removals in real context
            alien = rng.choice(donor.hunks)
            gone = [line for line in alien.true if line[0] == "-"]
            at = next((i for i, line in enumerate(true) if line[0] == "-"), None)
            blend = true[:at] + gone + [line for line in true[at:] if line[0] != "-"]
            hunk.shown = alien.true if at is None or rng.random() < 0.5 else blend
            hunk.lands, long = False, [key for key in keys(old(gone)) if len(key) > 15]
            if len(hunks) < 2 or not long or Path(alien.path).suffix != Path(hunk.path).suffix:
                return False
            body = keys([text for lines in edit.files.values() for text in lines])
            return not any(difflib.get_close_matches(key, body, 1, 0.6) for key in long)
        case "ambiguous":  # the only hunk, so order is no clue either
            tries = (replace(trim(h, n, n), lands=False) for n in (2, 1, 0) for h in hunks)
            solid = (h for h in tries if len("".join(keys(old(h.true)))) >= 12)
            edit.hunks = [h for h in solid if count(old(h.true), edit.files[h.path]) > 1][:1]
            return bool(edit.hunks)
        case "truncated":
            op, text = hunks[-1].true[i := rng.randrange(len(hunks[-1].true))]
            hunks[-1].shown[i], hunks[-1].lands = (op, text[: -rng.randint(2, 8)] + CUT), False
            return len(hunks) > 1 and op == "+" and len(text.strip()) > 9
        case "already_applied":
            edit.hunks, was, now = [hunk], keys(old(true)), keys(new(true))
            edit.files, hunk.lands = result(edit), False
            body = keys(edit.files[hunk.path])
            return was != now and count(now, body) == 1 and count(was, body) == count(was, now)
        case "lazy_placeholder":
            edit.hunks = [hunk := trim(hunk, 3, 1)]
            end, size = hunk.start + len(old(hunk.true)), rng.randint(5, 15)
            lost, after = file[end : end + size], file[end + size : end + size + 3]
            mark = "#" if re.search(r"\.(py|rb|ya?ml|toml)$", hunk.path) else "//"
            note = f"{indent(next((t for t in lost if t.strip()), ''))}{mark} {rng.choice(LAZY)}"
            hunk.shown += [*(("-", t) for t in lost), ("+", note), *((" ", t) for t in after)]
            hunk.lands = False
            return len(keys(lost)) >= 5 and not hunk.path.endswith(".md")
    return fault != "elision"


def unified(edit: Edit, hunk: Hunk, faults: list[str], shift: int, rng: Random) -> list[str]:
    earlier = [h for h in edit.hunks if h.path == hunk.path and h.start < hunk.start]
    drift = sum(len(new(h.shown)) - len(old(h.shown)) for h in earlier)
    start, a, b = hunk.start + 1 + shift, len(old(hunk.shown)), len(new(hunk.shown))
    if "wrong_counts" in faults:
        a, b = max(1, a + rng.choice([-2, -1, 1, 2])), max(1, b + rng.randint(-2, 3))
    head = f"@@ -{start if a else 0},{a} +{max(1, start + drift) if b else 0},{b} @@"
    if "header_text" in faults:  # as git writes it: the nearest flush-left line above
        above = [t for t in edit.files[hunk.path][: hunk.start] if t[:1].isalpha()]
        head += "".join(" " + text[:80] for text in above[-1:])
    body = ["@@ ... @@" if {"bare_header", "ambiguous"} & set(faults) else head]
    for op, text in hunk.shown:
        bare = "context_no_space" in faults or ("blank_context_no_space" in faults and not text)
        body.append(text if op == " " and bare else op + text)
    return body


def render(edit: Edit, form: str, faults: list[str], rng: Random) -> str:
    out, hunks, shift = [rng.choice(INTROS)], [h for h in edit.hunks if h.shown], 0
    if "wrong_line_numbers" in faults:
        shift = rng.choice([*range(-min(40, *(h.start for h in hunks)), -1), *range(2, 41)])
    apart = form == "search_replace" or "split_blocks" in faults
    for _, group in groupby(hunks, lambda h: id(h) if apart else h.path):
        first = (run := list(group))[0]
        path = Path(first.path).name if "path_suffix" in faults else first.path
        if form == "udiff":
            a, b = ("", "") if "no_prefix" in faults else ("a/", "b/")
            label, fence = [], "```diff"
            body = [f"--- {a + path if old(first.true) else '/dev/null'}"]
            body += [f"+++ {b + path if new(first.true) or first.start else '/dev/null'}"]
            body += [line for h in run for line in unified(edit, h, faults, shift, rng)]
        else:
            label, fence = [path], "```" + Path(path).suffix[1:]
            body = ["<" * 7 + " SEARCH", *old(first.shown), "=" * 7]
            body += [*new(first.shown), ">" * 7 + " REPLACE"]
        out += ["", *label, *(body if "no_fence" in faults else [fence, *body, "```"])]
    return ("\n".join(out) + "\n" + rng.choice(OUTROS)).split(CUT)[0]


def make_trap(kind: str, form: str, edit: Edit, rng: Random) -> dict[str, object]:
    hunk = rng.choice(edit.hunks)
    change = Change(hunk.path, edit.files[hunk.path], hunk.start, hunk.true)
    trap = TRAPS[kind][0](change, form, rng)
    if trap is None or (form != "whole" and any("```" in text for _, text in hunk.true)):
        return {}
    return {
        **{"kind": kind, "format": form, "faults": [kind], "source": edit.source},
        "files": {trap.path: "\n".join(trap.file) + "\n"},
        "reply": f"{rng.choice(INTROS)}\n\n{trap.reply}",
        "expected": {trap.path: "\n".join(trap.expected) + "\n"},
    }


def formats(kind: str) -> tuple[str, ...]:
    if kind in TRAPS:
        return TRAPS[kind][1]
    return ("udiff",) if kind in DIFF_ONLY else ("udiff", "search_replace")


def make_case(kind: str, form: str, edit: Edit, donor: Edit, rng: Random) -> dict[str, object]:
    """One case, or an empty dict if the fault does not fit this edit fairly."""
    if kind in TRAPS:
        return make_trap(kind, form, edit, rng)
    faults, edit = [kind], copy.deepcopy(edit)
    if kind == "mixed":
        groups = [TEXT, LAYOUT + DIFF_LAYOUT, HEADER] if form == "udiff" else [TEXT, LAYOUT]
        faults = [rng.choice(group) for group in groups]
    if not all(spoil(fault, edit, rng, donor) for fault in faults):
        return {}
    if any("```" in text for h in edit.hunks for _, text in h.shown) != (kind == "nested_fence"):
        return {}
    eol = "\r\n" if "crlf" in faults else "\n"
    bom, end = "\ufeff" * (kind == "bom"), eol * (kind != "no_final_newline")
    return {
        **{"kind": kind, "format": form, "faults": faults, "source": edit.source},
        "files": {p: bom + eol.join(ls) + end for p, ls in edit.files.items()},
        "reply": render(edit, form, faults, rng),
        "expected": {p: bom + eol.join(ls) + end if ls else None for p, ls in result(edit).items()},
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--repo", type=Path, action="append", help="use this repository, not RELEASES; repeatable")
    add("--corpus", choices=CORPORA, default="first", help="which packages' releases to use")
    add("--out", type=Path, required=True, help="the JSON Lines file to write")
    add("--seed", type=int, default=1)
    add("--per-kind", type=int, default=22, help="cases for each kind and format")
    add("--kinds", nargs="+", choices=KINDS, default=KINDS, metavar="KIND", help=" ".join(KINDS))
    add("--commits", type=int, default=2000, help="commits sampled from each repository")
    add("--per-path", type=int, default=15, help="most edits taken from one file")
    add("--max-lines", type=int, default=400, help="files must be shorter than this")
    add("--suffixes", default=SUFFIXES, help="file types to use, separated by spaces")
    args = parser.parse_args()
    repos = args.repo or [history(*release) for release in CORPORA[args.corpus].items()]
    edits = [edit for repo in repos for edit in read_edits(repo, args)]
    with args.out.open("w", encoding="utf-8", newline="\n") as out:
        for kind in args.kinds:
            for form in formats(kind):
                rng = Random(f"{args.seed} {kind} {form}")
                order = rng.sample(edits, len(edits))
                tries = (make_case(kind, form, edit, rng.choice(edits), rng) for edit in order)
                cases = list(islice(filter(None, tries), args.per_kind))
                for i, case in enumerate(cases):
                    out.write(json.dumps({"id": f"{kind}-{form}-{i:03}", **case}) + "\n")
                print(f"{len(cases)} fair cases of {kind} as {form}", file=sys.stderr)


if __name__ == "__main__":
    main()
