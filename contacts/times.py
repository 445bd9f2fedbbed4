"""Reading when a reminder is due: "22:05", "in 2 minutes", "next Friday 9am" or "明早八点".

Every entrance reads times here. A phrase with a word that is not understood is refused, because a
reminder at a guessed time is worse than a question.
"""

import re
import unicodedata
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta
from zoneinfo import ZoneInfo

from dateutil.relativedelta import relativedelta
from django.utils import timezone

from contacts.limits import DAY, local_to_utc
from memories.errors import InvalidInput
from memories.text.dates import parse_moment
from memories.text.periods import day_named

EXAMPLES = "22:05, 2026-03-14 9:30, in 2 days, next Friday 9am or 明早八点"
USUAL_HOUR = 9  # for a day that is named in words, with no time

_ONES = "one two three four five six seven eight nine".split()
_TEENS = "ten eleven twelve thirteen fourteen fifteen sixteen seventeen eighteen nineteen".split()
_NUMBERS = {word: n for n, word in enumerate(_ONES + _TEENS, 1)}
_NUMBERS |= {"twenty": 20, "thirty": 30, "forty": 40, "fifty": 50, "sixty": 60, "ninety": 90}
_NUMBER = re.compile(rf"\b({'|'.join(_NUMBERS)})(?:(?<=ty)[ -]({'|'.join(_ONES)}))?\b", re.ASCII)
_HAN_DIGITS = "零一二三四五六七八九"
_HAN_NUMBER = re.compile(f"[{_HAN_DIGITS}]?十[{_HAN_DIGITS}]?|零?[{_HAN_DIGITS}]")
_HAN_WEEKDAY = re.compile(r"((?:周|星期|礼拜)[一二三四五六日天])")
_WEEKDAYS = "monday tuesday wednesday thursday friday saturday sunday".split()
# Other ways to write a thing, and the way that the patterns below know.
_REWORDINGS = {
    r"(?<![a-z])([ap])\.m\.?": r"\1m",
    r"\b(?:tmrw?|tomorow|tommorow)\b": "tomorrow",
    r"\b(?:this )?coming\b": "this",
    r"\b(?:a )?couple(?: of)?\b": "2",
    r"\b(?:a )?fortnight\b": "2 weeks",
    r"\b(?:half an?|a half)[ -]hour\b": "30 minutes",
    r"\b(?:a )?quarter of an hour\b": "15 minutes",
    r"\ban? (?=second|minute|hour|day|week|month|year)": "1 ",
    r"(\d+) and a half": r"\1.5",
    r"(\d+) ?([a-z]+) and a half": r"\1.5 \2",
    r"(\d+)个半": r"\1.5",
    r"半个?(?=小时|钟头|分钟)": "0.5",
    r"\bhalf past\b": "30 past",
    r"\b(?:a )?quarter (?=past|to)": "15 ",
    r"(?<=点)半": "30",
    r"1刻": "15分",
    r"3刻": "45分",
    r"(?:^|(?<=at ))(\d\d?) ([1-5]\d)\b": r"\1.\2",  # "seven thirty"
    r"(?<=\d)t(?=\d)": " ",
    r"(?:this |the )?weekend": "saturday",
    "周末": "周六",
    r"(?<![\d:])(?:12(?::00)? ?)?\b(?:noon|midday)\b": "12pm",
    r"(?<![\d:])(?:12(?::00)? ?)?\bmidnight\b": "24:00",
    r"\btonight\b": "today night",
    r"\bthis (?=morning|afternoon|evening)": "today ",
    r"([今明后])(?:儿|日)": r"\1天",
    r"([今明]|(?<![天周月期拜以之])后)(?=[早晚晨夜])": r"\1天",
    **{rf"\b{day[:3]}(?:s|r|rs)?\b\.?": day for day in _WEEKDAYS},
}

_UNITS = {
    "seconds": "seconds?|secs?|s|秒钟?",
    "months": "months?|月",
    "minutes": "minutes?|mins?|m|分钟?",
    "hours": "hours?|hrs?|h|小时|钟头",
    "days": "days?|d|天",
    "weeks": "weeks?|w|周|星期|礼拜",
    "years": "years?|年",
}
_AMOUNT = re.compile(
    r"(\d{1,6}(?:\.\d+)?) ?个?(?:"
    + "|".join(f"(?P<{unit}>{words})" for unit, words in _UNITS.items())
    + ")(?![a-z])"
)
_AROUND_A_DELAY = re.compile(
    r"(?:in|after|\+|再?过)[ ,]*(?:[以之]?后)?|(?:from now|from today|later|[以之]?后)的?"
)

