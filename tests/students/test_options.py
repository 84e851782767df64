"""No option is accepted and then ignored. Every field of every shipped student is tried."""

from typing import get_args

import pytest
import torch
from pydantic import BaseModel

from cogito.config.load_design import load_design
from cogito.config.registry import STUDENTS
from cogito.specs.size import Size
from cogito.tasks.load_gate import load_gate
from cogito.tasks.task import Stream
from cogito.trial.build import build
from cogito.trial.train.step import Learner, training_loss
from tests.kit import CPU

SIZE = Size(name="s", parameters=1, width=16, heads=2, layers=4, encoder_width=16, window=32)
CHANGES = {
    "cells": "encoder.layers=3 encoder={kind:\xa0none} writer.heads=4 writer.tokens_per_note=16 "
    "address=position window_scale=2 read.kind=top-k latent=6",
    "indexed": "bits=2 latent_value=4 encoder_scale=2 lead_layers=1 read.clusters=1 read.opened=1",
    "cells-topk": "read.slots=4 latent=6",
    "cells-bixt": "writer.rounds=2 writer.heads=4 writer.tokens_per_note=4",
    "notes": "encoder.reach=32 encoder.layers=2 writer.heads=2 writer.tokens_per_note=4",
    "averaged": "writer.anchor=2 writer.tokens_per_note=4 writer.reconstruction=1",
    "two-level": "read.pages=1 latent=6",
    "read-loop": "read.rounds=2 read.reread=false read.waypoints=2 read.labels=answer latent=6",
    "guided-attention": "waypoints=2",
    "ict-dense": "window=2 window=null training.kind=stop-gradient",
    "ict-sparse": "period=3",
    "ict-two-pass": "training.passes=3",
    "written-state": "window=2",
    "ledger": "memory.slots=8 memory.affinity=false memory.gate=false memory.sparsity=1 "
    "fidelity=0 book=false memory.slots=null memory.feedback=true labels=own",
    "chain-of-thought": "trace=recopied trace=null",
    "memory-tokens": "memory.tokens=2 memory.segment=8",
    "self-retrieval": "memory.span=3",
}
CASES = [(name, x.replace("\xa0", " ")) for name, line in CHANGES.items() for x in line.split(" ")]
LEVELS = {"ledger": ("arithmetic", 30), "hops": ("up-to-two", 96), "state": ("mod7", 8)}
ON_A_BACKBONE = {("ReasonerOptions", key) for key in ("backbone", "revision", "rank")}


def behaviour(name, *overrides):
    """The logits, and the loss and gradient of a training step."""
    design = load_design(name, overrides)
    level, length = LEVELS.get(design.gate, ("lookup", 600 if name == "indexed" else 250))
    level = load_gate(design.gate).level(level)
    student, stream = build(design, SIZE.shape(level.vocabulary)), Stream(level.task, "training", 0)
    inputs = Learner(student, stream, level.recipe, "float32", CPU).on_device(
        stream.batch(0, 2, length)
    )
    (loss := training_loss(student, inputs)).backward()
    gradient = sum(p.grad.abs().sum() for p in student.parameters() if p.grad is not None)
    logits = student.read(student.eval().write(inputs.books[:1]), inputs.forced[:1])
    return torch.stack([loss, gradient, logits.abs().sum()])


@pytest.mark.parametrize(("name", "override"), CASES)
def test_an_option_changes_the_model(name, override):
    assert not torch.allclose(behaviour(name), behaviour(name, override), rtol=1e-6)


def fields(model):
    for key, field in model.model_fields.items():
        parts = [
            x
            for x in get_args(field.annotation)
            if isinstance(x, type) and issubclass(x, BaseModel)
        ]
        yield from (own for part in parts for own in fields(part))
        if not parts and key != "kind":
            yield model.__name__, key


def test_every_option_is_among_those_tried():
    tried = set()
    for name, override in CASES:
        design = load_design(name)
        node, *path = (
            STUDENTS[design.shipped_student].options(**design.options),
            *override.partition("=")[0].split("."),
        )
        tried.add((type(getattr(node, path[0]) if path[1:] else node).__name__, path[-1]))
    every = {own for shipped in STUDENTS.values() for own in fields(shipped.options)}
    assert every - tried == ON_A_BACKBONE  # which test_graft.py tries
