"""Writes the fleet's rollups, up to midnight or up to the present minute."""

import hashlib
from dataclasses import replace
from datetime import timedelta
from itertools import count

from benchmarks.large_fleet import surroundings
from benchmarks.large_fleet.days import EMPTY, START_MS, sample_days
from benchmarks.large_fleet.layout import (
    ACCOUNT,
    CLUSTER,
    NODES,
    REGION,
    host_of,
    settings_text,
    slots,
)
from benchmarks.large_fleet.surroundings import insert
from gpuwaste.clock import DAY, MINUTE, from_ms, midnight, to_ms, utc_now
from gpuwaste.settings import Settings
from gpuwaste.store.database import Database
from gpuwaste.usage.rollups.day_versions import bump_day_versions
from gpuwaste.usage.rollups.hour_totals import HOUR_TOTAL_DAYS
from gpuwaste.usage.rollups.labels import DimensionKey
from gpuwaste.usage.rollups.measures import MEASURES
from gpuwaste.usage.rollups.tables import (
    DAY_TOTALS,
    GPU_HOURS,
    GPUS,
    HOUR_TOTALS,
    LABEL_SETS,
    SLOTS,
    SPANS,
)


def build(folder, days=90, detail_days=14, is_live=False):
    """Returns the environment in which gpuwaste finds it. A live fleet has a part of today too."""
    folder.mkdir(exist_ok=True, parents=True)
    (folder / "settings.yaml").write_text(settings_text())
    step_ms = MINUTE if is_live else DAY
    end_ms = to_ms(utc_now()) // step_ms * step_ms
    today, detail_from_ms = from_ms(end_ms).date(), (end_ms // DAY - detail_days) * DAY
    whole_day = sample_days(folder)
    samples = {today - timedelta(back): whole_day for back in range(days, 0, -1)}
    if end_ms % DAY:
        samples[today] = sample_days(folder, end_ms % DAY)
    url = f"sqlite:///{folder}/fleet.db"
    writer, database = _Writer(), Database(url)
    for day, sample in samples.items():
        with database.write() as db:
            back = (today - day).days
            writer.day(db, day, sample, back <= detail_days, back <= HOUR_TOTAL_DAYS)
    with database.write() as db:
        writer.boards(db, (end_ms // DAY - days) * DAY, end_ms)
        surroundings.write_hosts(db, detail_from_ms, end_ms)
        surroundings.write_bill(db, list(samples))
        surroundings.write_services(db, list(samples), detail_from_ms, end_ms)
    database.close()
    return {"GPUWASTE_DATABASE_URL": url, "GPUWASTE_CONFIG": str(folder / "settings.yaml")}


class _Writer:
    def __init__(self):
        self._slots, self._ids, self._label_ids, self._last_polls = slots(), count(1), {}, {}

    def day(self, db, day, samples, with_minutes, with_hours):
        shift = to_ms(midnight(day, Settings().zone)) - START_MS
        totals, hour_totals, hours = [], [], []
        for slot in self._slots:
            sample, size = samples[slot.instance_type, slot.kind], len(slot.indexes)
            team, name = slot.holder(day.toordinal())
            workload = "" if slot.kind == EMPTY else f"ns-{team}/{name}"
            place = workload, self._labels(db, sample, slot, team)
            measures = _moved(sample.measures, size, shift)
            own_hours = [
                {"hour_ms": hour["hour_ms"] + shift, **_moved(hour, size, shift)}
                for hour in (sample.hour_totals if with_hours and with_minutes else ())
            ]
            for node in slot.nodes:
                number, gpus = next(self._ids), slot.gpu_ids(node)
                key, listed = DimensionKey(host_of(node), *place), ",".join(map(str, gpus))
                totals.append(
                    {"id": number, "day": str(day), "gpu_ids": listed, **vars(key), **measures}
                )
                hour_totals += [{"day_total_id": number, "gpu_ids": listed, **h} for h in own_hours]
                hours += [
                    {
                        **hour,
                        "day_total_id": number,
                        "hour_ms": hour["hour_ms"] + shift,
                        "gpu_id": gpu,
                        "stored_on": str(day),
                    }
                    for hour in (sample.hours if with_minutes else ())
                    for gpu in gpus
                ]
                self._last_polls |= dict.fromkeys(gpus, (sample.last_poll, key, shift))
        bump_day_versions(db, [day])
        insert(db, DAY_TOTALS, totals)
        insert(db, HOUR_TOTALS, hour_totals)
        insert(db, GPU_HOURS, hours)

    def boards(self, db, start_ms, end_ms):
        """Each has a span for each week, as after a weekly restart."""
        boards = [(gpu + 1, host_of(gpu // 8), str(gpu % 8)) for gpu in range(8 * NODES)]
        insert(db, GPUS, [{"id": gpu, "uuid": f"GPU-{gpu:08x}"} for gpu, _, _ in boards])
        insert(db, SLOTS, [{"host": host, "slot": n, "gpu_id": gpu} for gpu, host, n in boards])
        polls = [
            {"gpu_id": gpu, "host": host, "last_poll": self._last_poll(gpu, slot)}
            for gpu, host, slot in boards
        ]
        for until in range(end_ms, start_ms, -7 * DAY):
            span = {"start_ms": max(until - 7 * DAY, start_ms) + 1, "end_ms": until}
            insert(db, SPANS, [poll | span for poll in polls])

    def _last_poll(self, gpu, slot):
        poll, key, shift = self._last_polls[gpu]
        parts = [replace(part, key=key, slot=slot) for part in poll.parts]
        return replace(poll, at=poll.at + shift, parts=parts).to_json()

    def _labels(self, db, sample, slot, team):
        is_job = bool(slot.lasts_days)
        holder = {
            "namespace": f"ns-{team}",
            "user": slot.user(team),
            "controller": "job" if is_job else "deployment",
            "kind": "PyTorchJob" if is_job else "Deployment",
            "holder_gpus": len(slot.indexes) if is_job else 1,
        }
        labels = replace(sample.labels, cluster=CLUSTER, account=ACCOUNT, region=REGION)
        labels = replace(labels, vacant=True) if slot.kind == EMPTY else replace(labels, **holder)
        if labels not in self._label_ids:
            number = self._label_ids[labels] = len(self._label_ids) + 1
            digest = hashlib.sha256(labels.to_json().encode()).hexdigest()
            insert(db, LABEL_SETS, [{"id": number, "digest": digest, "labels": labels.to_json()}])
        return self._label_ids[labels]


def _moved(measures, gpus, shift):
    """One GPU's measures, for that many GPUs at a later time."""

    def moved(name, value):
        if value is None or name.endswith("_peak"):
            return value
        return value + shift if name.endswith("_ms") else value * gpus

    return {name: moved(name, measures[name]) for name in MEASURES}
