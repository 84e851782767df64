import pytest
import torch

from cogito.config.catalog import shipped
from cogito.config.load_design import load_design
from cogito.specs.base import InputError
from cogito.specs.size import SIZES, Size
from cogito.students import layers, notebook
from cogito.students.reads import attend_to_best
from cogito.students.windows import Windows
from cogito.tasks.task import Stream
from cogito.trial.batch import TensorBatch, rows
from cogito.trial.build import build, pack
from cogito.trial.checks.integrity import faults
from cogito.trial.hardware import WorkerContext
from cogito.trial.op_counter import MemoryMeter, Observer, tensors
from cogito.trial.sizing import fit
from cogito.trial.train.step import Learner, training_loss
from tests.kit import CPU, PLANTED, train_job, write_yaml

TINY = Size.model_validate(SIZES["tiny"])
SHAPE = TINY.shape(8)
SCRATCH = [name for name in shipped("design") if not load_design(name).backbone]


def student(name, *overrides):
    return build(load_design(name, overrides), SHAPE).eval()


def own_job(name):
    if load_design(name).gate == "state":
        return train_job(name, "state", "mod7")
    if load_design(name).gate == "ledger":
        return train_job(name, "ledger", "arithmetic").model_copy(update={"length": 36})
    if load_design(name).gate == "hops":
        return train_job(name, "hops", "up-to-two")
    return train_job(name, "quick", "keyed").model_copy(update={"length": 150})


def tokens(*shape):
    return torch.randint(8, shape, generator=torch.Generator().manual_seed(0))


@pytest.mark.parametrize("name", SCRATCH)
def test_every_design_fits_is_sound_and_trains_all_of_its_parameters(name):
    job = own_job(name)
    fitted = fit(job.design, TINY, job.vocabulary)
    assert fitted.parameters == pytest.approx(TINY.parameters, rel=0.05)
    model = build(job.design, fitted.shape)
    assert faults(job, fitted.shape, pack(model.state_dict()), CPU) == []
    stream = Stream(job.task, "training", 0)
    learner = Learner(model, stream, job.recipe, "float32", CPU)
    learner.backward(learner.on_device(stream.batch(0, 2, job.length)))
    idle = [key for key, p in model.named_parameters() if p.grad is None or not p.grad.any()]
    assert idle == []


@pytest.mark.parametrize("size", list(SIZES)[1:])
def test_every_notebook_design_fits_every_size(size, monkeypatch):
    for name in ("normal_", "kaiming_uniform_", "orthogonal_"):  # which are slow with no memory
        monkeypatch.setattr(torch.nn.init, name, lambda tensor, *_, **__: tensor)
    size = Size.model_validate(SIZES[size])
    designs = [design for design in map(load_design, SCRATCH) if not design.hf]
    with torch.device("meta"):
        counts = [fit(design, size, 8).parameters for design in designs]
    assert counts == pytest.approx([size.parameters] * len(designs), rel=0.05)


