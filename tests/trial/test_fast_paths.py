"""Each fast path gives what the plain one does."""

from contextlib import contextmanager, nullcontext
from functools import partial
from unittest.mock import Mock

import pytest
import torch

from cogito.config.load_design import load_design
from cogito.students.layers import SelfAttention, rotation
from cogito.tasks.load_gate import load_gate
from cogito.tasks.task import Stream
from cogito.trial import products
from cogito.trial.batch import TensorBatch
from cogito.trial.build import build
from cogito.trial.hardware import GraphFault
from cogito.trial.score.predictions import predict
from cogito.trial.train import compile
from cogito.trial.train.cuda_graph import CudaGraphs
from cogito.trial.train.step import Learner, training_loss
from cogito.trial.train.trainer import train
from tests.kit import CPU, planted, train_job

JOB = train_job("averaged-reconstruct", "quick", "keyed")
STREAM, SHAPE = Stream(JOB.task, "training", 0), train_job("cells").size.shape(8)


def learner(most_books=99, **recipe):
    student = build(JOB.design, SHAPE)

    def write(book, plain=student.write):
        if len(book) > most_books:
            raise torch.OutOfMemoryError
        return plain(book)

    student.write = write
    return Learner(student, STREAM, JOB.recipe.model_copy(update=recipe), "float32", CPU)


def test_a_batch_that_does_not_fit_is_split_with_the_same_result():
    batch, (whole, split) = STREAM.batch(0, 7, 48), (learner(), learner(2))
    for each in (whole, split):
        each.backward(each.on_device(batch))
    gradients = ([p.grad for p in each.student.parameters()] for each in (whole, split))
    torch.testing.assert_close(*gradients, atol=1e-6, rtol=1e-4)
    assert (whole.split.pieces, split.split.pieces) == (1, 4)
    a, b = (predict(x.student, x.student, [batch], CPU.device) for x in (whole, split))
    assert (a.free == b.free).all() and a.losses == pytest.approx(b.losses, abs=1e-5)


def test_large_notebooks_are_read_a_few_at_a_time_with_the_same_marks(monkeypatch):
    student, batch, rows = learner().student.eval(), STREAM.batch(0, 7, 48), set()
    whole = predict(student, student, [batch], CPU.device)
    monkeypatch.setattr("cogito.trial.score.predictions.CPU_COPIES", 8000)
    student.reader.register_forward_pre_hook(lambda _, given: rows.add(len(given[0])))
    parts = predict(student, student, [batch], CPU.device)
    assert max(rows) < 7 * 4 and (whole.free == parts.free).all()
    assert whole.losses == pytest.approx(parts.losses, abs=1e-5)


def test_weight_decay_and_the_tables_step_size_take_effect():
    def table(**recipe):
        each = learner(**recipe)
        before = each.student.reader.embed.table.weight.clone()
        each.step(STREAM.batch(0, 2, 48), 0.5)
        return before, each.student.reader.embed.table.weight

    (before, usual), decayed, fast = table(), table(weight_decay=0.2)[1], table(table_step=0.6)[1]
    torch.testing.assert_close(usual - decayed, 0.1 * before)
    assert (fast - before).abs().max().item() == pytest.approx(0.3, rel=0.01)


def test_a_compiled_block_agrees_with_the_plain_one(monkeypatch):
    """Traced as for the compiler. `scripts/gpu-check` also runs the kernels that it writes."""
    graphs, compile_ = [], torch.compile

    def backend(graph, inputs):
        graphs.append(graph)
        return graph

    monkeypatch.setattr(torch, "compile", lambda f, **_: compile_(f, backend=backend, dynamic=True))
    monkeypatch.setenv("CXX", "sh")
    torch.manual_seed(0)
    block, x = SelfAttention(16, 2), torch.randn(3, 7, 16)

    def results(time):
        y = block(x[:, :time].clone(), rotation(torch.arange(time), 8))[0]
        return y, torch.autograd.grad(y.square().sum(), list(block.parameters()))

    expected = [results(5), results(7)]
    compile.compile_blocks(block)
    torch.testing.assert_close([results(5), results(7)], expected, atol=1e-4, rtol=1e-4)
    assert len(graphs) == 1 and "complex" not in graphs[0].code


