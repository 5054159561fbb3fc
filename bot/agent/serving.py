"""Answers what a reply asks for: look-ups and commands."""

from contextlib import suppress
from dataclasses import replace
from posixpath import basename

from bot.agent.chat import Chat
from bot.agent.draft import Draft
from bot.agent.job import Job
from bot.agent.placing import refusals, rejections, some, take_written
from bot.agent.prompts import join, tagged
from bot.agent.reply import WITHDRAWAL, Response, Script
from bot.agent.running import MAX_OUTPUT, run_script
from bot.config import Role
from bot.context import look_up
from bot.errors import EmptyReply, ModelError, OverBudget, SandboxError
from bot.tree import Changes, Tree

MAX_SCRIPTS = 10
MAX_SCRIPT_BYTES = 100_000
"""Linux takes no argument much longer."""
CHARACTERS_PER_TOKEN = 3
REPLACEMENT = "\ufffd".encode()
RESEND = (
    "Send each rejected hunk again, corrected. If you do the rest another way, or no longer want "
    f"them, give your final reply this line of its own: {WITHDRAWAL}"
)
NOT_APPLIED = "Your diffs were not applied. To try an edit in a review, make it in the script."
MISTAGGED = "Not run: the block tagged `{}`. A tag must be `run`, `run both` or `run keep`."


class Unfinished(ModelError):
    """The model asked for more after its last turn, and there is nothing to deliver."""


def serve(job: Job, chat: Chat, draft: Draft, reply: Response) -> tuple[Draft, str]:
    """The draft after any `run keep`, and the next turn. There is none if the reply is final."""
    if not reply.wants_more:
        reminder = "" if chat.told_to_finish else _reminder(job, chat, draft, reply)
        return draft, join(reminder, rejections(draft)) if reminder else ""
    if job.task.lite:
        return _stop(job, chat, draft)
    if chat.told_to_finish:
        return _after_the_last_turn(job, chat, draft, reply)
    unplaced = tuple(verdict.hunk for verdict in draft.missing)
    request = (chat.errand, draft.tree.id, unplaced, reply.lookups, reply.scripts)
    chat.must_finish = chat.repeats(request)
    scripts = reply.scripts[:MAX_SCRIPTS]
    tokens = chat.space() // (len(scripts) + bool(reply.lookups))
    results = []
    if reply.has_edits and chat.edits:
        results = [rejections(draft), RESEND if draft.rejected else "", refusals(draft.missing)]
    elif reply.has_edits and scripts and chat.may_run:
        results = [NOT_APPLIED]
    commands_before = len(job.run.commands)
    for script in scripts:
        draft, report = _run(job, chat, draft, reply, script, tokens * CHARACTERS_PER_TOKEN)
        results.append(tagged("output", report))
    if chat.may_run:
        results += [MISTAGGED.format(tag) for tag in reply.mistagged]
    if len(reply.scripts) > MAX_SCRIPTS:
        results.append(f"Only the first {MAX_SCRIPTS} blocks were run.")
    if scripts and len(job.run.commands) == commands_before:
        results.append(chat.unsent("lookup"))
    if reply.lookups:
        results.append(tagged("results", _look_up(job, chat, draft, reply, tokens)))
    return draft, join(*results)


def _reminder(job: Job, chat: Chat, draft: Draft, reply: Response) -> str:
    """Why a reply that asks for nothing may not be meant as the last."""
    if reply.has_edits and chat.unsent_rules(draft):
        return job.tools.prompts["late-rules"]
    may_be_probe = reply.ends_with_script and not (reply.title or reply.asks)
    if chat.may_run and draft.edited and (may_be_probe or reply.mistagged):
        return chat.unsent("not-run")
    return ""


