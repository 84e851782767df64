"""`guard.py INPUT PROGRAM...` runs a program, and ends it with all that it started once this
process's standard input closes. That also happens if the loop is killed."""

import contextlib
import os
import signal
import subprocess
import sys
import threading
from pathlib import Path


def main() -> None:
    with Path(sys.argv[1]).open("rb") as given:
        program = subprocess.Popen(sys.argv[2:], stdin=given, process_group=0)

    def end() -> None:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(program.pid, signal.SIGKILL)

    def wait_for_the_loop() -> None:
        os.read(0, 1)
        end()

    threading.Thread(target=wait_for_the_loop, daemon=True).start()
    status = program.wait()
    end()
    sys.exit(status if status >= 0 else 128 - status)


if __name__ == "__main__":
    main()
