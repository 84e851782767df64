"""The faults of GPU servers, injected into stand-ins for torch's CUDA functions."""

import errno
import platform
from dataclasses import replace
from unittest.mock import Mock

import pytest
import torch
from torch._dynamo.backends.common import aot_autograd

from cogito.config import hub
from cogito.config.load_design import load_design
from cogito.specs.base import InputError
from cogito.specs.jobs import FitJob, SurveyJob
from cogito.students import layers
from cogito.tasks.load_gate import load_gate
from cogito.trial import estimate, hardware, sizing, survey
from cogito.trial.batch import Splitter
from cogito.trial.train import compile
from cogito.trial.train.step import Learner
from cogito.trial.train.trainer import train
from cogito.trial.worker import perform
from tests.kit import CPU, inline, planted, pocket_gate, train_job

GIB = 2**30
OLD_DRIVER = "The NVIDIA driver on your system is too old (found version 12040).\nPlease update."
NO_IMAGE = "CUDA error: no kernel image is available for execution on the device"
TAKEN = "CUDA error: CUDA-capable device(s) is/are busy or unavailable"


@pytest.fixture
def cards(monkeypatch):
    """Each is its free bytes of 80 GiB, or the error of its first kernel."""
    states, ones = [], torch.ones

    def kernel(*shape, device=None, **more):
        if getattr(device, "type", "") == "cuda" and isinstance(states[device.index], str):
            raise RuntimeError(states[device.index])
        return ones(*shape, **more)

    stand_ins = {
        "device_count": lambda: len(states),
        "set_device": lambda card: None,
        "mem_get_info": lambda card: (states[card.index], 80 * GIB),
        "memory_reserved": lambda card: 0,
        "get_device_name": lambda card: "a card",
        "get_device_capability": lambda card: (7, 0),
    }
    for name, stand_in in stand_ins.items():
        monkeypatch.setattr(torch.cuda, name, stand_in)
    monkeypatch.setattr(torch, "ones", kernel)
    return states


