"""One attempt: asks for edits, or says what is wrong, and makes the replies into the next draft."""

from contextlib import suppress
from dataclasses import replace

from bot.agent.chat import Chat
from bot.agent.draft import Draft, Words
from bot.agent.job import Job
from bot.agent.opening import is_new_project
from bot.agent.placing import OWED, UNWRITTEN, rejections, some, take_edits
from bot.agent.prompts import join, tagged
from bot.agent.reply import Response, leaves_undone
from bot.agent.serving import serve
from bot.checks import feedback
from bot.context import pointed_at
from bot.errors import Cancelled, EmptyReply
from bot.run import Verdict
from bot.text.outbound import code

CONTINUATIONS = 4
POINTED_TOKENS = 4_000
"""For the lines that a failure's output points to."""
BROKEN_OFF = " […]"
"""Ends a summary whose reply was cut off in its prose."""
UNANSWERED = "None of its commands or look-ups was run. Send them again, after the last edit."
THEY_STAND = (
    "The edits of your earlier replies stand: neither words nor `<start-over>` take them back. "
    "Undo with a diff any that you no longer want, and give your final reply."
)
DISOWNED = "The model may have meant to take back earlier edits. They are still in the change."


def edit(job: Job, chat: Chat, draft: Draft) -> Draft:
    """The next draft, not yet checked. Code or a question with no marker is asked for again."""
    wrong = _what_is_wrong(job, chat, draft)
    attempt, reply = _exchange(job, chat, draft.unchecked(), wrong)
    if reply.wants_more:  # It was stopped, so it has neither defended nor explained anything.
        return job.keep(attempt)
    if reply.unclear_as("edit") and not (attempt.edited or attempt.halt or job.task.lite):
        if wrong:  # Its words must outlive a second try that comes to nothing.
            job.keep(replace(attempt, diagnosis=reply.summary))
        reminder = job.tools.prompts["no-edits" if reply.has_code else "unclear"]
        again = _without_withdrawn(job, draft.unchecked(), reply, draft.rejected)
        attempt, reply = _exchange(job, chat, again, reminder)
    if reply.mistagged and chat.may_run:
        job.note(f"The model's last script was not run, as its tag is {code(reply.mistagged[0])}.")
    if wrong and not attempt.edited:
        attempt = replace(attempt, words=replace(attempt.words, stands_by=draft.syntax_errors))
    # A question, or what is said in place of edits, is posted even if it is not the summary.
    has_news = reply.asks or reply.blames_environment or not reply.has_edits
    # So is what it says of edits that came after its description, which may be out of date.
    has_news |= attempt.words.summary != draft.words.summary
    is_summary = attempt.words.summary in (reply.summary, reply.summary_without_commands)
    if has_news and not is_summary:
        attempt = replace(attempt, diagnosis=reply.summary)
    return job.keep(attempt)


def _exchange(job: Job, chat: Chat, draft: Draft, turn: str) -> tuple[Draft, Response]:
    """Takes each reply's edits and answers what it asks for, until a reply is final."""
    reply = chat.say(turn, draft)
    reminded = False
    while True:
        earlier = draft.tree.id
        draft, reply = _whole_reply(job, chat, draft, reply)
        before = draft.tree.id
        draft, turn = serve(job, chat, draft, reply)
        if draft.tree.id != before:  # Only now is it known that the words came with edits.
            draft = job.keep(_described(job, draft, reply))
        if reply.edits.disowns_earlier and job.first.id not in (earlier, draft.tree.id):
            is_stopped = draft.halt or (reply.wants_more and not turn)
            if reminded or is_stopped or job.task.lite or chat.told_to_finish:
                job.note(DISOWNED)
            else:
                turn, reminded = join(turn, THEY_STAND), True
        if turn and (following := _next_reply(job, chat, draft, turn)):
            reply = following
            continue
        if turn:
            draft = draft.left_unfinished("The model's last reply was empty")
        elif draft.edited and not (reply.wants_more or reply.cut_off or chat.out_of_money):
            draft = replace(draft, words=replace(draft.words, unfinished=""))
        elif draft.edited and chat.stopped_at_work and not reply.wants_more:
            cause, remedy = chat.shortage()
            draft = draft.left_unfinished(f"The model was told to finish as {cause}", remedy)
        if not draft.words.summary and not draft.halt and reply.wants_more:
            draft = replace(draft, words=replace(draft.words, summary=reply.summary))
        undone = leaves_undone(draft.words.summary) or leaves_undone(reply.summary)
        return replace(draft, words=replace(draft.words, undone=undone)), reply


def _next_reply(job: Job, chat: Chat, draft: Draft, turn: str) -> Response | None:
    """A model whose edits are made may say nothing. Then it is asked, once, for a final reply."""
    try:
        return chat.say(turn, draft)
    except EmptyReply:
        if not draft.edited:
            raise
    if not chat.told_to_finish:
        chat.must_finish = True
        with suppress(EmptyReply):
            return chat.say(turn, draft)
    chat.must_finish = False
    return None


def _whole_reply(job: Job, chat: Chat, draft: Draft, reply: Response) -> tuple[Draft, Response]:
    """Takes one reply, and asks for the rest of it if it was cut off."""
    draft = _taken(job, chat, draft, reply)
    for _ in range(0 if job.task.lite else CONTINUATIONS):
        if not reply.cut_off:
            break
        before = draft.tree.id
        turn = join(job.tools.prompts["continue"], UNANSWERED if reply.wants_more else "")
        try:
            reply = chat.say(join(turn, rejections(draft)), draft)
        except EmptyReply:
            if not draft.edited:
                raise
            break  # The draft says that the rest is missing, so a repair asks for it.
        draft = _taken(job, chat, draft, reply, continued=True)
        if draft.tree.id == before:
            break
    return draft, reply


