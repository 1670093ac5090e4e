"""The command line. A command imports what it needs when it runs, so that each starts quickly."""

import gc
import os
import sys
from contextlib import suppress


def main() -> None:
    # Scans run one to a core; a pool of threads inside a library would only compete with them.
    for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"):
        os.environ.setdefault(variable, "1")
    gc.set_threshold(20_000)  # importing makes many objects and no garbage
    from cnvtool.cli.app import run

    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    code = run(sys.argv[1:])
    for stream in (sys.stdout, sys.stderr):
        with suppress(OSError):
            stream.flush()
    if "torch" in sys.modules:
        sys.exit(code)
    # Every file is closed by now. This spares waiting for abandoned workers and for libraries to unload.
    os._exit(code)
