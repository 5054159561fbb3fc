"""Tells the model what is wrong with the latest draft."""

from bot.agent.chat import Chat
from bot.agent.draft import Draft
from bot.agent.job import Job
from bot.agent.prompts import join, tagged
from bot.checks import feedback

MAX_QUOTED = 4000
"""Characters of a rejected hunk. The model has the whole of it, earlier in the conversation."""


def what_is_wrong(job: Job, chat: Chat, objections: str = "") -> str:
    """The next turn of the conversation. Empty if there is nothing to repair."""
    draft = job.draft
    failures = feedback(draft.evidence) if draft.evidence and draft.failing else ""
    problems = join(
        rejections(draft),
        tagged("syntax-errors", "\n".join(draft.syntax_errors)),
        tagged("conflicts", "\n".join(draft.conflicts)),
        tagged("failures", "" if draft.broken else job.tools.redact(failures)),
        tagged("objections", objections),
    )
    if not problems:
        return ""
    formatting = tagged("changes-by-the-formatter", draft.formatting)
    files = tagged("repository", chat.files_named_in(problems))
    return join(job.tools.prompts["repair"], problems, formatting, files)


def rejections(draft: Draft) -> str:
    return join(
        *(
            tagged(
                "rejected",
                join(
                    f"{verdict.path}: {verdict.reason}",
                    verdict.hunk[:MAX_QUOTED],
                    tagged("closest-lines", verdict.closest),
                ),
            )
            for verdict in draft.rejected
        )
    )
