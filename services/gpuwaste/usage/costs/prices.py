"""The price of a GPU-hour, and where that price comes from.

Prices are applied when a question is asked, so a change to one applies to all of history.
"""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from datetime import date
from enum import Enum, auto
from functools import partial
from operator import attrgetter

from gpuwaste.catalog.gpus import covers_model
from gpuwaste.catalog.instances import cheapest_with
from gpuwaste.catalog.machines import AWS, SAGEMAKER, Machine, find_machine
from gpuwaste.settings.model import OwnPrice, Settings
from gpuwaste.settings.patterns import matcher
from gpuwaste.usage.billing.capacity_blocks import BLOCK
from gpuwaste.usage.billing.rates import BilledRate, BilledRates
from gpuwaste.usage.costs.fetched_prices import FetchedPrices
from gpuwaste.usage.rollups.labels import Labels

ON_DEMAND = "on-demand"
# Given a label set, returns the values of the labels that its price depends on.
price_labels = attrgetter(
    "instance_type", "gpu_model", "purchase", "region", "zone", "cluster", "account"
)


class PriceSource(Enum):
    """Where a price comes from."""

    OPERATOR = auto()  # an amount in the settings
    BILL = auto()
    FETCHED = auto()  # from AWS, for the instance's region or zone
    CATALOG = auto()
    EC2_EQUIVALENT = auto()  # what EC2 would charge for a GPU that is not known to run there


@dataclass(frozen=True)
class Price:
    """The price of a GPU-hour. Code decides by `kind` and `source`, never by the texts."""

    usd: float  # for one GPU for one hour, or for an instance that has none
    purchase: str  # on-demand, spot, committed, capacity-block or owned
    source: PriceSource
    basis: str  # as an answer's last line names it
    working: str = ""  # how to get to `usd`
    terms: Hashable = None  # equal for prices of one list, date and discount, which can be compared
    discount_percent: float | None = None  # that the settings take off a list price

    @property
    def kind(self) -> str:
        return _kind_of(self.purchase)

    @property
    def is_equivalent(self) -> bool:
        return self.source is PriceSource.EC2_EQUIVALENT

    @property
    def is_billed_by_use(self) -> bool:
        """True if using less lowers a bill. An EC2-equivalent price says nothing about a bill."""
        return self.kind in (ON_DEMAND, "spot") and not self.is_equivalent

    def is_comparable_to(self, other: "Price") -> bool:
        """True if the operator set one of the two prices, or both are on the same terms."""
        terms, others = ((each.source, each.kind, each.terms) for each in (self, other))
        return terms == others or PriceSource.OPERATOR in (self.source, other.source)


class Prices:
    """Finds the price of GPU time from its labels, its day and its host."""

    def __init__(self, settings: Settings, fetched: FetchedPrices, billed: BilledRates) -> None:
        self._settings, self._fetched, self.billed = settings, fetched, billed
        self._known: dict[Hashable, Price | None] = {}

    def price(self, labels: Labels, day: date, host: str | None = None) -> Price | None:
        rate = self.billed.of_host(host, labels, day) if host else None
        key = price_labels(labels), day, rate and (rate.usd, rate.purchase, rate.day)
        if key not in self._known:
            self._known[key] = self._price(labels, day, rate)
        return self._known[key]

    def _price(self, labels: Labels, day: date, own_rate: BilledRate | None) -> Price | None:
        rate = own_rate or self.billed.of_type(labels, day)
        purchase = own_rate.purchase if own_rate else labels.purchase or ON_DEMAND
        machine = find_machine(labels.instance_type)
        if machine and labels.gpu_model and not machine.gpu_count:
            machine = rate = None  # a wrong label, which must not price a GPU
        if rate:
            market: Price | None = _billed(rate, labels, day, is_own=bool(own_rate))
        else:
            market = self._listed(machine, labels, purchase, day)
        for entry in self._settings.prices:
            if not _fits(entry, labels, purchase, day):
                continue
            if entry.discount_percent is None:
                price = _own_amount(entry, machine, purchase)
            else:
                price = market and _discounted(entry, market, labels)
            if price:
                return price
        return market

    def _listed(
        self, machine: Machine | None, labels: Labels, purchase: str, day: date
    ) -> Price | None:
        if machine and purchase == "spot" and (price := self._spot(machine, labels, day)):
            return price
        price = (machine and self._on_demand(machine, labels, day)) or self._ec2_equivalent(
            machine, labels
        )
        if price and purchase != ON_DEMAND:
            return replace(
                price, purchase=purchase, basis=f"{price.basis}, standing in for {purchase} prices"
            )
        return price

    def _spot(self, machine: Machine, labels: Labels, day: date) -> Price | None:
        if spot := self._fetched.price(machine.name, labels.zone or "", "spot", day):
            basis = "Spot prices (each day's mean)"
            return _per_gpu(machine, Price(spot.usd_per_hour, "spot", PriceSource.FETCHED, basis))
        return _in_catalog(machine, "spot", labels.region)

    def _on_demand(self, machine: Machine, labels: Labels, day: date) -> Price | None:
        if fetched := self._fetched.price(machine.name, labels.region or "", ON_DEMAND, day):
            basis = f"on-demand prices fetched from AWS ({labels.region}, {fetched.day:%B %Y})"
            price = Price(fetched.usd_per_hour, ON_DEMAND, PriceSource.FETCHED, basis)
            return _per_gpu(machine, replace(price, terms=f"{fetched.day:%Y-%m}"))
        listed = _in_catalog(machine, ON_DEMAND, labels.region)
        if listed and machine.provider == SAGEMAKER:
            basis = f"EC2 equivalent prices of the same types (on demand, {machine.priced_in})"
            equivalent = replace(listed, source=PriceSource.EC2_EQUIVALENT, basis=basis)
            return equivalent if self._settings.ec2_equivalent_prices else None
        return listed

    def _ec2_equivalent(self, machine: Machine | None, labels: Labels) -> Price | None:
        # A fraction of a card would be priced as a whole one.
        is_whole = not machine or machine.gpu_count >= 1
        cheapest = cheapest_with(labels.gpu_model) if labels.gpu_model and is_whole else None
        equivalent = (
            find_machine(cheapest.name)
            if cheapest and self._settings.ec2_equivalent_prices
            else None
        )
        if not (equivalent and (price := _in_catalog(equivalent, ON_DEMAND, None))):
            return None
        return replace(
            price,
            basis=f"EC2 equivalent prices (on demand, {equivalent.priced_in})",
            working=f"EC2's cheapest {labels.gpu_model}: {price.working}",
            source=PriceSource.EC2_EQUIVALENT,
        )


