"""The scope of a question: which part of the fleet's GPU time it is about."""

from dataclasses import dataclass

from gpuwaste.catalog.gpus import covers_model
from gpuwaste.errors import UserError
from gpuwaste.formatting import in_cluster
from gpuwaste.usage.rollups.labels import Labels


@dataclass(frozen=True)
class NamedGpu:
    """A physical GPU, with the name by which somebody asked for it."""

    id: int
    name: str


@dataclass(frozen=True)
class Scope:
    """A filter on GPU time. Every field that is set must match, so `Scope()` is the whole fleet."""

    team: str | None = None
    cluster: str | None = None
    namespace: str | None = None
    host: str | None = None
    workload: str | None = None  # the empty string selects time that has no workload
    user: str | None = None
    gpu_model: str | None = None  # "H100" means every kind of H100
    purchase: str | None = None  # as the price has it. A Capacity Block is committed too.
    gpu: NamedGpu | None = None

    @property
    def name(self) -> str:
        """The most specific name in the scope, for the title of an answer."""
        workload = self.workload and in_cluster(self.workload, self.cluster)
        names = self.gpu.name if self.gpu else None, workload, self.host, *self.labels.values()
        return next(filter(None, (*names, self.purchase, self.team)), "All teams")

    @property
    def labels(self) -> dict[str, str]:
        """The fields that are set and that filter on the stored labels of the same name."""
        names = "user", "namespace", "cluster", "gpu_model"
        return {name: value for name in names if (value := getattr(self, name)) is not None}

    def covers(self, labels: Labels) -> bool:
        """True if the labels have the scope's user, namespace, cluster and GPU model."""
        return all(
            self.fits(name, wanted, getattr(labels, name)) for name, wanted in self.labels.items()
        )

    @staticmethod
    def fits(name: str, wanted: str, value: str | None) -> bool:
        """True if the value of the label of that name is one that is wanted."""
        return covers_model(wanted, value) if name == "gpu_model" else wanted == value

    @property
    def is_narrower_than_team(self) -> bool:
        return self != Scope(self.team)

    def require_only(self, *supported: str) -> None:
        """Refuse a scope that sets any other field, since ignoring one would widen the answer."""
        for name, value in vars(self).items():
            if value is not None and name not in supported:
                raise UserError(f"That answer cannot be limited by {name}. Ask without it.")

    def only_team(self) -> str | None:
        """Return the team, for a query that can filter by nothing else."""
        self.require_only("team")
        return self.team


FLEET = Scope()
