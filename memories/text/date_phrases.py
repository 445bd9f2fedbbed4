"""The ways of writing a date in English and Chinese, as patterns. `periods` does the arithmetic.

The patterns read text that has been through `plain`. Their named groups are the parts of a date.
"""

import re
import string
from collections.abc import Iterator

MONTHS = "january february march april may june july august september october november december"
MONTH_NUMBERS = {name[:3]: number for number, name in enumerate(MONTHS.split(), 1)}
_WEEKDAYS = "monday tuesday wednesday thursday friday saturday sunday".split()
WEEKDAY_NUMBERS = {
    name: number
    for names in (_WEEKDAYS, "一二三四五六日", "一二三四五六天")
    for number, name in enumerate(names)
}
_NUMERALS = "one two three four five six seven eight nine ten eleven twelve".split()
_ORDINALS = "first second third fourth".split()
_NUMBERS = {
    **{word: number for words in (_NUMERALS, _ORDINALS) for number, word in enumerate(words, 1)},
    **{"a": 1, "couple": 2, "few": 3, "several": 3, "other": 3, "几": 3, "些": 3},
    **{"上": 1, "下": 2},  # of the halves of a year
    **{"last": 4, "final": 4},  # of its quarters
}
_HAN_DIGITS = "一二三四五六七八九"
UNITS = {
    **dict.fromkeys("day night morning afternoon evening 天 日 晚 夜 早 晨".split(), "day"),
    **dict.fromkeys(["week", "周", "星期", "礼拜"], "week"),
    **dict.fromkeys(["weekend", "周末"], "weekend"),
    **dict.fromkeys(["month", "月"], "month"),
    **dict.fromkeys(["quarter", "季度"], "quarter"),
    **dict.fromkeys(["half a year", "半年"], "half"),
    **dict.fromkeys(["year", "年"], "year"),
}
# How many units a word leads away from today. Each 上 or 下 counts as one more.
_STEPS = {
    "大前": -3,
    **dict.fromkeys(["before last", "before yesterday", "前"], -2),
    **dict.fromkeys(["last", "this past", "yester", "昨", "去"], -1),
    **dict.fromkeys(["this", "to", "over the", "今", "这", "本"], 0),
    **dict.fromkeys(["next", "tomorrow", "明"], 1),
    **dict.fromkeys(["day after tomorrow", "after next", "后"], 2),
    "大后": 3,
}
_PLAIN = str.maketrans(
    string.ascii_uppercase
    + "０１２３４５６７８９\xa0\u202f’–—－～〜"
    + "週個號禮過後這來兩內間從現當與幾",
    string.ascii_lowercase + "0123456789  '---~~" + "周个号礼过后这来两内间从现当与几",
)

_YEAR = r"(?P<year>(?:19|20)\d\d)"
_MONTH = rf"(?P<month>{'|'.join(MONTHS.split())}|sept|{'|'.join(MONTH_NUMBERS)})\b\.?"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?\b"
_DATES = (rf"{_DAY} (?:of )?{_MONTH}", rf"{_MONTH} {_DAY}")
_WEEKDAY = rf"(?P<weekday>{'|'.join(_WEEKDAYS)})\b"
_COUNT = rf"(?P<count>\d{{1,3}}|a|{'|'.join(_NUMERALS)})"
_ROUGH_COUNT = r"(?P<roughly>couple|few|several)(?: of)?"
_UNIT = r"(?P<unit>day|night|weekend|week|month|quarter|year)s?"
_STEP = r"(?P<step>last|this|next)"
_STEP_BACK = r"(?P<step>last|this past|this)"
_LEAD = r"\b(?:in|of|during|since|before|after)"
# English may touch Chinese without a space, where `\b` sees no boundary.
_Q = r"(?<![a-z])q(?P<quarter>[1-4])(?![a-z\d])"
_H = r"(?<![a-z])h(?P<half>[12])(?![a-z\d])"
_QUARTER = rf"\b(?P<quarter>{'|'.join(_ORDINALS)}|[1-4](?=st|nd|rd|th))(?:st|nd|rd|th)? quarter"
_PARTS_OF_A_YEAR = (
    _Q,
    _H,
    _QUARTER,
    r"\b(?P<quarter>last|final) quarter(?= of)",
    r"\b(?P<half>first|second|1(?=st)|2(?=nd))(?:st|nd)? half",
)

