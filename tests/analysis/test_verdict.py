import math
import re
from bisect import bisect_left

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cogito.analysis.early_stop import settled
from cogito.analysis.verdict import judge
from cogito.specs.results import Contrast
from tests.made import both, made_exam, only

CHANCE = {"accuracy": 0.25}


def verdict(change, **asked):
    found = made_exam(change, **asked).verdict
    assert found.reasons and found.next_step
    return found.name, " ".join(found.reasons)


@pytest.mark.parametrize(
    ("change", "name", "reason"),
    [
        (only(), "scale up", "20% of uncompressed's notebook bytes"),
        (only("keyed", "no-memory", accuracy=0.3), "invalid", "keyed leaks"),
        (only("long", outcome="unsound"), "invalid", "integrity check"),
        (only("lookup", accuracy=0.7), "not ready", "lookup is failed: 70.0%"),
        (only("copy", outcome="diverged"), "not ready", "copy is failed: diverged"),
        (only("copy", "full-attention", **CHANCE), "inconclusive", "copy does not count"),
        (only("long", "full-attention", **CHANCE), "inconclusive", "long-x16 does not count"),
        (only("long-x16", "full-attention", **CHANCE), "scale up", "Every gating level"),
        (only("lookup", outcome="crashed"), "inconclusive", "candidate crashed"),
        (only("keyed", outcome="timed out"), "inconclusive", "candidate timed out"),
        (only("keyed", outcome="out of memory"), "inconclusive", "ran out of memory"),
        (only("keyed", "no-memory", outcome="diverged"), "inconclusive", "no-memory diverged"),
        (only("long-x16", "uncompressed", outcome="diverged"), "inconclusive", "Costs on"),
        (only("keyed", None, drop=True), "inconclusive", "keyed was not run"),
        (only("keyed", accuracy=0.8), "promising", "keyed is failed: 80.0% against .* 84"),
        (only("long-x16", accuracy=0.6), "promising", "long-x16 is failed"),
        (only(parameters=250_000), "promising", "250,000 parameters"),
        (only(cost={"size": 51}), "promising", "bytes are 51% of"),
        (only(cost={"operations": 51}), "promising", "operations are 51% of"),
        (only(cost={"size": 50, "operations": 50}), "scale up", "50%"),
        (only(cost={"size": 90, "bytes_per_token": 0}), "promising", "bytes are 90% of"),
        (only(cost={"operations": 90, "operations_per_token": 0}), "promising", "are 90% of"),
        (only(cost={"holds_book": True}), "promising", "raw tokens"),
    ],
)
def test_each_row_of_the_table(change, name, reason):
    found = verdict(change)
    assert found[0] == name
    assert re.search(reason, found[1])


def test_the_first_row_that_applies_wins():
    failed, void = only("lookup", **CHANCE), only("copy", "full-attention", **CHANCE)
    assert verdict(both(failed, only("long", "no-memory", accuracy=0.9)))[0] == "invalid"
    assert verdict(both(failed, void))[0] == "not ready"
    assert verdict(both(only("keyed", **CHANCE), void))[0] == "inconclusive"
    assert verdict(both(only("keyed", **CHANCE), only("long", None, drop=True)))[0] == "promising"
    assert verdict(both(only("copy", **CHANCE), void))[0] == "inconclusive"


def test_a_level_passes_on_the_median_of_its_seeds():
    one, other = (only("keyed", seed=seed, **CHANCE) for seed in (0, 1))
    assert verdict(one, seeds=3)[0] == "scale up"
    assert verdict(both(one, other), seeds=3)[0] == "promising"
    name, reasons = verdict(one, seeds=2)
    assert name == "inconclusive" and "tied" in reasons
    assert verdict(only("keyed", seed=2, outcome="crashed"), seeds=3)[0] == "inconclusive"


def test_required_seeds_and_sizes_must_be_there():
    name, reasons = verdict(only(), gate="standard", seeds=1)
    assert name == "inconclusive" and "requires 3 seeds" in reasons
    assert verdict(only("learns", **CHANCE), gate="standard", seeds=1)[0] == "not ready"
    assert verdict(only(), gate="standard")[0] == "scale up"
    assert verdict(only(), sizes=("5m",))[0] == "inconclusive"


def test_a_reported_level_does_not_gate():
    assert verdict(only("parallel-chain", None, **CHANCE), gate="standard")[0] == "scale up"


def test_the_score_must_not_fall_as_size_grows():
    sizes = ("tiny", "5m")
    assert verdict(only("lookup", size="tiny", accuracy=0.85), sizes=sizes)[0] == "scale up"
    name, reasons = verdict(only("lookup", size="5m", accuracy=0.85), sizes=sizes)
    assert name == "promising" and "falls from 99.0% at tiny to 85.0% at 5m" in reasons


