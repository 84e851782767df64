"""What the loop leaves unrun, and what it still makes sure of."""

from pathlib import Path
from types import SimpleNamespace

import pytest
import yaml

from campaigns.stopping import replay
from cogito.loop import experiment, screening, state
from cogito.loop.confirmation import seeds_needed
from cogito.loop.proposers.search import AtRandom
from cogito.specs.jobs import ScoreJob, TrainJob
from cogito.store.published import published_exams
from cogito.tasks.audit import audit_levels
from cogito.tasks.load_gate import load_gate
from cogito.tasks.reshape import SHIFTS, reshaped
from tests.kit import MICRO, inline, micro_gate, write_yaml
from tests.loop import soak
from tests.loop.simulation import Pretend, night, outcomes, script

FEW_HEADS, TWO_HEADS = {"writer.heads": 4}, {"writer.heads": 2}


def trained(workers, heads):
    jobs = (job for job in workers.done if isinstance(job, TrainJob))
    return [x for x in jobs if x.design.options.get("writer", {}).get("heads") == heads]


def test_the_level_that_the_parent_fails_is_sat_first_and_alone_unless_it_is_mended():
    gate = yaml.safe_load(MICRO.read_text())
    del gate["levels"][1]["start_from"]

    def accuracy(options, job):
        return 0.99 if job.length < 40 or options["writer.heads"] == 2 else 0.4

    workers = Pretend(accuracy)
    lab = night(workers, script(FEW_HEADS, TWO_HEADS), gate=write_yaml("g.yaml", gate))
    assert outcomes(lab) == ["start", "no better", "new best"]
    assert [(job.length, job.hasty) for job in trained(workers, 4)] == [(48, True)]
    assert [job.length for job in trained(workers, 2)][:2] == [48, 16]
    assert not any(job.hasty for job in workers.done if isinstance(job, TrainJob) and job.seed)
    stopped = lab.experiments[1]
    assert stopped.provisional.accuracy == {"lookup": 0.4} and "lookup first" in stopped.detail


def test_a_confirmation_trains_no_control_and_is_still_judged_with_them():
    workers = Pretend(lambda options, job: 0.99 if options["writer.heads"] == 4 else 0.4)
    lab = night(workers, script(FEW_HEADS), gate=micro_gate("g.yaml", 1))
    hidden = [job for job in workers.done if isinstance(job, TrainJob) and job.seed]
    assert {job.design.name for job in hidden} == {"notes", "notes-2"}
    exam = lab.exam(lab.best, "confirm 1")
    assert exam.verdict.name == "scale up" and len(exam.seeds) == 3
    assert {r.key.seed for r in exam.results if r.key.arm == "no-memory"} == {0}
    assert "--seeds 3 --first-seed" in exam.request.command


def test_luck_is_found_out_on_one_seed_and_each_further_challenge_needs_more():
    def accuracy(options, job):
        return 0.99 if options["writer.heads"] != 8 and job.seed == 0 else 0.4

    lab = night(Pretend(accuracy), script(FEW_HEADS, TWO_HEADS), gate=micro_gate("g.yaml", 1))
    found = [(x.outcome, x.confirmation.seeds, x.confirmation.needed) for x in lab.experiments[1:]]
    assert found == [("unconfirmed", 1, 3), ("unconfirmed", 1, 4)]
    assert list(map(seeds_needed, (3, 4, 5, 8, 9, 10**4))) == [5, 5, 6, 6, 7, 10]


def test_a_higher_verdict_by_seeds_that_overlap_the_bests_is_not_promoted():
    order = {}

    def accuracy(options, job):
        scores = {4: (0.99, 0.99, 0.99, 0.5), 8: (0.5, 0.5, 0.5, 0.99)}[options["writer.heads"]]
        return scores[order.setdefault(job.seed, len(order))]

    lab = night(Pretend(accuracy), script(FEW_HEADS), gate=micro_gate("g.yaml", 1))
    found = lab.experiments[1].confirmation
    assert (found.verdict, found.rival_verdict, lab.best.number) == ("scale up", "not ready", 1)


def test_a_design_that_fits_only_the_visible_layout_is_not_promoted():
    def accuracy(options, job):
        fitted = options["writer.heads"] == 4 and job.task.options["key_letters"] == 2
        return 0.99 if fitted else 0.3

    lab = night(Pretend(accuracy), script(FEW_HEADS), gate=micro_gate("g.yaml", 1))
    assert outcomes(lab) == ["start", "unconfirmed"]
    assert (
        "another form of the tasks, it loses most of its score on copy" in lab.experiments[1].detail
    )


@pytest.mark.parametrize("shift", SHIFTS)
def test_every_form_of_quick_differs_on_every_level_and_is_sound(shift):
    usual = load_gate("quick")
    gate = reshaped(usual, shift)
    assert all(a.task != b.task for a, b in zip(usual.levels, gate.levels, strict=True))
    few = [gate.level(name) for name in ("keyed", "quote")]
    assert not any(audit.faults for audit in audit_levels(gate, few).values())


@pytest.mark.parametrize("name", ["state", "ledger", "hops", "mqar", "recall", "standard"])
def test_every_form_of_the_other_gates_can_be_set(name, monkeypatch):
    monkeypatch.setattr("cogito.tasks.audit.MOST_BOOKS", 16)
    for gate in (reshaped(load_gate(name), shift) for shift in SHIFTS):
        audits = audit_levels(gate, [level for level in gate.levels if not level.weights_of])
        assert {audit.oracle for audit in audits.values()} == {1}


