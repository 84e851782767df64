"""Layers sit as people write them, and a state is credited as the notebook."""

import shutil
from pathlib import Path

import pytest
import safetensors.torch
import torch

from cogito.config.load_design import load_design
from cogito.specs.base import InputError
from cogito.trial.build import build
from cogito.trial.train.trainer import train
from tests.kit import (
    CPU,
    FIXTURES,
    MICRO,
    cogito,
    inline,
    micro_gate,
    train_job,
    write_files,
    write_yaml,
)

SHAPE = train_job("cells").size.shape(8)


def design(mixer, **more):
    shutil.copy(FIXTURES / "layers.py", "layers.py")
    return write_yaml("d.yaml", {"name": "d", "mixer": mixer} | more)


def check(mixer, *words, status=0, **more):
    return inline("check", design(mixer, **more), "--gate", MICRO, *words, status=status)


@pytest.mark.parametrize("name", ["Nested", "Gru", "Fla", "Configured", "InChunks", "Caches"])
def test_a_state_that_is_carried_gives_what_one_reading_of_the_whole_text_does(name):
    student = build(load_design(design(f"layers.py:{name}", positions=True)), SHAPE)
    other = build(load_design("d.yaml"), SHAPE)
    text = torch.randint(8, (3, 50), generator=torch.Generator().manual_seed(0))
    notebook = student.write(text[:, :37])
    assert "book" not in notebook and {len(entry) for entry in notebook.values()} == {3}
    logits = other.read(notebook, text[:, 37:])
    torch.testing.assert_close(logits, student.read({}, text)[:, 37:], atol=1e-4, rtol=1e-4)
    assert torch.autograd.grad(logits.sum(), next(student.mixers[0].parameters()))[0].any()


@pytest.mark.parametrize(
    ("mixer", "bytes_a_token"),
    [
        ("layers.py:Nested", 0),
        ("layers:Caches", 3 * 32 * 4),
        ("layers.py:ReturnsAPair", 8),  # the book itself
        (["layers.py:Fla", "layers:Mean"], 32 * 4),  # of which the second keeps its inputs
    ],
)
def test_a_state_is_costed_as_it_grows(mixer, bytes_a_token):
    found = check(mixer)
    assert found["passed"] and found["fit"]["shape"]["width"] == 32
    assert found["costs"]["160"]["bytes_per_token"] == pytest.approx(bytes_a_token, abs=0.1)


def test_a_state_that_lacks_something_fails_its_check():
    assert "goes on from its state" in check("layers.py:ForgetsItsCount", status=1)["faults"][0]


def test_a_growing_table_a_shared_weight_and_a_plea_against_decay_all_train():
    job = train_job(load_design(design("layers.py:HasHabits")), steps=3, pass_line=None)
    trial, weights = train(job.evolve(recipe=job.recipe.evolve(weight_decay=0.1)), CPU)
    assert trial.outcome == "finished"
    assert safetensors.torch.load(weights)["mixers.0.rate.weight"].item() == 1


def test_only_widths_that_a_layer_takes_are_fitted():
    assert check("layers.py:OnlySomeWidths")["fit"]["shape"]["width"] == 48


def test_check_runs_the_exams_precision_and_gives_its_result_first():
    assert (
        "layers.py, line"
        in check("layers.py:OnlyFloat32", "--precision", "bf16", status=1)["faults"][0]
    )
    printed = cogito("check", "d.yaml", "--gate", MICRO).stdout
    assert printed.splitlines()[2].startswith("Passed") and "Linear" not in printed


def test_each_option_of_a_hybrid_goes_to_the_layers_that_take_it():
    layers, options = ["layers:Mean", "layers:Gru", "layers:Nested"], {"gain": 2}
    student = build(load_design(design(layers, options=options | {"Nested": {"gain": 3}})), SHAPE)
    assert [getattr(layer, "gain", None) for layer in student.mixers] == [2, None, 3]
    for options, message in (({"gian": 2}, "Did you mean 'gain'"), ({"dim": 8}, "set by the exam")):
        with pytest.raises(InputError, match=message):
            build(load_design(design(layers, options=options)), SHAPE)


def test_a_module_beside_the_design_is_hashed_and_an_installed_one_has_its_version():
    write_files({"lab/__init__.py": "", "lab/a.py": "from .b import A", "lab/b.py": "A = 1"})
    before = load_design(design("lab.a:A")).fingerprint
    Path("lab/b.py").write_text("A = 2")
    assert load_design("d.yaml").fingerprint != before
    installed = load_design(design("torch.nn:Identity")).mixer
    assert (
        torch.__version__.partition("+")[0] in installed.main.text and len(installed.sources) == 1
    )
    with pytest.raises(InputError, match="nowhere is neither installed nor in"):
        load_design(design("nowhere.layer:A"))


def test_a_new_recurrent_layer_learns_and_its_state_earns_credit():
    cogito("new", "mine", "--kind", "recurrent")
    exam = inline("exam", "mine", "--gate", MICRO, "--level", "copy", "--arm", "candidate")
    arm = exam["levels"][0]["arms"]["candidate"]
    assert arm["accuracy"] > 0.9 and arm["cost"]["bytes_per_token"] < 1


def test_check_finds_a_layer_that_fails_only_on_the_gates_longest_book():
    source = """
from torch import nn
class Short(nn.Linear):
    def __init__(self, d_model):
        super().__init__(d_model, d_model)
    def forward(self, x):
        assert x.shape[1] < 10_000, "too long for my table"
        return super().forward(x)
"""
    write_files({"short.py": source, "short.yaml": "name: short\nmixer: short.py:Short"})
    gate = micro_gate("g.yaml", 1)
    assert inline("check", "short.yaml", "--gate", gate)["passed"]
    gate = micro_gate("g.yaml", 1, length="12K")
    assert (
        "too long for my table"
        in inline("check", "short.yaml", "--gate", gate, status=1)["faults"][0]
    )