# Each part of the day: its usual hour, and the first of the twelve hours that it can mean.
_PARTS_OF_DAY = {
    "凌晨": (5, 0),
    "半夜|午夜|深夜": (24, 18),
    "上午": (USUAL_HOUR, 1),
    "morning|早上|早晨|清晨|早|晨": (USUAL_HOUR, 0),
    "中午|正午": (12, 10),
    "afternoon|下午|午后": (15, 12),
    "傍晚": (18, 12),
    "evening": (20, 15),
    "night|晚上|夜里|晚|夜": (20, 17),
}
_HALF = r" ?(?P<half>[ap]m)\b"
_CLOCKS = [
    re.compile(pattern)
    for pattern in (
        rf"\b(?P<minute>\d\d?) (?:minutes )?(?:past|(?P<to>to)) (?P<hour>\d\d?)(?:{_HALF})?",
        rf"(?<![\d:])(?P<hour>\d\d?)(?P<colon>:)(?P<minute>\d\d)(?::(?P<second>\d\d))?(?:{_HALF})?",
        rf"(?<![\d:])(?P<hour>\d\d?)(?:\.?(?P<minute>\d\d))?{_HALF}",
        r"(?<!\d)(?P<hour>\d\d?) ?[点时][钟整]? ?(?:(?P<minute>\d\d?)分?)?",
        r"\b(?P<hour>\d\d?) ?o['’]? ?clock",
        r"(?:\bat|^|(?<=day)|(?<=tomorrow)) ?(?P<hour>\d\d?)(?:\.(?P<minute>\d\d))?"
        r"(?= *$| +(?:on|today|tomorrow|next|this|in the|[a-z]+day)\b)",
    )
]
_FILLERS = re.compile(r"\b(?:in the|at|on|by|around|about|the)\b|[,，的在]|左右", re.ASCII)
_MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\\.?"
_WEEKDAY = f"(?:{'|'.join(_WEEKDAYS)})"
_DAY_OF_MONTH = r"\d\d?(?:st|nd|rd|th)?"
# The whole phrases that `day_named` is trusted with. It would skip the words that it does not know.
_DAY_PHRASE = re.compile(
    "|".join(
        [
            r"today|yesterday|(?:day after )?tomorrow|next (?:week|month|year)",
            rf"(?:this |next )?{_WEEKDAY}",
            rf"{_WEEKDAY} (?:of )?(?:this|next) week|(?:this|next) week {_WEEKDAY}",
            rf"(?:{_WEEKDAY} )?(?:{_MONTH} {_DAY_OF_MONTH}|{_DAY_OF_MONTH} (?:of )?{_MONTH})"
            r"(?: \d{4}| next year)?",
            rf"{_DAY_OF_MONTH} (?:of )?(?:this|next) month",
            r"\d{4}[-/.]\d\d?[-/.]\d\d?",
            r"(?:[今明后昨]|大后)天|(?:下+个?|这个?|本)?(?:周|星期|礼拜)[一二三四五六日天]",
            r"下+个?(?:周|星期|礼拜|月)|(?:下+|这|本)个?月\d\d?[日号]",
            r"(?:\d{4}年|[今明后]年)?\d\d?月\d\d?[日号]",
        ]
    )
)
_LONE_DAY_OF_MONTH = re.compile(r"(\d\d?)(?:st|nd|rd|th|[日号])")
_LONE_WEEKDAY = re.compile(rf"{_WEEKDAY}|{_HAN_WEEKDAY.pattern}")
_TODAY = ("today", "今天")


def parse_time(text: str, now: datetime, zone: ZoneInfo) -> datetime:
    """Return the moment that the text names. A time without an offset is in `zone`."""
    with timezone.override(zone):
        with suppress(InvalidInput):
            return parse_moment(text)
        words = _normalise(text)
        try:
            moment = _read_words(words, now.astimezone(zone), zone)
        except (ValueError, OverflowError):
            raise InvalidInput(
                f"{text[:40]!r} is not a date or time that Palace can read. Try {EXAMPLES}."
            ) from None
    # A date with its year may well be past, such as the birth date that starts a series.
    if moment < now - timedelta(minutes=1) and not re.search(r"\d{4}", words):
        local = moment.astimezone(zone)
        raise InvalidInput(f"{text[:40]!r} is {local:%Y-%m-%d %H:%M}, which has passed.")
    return moment


def _normalise(text: str) -> str:
    """Return the text in lower case, with numbers in digits and one wording for each thing."""
    words = " ".join(unicodedata.normalize("NFKC", text).lower().split()).rstrip(".。!")
    words = words.translate(str.maketrans("两兩點鐘時後週個號禮", "二二点钟时后周个号礼"))
    words = _NUMBER.sub(lambda found: str(_NUMBERS[found[1]] + _NUMBERS.get(found[2], 0)), words)
    pieces = _HAN_WEEKDAY.split(words)  # the numeral in 周五 is a name
    pieces[::2] = [_HAN_NUMBER.sub(_han_to_digits, piece) for piece in pieces[::2]]
    words = "".join(pieces)
    for pattern, wording in _REWORDINGS.items():
        words = re.sub(pattern, wording, words)
    return words


