"""Finds the teams, hosts, workloads, hardware and terms in a message, even with typos."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache

from rapidfuzz import process
from rapidfuzz.distance import OSA

from gpuwaste.catalog.machines import find_machine
from gpuwaste.hardware import names as hardware
from gpuwaste_bot.core.request import Request
from gpuwaste_bot.features.chat.tokens import respelled
from gpuwaste_bot.features.chat.vocabulary import known_words
from gpuwaste_quizzes.glossary import bare

MAX_NAME = 4  # in words
TEAM, SUBJECT, THING = "TEAM", "SUBJECT", "THING"
CLUSTER, NAMESPACE, USER = "CLUSTER", "NAMESPACE", "USER"


@dataclass(frozen=True)
class Mention:
    """A team, subject, piece of hardware or term that some words may name."""

    kind: str
    name: str


Part = str | list[Mention]  # a word, or all that a name may mean
Lookup = Callable[[Sequence[str]], list[Mention]]


class Names:
    """Looks up words among the names of the fleet's teams, hosts and workloads."""

    def __init__(
        self,
        teams: Iterable[str] = (),
        subjects: Iterable[str] = (),
        channels: Mapping[str, str] | None = None,
        labels: Iterable[Mention] = (),
    ) -> None:
        self._channels = channels or {}  # the team of each
        self._labels: dict[str, list[Mention]] = defaultdict(list)
        for label in labels:
            self._labels[label.name.lower()].append(label)
        self._teams: dict[str, list[Mention]] = defaultdict(list)
        for team in teams:
            self._teams[bare(team)].append(Mention(TEAM, team))
        self._subjects = _by_spelling(frozenset(subjects))

    def _known(self, spelling: str) -> list[Mention]:
        """Return what a spelling names. A workload that has a team's name needs its full name."""
        return self._teams.get(spelling) or [
            Mention(SUBJECT, name) for name in self._subjects.get(spelling, ())
        ]

    def exactly(self, words: Sequence[str]) -> list[Mention]:
        if team := self._channels.get(words[0].strip("<#>")):
            return [Mention(TEAM, team)] if len(words) == 1 else []
        if gpu := re.fullmatch(r"(.+?)(?::| gpu ?)(\d\d?)", " ".join(words)):
            hosts = (mention for mention in self._known(bare(gpu[1])) if mention.kind == SUBJECT)
            if found := [Mention(SUBJECT, f"{host.name}:{gpu[2]}") for host in hosts]:
                return found
        return self._known(bare("".join(words))) or _hardware(words)

    def labelled(self, word: str) -> list[Mention]:
        """Return the clusters, namespaces and users of that name."""
        return self._labels.get(word, [])

    def nearly(self, words: Sequence[str]) -> list[Mention]:
        """Return the names that these words may be a typo of.

        A different number or lone letter is no typo.
        """
        typed = bare("".join(words))
        if len(words) > 2 or len(typed) < 4:
            return []
        if all(respelled(word) in known_words() for word in words):
            return self._known(bare("".join(map(respelled, words))))
        if len(words) == 2 and any(word in known_words() and len(word) < 4 for word in words):
            return []
        max_distance = 1 + (len(typed) >= 11)
        spellings = list(self._teams | self._subjects)
        found = process.extract(
            typed, spellings, scorer=OSA.distance, score_cutoff=max_distance, limit=4
        )
        near = (
            mention
            for key, distance, _ in found
            if distance == found[0][1]
            for mention in self._known(key)
        )
        return [
            mention
            for mention in near
            if _numbers_and_letters(" ".join(words))
            in (
                _numbers_and_letters(mention.name),
                _numbers_and_letters(mention.name.rpartition("/")[2]),
            )
        ]


def names_in(request: Request) -> Names:
    """Return the fleet's names. A guest gets none, since a choice between names would show them."""
    if request.caller.is_guest():
        return Names()
    settings, queries = request.settings, request.queries
    channels = {team.channel: name for name, team in settings.teams.items() if team.channel}

    labels = (
        Mention(kind, name)
        for kind in (CLUSTER, NAMESPACE, USER)
        for name in sorted(queries.label_values(kind.lower()))
    )
    return Names(queries.teams(), queries.recent_subjects(), channels, labels)


def take_names(words: Sequence[str], lookup: Lookup) -> list[Part]:
    """Replace each run of words that is a name with what it may mean. The longest run wins."""
    read: list[Part] = []
    while words:
        runs = (words[:count] for count in range(min(MAX_NAME, len(words)), 0, -1))
        taken, found = next(((run, hits) for run in runs if (hits := lookup(run))), (words[:1], []))
        read.append(found or words[0])
        words = words[len(taken) :]
    return read


@lru_cache(maxsize=2)  # a large fleet has thousands, which change only when a new job starts
def _by_spelling(subjects: frozenset[str]) -> dict[str, list[str]]:
    names = defaultdict(list)
    for name in sorted(subjects):
        for spelling in {bare(name), bare(name.rpartition("/")[2])} - {""}:
            names[spelling].append(name)
    return dict(names)


def _hardware(words: Sequence[str]) -> list[Mention]:
    typed = " ".join(words)
    if (
        not re.search(r"\d", typed)
        or words[-1] in ("gpu", "nvidia")
        or not re.search(r"\d|rtx|nvidia", words[0])
    ):
        return []
    named = hardware.find(typed) or hardware.find(typed.removesuffix("s"))
    machine = None if named else find_machine(typed)  # of another cloud
    return [Mention(THING, named.typed if named else typed)] if named or machine else []


def _numbers_and_letters(name: str) -> list[str]:
    return re.findall(r"\d+|(?<![a-z\d])[a-z](?![a-z\d])", name.lower())
