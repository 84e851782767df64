"""Each shipped layer against its definition, token by token, and against transformers' own."""

import pytest
import torch
from torch.nn import functional as F

from cogito.config.load_design import load_design
from cogito.config.overrides import as_yaml, difference, vary
from cogito.config.plugins import load_class
from cogito.specs.base import InputError
from cogito.students.baselines import linear
from cogito.students.baselines.recurrence import FASTEST_CHANNEL_DECAY, recur
from cogito.students.baselines.window import SlidingWindow
from cogito.trial.build import build
from tests.kit import PLANTED, train_job, write_files, write_yaml

LINEAR = ["linear-attention", "retnet", "gla", "mamba2", "deltanet", "gated-deltanet"]
SHAPE = train_job("cells", "quick").size.shape(8)


def token_by_token(q, k, v, state, decay=None, strength=None):
    outputs = []
    for t in range(v.shape[2]):
        key, value = k[:, :, t, :, None], v[:, :, t, None]
        if decay is not None:
            state = state * decay[:, :, t, :, None].exp()
        if strength is not None:
            value = strength[:, :, t, None] * (value - key.mT @ state)
        state = state + key * value
        outputs.append(q[:, :, t, None] @ state)
    return torch.cat(outputs, dim=2), state


def assert_close(first, second):
    torch.testing.assert_close(first, second, atol=2e-4, rtol=1e-3)


@pytest.mark.parametrize("time", [1, 32, 75])
@pytest.mark.parametrize("name", LINEAR)
def test_a_layer_and_its_gradient_are_those_of_its_definition(name, time, monkeypatch):
    torch.manual_seed(0)
    layer, x = load_class(load_design(name).mixer)(16, 8), torch.randn(2, time, 16)
    for weight in layer.parameters():  # so that the decays are far from their slow start
        weight.data += torch.randn_like(weight) * (3 if weight.ndim == 1 else 0.1)

    def results():
        y, state = layer(x, layer(x.flip(1))[1])
        loss = y.sin().mean() + state["memory"].sin().mean()
        return y, state, torch.autograd.grad(loss, [*layer.parameters()])

    chunked = results()
    monkeypatch.setattr(linear, "recur", token_by_token)
    assert_close(chunked, results())


def inputs(width=1):
    torch.manual_seed(0)
    q, k, v = F.normalize(torch.randn(3, 2, 2, 70, 8), dim=-1)
    return q, k, v, torch.zeros(2, 2, 8, 8), -torch.rand(2, 2, 70, width), torch.rand(2, 2, 70, 1)


@pytest.mark.parametrize(("width", "decay"), [(1, -200), (8, FASTEST_CHANNEL_DECAY)])
def test_the_fastest_decay_overflows_nothing(width, decay):
    *given, slow, _ = inputs(width)
    fast = torch.full_like(slow, decay).requires_grad_()
    assert_close(found := recur(*given, fast), token_by_token(*given, fast))
    assert torch.autograd.grad(found[0].sum(), fast)[0].isfinite().all()


def test_the_gated_delta_rule_is_that_of_transformers():
    from transformers.models.qwen3_next.modeling_qwen3_next import torch_chunk_gated_delta_rule

    q, k, v, state, decay, strength = inputs()
    given = (x.transpose(1, 2) for x in (q, k, v, decay[..., 0], strength[..., 0]))
    y, last = torch_chunk_gated_delta_rule(*given, output_final_state=True)
    assert_close(recur(q * 8**-0.5, k, v, state, decay, strength), (y.transpose(1, 2), last))


def test_mamba2_with_the_weights_of_transformers_layer_gives_its_outputs():
    from transformers import Mamba2Config
    from transformers.models.mamba2.modeling_mamba2 import Mamba2Mixer

    torch.manual_seed(0)
    sizes = {"hidden_size": 16, "expand": 1, "num_heads": 2, "head_dim": 8, "state_size": 8}
    theirs = Mamba2Mixer(Mamba2Config(**sizes, n_groups=1, use_conv_bias=False, chunk_size=16), 0)
    ours, x = linear.Mamba2(16, 8), torch.randn(2, 70, 16)

    def reordered(weight):  # from queries, keys and values, to x, B and C
        return torch.cat(weight.split([8, 8, 16])[::-1])

    projections = ours.gate.weight, reordered(ours.project.weight), ours.selective.project.weight
    weights = {"in_proj.weight": torch.cat(projections), "out_proj.weight": ours.out.weight}
    weights |= {"conv1d.weight": reordered(ours.convolution.weight)[:, 0], "D": ours.skip.flatten()}
    weights |= {"dt_bias": ours.selective.bias, "A_log": ours.selective.log_rate}
    theirs.load_state_dict(weights | {"norm.weight": torch.ones(16)})
    assert_close(ours(x)[0], theirs(x))


def test_a_sliding_window_sees_its_last_tokens_and_no_others():
    torch.manual_seed(0)
    layer, x = SlidingWindow(16, state_size=8), torch.randn(1, 200, 16)
    y = layer(x)[0]
    for t in (4, 130, 199):
        assert_close(y[:, t], layer(x[:, t - 4 : t + 1])[0][:, -1])
        assert not torch.allclose(y[:, t], layer(x[:, t - 3 : t + 1])[0][:, -1], atol=1e-3)


@pytest.mark.parametrize("name", [*LINEAR, "sliding-window", "hybrid"])
def test_the_state_has_the_size_that_is_asked_for(name):
    model = build(load_design(name, ["state_size=128"]), SHAPE).eval()
    notebook = model.write(torch.zeros(1, 200, dtype=torch.long))
    held = sum(
        x.numel() for key, x in notebook.items() if key.endswith(("memory", "keys", "values"))
    )
    assert held == SHAPE.layers * SHAPE.width * 128


def test_shipped_mixers_are_named_varied_and_mixed_with_a_users_own():
    hybrid = vary(load_design("gla"), {"mixer": "gated-deltanet + sliding-window"})
    write_files({"h.yaml": as_yaml(hybrid), "planted.py": PLANTED.read_text()})
    assert (
        hybrid.fingerprint == load_design("hybrid").fingerprint == load_design("h.yaml").fingerprint
    )
    assert difference(load_design("gla"), load_design("mamba2")) == {"mixer": "mamba2"}
    mixed = load_design(
        write_yaml("m.yaml", {"name": "m", "mixer": ["gla", "planted.py:MovingAverage"]})
    )
    assert [type(x).__name__ for x in build(mixed, SHAPE).mixers[:2]] == ["Gla", "MovingAverage"]
    with pytest.raises(InputError, match="Did you mean 'mamba2'"):
        load_design(write_yaml("m.yaml", {"name": "m", "mixer": ["gla", "mamba"]}))
    with pytest.raises(InputError, match="state_size: give a multiple of 4"):
        build(load_design("gla", ["state_size=7"]), SHAPE)
