"""Decides which team owns GPU time, and whether the time is standby.

This is applied when a question is asked, so a change to the settings applies to all of history.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date
from functools import lru_cache

from gpuwaste.catalog.gpus import with_families
from gpuwaste.settings.model import RESERVED_NAMES, UNALLOCATED, UNASSIGNED, Match, Settings
from gpuwaste.settings.patterns import matcher, spellings_of
from gpuwaste.telemetry.labels import label_name
from gpuwaste.usage.rollups.labels import Labels

_PLAIN_NAME = re.compile(r"[\w./@-]+", re.ASCII)


@dataclass(frozen=True)
class _TeamMatch:
    """One `match` or `standby` entry of a team."""

    team: str
    match: Match


class _MatchIndex:
    """Finds the `match` entries that fit some labels.

    Each name is tried against the patterns once.
    """

    def __init__(self, rules: Sequence[_TeamMatch]) -> None:
        self.all = rules
        self.by_host = self._index(lambda match: match.hosts)
        self.by_workload = self._index(lambda match: match.workloads)
        self._by_label = {
            "namespace": self._index(lambda match: match.namespaces),
            "user": self._index(lambda match: match.users),
            "cluster": self._index(lambda match: match.clusters),
            "account": self._index(lambda match: match.accounts),
            "slurm_account": self._index(lambda match: match.slurm_accounts),
            "gpu_model": self._index(lambda match: with_families(match.gpu_models)),
        }
        # Prometheus writes the tag cost-center as cost_center.
        tags = {label_name(key) for rule in rules for key in rule.match.tags}
        self._by_tag = {tag: self._index(_patterns_of_tag(tag)) for tag in tags}
        self.by_labels = lru_cache(maxsize=65_536)(self._by_labels)

    def fitting(self, labels: Labels, host: str, names: Sequence[str], day: date) -> list[str]:
        """Return the teams whose entries fit, in the settings' order. `names` are a workload's."""
        if not self.all:
            return []
        numbers = self.by_labels(labels).union(self.by_host(host), *map(self.by_workload, names))
        rules = (self.all[number] for number in sorted(numbers))
        return [rule.team for rule in rules if rule.match.applies_on(day)]

    def _by_labels(self, labels: Labels) -> frozenset[int]:
        named = (fit(getattr(labels, name) or "") for name, fit in self._by_label.items())
        tagged = (self._by_tag[key](value) for key, value in labels.tags if key in self._by_tag)
        return frozenset().union(*named, *tagged)

    def _index(self, patterns_of: Callable[[Match], list[str]]) -> Callable[[str], frozenset[int]]:
        patterns, plain = {}, defaultdict(set)  # most are plain names, which need no search
        for number, rule in enumerate(self.all):
            globs = patterns_of(rule.match)
            if all(map(_PLAIN_NAME.fullmatch, globs)):
                for name in globs:
                    plain[name.lower()].add(number)
            else:
                patterns[number] = matcher(globs)

        @lru_cache(maxsize=65_536)
        def fitting(name: str) -> frozenset[int]:
            spellings = spellings_of(name)
            found = frozenset(n for n, p in patterns.items() if any(map(p.match, spellings)))
            return found.union(*(plain.get(each.lower(), ()) for each in spellings))

        return fitting


def _patterns_of_tag(tag: str) -> Callable[[Match], list[str]]:
    return lambda match: [
        p for key, globs in match.tags.items() if label_name(key) == tag for p in globs
    ]


class Owners:
    """The teams' `match` and `standby` settings, ready to be applied to GPU time."""

    def __init__(self, settings: Settings) -> None:
        teams = settings.teams.items()
        self._spellings = {name.casefold(): name for name in settings.teams}
        self._ownership = _MatchIndex(
            [_TeamMatch(name, m) for name, team in teams for m in team.match]
        )
        self._standby = _MatchIndex(
            [_TeamMatch(name, m) for name, team in teams for m in team.standby]
        )
        matches = [rule.match for rule in (*self._ownership.all, *self._standby.all)]
        self.names_workloads = any(match.workloads for match in matches)
        self.names_hosts = any(match.hosts for match in matches)
        self.is_dated = any(match.since or match.until for match in matches)

    def owner(self, labels: Labels, host: str, names: Sequence[str], day: date) -> str:
        matching = [] if labels.team else self._ownership.fitting(labels, host, names, day)
        nobody = UNALLOCATED if labels.vacant else UNASSIGNED
        return matching[0] if matching else self.named_in(labels) or nobody

    def is_standby(
        self, team: str, labels: Labels, host: str, names: Sequence[str], day: date
    ) -> bool:
        return labels.declares_standby or team in self._standby.fitting(labels, host, names, day)

    def names_workload(self, name: str) -> bool:
        """True if any pattern of `workloads` fits the name."""
        return bool(self._ownership.by_workload(name) or self._standby.by_workload(name))

    def named_in(self, labels: Labels) -> str | None:
        """Return the team that the labels themselves name, if any."""
        return self.spelled(labels.team or dict(labels.tags).get("team"))

    def spelled(self, name: str | None) -> str | None:
        """Return the team's usual spelling, whatever the letter case of `name`."""
        if not name or name.lower() in RESERVED_NAMES:
            return None
        return self._spellings.setdefault(name.casefold(), name)

    def possible_owners(self, labels: Labels) -> set[str]:
        """Return the teams that time with these labels may have, other than by host or workload."""
        fallback = self.named_in(labels) or (UNALLOCATED if labels.vacant else UNASSIGNED)
        rules = self._ownership.all
        return {fallback, *(rules[number].team for number in self._ownership.by_labels(labels))}

    def may_own_host(self, team: str, host: str) -> bool:
        return self._is_among(team, self._ownership.by_host(host))

    def may_own_workload(self, team: str, workload: str) -> bool:
        return self._is_among(team, self._ownership.by_workload(workload))

    def _is_among(self, team: str, numbers: frozenset[int]) -> bool:
        return any(self._ownership.all[number].team == team for number in numbers)
