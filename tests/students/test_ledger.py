from dataclasses import replace

import numpy as np
import pytest
import torch

from cogito.config.load_design import load_design
from cogito.students.ledger.banks import Scan, Slots
from cogito.students.ledger.slot_memory import Pass, recall_layers
from cogito.tasks.task import Stream
from cogito.trial.build import build
from cogito.trial.probes import auc, probes
from cogito.trial.score.predictions import predict
from tests.kit import CPU, train_job

JOB = train_job("ledger", "ledger-written", "arithmetic")
STREAM = Stream(JOB.task, "final", 0)


def student(name, *overrides):
    return build(load_design(name, overrides), JOB.size.shape(JOB.vocabulary)).eval()


@pytest.mark.parametrize(("time", "strength"), [(1, 1), (8, 1), (29, 1), (29, 200)])
def test_the_scan_equals_the_plain_loop_in_values_and_gradients(time, strength):
    torch.manual_seed(0)
    inputs = [torch.randn(shape, requires_grad=True) for shape in ((2, 5, 6), (2, time, 6))]
    inputs += [torch.randn(2, time, 5, requires_grad=True) for _ in "wr"]

    def loop(values, weights, content, attention):
        found = []
        for t in range(time):
            share = weights[:, t, :, None]
            values = (1 - share) * values + share * content[:, t, None]
            found.append(attention[:, t, None] @ values)
        return torch.cat(found, dim=1), values

    def scan(values, weights, content, attention):
        return (done := Scan(values, weights, content)).recall(attention), done.last

    def outcome(run):
        # The strong writes round to exactly 1, which a cumulative product could not divide by.
        weights = (strength * inputs[2]).softmax(dim=-1)
        outputs = run(inputs[0], weights, inputs[1], inputs[3].softmax(dim=-1))
        return outputs, torch.autograd.grad(sum(x.sin().sum() for x in outputs), inputs)

    torch.testing.assert_close(outcome(scan), outcome(loop), atol=2e-5 * strength, rtol=1e-4)


def test_recall_layers_scale_with_depth():
    assert [recall_layers(n) for n in (32, 4, 1)] == [[12, 18, 24], [1, 2, 3], [1]]


def test_the_affinity_bias_spreads_like_writes_over_the_slots():
    def most(*overrides):
        ledger = student("ledger", *overrides).memory.ledger
        ledger.sharpness.data.fill_(0.5)
        if ledger.spec.affinity:
            ledger.crowding.data.fill_(3)
        same = torch.randn(1, 1, 64).expand(1, 12, 64)
        weights = ledger.address(same, torch.ones(1, 12, 1), ledger.blank(1).keys)[0]
        return (weights.sum(dim=1) / 12).max()

    assert most() < most("memory.affinity=false") / 2


def test_a_score_rests_on_the_students_own_trace_and_never_on_the_tasks():
    model, batch = student("ledger"), STREAM.batch(0, 8, 20)
    wrong = replace(batch, traces={"steps": np.zeros_like(batch.traces["steps"])})
    first, second = (predict(model, model, [x], CPU.device, probing=True) for x in (batch, wrong))
    assert (first.losses == second.losses).all() and (first.free == second.free).all()
    assert (first.seen["states"] != second.seen["states"]).any()


def test_a_zeroed_ledger_leaves_the_host_alone():
    model, base = student("ledger"), student("no-ledger")
    base.base.load_state_dict(model.base.state_dict())
    book = torch.arange(30)[None]

    def logits(one):
        return one.read(one.write(book), book)

    assert not torch.allclose(logits(model), logits(base))
    assert model.ablate() and not base.ablate()
    torch.testing.assert_close(logits(model), logits(base))


def test_a_probe_is_judged_on_other_books():
    random, books = np.random.default_rng(0), np.arange(400)
    labels, noise = random.integers(4, size=400), random.normal(size=(400, 300))
    assert auc(noise, labels, books) == pytest.approx(0.5, abs=0.07)
    assert auc(np.eye(4)[labels], labels, books) == 1