def _han_to_digits(found: re.Match[str]) -> str:
    tens, ten, ones = found[0].rpartition("十")
    units = _HAN_DIGITS.index(ones[-1]) if ones else 0
    return str(units + (10 * _HAN_DIGITS.index(tens or "一") if ten else 0))


def _read_words(words: str, now: datetime, zone: ZoneInfo) -> datetime:
    """Raise ValueError unless every word is understood."""
    if words in ("now", "right now", "现在", "马上", "立刻"):
        return now.astimezone(UTC)
    if delayed := _after_delay(words, now):
        return delayed

    part, rest = _take_part_of_day(words)
    clock = next(filter(None, (pattern.search(rest) for pattern in _CLOCKS)), None)
    if clock:
        rest = f"{rest[: clock.start()]} {rest[clock.end() :]}"
    rest = " ".join(_FILLERS.sub(" ", rest).split())
    if not (rest or clock or part):
        raise ValueError(words)

    times = _times_of_day(clock, part, rest)
    days = _days(rest if rest.isascii() else rest.replace(" ", ""), now)
    if part and rest in _TODAY:
        days.append(days[0] - DAY)  # just after midnight, "tonight at 1" is still the same night
    moments = [
        local_to_utc((start := datetime.combine(day, time.min) + each).date(), start.time(), zone)
        for day in days
        for each in times
    ]
    return min((each for each in moments if each > now), default=max(moments))


def _after_delay(words: str, now: datetime) -> datetime | None:
    """Read a delay. Days keep the time on the clock, also when daylight saving begins or ends."""
    amounts = {str(found.lastgroup): float(found[1]) for found in _AMOUNT.finditer(words)}
    around = re.sub(r"\band\b|\btime$|'", "", _AMOUNT.sub("", words)).strip(" ,")
    if not amounts or not (_AROUND_A_DELAY.fullmatch(around) or (words.isascii() and not around)):
        return None
    elapsed = timedelta(**{unit: amounts.pop(unit, 0) for unit in ("hours", "minutes", "seconds")})
    return (now + relativedelta(**amounts)).astimezone(UTC) + elapsed  # type: ignore[arg-type]


def _take_part_of_day(words: str) -> tuple[tuple[int, int] | None, str]:
    for names, hours in _PARTS_OF_DAY.items():
        if found := re.search(rf"(?:in the |at )?(?:{names})", words):
            return (
                hours,
                f"{words[: found.start()].rstrip()} {words[found.end() :].lstrip()}".strip(),
            )
    return None, words


def _times_of_day(
    clock: re.Match[str] | None, part: tuple[int, int] | None, day: str
) -> list[timedelta]:
    """Return the times that may be meant, counted from the midnight at which the day begins."""
    if not clock:
        return [timedelta(hours=part[0] if part else USUAL_HOUR)]
    given = clock.groupdict()
    hour, minute, second = (int(given.get(name) or 0) for name in ("hour", "minute", "second"))
    if hour > (12 if given.get("half") else 24) or max(minute, second) > 59:
        raise ValueError(clock[0])
    if given.get("half"):
        hours = [hour % 12 + 12 * (given["half"] == "pm")]
        if part and hours[0] < part[1] - 12:  # "tonight at 1am" is after midnight
            hours[0] += 24
    elif part and hour <= 12:
        hours = [part[1] + (hour - part[1]) % 12]
    elif given["hour"][0] == "0" or hour > 12:
        hours = [hour]
    elif given.get("colon") and (hour > 5 or re.search(r"\d{4}", day)):
        hours = [hour]  # the 24-hour clock, except that "at 3:30" is read like "at 3"
    elif day and day not in _TODAY:
        hours = [hour + 12 * (hour <= 6)]  # nobody means the night by "tomorrow at 3"
    else:
        hours = [hour, hour + 12]
    minute *= -1 if given.get("to") else 1
    return [timedelta(hours=each, minutes=minute, seconds=second) for each in hours]


def _days(words: str, now: datetime) -> list[date]:
    """Return the days that may be meant, of which the first that is still to come is taken."""
    today = now.date()
    if not words:
        return [today - DAY, today, today + DAY]  # yesterday's night may not be over
    if delayed := _after_delay(words, now):
        return [delayed.astimezone(now.tzinfo).date()]
    if found := _LONE_DAY_OF_MONTH.fullmatch(words):
        days = (today + DAY * ahead for ahead in range(63))
        return [day for day in days if day.day == int(found[1])]
    if not (_DAY_PHRASE.fullmatch(words) and (start := day_named(words, now, is_ahead=True))):
        raise ValueError(words)
    day = start.astimezone(now.tzinfo).date()
    if (named := re.search(_WEEKDAY, words)) and named[0] != _WEEKDAYS[day.weekday()]:
        raise ValueError(words)  # the weekday and the date disagree
    return [day, day + 7 * DAY] if _LONE_WEEKDAY.fullmatch(words) else [day]
