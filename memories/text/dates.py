"""Parsing dates in options, names and notes. One with no offset is in the owner's time zone."""

import re
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime

from dateutil.relativedelta import relativedelta
from django.utils import timezone

from memories.errors import InvalidInput
from memories.text.date_phrases import MONTH_NUMBERS, MONTHS

_YEARS = range(2, 9999)  # outside these years, a change of time zone overflows
_PARTIAL = re.compile(r"(\d{4})(?:[-/.年](?:(\d\d?)(?:[-/.月](?:(\d\d?)[日号]?)?)?)?)?")
# In a URL, the plus of an offset arrives as a space unless it was escaped.
_LOST_PLUS = re.compile(r"(?<=\d\d:\d\d) (?=\d\d:?\d\d$)")
_COMPACT = re.compile(r"(?<![0-9a-zA-Z])(20\d\d)(\d\d)(\d\d)(?![0-9a-z])")
_YEAR_FIRST = re.compile(
    r"(?<!\d)(?P<year>(?:19|20)\d\d)[-/._年](?P<month>\d\d?)[-/._月](?P<day>\d\d?)(?!\d)日?"
    r"(?:[T, ]+(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d)(?:\.\d+)?)?"
    r" ?(?P<half>[AaPp][Mm])?(?P<offset>Z|[+-]\d\d:?\d\d)?)?"
)
_MONTH = "|".join(f"{name[:3]}(?:{name[3:]})?" for name in MONTHS.split()) + "|sept"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
_YEAR = r"(?P<year>(?:19|20)\d\d)(?!\d)"
_WITH_MONTH_NAME = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        rf"(?<![a-z])(?P<month>{_MONTH})\.?[ _-]{_DAY},?[ _-]{_YEAR}",
        rf"(?<!\w){_DAY}\.?[ _-](?P<month>{_MONTH})\.?,?[ _-]{_YEAR}",
        rf"(?<!\d){_YEAR}[ _-](?P<month>{_MONTH})[ _-]{_DAY}(?!\d)",
    )
]
_YEAR_LAST = re.compile(rf"(\d\d?)([-/.])(\d\d?)\2{_YEAR}")
_TIMESTAMP = re.compile(r"(1\d{9})(?:\d{3})?")  # seconds or milliseconds since 1970
_COMPACT_TIME = re.compile(r"((?:19|20)\d\d)(\d\d)(\d\d)T?(\d\d)(\d\d)(?:\d\d)?")
# Such as 2024/05/14, 2024/05-May/14 Tuesday, 2024-05/14, 2024/05-14 or 2024年/5月/14日.
_SPREAD_DATE = re.compile(
    rf"{_YEAR}年?(?:[-/._]|(?<=年))(?:(?P=year)[-._年])?"
    rf"(?:(?P<number>\d\d?)月?(?:[ ._-]*(?:{_MONTH}|.{{1,2}}月))?|(?P<month>{_MONTH}))"
    rf"(?:[-/._]|(?<=月))(?:(?P=number)[-._月])?{_DAY}(?:日[^/]*|[ ._-][^/]*)?",
    re.IGNORECASE,
)
# The date in such a folder's name is that of the copy.
_COPY = re.compile(
    r"backup|export|archive|snapshot|takeout|copy|备份|備份|导出|匯出", re.IGNORECASE
)


def parse_moment(text: str) -> datetime:
    """Parse an ISO 8601 time, or return the start of a year (2026), month (2026-03) or day."""
    try:
        if partial := _PARTIAL.fullmatch(text.strip()):
            moment = datetime(int(partial[1]), int(partial[2] or 1), int(partial[3] or 1))
        else:
            moment = datetime.fromisoformat(_LOST_PLUS.sub("+", text.strip()))
        if moment.year not in _YEARS:
            raise ValueError(moment.year)
        return _in_utc(moment)
    except (ValueError, OverflowError):
        raise InvalidInput(
            f"{text[:40]!r} is not a date. Use 2026, 2026-03, 2026-03-14 or 2026-03-14T09:30:00Z."
        ) from None


def parse_period(text: str) -> tuple[datetime, datetime]:
    """Return the start of a year, month or day, and the start of the next one."""
    start = parse_moment(text)
    if not (partial := _PARTIAL.fullmatch(text.strip())):
        raise InvalidInput(
            f"{text[:40]!r} is not a year, month or day. Use 2026, 2026-03 or 2026-03-14."
        )
    step = relativedelta(days=1) if partial[3] else relativedelta(months=1 if partial[2] else 12)
    return start, _in_utc(timezone.make_naive(start) + step)


def first_date_in(text: str) -> datetime | None:
    """Find the first date that begins with its year. A date such as 01/02/2026 is ambiguous."""
    match = _YEAR_FIRST.search(text)
    if not match:
        return None
    hour = int(match["hour"] or 12)  # noon keeps a bare date on its day in nearly every zone
    if match["half"]:
        hour = hour % 12 + 12 * (match["half"].lower() == "pm")
    try:
        return parse_moment(
            f"{match['year']}-{match['month']:0>2}-{match['day']:0>2}"
            f"T{hour:02}:{match['minute'] or '00'}:{match['second'] or '00'}{match['offset'] or ''}"
        )
    except InvalidInput:
        return None


def date_in_name(name: str) -> datetime | None:
    """Find a date in a file's name, where it may also be written as 20260314."""
    return first_date_in(name) or first_date_in(_COMPACT.sub(r"\1-\2-\3", name))


def date_in_path(parts: Sequence[str]) -> datetime | None:
    """Find a date in the last part of a path, or one that ends there, as in 2024/05/14."""
    if date := date_in_name(parts[-1]) or _date_with_month_name(parts[-1]):
        return date
    for count in (2, 3):
        if match := _SPREAD_DATE.fullmatch("/".join(parts[-count:])):
            return _noon(match["year"], match["number"] or match["month"], match["day"])
    return None


def date_of_folder(parts: Sequence[str]) -> datetime | None:
    """Return the day that a folder is named for, unless it is a backup or the like."""
    return None if not parts or _COPY.search("/".join(parts[-2:])) else date_in_path(parts)


def first_stated_date(values: Iterable[str]) -> datetime | None:
    """Return the first of a note's values that is clearly a date, however it is written."""
    dates = (_stated_date(value[:100].strip("\"'[] ")) for value in values)
    return next(filter(None, dates), None)


def _stated_date(text: str) -> datetime | None:
    if stamp := _TIMESTAMP.fullmatch(text):
        return datetime.fromtimestamp(int(stamp[1]), UTC)
    if compact := _COMPACT_TIME.fullmatch(text):
        return first_date_in(compact.expand(r"\1-\2-\3T\4:\5"))
    if match := _YEAR_LAST.match(text):
        first, separator, second, year = match.groups()
        if separator == "." or int(first) > 12 or int(first) == int(second):
            return _noon(year, second, first)
        return _noon(year, first, second) if int(second) > 12 else None
    return date_in_name(text) or _date_with_month_name(text)


def _date_with_month_name(text: str) -> datetime | None:
    match = next(filter(None, (pattern.search(text) for pattern in _WITH_MONTH_NAME)), None)
    return _noon(match["year"], match["month"], match["day"]) if match else None


def _noon(year: str, month: str, day: str) -> datetime | None:
    return first_date_in(f"{year}-{MONTH_NUMBERS.get(month[:3].lower(), month)}-{day}")


def _in_utc(moment: datetime) -> datetime:
    return (moment if moment.tzinfo else timezone.make_aware(moment)).astimezone(UTC)