_HAN_NUMBER = rf"\d{{1,3}}|[{_HAN_DIGITS}两十]{{1,3}}"
_HAN_YEAR = (
    rf"(?:(?P<year>(?:19|20)\d\d|(?:一九|二[〇零])[〇零{_HAN_DIGITS}]{{2}}) ?年 ?"
    r"|(?P<step>大前|[今去前])年)"
)
_HAN_DAY = rf"(?P<day>{_HAN_NUMBER}) ?[日号]"
_HAN_DATE = rf"(?P<month>{_HAN_NUMBER}) ?月份?(?: ?{_HAN_DAY})?"
# Taiwan writes 第三季, which without a year is more often the season of a series.
_HAN_QUARTER = r"第?(?P<quarter>[1-4一二三四])(?:个(?<=第..))?季(?:度|(?<=年第.季))"
_HAN_WEEK = "周|星期|礼拜"
# 上周一起 is "together last week", and 上周天气 is "last week's weather".
_HAN_WEEKDAY = "(?!一[起直共般些定样]|天气)(?P<weekday>[一二三四五六日天])"
_HAN_UNIT = rf"个?(?P<unit>天|周末|{_HAN_WEEK}|月|季度|年)"
_HAN_AMOUNT = rf"(?P<count>{_HAN_NUMBER}){_HAN_UNIT}"
# 本 is no step in words such as 版本 (version) and 日本 (Japan), nor 上 in 晚上 (evening).
_HAN_STEP_BACK = r"(?<![版成基根日晚早])(?P<step>上{1,9}|[这本])(?:一?个|一(?=[周季]))?"
_HAN_STEP_AHEAD = r"(?P<step>下{1,9})个?"


def _compile(*patterns: str) -> list[re.Pattern[str]]:
    return [re.compile(pattern) for pattern in patterns]


def _in_either_order(span: str, *parts: str) -> Iterator[str]:
    """Yield patterns for both "Monday of last week" and "last week on Monday"."""
    for part in parts:
        yield rf"\b{part},? (?:of )?{span}\b"
        yield rf"\b{span},? (?:(?:in|on|by) )?(?:the )?{part}"