def _kind_of(purchase: str) -> str:
    return "committed" if purchase == BLOCK else purchase


def _billed(rate: BilledRate, labels: Labels, day: date, is_own: bool) -> Price:
    whose = "this instance" if is_own else "its type"
    working = f"the bill's amortised {rate.purchase} cost for {whose}"
    if rate.day < day:
        basis, working = "the bill's last rates, as it lacks those days", f"{working} on {rate.day}"
    else:
        basis = "the bill's amortised costs" if is_own else "the bill's mean rates for each type"
    # Two types' rates are not comparable, since each has its own share of the commitments.
    return Price(rate.usd, rate.purchase, PriceSource.BILL, basis, working, labels.instance_type)


def _in_catalog(machine: Machine, purchase: str, region: str | None) -> Price | None:
    if not (listed := machine.list_price(purchase, region)):
        return None
    cloud = "" if machine.provider in (AWS, SAGEMAKER) else f"{machine.provider}'s "
    basis = f"{cloud}{purchase} list prices ({listed[0]}, {machine.priced_in})"
    return _per_gpu(
        machine, Price(listed[1], purchase, PriceSource.CATALOG, basis, terms=machine.priced_in)
    )


def _fits(entry: OwnPrice, labels: Labels, purchase: str, day: date) -> bool:
    named = (entry.cluster, labels.cluster), (entry.account, labels.account)
    return (
        entry.applies_on(day)
        and entry.purchase in (None, purchase)
        and entry.fits_type(labels.instance_type)
        and (not entry.gpu_model or covers_model(entry.gpu_model, labels.gpu_model))
        and all(matcher(patterns).match(name or "") for patterns, name in named if patterns)
    )


def _as_stated(entry: OwnPrice, purchase: str) -> str:
    """Return the instance's own purchase option, unless the entry's `kind` says otherwise."""
    return entry.kind if entry.kind and entry.kind != _kind_of(purchase) else purchase


def _own_amount(entry: OwnPrice, machine: Machine | None, purchase: str) -> Price | None:
    purchase = _as_stated(entry, purchase)
    priced = partial(
        Price, purchase=purchase, source=PriceSource.OPERATOR, basis=f"your own {purchase} prices"
    )
    if entry.usd_per_gpu_hour is not None:
        subject = (
            entry.instance_type or entry.gpu_model or ", ".join(entry.cluster or entry.account)
        )
        return priced(entry.usd_per_gpu_hour, working=f"the settings' price for {subject}")
    return (
        _per_gpu(machine, priced(entry.usd_per_hour))
        if machine and entry.usd_per_hour is not None
        else None
    )


def _discounted(entry: OwnPrice, market: Price, labels: Labels) -> Price | None:
    """Return a list price less a discount, which by itself is for EC2's on-demand prices."""
    machine = find_machine(labels.instance_type)
    is_ec2 = (
        machine.provider == AWS
        if machine
        else not labels.instance_type or "." in labels.instance_type
    )
    is_meant = (is_ec2 or entry.names_machines) and (
        entry.purchase or market.purchase not in ("spot", BLOCK)
    )
    if market.source is PriceSource.BILL or not is_meant:
        return None
    percent, purchase = entry.discount_percent or 0, _as_stated(entry, market.purchase)
    off = f"less {percent:g}%"
    basis, working = f"{market.basis} {off}, {purchase}", f"{market.working}, {off}"
    usd = market.usd * (1 - percent / 100)
    return Price(usd, purchase, market.source, basis, working, (market.terms, percent), percent)


def _per_gpu(machine: Machine, whole: Price) -> Price:
    """Divide the price of a whole instance among its GPUs."""
    working = f"{machine.name} at ${whole.usd:g} an hour"
    if machine.devices > 1:
        working += f" ÷ {machine.devices:g} GPUs"
    return replace(whole, usd=whole.usd / machine.devices, working=working)
