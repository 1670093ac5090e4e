"""Filling the HTML templates. Everything put into a page is escaped."""

import base64
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from cnvtool.reporting import wording
from cnvtool.reporting.fields import QUANTITIES
from cnvtool.reporting.stored import replacing


@cache
def _environment() -> Environment:
    loader = PackageLoader("cnvtool.reporting")
    environment = Environment(
        loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.globals.update(wording=wording, quantities=QUANTITIES)
    return environment


def data_url(jpeg: bytes) -> str:
    return f"data:image/jpeg;base64,{base64.b64encode(jpeg).decode()}"


def write_page(path: Path, template: str, **context: Any) -> None:
    pieces: Iterable[str] = _environment().get_template(template).generate(context)
    # A file name need not be valid text; its odd bytes are shown as escapes.
    with replacing(path) as draft, draft.open("w", encoding="utf-8", errors="backslashreplace") as file:
        file.writelines(pieces)