def _after_the_last_turn(job: Job, chat: Chat, draft: Draft, reply: Response) -> tuple[Draft, str]:
    """Nothing is answered, since answers would use up the money for a final reply."""
    fell_short = False
    for script in reply.scripts[:MAX_SCRIPTS]:
        if script.kind == "keep" and chat.edits:  # It is an edit.
            before = draft.tree.id
            draft, _ = _run(job, chat, draft, reply, script, MAX_OUTPUT)
            fell_short |= draft.tree.id == before or job.run.commands[-1].exit_code != 0
    if draft.edited or chat.overdue:
        if fell_short:
            job.note(
                "A script that was to edit files in the model's last turn failed or changed "
                "nothing, and the model never learnt of that."
            )
        return _stop(job, chat, draft)
    chat.overdue = chat.must_finish = True
    return draft, job.tools.prompts["overdue"]


def hear(job: Job, role: Role, prompt: str, draft: Draft) -> Response:
    """A conversation whose result is prose. A reply that lacks its marker is asked for again."""
    chat = Chat(job, role, [prompt], edits=False)
    reply = _final(job, chat, draft, "")
    # A review that was asked for is posted as it is, so nothing hangs on its form.
    decides = job.task.mode != "review"
    if decides and reply.unclear_as(prompt) and not (job.task.lite or reply.cut_off):
        # An unclear review is an objection, which must outlive a second try that comes to nothing.
        harmless = (EmptyReply, OverBudget, Unfinished) if prompt == "review" else ()
        with suppress(*harmless):
            again = _final(job, chat, draft, job.tools.prompts["unclear"])
            if not again.unclear_as(prompt):
                reply = again
    if reply.cut_off:
        job.note(f"The model's reply ({prompt}) was cut off, so its end is missing.")
    if chat.out_of_money:  # An approval is not posted, so nor is what it says it could not check.
        told = f"The model was told to finish as {chat.shortage()[0]}"
        job.note(f"{told}, so its reply ({prompt}) may be incomplete.")
    return reply


def _final(job: Job, chat: Chat, draft: Draft, turn: str) -> Response:
    draft = draft.unchecked()
    while True:
        reply = chat.say(turn, draft)
        _, turn = serve(job, chat, draft, reply)
        if not turn:
            return reply


def _stop(job: Job, chat: Chat, draft: Draft) -> tuple[Draft, str]:
    has_work = chat.edits and (draft.edited or draft.tree.id != job.first.id)
    if chat.out_of_money:
        cause, remedy = chat.shortage()
        if not has_work:
            raise Unfinished(f"The model kept asking for more after {cause}.", remedy)
        return draft.left_unfinished(f"The model had more to look at when {cause}", remedy), ""
    if not has_work:
        raise Unfinished(
            "The model kept asking for more, and did not finish.",
            "Name the files that matter in the request, or raise `files.tokens`.",
        )
    return draft.left_unfinished("The model had more to look at when it was stopped"), ""


def _look_up(job: Job, chat: Chat, draft: Draft, reply: Response, tokens: int) -> str:
    job.run.looked_up.extend(map(str, reply.lookups))
    job.tools.progress(f"Looking up: {', '.join(map(str, reply.lookups))}")
    found = look_up(job.scope.at(draft.tree), reply.lookups, tokens=tokens)
    return chat.show(found) or "There is no room for the results."