def test_experiments_go_on_while_a_confirmation_runs():
    def accuracy(options, job):
        return 0.99 if options["encoder.reach"] == 18 else 0.4

    workers = Pretend(accuracy, size=2)
    lab = night(workers, soak.counting(6), gate=micro_gate("g.yaml", 1))
    scores = [job for job in workers.done if isinstance(job, ScoreJob)]
    hidden = [n for n, job in enumerate(scores) if job.seed]
    between = {
        job.design.name for job in scores[hidden[0] : hidden[-1]] if job.stream == "selection"
    }
    assert lab.best.number == 2 and len(between - {"notes-2"}) >= 2


def test_old_experiments_leave_memory_and_are_still_not_repeated(monkeypatch):
    monkeypatch.setattr(state, "REMEMBERED", 3)
    search = {"writer.heads": [1, 2, 4, 8], "encoder.reach": [16, 32]}
    design = {"name": "d", "student": "notebook", "options": {"encoder": {"kind": "causal"}}}
    design, gate = write_yaml("d.yaml", design | {"search": search}), micro_gate("g.yaml", 1)
    lab = night(Pretend(lambda *_: 0.4), AtRandom().propose, design, gate)
    assert [x.number for x in lab.experiments] == [1, 6, 7, 8]
    assert (lab.loop.reason, lab.loop.spent.exams) == ("there is nothing left to try", 8)
    assert lab.experiment(3).number == 3


def test_a_dry_run_forecasts_by_timing_or_by_the_loops_own_pace():
    words = ("loop", "--from", "notes", "--gate", gate := micro_gate("g.yaml", 1), "--dry-run")
    one = inline(*words, "--hours", 1)
    assert not one["measured"] and not Path("runs.db").exists()
    assert one["experiments"] == (3600 - one["setup_seconds"]) // one["seconds_each"] > 10
    spent = night(Pretend(lambda *_: 0.4), soak.counting(11), gate=gate).loop.spent
    again = inline(*words, "--max-exams", 7)
    assert again["seconds_each"] == pytest.approx(spent.seconds / 12) and again["experiments"] == 7


def test_each_stopping_rule_drops_at_most_one_in_twenty_published_passes():
    found = replay(published_exams())
    assert len(found) == 2 and all(20 * dropped <= passes for dropped, passes in found.values())
    assert max(dropped for dropped, _ in found.values()) > 0


def test_the_simulation_of_luck_promotes_a_real_lead_and_not_an_equal():
    micro_gate("one.yaml", 1)
    assert soak.promotes(soak.NOISE["far below it"], 0, proposals=1, lead=0.4)
    assert not soak.promotes(soak.NOISE["at the pass line"], 0, proposals=8)


def test_against_a_challenger_at_scale_up_the_best_sits_only_the_level_that_it_fails():
    gate = yaml.safe_load(MICRO.read_text())
    del gate["levels"][1]["start_from"]

    def confirmed(lucky):
        def accuracy(options, job):
            able = job.length < 40 or options["writer.heads"] == 2 or (lucky and job.seed)
            return 0.99 if able else 0.4

        Path("runs.db").unlink(missing_ok=True)
        lab = night(
            workers := Pretend(accuracy), script(TWO_HEADS), gate=write_yaml("g.yaml", gate)
        )
        return lab.experiments[1], {job.length for job in trained(workers, 8) if job.seed}

    challenger, lengths = confirmed(lucky=False)
    assert (challenger.outcome, lengths) == ("new best", {48})
    assert "experiment 1 fails lookup" in challenger.detail
    challenger, lengths = confirmed(lucky=True)
    assert (challenger.outcome, lengths) == ("unconfirmed", {16, 48})


def test_the_cheapest_waiting_challenger_goes_first_and_spares_the_others():
    def accuracy(options, job):
        return 0.4 if options["writer.tokens_per_note"] == 2 else 0.99

    start = {"name": "d", "student": "notebook", "options": {"writer": {"tokens_per_note": 2}}}
    changes = ({"writer.tokens_per_note": count} for count in (4, 8, 16))
    gate, start = micro_gate("g.yaml", 1), write_yaml("d.yaml", start)
    lab = night(Pretend(accuracy, size=3), script(*changes), start, gate)
    assert outcomes(lab) == ["start", "new best", "no better", "new best"]


def test_one_that_fails_where_a_waiting_challenger_passes_goes_no_further():
    gate = yaml.safe_load(MICRO.read_text())
    del gate["levels"][1]["start_from"]

    def accuracy(options, job):
        return 0.99 if job.length < 40 else {8: 0.3, 4: 0.6, 2: 0.99}[options["writer.heads"]]

    def lengths(*changes):
        Path("runs.db").unlink(missing_ok=True)
        night(
            workers := Pretend(accuracy, size=2), script(*changes), gate=write_yaml("g.yaml", gate)
        )
        return {job.length for job in trained(workers, 4)}

    assert lengths(FEW_HEADS) >= {16, 48}
    assert lengths(TWO_HEADS, {"writer.heads": 8, "step_scale": 2}, FEW_HEADS) == {48}


def test_one_that_is_dearer_than_a_best_at_scale_up_ends_unless_it_keeps_more(monkeypatch):
    gate = yaml.safe_load(MICRO.read_text())
    del gate["levels"][1]["start_from"]
    monkeypatch.setattr(experiment, "likeliest_failure", lambda *_: "lookup")

    def ending(bits):
        Path("runs.db").unlink(missing_ok=True)
        monkeypatch.setattr(screening, "capacity", lambda *_: SimpleNamespace(bits=bits))
        dearer = script({"writer.tokens_per_note": 4})
        return night(Pretend(lambda *_: 0.99), dearer, gate=write_yaml("g.yaml", gate)).experiments[
            1
        ]

    stopped = ending(0)
    assert list(stopped.provisional.accuracy) == ["lookup", "longer"]
    assert "at its cost it could not be the best" in stopped.detail
    assert ending(64).provisional.verdict == "scale up"
