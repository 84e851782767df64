"""Quantised notes, the address by context, and the clustered read."""

import pytest
import torch

from cogito.config.load_design import load_design
from cogito.specs.base import InputError
from cogito.students.layers import norm
from cogito.students.notebook import clusters
from cogito.students.notebook.quantise import Quantiser
from cogito.trial.build import build
from cogito.trial.op_counter import OpCounter
from tests.kit import train_job

SHAPE = train_job("cells", "quick").size.shape(16)


def student(name="indexed", *overrides):
    return build(load_design(name, overrides), SHAPE).eval().requires_grad_(False)


def tokens(*shape):
    return torch.randint(16, shape, generator=torch.Generator().manual_seed(0))


@pytest.mark.parametrize(("bits", "error"), [(1, 0.3634), (2, 0.1188), (4, 0.0115), (8, 0.0001)])
def test_a_packed_note_is_the_one_that_was_trained_on(bits, error):
    notes, quantiser = (
        torch.randn(4000, 24, generator=torch.Generator().manual_seed(0)),
        Quantiser(bits),
    )
    trained, packed = quantiser(notes), quantiser.eval()(notes)
    assert packed.nbytes == 4000 * 3 * bits
    torch.testing.assert_close(quantiser.unpack(packed), trained)
    assert (trained - notes).square().mean() == pytest.approx(error, rel=0.05, abs=1e-4)


def test_the_same_words_give_the_same_address_in_any_window_and_in_the_question():
    model, book = student(), tokens(1, 400)
    model.context.shares.zero_()
    keys = model.quantiser.unpack(model.write(book)["keys"])[0, 0]
    for place in (16, 127, 128, 129, 216, 399):
        asked = model.context(book[:, place - 16 : place])[0][0, -1]
        assert (keys @ asked).argmax() == place


@pytest.mark.parametrize("overrides", [["indexed"], ["cells", "read.kind=clustered"]])
def test_a_read_that_opens_every_cluster_is_the_dense_one(overrides, monkeypatch):
    monkeypatch.setattr(clusters, "SHARPENING", 0)
    monkeypatch.setattr(clusters, "VOLUME", 300)
    model, book = (
        student(*overrides, "read.opened=100"),
        tokens(2, 3200 if "cells" in overrides else 700),
    )
    notebook = model.write(book)
    assert notebook["edges"][..., -1].unique().tolist() == [notebook["keys"].shape[2]]
    opened = model.read(notebook, book[:, :5])
    monkeypatch.setattr(clusters, "FEWEST_NOTES", 10**6)
    torch.testing.assert_close(opened, model.read(model.write(book), book[:, :5]))


def test_each_note_is_filed_under_its_nearest_centre_and_a_rare_one_has_its_own():
    random = torch.Generator().manual_seed(0)
    notes = torch.randn(1, 5000, 24, generator=random)
    notes[..., 0] += 6
    notes[0, 1234, 0] = -6
    centres, homes = clusters.cluster(notes := norm(notes), 64)
    assert centres.shape[1] == 64 and (homes == homes[0, 1234]).sum() == 1
    scores = notes @ centres.mT
    torch.testing.assert_close(scores.take_along_dim(homes[..., None], 2)[..., 0], scores.amax(2))


def test_four_times_the_book_costs_twice_the_read():
    def cost(length):
        notebook = model.write(tokens(1, length))
        with OpCounter() as counter:
            model.read(notebook, tokens(1, 1))
        return counter.operations

    model = student()
    first, second, third = map(cost, (1024, 4096, 16384))
    assert (third - second) / (second - first) == pytest.approx(2, rel=0.1)


def test_questions_of_one_book_read_as_they_do_from_copies_of_its_notebook():
    model, asked = student(), tokens(3, 6)
    shared = {k: x.expand(3, *x.shape[1:]) for k, x in model.write(tokens(1, 900)).items()}
    copies = {k: x.clone() for k, x in shared.items()}
    torch.testing.assert_close(model.read(shared, asked), model.read(copies, asked))


@pytest.mark.parametrize(
    ("design", "override", "message"),
    [
        ("cells", "bits=4", "only for a latent note"),
        ("indexed", "latent=7", "multiple of 2"),
        ("indexed", "writer.kind=cells", "one latent note for each token"),
        ("read-loop", "lead_layers=1", "every layer of a looped reader"),
    ],
)
def test_parts_that_do_not_compose_are_refused(design, override, message):
    with pytest.raises(InputError, match=message):
        load_design(design, [override])
