"""Ingest works in parts of a bounded size, and stores the same whatever that size is."""

import json
from collections import Counter
from contextlib import closing
from datetime import timedelta

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from polars.testing import assert_frame_equal
from sqlalchemy import select, update

from gpuwaste.clock import DAY, HOUR, MINUTE, SECOND, to_ms
from gpuwaste.settings import Settings
from gpuwaste.store.database import Database, DatabaseUnavailable
from gpuwaste.telemetry.batch import polls_in
from gpuwaste.usage.collection import agent_batches
from gpuwaste.usage.collection.tables import BATCHES
from gpuwaste.usage.ingest import durations, pipeline, replace, rollups
from gpuwaste.usage.rollups import read, spans
from gpuwaste.usage.rollups.tables import GPUS, PARKED_POWER
from tests.support import stored
from tests.support.logs import ACTIVE, IDLE, NOON, PARKED, STALLED, smi_log
from tests.support.routes import as_polls, steady
from tests.support.user import NOW

START_S = to_ms(NOON) // SECOND + 17  # so that no sample begins with a minute
READINGS = [ACTIVE, (0, 40000, 140), IDLE, STALLED, PARKED, (0, 40000, 150)] * 2
# A GPU, the start of an interval, its length, and the number of holders.
INTERVALS = st.tuples(
    st.integers(1, 3), st.integers(0, HOUR), st.integers(1, HOUR), st.integers(1, 4)
)


def slow_polls(host="node-1", interval_ms=3 * HOUR, gpus=2, readings=READINGS):
    """The first GPU is shared by three users."""
    step_s = interval_ms // SECOND
    samples = [each for gpu in range(gpus) for each in steady(readings, START_S, gpu, step_s)]
    polls = list(as_polls(samples, host, interval_ms))
    for poll in polls:
        poll["gpus"][0]["processes"] = [{"user": name} for name in ("ada", "bo", "cy")]
    return polls


def receive(database, polls):
    agent_batches.receive(database, json.dumps({"version": 1, "polls": polls}).encode(), NOW)


def one_transaction(database):
    return agent_batches.ingest_waiting(database, Settings(), NOW)


def count_all(database):
    """Return the number of transactions that it took."""
    return sum(1 for _ in iter(lambda: one_transaction(database), 0))


def contents(database):
    """Return what ingest has stored, without the IDs that depend on the order of writing."""
    with database.read() as db:
        labels = {number: each.to_json() for number, each in read.label_sets(db).items()}
        totals = read.day_totals(db).with_columns(pl.col("label_set_id").replace_strict(labels))
        keys = ["day", *read.DIMENSIONS]
        minutes = pl.concat(read.minute_records(db, totals["id"], 0, to_ms(NOW)))
        minutes = minutes.join(totals.select("id", *keys), "id").drop("id")
        return (
            totals.drop("id").sort(keys),
            minutes.sort(*keys, "gpu_id", "minute_ms", "state"),
            [(span.gpu_id, span.start_ms, span.end_ms) for span in spans.spans_where(db)],
            db.execute(select(GPUS).order_by(GPUS.c.id)).all(),
            db.execute(select(PARKED_POWER)).all(),
        )


def assert_same(database, expected):
    totals, minutes, *rest = contents(database)
    assert_frame_equal(totals, expected[0], rel_tol=1e-12)
    assert_frame_equal(minutes, expected[1])
    assert rest == list(expected[2:])


@pytest.fixture
def database(database_url):
    with closing(Database(database_url)) as opened:
        yield opened


@pytest.fixture
def counted_at_once(tmp_path):
    def count(*batches):
        with closing(Database(f"sqlite:///{tmp_path}/at-once.db")) as whole:
            for polls in batches:
                receive(whole, polls)
                assert count_all(whole) == 1
            return contents(whole)

    return count


def sizes_given_to(monkeypatch, module, name, size_of):
    """Return a list that gets the size of the arguments of each call of a function."""
    sizes, function = [], getattr(module, name)

    def recording(*arguments):
        sizes.append(size_of(*arguments))
        return function(*arguments)

    monkeypatch.setattr(module, name, recording)
    return sizes


@given(st.lists(INTERVALS, min_size=1, max_size=6), st.integers(1, 200))
def test_parts_are_bounded_and_hold_each_minute_whole_and_once(intervals, size):
    rows = pl.DataFrame(
        {"gpu_id": gpu, "start": start, "end": start + length, "share": 1 / holders}
        for gpu, start, length, holders in intervals
        for _ in range(holders)
    )
    parts = list(durations.in_parts(rows, size))
    assert all(durations.minutes_in(part) < size + rows.height for part in parts)
    pieces = [durations.by_minute(part).drop("more") for part in parts]
    whole = durations.by_minute(rows).drop("more")
    assert Counter(pl.concat(pieces).rows()) == Counter(whole.rows())
    minutes = [row for each in pieces for row in each.select("gpu_id", "minute_ms").unique().rows()]
    assert len(minutes) == len(set(minutes))


