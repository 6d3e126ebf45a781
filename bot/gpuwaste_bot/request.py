"""What a feature's handlers take and give. They know no transport."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import datetime

from gpuwaste.usage.ledger import Books
from gpuwaste_bot.blocks import Message


@dataclass(frozen=True)
class Request:
    text: str  # what follows the command, or a button's value
    books: Books
    now: datetime
    channel: str | None = None
    user: str | None = None


Handler = Callable[[Request], Message]


@dataclass(frozen=True)
class Feature:
    commands: Mapping[str, Handler]
    actions: Mapping[str, Handler]