@pytest.mark.parametrize("length", [1, 40, 128, 129, 216, 217, 1000])
def test_windows_cover_the_book_and_hold_any_fact_whole(length):
    windows = Windows.over(length, 128)
    for first in range(length):
        last = min(first + 35, length)
        assert any(start <= first and last <= start + windows.size for start in windows.starts)
    assert student("uncompressed").write(tokens(1, length))["keys"].shape[2] == length
    assert student("averaged").write(tokens(1, length))["keys"].shape[2] == -(-length // 16)


@pytest.mark.parametrize("name", ["cells", "cells-positional", "uncompressed", "averaged-anchored"])
def test_a_streamed_notebook_equals_one_written_at_once(name, monkeypatch):
    model, book = student(name), tokens(2, 700)
    whole = model.write(book)
    monkeypatch.setattr(notebook, "CPU_CHUNK", 512)
    torch.testing.assert_close(model.write(book), whole, atol=1e-4, rtol=0)


@torch.no_grad()
def test_only_the_notebook_grows_with_the_book():
    def spare(length):
        book, model = tokens(1, length), student("cells")
        with MemoryMeter() as meter:
            notes = model.write(book)
        return meter.peak_bytes - sum(entry.nbytes for entry in notes.values())

    assert spare(2**15) <= 1.02 * spare(2**13)


def test_content_addresses_carry_no_place():
    book = tokens(1, 128 + 88 * 2)

    def last_window(name, start):
        return student(name).write(book[:, start:])["values"][:, :, -16:]

    torch.testing.assert_close(last_window("cells", 0), last_window("cells", 88), atol=1e-4, rtol=0)
    assert not torch.allclose(*(last_window("cells-positional", s) for s in (0, 88)), atol=1e-2)


def test_anchors_are_the_marker_and_its_key():
    book = tokens(1, 32) % 4
    book[0, 21] = 4
    states = torch.arange(32.0)[None, :, None]
    notes = student("averaged-anchored").writer(states, book)
    assert notes[0, 4:, 0].tolist() == [23.5, 21, 22, 23]


@pytest.mark.parametrize("length", [48, 150])
def test_reconstruction_adds_a_loss(length):
    model, book = student("averaged-reconstruct"), tokens(2, length)
    loss = model.auxiliary(book, model.write(book))["reconstruction"]
    assert loss.item() == pytest.approx(torch.tensor(8.0).log().item(), abs=0.1)


@pytest.mark.parametrize("slots", [40, 400])
def test_top_k_equals_attention_with_the_rest_masked(slots):
    torch.manual_seed(0)
    q, keys, values = torch.randn(2, 2, 5, 8), *torch.randn(2, 2, 2, slots, 8)
    scores = q @ keys.mT / 8**0.5
    cut = scores.sort(descending=True).values[..., 5:6]
    expected = scores.masked_fill(scores < cut, -torch.inf).softmax(dim=-1) @ values
    torch.testing.assert_close(attend_to_best(q, keys, values, 6), expected)


@pytest.mark.parametrize("new", [1, 3, 7])
def test_the_bf16_attention_path_agrees_with_the_library(new):
    torch.manual_seed(0)
    q, k, v = torch.randn(3, 2, 2, 7, 8, requires_grad=True)
    expected = torch.nn.functional.scaled_dot_product_attention(q, k, v, is_causal=True)[
        :, :, -new:
    ]
    torch.testing.assert_close(layers.attend(q[:, :, -new:], k, v, causal=True), expected)
    with torch.autocast("cpu", torch.bfloat16):
        quick = layers.attend(q[:, :, -new:], k, v, causal=True)
    torch.testing.assert_close(quick.float(), expected, atol=0.05, rtol=0)


@pytest.mark.parametrize("name", ["cells-topk", "notes", "full-attention", "ledger", "two-level"])
def test_bf16_gradients_point_the_same_way(name):
    job = train_job(name, "quick", "keyed")
    stream = Stream(job.task, "training", 0)

    def gradient(precision):
        model = build(job.design, SHAPE)
        learner = Learner(model, stream, job.recipe, precision, CPU)
        learner.backward(learner.on_device(stream.batch(0, 2, 48)))
        return torch.cat([p.grad.flatten() for p in model.parameters()])

    assert torch.cosine_similarity(gradient("float32"), gradient("bfloat16"), dim=0) > 0.98


def test_full_attention_reads_as_one_sequence():
    model, text = student("full-attention"), tokens(2, 30)
    split = model.read(model.write(text[:, :20]), text[:, 20:])
    torch.testing.assert_close(split, model.read({}, text)[:, 20:], atol=1e-5, rtol=0)


@pytest.mark.parametrize(
    "name", ["mamba2", "qwen3_5_text", "bamba", "gpt2", "llama", "mamba", "falcon_mamba"]
)
def test_a_transformers_model_reads_from_its_cache_as_from_the_book(name):
    model, text = student(write_yaml("hf.yaml", {"name": "hf", "hf": name})), tokens(2, 30)

    def with_gradient(logits):
        table = model.model.get_input_embeddings().weight
        return logits, torch.autograd.grad(logits.square().sum(), table)

    split = with_gradient(model.read(model.write(text[:, :20]), text[:, 20:]))
    whole = with_gradient(model.model(text, **model.arguments).logits[:, 20:])
    torch.testing.assert_close(split, whole, atol=1e-3, rtol=1e-3)


def test_a_model_type_whose_cache_cannot_be_trusted_is_refused_with_the_reason():
    with pytest.raises(InputError, match="rwkv gives other logits for a batch that goes on"):
        student(write_yaml("hf.yaml", {"name": "hf", "hf": "rwkv"}))


def test_a_mixer_keeps_its_own_initialisation_and_gets_its_options():
    fields = {"name": "m", "mixer": f"{PLANTED}:MovingAverage", "options": {"kernel": 5}}
    model = student(write_yaml("m.yaml", fields))
    assert [m.out.weight.unique().item() for m in model.mixers] == pytest.approx(
        [0.01, 0.02, 0.03, 0.04]
    )
    assert model.mixers[0].conv.kernel_size == (5,)
    placed, book = student("m.yaml", "positions=true"), {"book": tokens(1, 9)}
    assert not torch.allclose(placed.read(book, tokens(1, 3)), model.read(book, tokens(1, 3)))


@pytest.mark.parametrize("name", [name for name in SCRATCH if not load_design(name).mixer])
def test_a_step_reads_no_value_and_a_static_one_never_touches_the_host(name):
    """What a CUDA graph needs. The meta device has no values to read, and stands for the GPU."""

    class OnDevice(Observer):
        def observe(self, func, args, kwargs, result):
            assert all(x.is_meta for x in tensors((args, kwargs, result))), func

    job, context = own_job(name), WorkerContext(torch.device("meta"))
    model, stream = (
        build(job.design, TINY.shape(job.vocabulary)).to(context.device),
        Stream(job.task, "training", 0),
    )
    batch = stream.batch(0, 2, 12 if model.trace else 2 * job.length)
    notes = {key: rows(value, context.device) for key, value in batch.annotations.items()}
    inputs = TensorBatch.of(batch, context.device, model.trace)._replace(annotations=notes)
    with OnDevice():
        training_loss(model, inputs).backward()
    assert model.static and any(x.grad is not None for x in model.parameters())


def test_an_initial_value_lets_transformers_gated_deltanet_remember():
    options = {"layer_types": "linear_attention", "initial": {"dt_bias": -6}}
    design = write_yaml("hf.yaml", {"name": "hf", "hf": "qwen3_5_text", "options": options})

    def pull(*overrides):
        model, book = student(design, *overrides), tokens(4, 40)
        other = torch.cat([(book[:, :4] + 1) % 8, book[:, 4:]], dim=1)
        first, second = (model.read(model.write(b), tokens(4, 2)) for b in (book, other))
        return (first - second).abs().mean()

    assert pull() > 20 * pull("initial={}")


@pytest.mark.parametrize(
    ("name", "older"),
    [
        ("two-level", {"recall.layers.": "reads.", "recall.": "index."}),
        ("read-loop", {"recall.layers.": "reads.", "recall.waypoints.": "waypoints."}),
        ("ledger", {"base.": "host.", "memory.": "aid."}),
    ],
)
def test_weights_load_under_the_names_of_format_3(name, older):
    saved = student(name).state_dict()
    renamed = {
        next((older[x] + key[len(x) :] for x in older if key.startswith(x)), key): value
        for key, value in saved.items()
    }
    loaded = build(load_design(name), SHAPE, 1, pack(renamed)).state_dict()
    assert renamed.keys() != saved.keys() and all(map(torch.equal, saved.values(), loaded.values()))
