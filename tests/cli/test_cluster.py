"""A real Dask scheduler and workers, on loopback."""

import json
import os
import pickle
import shutil
import signal
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path
from unittest.mock import Mock

import pytest
from distributed import Client, LocalCluster

from cogito.execution import dask_worker
from cogito.specs.results import Hardware
from tests.kit import (
    COMMAND,
    cogito,
    cogito_json,
    descendants,
    made_up_text,
    micro_gate,
    prose_gate,
    train_job,
    write_yaml,
)

STUDENT = """
import os, time, torch
from helper.base import Base

class Stalls(Base):
    def write(self, book):
        if torch.is_grad_enabled() and not os.path.exists({marker!r}):
            open({marker!r}, "w").close()
            print("stalled under", os.getppid())
            time.sleep(60)
        return super().write(book)
"""


@pytest.fixture(scope="module")
def client():
    settings = {"host": "127.0.0.1", "protocol": "tcp://", "dashboard_address": None}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, processes=True, **settings) as cluster,
        Client(cluster, set_as_default=False) as connected,
    ):
        yield connected


def test_an_exam_outlives_a_lost_worker_and_its_code_travels_with_it(client, tmp_path):
    Path("mine/helper").mkdir(parents=True)
    Path("mine/helper/__init__.py").touch()
    Path("mine/helper/base.py").write_text(
        "import sys\nfrom cogito.students.attention import FullAttention as Base\n"
    )
    Path("mine/stalls.py").write_text(STUDENT.format(marker=str(tmp_path / "stalled")))
    design = write_yaml("mine/d.yaml", {"name": "d", "student": "stalls.py:Stalls"})
    gate, address = micro_gate("g.yaml", 2, steps=60), client.scheduler.address
    arguments = ["exam", design, "--gate", gate, "--arm", "candidate", "--cluster", address]
    pipes = {"stderr": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([*COMMAND, *arguments, "--json"], **pipes) as process:
        stalled = next(line for line in process.stderr if "stalled under" in line).split()[-1]
        [victim] = (pid for pid in client.run(os.getpid).values() if stalled in descendants(pid))
        shutil.rmtree("mine")
        os.kill(victim, signal.SIGKILL)
        printed, errors = process.communicate(timeout=120)
    assert process.returncode == 0, errors
    arms = [level["arms"]["candidate"] for level in json.loads(printed)["levels"]]
    assert [arm["outcome"] for arm in arms] == ["finished"] * 2 and arms[0]["accuracy"] > 0.75
    with closing(sqlite3.connect("runs.db")) as connection:
        stored = connection.execute("SELECT outcome FROM trial ORDER BY created").fetchall()
    assert stored == [("worker lost",), ("finished",), ("finished",)]


def test_a_corpus_travels_to_workers_that_share_no_cache(client, monkeypatch):
    theirs = Path(os.environ["XDG_CACHE_HOME"], "cogito", "corpora")
    monkeypatch.setenv("XDG_CACHE_HOME", str(Path("cache").absolute()))
    Path("text.txt").write_text(made_up_text() + " Only here.", encoding="utf-8")
    words = [
        "--gate",
        prose_gate("g.yaml", 1, steps=2),
        "--corpus",
        "text.txt",
        "--arm",
        "candidate",
    ]
    exam = cogito_json("exam", "cells", *words, "--cluster", client.scheduler.address)
    assert exam["levels"][0]["arms"]["candidate"]["twin"]
    [own] = Path("cache").rglob("*.safetensors")
    logs = [line for lines in client.get_worker_logs().values() for _, line in lines]
    assert sum("check_in" in line for line in logs) < 10
    assert (theirs / own.name).read_bytes() == own.read_bytes()


def test_a_worker_with_bf16_runs_float32_and_not_the_other_way(monkeypatch):
    def performed(has, wanted):
        own, asked = (
            Hardware(devices=["cpu"], name="none", precision=x, torch="2") for x in (has, wanted)
        )
        monkeypatch.setattr(dask_worker, "_survey", lambda device: own)
        job = train_job("cells").model_copy(update={"precision": wanted})
        payload = pickle.dumps(dask_worker.Payload(job, None, None, asked, 60, 9))
        return dask_worker.perform(has, dask_worker.identity(), payload)

    pool = Mock(**{"poll.return_value": [("ticket", "done")]})
    monkeypatch.setattr(dask_worker, "_pool", lambda: pool)
    assert performed("bfloat16", "float32") == "done"
    assert "cannot run bfloat16" in performed("float32", "bfloat16").reason


def test_workers_with_other_code_are_refused(client):
    def upgrade():
        dask_worker.package_version = lambda: "another"

    client.wait_for_workers(2)
    client.run(upgrade)
    refused = cogito("loop", "--cluster", client.scheduler.address, status=2).stderr
    assert "it has cogito another" in refused and "every worker was refused" in refused
    assert not Path("runs.db").exists()


def test_a_scheduler_that_cannot_be_reached_is_bad_input(client):
    address = client.scheduler.address.replace("tcp://", "tls://")
    assert "the TLS files" in cogito("exam", "cells", "--cluster", address, status=2).stderr
