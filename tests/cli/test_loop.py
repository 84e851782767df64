"""Real loops, through the command line."""

import os
import random
import signal
import sqlite3
import subprocess
import time
from contextlib import closing
from pathlib import Path

from tests.kit import (
    COMMAND,
    PLANTED,
    alive,
    cogito,
    cogito_json,
    descendants,
    micro_gate,
    planted_file,
    write_yaml,
)

KILLS = int(os.environ.get("COGITO_TEST_KILLS", 2))


def trials():
    with closing(sqlite3.connect("runs.db", timeout=30)) as connection:
        return connection.execute("SELECT id, fingerprint FROM trial").fetchall()


def test_a_loop_survives_being_killed_and_stops_cleanly_when_asked():
    arguments = ["loop", "--from", "notes", "--gate", micro_gate("g.yaml", 1, steps=20)]
    moments, seen = random.Random(0), set()
    for number in [signal.SIGKILL] * KILLS + [signal.SIGTERM]:
        pipes = {"stderr": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        with subprocess.Popen([*COMMAND, *arguments], **pipes) as process:
            assert "loop" in process.stderr.readline()
            time.sleep(moments.uniform(0, 3))
            if number == signal.SIGTERM:
                assert cogito_json("status")["state"] == "running"
                assert cogito_json("submit", "cells", "--no-wait")["outcome"] is None
                while len(trials()) <= len(seen):
                    time.sleep(0.1)
            workers = descendants(process.pid)
            process.send_signal(number)
            printed = process.communicate()[0]
        assert workers and not alive(workers)
        assert seen <= set(trials())
        seen = set(trials())
        assert len({fingerprint for _, fingerprint in seen}) == len(seen)
    assert process.returncode == 0 and "it was asked to stop" in printed
    assert max(map(len, printed.splitlines())) <= 80
    status = cogito_json("status")
    assert status["state"] == "stopped" and "cells" in [x["name"] for x in status["experiments"]]
    print(f"{KILLS} kills, {len(seen)} trials, {len(status['experiments'])} experiments")


def test_an_agent_drives_from_outside_and_neither_copies_nor_faults_get_anywhere():
    gate = micro_gate("g.yaml", 1, steps=10, races=False)
    assert "--allow-code" in cogito("submit", planted_file("Tiny"), "--gate", gate, status=2).stderr
    assert not Path("runs.db").exists()

    def submit(design, *more, status=0):
        return cogito("submit", design, "--no-wait", "--allow-code", *more, status=status)

    submit("notes", "--gate", gate)
    assert "same design as experiment 1" in submit("notes", "--set", "name=x", status=2).stderr
    Path("twin.py").write_text(
        "import torch\nfrom cogito.students.notebook import NotebookStudent\n"
        "class Renamed(NotebookStudent):\n    def __init__(self, shape, **options):\n"
        "        torch.manual_seed(7)\n        super().__init__(shape, **options)\n"
    )
    options = cogito_json("brief")["best"]["design"]["options"]
    submit(write_yaml("twin.yaml", {"student": "twin.py:Renamed", "options": options}))
    submit(planted_file("Diverges"))
    submit(planted_file("Troubled", trouble="hangs"))
    submit(write_yaml("leak.yaml", {"student": f"{PLANTED}:SeesNextToken"}))
    changes = write_yaml("wide.yaml", {"parent": 1, "changes": {"encoder.reach": 32}})
    last = cogito_json("submit", changes, "--hypothesis", "=1+1", "--code-minutes", 0.15)
    assert (last["number"], last["hypothesis"], last["outcome"]) == (6, "=1+1", "no better")
    ended = [x["outcome"] for x in cogito_json("status")["experiments"]]
    assert ended == ["start", "copy", "diverged", "timed out", "unsound", "no better"]
    assert "6. from 1: encoder.reach=32. Outcome: no better" in cogito("brief").stdout