def _run(
    job: Job, chat: Chat, draft: Draft, reply: Response, script: Script, room: int
) -> tuple[Draft, str]:
    consent = job.tools.consent
    if not (chat.may_run and job.shell and consent and consent(script.text)):
        return draft, "Not run: you cannot run commands here. Use a `lookup` block, or diffs."
    if "\0" in script.text or len(script.text.encode(errors="replace")) > MAX_SCRIPT_BYTES:
        return draft, f"Not run: a script must be text of at most {MAX_SCRIPT_BYTES:,} bytes."
    try:
        ran = run_script(job, job.shell, script, draft.tree, chat.role, room)
    except SandboxError as error:
        job.note(f"A command of the model's could not run. {error}")
        return draft, f"Not run: {error.cause} Use a `lookup` block, or diffs."
    if script.kind != "keep":
        return draft, ran.report
    if not chat.edits:
        return draft, join(ran.report, "Nothing was kept: a review changes no file.")
    if ran.command.exit_code is None:
        return draft, join(ran.report, "Nothing was kept: a file may be half written.")
    changes, new_files = job.shell.written(draft.tree), job.shell.new_files()
    if submodules := job.shell.lost_submodules(draft.tree):
        # That is refused. The rest would leave `.gitmodules` wrong, and commit the moved files.
        changes, new_files = dict.fromkeys(submodules), []
    if loss := _loss(draft.tree, changes, failed=ran.command.exit_code != 0):
        return draft, join(ran.report, f"Nothing was kept: {loss}")
    # A script that came with hunks was written before they were rejected, so it answers none.
    standing = draft.rejected if reply.has_edits else []
    rest = replace(draft, missing=tuple(v for v in draft.missing if v not in standing))
    draft, kept = take_written(job, rest, script.text, changes, new_files)
    if draft.tree.id != rest.tree.id:
        draft = replace(draft, script_failed=ran.command.exit_code != 0)
    return job.keep(replace(draft, missing=(*standing, *draft.missing))), join(ran.report, kept)


def _loss(tree: Tree, changes: Changes, *, failed: bool) -> str:
    """What a generator that did not work has destroyed. With no history, nothing brings it back.

    The exit code alone does not tell: a linter may fix and fail, and `gen > a; wc a` succeeds.
    """
    filled = {path for path in changes if (entry := tree.entry(path)) and entry.size}
    emptied = [path for path, file in changes.items() if path in filled and file and not file.data]
    if emptied := [path for path in emptied if not _only_marks_a_package(tree, path)]:
        return f"the script emptied {some(emptied)}. If that is meant, do it in a diff."
    if garbled := _garbled(tree, changes):
        return (
            f"the script destroyed characters of {some(garbled)}, which it read as UTF-8. "
            "Read and write such a file as bytes or as Latin-1, or leave it alone."
        )
    if not failed:
        return ""
    # A move loses nothing, and its script often ends in a grep for the old name, which fails.
    new = [file for path, file in changes.items() if file and path not in filled]
    moved = {line for file in new for line in file.data.splitlines()}
    for path in sorted(filled):
        file = changes[path]
        old, rest = tree.read(path), file.data if file else b""
        lines = set(old.splitlines())
        lost = (lines - moved).difference(rest.splitlines())
        if 2 * len(rest) < len(old) and 2 * len(lost) > len(lines):
            loss = f"deleted most of {path}" if file else f"deleted {path}"
            return f"the script {loss}, and then failed. If that is meant, make it succeed."
    return ""


def _garbled(tree: Tree, changes: Changes) -> list[str]:
    """Files in another encoding whose bytes were replaced or dropped, as by Node's `utf8`.

    The model cannot see that, since it is shown such bytes as replaced either way.
    """
    old = {path: tree.read(path) for path in changes if (e := tree.entry(path)) and e.size}
    new = {path: file.data for path, file in changes.items() if file}
    moved = b"\n".join(data for path, data in new.items() if path not in old)
    garbled = []
    for path, data in old.items():
        lines, now = set(data.splitlines()), new.get(path, moved)
        foreign = [line for line in lines if _as_utf8(line) != line]
        if foreign and b"\0" not in data and _as_utf8(now) == now:
            stripped = {_as_utf8(line) for line in foreign if _as_utf8(line).strip()} - lines
            if now.count(REPLACEMENT) > data.count(REPLACEMENT) or stripped & {*now.splitlines()}:
                garbled.append(path)
    return garbled


def _as_utf8(data: bytes) -> bytes:
    return data.decode(errors="ignore").encode()


def _only_marks_a_package(tree: Tree, path: str) -> bool:
    """A codemod that drops a header or an import leaves such a file empty, as it often is."""
    code = [line for line in tree.read(path).splitlines() if line.strip()[:1] not in (b"", b"#")]
    return basename(path) == "__init__.py" and len(code) <= 1
