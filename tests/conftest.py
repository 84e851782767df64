import pytest
import torch
from hypothesis import settings

settings.register_profile("quick", derandomize=True, max_examples=40, deadline=None, database=None)
settings.load_profile("quick")
torch.set_num_threads(1)


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    """Every test has an empty folder, and a database of its own there."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COGITO_DB", str(tmp_path / "runs.db"))
    monkeypatch.setenv("COLUMNS", "80")
