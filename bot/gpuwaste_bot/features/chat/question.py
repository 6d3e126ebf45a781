"""A meaning in its request and its context, with the scope and period that it asks about."""

from dataclasses import dataclass, replace
from typing import Any

from gpuwaste.catalog.gpus import GpuModel
from gpuwaste.errors import UserError, did_you_mean, excerpt
from gpuwaste.hardware.names import find
from gpuwaste.periods import Period
from gpuwaste.queries import Scope
from gpuwaste_bot.core.arguments import team_in
from gpuwaste_bot.core.request import Request
from gpuwaste_bot.features.chat.context import Context
from gpuwaste_bot.features.chat.meaning import ALL, Meaning


@dataclass(frozen=True)
class ChatQuestion:
    """What an intent's handler takes."""

    request: Request
    meaning: Meaning
    context: Context
    is_sure: bool = True  # if not, a choice about a finding is confirmed first

    @property
    def scope(self) -> Scope:
        """All that the meaning names. It raises a UserError for a name that is not known."""
        meaning, queries = self.meaning, self.request.queries
        subject = queries.resolve(meaning.subject) if meaning.subject else Scope()
        labels = {name: self._label(name) for name in ("cluster", "namespace", "user")}
        return replace(
            subject,
            team=subject.team or team_in(self.request, meaning.team or ALL),
            cluster=labels["cluster"] or subject.cluster,
            namespace=labels["namespace"],
            user=labels["user"],
            gpu_model=gpu_model_of(meaning),
            purchase=meaning.purchase,
        )

    @property
    def period(self) -> Period:
        return self.request.period(self.meaning.period or "7d")

    @property
    def named_period(self) -> Period | None:
        return self.period if self.meaning.period else None

    def changed(self, **fields: Any) -> "ChatQuestion":
        """Return the same question with other values for some fields of its meaning."""
        return replace(self, meaning=replace(self.meaning, **fields))

    def with_subject(self) -> "ChatQuestion":
        """Return the question about the finding that its number, such as #2, stands for."""
        if self.meaning.subject or not self.meaning.rank:
            return self
        return self.changed(subject=self.context.numbered(self.meaning.rank).title, team=None)

    def _label(self, kind: str) -> str | None:
        if not (name := getattr(self.meaning, kind)):
            return None
        known = self.request.queries.label_values(kind)
        if name not in known:
            hint = did_you_mean(name, known, "Check its name.")
            raise UserError(f"The telemetry has no {kind} {excerpt(name)}. {hint}")
        return str(name)


def gpu_model_of(meaning: Meaning) -> str | None:
    """Return the GPU model that a meaning names. A short name such as H100 stays short."""
    if len(meaning.things) > 1:
        raise UserError("Ask about one GPU model at a time, or ask for it “by GPU model”.")
    if not meaning.things:
        return None
    named = find(meaning.things[0])
    if not named or not isinstance(named.hardware, GpuModel):
        raise UserError("I cannot limit that to an instance type. Name its GPU model, or a host.")
    return named.typed.upper().removeprefix("NVIDIA ") if named.others else named.hardware.name
