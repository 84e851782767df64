"""A failure stands only after larger and smaller steps were tried."""

import pytest

from cogito.config.load_design import load_design
from cogito.specs.gate import Recipe
from cogito.specs.results import Point, Try
from cogito.trial.train.race import best, next_move
from cogito.trial.train.trainer import train
from tests.kit import CPU, train_job

LINE = 0.75


def race(scores):
    """Each step scale's score, or None if it diverges. The better it ends, the sooner it learns."""
    tries = []
    while move := next_move(tries, Recipe(steps=90), LINE):
        score = scores.get(round(move.scale, 2), 0.25)
        stopped = move.pause_at < 90 and score is not None
        ended = not stopped and score is not None
        tries[move.attempt : move.attempt + 1] = [
            Try(
                step_scale=round(move.scale, 2),
                steps=min(move.pause_at, 90),
                extended=False,
                seconds=0,
                selection=score if ended else None,
                clearance=score - LINE if ended else None,
                stopped=stopped,
                curve=[Point(step=30, length=8, loss=1 - (score or 0), accuracy=0)],
            )
        ]
    chosen = best(tries, LINE)
    return {t.step_scale: t.steps for t in tries}, chosen is not None and tries[chosen].step_scale


@pytest.mark.parametrize(
    ("scores", "steps", "chosen"),
    [
        ({1: 0.9}, {1: 90}, 1),
        ({3: 0.9}, {1: 90, 3: 90, 0.33: 30}, 3),
        ({0.33: 0.9}, {1: 90, 3: 30, 0.33: 90}, 0.33),
        ({1: None, 3: None, 0.33: 0.9}, {1: 90, 3: 30, 0.33: 90}, 0.33),
        ({1: 0.5, 3: 0.4}, {1: 90, 3: 90, 0.33: 30}, 1),
        ({}, {1: 90, 3: 90, 0.33: 90}, 1),
        ({1: 0.6, 3: 0.7, 1.5: 0.8}, {1: 90, 3: 90, 0.33: 90, 1.5: 90}, 1.5),
    ],
)
def test_who_runs_and_for_how_long(scores, steps, chosen):
    assert race(scores) == (steps, chosen)


def test_a_step_that_is_far_too_small_is_raced_and_the_larger_one_is_kept():
    design = load_design("uncompressed", ["step_scale=0.05"])
    trial, _ = train(train_job(design, steps=90, extension=0, step_ratio=20), CPU)
    first, larger, smaller = trial.tries
    assert first.selection < LINE < larger.selection and trial.chosen == 1
    assert smaller.stopped and smaller.steps == 30


def test_a_try_must_pass_the_longer_books_too():
    job = train_job("uncompressed", level="lookup", steps=4, pass_line=0.01)
    usual, further = (train(job.evolve(further=x), CPU)[0].tries[0] for x in (None, (8, 96)))
    assert usual.selection == further.selection and further.clearance < usual.clearance
