"""How a child process is started. It needs no library, so a command can do that first of all."""

import os
import sys
from pathlib import Path

PACKAGE = Path(__file__).resolve().parents[1]


def python_module(name: str, *arguments: str) -> list[str]:
    # -P keeps the user's folder off the path, where their files could shadow a library.
    return [sys.executable, "-P", "-u", "-m", name, *arguments]


def child_environment() -> dict[str, str]:
    """For a process that runs a user's code: this cogito, one thread, and no provider's key."""
    paths = filter(None, [os.environ.get("PYTHONPATH"), str(PACKAGE.parent)])
    limits = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")
    shared = {k: v for k, v in os.environ.items() if not k.endswith("_API_KEY")}
    return shared | limits | {"PYTHONPATH": os.pathsep.join(paths)}
