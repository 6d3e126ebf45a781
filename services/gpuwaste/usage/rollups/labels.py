"""The dimensions of GPU time: a host, a workload, and the labels that set its owner and price."""

import json
from dataclasses import dataclass, fields, replace
from functools import cached_property, lru_cache

from pydantic_core import from_json

from gpuwaste.catalog.gpus import model_name
from gpuwaste.telemetry.fields import STANDBY_TAG, Caveat, Series
from gpuwaste.usage.rollups.states import StateThresholds

UNSLICED = "unsliced"  # the MIG profile of the part of a GPU that no slice has
_OWNER_TAGS = ("owner", "created_by", "creator")
_OF_SEVERAL_PODS = ("LeaderWorkerSet", "RayService")  # services in which one replica spans pods


@dataclass(frozen=True)
class Labels:
    """The labels of some GPU time, as they were when it was spent.

    They are stored as JSON, so only add fields, and give them defaults.
    """

    rule: StateThresholds
    team: str | None = None
    namespace: str | None = None
    user: str | None = None
    cluster: str | None = None
    account: str | None = None
    node_pool: str | None = None
    tags: tuple[tuple[str, str], ...] = ()
    gpu_model: str | None = None
    mig_profile: str | None = None
    instance_type: str | None = None
    region: str | None = None
    zone: str | None = None  # of Spot instances, whose price depends on it
    purchase: str | None = None
    controller: str | None = None  # which of Kubernetes' own controllers its workload behaves like
    holder_gpus: int | None = None  # the GPUs of one pod, job or container
    vacant: bool = False  # a cluster's GPU that nothing holds and that does nothing
    caveats: tuple[str, ...] = ()
    kind: str | None = None  # of its workload, as the scheduler names it. None if it is guessed.
    managed_by: str | None = None  # an autoscaler as `resource/name`, or an operator's name
    min_replicas: int | None = None  # that autoscaler's
    slurm_account: str | None = None

    def __hash__(self) -> int:
        return self._hash

    @cached_property
    def _hash(self) -> int:
        """The hash, which is kept since an answer looks up the same labels thousands of times."""
        return hash(tuple(getattr(self, field.name) for field in fields(self)))

    @property
    def all_caveats(self) -> tuple[str, ...]:
        """The stored caveats, and the one that follows from a pod having no known controller."""
        is_guessed = self.controller and not self.kind
        return (*self.caveats, Caveat.GUESSED.value) if is_guessed else self.caveats

    @property
    def has_independent_pods(self) -> bool:
        """True if the workload's pods are known not to be ranks of one job."""
        return self.controller == "deployment" and self.kind not in _OF_SEVERAL_PODS

    @property
    def owners(self) -> list[str]:
        """The names and e-mail addresses of people in these labels."""
        tagged = (value for name, value in self.tags if "@" in value or name in _OWNER_TAGS)
        return list(filter(None, (self.user, *tagged)))

    @property
    def declares_standby(self) -> bool:
        return dict(self.tags).get(STANDBY_TAG, "").lower() == "true"

    def held_by(self, holder: Series) -> "Labels":
        """Return the labels of the same GPU time, once it is known which Slurm job held it."""
        return replace(
            self,
            user=holder.user or self.user,
            cluster=self.cluster or holder.cluster,
            tags=tuple(sorted(dict((*self.tags, *holder.tags)).items())),
            holder_gpus=holder.holder_gpus,
            vacant=False,
            kind=holder.kind,
            slurm_account=holder.slurm_account,
        )

    def to_json(self) -> str:
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        return json.dumps({k: v for k, v in values.items() if v}, sort_keys=True, default=vars)


_thresholds = lru_cache(maxsize=1024)(StateThresholds)  # thousands of sets share a few


@lru_cache(maxsize=65_536)
def labels_from(text: str) -> Labels:
    stored = from_json(text)
    stored["rule"] = _thresholds(**stored["rule"])
    if model := stored.get("gpu_model"):  # the catalog may have gained it since
        stored["gpu_model"] = model_name(model)
    stored["tags"] = tuple(map(tuple, stored.get("tags", ())))
    stored["caveats"] = tuple(stored.get("caveats", ()))
    return Labels(**stored)


@dataclass(frozen=True)
class DimensionKey:
    """The host, workload and label set by which rollups are grouped."""

    host: str
    workload: str  # empty where none is known
    label_set_id: int
