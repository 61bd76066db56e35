"""Dates as people type them. One that could be read in two ways is refused."""

import re
from datetime import date, datetime

_YEAR_FIRST = re.compile(r"(\d{4})[-/. ]?(\d\d)[-/. ]?(\d\d)|(\d{4})[-/. ](\d\d?)[-/. ](\d\d?)")
_TIME = re.compile(r"[T ]+\d\d?:\d\d.*$")
_ORDINAL = re.compile(r"(?<=\d)(st|nd|rd|th)\b( of\b)?", re.IGNORECASE)


def parse_day(text: str) -> date:
    from dateutil import parser

    text = _TIME.sub("", text.strip())
    try:
        if found := _YEAR_FIRST.fullmatch(text):
            return date(*(int(part) for part in found.groups() if part))
        if not re.search(r"(?<!\d)\d{4}(?!\d)", text):
            raise ValueError("a short year could be a day")
        # The parser takes missing parts from its default; two defaults expose that.
        early, late, swapped = (
            parser.parse(_ORDINAL.sub("", text), default=default, dayfirst=day_first).date()
            for default, day_first in (
                (datetime(2000, 1, 1), False),
                (datetime(2004, 3, 3), False),
                (datetime(2000, 1, 1), True),
            )
        )
        if early != late:
            raise ValueError("a part is missing")
    except (ValueError, OverflowError) as problem:
        raise ValueError("should be a whole date, such as 2027-03-31") from problem
    if early != swapped:
        raise ValueError(f"could mean {early} or {swapped}: write one of those")
    return early
