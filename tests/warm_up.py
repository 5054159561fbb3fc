"""Does once, in the process that `forks` forks from, the set-up that each run would repeat."""

import gc
import pkgutil
from importlib import import_module

from pygments.lexers import get_lexer_for_filename

import bot
from bot.config import Config
from bot.models import prices
from bot.run import Run

LIBRARIES = (
    "anthropic.resources", "openai.resources.chat", "openai.resources.responses", "httpcore2",
    "genai_prices.data", "genai_prices.decompose", "markdown_it", "pytest", "truststore",
)  # fmt: skip

gc.disable()  # Imports leave little to collect, and looking for it takes a quarter of their time.
for name in LIBRARIES:
    import_module(name)
for found in pkgutil.walk_packages(bot.__path__, "bot."):
    if found.name != "bot.__main__":
        import_module(found.name)
for model in (Config, Run):
    model.model_rebuild()
get_lexer_for_filename("any.py")
prices.window("anthropic/claude-sonnet-5-5")
