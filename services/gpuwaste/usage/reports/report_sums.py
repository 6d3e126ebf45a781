"""Gathers what the waste report and a breakdown both say, so that neither holds a long period."""

from datetime import datetime

import polars as pl

from gpuwaste.periods import Period
from gpuwaste.usage.costs.scope import Scope
from gpuwaste.usage.costs.session import ReadSession, Usage
from gpuwaste.usage.reports.change import Comparison, Spend, compare, compared_periods
from gpuwaste.usage.reports.data_quality import DataQuality, UsageFacts, data_quality_of


class ReportSums:
    """The data quality, the unpriced GPU models and the change of a scope's usage.

    Add each part of the period, and then each part of the period before.
    """

    def __init__(
        self, session: ReadSession, scope: Scope, period: Period, before: Period, now: datetime
    ) -> None:
        self._session, self._scope, self._period, self._now = session, scope, period, now
        self._facts, self._unpriced = UsageFacts(), set[str]()
        today = now.astimezone(period.zone).date()
        self._spend, self._spend_before = map(Spend, compared_periods(period, before, today))

    def add(self, usage: Usage) -> None:
        self._facts.add(usage)
        self._spend.add(usage)
        if usage.rows["usd"].has_nulls():
            unpriced = usage.where(pl.col("usd").is_null()).labels_without_holders
            self._unpriced.update(labels.gpu_model or "" for labels in unpriced)

    def add_earlier(self, usage: Usage) -> None:
        self._spend_before.add(usage)

    def quality(self) -> DataQuality:
        return data_quality_of(self._session, self._facts, self._scope, self._period, self._now)

    def comparison(self) -> Comparison | None:
        return compare(self._spend, self._spend_before)

    def unpriced_models(self) -> list[str]:
        return sorted(self._unpriced)
