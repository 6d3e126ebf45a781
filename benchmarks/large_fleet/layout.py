"""Who holds which GPUs on each day. Services stay, and jobs come and go under new names."""

from dataclasses import dataclass
from random import Random

from benchmarks.large_fleet.days import EMPTY, TYPES

NODES, EMPTY_NODES, TEAMS, PEOPLE_IN_A_TEAM = 1250, 25, 200, 5
CLUSTER, REGION, ACCOUNT = "main", "us-east-1", "000000000000"
# A slot's nodes, and how each of those is split.
_SHAPES = {(4, (8,)): 2, (1, (8,)): 4, (1, (4, 4)): 3, (1, (4, 2, 1, 1)): 3}
_KINDS = {
    "training": 59,
    "serving": 21,
    "light": 6,
    "parked": 5,
    "office": 5,
    "starved": 3,
    "hung": 1,
}
_JOBS = ("training", "starved", "hung")


@dataclass(frozen=True)
class Slot:
    number: int
    nodes: range
    indexes: range
    instance_type: str
    kind: str
    lasts_days: int | None  # of each of its jobs

    def holder(self, day):
        """Its team's number and its workload, on the day with that ordinal."""
        if not self.lasts_days:
            return self.number % TEAMS, f"service-{self.number}x"
        run = (day + self.number) // self.lasts_days
        return (self.number * 7 + run * 13) % TEAMS, f"job-{self.number}x{run}"

    def user(self, team):
        return f"user-{team}-{self.number % PEOPLE_IN_A_TEAM}"

    def gpu_ids(self, node):
        return [8 * node + index + 1 for index in self.indexes]


def host_of(node):
    return f"node-{node}"


def instance_id_of(node):
    return f"i-{node:017x}"


def slots():
    random, found, node = Random(1), [], 0
    held = NODES - EMPTY_NODES
    while node < held:
        ((count, split),) = random.choices(list(_SHAPES), _SHAPES.values())
        nodes, instance_type, first = range(node, min(node + count, held)), random.choice(TYPES), 0
        for size in split:
            (kind,) = random.choices(list(_KINDS), _KINDS.values())
            lasts = random.choice([1, 2, 3, 5, 10, 30]) if kind in _JOBS else None
            found.append(
                Slot(len(found), nodes, range(first, first + size), instance_type, kind, lasts)
            )
            first += size
        node += count
    return [*found, Slot(len(found), range(held, NODES), range(8), TYPES[0], EMPTY, None)]


def settings_text():
    """Each team has a namespace, and its first user is in Slack."""
    teams = (f"  team-{n}: {{match: {{namespaces: [ns-{n}]}}}}\n" for n in range(TEAMS))
    people = (f"  user-{n}-0: U0{n:04}\n" for n in range(TEAMS))
    return "".join(("teams:\n", *teams, "people:\n", *people))