@pytest.mark.parametrize(
    ("state", "mend"),
    [
        (OLD_DRIVER, "Install the torch"),
        (NO_IMAGE, "Install the torch"),
        (TAKEN, "See what holds it"),
        (GIB // 4, "only 256 MiB free. See what holds it"),
    ],
)
def test_a_wrong_torch_or_a_busy_card_stops_the_first_command_with_its_mend(cards, state, mend):
    cards.append(state)
    said = inline("exam", "cells", "--gate", pocket_gate(), status=2)
    assert mend in said and "--device cpu" in said and len(said.splitlines()) == 1


def test_one_bad_card_is_left_out(cards, capsys):
    cards += [70 * GIB, TAKEN, 70 * GIB]
    assert survey.survey(SurveyJob(device=None), CPU).devices == ("cuda:0", "cuda:2")
    assert "Going on without cuda:1" in capsys.readouterr().err
    with pytest.raises(InputError, match="has no bf16"):
        survey.survey(SurveyJob(device="cuda", precision="bfloat16"), CPU)


@pytest.mark.parametrize(
    "message",
    [
        "CUDA error: out of memory",
        "CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling `cublasCreate(handle)`",
        "Triton Error [CUDA]: out of memory",
    ],
)
@pytest.mark.parametrize(("free", "found"), [(70, "out of memory"), (2, "card")])
def test_a_lack_of_memory_is_the_cards_fault_if_others_hold_it(
    cards, monkeypatch, message, free, found
):
    cards.append(free * GIB)
    monkeypatch.setattr(sizing, "fit_job", Mock(side_effect=RuntimeError(message)))
    job = FitJob(design=load_design("cells"), size=train_job("cells").size, vocabulary=8)
    failure = perform(job, replace(CPU, device=torch.device("cuda:0")))
    assert (failure.cause or failure.outcome) == found


def test_a_batch_is_not_split_while_a_graph_is_recorded(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_current_stream_capturing", lambda: True)
    work, inputs = Mock(side_effect=torch.OutOfMemoryError), Mock(books=Mock(__len__=lambda _: 8))
    with pytest.raises(torch.OutOfMemoryError):
        Splitter()(work, inputs)
    assert work.call_count == 1


def test_graphs_are_dropped_when_the_books_grow(monkeypatch):
    replay, start = Mock(side_effect=lambda step, inputs: step(inputs)), Learner.__init__
    monkeypatch.setattr(
        Learner, "__init__", lambda x, *a: start(x, *a) or setattr(x, "replay", replay)
    )
    train(train_job(planted("Tiny"), level="lookup", steps=12, pass_line=None), CPU)
    assert (replay.call_count, replay.clear.call_count) == (12, 1)


def test_a_backward_pass_that_cannot_be_compiled_runs_plainly(monkeypatch):
    refusal, compile_ = Mock(side_effect=RuntimeError("no kernel")), torch.compile
    backend = aot_autograd(fw_compiler=lambda graph, _: graph, bw_compiler=lambda *_: refusal())
    monkeypatch.setattr(torch, "compile", lambda f, **_: compile_(f, backend=backend, dynamic=True))
    monkeypatch.setenv("CXX", "sh")
    block, x = layers.FeedForward(8, 16), torch.randn(3, 5, 8)
    expected = torch.autograd.grad(block(x).sum(), block.up.weight)
    compile.compile_blocks(block)
    torch.testing.assert_close(torch.autograd.grad(block(x).sum(), block.up.weight), expected)
    assert refusal.called


def test_a_notebook_past_the_kernels_stride_is_read_by_two_products(monkeypatch):
    q, k, v = torch.randn(1, 2, 3, 8), *torch.randn(2, 1, 2, 40, 8)
    expected = layers.attend(q, k, v)
    monkeypatch.setattr(layers, "LARGEST_STRIDE", k.stride(0) - 1)
    monkeypatch.setattr(layers.F, "scaled_dot_product_attention", None)
    torch.testing.assert_close(layers.attend(q, k, v), expected)


@pytest.mark.parametrize("size", ["tiny", "5m", "10m", "30m", "50m"])
@pytest.mark.parametrize("name", ["cells", "latent", "averaged", "full-attention"])
def test_fitted_widths_are_multiples_of_eight(name, size):
    size = load_gate("quick").size(size)
    with torch.device("meta"):
        fitted = sizing.fit(load_design(name), size, 8)
    shape = fitted.shape
    widths = shape.width, shape.hidden, shape.hidden * shape.encoder_width // shape.width
    assert [x % 8 for x in widths] == [0, 0, 0]
    assert fitted.parameters == pytest.approx(size.parameters, rel=0.03)


def test_an_estimate_scales_only_the_time_that_grows_with_the_work():
    assert estimate.along((1, 101), (5, 6), 1001) == pytest.approx(15)


def test_workers_turn_cudnns_attention_off_and_take_a_plain_path_on_a_mac(monkeypatch):
    torch.backends.cuda.enable_cudnn_sdp(True)
    monkeypatch.setattr(torch, "set_flush_denormal", Mock())  # which would outlast this test
    monkeypatch.setattr(platform, "machine", lambda: "arm64")
    monkeypatch.setattr(platform, "libc_ver", lambda: ("", ""))
    monkeypatch.setattr(hardware.Path, "write_text", Mock(side_effect=FileNotFoundError))
    for owner, name in ((hardware.ctypes, "CDLL"), (torch.cpu, "_is_avx512_bf16_supported")):
        monkeypatch.setattr(owner, name, None)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 0)
    hardware.tune_process()
    assert not torch.backends.cuda.cudnn_sdp_enabled()
    assert survey.survey(SurveyJob(device="cpu"), CPU).precision == "float32"


def test_a_precision_that_is_asked_for_is_used_and_recorded():
    words = ("exam", "full-attention", "--gate", pocket_gate(steps=2), "--arm", "candidate")
    usual, asked = inline(*words), inline(*words, "--precision", "BF16")
    assert [x["hardware"]["precision"] for x in (usual, asked)] == ["float32", "bfloat16"]
    assert asked["command"].endswith("--precision bfloat16")
    tries = [x["levels"][0]["arms"]["candidate"]["tries"][0]["curve"] for x in (usual, asked)]
    assert tries[0] != tries[1]
    assert "Did you mean 'float32'" in inline(*words, "--precision", "float23", status=2)


def test_a_folder_whose_locks_do_not_work_is_refused(monkeypatch):
    monkeypatch.setattr("fcntl.lockf", Mock(side_effect=OSError(errno.ENOLCK, "No locks")))
    said = inline("exam", "full-attention", "--gate", pocket_gate(), status=1)
    assert "its locks do not work (No locks)" in said and "--db" in said


def test_a_proxy_error_from_the_hub_is_one_line(monkeypatch):
    class ProxyError(Exception):
        pass

    monkeypatch.setattr("huggingface_hub.snapshot_download", Mock(side_effect=ProxyError("403")))
    with pytest.raises(InputError, match=r"download failed \(ProxyError: 403\)"):
        hub.fetch("some/model")