@pytest.mark.parametrize(("minutes", "hours"), [(777, 1000), (100_000, 17)])
def test_the_size_of_the_parts_bounds_them_and_changes_nothing(
    database, counted_at_once, monkeypatch, minutes, hours
):
    expected = counted_at_once(slow_polls())
    monkeypatch.setattr(pipeline, "MINUTES_AT_ONCE", minutes)
    monkeypatch.setattr(rollups, "HOURS_AT_ONCE", hours)
    sizes = sizes_given_to(
        monkeypatch,
        rollups,
        "_add_detail",
        lambda _, records, __: (
            records.n_unique(["day_total_id", "gpu_id", "minute_ms"]),
            records.n_unique(["day_total_id", "gpu_id", "hour_ms"]),
        ),
    )
    receive(database, slow_polls())
    count_all(database)
    assert_same(database, expected)
    assert len(sizes) > 5
    assert all(size[0] <= minutes + 3 and size[1] <= hours for size in sizes)


@pytest.mark.parametrize(
    "polls",
    [
        slow_polls(),
        slow_polls(interval_ms=DAY, readings=[PARKED]),
        slow_polls(interval_ms=12 * HOUR, readings=READINGS[:3]),
        slow_polls("node-2", HOUR) + slow_polls() + slow_polls("node-3", MINUTE),
    ],
    ids=["long", "one poll", "three polls", "three intervals"],
)
def test_a_long_batch_takes_several_short_transactions_and_counts_the_same(
    database, counted_at_once, monkeypatch, polls
):
    expected = counted_at_once(polls)
    monkeypatch.setattr(agent_batches, "MINUTES_PER_TRANSACTION", 1_300)
    sizes = sizes_given_to(monkeypatch, durations, "by_minute", durations.minutes_in)
    receive(database, polls)
    while one_transaction(database):
        assert 0 < sum(sizes) <= 1_300 + 3
        sizes.clear()
    assert_same(database, expected)


@pytest.mark.parametrize(("count", "stored_at_h"), [(3, 4), (3, 7), (12, 4), (12, 34)])
def test_a_long_batch_around_stored_time_counts_the_same(
    database, counted_at_once, monkeypatch, count, stored_at_h
):
    earlier = list(as_polls(steady([ACTIVE] * 5, START_S + stored_at_h * 3600)))
    polls = slow_polls(readings=READINGS[:count])
    expected = counted_at_once(earlier, polls)
    monkeypatch.setattr(agent_batches, "MINUTES_PER_TRANSACTION", 170 * count)
    for batch in (earlier, polls):
        receive(database, batch)
        count_all(database)
    assert_same(database, expected)


def test_a_long_batch_that_is_interrupted_and_sent_again_counts_once(
    database, counted_at_once, monkeypatch
):
    def lose_the_database(*_):
        raise DatabaseUnavailable("It is away.")

    expected = counted_at_once(slow_polls())
    monkeypatch.setattr(agent_batches, "MINUTES_PER_TRANSACTION", 3_000)
    receive(database, slow_polls())
    for _ in range(2):
        assert one_transaction(database) == 1
        with monkeypatch.context() as patched:
            patched.setattr(rollups, "_add_detail", lose_the_database)
            with pytest.raises(DatabaseUnavailable):
                one_transaction(database)
    receive(database, slow_polls())
    assert count_all(database) == 1
    assert_same(database, expected)


def test_a_batch_is_accepted_and_counted_while_a_long_one_is_unfinished(
    user, database, monkeypatch
):
    monkeypatch.setattr(agent_batches, "MINUTES_PER_TRANSACTION", 1_000)
    receive(database, slow_polls(interval_ms=DAY, gpus=1, readings=[IDLE]))
    one_transaction(database)
    assert 0 < user.minutes()["idle"] < 1440
    receive(database, list(as_polls(steady([ACTIVE] * 5, START_S), "node-2")))
    count_all(database)
    assert user.minutes() == {"idle": 1440, "active": 5}


def test_a_batch_of_many_intervals_takes_several_transactions(user, database, monkeypatch):
    monkeypatch.setattr(agent_batches, "INTERVALS_PER_TRANSACTION", 2)
    sample = steady([IDLE], START_S)
    receive(database, [next(as_polls(sample, f"node-{n}", n * MINUTE)) for n in range(1, 6)])
    assert count_all(database) == 3
    assert user.minutes() == {"idle": 15}


def test_a_batch_that_is_changed_while_it_is_parsed_is_counted_as_changed(
    user, database, monkeypatch
):
    def parse_then_change(body):
        with database.write() as db:  # as `forget` would, and it need not wait
            db.execute(update(BATCHES).values(body=body.replace(b'"ada"', b'"somebody"')))
        return polls_in(body)

    monkeypatch.setattr(agent_batches, "polls_in", parse_then_change)
    receive(database, slow_polls(gpus=1, readings=[IDLE]))
    count_all(database)
    with database.read() as db:
        users = {labels.user for labels in read.label_sets(db).values()}
    assert users == {"somebody", "bo", "cy"}
    assert user.minutes() == {"idle": 180}


def test_replacing_goes_through_the_stored_days_a_few_at_a_time(user, monkeypatch):
    monkeypatch.setattr(replace, "_DAYS_AT_ONCE", 2)
    daily = {"step_s": DAY // SECOND, "start": NOON - timedelta(hours=12)}
    user.imports(smi_log([IDLE] * 7, **daily))
    user.imports(smi_log([ACTIVE] * 5, **daily), "--replace")
    assert user.minutes() == {"active": 5 * 1440, "idle": 2 * 1440}
    assert len(stored.contents()["span"]) == 1
