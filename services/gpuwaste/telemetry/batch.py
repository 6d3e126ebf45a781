"""The batch that an agent posts to `/v1/samples`.

A batch is validated whole before it is stored, and is then read as plain JSON. Its parts are dicts
and not models, since a large fleet sends millions of them in an hour.
"""

from collections.abc import Hashable, Sequence
from operator import itemgetter
from typing import Annotated, Any, Literal, NotRequired

import numpy as np
import polars as pl
from pydantic import ConfigDict, Field, TypeAdapter, ValidationError
from pydantic_core import from_json
from typing_extensions import TypedDict  # which pydantic needs before Python 3.12

from gpuwaste.clock import DAY
from gpuwaste.errors import UserError
from gpuwaste.settings.model import Purchase
from gpuwaste.telemetry.fields import READINGS, Series
from gpuwaste.telemetry.hosts import LOAD, FetchResult, HostFacts, Software
from gpuwaste.telemetry.labels import clean_name, uuid_of
from gpuwaste.telemetry.samples import EARLIEST_MS, PodPhases, Samples
from gpuwaste.telemetry.workloads import workload_of

MAX_BYTES = 8 << 20

Name = Annotated[str, Field(min_length=1)]  # as it was sent. It has yet to be cleaned.
BoundedCount = Annotated[int, Field(ge=0, le=1_000_000)]
PercentReading = Annotated[float, Field(ge=0, le=100)]


class ProcessSample(TypedDict, total=False):
    """A process on a GPU: who runs it, and on what software."""

    user: Name | None
    namespace: Name | None
    pod: Name | None
    job: Name | None
    container: Name | None
    runtime: Name | None
    libraries: Annotated[dict[Name, Name], Field(max_length=100)]


class GpuSample(TypedDict):
    """The readings of one GPU or MIG instance in a poll."""

    uuid: Name
    index: BoundedCount
    model: NotRequired[Name | None]
    mig_id: NotRequired[BoundedCount | None]
    mig_profile: NotRequired[Name | None]
    readings: dict[str, float]
    processes: NotRequired[list[ProcessSample]]


class Facts(TypedDict, total=False):
    """The facts about a host that do not change between polls."""

    instance_id: Name | None
    instance_type: Name | None
    account: Name | None
    region: Name | None
    zone: Name | None
    purchase: Purchase | None
    cpus: BoundedCount | None
    memory_mib: float | None
    numa_nodes: BoundedCount | None


class HostSample(TypedDict):
    """A host's name and load in a poll."""

    name: Name
    cpu: NotRequired[PercentReading | None]
    memory: NotRequired[PercentReading | None]
    facts: NotRequired[Facts]


class AgentPoll(TypedDict):
    """Everything that an agent read at one time."""

    time: int
    interval_ms: Annotated[int, Field(gt=0, le=DAY)]
    host: HostSample
    gpus: list[GpuSample]


class Batch(TypedDict):
    """The body of one request from an agent."""

    # Unknown keys are ignored, so that a newer agent can talk to this server.
    __pydantic_config__ = ConfigDict(strict=True, allow_inf_nan=False)  # type: ignore[misc]

    version: Literal[1]
    polls: Annotated[list[AgentPoll], Field(min_length=1)]


_BATCH = TypeAdapter(Batch)
_NOBODY = [ProcessSample()]
_HOLDER = ("user", "namespace", "pod", "job", "container")
_GPU = ("uuid", "index", "model", "mig_id", "mig_profile")


def check_batch(body: bytes, now_ms: int) -> None:
    try:
        batch = _BATCH.validate_json(body)
    except ValidationError as error:
        first = error.errors()[0]
        where = clean_name(".".join(map(str, first["loc"])))[:100] or "the body"
        raise UserError(f"The batch is malformed at {where}: {first['msg']}.") from None
    if not all(EARLIEST_MS <= poll["time"] <= now_ms + DAY for poll in batch["polls"]):
        raise UserError("A poll's time is before 2006 or over a day ahead. Set the host's clock.")


