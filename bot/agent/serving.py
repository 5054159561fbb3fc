"""Answers what a reply asks for: look-ups and commands."""

from contextlib import suppress

from bot.agent.chat import Chat
from bot.agent.draft import Draft
from bot.agent.job import Job
from bot.agent.keeping import keep
from bot.agent.placing import refusals, rejections
from bot.agent.prompts import join, tagged
from bot.agent.reply import WITHDRAWAL, Response, Script
from bot.agent.running import MAX_OUTPUT, run_script
from bot.config import Role
from bot.context import look_up
from bot.errors import EmptyReply, ModelError, OverBudget, SandboxError

MAX_SCRIPTS = 10
MAX_SCRIPT_BYTES = 100_000
"""Linux takes no argument much longer."""
CHARACTERS_PER_TOKEN = 3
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
    draft, kept = keep(job, job.shell, draft, script.text, ran.command, with_hunks=reply.has_edits)
    return draft, join(ran.report, kept)
