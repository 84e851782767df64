"""The ledger on small random Hugging Face models. Nothing is downloaded."""

import json
from pathlib import Path

import pytest
import safetensors.torch
import torch
import transformers

from cogito.exam.request import make_request
from cogito.specs.base import InputError
from cogito.students.ledger import pretrained
from cogito.students.ledger.graft import Graft
from cogito.tasks.task import Stream
from cogito.trial.build import build, pack
from cogito.trial.checks.integrity import faults
from cogito.trial.sizing import fit
from cogito.trial.train.step import Learner
from tests.kit import CPU, tiny_backbone, train_job

TEXT = torch.randint(1, 95, (2, 9), generator=torch.Generator().manual_seed(0))


@pytest.fixture(scope="module", params=["gpt2", "gpt_neox", "llama"])
def folder(request, tmp_path_factory):
    return tiny_backbone(request.param, tmp_path_factory.mktemp("backbone"))


def stirred(module):
    torch.manual_seed(0)
    for parameter in module.parameters():
        parameter.data += 0.2 * torch.randn_like(parameter) * parameter.requires_grad
    return module.eval()


@pytest.fixture
def graft(folder):
    return stirred(Graft.attach(pretrained.load(folder), slots=4))


def on(folder, *overrides):
    return make_request("ledger-lora", overrides=[f"backbone={folder}", *overrides])


def test_a_fresh_graft_changes_no_logit_and_only_it_trains(folder):
    model = pretrained.load(folder)
    before, own = model(TEXT).logits, set(model.parameters())
    graft = Graft.attach(model).eval()
    assert torch.equal(graft(TEXT).logits, before)
    stirred(graft)(TEXT, labels=TEXT).loss.backward()
    trained = {name: p for name, p in graft.named_parameters() if p.grad is not None}
    assert all("lora_" in name or name.startswith("ledger.") for name in trained)
    assert set(trained.values()) == set(graft.parameters()) - own


@pytest.mark.parametrize("beams", [1, 3])
def test_cached_generation_equals_uncached_and_ignores_padding(graft, beams):
    def generate(text, **more):
        return graft.generate(text, max_new_tokens=8, num_beams=beams, **more)[:, -8:].tolist()

    mask = torch.ones_like(TEXT)
    mask[0, :4] = 0
    cached = generate(TEXT * mask, attention_mask=mask)
    assert cached == generate(TEXT * mask, attention_mask=mask, use_cache=False)
    assert cached == generate(TEXT[:1, 4:]) + generate(TEXT[1:])
    graft.ledger.zeroed = True
    assert cached != generate(TEXT * mask, attention_mask=mask)


def test_a_graft_saves_loads_and_merges(graft):
    graft.save("saved graft")
    assert not list(Path("saved graft").glob("*.bin"))
    loaded = Graft.load("saved graft")
    torch.testing.assert_close(loaded(TEXT).logits, graft(TEXT).logits)
    torch.testing.assert_close(loaded.merge()(TEXT).logits, graft(TEXT).logits, atol=1e-3, rtol=0)


def test_a_cache_that_the_ledger_did_not_fill_is_refused(graft):
    keyword = pretrained.cache_keyword(graft.adapted.get_base_model())
    graft.adapted(TEXT, **{keyword: (cache := transformers.DynamicCache())}, use_cache=True)
    with pytest.raises(InputError, match="filled without the ledger"):
        graft(TEXT, **{keyword: cache}, use_cache=True)


def test_the_student_is_sound_saves_only_what_trains_and_is_its_graft(folder):
    job = train_job(on(folder).design, "ledger-short", "depth-2").model_copy(update={"length": 9})
    fitted = fit(job.design, job.size, job.vocabulary, job.words)
    student, stream = build(job.design, fitted.shape), Stream(job.task, "training", 0)
    frozen = [p.clone() for p in student.parameters() if not p.requires_grad]
    Learner(student, stream, job.recipe, "float32", CPU).step(stream.batch(0, 2, 9), 1)
    assert all(map(torch.equal, frozen, (p for p in student.parameters() if not p.requires_grad)))
    weights = pack(stirred(student).state_dict())
    saved = sum(x.numel() for x in safetensors.torch.load(weights).values())
    assert saved == fitted.parameters + student.probe.numel() + 1
    assert faults(job, fitted.shape, weights, CPU) == []
    tokens, again = TEXT % job.vocabulary, build(job.design, fitted.shape, 1, weights)
    logits = again.read(again.write(tokens[:, :5]), tokens[:, 5:])
    whole = student.graft()(student.base.ids[tokens]).logits[:, 5:, student.base.ids]
    torch.testing.assert_close(logits, whole, atol=1e-3, rtol=0)


def test_every_arm_shares_the_backbone_and_new_weights_are_another_design():
    folder = tiny_backbone("llama")
    first = on(folder, "rank=2")
    assert {(x.backbone, x.options["rank"]) for x in first.gate.controls.values()} == {(folder, 2)}
    sizes = [fit(x.design, first.sizes[0], 8).parameters for x in (first, on(folder))]
    assert sizes[0] < sizes[1]
    stirred(pretrained.load(folder)).save_pretrained(folder)
    assert on(folder, "rank=2").design.fingerprint != first.design.fingerprint
    with pytest.raises(InputError, match="its files have the revision"):
        on(folder, f"revision='{first.design.options['revision']}'")
    with pytest.raises(InputError, match="cannot share its backbone"):
        make_request("ledger-lora", "quick", overrides=[f"backbone={folder}"])


def test_a_backbone_that_cannot_be_used_is_refused_before_training():
    def refused(folder, message):
        with pytest.raises(InputError, match=message):
            fit((request := on(folder)).design, request.sizes[0], 8)

    refused("./no/such/folder", "no such folder")
    refused(tiny_backbone("mamba", "recurrent"), "mamba is not supported")
    refused(tiny_backbone("bert", "two-way"), "bert is not supported")
    folder = Path(tiny_backbone("llama"))
    config = json.loads((folder / "config.json").read_text())
    (folder / "own.py").write_text("open('ran', 'w')")
    code = {"AutoConfig": "own.Config", "AutoModelForCausalLM": "own.Model"}
    (folder / "config.json").write_text(json.dumps(config | {"model_type": "x", "auto_map": code}))
    refused(folder, "without the model's own code")
    assert not Path("ran").exists()
    (folder / "model.safetensors").rename(folder / "pytorch_model.bin")
    refused(folder, "pickled weights can run code")
