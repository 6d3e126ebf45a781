"""Finds the instance types and GPU models that a user means by a typed name."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass

from gpuwaste.catalog.gpus import GpuModel, find_gpu, gpu_models
from gpuwaste.catalog.instances import InstanceType, cheapest_with, find_instance, instance_types
from gpuwaste.errors import UserError, did_you_mean, excerpt, nearest

_BETWEEN = re.compile(r"""[,;/&"`]|\b(?:vs|versus|and|or|to|with|against)\b\.?""", re.IGNORECASE)
_MAX_WORDS = 16  # two of the longest names that NVML gives
_TWO = "such as compare c5.4xlarge c7i.4xlarge, or compare a10g l4"

Hardware = InstanceType | GpuModel


@dataclass(frozen=True)
class NamedHardware:
    """The instance type or GPU model that a typed name was taken to mean."""

    hardware: InstanceType | GpuModel
    typed: str
    others: tuple[GpuModel, ...] = ()  # cards that the name fits as well


def find(typed: str) -> NamedHardware | None:
    """Return the hardware that a name means, if any.

    If a short name fits several GPU models, the one that EC2 rents for the least is chosen.
    """
    typed = bare(typed)
    if hardware := find_instance(typed) or find_gpu(typed):
        return NamedHardware(hardware, typed)
    words = _words(typed)
    cards = sorted((card for card in gpu_models() if _fits(words, card)), key=_rent)
    return NamedHardware(cards[0], typed, tuple(cards[1:])) if cards else None


def resolve(typed: str) -> NamedHardware:
    if named := find(typed):
        return named
    raise UserError(_unknown(bare(typed)))


def resolve_two(text: str) -> tuple[NamedHardware, NamedHardware]:
    """Return the two instance types or GPU models that a text names."""
    parts = [part for part in map(bare, _BETWEEN.split(text)) if part]
    if len(parts) == 1:
        halves = _split(parts[0].split())
        parts = halves if all(map(find, halves)) or not find(parts[0]) else parts
    return resolve_pair(parts)


def resolve_pair(names: Sequence[str]) -> tuple[NamedHardware, NamedHardware]:
    """Return the instance types or GPU models of these names, which must be two."""
    if len(names) > 2:
        raise UserError(f"Compare two at a time, {_TWO}.")
    found = [resolve(name) for name in names]
    if len(found) < 2:
        raise UserError(f"Name two instance types or two GPUs, {_TWO}.")
    return found[0], found[1]


def resolve_family(typed: str) -> list[InstanceType]:
    """Return the sizes of an instance family, smallest first.

    The name of any size stands for its family.
    """
    if not (name := bare(typed).lower().partition(".")[0]):
        raise UserError("Name a family of instance types, such as family c7i.")
    if sizes := _sizes(name):
        return sizes
    if (card := find(typed)) and (rented := cheapest_with(card.hardware.name)):
        raise UserError(
            f"{card.hardware.name} is a GPU. For its hosts, try family {rented.family}."
        )
    families = {instance.family for instance in instance_types().values()}
    hint = did_you_mean(name, families, "Name an EC2 family, such as c7i.")
    raise UserError(f"The catalog has no family {excerpt(bare(typed))}. {hint}")


def bare(typed: str) -> str:
    """Return a typed name without the quotes, emphasis and punctuation around it."""
    return typed.strip(" \t\"'`*_.,?!()")


def _sizes(family: str) -> list[InstanceType]:
    sizes = (instance for instance in instance_types().values() if instance.family == family)
    return sorted(sizes, key=lambda size: (size.vcpus, size.bare_metal, size.memory_gib))


def _split(words: list[str]) -> list[str]:
    """Split words into two names, at the point where most names are known.

    In a tie the first name is the longer, as in `a100 80gb` and `h100`.
    """
    if not 1 < len(words) <= _MAX_WORDS:
        return [" ".join(words)]
    cuts = ([" ".join(words[:n]), " ".join(words[n:])] for n in range(len(words) - 1, 0, -1))
    best = max(cuts, key=lambda names: sum(find(name) is not None for name in names))
    if not all(map(find, best)) and sum(find(word) is not None for word in words) > 2:
        return words
    return best


def _words(name: str) -> set[str]:
    name = re.sub(r"\b(\d{2,3}) ?(?:gi?b?)?\b", r"\1gb", name.lower())
    name = re.sub(r"sxm\d", "sxm", name).replace("pci-e", "pcie")
    return set(re.findall(r"\w+", name)) - {"nvidia", "tesla", "geforce", "gpu"}


def _fits(words: set[str], card: GpuModel) -> bool:
    model = next(word for word in card.name.lower().split() if re.search(r"\d", word))
    names = card.name, *card.nvml_names, f"{card.memory_gib:g}gb"
    return model in words and words <= _words(" ".join(names))


def _rent(card: GpuModel) -> float:
    rented = cheapest_with(card.name)
    return rented.usd_per_hour / rented.gpu_count if rented and rented.usd_per_hour else math.inf


def _unknown(typed: str) -> str:
    if sizes := _sizes(typed.lower()):
        return f"{sizes[0].family} is a family. Name one of its sizes, such as {sizes[0].name}."
    names = _nearest(typed)
    hint = "Name an EC2 type such as c7i.4xlarge, or a GPU such as L4."
    hint = f"Did you mean {' or '.join(names)}?" if names else hint
    return f"The catalog has no instance type or GPU {excerpt(typed)}. {hint}"


def _nearest(typed: str) -> list[str]:
    family, dot, _ = typed.lower().partition(".")
    if dot:
        return nearest(typed, [size.name for size in _sizes(family)] or instance_types())
    cards = [card.name for card in gpu_models()]
    short = {name.split()[0] for name in cards if not name.startswith("RTX")}
    return nearest(typed, {*cards, *short}) or nearest(typed, instance_types())
