"""Evaluates every rule on one profile, so that no two findings count the same dollar."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import groupby

from sqlalchemy.exc import DBAPIError

from gpuwaste import formatting as fmt
from gpuwaste.advice.model import (
    CONFIDENCES,
    Advice,
    CannotTell,
    EstimatedSavings,
    Subject,
    lowered,
)
from gpuwaste.advice.rule import ConflictGroup, Rank, Rule, RuleSettings
from gpuwaste.advice.rules import rules
from gpuwaste.advice.subjects.profile import Presence, Profile
from gpuwaste.clock import HOUR, spell_duration
from gpuwaste.settings import Settings
from gpuwaste.store.database import DatabaseUnavailable
from gpuwaste.telemetry.fields import Caveat

FEW_POLLS = 250
SHORT_HISTORY_MS = 70 * HOUR  # a weekend is nearly as long

Outcome = Advice | str | None  # a rule's advice, what it lacked, or that it found nothing


@dataclass
class Evaluation:
    """What the rules made of one profile, by rule name.

    For a rule in `errors`, `advice` holds that of its stored finding, if one is open.
    """

    advice: dict[str, Advice] = field(default_factory=dict)
    unevaluated: dict[str, str] = field(default_factory=dict)  # what the rule lacked
    errors: dict[str, Exception] = field(default_factory=dict)
    outcomes: dict[str, Outcome] = field(default_factory=dict)  # that a later review may reuse


def enabled_rules(settings: Settings) -> list[tuple[Rule, RuleSettings]]:
    """Return each rule that is switched on, with its settings, in order of rank."""
    configured = (
        (rule, rule.thresholds.model_validate(settings.rules.get(name, {})))
        for name, rule in rules().items()
    )
    return [(rule, limits) for rule, limits in configured if limits.enabled]


def evaluate(
    profile: Profile,
    enabled: Iterable[tuple[Rule, RuleSettings]],
    open_advice: Callable[[Subject, str], Advice | None],
    earlier: Mapping[str, Outcome],
) -> Evaluation:
    """Run the rules rank by rank, and keep only the first advice in each conflict group.

    A rule that raises keeps its stored finding, which `open_advice` looks up. That finding
    still holds its conflict groups and its dollars against the rules of its own and later ranks.
    A rule that has an `earlier` outcome is not run.
    """
    result = Evaluation()
    taken = ConflictGroup.ALL if profile.is_standby else ConflictGroup.NOTHING
    applicable = (pair for pair in enabled if _applies(pair[0], profile))
    for _, rank in groupby(applicable, lambda pair: pair[0].rank):
        candidates, winner = [], None
        for rule, limits in [pair for pair in rank if not pair[0].conflict_groups & taken]:
            try:
                outcome = (
                    earlier[rule.name] if rule.name in earlier else _run(rule, profile, limits)
                )
                if isinstance(outcome, str):
                    result.unevaluated[rule.name] = outcome
                elif outcome:
                    candidates.append((rule, _with_caveats(profile, rule, outcome)))
                if rule.rank > Rank.WANTED:
                    result.outcomes[rule.name] = outcome
            except (DatabaseUnavailable, DBAPIError):
                raise  # the transaction may be over, so no other rule could read
            except Exception as error:
                result.errors[rule.name] = error
                if stored := open_advice(profile.subject, rule.name):
                    result.advice[rule.name], taken = stored, taken | rule.conflict_groups
        for rule, advice in sorted(candidates, key=lambda pair: _strength(pair[1]), reverse=True):
            if not rule.conflict_groups & taken:
                result.advice[rule.name] = _discounted(profile, rule, advice, result.advice)
                taken, winner = taken | rule.conflict_groups, rule
            elif winner and advice.target:
                won = result.advice[winner.name]
                alternatives = [*won.alternatives, advice.action]
                result.advice[winner.name] = replace(won, alternatives=alternatives)
    return result


def _run(rule: Rule, profile: Profile, limits: RuleSettings) -> Outcome:
    try:
        return rule.evaluate(profile, limits)
    except CannotTell as reason:
        return str(reason)


def _applies(rule: Rule, profile: Profile) -> bool:
    is_present = profile.presence is Presence.HERE or rule.outlasts_subject
    return is_present and (bool(profile.totals) or not rule.needs_gpus)


def _strength(advice: Advice) -> tuple[float, ...]:
    """Return the sort key that decides between advice of one rank. The greatest key wins."""
    confidence = -CONFIDENCES.index(advice.confidence)
    return not advice.gives_way, bool(advice.worth.cash), confidence, *advice.worth.weight


def _with_caveats(profile: Profile, rule: Rule, advice: Advice) -> Advice:
    """Return the advice without dollars if unpriced, and less confident if its evidence is thin."""
    if profile.usd_per_gpu_hour is None:
        advice = replace(advice, worth=replace(advice.worth, cash=None, capacity=None))
    risks = list(_weaknesses(profile, rule))
    confidence = lowered(advice.confidence, len(risks))
    evidence = [*advice.evidence, *_about_holder(profile)]
    return replace(advice, confidence=confidence, evidence=evidence, risks=[*advice.risks, *risks])


def _about_holder(profile: Profile) -> Iterator[str]:
    for run in profile.slurm_runs[-1:]:
        facts = {"name": run.name, "account": run.account, "partition": run.partition}
        known = [f"{what} {fmt.name(value)}" for what, value in facts.items() if value]
        yield f"It is a Slurm job{' with ' if known else ''}{', '.join(known)}."
    if Caveat.GUESSED in profile.labels.all_caveats:
        yield "The workload is a guess from its pods' names. kube-state-metrics would tell."
    if Caveat.TENANTS_UNKNOWN in profile.labels.caveats:
        yield "A scheduler's placeholder pod holds it, so its tenants are unknown."


def _weaknesses(profile: Profile, rule: Rule) -> Iterator[str]:
    if Caveat.AVERAGED in profile.labels.caveats:
        yield "The readings are means, which hide short bursts."
    if not (rule.infers_a_habit and rule.needs_gpus):
        return
    if profile.span_ms < SHORT_HISTORY_MS:
        yield f"It has only {spell_duration(profile.span_ms)} of telemetry, which may be unusual."
    if (
        polls := round(min(profile.span_ms, profile.host_hours * HOUR) / profile.step_ms)
    ) < FEW_POLLS:
        yield f"This rests on only about {polls} polls, which can miss the work between them."


def _discounted(
    profile: Profile, rule: Rule, advice: Advice, earlier: Mapping[str, Advice]
) -> Advice:
    """Return the advice with its savings scaled to the cost that earlier advice leaves.

    Cheaper hardware saves nothing on the hours that other advice has already freed.
    """
    shares = {name: _share_of_cost(profile, other.worth) for name, other in earlier.items()}
    share, left = _share_of_cost(profile, advice.worth), max(1 - sum(shares.values()), 0)
    if not (rule.conflict_groups & ConflictGroup.ALL and share):
        return advice
    if ConflictGroup.QUIET_TIME in rule.conflict_groups:
        # This advice frees other hours than the earlier advice does, so only the sum is capped.
        left = min(left / share, 1) if any(shares.values()) else 1
    if left == 1:
        return advice
    names = " and ".join(name for name in shares if shares[name])
    note = f"Its worth is counted on what is left after {names}."
    return replace(advice, worth=advice.worth.times(left), evidence=[*advice.evidence, note])


def _share_of_cost(profile: Profile, savings: EstimatedSavings) -> float:
    """Return the savings as a share of the subject's cost, or of its GPU-hours if unpriced."""
    if cost := profile.monthly_usd:
        return savings.usd / cost
    return savings.gpu_hours / profile.monthly(profile.gpu_hours) if profile.gpu_hours else 0
