"""The answer's buttons. Each holds its question, so it works after a restart, on any replica."""

import json
from dataclasses import dataclass

from gpuwaste.clock import from_ms, to_ms
from gpuwaste.errors import UserError
from gpuwaste.periods import Period
from gpuwaste_bot.blocks import Block, button
from gpuwaste_bot.request import Request

SHARE = "waste_share"
WHY = "waste_why"


@dataclass(frozen=True)
class Question:
    team: str | None
    period: Period
    day_total_id: int | None = None

    def button(self, label: str, action_id: str) -> Block:
        period = [to_ms(self.period.start), to_ms(self.period.end), self.period.name]
        value = json.dumps([self.team, self.day_total_id, *period], ensure_ascii=False)
        return button(label, action_id, value)


def question_in(request: Request) -> Question:
    zone = request.books.settings.zone
    try:
        team, row, start, end, name = json.loads(request.text)
        period = Period(from_ms(start), from_ms(end), zone, str(name))
        team = team and request.books.require_team(str(team))
        return Question(team or None, period, int(row) if row else None)
    except (ValueError, TypeError, OverflowError, OSError):
        raise UserError("That button no longer works. Ask /gpu-waste again.") from None
