import csv
import json
from pathlib import Path

import pytest

from cogito.analysis.compare import compare
from cogito.api import load_board
from cogito.config.load_design import load_design
from cogito.specs.base import InputError
from cogito.store.runs import Runs
from tests.kit import MICRO, cogito
from tests.made import both, made_exam, only, store


def test_pairing_finds_a_small_gap_that_the_spread_of_books_would_hide():
    books = [0.4, 0.9] * 32
    better = [score + (0.01 if index % 4 else 0.02) for index, score in enumerate(books)]
    exams = (made_exam(only("lookup", accuracy=0.65, by_book=b)) for b in (books, better))
    levels = {level.name: level for level in compare(*exams).levels}
    assert levels["lookup"].difference == pytest.approx(0.0125)
    assert levels["lookup"].interval == pytest.approx((0.0114, 0.0136), abs=1e-4)
    assert (levels["lookup"].ahead, levels["copy"].ahead) == ("second", "neither")


def test_one_lucky_seed_is_no_lead():
    unlucky = made_exam(only("copy", seed=0, accuracy=0.3), seeds=3)
    assert compare(unlucky, made_exam(seeds=3)).levels[0].ahead == "neither"


def test_exams_on_different_gates_are_not_compared_and_on_other_seeds_are_unpaired():
    with pytest.raises(InputError, match="same gate"):
        compare(made_exam(), made_exam(gate=str(MICRO)))
    spread = only("copy", accuracy=0.8, by_book=[0.7, 0.9] * 32)
    first = made_exam(both(spread, only(seed=0, drop=True)), seeds=2)
    level = compare(first, made_exam(spread)).levels[0]
    assert (level.paired, level.seeds, level.ahead) == (False, (), "neither")
    assert level.interval[1] == pytest.approx(2 * 2**0.5 * 0.1 / 63**0.5, rel=0.01)


def test_the_board_ranks_marks_trade_offs_and_keeps_gates_apart():
    runs = Runs(Path("runs.db").absolute(), create=True)
    changed = made_exam(name="other-rules")
    gate = changed.request.gate.model_copy(update={"version": 99})
    request = changed.request.model_copy(update={"gate": gate})
    store(
        runs,
        changed.model_copy(update={"request": request}),
        made_exam(only(accuracy=0.99), name="best"),
        made_exam(only(accuracy=0.9, cost={"size": 5}), name="small"),
        made_exam(only(accuracy=0.95), name="beaten"),
        made_exam(only(accuracy=0.25, cost={"size": 0, "operations": 0}), name="empty"),
        made_exam(only(accuracy=1.0), name="lucky"),
        made_exam(
            both(only("keyed", accuracy=0.5), only("long", accuracy=0.9)), name="lucky", seeds=3
        ),
        made_exam(only(accuracy=1.0), name="lucky"),
    )
    found = load_board("quick")
    assert [entry.design for entry in found.entries] == [
        "best",
        "beaten",
        "small",
        "lucky",
        "empty",
    ]
    assert {entry.design for entry in found.entries if entry.best_trade_off} == {"best", "small"}
    assert (found.exams, found.left_out) == (7, 1)


def ranked(*exams, gate="quick"):
    store(Runs(Path("runs.db").absolute(), create=True), *exams)
    return load_board(gate).entries


def test_a_partial_exam_hides_no_verdict_and_still_shows_what_it_passed():
    def alone(name, seeds):
        exam = made_exam(lambda key: {} if key.arm == "candidate" else None, name=name, seeds=seeds)
        request = exam.request.model_copy(update={"arms": ("candidate",)})
        return exam.model_copy(update={"request": request})

    sat, unproven = ranked(made_exam(name="sat"), alone("sat", 3), alone("unproven", 1))
    assert (sat.design, sat.verdict, sat.seeds) == ("sat", "scale up", 1)
    assert (unproven.verdict, unproven.passed) == ("inconclusive", unproven.gating)


def test_ranks_and_stars_need_a_real_difference():
    scores = {"a": 0.994, "b": 0.99, "c": 0.95}
    entries = ranked(*(made_exam(only(accuracy=x), name=name) for name, x in scores.items()))
    assert [(x.rank, x.best_trade_off) for x in entries] == [(1, True), (1, True), (3, False)]
    assert "1 seed" in cogito("board").stdout


def test_variants_of_one_name_are_named_by_what_differs():
    def variant(*overrides):
        exam, design = made_exam(), load_design("cells", overrides)
        return exam.model_copy(
            update={"request": exam.request.model_copy(update={"design": design})}
        )

    exams = [variant(), variant("writer.heads=4"), variant("writer.heads=4", "step_scale=2")]
    names = {f"cells writer.heads={x}, step_scale={y}" for x, y in ((8, 1), (4, 1), (4, 2))}
    assert {entry.design for entry in ranked(*exams)} == names
    assert compare(*exams[:2]).designs == ("cells writer.heads=8", "cells writer.heads=4")
    rows = list(csv.DictReader(cogito("export", "--format", "csv").stdout.splitlines()))
    assert {row["variant"] for row in rows} == names
    assert {json.loads(row["options"])["writer"]["heads"] for row in rows} == {4, 8}
    assert "step_scale=2" in cogito("verdicts").stdout
