"""A run as text: the pull request, the comment, the job summary and the commit message."""

from bot.report.commits import commit_message, title
from bot.report.comparison import INSTALL_FAILED, same_output, unclean_ending
from bot.report.cost import dollars, money
from bot.report.outcome import headline
from bot.report.pages import comment, description, overview, summary

__all__ = [
    "INSTALL_FAILED",
    "comment",
    "commit_message",
    "description",
    "dollars",
    "headline",
    "money",
    "overview",
    "same_output",
    "summary",
    "title",
    "unclean_ending",
]
