"""Finds label sets by team, by person or by a label's value, without going through them all."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from functools import cached_property
from typing import TypeVar

import polars as pl
from sqlalchemy import Connection, exists, func, select

from gpuwaste.usage.costs.cache import VersionedCache
from gpuwaste.usage.costs.owners import Owners
from gpuwaste.usage.costs.scope import Scope
from gpuwaste.usage.rollups.day_versions import labels_version
from gpuwaste.usage.rollups.labels import Labels, labels_from
from gpuwaste.usage.rollups.tables import DAY_TOTALS, LABEL_SETS

Key = TypeVar("Key", bound=Hashable)

_HOLDER = r'"(namespace|user)": "(?:[^"\\]|\\.)*"'  # in a set's JSON
_IS_IN_USE = exists().where(DAY_TOTALS.c.label_set_id == LABEL_SETS.c.id)


class LabelIndex:
    """The label sets that some day total has. Each lookup is built when it is first needed."""

    def __init__(self, texts: dict[int, str], owners: Owners) -> None:
        self._texts, self._owners = texts, owners  # each set as JSON, in the order of their IDs
        self._by_value = VersionedCache()
        # The team and the standby status of the sets seen so far, where labels alone decide them.
        self.owned_by: dict[int, tuple[str, bool]] = {}
        with_team = (labels_from(text) for text in texts.values() if '"team"' in text)
        # The teams that the labels themselves name.
        self.teams = list(dict.fromkeys(filter(None, map(owners.named_in, with_team))))

    @cached_property
    def labels(self) -> dict[int, Labels]:
        return {number: labels_from(text) for number, text in self._texts.items()}

    @cached_property
    def without_holders(self) -> dict[int, Labels]:
        """Each set without its namespace and user. Few then differ, so they are quick to read."""
        texts = pl.Series(list(self._texts.values()), dtype=pl.String)
        texts = texts.str.replace_all(_HOLDER, '"$1": null')
        return dict(zip(self._texts, map(labels_from, texts.to_list()), strict=True))

    @cached_property
    def by_team(self) -> dict[str, list[int]]:
        """The IDs of the sets that may be each team's, by their labels alone."""
        return self._index(self._owners.possible_owners)

    @cached_property
    def by_person(self) -> dict[str, list[int]]:
        """The IDs of the sets that have each user name or e-mail address."""
        return self._index(lambda labels: labels.owners)

    def by_value(self, name: str) -> dict[str | None, list[int]]:
        """Return the IDs of the sets that have each value of a label."""
        return self._by_value.get(
            name, None, lambda: self._index(lambda labels: [getattr(labels, name)])
        )

    def covered_by(self, scope: Scope) -> set[int]:
        """Return the IDs of the sets that fit all of the scope's labels."""
        covered = set(self.labels)
        for name, wanted in scope.labels.items():
            groups = self.by_value(name).items()
            covered &= {n for value, ids in groups if Scope.fits(name, wanted, value) for n in ids}
        return covered

    def _index(self, keys_of: Callable[[Labels], Iterable[Key]]) -> dict[Key, list[int]]:
        index = defaultdict(list)
        for number, labels in self.labels.items():
            for key in keys_of(labels):
                index[key].append(number)
        return dict(index)


def label_index(db: Connection, owners: Owners, cache: VersionedCache) -> LabelIndex:
    """Return the index, from the cache unless a set has come, gone or been changed by `forget`."""

    def texts_of(ids: frozenset[int]) -> dict[int, str]:
        query = select(LABEL_SETS.c.id, LABEL_SETS.c.labels).order_by(LABEL_SETS.c.id)
        return {number: text for number, text in db.execute(query).all() if number in ids}

    def checked() -> LabelIndex:
        in_use = frozenset(db.scalars(select(LABEL_SETS.c.id).where(_IS_IN_USE)).all())
        return cache.get(LabelIndex, (edits, in_use), lambda: LabelIndex(texts_of(in_use), owners))

    # Whatever deletes day totals adds others, and no ID is given out twice.
    edits, last_id = labels_version(db), db.scalar(select(func.max(DAY_TOTALS.c.id)))
    return cache.get(label_index, (edits, last_id), checked)