def test_with_no_compiler_nothing_is_compiled(monkeypatch):
    monkeypatch.setenv("CXX", "no-such-compiler")
    block = SelfAttention(16, 2)
    compile.compile_blocks(block)
    assert "forward" not in vars(block)


def test_a_trial_is_compiled_only_where_that_repays(monkeypatch):
    compiled, job = [], train_job(planted("Tiny"), steps=1, pass_line=None)
    monkeypatch.setattr("cogito.trial.train.trainer.compile_blocks", compiled.append)
    monkeypatch.setattr(compile, "WORTH_IT", 0)
    train(job, CPU)
    assert not compiled  # since no CPU gains by it
    on_a_card = partial(compile.repays, device=torch.device("cuda"))
    monkeypatch.setattr("cogito.trial.train.trainer.repays", lambda job, device: on_a_card(job))
    monkeypatch.setattr(compile, "WORTH_IT", 2 * 512 * 36_000)  # two of its steps
    for steps in (1, 2):
        train(train_job(planted("Tiny"), steps=steps, pass_line=None), CPU)
        assert len(compiled) == steps - 1


@pytest.mark.parametrize("recordable", [True, False])
def test_replay_takes_each_step_once_with_its_own_batch(recordable, monkeypatch):
    """With a stand-in for a CUDA graph, which runs nothing while it records."""
    taken, recording = [], []

    def step(inputs):
        if not recording:
            return taken.append(inputs.books.tolist())
        if not recordable:
            raise RuntimeError("operation not permitted when stream is capturing")
        recording[0].replay = lambda: taken.append(inputs.books.tolist())

    @contextmanager
    def graph(target, *_):
        recording.append(target)
        try:
            yield
        finally:
            recording.clear()

    for name in ("Stream", "CUDAGraph", "current_stream", "graph_pool_handle"):
        monkeypatch.setattr(torch.cuda, name, Mock)
    monkeypatch.setattr(torch.cuda, "graph", graph)
    monkeypatch.setattr(torch.cuda, "stream", nullcontext)
    replay, batches = CudaGraphs(), [STREAM.batch(n, 2, 48 + n % 2) for n in range(10)]
    with nullcontext() if recordable else pytest.raises(GraphFault, match="not permitted"):
        for inputs in map(learner().on_device, batches):
            replay(step, inputs)
    assert taken == [batch.books.tolist() for batch in batches[: 10 if recordable else 4]]
    assert len(replay.graphs) == 2 * recordable
    pool = replay.pool
    replay.clear()
    assert not replay.graphs and replay.pool is not pool


@pytest.mark.parametrize("name", ["full-attention", "indexed", "cells-topk", "cells-positional"])
def test_questions_that_share_a_notebook_train_as_those_with_copies_do(name):
    gate, design = load_gate("quick"), load_design(name)
    student = build(design, gate.sizes[0].shape(16))
    inputs = TensorBatch.of(Stream(gate.level("quote").task, "a", 0).batch(0, 3, 300), CPU.device)

    def gradients():
        found = torch.autograd.grad(training_loss(student, inputs), [*student.parameters()])
        return torch.cat([x.flatten() for x in found])

    assert student.shares_notebook
    shared, student.shares_notebook = gradients(), False
    assert (shared - gradients()).norm() < 1e-4 * shared.norm()


EXACT_ON_ONEDNN = products.onednn_repays() or torch.backends.cpu.get_cpu_capability() == "AVX2"


@pytest.mark.skipif(not EXACT_ON_ONEDNN, reason="oneDNN may round to bf16 on this CPU")
@pytest.mark.parametrize(("design", "length"), [("cells", 128), ("full-attention", 1100)])
def test_products_through_onednn_give_the_gradient_that_mkl_does(design, length, monkeypatch):
    monkeypatch.setattr(products, "onednn_repays", lambda: True)

    def gradients(context):
        student = build(load_design(design), SHAPE)
        with context:
            assert torch.get_float32_matmul_precision()  # which a user's layer may ask
            training_loss(
                student, TensorBatch.of(STREAM.batch(0, 2, length), CPU.device)
            ).backward()
        return [p.grad for p in student.parameters()]

    quick = gradients(products.quickest_products(torch.zeros(1, 2048)))
    assert torch.get_float32_matmul_precision() == "highest"
    torch.testing.assert_close(quick, gradients(nullcontext()), atol=1e-5, rtol=1e-3)
