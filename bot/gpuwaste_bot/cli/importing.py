"""`gpuwaste import`."""

import shlex
from collections.abc import Iterator, Sequence
from datetime import timedelta
from pathlib import Path
from typing import Literal
from zoneinfo import ZoneInfo

from gpuwaste.clock import (
    DAY,
    MINUTE,
    from_ms,
    parse_duration,
    parse_zone,
    spell_duration,
    to_ms,
    utc_now,
)
from gpuwaste.errors import UserError
from gpuwaste.periods import parse_time
from gpuwaste.settings.model import Settings, team_name
from gpuwaste.store.database import Database, database_url
from gpuwaste.telemetry.claims import Claims
from gpuwaste.telemetry.files import FileResult, files_in, read_files, size_of
from gpuwaste.telemetry.labels import clean_name
from gpuwaste.telemetry.samples import Tally
from gpuwaste.telemetry.spool import Spool
from gpuwaste.telemetry.text.log import Hints
from gpuwaste.usage.intake.ingest import Receipt, ingest
from gpuwaste_bot.cli.progress import progress
from gpuwaste_bot.printing import printable, warn
from gpuwaste_bot.words import count, gpu_hours


def claims(
    settings: Settings, team: str | None, host: str | None, model: str | None, instance: str | None
) -> Claims:
    return Claims(
        team=None if team is None else clean_name(team_name(team)),
        host=host and clean_name(host),
        gpu_model=model and settings.known_model(model),
        instance_type=instance and settings.known_instance_type(instance),
    )


def hints(
    tz: str | None,
    start: str | None,
    interval: str | None,
    columns: str | None,
    date_order: Literal["dmy", "mdy"] | None,
) -> Hints:
    zone = parse_zone(tz) if tz else None
    interval_ms = parse_duration(interval) // timedelta(milliseconds=1) if interval else None
    if interval_ms and interval_ms > DAY:
        raise UserError(f"--interval {interval} is too long for one sample. Give 1d or less.")
    return Hints(
        zone=zone,
        start_ms=to_ms(parse_time(start, utc_now(), zone or ZoneInfo("UTC"))) if start else None,
        interval_ms=interval_ms,
        columns=tuple(name.strip() for name in columns.split(",")) if columns else (),
        date_order=date_order,
    )


def run(
    settings: Settings, paths: Sequence[Path], claimed: Claims, hinted: Hints, replace: bool
) -> int:
    if not (files := files_in(paths)):
        raise UserError(f"{paths[0]} holds no files. Name a log, or a folder of logs.")
    database = Database(database_url())
    with Spool() as spool:
        results = _read(files, claimed, hinted, spool)
        for result in results:
            if result.error:
                warn(f"gpuwaste: {result.path} was not imported. {result.error}")
        if replace and spool.rows and any(result.error for result in results):
            replace = False  # a day could lose what only the bad file would have put back
            warn("gpuwaste: nothing is replaced while a file is bad. Mend it or leave it out.")
        if spool.rows:
            with progress("Counting") as done, database.write() as db:
                assumed = {result.assumed_host or "" for result in results} if replace else None
                receipt = ingest(db, settings, spool, hinted.now, hinted.interval_ms, assumed, done)
            read = (line for result in results if not result.error for line in _file(result))
            lines = [*read, *_stored(receipt, spool, hinted), _next_step(spool, claimed, settings)]
            print(printable("\n".join(lines)))
    return int(any(result.error for result in results))


def _read(files: list[Path], claimed: Claims, hinted: Hints, spool: Spool) -> list[FileResult]:
    total, read = sum(map(size_of, files)), 0
    with progress("Reading") as done:

        def advance(size: int) -> None:
            nonlocal read
            read += size
            done(min(read / total, 1) if total else 0)

        return read_files(files, hinted, claimed, spool, advance)


def _file(result: FileResult) -> Iterator[str]:
    yield f"{result.path}: {result.format}, {count(result.tally.rows, 'row')}"
    if result.assumed_host:
        yield f"  It names no host, so it was stored as host {result.assumed_host} (see --host)."
    yield from (f"  {line}" for line in tally_lines(result.tally))


def tally_lines(tally: Tally) -> Iterator[str]:
    for reason, rows in tally.skipped.most_common():
        line = tally.first_line.get(reason)
        where = f" ({'first at ' * (rows > 1)}line {line:,})" if line else ""
        yield f"Skipped {count(rows, 'row')}{where}: {reason}."
    if total := tally.impossible.total():
        kinds = ", ".join(f"{name} {n:,}" for name, n in tally.impossible.most_common())
        yield f"Took {count(total, 'impossible reading')} as missing: {kinds}."
    yield from tally.notes


def _stored(receipt: Receipt, spool: Spool, hinted: Hints) -> Iterator[str]:
    zone = hinted.zone or ZoneInfo("UTC")
    first, last = (f"{from_ms(ms).astimezone(zone):%Y-%m-%d %H:%M:%S}" for ms in spool.span)
    span = f"at {first}" if first == last else f"from {first} to {last}"
    gpus, hours = count(receipt.gpus, "GPU"), gpu_hours(receipt.stored_hours)
    yield f"{gpus} {span} {zone.key}: stored {hours}."
    yield from tally_lines(receipt.tally)
    if (ahead_ms := spool.span[1] - to_ms(hinted.now)) > 10 * MINUTE:
        yield f"Its last sample is {spell_duration(ahead_ms)} in the future. Is --tz right?"
    if receipt.replaced_days:
        yield f"Replaced what these hosts had on {count(receipt.replaced_days, 'day')}."
    if receipt.covered_hours:
        yield (
            f"Skipped {gpu_hours(receipt.covered_hours)} already covered by earlier data "
            "(--replace redoes those days)."
        )
    if receipt.has_lone_snapshots and not hinted.interval_ms:
        yield f"A lone snapshot was taken to stand for {spell_duration(MINUTE)} (see --interval)."
    if receipt.unknown_hours:
        yield (
            f"{gpu_hours(receipt.unknown_hours)} could not be judged: activity was missing, or "
            "power contradicted it. That time is unknown, not waste."
        )
    if receipt.lacks_limits:
        yield (
            "A GPU's model and power limit are unknown, so a hung job on it cannot be told "
            "from work. Import again with --replace and --gpu-model or --instance-type."
        )


def _next_step(spool: Spool, claimed: Claims, settings: Settings) -> str:
    first, last = (from_ms(ms).astimezone(settings.zone).date() for ms in spool.span)
    period = first if first == last else f"{first}..{last}"
    line = f"/gpu-waste {claimed.team or 'all'} {period}"
    return "Next: gpuwaste ask " + shlex.quote(line)
