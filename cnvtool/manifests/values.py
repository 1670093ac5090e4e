"""Cells as people type them. Each parser raises ValueError with what it needs instead."""

import datetime
import re
from collections.abc import Callable
from typing import TypeVar

from cnvtool.scans.scale import FOV_RANGE_MM
from cnvtool.vocabulary import Laterality, Picture, Subtype

Value = TypeVar("Value")

UNKNOWN = ("", "?", "-", "na", "n/a", "#n/a", "nan", "null", "unknown")
NO_CNV, UNTYPABLE, TYPE3 = "none", "untypable", "type3"
NO_CNV_DIAGNOSES = ("normal", "healthy", "drusen", "dme", "dryamd", "none", "nocnv", "nomnv")
CNV_DIAGNOSES = ("cnv", "mnv", "namd", "wetamd")


def squeeze(text: str) -> str:
    """Without case, spaces, dashes or the .0 that spreadsheets add."""
    return re.sub(r"[\s_-]+|[.,]0+$", "", text.casefold())


def _choice(meanings: dict[Value, str], wanted: str, ignore: str = "^$") -> Callable[[str], Value]:
    spellings = {spelling: value for value, words in meanings.items() for spelling in words.split()}

    def parse(text: str) -> Value:
        key = squeeze(text)
        for candidate in (key, re.sub(ignore, "", key)):
            if candidate in spellings:
                return spellings[candidate]
        raise ValueError(wanted)

    return parse


parse_flag = _choice({True: "1 yes y true present +", False: "0 no n false absent"}, "1 or 0, yes or no")
parse_confidence = _choice({1: "1", 2: "2", 3: "3"}, "1, 2 or 3")
parse_laterality = _choice({Laterality.OD: "od r re right o.d.", Laterality.OS: "os l le left o.s."}, "OD or OS")
parse_picture = _choice({kind: kind.value for kind in Picture}, ", ".join(Picture))
parse_split = _choice(
    {"train": "train training", "validation": "validation val valid dev", "test": "test testing"},
    "train, validation or test",
)
parse_subtype: Callable[[str], str] = _choice(
    {
        Subtype.TYPE1: "1 i t1",
        Subtype.TYPE2: "2 ii t2",
        Subtype.MIXED: "m mix mixed 1+2 i+ii 1&2 1and2 mixed1+2 mixed1and2",
        TYPE3: "3 iii t3 rap",
        NO_CNV: " ".join(NO_CNV_DIAGNOSES),
        UNTYPABLE: "u untypable untypeable",
    },
    "type 1, 2, 3, mixed or none",
    ignore="type|typ|cnv|mnv",
)


def parse_fov(text: str) -> float:
    match = re.fullmatch(
        r"(\d+(?:\.\d+)?)(?:mm)?(?:[x×*]\1(?:mm)?)?", re.sub(r"\s", "", text.lower()).replace(",", ".")
    )
    if not match or not FOV_RANGE_MM[0] <= float(match[1]) <= FOV_RANGE_MM[1]:
        raise ValueError("the field's width, from {:g} to {:g} mm".format(*FOV_RANGE_MM))
    return float(match[1])


def parse_share(text: str) -> float:
    match = re.fullmatch(r"(\d*\.?\d+)\s*(%?)", text.replace(",", "."))
    if not match or (share := float(match[1]) / (100 if match[2] else 1)) > 1:
        raise ValueError("a number from 0 to 1")
    return share


def parse_date(text: str) -> datetime.date:
    day = re.sub(r"[T ]\d{1,2}:\d\d.*", "", text)
    patterns = ("%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%d.%m.%Y", "%d/%m/%Y", "%m/%d/%Y", "%d-%m-%Y", "%m-%d-%Y")
    named = ("%d %b %Y", "%d %B %Y", "%d-%b-%Y", "%b %d, %Y", "%B %d, %Y")
    dates = set()
    for pattern in ("%Y%m%d",) if re.fullmatch(r"\d{8}", day) else patterns + named:
        try:
            dates.add(datetime.datetime.strptime(day, pattern).date())
        except ValueError:
            continue
    if len(dates) != 1:
        raise ValueError("a date as YYYY-MM-DD" + (", since day and month could be swapped" if dates else ""))
    return dates.pop()