def test_probes_recover_a_planted_decay_and_a_planted_gate():
    model, batch = student("ledger"), STREAM.batch(0, 96, 40)
    model.trace = None
    marks = predict(model, model, [batch], CPU.device, probing=True)
    tokens = np.concatenate([batch.questions, batch.traces["steps"]], axis=2)[:, 0]
    made = np.eye(8)[marks.seen["result"]][..., :7]
    states = np.concatenate([np.roll(made, 4 * k, axis=1) * 4 / 3**k for k in range(3)], axis=-1)
    states += np.random.default_rng(0).normal(size=states.shape)
    writes = np.ones((*tokens.shape, 8))
    seen = {"tokens": tokens, "states": states, "gate": tokens < 7, "writes": writes}
    found = probes(
        replace(marks, seen=marks.seen | seen | {"recall": writes[:, :, None] / 8}), JOB.words
    )
    later = list(found["AUC later, by steps between"].values())
    assert later[0] > 0.99 > later[1] > later[2] > 0.55 > max(later[3:])
    assert 0.3 < found["AUC fit, 0.5 + a exp(-k steps)"]["k"] < 1
    assert (found["slot entropy, bits"], found["recall on its top slot"]) == (3, 1 / 8)
    assert (found["gate by token"]["value"], found["gate by token"]["="]) == (1, 0)


@pytest.mark.parametrize("slots", ["32", "null"])
@pytest.mark.parametrize("feedback", [False, True])
def test_only_with_feedback_does_a_commit_build_on_what_is_in_the_slots(slots, feedback):
    ledger = student("ledger", f"memory.slots={slots}", f"memory.feedback={feedback}").memory.ledger
    hidden, (keys, values) = torch.randn(1, 6, 64), ledger.train().blank(1)

    def committed(start):
        (run := Pass(ledger, Slots(keys, start)))(ledger.layers[0], hidden)
        kept = run.bank.written(start, torch.zeros_like(hidden))[1].values
        return run.after.values - kept

    assert torch.allclose(committed(values), committed(values + 1), atol=1e-5) != feedback


@pytest.mark.parametrize("slots", ["32", "null"])
def test_feedback_reads_the_same_at_once_as_token_by_token(slots):
    model = student("ledger", f"memory.slots={slots}", "memory.feedback=true")
    tokens, state, steps = torch.tensor(STREAM.batch(0, 3, 24).books), {}, []
    for token in tokens.split(1, dim=1):
        logits, state = model.advance(state, token)
        steps.append(logits)
    torch.testing.assert_close(torch.cat(steps, 1), model.train().advance({}, tokens)[0])


def test_slots_on_demand_are_as_many_as_the_tokens_that_commit():
    model, book = student("ledger", "memory.slots=null"), torch.arange(60)[None]
    opened = int((model.observe(book, {}, book)["gate"] > 0.5).sum())
    assert 0 < opened < 60 and model.write(book)["slots.values"].shape[1] == 1 + opened
    model.memory.ledger.gate[-1].bias.data.fill_(-9)
    assert model.write(book)["slots.values"].shape[1] == 1
    model.train().advance({}, book)[0].square().sum().backward()
    assert model.memory.ledger.gate[-1].bias.grad.abs() > 0


def test_its_own_labels_need_no_annotation_and_are_what_the_recalled_tokens_predicted():
    book = torch.arange(20)[None]
    assert "fidelity" not in student("ledger").rehearse({}, book, {})[1]
    model = student("ledger", "labels=own", "memory.slots=null", "memory.gate=false")
    assert model.rehearse({}, book, {})[1]["fidelity"] > 0
    run = model.memory(model.base, book, {}, False).run
    found = run.traced(torch.eye(20)[None])
    torch.testing.assert_close(found, torch.stack(run.attention)[..., 1:])