# In each list, the first pattern that matches wins, so the more exact ones come first.
CALENDAR = _compile(
    rf"(?<![a-z\d_/.-]){_YEAR}[-/](?P<month>\d\d?)(?:[-/](?P<day>\d\d?))?(?![\d/-])",
    *(rf"\b{each},? (?:of )?{_STEP_BACK} year\b" for each in (*_DATES, _MONTH)),
    *(rf"\b{each}(?:,? ?{_YEAR})?" for each in _DATES),
    rf"\b{_MONTH},? (?:of )?{_YEAR}",
    rf"\b{_STEP_BACK} year,? in {_MONTH}",
    *(
        rf"{each}[,/-]? ?(?:of |in )?(?:{_YEAR}(?!\d)|{_STEP_BACK} year\b)"
        for each in _PARTS_OF_A_YEAR
    ),
    *(rf"(?<![a-z\d]){_YEAR}[ /-]?{each}" for each in (_Q, _H)),
    *(rf"{_HAN_YEAR}的?{each}" for each in (_Q, _H)),
    rf"{_Q} ?'(?P<year>\d\d)\b",
    # "May" and "march" are also verbs, so a month alone needs a word that leads to it. So does
    # "Q3", which may be the name of a report.
    rf"(?:{_LEAD}|\blast|\bearly|\blate|\bmid)[ -]{_MONTH}",
    rf"{_LEAD} {_Q}",
    rf"{_LEAD} the {_QUARTER}(?! of (?!the year))",
    rf"{_HAN_YEAR}?{_HAN_DATE}",
    rf"(?:{_HAN_YEAR}的?|(?<![上下这近去前\d])){_HAN_QUARTER}(?![以之]?前)",
    rf"(?:{_HAN_YEAR}的?)?(?P<half>[上下])半年",
    rf"\b(?:in|of|during|since) {_YEAR}\b",
    rf"(?![大今去前]){_HAN_YEAR}",
)
PAST = _compile(
    r"\b(?P<unit>half a year) ago\b",
    rf"\b(?:{_COUNT}|(?:a )?{_ROUGH_COUNT}) {_UNIT} (?:ago|back)\b",
    r"\bthe (?P<roughly>other) (?P<unit>day|night)\b",
    rf"{_HAN_AMOUNT}[以之]?前",
    rf"(?P<roughly>几){_HAN_UNIT}[以之]?前",
    r"(?P<unit>半年)[以之]?前",
    rf"(?<![之以目提当])前(?P<roughly>[两几些]){_HAN_UNIT}",
    rf"\b(?P<until_now>the past|the last|(?<!this )past"
    rf"|last(?= (?:\d|couple|few|several|{'|'.join(_NUMERALS)}))) "
    rf"(?:(?:{_COUNT}|{_ROUGH_COUNT}) )?(?!weekend|night){_UNIT}\b(?! of)",
    rf"(?P<until_now>最近|过去的?|近){_HAN_AMOUNT}",
    rf"(?P<until_now>最近|过去的?|近|这)(?P<roughly>[两几]){_HAN_UNIT}",
    r"(?P<until_now>最近|过去的?|近|这)(?P<unit>半年)",
    *_in_either_order(f"{_STEP_BACK} (?P<unit>week)", _WEEKDAY),
    *_in_either_order(f"{_STEP_BACK} (?P<unit>month)", r"(?P<day>\d\d?)(?:st|nd|rd|th)\b"),
    rf"\b(?:(?P<step>last|this past)|on) {_WEEKDAY}",
    rf"{_HAN_STEP_BACK}(?P<unit>{_HAN_WEEK})(?:的?(?:{_HAN_WEEK}))?{_HAN_WEEKDAY}",
    rf"{_HAN_STEP_BACK}(?P<unit>月){_HAN_DAY}",
    rf"\b(?:the )?{_UNIT} (?P<step>before yesterday|before last(?! (?:week|month|year|\w+day)))\b",
    rf"\b{_STEP_BACK} (?P<unit>night|weekend|week|month|quarter|year)\b",
    r"\b(?P<step>over the) (?P<unit>weekend)\b",
    r"\b(?P<step>yester|to)(?P<unit>day)\b",
    r"\b(?P<step>this) (?P<unit>morning|afternoon|evening)\b",
    rf"{_HAN_STEP_BACK}(?:周的?(?=周末))?(?P<unit>周末|{_HAN_WEEK}|月|季度)",
    r"(?<![之以目提当过失])(?P<step>大前|[今昨前去])(?P<unit>[天晚年])",
    r"(?<![如当至])(?P<step>[今昨])(?P<unit>[日夜早晨])",
)
FUTURE = _compile(
    rf"\b(?P<later>in) {_COUNT} {_UNIT}\b",
    rf"{_HAN_AMOUNT}[以之]?(?P<later>[后内])",
    *_in_either_order("(?P<step>next) (?P<unit>week)", _WEEKDAY),
    *_in_either_order(f"{_STEP} (?P<unit>month)", rf"{_DAY}(?![:.]\d| ?[ap]m)"),
    rf"\b{_UNIT} (?P<step>after next)\b",
    rf"\b(?P<step>next) (?:{_WEEKDAY}|{_UNIT}\b)",
    rf"{_HAN_STEP_AHEAD}(?P<unit>周末|{_HAN_WEEK})(?:{_HAN_WEEKDAY})?",
    rf"{_HAN_STEP_AHEAD}(?P<unit>月){_HAN_DAY}",
    rf"{_HAN_STEP_AHEAD}(?P<unit>[月年]|季度)",
    r"\b(?P<step>day after tomorrow|tomorrow|to(?=night))",
    r"(?P<step>大后|[后明])(?P<unit>[天晚早年])",
)
_WEEKDAYS_ALONE = _compile(rf"\b(?:(?P<step>this) )?{_WEEKDAY}", rf"(?:{_HAN_WEEK}){_HAN_WEEKDAY}")
# A search skips most of these. Nothing was said on a day to come, and in a question "Friday" may
# be a word to look for.
ANY_DATE = [
    *_compile(
        *_in_either_order(f"{_STEP} year", *_DATES, _MONTH, *_PARTS_OF_A_YEAR),
        *(
            rf"(?P<step>[明后])年{each}"
            for each in (_HAN_DATE, _HAN_QUARTER, "(?P<half>[上下])半年")
        ),
        rf"(?:{_HAN_WEEK})[一二三四五六日天](?=[{_HAN_DIGITS}十]){_HAN_DATE}",
    ),
    *CALENDAR,
    *_compile(rf"^(?:since|before|after|by|until) (?:{_MONTH}|{_YEAR}\b)", _Q),
    *FUTURE,
    *PAST,
    *_WEEKDAYS_ALONE,
]
# "On Monday" is the last one, unless the words go on to name a week to come.
WEEK_TO_COME = re.compile(
    "|".join(
        _in_either_order(
            "(?:next week|(?:the )?week after next|the (?:coming|following) week)",
            f"(?:{'|'.join(_WEEKDAYS)})",
        )
    )
)

