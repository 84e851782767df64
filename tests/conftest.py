import gc
import os
from pathlib import Path

import pytest
import torch
from hypothesis import settings

from cogito.cli.main import YOUNG_OBJECTS
from cogito.specs.base import fingerprint
from cogito.tasks import audit

settings.register_profile("quick", derandomize=True, max_examples=40, deadline=None, database=None)
settings.load_profile("quick")
gc.set_threshold(YOUNG_OBJECTS)
torch.set_num_threads(1)
os.environ["OMP_WAIT_POLICY"] = "passive"  # a spinning thread would starve the other test process
# Every command that a test starts, and each of its workers, ends at once if it leaves this machine.
os.environ["PYTHONPATH"] = str(Path(__file__).parent / "fixtures" / "offline")


@pytest.fixture(autouse=True, scope="session")
def own_cache(tmp_path_factory):
    os.environ["XDG_CACHE_HOME"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(autouse=True, scope="session")
def audits_once():
    """Many tests audit the same levels, and an audit depends on nothing else."""
    done, plain = {}, audit.audit

    def once(level, rules):
        if (key := fingerprint(level, rules)) not in done:
            done[key] = plain(level, rules)
        return done[key]

    audit.audit = once


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    """Every test has an empty folder, and a database of its own there."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COGITO_DB", str(tmp_path / "runs.db"))
    monkeypatch.setenv("COLUMNS", "80")
    # So that what a loop really trains is the same in every run.
    monkeypatch.setattr("cogito.loop.resume.HIDDEN_SEEDS", [3 * 2**20])
