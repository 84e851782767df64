"""Seeds are added until two agree."""

from itertools import product

import pytest

from cogito.analysis.early_stop import owed, settled
from tests.made import made_exam, only

PASS, NEAR, FAR = 0.95, 0.8, 0.6  # on keyed, whose pass line is 84%


def sat(scores, level="keyed", arm="candidate", **asked):
    def change(key):
        return {"accuracy": scores[key.seed]} if (key.level, key.arm) == (level, arm) else {}

    exam = made_exam(change, **{"seeds": None} | asked)
    return exam.verdict.name, sum(r.key[1::2] == (level, arm) for r in exam.results), exam


@pytest.mark.parametrize(
    ("scores", "verdict", "seeds"),
    [
        ((PASS, PASS, FAR), "scale up", 2),
        ((PASS, FAR, PASS), "scale up", 3),
        ((PASS, NEAR, NEAR), "promising", 3),
        ((NEAR, NEAR, PASS), "promising", 2),
        ((NEAR, PASS, PASS), "scale up", 3),
        ((NEAR, PASS, FAR), "promising", 3),
        ((FAR, PASS, PASS), "promising", 1),
    ],
)
def test_two_seeds_must_agree_and_a_third_breaks_a_tie(scores, verdict, seeds):
    assert sat(scores)[:2] == (verdict, seeds)


@pytest.mark.parametrize("failing", [NEAR, FAR])
def test_a_design_that_passes_one_seed_in_five_seldom_earns_scale_up(failing):
    """Every run of three seeds, weighted by its probability."""
    earned = sum(
        0.2 ** scores.count(PASS) * 0.8 ** scores.count(failing)
        for scores in product((PASS, failing), repeat=3)
        if sat(scores)[0] == "scale up"
    )
    assert 0.05 < earned <= 0.11


def test_only_the_candidate_repeats_and_a_third_seed_sits_only_what_it_needs():
    results = sat((PASS, FAR, PASS))[2].results
    assert {r.key.arm for r in results if r.key.seed} == {"candidate"}
    assert {r.key.level for r in results if r.key.seed == 2} == {"copy", "lookup", "keyed"}


def test_a_number_of_seeds_that_is_given_is_kept():
    verdict, seeds, exam = sat((NEAR, PASS, PASS), seeds=1)
    assert (verdict, seeds) == ("promising", 1) and exam.request.command.endswith("--seeds 1")


def test_no_seed_is_spent_on_a_design_that_breaks_a_rule():
    exam = made_exam(only(cost={"size": 90}), seeds=None)
    assert (exam.verdict.name, exam.seeds) == ("promising", (0,))


def test_an_accident_of_the_second_seed_is_no_pass():
    verdict = made_exam(only("keyed", seed=1, outcome="crashed"), seeds=None).verdict
    assert verdict.name == "inconclusive" and "Only one seed has passed keyed" in verdict.reasons[0]


def test_the_baseline_repeats_so_one_stall_wins_nothing():
    def change(key):
        stalled = key.arm == "no-ledger" and key.seed == 0
        return {"accuracy": 0.5} if stalled else {}

    exam = made_exam(change, gate="ledger", seeds=None)
    assert exam.verdict.name == "promising" and "no paired win" in exam.verdict.reasons[0]
    assert {r.key.arm for r in exam.results if r.key.seed == 2} == {"candidate", "no-ledger"}


def test_a_settled_exam_still_owes_its_capacity():
    def change(key):
        return (
            {"accuracy": 0.3}
            if key[1::2] == ("copy", "candidate")
            else None
            if key.level != "copy"
            else {}
        )

    exam = made_exam(change, seeds=None)
    assert settled(exam) and [key[1:] for key in owed(exam)] == [("quote", 0, "candidate")]
    assert not owed(made_exam(change, stream="selection"))


def test_the_cost_limit_holds_on_both_long_levels():
    for level in ("long-x16", "quote-x16"):
        verdict = made_exam(only(level, cost={"size": 60})).verdict
        assert verdict.name == "promising" and f"on {level}" in verdict.reasons[0]
