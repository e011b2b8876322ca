"""Dates, with or without a time of day, as days since 1970."""

import numpy as np
import polars as pl

from widemargin.base.arrays import Array
from widemargin.data.cells import Reading, is_gap, tidy

# Each order's formats, under the shape that a cell must have. The shapes keep "%Y" off two-digit
# years, and version numbers such as 1.2.10 from passing for dates.
_ORDERS = {
    "year-first": {r"^\d{4}[-/.]\d\d?[-/.]\d\d?$": "%Y-%m-%d"},
    "day-first": {r"^\d\d?[-/.]\d\d?[-/.]\d{4}$": "%d-%m-%Y", r"^\d\d?/\d\d?/\d\d$": "%d-%m-%y"},
    "month-first": {r"^\d\d?[-/.]\d\d?[-/.]\d{4}$": "%m-%d-%Y", r"^\d\d?/\d\d?/\d\d$": "%m-%d-%y"},
    "month-name": {
        r"^\d\d?[- ][a-z]{3,9}[- ]\d{4}$": "%d-%B-%Y",
        r"^\d\d?-[a-z]{3}-\d\d$": "%d-%B-%y",
        r"^[a-z]{3,9} \d\d?,? \d{4}$": "%B-%d-%Y",
    },
}
_TIME = (
    r"[t ](?<hour>\d\d?):(?<minute>\d\d)(?::(?<second>\d\d(?:\.\d+)?))? ?(?<half>[ap]m)?"
    r" ?(?:z|utc|(?<zone_sign>[-+])(?<zone_hour>\d\d):?(?<zone_minute>\d\d)?)?$"
)
_ANY_DATE = r"\w[-/. ]\w+,?[-/. ]\d"


def read_dates(cells: pl.Series, order: str | None = None) -> tuple[Reading, str | None]:
    """Read cells in whichever order suits most of them, and name it; `order` settles a tie."""
    text = tidy(cells)
    values, ambiguous = np.full(len(text), np.nan), np.zeros(len(text), dtype=bool)
    if text.str.contains(_ANY_DATE).any():
        dates = text.str.replace(_TIME, "")
        readings = {name: _days(dates, formats) for name, formats in _ORDERS.items()}
        readable = {name: np.isfinite(days).sum() for name, days in readings.items()}
        best = [name for name in readings if readable[name] == max(readable.values())]
        if order not in best:
            order = best[0]
            ambiguous = np.abs(readings[best[0]] - readings[best[-1]]) > 0
        values = readings[order or best[0]] + _time_of_day(text)
    return Reading(values, np.isnan(values) & ~is_gap(text), ambiguous), order


def _days(dates: pl.Series, formats: dict[str, str]) -> Array:
    days = np.full(len(dates), np.nan)
    dashed = dates.str.replace_all("[-/., ]+", "-")
    for shape, date_format in formats.items():
        fits = dates.str.contains(shape)
        if fits.any():
            parsed = dashed.filter(fits).str.to_date(date_format, strict=False)
            days[fits.to_numpy()] = parsed.cast(pl.Int32).cast(pl.Float64).to_numpy()
    return days


def _time_of_day(text: pl.Series) -> Array:
    """In days, and in UTC where the cell names its zone."""
    parts = text.str.extract_groups(_TIME).struct.unnest()
    hour, minute, second, zone_hour, zone_minute = (
        parts[name].cast(pl.Float64, strict=False).fill_null(0).to_numpy()
        for name in ("hour", "minute", "second", "zone_hour", "zone_minute")
    )
    half, zone_sign = (parts[name].fill_null("").to_numpy() for name in ("half", "zone_sign"))
    hour = np.where(half == "", hour, hour % 12 + 12 * (half == "pm"))
    zone = np.where(zone_sign == "-", -1, 1) * (zone_hour + zone_minute / 60)
    return (hour + minute / 60 + second / 3600 - zone) / 24
