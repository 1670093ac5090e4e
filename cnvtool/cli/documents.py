"""Standard output of the commands whose result is one document."""

import json
import sys
from collections.abc import Callable
from typing import Any, TextIO, TypeAlias

from cnvtool.cli.options import Format

Printer: TypeAlias = Callable[[dict[str, Any], TextIO], None]


def print_document(document: dict[str, Any], format: Format, *, table: Printer, csv: Printer) -> None:
    if format == Format.TABLE:
        table(document, sys.stdout)
    elif format == Format.CSV:
        csv(document, sys.stdout)
    else:
        print(json.dumps(document, indent=2 if format == Format.JSON else None))