def polls_in(body: bytes) -> list[AgentPoll]:
    """Return the polls of a batch that has been through `check_batch`."""
    polls: list[AgentPoll] = from_json(body)["polls"]
    return polls


def fetch_result_of(polls: Sequence[AgentPoll]) -> FetchResult:
    """Convert agents' polls, which must all have the same interval, into a FetchResult."""
    polls = sorted(polls, key=itemgetter("time"))
    fetched = FetchResult(polls[0]["time"], polls[-1]["time"], polls[0]["interval_ms"])
    numbering, rows, loads, facts, software = _SeriesNumbers(), [], [], {}, {}
    for poll in polls:
        time, host, name = poll["time"], poll["host"], clean_name(poll["host"]["name"])
        loads.append((name, time, host.get("cpu"), host.get("memory")))
        facts[name] = host.get("facts", Facts())
        for gpu in poll["gpus"]:
            for process in gpu.get("processes") or _NOBODY:
                number, workload = numbering.of(name, gpu, process)
                rows.append((number, time, gpu["readings"]))
                if process.get("runtime") or process.get("libraries"):
                    software[name, workload] = process
    fetched.software = {place: _software_of(process) for place, process in software.items()}
    fetched.hosts = {
        name: HostFacts(**{key: _cleaned(sent.get(key)) for key in Facts.__annotations__})
        for name, sent in facts.items()
    }
    # The agent names a pod only while its process runs, so no label is ever left behind.
    phases: PodPhases = dict.fromkeys(
        (series.namespace, series.pod) for series in numbering.numbers if series.pod
    )
    fetched.samples.append(Samples(list(numbering.numbers), _frame_of(rows), phases))
    fetched.loads.append(pl.DataFrame(loads, LOAD, orient="row"))
    return fetched


def _frame_of(rows: Sequence[tuple[int, int, dict[str, float]]]) -> pl.DataFrame:
    numbers, times, readings = zip(*rows, strict=True) if rows else ((), (), ())
    read = set[str]().union(*readings)
    columns = {
        name: np.array([each.get(name, np.nan) for each in readings], float)
        if name in read
        else np.full(len(rows), np.nan)
        for name in READINGS
    }
    keys = {"series": pl.Series(numbers, dtype=pl.UInt32), "time": pl.Series(times, dtype=pl.Int64)}
    return pl.DataFrame({**keys, **columns}, nan_to_null=True)


def _software_of(process: ProcessSample) -> Software:
    libraries = process.get("libraries", {}).items()
    versions = {clean_name(library): clean_name(version) for library, version in libraries}
    return Software(_cleaned(process.get("runtime")), versions)


def _cleaned(value: object) -> Any:
    return clean_name(value) if isinstance(value, str) else value


class _SeriesNumbers:
    """Gives each series a number.

    Each is built once, since that costs more than the rest of a sample.
    """

    def __init__(self) -> None:
        self.numbers: dict[Series, int] = {}
        self._seen: dict[Hashable, tuple[int, str]] = {}

    def of(self, host: str, gpu: GpuSample, process: ProcessSample) -> tuple[int, str]:
        """Return the number of a sample's series, and the name of its workload."""
        key = host, *map(gpu.get, _GPU), *map(process.get, _HOLDER)
        if not (seen := self._seen.get(key)):
            index, mig_id = str(gpu["index"]), gpu.get("mig_id")
            series = Series(
                uuid=uuid_of(clean_name(gpu["uuid"]), index),
                host=host,
                index=index,
                model=_cleaned(gpu.get("model")),
                mig_id=None if mig_id is None else str(mig_id),
                mig_profile=_cleaned(gpu.get("mig_profile")),
                **{name: _cleaned(process.get(name)) for name in _HOLDER},
            )
            number = self.numbers.setdefault(series, len(self.numbers))
            seen = self._seen[key] = number, workload_of(series)
        return seen
