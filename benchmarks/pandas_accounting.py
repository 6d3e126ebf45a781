"""The baseline: the same accounting in pandas, for H100s, down to minutes. It stores nothing."""

import json
import sys

import numpy as np
import pandas as pd

log = pd.read_csv(sys.argv[1], skipinitialspace=True, na_values=["[N/A]"])
log["time"] = pd.to_datetime(log["timestamp"], format="%Y/%m/%d %H:%M:%S.%f")
for name, column, unit in (
    ("utilization", "utilization.gpu [%]", " %"),
    ("memory", "memory.used [MiB]", " MiB"),
    ("power", "power.draw [W]", " W"),
):
    log[name] = pd.to_numeric(log[column].str.removesuffix(unit), errors="coerce")
log["temperature"] = pd.to_numeric(log["temperature.gpu"], errors="coerce")
for name, highest in {"utilization": 100, "memory": 5e5, "power": 1400, "temperature": 150}.items():
    log[name] = log[name].where(log[name].between(0, highest))
log = log.drop_duplicates(["index", "time"]).sort_values(["index", "time"])

gap = -log.groupby("index")["time"].diff(-1).dt.total_seconds()
step = gap.groupby(log["index"]).transform("median")
log["hours"] = gap.where(gap <= np.maximum(60, 3 * step), step) / 3600

quiet = log["utilization"] < 5
tests = {
    "unknown": log["utilization"].isna() | (quiet & (log["power"] > 350)),
    "parked": quiet & (log["memory"] >= 1024),
    "idle": quiet,
    "stalled": (log["utilization"] >= 80) & (log["power"] <= 179.8),
}
log["state"] = np.select(list(tests.values()), list(tests), "active")
curve = np.interp((log["power"] - 122) / 578, [0, 0.125, 0.5, 1], [0, 22, 44, 89])
log["effective"] = np.minimum(curve, log["utilization"])

# A sample that crosses a minute's end is cut there. In this log none crosses two.
log["minute"] = log["time"].dt.floor("min")
room = (60 - (log["time"] - log["minute"]).dt.total_seconds()) / 3600
over = log.assign(hours=log["hours"] - room).query("hours > 0")
over["minute"] += pd.Timedelta(minutes=1)
log = pd.concat([log.assign(hours=np.minimum(log["hours"], room)), over])

figures = ["utilization", "effective", "power", "memory", "temperature"]
for name in figures:
    log[f"{name} sum"] = log[name] * log["hours"]
how = dict.fromkeys(figures, "max") | {f"{n} sum": "sum" for n in figures} | {"hours": "sum"}
minutes = log.groupby(["index", "minute", "state"]).agg(how).reset_index()
days = minutes.groupby([minutes["minute"].dt.floor("D"), "state"]).agg(how)
print(json.dumps(days.groupby("state")["hours"].sum().to_dict()))
