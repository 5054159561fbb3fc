"""Asks for edits, and turns the reply into the next draft."""

import re
from dataclasses import replace

from bot import edits
from bot.agent.chat import Chat
from bot.agent.draft import Draft
from bot.agent.guard import protection
from bot.agent.job import Job
from bot.agent.prompts import join
from bot.agent.repair import rejections, what_is_wrong
from bot.agent.talk import asks
from bot.context import parse_lookups
from bot.errors import ModelError
from bot.models.protocol import Reply
from bot.run import Verdict

CONTINUATIONS = 4
HEADING = re.compile(r"\A(?:#+|Title:) +(.+)\n*")
COMMAND = re.compile(r"(?im)^[-* ]*(setup|test)(?: command)?[*:]+ +`([^`\n]+)`[ .]*$\n?")
UNWRITTEN = Verdict(
    path="(the rest of the reply)",
    status="rejected",
    reason="the reply was cut off, so further edits may be missing",
)


def open_chat(job: Job) -> Chat:
    names = ["format"] if job.task.lite else ["edit", "format"]
    return Chat(job, "edit", [*names, "new-project"] if job.new_project else names)


def edit(job: Job, chat: Chat, objections: str = "") -> None:
    """One attempt: the request, or a repair. Adds a draft, which is not yet checked."""
    prompts, may_follow_up = job.tools.prompts, not job.task.lite
    wrong = what_is_wrong(job, chat, objections)
    reply = chat.say(wrong, "repair" if wrong else "edit")
    job.drafts.append(Draft(job.draft.tree, job.draft.title, job.draft.summary, job.draft.missing))
    found = _apply(job, chat, reply)

    if not found and reply.stop == "done" and not wrong:
        if parse_lookups(reply.text):
            raise ModelError(
                "The model kept asking for files, and made no edits.",
                "Name the files that matter in the request, or raise `files.tokens`.",
            )
        if may_follow_up and "```" in reply.text and not asks(reply.text):
            _apply(job, chat, reply := chat.say(prompts["no-edits"]))

    for _ in range(CONTINUATIONS if may_follow_up else 0):
        if reply.stop == "done":
            break
        progress = job.draft.tree.id
        reply = chat.say(join(prompts["continue"], rejections(job.draft)))
        _apply(job, chat, reply, continued=True)
        if job.draft.tree.id == progress:
            break


def _apply(job: Job, chat: Chat, reply: Reply, *, continued: bool = False) -> bool:
    """Fold a reply into the latest draft. Says whether it held any edit."""
    draft, workspace, scope = job.draft, job.tools.workspace, chat.scope
    protected = protection(job.tools.config)
    whole = {file.path for file in chat.shown if file.lines is None}
    created = {
        p for p in workspace.changed(job.first.tree, draft.tree) if not job.first.tree.entry(p)
    }
    applied = edits.apply(
        draft.tree,
        reply.text,
        seen=whole | created,
        refuse=lambda path: protected(path) or scope.forbidden(path),
        cut_off=reply.stop != "done",
    )
    tree = workspace.change(draft.tree, applied.changes)
    missing = edits.unsettled([v for v in draft.missing if v != UNWRITTEN], applied, tree)
    if reply.stop != "done" or (UNWRITTEN in draft.missing and not (applied.verdicts or continued)):
        missing.append(UNWRITTEN)
    attempt = 1 + max((verdict.attempt for verdict in job.run.verdicts), default=0)
    job.run.verdicts += [v.model_copy(update={"attempt": attempt}) for v in applied.verdicts]
    if applied.verdicts:
        placed = sum(verdict.status == "placed" for verdict in applied.verdicts)
        job.tools.progress(f"Placed {placed} of {len(applied.verdicts)} hunks")

    title, summary = _title_and_summary(_take_commands(job, applied.prose))
    # A repair's prose replaces the first only if it has a heading, and so describes the whole.
    if draft.summary and (continued or not (title and summary and applied.verdicts)):
        title, summary = draft.title, draft.summary
    job.drafts[-1] = replace(draft, tree=tree, title=title, summary=summary, missing=tuple(missing))
    return bool(applied.verdicts)


def _title_and_summary(prose: str) -> tuple[str, str]:
    heading = HEADING.match(prose := prose.strip())
    return (heading[1].strip(), prose[heading.end() :]) if heading else ("", prose)


def _take_commands(job: Job, prose: str) -> str:
    """A new project's checks are the model's to name."""
    commands = {name.lower(): command for name, command in COMMAND.findall(prose)}
    if "test" not in commands or not job.new_project:
        return prose
    job.checker.use(setup=job.tools.config.setup or commands.get("setup"), test=commands["test"])
    return COMMAND.sub("", prose)
