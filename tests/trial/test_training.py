from dataclasses import replace

import pytest
import torch

from cogito.config.load_design import load_design
from cogito.config.versions import job_fingerprint
from cogito.specs.gate import FINAL, Recipe
from cogito.specs.results import Point
from cogito.tasks.task import Stream
from cogito.trial.build import build
from cogito.trial.train.optimiser import hidden_matrices, orthogonalise
from cogito.trial.train.schedule import Schedule
from cogito.trial.train.trainer import train
from tests.kit import CPU, planted, train_job


def follow(accuracy, loss=lambda step: 1.0, pass_line=0.75, futile_at=None, **recipe):
    schedule = Schedule(Recipe(steps=1000, **recipe), 35, 160, pass_line, futile_at)
    lengths, scales = [], []
    while schedule.step < schedule.end:
        lengths.append(schedule.lesson[1])
        scales.append(schedule.scale)
        if schedule.tick():
            step = schedule.step
            point = Point(step=step, length=schedule.length, loss=loss(step), accuracy=accuracy)
            schedule.observe(point)
    return schedule, lengths, scales


def test_books_double_as_they_are_mastered_and_training_then_stops():
    schedule, lengths, scales = follow(1.0, length_spread=0)
    assert lengths[:75] == [40] * 25 + [80] * 25 + [160] * 25
    assert schedule.step == round(75 / 0.7)
    assert scales[0] < 0.1 < 1 == scales[50] and 0 < scales[-1] < 0.05


def test_an_arm_that_learns_nothing_still_meets_full_books_and_gets_no_more():
    schedule, lengths, _ = follow(0.25, length_spread=0)
    assert (schedule.step, schedule.extended) == (1000, False)
    assert set(lengths[600:]) == {160}


def test_no_memory_stops_early_on_full_books_unless_it_is_above_chance():
    schedule, lengths, scales = follow(0.25, pass_line=None, futile_at=0.28, length_spread=0)
    assert (schedule.step, lengths[-1]) == (156, 160) and scales[-1] < 0.05
    assert follow(0.3, pass_line=None, futile_at=0.28)[0].step == 1000


def test_lengths_vary_but_always_hold_the_facts():
    lengths = follow(0.25, length_spread=0.5)[1]
    assert (min(lengths), max(lengths), min(lengths[600:])) == (35, 160, 80)


def test_a_mix_of_loads_goes_back_to_each_earlier_length_in_turn():
    lengths = follow(0.25, length_spread=0, mix=0.25)[1][-400:]
    assert [lengths.count(length) for length in (40, 80, 160)] == [50, 50, 300]


def test_only_a_failing_arm_whose_loss_falls_gets_one_extension():
    def falling(step):
        return 100 / step

    assert follow(0.5, falling)[0].step == 1500
    assert follow(0.78, falling)[0].step == 1000
    assert follow(0.5, falling, pass_line=None)[0].step == 1000
    assert not follow(0.5, falling, extension=0)[0].extended


def test_a_failed_try_is_followed_by_others_and_the_best_is_kept():
    trial, _ = train(train_job("cells", steps=8), CPU)
    assert [tried.step_scale for tried in trial.tries] == [1, 3, 1 / 3]
    assert trial.tries[trial.chosen].clearance == max(t.clearance or -1 for t in trial.tries)
    assert len(train(train_job("cells", steps=8, pass_line=0.01), CPU)[0].tries) == 1
    assert len(train(train_job("no-memory", steps=8, pass_line=None), CPU)[0].tries) == 1


def test_training_repeats_exactly_and_never_draws_the_final_books(monkeypatch):
    names, start = set(), Stream.__init__

    def spy(self, spec, name, *rest):
        names.add(name)
        start(self, spec, name, *rest)

    monkeypatch.setattr(Stream, "__init__", spy)
    digests = [train(train_job("cells", steps=4, seed=s), CPU)[0].weights for s in (0, 0, 1)]
    assert digests[0] == digests[1] != digests[2]
    assert "selection" in names and FINAL not in names


