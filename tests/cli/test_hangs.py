"""Designs that hang, flood or exit, and readers that go away."""

import subprocess

import pytest

from cogito.execution.local import MOST_PRINTED
from tests.kit import COMMAND, cogito, cogito_json, inline, pocket_gate, write_files

LAYER = """import sys, time, torch
{at_import}
class Layer(torch.nn.Linear):
    def __init__(self, d_model, layer_idx):
        super().__init__(d_model, d_model)
        {built}
    def forward(self, x):
        {called}
        return super().forward(x)
"""


def words(**lines):
    text = LAYER.format(**dict.fromkeys(("at_import", "built", "called"), "") | lines)
    write_files({"layer.py": text, "odd.yaml": "name: odd\nmixer: layer.py:Layer\n"})
    return "exam", "odd.yaml", "--gate", pocket_gate(steps=2), "--arm", "candidate"


@pytest.mark.parametrize(
    ("lines", "place"),
    [
        ({"at_import": "time.sleep(600)"}, "odd at import, at {}, line 2 (`time.sleep(600)`)"),
        ({"built": "while True: print(end='x' * 999)"}, "odd in its constructor, at {}, line 6"),
    ],
)
def test_a_hang_is_placed_and_a_flood_is_cut_short(lines, place, tmp_path):
    said = cogito(*words(**lines), "--timeout", 2, "--workers", 1, status=2, here=True).stderr
    assert place.format(tmp_path / "layer.py") in said and len(said) < MOST_PRINTED + 1000


def test_sys_exit_is_a_crash_with_its_line():
    said = inline(*words(built="sys.exit(3)"), status=2)
    assert "odd: " in said and "line 6: it called sys.exit(3) in its constructor" in said
    arm = inline(*words(called="sys.exit()"))["levels"][0]["arms"]["candidate"]
    assert arm["outcome"] == "crashed" and "line 8: it called sys.exit" in arm["detail"]


@pytest.mark.parametrize("command", ["exam", "loop"])
def test_a_job_goes_on_when_nobody_reads_its_output(command):
    own = ["--from", "no-memory", "--max-exams", "1"] if command == "loop" else ["no-memory"]
    arguments = [*COMMAND, command, *own, "--gate", pocket_gate(steps=2), "--workers", "1"]
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as process:
        process.stdout.close()
    assert process.returncode == 0 and cogito_json("show")["verdict"] == "inconclusive"
