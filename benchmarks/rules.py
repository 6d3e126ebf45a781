"""Every rule over 10,000 simulated GPUs and 14 days, checked against the planted faults."""

import json
import sys
from collections import Counter
from datetime import timedelta

from sqlalchemy import update

from benchmarks.large_fleet.build import build
from benchmarks.large_fleet.days import EMPTY
from benchmarks.large_fleet.layout import NODES, host_of, slots
from benchmarks.processes import measure
from gpuwaste.clock import utc_now
from gpuwaste.store.database import Database
from gpuwaste.usage.rollups.day_versions import bump_day_versions
from gpuwaste.usage.rollups.tables import DAY_TOTALS

DAYS, TARGET_S, TARGET_MIB = 14, 30, 500
CHANGED_NODES, LATER_SHARE = 25, 0.25
RULES = {
    "hung": {"stalled-job"},
    "starved": {"starved-gpu"},
    "parked": {"parked-model"},
    "office": {"off-hours"},
    "light": {"smaller-gpu", "mig-slice"},
    EMPTY: {"idle-gpu"},
}
# Not planted, but true: a GPU costs less on a g7e.2xlarge than on a g6e.48xlarge.
ALSO_TRUE = {("serving", "g6e.48xlarge", "smaller-gpu")}


def subjects(last_day):
    """Each subject's slot, and whether it is owed a finding."""
    *held, empty = slots()
    yield from ((host_of(node), empty, True) for node in empty.nodes)
    for slot in held:
        # Only a stall outlasts its job, and a service keeps two replicas at night.
        is_at_floor = slot.kind == "office" and len(slot.nodes) * len(slot.indexes) <= 2
        for back in range(DAYS):
            team, name = slot.holder((last_day - timedelta(back)).toordinal())
            is_owed = slot.kind in RULES and not is_at_floor and (slot.kind == "hung" or not back)
            yield f"ns-{team}/{name}", slot, is_owed


def scored(findings, last_day):
    known = list(subjects(last_day))
    slot_of = {name: slot for name, slot, _ in known}
    owed = {name for name, _, is_owed in known if is_owed}
    found, wrong = set(), 0
    for finding in findings:
        name, rule = finding["subject"], finding["rule"]
        slot = slot_of[name]
        if name in owed and rule in RULES[slot.kind]:
            found.add(name)
        elif (slot.kind, slot.instance_type, rule) not in ALSO_TRUE:
            wrong += 1
    counts = Counter(finding["rule"] for finding in findings).most_common()
    yield ", ".join(f"{count} {rule}" for rule, count in counts), None
    text = f"found {len(found)} of {len(owed)} planted faults, with {wrong} wrong findings"
    yield text, found == owed and not wrong


def add_work(database, day):
    """Give some nodes another minute of work on that day, as a backfill would."""
    totals, hosts = DAY_TOTALS.c, map(host_of, range(CHANGED_NODES))
    with database.write() as db:
        changed = update(DAY_TOTALS).where(totals.day == day, totals.host.in_(list(hosts)))
        db.execute(changed.values(active_s=totals.active_s + 60))
        bump_day_versions(db, [day])


def run(folder):
    last_day = utc_now().date() - timedelta(1)
    environment = build(folder, days=DAYS, detail_days=DAYS)
    done = measure([sys.executable, "-m", "gpuwaste_bot", "findings", "--json"], **environment)
    took = f"{done.seconds:.1f} s, {done.seconds / TARGET_S:.0%} of {TARGET_S} s"
    yield f"all rules over {8 * NODES:,} GPUs took {took}", done.seconds < TARGET_S
    yield f"peak memory: {done.peak_mib:.0f} MiB of {TARGET_MIB}", done.peak_mib < TARGET_MIB
    yield from scored(json.loads(done.output), last_day)
    add_work(Database(environment["GPUWASTE_DATABASE_URL"]), last_day - timedelta(1))
    later = measure([sys.executable, "-m", "gpuwaste_bot", "findings", "--json"], **environment)
    share = later.seconds / done.seconds
    yield (
        f"after {CHANGED_NODES} of {NODES:,} nodes changed, {later.seconds:.1f} s: {share:.2f} of "
        f"the first review, target {LATER_SHARE}",
        share <= LATER_SHARE,
    )