def test_a_warm_start_begins_from_the_given_weights():
    _, weights = train(train_job("uncompressed"), CPU)
    trial, _ = train(train_job("uncompressed", steps=1), replace(CPU, weights=weights))
    assert trial.tries[0].selection > 0.9


def test_divergence_is_an_outcome_and_not_a_score():
    trial, weights = train(train_job(planted("Diverges")), CPU)
    assert (trial.outcome, weights) == ("diverged", None)
    assert [attempt.diverged for attempt in trial.tries] == [True] * 3


@pytest.mark.parametrize("shape", [(3, 16, 40), (3, 40, 16)])
def test_batched_muon_matches_the_library(shape):
    torch.manual_seed(0)
    gradients, expected = torch.randn(shape), []
    for gradient in gradients:
        weight = torch.nn.Parameter(torch.zeros_like(gradient))
        weight.grad = gradient
        torch.optim.Muon([weight], lr=1, weight_decay=0, momentum=0).step()
        expected.append(-weight.detach() / max(1, shape[1] / shape[2]) ** 0.5)
    torch.testing.assert_close(orthogonalise(gradients), torch.stack(expected), atol=0.02, rtol=0)


def test_muon_leaves_the_head_and_the_embeddings_to_adam():
    shape = train_job("cells").size.shape(8).model_copy(update={"hidden": 8})
    model, tokens = build(load_design("no-memory"), shape), torch.zeros(1, 4, dtype=torch.long)
    matrices = set(hidden_matrices(model, lambda: model.read({}, tokens)))
    assert model.decoder.feed[0].up.weight in matrices
    assert not {model.decoder.head.weight, model.decoder.embed.table.weight} & matrices


def test_the_fingerprint_covers_each_setting_of_a_trial_and_not_its_name():
    job = train_job("cells")
    changes = [
        {"seed": 1},
        {"length": 17},
        {"precision": "bfloat16"},
        {"weights": "0" * 64},
        {"pass_line": 0.8},
        {"design": load_design("cells", ["step_scale=2"])},
        {"design": load_design("cells-topk")},
        {"task": train_job("cells", level="lookup").task},
        {"recipe": job.recipe.model_copy(update={"steps": 3})},
        {"size": job.size.model_copy(update={"parameters": 40_000})},
    ]
    prints = {job_fingerprint(job.model_copy(update=change)) for change in ({}, *changes)}
    assert len(prints) == len(changes) + 1
    renamed = job.model_copy(update={"design": load_design("cells", ["name=other"])})
    assert job_fingerprint(renamed) == job_fingerprint(job)


def test_no_key_of_a_recipe_is_ignored(monkeypatch):
    monkeypatch.setattr("cogito.trial.train.trainer.faults", lambda *_: [])
    monkeypatch.setattr("cogito.trial.train.schedule.FALLING", -9)
    base = {
        "steps": 12,
        "check_every": 1,
        "warmup_steps": 2,
        "selection_books": 8,
        "check_books": 8,
    }
    design = planted("Tiny")
    warm = replace(CPU, weights=train(train_job(design, steps=1), CPU)[1])

    def curves(line, **change):
        job = train_job(design, level="lookup", pass_line=line, **base | change)
        return [attempt.curve for attempt in train(job, warm)[0].tries]

    changes = dict.fromkeys(Recipe.model_fields, 0.1) | {"grow_at": 0, "stop_at": 0, "steps": 9}
    changes |= {"batch_tokens": 256, "min_batch": 30, "max_batch": 9, "start_length": 12}
    changes |= {"warmup_steps": 5, "check_every": 3, "check_books": 9, "selection_books": 9}
    changes |= {"step_ratio": 2, "mix": 0.5, "races": False}
    usual = curves(line := 0.27)  # which it nearly reaches, so that every try is made
    assert len(usual) == 4
    assert [key for key, value in changes.items() if curves(line, **{key: value}) == usual] == []
