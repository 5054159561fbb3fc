"""`gpte doctor --live`: one tiny call to the model, by the same code that a run uses."""

import platform
from collections.abc import Mapping
from dataclasses import dataclass, field
from importlib.metadata import version

from bot import __version__
from bot.config import Config
from bot.errors import GpteError, explain
from bot.models.choose import model_name, open_model, role_effort
from bot.models.meter import Meter
from bot.models.protocol import Message
from bot.models.providers import MANUAL, PROVIDERS, find_endpoint, variable
from bot.report.cost import money
from bot.run import Call, Run, Task

REPLY_TOKENS = 1000
"""Enough for a model that always thinks first."""
LIBRARIES = ("anthropic", "openai", "genai-prices")


@dataclass
class LiveCall:
    settings: dict[str, str] = field(default_factory=dict)
    calls: list[Call] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    fault: GpteError | None = None

    @property
    def result(self) -> str:
        """The model, its usage and the price. Empty if no call was made."""
        if not self.calls:
            return ""
        call, usage = self.calls[-1], self.calls[-1].usage
        tokens = f"{usage.input:,} tokens in and {usage.output:,} out"
        if usage.reasoning:
            tokens += f" ({usage.reasoning:,} thinking)"
        if usage.estimated:
            tokens = f"an estimated {tokens}"
        price = money(Run(task=Task(prompt=""), calls=self.calls).spend)
        return f"{call.model}: {tokens}, {price}, {call.seconds:.1f} s."

    @property
    def bug_report(self) -> str:
        """Holds no address and no prompt. The caller redacts what a server said."""
        facts = {
            "gpte": __version__,
            "python": f"{platform.python_version()} on {platform.system()} {platform.machine()}",
            "libraries": ", ".join(f"{name} {version(name)}" for name in LIBRARIES),
            **self.settings,
            "result": self.result,
            "stop": self.calls[-1].stop if self.calls else "",
            "notes": " ".join(self.notes),
            "fault": self.fault.cause if self.fault else "none",
        }
        return "\n".join(f"{name}: {value}" for name, value in facts.items() if value)


def call_live(config: Config, env: Mapping[str, str]) -> LiveCall:
    """Asks the model that makes the edits, once: a fault is reported, and not waited out."""
    live = LiveCall()
    try:
        name, effort = model_name(config, "edit", env), role_effort(config, "edit")
        live.settings = {"model": name, "effort": effort or "default"}
        if name == MANUAL:
            live.notes.append("The `manual` model is a person, so no call was made.")
            return live
        endpoint = find_endpoint(name, env)
        own_address = variable(env, PROVIDERS[endpoint.provider].url_variable)
        live.settings["address"] = f"from {endpoint.url_variable}" if own_address else "default"
        live.settings["sign-in"] = endpoint.sign_in
        meter = Meter(config.budget, config.prices, live.calls.append, live.notes.append)
        question = [Message("user", "Reply with the word OK.")]
        model = open_model(name, env)
        reply = meter.ask(model, "edit", "", question, REPLY_TOKENS, effort=effort, once=True)
        if reply.stop == "cut":
            cause = reply.problem or "The stream ended before the reply did."
            remedy = (
                "Try again, and check any proxy or gateway on the way. A gateway that lacks "
                "OpenAI's Responses API can cause this, and a run then turns to Chat by itself."
            )
            live.fault = GpteError(cause, remedy)
    except GpteError as error:
        live.fault = error
    except Exception as error:  # What nobody foresaw is what a bug report is for.
        live.fault = GpteError(explain(error), "Paste the lines below into a bug report.")
    return live
