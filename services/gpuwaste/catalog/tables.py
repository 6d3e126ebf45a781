"""Reads the tables that ship in the wheel."""

import csv
from importlib import resources


def read_table(name: str) -> list[dict[str, str]]:
    text = (resources.files("gpuwaste.catalog") / "data" / name).read_text(encoding="utf-8")
    return list(csv.DictReader(text.splitlines()))


def figure(cell: str) -> float | None:
    return float(cell) if cell else None
