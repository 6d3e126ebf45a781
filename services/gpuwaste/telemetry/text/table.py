"""Finds the rows of a table among titles, repeated headers, date lines and error messages."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import lru_cache

import polars as pl

from gpuwaste.errors import UserError, excerpt
from gpuwaste.telemetry.samples import Samples
from gpuwaste.telemetry.text.header import Header
from gpuwaste.telemetry.text.log import Log
from gpuwaste.telemetry.text.polls import Stamps
from gpuwaste.telemetry.text.rows import RowReader, cell

BLANKS = " "  # as a separator: any run of spaces and tabs
MAX_COLUMNS = 2_000
MAX_HEADERS = 50
A_NUMBER = r"""(^|[,;|\s"])[-+]?\d"""  # which no header's cell begins with
_CUT = "\x1f"


@dataclass(frozen=True)
class Dialect:
    separator: str
    header: Header  # the first, which rows above any header are taken to follow
    header_in: Callable[[str], Header | None]
    is_furniture: str = r"""^[\s,;|"=+:-]*$|^\s*#|^"?sep=."""
    tidy: pl.Expr | None = None  # rewrites `text`, where a cell has a separator in it


def read_table(log: Log, dialect: Dialect) -> Iterator[Samples]:
    """A log that was restarted with other columns has several headers. Each has its reader."""
    readers: dict[Header, RowReader] = {}
    stamps = Stamps(log)
    sections = _Sections(dialect)
    for lines in log.lines():
        if not dialect.header.time:
            lines = stamps.mark(lines)
        for header, rows in sections.split(lines):
            if header.lists_processes:
                log.tally.skip("it lists a process, not a GPU", rows.height, rows["line"][0])
                continue
            reader = readers.setdefault(header, RowReader(log, header, dialect.separator, stamps))
            if (cells := _cells(log, _uncut(log, rows), header, dialect, reader.columns)).height:
                yield from reader.samples(cells)


class _Sections:
    def __init__(self, dialect: Dialect) -> None:
        self._dialect = dialect
        self._header_in = lru_cache(maxsize=4096)(dialect.header_in)
        self._headers = [dialect.header]
        self._current = 0
        self._section = 0

    def split(self, lines: pl.DataFrame) -> Iterator[tuple[Header, pl.DataFrame]]:
        """The lines under each header, with a `section` that changes at headers and dates."""
        text = pl.col("text")
        wordy = lines.filter(~text.str.contains(A_NUMBER))
        spellings = wordy["text"].unique(maintain_order=True).head(1000)
        known = {line: self._number(h) for line in spellings if (h := self._header_in(line))}
        headers = wordy.filter(text.is_in(list(known)))
        header = pl.col("line").replace_strict(
            headers["line"], [known[line] for line in headers["text"]], default=None,
            return_dtype=pl.Int32,
        )  # fmt: skip
        if "stamp" not in lines.columns:
            lines = lines.with_columns(is_stamp=False, stamp=pl.lit(None, pl.Int64))
        lines = lines.with_columns(header=header if known else pl.lit(None, pl.Int32))
        starts = pl.col("header").is_not_null() | pl.col("is_stamp")
        lines = lines.with_columns(
            starts=starts,
            header=pl.col("header").forward_fill().fill_null(self._current),
            section=starts.cum_sum().cast(pl.Int64) + self._section,
        )
        self._current, self._section = lines["header"][-1], lines["section"][-1]
        rows = lines.filter(~pl.col("starts") & ~text.str.contains(self._dialect.is_furniture))
        for number in rows["header"].unique().sort():
            yield self._headers[number], rows.filter(pl.col("header") == number)

    def _number(self, header: Header) -> int:
        if header not in self._headers:
            if len(self._headers) == MAX_HEADERS:
                raise UserError(f"It has over {MAX_HEADERS} different headers. Split the file.")
            self._headers.append(header)
        return self._headers.index(header)


def _uncut(log: Log, rows: pl.DataFrame) -> pl.DataFrame:
    """A last line with no line end is whole unless it lacks the ending that the others have."""
    if rows.height < 2 or rows["line"][-1] != log.unfinished_line:
        return rows
    *others, last = rows["text"].tail(6).str.extract(r"\d\s*([%A-Za-z]*)\s*$").to_list()
    if len(set(others)) > 1 or not others[0] or last in (others[0], None):
        return rows
    log.tally.skip("it is cut off", 1, log.unfinished_line)
    return rows.head(-1)


def _cells(
    log: Log, rows: pl.DataFrame, header: Header, dialect: Dialect, wanted: list[int]
) -> pl.DataFrame:
    """The rows that have as many cells as the header, with the wanted cells as columns."""
    width = len(header.names)
    if width > MAX_COLUMNS:
        raise UserError(f"It has over {MAX_COLUMNS:,} columns. Check that it is a GPU log.")
    text, separator = _plain_separator(rows, dialect)
    rows = rows.with_columns(cut=text)
    cuts = pl.col("cut").str.count_matches(separator, literal=True)
    fits = rows.select(cuts == width - 1).to_series()
    if not fits.all():  # spreadsheets pad rows with empty cells
        padded = rf"^((?:[^\{separator}]*\{separator}){{{width - 1}}}[^\{separator}]*)"
        trimmed = pl.col("cut").str.extract(padded.replace(f"\\{_CUT}", _CUT) + r"[\s,;|\x1f]*$")
        rows = rows.with_columns(cut=pl.when(fits).then("cut").otherwise(trimmed))
        torn = rows.filter(pl.col("cut").is_null())
        _skip_torn(log, torn, width, is_all=torn.height == rows.height)
        rows = rows.drop_nulls("cut")
    if not rows.height:
        return rows
    # The spare last column keeps a row of one empty cell from being passed over.
    body = rows["cut"].str.join(f"{separator}\n").cast(pl.Binary).item() + separator.encode()
    schema = {cell(place): pl.String for place in range(width + 1)}
    cells = pl.scan_csv(body, has_header=False, schema=schema, separator=separator, quote_char=None)
    return rows.drop("cut").hstack(cells.select(map(cell, wanted)).collect())


def _plain_separator(rows: pl.DataFrame, dialect: Dialect) -> tuple[pl.Expr, str]:
    """The text with one byte between cells and no quotes, and that byte."""
    text = pl.col("text") if dialect.tidy is None else dialect.tidy
    separator = dialect.separator
    if separator == BLANKS:
        return text.str.strip_chars().str.replace_all(r"\s+", _CUT), _CUT
    if len(separator) > 1:
        return text.str.replace_all(separator, _CUT, literal=True), _CUT
    if not rows["text"].str.contains('"', literal=True).any():
        return text, separator
    field = rf' *(?:"((?:[^"]|"")*)" *|([^\{separator}]*))\{separator}'
    cut = (text + separator).str.replace_all(field, "${1}${2}" + _CUT).str.strip_suffix(_CUT)
    return cut.str.replace_all('""', '"', literal=True), _CUT


def _skip_torn(log: Log, torn: pl.DataFrame, width: int, is_all: bool) -> None:
    if is_all and not log.tally.rows and torn["text"].str.contains(A_NUMBER).any():
        named = "--columns names" if log.hints.columns else "the header has"
        raise UserError(
            f"No row has the {width} columns that {named}. Line {torn['line'][-1]} is "
            f"{excerpt(torn['text'][-1])}. Name each of its columns with --columns, and put "
            "quotes around numbers that hold the separator."
        )
    if torn.height:
        log.tally.skip("it is not a whole row", torn.height, torn["line"][0])
