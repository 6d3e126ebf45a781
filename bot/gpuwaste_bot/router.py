"""Routes a command, a sentence or a click to the feature that answers it. It knows no transport."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import TypeVar

from gpuwaste.errors import did_you_mean, excerpt
from gpuwaste.formatting import storable
from gpuwaste_bot.core.arguments import MAX_TEAM_WORDS, as_typed
from gpuwaste_bot.core.request import Caller, Request, answer_or_refusal
from gpuwaste_bot.core.runtime import Runtime
from gpuwaste_bot.features.budgets import feature as budgets
from gpuwaste_bot.features.chat import conversation as chat
from gpuwaste_bot.features.findings import handlers as findings
from gpuwaste_bot.features.hardware import feature as hardware
from gpuwaste_bot.features.home import feature as home
from gpuwaste_bot.features.home import tab
from gpuwaste_bot.features.mine import feature as mine
from gpuwaste_bot.features.now import feature as now
from gpuwaste_bot.features.nudges import feature as nudges
from gpuwaste_bot.features.quiz import feature as quiz
from gpuwaste_bot.features.waste import handlers as waste
from gpuwaste_bot.features.watches import setting as watches
from gpuwaste_bot.ui.blocks import Message, say
from gpuwaste_bot.ui.dialogs import Dialog

FEATURES = [
    module.FEATURE
    for module in (waste, now, mine, watches, findings, hardware, nudges, budgets, quiz, chat, home)
]
HANDLERS = {
    name: feature.guarded(handler)
    for feature in FEATURES
    for name, handler in {**feature.commands, **feature.strict_commands}.items()
}
ACTIONS = {name: f.guarded(handler) for f in FEATURES for name, handler in f.actions.items()}
DIALOGS = {name: f.guarded(handler) for f in FEATURES for name, handler in f.dialogs.items()}
COMMANDS = [name for name in HANDLERS if " " not in name]
_STRICT = {name for feature in FEATURES for name in feature.strict_commands}
_TAKE_A_TEAM = ("/gpu-waste", "/gpu-rightsize")
NOBODY = Caller()

T = TypeVar("T")


class Bot:
    """The bot as Slack and the terminal see it."""

    def __init__(self, runtime: Runtime) -> None:
        self.runtime = runtime

    def ask(self, line: str, caller: Caller = NOBODY) -> Message | None:
        """Answer a command or a sentence, as it would be typed in Slack. A nod gets no answer."""
        if line.lstrip().startswith("/"):
            command, _, text = line.strip().partition(" ")
            return self.command(command, text, caller)
        return self.handle(chat.converse, line, caller)

    def command(self, name: str, text: str, caller: Caller = NOBODY) -> Message:
        if name.lower() not in COMMANDS:
            hint = did_you_mean(name, COMMANDS, f"Try {' or '.join(COMMANDS)}.")
            return say(f"There is no command {excerpt(name)}. {hint}")
        return self.handle(partial(_answer_command, name.lower()), text, caller)

    def home(self, caller: Caller) -> Message:
        return self.handle(tab.home, "", caller)

    def click(
        self,
        action: str,
        value: str,
        caller: Caller = NOBODY,
        form: Mapping[str, str] | None = None,
    ) -> Message | None:
        """Answer a button. None means that the change shows in the message that was clicked."""
        if action not in ACTIONS:
            return say("That button no longer works. Ask again for a fresh answer.")
        return self.handle(ACTIONS[action], value, caller, form)

    def dialog(self, action: str, value: str, caller: Caller) -> Dialog | Message:
        return self.handle(DIALOGS[action], value, caller)

    def handle(
        self,
        handler: Callable[[Request], T],
        text: str,
        caller: Caller,
        form: Mapping[str, str] | None = None,
    ) -> T | Message:
        """Run a handler in a read transaction, and turn a UserError into a refusal."""
        click = partial(self.click, caller=caller)
        with self.runtime.answers.one_more(), self.runtime.reading() as tx:
            request = Request(
                **vars(tx),
                text=storable(text),
                caller=caller,
                runtime=self.runtime,
                form=form or {},
                click=click,
            )
            return answer_or_refusal(partial(handler, request))


def _answer_command(command: str, request: Request) -> Message:
    """Answer a slash command. Words that it refuses may still be a sentence that chat can read."""
    name, text = _subcommand(command, request) or (command, request.text)
    reply = answer_or_refusal(partial(HANDLERS[name], replace(request, text=text))) or say("Done.")
    if reply.is_refusal and name not in _STRICT:
        sentence = answer_or_refusal(partial(chat.after_a_command, request))
        if sentence and not sentence.is_refusal:
            return replace(sentence, is_public=False)
    return reply


def _subcommand(command: str, request: Request) -> tuple[str, str] | None:
    """Return the subcommand and its text, unless its word only begins a team's name."""
    words = as_typed(request.text).split()
    if not words or (name := f"{command} {words[0].lower()}") not in HANDLERS:
        return None
    lengths = {len(words), *range(2, min(len(words), MAX_TEAM_WORDS) + 1)}
    if command in _TAKE_A_TEAM and any(
        request.queries.find_team(" ".join(words[:n])) for n in lengths
    ):
        return None
    return name, " ".join(words[1:])
