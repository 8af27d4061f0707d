"""On-time records of the US Bureau of Transportation Statistics, in both its spellings."""

import logging
from collections.abc import Sequence

import numpy as np
import pandas as pd

from stovsp.errors import InputError
from stovsp.sources.files.reader import Form
from stovsp.sources.files.table import Reading, Table
from stovsp.sources.files.tally import RowFilter, Tally
from stovsp.sources.files.times import DAY, nearest_wrap, read_dates, read_times, service_dates
from stovsp.sources.files.unread import Slips
from stovsp.sources.history.records import (
    LONGEST_DELAY,
    flagged,
    local_offsets,
    records,
    vehicle_ids,
)

log = logging.getLogger(__name__)

FORM = Form(
    ("FlightDate", "Origin", "Dest", "CRSDepTime", "CRSArrTime"),
    (
        "Reporting_Airline", "Tail_Number", "Flight_Number_Reporting_Airline", "DepTime",
        "DepDelay", "ArrTime", "ArrDelay", "Cancelled", "Diverted", "CRSElapsedTime",
        "DivReachedDest", "DivArrDelay",
    ),
    {
        "FL_DATE": "FlightDate",
        "OP_UNIQUE_CARRIER": "Reporting_Airline",
        "OP_CARRIER": "Reporting_Airline",
        "Operating_Airline": "Reporting_Airline",
        "TAIL_NUM": "Tail_Number",
        "OP_CARRIER_FL_NUM": "Flight_Number_Reporting_Airline",
        "Flight_Number_Operating_Airline": "Flight_Number_Reporting_Airline",
        # The airline that sold the flight stands in where the file does not say who flew it.
        "MKT_UNIQUE_CARRIER": "Reporting_Airline",
        "MKT_CARRIER": "Reporting_Airline",
        "Marketing_Airline_Network": "Reporting_Airline",
        "MKT_CARRIER_FL_NUM": "Flight_Number_Reporting_Airline",
        "Flight_Number_Marketing_Airline": "Flight_Number_Reporting_Airline",
    },
    slips_only=Slips.SPELLING,
)  # fmt: skip


def flight_records(
    table: Table, reading: Reading, carriers: Sequence[str], context: Sequence[str], tally: Tally
) -> pd.DataFrame:
    if carriers:
        wanted = np.isin(table["Reporting_Airline"], [code.upper() for code in carriers])
        tally.count(table, ~wanted, "Reporting_Airline", "of other carriers")
        table = table.where(wanted)
    rows = RowFilter(table, tally)
    date = _dates(table, reading)
    clocks = ("CRSDepTime", "CRSArrTime", "DepTime", "ArrTime")
    start, end, left, arrived = (
        np.where((m.minutes >= 0) & (m.minutes <= DAY), m.minutes, np.nan)
        for m in read_times(table, clocks, "hhmm", "mdy")
    )
    rows.skip(flagged(table, "Cancelled"), "Cancelled", "cancelled")
    rows.skip(np.isnan(date), "FlightDate", "unusable: no date")
    for column, minutes in (("CRSDepTime", start), ("CRSArrTime", end)):
        rows.skip(np.isnan(minutes), column, "unusable: no scheduled time")

    # The records give no arrival date: a flight lands within a day of leaving.
    start_offset = local_offsets(rows, "Origin", date, start)
    end_offset = local_offsets(rows, "Dest", date, end)
    end = end - DAY * np.floor((end - end_offset - start + start_offset) / DAY)
    end_offset = local_offsets(rows, "Dest", date, end)
    length = end - end_offset - start + start_offset
    stated = table.floats("CRSElapsedTime")
    absurd = (length < 0) | (length > 20 * 60) | (np.abs(length - stated) > 90)
    rows.skip(absurd, "CRSArrTime", "unusable: scheduled times do not fit the flight")

    departure_delay = _stated_or(table, "DepDelay", (left - start + 180) % DAY - 180)
    about = np.nan_to_num(departure_delay)
    arrival_delay = _stated_or(table, "ArrDelay", about + nearest_wrap(arrived - end - about))
    # A diverted flight's ArrTime may be its landing elsewhere.
    diverted, reached = flagged(table, "Diverted"), flagged(table, "DivReachedDest")
    arrival_delay[diverted & ~reached] = np.nan
    arrival_delay[diverted] = _stated_or(table, "DivArrDelay", arrival_delay)[diverted]
    unread = np.isnan(arrival_delay) & ~diverted & ~table.blank("ArrDelay")
    rows.doubt(unread, "ArrDelay", "not a number")
    absurd = np.abs(arrival_delay) > LONGEST_DELAY
    rows.doubt(absurd, "ArrDelay", "days away from the timetable")
    arrival_delay[absurd] = np.nan
    carrier = table["Reporting_Airline"]
    origin, destination = table["Origin"], table["Dest"]
    number = table.convert(
        "Flight_Number_Reporting_Airline", lambda t: t.removesuffix(".0"), object
    )
    return records(
        rows.kept,
        date=date,
        task_id=carrier + number + "-" + origin + "-" + destination,
        start=start,
        end=end,
        start_offset=start_offset,
        end_offset=end_offset,
        origin=origin,
        destination=destination,
        _carrier=carrier,
        vehicle_type=np.full(len(table), "", dtype=object),
        current_vehicle=vehicle_ids(table, "Tail_Number"),
        diverted=diverted & ~reached,
        departure_delay=departure_delay,
        arrival_delay=arrival_delay,
        **{name: table[name] for name in context},
    )


def _stated_or(table: Table, column: str, derived: np.ndarray) -> np.ndarray:
    stated = table.floats(column)
    return np.where(np.isnan(stated), derived, stated)


def _dates(table: Table, reading: Reading) -> np.ndarray:
    try:
        return service_dates(table, "FlightDate", reading.date_order)
    except InputError:
        # The Bureau puts the month first, but a spreadsheet may have saved the file since.
        dmy, mdy = (read_dates(table, "FlightDate", order) for order in ("dmy", "mdy"))
        if np.nanmax(dmy) - np.nanmin(dmy) < np.nanmax(mdy) - np.nanmin(mdy):
            raise
        log.warning("%s: dates are read month first, as the Bureau writes them", table.name)
        return mdy