def test_a_level_that_fails_its_audit_does_not_count():
    exam = made_exam()
    audits = exam.audits | {"keyed": exam.audits["keyed"].model_copy(update={"faults": ("bad",)})}
    assert judge(exam.model_copy(update={"audits": audits})).name == "inconclusive"


@given(st.sets(st.integers(0, 59), min_size=1, max_size=5))
def test_dropping_a_required_trial_never_gives_scale_up(dropped):
    exam = made_exam(seeds=3)
    kept = tuple(result for index, result in enumerate(exam.results) if index not in dropped)
    assert judge(exam.model_copy(update={"results": kept})).name == "inconclusive"


@given(st.sets(st.integers(0, 19), max_size=4), st.sets(st.integers(0, 19), max_size=8))
def test_a_settled_verdict_is_the_one_that_the_whole_exam_would_give(failing, unfinished):
    keys = made_exam().request.keys
    whole = made_exam(lambda key: CHANCE if keys.index(key) in failing else {})
    done = tuple(result for result in whole.results if keys.index(result.key) not in unfinished)
    part = whole.model_copy(update={"results": done})
    assert not settled(part) or judge(part).name == whole.verdict.name


def test_an_exam_is_settled_once_the_ladder_is_complete_up_to_a_failure():
    def until(last, change):
        levels = made_exam().request.levels
        later = levels[levels.index(last) + 1 :]
        return settled(made_exam(lambda key: None if key.level in later else change(key)))

    assert until("copy", only("copy", **CHANCE))
    assert until("keyed", only("keyed", **CHANCE))
    assert not until("keyed", only())
    assert not until("copy", both(only("copy", **CHANCE), only("copy", "no-memory", drop=True)))
    void = only("copy", "full-attention", **CHANCE)
    assert not until("copy", void) and until("lookup", void)


def test_a_crash_on_the_first_level_does_not_wait_for_the_controls():
    first = ("tiny", "copy", 0, "candidate")
    exam = made_exam(lambda key: {"outcome": "crashed"} if key == first else None)
    assert settled(exam) and "candidate crashed" in exam.verdict.reasons[0]


def test_an_honest_exam_is_called_a_leak_at_most_as_often_as_its_gate_says():
    """Through `judge`, at a rate that a few thousand exams can show. Unshared, it would be 0.4."""
    exam, random, rate = made_exam(), np.random.default_rng(0), 0.1
    gate = exam.request.gate
    gate = gate.model_copy(
        update={"rules": gate.rules.model_copy(update={"false_leak_rate": rate})}
    )
    exam = exam.model_copy(update={"request": exam.request.model_copy(update={"gate": gate})})

    def invalid(excess):
        results = []
        for result in (r for r in exam.results if r.key.arm == "no-memory"):
            audit, books = exam.audits[result.key.level], gate.level(result.key.level).books
            scores = random.binomial(audit.letters, audit.chance + excess, books) / audit.letters
            figures = result.figures.model_copy(update={"by_book": scores.tolist()})
            score = result.score.model_copy(update={"figures": figures})
            results.append(result.model_copy(update={"score": score}))
        return judge(exam.model_copy(update={"results": results})).name == "invalid"

    assert rate / 2 < np.mean([invalid(0) for _ in range(1500)]) <= rate
    assert all(invalid(0.02) for _ in range(20))


def test_the_leak_test_holds_at_the_documented_rate_of_one_exam_in_2000():
    """The chance of each total is exact, so the far tail needs no simulation."""
    exam, alarms = made_exam(), 0
    gate = exam.request.gate
    for level in gate.levels:
        audit = exam.audits[level.name]
        letters, p = audit.letters * level.books, audit.chance

        def called(right, level=level, letters=letters):
            scores = [right / letters] * level.books
            made = made_exam(only(level.name, "no-memory", accuracy=scores[0], by_book=scores))
            return made.verdict.name == "invalid"

        for right in range(bisect_left(range(letters), True, key=called), letters):
            ways = (
                math.lgamma(letters + 1) - math.lgamma(right + 1) - math.lgamma(letters - right + 1)
            )
            alarms += math.exp(ways + right * math.log(p) + (letters - right) * math.log(1 - p))
    # Books that agree exactly are the easiest to call a leak, so real ones raise fewer alarms.
    assert alarms == pytest.approx(1 / 2000, rel=0.15)


@pytest.mark.parametrize(("share", "name"), [(0.25, "scale up"), (0.5, "invalid")])
def test_a_twin_above_chance_is_a_leak(share, name):
    losses = {"loss": 1, "added_loss": 1, "added_loss_margin": 0}
    twin = Contrast(accuracy=share, interval=(0, 1), by_book=[share] * 64, **losses)
    verdict = made_exam(only("keyed", twin=twin)).verdict
    assert verdict.name == name
    assert ("with the evidence removed" in verdict.reasons[0]) == (name == "invalid")