def _taken(
    job: Job, chat: Chat, draft: Draft, reply: Response, *, continued: bool = False
) -> Draft:
    """Keeps the reply's edits and words. It is paid for, so a signal takes effect only then."""

    def take() -> Draft:
        edited = take_edits(job, draft, reply, chat.shown, continued=continued)
        if not continued:
            edited = _without_withdrawn(job, edited, reply, draft.rejected)
        return job.keep(_described(job, edited, reply, continued=continued))

    recorded = len(job.run.verdicts)
    try:
        return take()
    except Cancelled:
        del job.run.verdicts[recorded:]
        take()  # Only the first signal raises.
        raise


def _without_withdrawn(job: Job, draft: Draft, reply: Response, earlier: list[Verdict]) -> Draft:
    """Only a final reply withdraws hunks, as a script that is to replace them may yet fail."""
    hunks = [v for v in draft.rejected if v != UNWRITTEN and any(v is old for old in earlier)]
    is_final = not (reply.wants_more or reply.cut_off)
    some_landed = draft.tree.id != job.first.id or all(hunk.reason == OWED for hunk in hunks)
    if not (reply.withdraws and is_final and hunks and some_landed):
        return draft
    paths = some(list(dict.fromkeys(code(hunk.path) if hunk.path else "no file" for hunk in hunks)))
    job.note(f"The model withdrew edits that had not landed, as not needed. They named {paths}.")
    return replace(draft, missing=tuple(v for v in draft.missing if v not in hunks))


def _described(job: Job, draft: Draft, reply: Response, *, continued: bool = False) -> Draft:
    """The draft with what the reply says, apart from its edits."""
    task, words, summary = job.task, _with_markers(job, draft.words, reply), reply.summary
    if "test" in reply.commands and is_new_project(task, job.origin, job.tools.config):
        setup = job.tools.config.setup or reply.commands.get("setup")
        job.checker.use(setup=setup, test=reply.commands["test"])
        summary = reply.summary_without_commands
    if task.offers_merge and reply.block("merge") is not None and not job.run.verdicts:
        return replace(draft, halt="merge")
    # A reply that asks to see more has not yet made up its mind.
    if reply.blames_environment and not reply.wants_more:
        return replace(draft, words=words, halt="environment")
    taken_back = _is_taken_back(job, draft)
    only_showed = all(verdict.cause == "withdrawn" for verdict in job.run.verdicts)
    if reply.asks and not reply.wants_more and (taken_back or only_showed):
        return replace(draft, words=Words(reply.title, summary, job.mends), halt="questions")
    if taken_back:
        words = replace(words, title="", summary="")
    # Later words replace the first only if they have a heading, and so describe the whole change.
    describes_all = reply.title and summary and draft.edited and not (continued or reply.asks)
    was_broken_off = continued and words.summary.endswith(BROKEN_OFF)
    comes_first = not words.summary or (was_broken_off and reply.title and summary)
    # A model may describe its edits, and then run one last command.
    undescribed = comes_first or _has_outgrown_its_summary(job, draft)
    of_edits = reply.has_edits or (undescribed and draft.edited and not taken_back)
    is_titled = reply.title and not reply.blames_environment
    thinks_aloud = reply.wants_more and not (is_titled and of_edits)
    if (describes_all or comes_first) and not (thinks_aloud or reply.only_asks):
        if reply.cut_off and summary and reply.text.endswith(summary.rpartition("\n")[2]):
            summary += BROKEN_OFF
        words = replace(words, title=reply.title or words.title, summary=summary)
    return replace(draft, words=words)


def _has_outgrown_its_summary(job: Job, draft: Draft) -> bool:
    """Whether the files have changed since the summary was written."""
    same = (earlier for earlier in job.drafts if earlier.words.summary == draft.words.summary)
    return next(same, draft).tree.id != draft.tree.id


def _is_taken_back(job: Job, draft: Draft) -> bool:
    """Whether the model has undone all its edits, before gpte checked any of them."""
    if draft.tree.id != job.first.id or draft.missing:
        return False
    edited = [earlier for earlier in job.drafts if earlier.tree.id != job.first.id]
    return bool(edited) and not any(earlier.evidence for earlier in edited)


def _with_markers(job: Job, words: Words, reply: Response) -> Words:
    threads = {thread.id for thread in job.task.threads}
    answers = {thread: text for thread, text in reply.answers.items() if thread in threads}
    return replace(
        words,
        mends=tuple(dict.fromkeys([*words.mends, *reply.mends])),
        answers={**words.answers, **answers},
        template=reply.block("template") or words.template,
        description=reply.block("description") or words.description,
    )


def _what_is_wrong(job: Job, chat: Chat, draft: Draft) -> str:
    """The turn that asks for a repair. Empty if there is nothing to repair."""
    if not (draft.needs_repair or draft.objections):
        return ""
    failures = ""
    if draft.evidence and not draft.broken:
        failures = job.tools.redact(feedback(draft.evidence))
    problems = join(
        rejections(draft),
        tagged("syntax-errors", "\n".join(draft.syntax_errors)),
        tagged("conflicts", "\n".join([*draft.conflicts, *draft.held_conflicts])),
        tagged("failures", failures),
        tagged("objections", "\n".join(f"- {objection}" for objection in draft.objections)),
    )
    chat.role = "repair"
    formatting = tagged("changes-by-the-formatter", draft.formatting)
    tokens = min(chat.space(), POINTED_TOKENS)
    pointed = pointed_at(job.scope.at(draft.tree), problems, chat.shown, tokens=tokens)
    files = tagged("repository", chat.show(pointed))
    chat.errand = join(job.tools.prompts["repair"], problems)
    return join(chat.errand, formatting, files)
