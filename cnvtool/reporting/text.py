"""Keeping users' text inert in a terminal and in a spreadsheet."""

import re

# Control characters, the marks that reverse text, and bytes of a file name that are not UTF-8.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_FORMULA = re.compile(r"(^|;)(?=[\s\"]*[=+\-@\uff1d\uff0b\uff0d\uff20])")


def printable(text: str) -> str:
    return _UNPRINTABLE.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def spreadsheet_text(text: str) -> str:
    """An apostrophe goes before anything that could start a formula, also where Excel splits at semicolons."""
    return _FORMULA.sub(r"\1'", printable(text))
