"""Names the workload of a series: as its scheduler does, or else by a guess from its pod's name."""

import re

from gpuwaste.telemetry.fields import Series

SLURM_JOB = "job"  # the kind of a Slurm job

# Kubernetes makes up name endings from these, which have no vowels.
_RANDOM = "[bcdfghjklmnpqrstvwxz2456789]"
_POD_ENDING = re.compile(
    rf"(?:(?P<deployment>-{_RANDOM}{{6,10}})|(?P<cronjob>-\d{{8,10}})|(?P<job>-\d{{1,5}}))?"
    rf"-{_RANDOM}{{5}}$|(?P<statefulset>-\d{{1,4}})$"
)
_NOTEBOOK = re.compile(r"jupyter-.+-\w{1,5}")
_OF_DEPLOYMENT = re.compile(rf"-{_RANDOM}{{6,10}}-{_RANDOM}{{5}}$")
_JOB_ID = r"\d[\d_]*|s[0-9A-Z]{13}"  # a number, or a SLUID
# The kinds that behave like each of Kubernetes' own controllers. Any other behaves like a Job.
_BEHAVES_LIKE = {
    "deployment": (
        *("Deployment", "ReplicaSet", "Rollout", "DaemonSet"),
        *("LeaderWorkerSet", "InferenceService", "RayService"),
    ),
    "statefulset": ("StatefulSet", "Notebook"),
    "cronjob": ("CronJob", "CronWorkflow", "WorkflowTemplate", "Workflow"),
    "pod": ("Pod",),
}


def workload_of(series: Series) -> str:
    """Return the name of a series' workload, which is empty if it has none."""
    if series.workload:
        return _full_name(series, series.workload if series.pod else f"job {series.workload}")
    return _full_name(series, series.pod or "") if _is_notebook(series) else guessed_name(series)


def guessed_name(series: Series) -> str:
    """Return the name that a workload has by its pod's name or its job's ID alone.

    Release 0.1.0 named every workload so, and settings and decisions may still use these names.
    """
    if series.pod:
        name = _POD_ENDING.sub("", series.pod) or series.pod
    elif series.job:
        name = f"job {series.job}" if re.fullmatch(_JOB_ID, series.job) else series.job
    else:
        name = series.container or ""
    return _full_name(series, name)


def kind_of(series: Series) -> str | None:
    """Return a workload's kind as its scheduler names it, or None if it is only guessed."""
    return series.kind or (SLURM_JOB if slurm_job_id(workload_of(series)) else None)


def controller_of(series: Series) -> str | None:
    """Return which of Kubernetes' own controllers a pod's workload behaves like."""
    if not series.pod:
        return None
    if series.workload:
        return next((like for like, kinds in _BEHAVES_LIKE.items() if series.kind in kinds), "job")
    ending = None if _is_notebook(series) else _POD_ENDING.search(series.pod)
    return (ending.lastgroup or "job") if ending else "pod"


def slurm_job_id(workload: str) -> str | None:
    """Return the Slurm job that a workload is, by the name that `workload_of` gives one."""
    found = re.fullmatch(f"job ({_JOB_ID})", workload)
    return found[1] if found else None


def container_id(workload: str) -> str | None:
    """Return the container that a workload is, by the name that the agent sends for one."""
    found = re.fullmatch(r"container (\w+)", workload)
    return found[1] if found else None


def _full_name(series: Series, name: str) -> str:
    return "/".join(filter(None, (series.namespace, name)))


def _is_notebook(series: Series) -> bool:
    """True for a pod of JupyterHub's, whose whole name is its user's, whatever it ends in."""
    pod = series.pod or ""
    return bool(_NOTEBOOK.fullmatch(pod)) and not _OF_DEPLOYMENT.search(pod)