# What stands between two dates. With "and", they are a range only if "between" says so.
JOINT = re.compile(
    r" (?:to|through|thru|until|till|(?P<and>and|or)) (?:the )?"
    r"| ?(?:[-~/到至]|(?P<和>[和与跟、])) ?"
)
BETWEEN = re.compile(r"\bbetween (?:the )?\||\| ?之?间")  # a bar stands for the dates
FROM = re.compile(r"\b(?:from|between|in|during) \|")
# One end of a range may be a fragment, which takes what it lacks from the other end.
RANGE_ENDS = [
    *CALENDAR,
    *PAST,
    *_WEEKDAYS_ALONE,
    *_compile(
        rf"(?<!\d){_YEAR}-(?P<month>\d\d?)-(?P<day>\d\d?)(?!\d)",
        rf"(?<!\d){_YEAR}/(?P<month>\d\d?)/(?P<day>\d\d?)(?!\d)",
        r"(?<![\d-])(?P<month>\d\d)-(?P<day>\d\d)(?![\d-])",
        rf"\b{_MONTH}",
        _Q,
        _QUARTER,
        rf"(?<![a-z\d]){_YEAR}(?!\d)",
        rf"(?<![a-z\d]){_DAY}(?![:.]\d| ?[ap]m)(?:,? {_YEAR})?",
        _HAN_DAY,
        rf"{_HAN_YEAR}?(?:(?P<month>{_HAN_NUMBER})月)?(?<![a-z\d])"
        rf"(?P<number>\d\d?|[{_HAN_DIGITS}十]{{1,3}})$",  # 3到5月
        r"(?P<now>now\b|现在|今)",
    ),
]


def plain(text: str) -> str:
    """Return the text in lower case and simplified Chinese, with every character in its place."""
    return text.translate(_PLAIN)


def steps(word: str) -> int:
    return _STEPS.get(word, word.count("下") - word.count("上"))


def number(text: str) -> int:
    """Read "12", "twelve", "十二" or "二〇二五". A range such as 三四 gives its first number."""
    if text.isdecimal():
        return int(text)
    if text in _NUMBERS:
        return _NUMBERS[text]
    if len(text) == 4:
        return int("".join(str(_HAN_DIGITS.find(digit) + 1) for digit in text))
    tens, ten, ones = text.replace("两", "二").rpartition("十")
    units = _HAN_DIGITS.find(ones) + 1 if ones else 0
    return 10 * (_HAN_DIGITS.find(tens) + 1) + units if ten else units
