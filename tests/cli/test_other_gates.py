"""Prose and a pretrained backbone, through the command line, on a few steps."""

import os
import signal
import subprocess
import time
from pathlib import Path

import pytest
import torch

import cogito as api
from tests.kit import (
    COMMAND,
    PLANTED,
    cogito,
    cogito_json,
    corpus_file,
    inline,
    micro_gate,
    prose_gate,
    tiny_backbone,
    write_yaml,
)


def test_prose_reports_twins_and_the_loss_on_far_tokens():
    words = ["--gate", prose_gate("gate.yaml"), "--corpus", corpus_file("my text.txt")]
    exam = cogito_json("exam", "uncompressed", *words, "--arm", "candidate", "--workers", 1)
    own, far = (level["arms"]["candidate"] for level in exam["levels"])
    assert own["accuracy"] > 0.7 > 0.3 > own["twin"]["accuracy"]
    assert own["twin"]["added_loss"] > own["twin"]["added_loss_margin"] > 0 < far["twin"]["loss"]
    assert "evidence removed" in cogito("show").stdout


def test_a_graft_is_trained_by_an_exam_and_then_generates():
    level = {"name": "sums", "role": "basic", "task": "arithmetic", "length": 9, "books": 8}
    level |= {"options": {"depth": 2, "statements": 3}, "prize_bits": 2.81}
    controls = {"full-attention": "no-ledger", "uncompressed": None, "no-memory": "no-book"}
    recipe = {"steps": 2, "selection_books": 8, "check_books": 8}
    gate = {"name": "g", "controls": controls, "rules": {"cost_limit": None}, "recipe": recipe}
    words = ["--gate", write_yaml("g.yaml", gate | {"levels": [level]}), "--arm", "candidate"]
    words += ["--set", f"backbone={tiny_backbone('llama')}", "--workers", 1]
    own = inline("exam", "ledger-lora", *words)["levels"][0]["arms"]["candidate"]
    assert own["ablated"] and own["probes"]["slot entropy, bits"] > 0
    api.load_student().graft().save("graft")
    graft = api.Graft.load("graft")
    assert graft.ledger.recalls[0].out.weight.any()
    assert graft.generate(torch.tensor([[1, 2]]), max_new_tokens=3, num_beams=2).shape == (1, 5)


@pytest.mark.parametrize(
    "settings", [{"HF_HUB_OFFLINE": "1"}, {"HF_ENDPOINT": "http://127.0.0.1:1"}]
)
def test_a_hub_that_cannot_be_reached_is_bad_input(settings, monkeypatch):
    for name in [
        name for name in os.environ if name.upper().startswith(("HF_", "HTTP", "ALL_PROXY"))
    ]:
        monkeypatch.delenv(name)
    for name, value in (settings | {"HF_HOME": str(Path("hub").absolute())}).items():
        monkeypatch.setenv(name, value)
    assert "Check the name and the network" in cogito("exam", "ledger-lora", status=2).stderr
    assert not Path("runs.db").exists()


def test_a_killed_trial_goes_on_from_its_checkpoint():
    design = write_yaml("d.yaml", {"name": "d", "student": f"{PLANTED}:Interrupted"})
    words = ["exam", design, "--gate", micro_gate("g.yaml", 1, steps=6), "--arm", "candidate"]
    words += ["--workers", "1"]
    with subprocess.Popen([*COMMAND, *words], stderr=subprocess.PIPE) as process:
        while process.poll() is None and not list(Path().glob("runs/*.checkpoint")):
            time.sleep(0.05)
        process.send_signal(signal.SIGKILL)
    Path("go on").touch()
    done = cogito(*words)
    assert "step 1 " not in done.stderr.partition("step 6 ")[0] and "step 6 " in done.stderr
    assert not list(Path().glob("runs/*.checkpoint"))
