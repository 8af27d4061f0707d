"""Sort the files of an import by kind, and bring those of buses to a row for each trip."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from stovsp.errors import InputError
from stovsp.sources.files.reader import Form
from stovsp.sources.files.table import Reading, Table
from stovsp.sources.files.tally import Tally
from stovsp.sources.history import tides, visits
from stovsp.sources.history.lending import ALONE, BY_BLOCK
from stovsp.sources.history.planned import Planned
from stovsp.sources.history.realtime import realtime_tables
from stovsp.sources.history.snapshots import message_type
from stovsp.sources.history.sources import Records, Source, sorted_out

log = logging.getLogger(__name__)

_NAMED = 20  # damaged files in the log


def history_tables(
    given: Sequence[Records],
    forms: Sequence[Form],
    reading: Reading,
    planned: Planned | None,
    context: Sequence[str],
    tally: Tally,
) -> Iterator[tuple[Table, Form]]:
    """Each table with its form, which is one of `forms`. The first of those is for bus trips."""
    sources, archives = sorted_out(given, with_feed=planned is not None)
    kinds = [_kind(source, reading) for source in sources]
    joined = planned is not None or visits.FORM in kinds
    if archives or joined:
        tally.unit = "trips"
    performed = []
    parts = []
    columns = set[str]()
    for source, kind in zip(sources, kinds, strict=True):
        if not (joined and kind):
            table, form = source.read(forms, reading)
            yield (_at_terminals(table, planned) if form is forms[0] else table), form
            continue
        form = kind
        table, _ = source.read([replace(form, optional=(*form.optional, *context))], reading)
        columns |= set(table.cells)
        if form is visits.FORM:
            parts.append(visits.visit_rows(table, reading, context, tally))
        else:
            performed.append(table)
    if (columns or archives) and (lacking := [name for name in context if name not in columns]):
        raise InputError(f"--keep {lacking[0]}: these records have no such column")
    for table in tides.tides_tables(performed, parts, planned, reading, context, tally):
        yield _at_terminals(table, planned), forms[0]
    if archives:
        message_type()
        if planned is None:
            raise InputError(
                f"{archives[0]}: is taken for an archive of GTFS-Realtime snapshots, which "
                "needs its GTFS feed. Give that with --feed"
            )
        for table in realtime_tables(archives, planned, tally):
            yield _at_terminals(table, planned), forms[0]
    _warn(tally)


def _kind(source: Source, reading: Reading) -> Form | None:
    """Which TIDES table its header shows it to be, if any."""
    kinds = (visits.FORM, tides.FORM)
    headers = [replace(form, most_rows=0) for form in kinds]
    with suppress(InputError):
        if not source.once:
            return kinds[headers.index(source.read(headers, reading)[1])]
    return None


def _at_terminals(table: Table, planned: Planned | None) -> Table:
    if planned is None:
        return table
    ends = {column: planned.at_terminals(table[column]) for column in ("origin", "destination")}
    return replace(table, cells=table.cells | ends)


def _warn(tally: Tally) -> None:
    for line in tally.damaged[:_NAMED]:
        log.warning("skipped %s", line)
    if len(tally.damaged) > _NAMED:
        log.warning("and %d more damaged files, which --json names", len(tally.damaged) - _NAMED)
    if tally.notes[BY_BLOCK]:
        log.warning(
            "%d trip(s) have no vehicle id, so their blocks stand in for vehicles. Delay that "
            "passes from one block to the next is not seen",
            tally.notes[BY_BLOCK],
        )
    if tally.notes[ALONE]:
        log.warning(
            "%d trip(s) have no vehicle id and no block, so each counts as a vehicle. Their "
            "knock-on is not seen, and is taken for their own delay",
            tally.notes[ALONE],
        )
