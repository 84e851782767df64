import pytest
import torch

from cogito.config.load_design import load_design
from cogito.specs.size import Shape
from cogito.students import layers
from cogito.trial.build import build

SHAPE = Shape(vocabulary=7, width=16, hidden=16, heads=2, layers=3, encoder_width=16, window=16)
TOKENS = torch.randint(7, (3, 13), generator=torch.Generator().manual_seed(0))
FORMS = [("ict-dense",), ("ict-sparse",), ("ict-sparse", "period=5"), ("ict-dense", "window=null")]


def student(name, *overrides, shape=SHAPE):
    return build(load_design(name, overrides), shape).eval()


def assert_close(a, b):
    torch.testing.assert_close(a, b, atol=1e-5, rtol=0)


def gradient(model, logits):
    return torch.autograd.grad(logits.square().sum(), list(model.parameters()))


@pytest.mark.parametrize("form", FORMS)
def test_one_more_pass_than_tokens_equals_true_recurrence_and_two_do_not(form):
    model = student(*form)
    exact, state = model.run({}, TOKENS)
    in_passes, after = model.run({}, TOKENS, TOKENS.shape[1] + 1)
    assert_close((in_passes, after), (exact, state))
    assert_close(gradient(model, in_passes), gradient(model, exact))
    two, block = model.run({}, TOKENS, 2)[0], model.period or 1
    assert_close(two[:, : 2 * block], exact[:, : 2 * block])
    assert not torch.allclose(two[:, 2 * block], exact[:, 2 * block], atol=1e-4)


@pytest.mark.parametrize("form", [*FORMS, ("written-state",)])
@pytest.mark.parametrize("piece", [1, 2, 3])
def test_cached_decoding_equals_uncached(form, piece):
    model, state, parts = student(*form), {}, []
    for tokens in TOKENS.split(piece, dim=1):
        logits, state = model.advance(state, tokens)
        parts.append(logits)
    assert_close(torch.cat(parts, dim=1), model.read({}, TOKENS))


def test_passes_go_on_from_the_middle_of_a_block():
    model = student("ict-sparse", "period=3")
    start = model.write(TOKENS[:, :4])
    assert_close(model.run(start, TOKENS[:, 4:], 9)[0], model.read({}, TOKENS)[:, 4:])


def test_the_sparse_form_runs_a_block_at_a_time_and_moves_its_intent_only_between_them():
    model, widths = student("ict-sparse", "period=4"), []
    model.fuse.register_forward_hook(lambda _, inputs, out: widths.append(out.shape[1]))
    model.read({}, TOKENS)
    assert widths == [5, 5, 5, 1]
    intents = [model.write(TOKENS[:, :n])["intent"] for n in (4, 7, 8)]
    assert torch.allclose(*intents[:2], atol=1e-5) and not torch.allclose(*intents[1:], atol=1e-3)


def test_what_is_carried_does_not_grow():
    model = student("ict-dense")
    short, long = (model.write(TOKENS.repeat(1, n)) for n in (1, 3))
    assert {k: v.shape for k, v in short.items()} == {k: v.shape for k, v in long.items()}


def test_a_stop_gradient_changes_the_gradient_and_not_the_logits():
    models = [student("ict-dense", f"training.kind={k}") for k in ("through-time", "stop-gradient")]
    logits = [model.read({}, TOKENS) for model in models]
    assert_close(*logits)
    through, stopped = (gradient(*pair) for pair in zip(models, logits, strict=True))
    assert not torch.allclose(through[0], stopped[0], atol=1e-4)
    assert all(x.any() for x in stopped)


def test_only_training_in_passes_has_a_rehearsal():
    assert student("ict-dense").rehearse({}, TOKENS, {}) is None
    two, three = (student("ict-two-pass", f"training.passes={n}") for n in (2, 3))
    assert_close(two.read({}, TOKENS), three.read({}, TOKENS))
    assert not torch.allclose(two.rehearse({}, TOKENS, {}), three.rehearse({}, TOKENS, {}))


def test_a_deep_model_takes_its_intent_from_the_second_last_layer():
    model = student("ict-dense", shape=SHAPE.model_copy(update={"layers": 8}))
    intent, feed = model.write(TOKENS[:, :3])["intent"][..., 0].sum(), model.decoder.feed
    weights = [feed[6].up.weight, feed[7].up.weight]
    used = torch.autograd.grad(intent, weights, allow_unused=True)
    assert [x is not None for x in used] == [True, False]


def test_written_state_reads_back_what_it_wrote_itself():
    model = student("written-state")
    logits = model.read({}, TOKENS)
    trace = torch.cat([TOKENS[:, :1], logits.argmax(dim=-1)[:, 1:]], dim=1)
    assert_close(model.rehearse({}, TOKENS, {"trace": trace}), logits)
    assert not torch.allclose(model.rehearse({}, TOKENS, {"trace": (trace + 1) % 7}), logits)


@pytest.mark.parametrize(("new", "total"), [(1, 4), (1, 9), (5, 8), (9, 9)])
def test_near_attention_equals_a_banded_mask(new, total, monkeypatch):
    monkeypatch.setattr(layers, "NEAR_QUERIES", 2)
    q, k, v = torch.randn(3, 2, 2, total, 8, generator=torch.Generator().manual_seed(0))
    back = torch.arange(total)[:, None] - torch.arange(total)
    expected = torch.nn.functional.scaled_dot_product_attention(q, k, v, (back >= 0) & (back < 4))
    assert_close(layers.attend_near(q[:, :, -new:], k, v, 4), expected[:, :, -new:])
