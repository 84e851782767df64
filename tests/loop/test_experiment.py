"""The loop's decisions, on made-up scores."""

import shlex
import sqlite3
from contextlib import closing
from inspect import getgeneratorstate
from pathlib import Path
from unittest.mock import patch

import pytest
import yaml

from cogito.api import load_board
from cogito.config.load_design import load_design
from cogito.config.overrides import vary
from cogito.config.versions import job_fingerprint
from cogito.exam.request import make_request
from cogito.loop import resume, supervisor
from cogito.loop.experiment import ExperimentRunner
from cogito.loop.proposers.brief import brief
from cogito.loop.proposers.search import AtRandom, Builtin
from cogito.report.document import report
from cogito.report.loop_summary import summarise_loop
from cogito.report.page import page
from cogito.specs.base import InputError
from cogito.specs.jobs import Failure, SurveyJob, TrainJob
from cogito.specs.loop import Proposal
from cogito.tasks.ingest import prepare
from tests.kit import MICRO, corpus_file, micro_gate, prose_gate, write_yaml
from tests.loop.simulation import Killed, Pretend, journal, night, outcomes, script

builtin, at_random = Builtin().propose, AtRandom().propose
WIDE, FEW_HEADS = {"encoder.reach": 64}, {"writer.heads": 4}


def walled(options, job):
    if options.get("encoder.reach", 99) > 16:
        return 0.99
    return {"accuracy": 0.6, "by_letter": [1.0] * 13 + [0.3] * 19}


@pytest.fixture
def gate():
    return micro_gate("one.yaml", 1)


def test_builtin_mends_a_wall_and_confirms_it_on_what_no_proposer_sees():
    lab = night(Pretend(walled), builtin, exams=4)
    start, wide = lab.experiments
    assert (wide.change, wide.outcome, lab.best) == (WIDE, "new best", wide)
    assert "Wall on copy" in wide.hypothesis and wide.refuted_if
    assert (wide.confirmation.verdict, wide.confirmation.rival_verdict) == ("scale up", "not ready")
    first, confirming = (lab.exam(wide, stage).request for stage in ("gate", "confirm 1"))
    assert (first.stream, first.seeds) == ("selection", (0,))
    assert confirming.stream.startswith("final-") and min(confirming.seeds) >= 2**20
    assert {result.key.level for result in lab.exam(start).results} == {"copy"}
    context = resume.context(journal(), "", False)
    shown = brief(context) + context.model_dump_json()
    assert confirming.stream not in shown and str(confirming.seeds[0]) not in shown
    assert "hidden seeds" not in shown
    assert (
        lab.loop.reason == "the limit of 4 exams is reached"
        and len(list(journal().runs.exams())) == 5  # with the other form of the tasks
    )
    ranked = load_board("micro")
    assert {entry.exam for entry in ranked.entries} == {
        wide.exams["confirm 1"],
        wide.exams["rival 1"],
    }
    html = page(report(lab.exam(wide)), ranked, summarise_loop(journal(), lab.loop))
    assert "encoder.reach=64 (1 to 2) is confirmed" in html and "(provisional)</h1>" in html


@pytest.mark.parametrize(
    ("scores", "outcome"),
    [
        ({0: 0.61}, "no better"),  # within noise, so no confirmation is paid for
        ({0: 0.99}, "unconfirmed"),  # lucky on the seed that proposers see
        ({0: 0.99, 1: 0.99}, "unconfirmed"),  # and on one hidden seed of three
    ],
)
def test_luck_is_not_promoted(gate, scores, outcome):
    def accuracy(options, job):
        seed = job.seed and 1 + job.seed % 3
        return scores.get(seed, 0.6) if options["writer.heads"] == 4 else 0.6

    lab = night(Pretend(accuracy), script(FEW_HEADS), gate=gate)
    assert outcomes(lab) == ["start", outcome] and lab.best.number == 1
    assert len(lab.experiments[1].exams) == (1 if outcome == "no better" else 3)


def test_a_lead_on_a_level_that_does_not_count_is_no_lead(gate):
    workers = Pretend(walled)
    workers.controls = 0.3
    assert outcomes(night(workers, script(WIDE), gate=gate)) == ["start", "no better"]


def test_a_new_best_gets_its_parent_with_each_change_alone(gate):
    lab = night(Pretend(walled), script(WIDE | FEW_HEADS), gate=gate)
    controls = [(x.parent, x.change, x.proposer) for x in lab.experiments[2:]]
    assert controls == [(1, WIDE, "control"), (1, FEW_HEADS, "control")]
    assert outcomes(lab) == ["start", "new best", "no better", "no better"]


def test_at_scale_up_only_a_cheaper_design_wins_or_a_better_one_that_is_no_dearer(gate):
    scores = {4: 0.99, 8: 0.9, 16: 0.89, 32: 0.8}
    changes = ({"writer.tokens_per_note": n} for n in (4, 32, 16))
    workers = Pretend(lambda options, job: scores[options["writer.tokens_per_note"]])
    lab = night(workers, script(*changes), gate=gate)
    assert outcomes(lab) == ["start", "no better", "no better", "new best"]


def test_scale_up_earns_the_next_sizes_while_they_fit_the_time(gate):
    lab = night(Pretend(lambda *_: 0.99), script(), gate=gate, hours=0.01)
    larger = lab.best.larger
    assert larger["tiny"] == "scale up" and larger["5m"].startswith("not run: it needs about")
    assert any("--size 5m" in line for line in summarise_loop(journal(), lab.loop).next)


def test_failures_are_recorded_as_what_they_are_and_then_it_pauses(gate, monkeypatch):
    monkeypatch.setattr(supervisor, "FIRST_PAUSE_SECONDS", 0.01)
    endings = {1: "crashed", 2: "timed out", 4: "out of memory", 16: "diverged"}

    def accuracy(options, job):
        ending = endings.get(options["writer.heads"])
        return Failure(outcome=ending, detail="planted") if ending else walled(options, job)

    lab = night(Pretend(accuracy), script(*({"writer.heads": n} for n in endings), WIDE), gate=gate)
    assert outcomes(lab) == ["start", *endings.values(), "new best"]
    assert [line[-7:] for line in lab.said if "Pausing" in line] == ["0.01 s.", "0.02 s."]


@pytest.mark.parametrize("size", [1, 3])
def test_killed_again_and_again_it_does_each_job_once_and_ends_the_same(gate, size):
    done = []
    for _ in range(60):
        workers = Pretend(walled, size, lives=7)
        try:
            lab = night(workers, script(FEW_HEADS, WIDE), gate=gate)
            break
        except Killed:
            assert journal().loops()[0].state == "stopped"
        finally:
            done += [job_fingerprint(job) for job in workers.done if isinstance(job, TrainJob)]
    assert outcomes(lab) == ["start", "no better", "new best"]
    with closing(sqlite3.connect("runs.db")) as connection:
        stored = [row[0] for row in connection.execute("SELECT fingerprint FROM trial")]
    assert sorted(stored) == sorted(set(done)) == sorted(done) and len(done) > 15


def test_a_changed_gate_is_refused_until_a_new_loop_is_asked_for(gate):
    def edit(context):
        micro_gate(gate, 1, steps=151)
        return script(WIDE)(context)

    for proposer in (edit, builtin):  # while it runs, and when it is resumed
        with pytest.raises(InputError, match="the gate micro has changed"):
            night(Pretend(walled), proposer, gate=gate)
    assert [x.outcome for x in journal().experiments(journal().loops()[0])] == ["start", None]
    assert resume.find(journal(), load_design("notes"), gate, new=True) is None


def test_an_ended_loop_goes_on_with_a_fresh_budget_and_keeps_to_its_limits(gate):
    def flat_line(*_):
        return 0.5

    assert len(night(Pretend(flat_line), at_random, gate=gate, exams=3).experiments) == 3
    lab = night(Pretend(flat_line), builtin, gate=gate, exams=9)
    assert (len(lab.experiments), lab.loop.spent.exams) == (12, 9)
    assert len({x.design.fingerprint for x in lab.experiments}) == 12
    steps, leaps = (
        [len(x.change) for x in lab.experiments if w in x.hypothesis] for w in ("A step", "leap")
    )
    assert max(steps) <= 2 < min(leaps) and "leap" not in str(lab.experiments[:7])
    assert night(Pretend(flat_line), builtin, gate=gate, hours=1e-9).loop.reason == "its time is up"
    lab = night(Pretend(flat_line), builtin, gate=gate, disk_bytes=1000)
    assert "disk limit" in lab.loop.reason
    assert len(list(Path("runs").glob("*.safetensors"))) == 4  # the best's, and the controls'


def test_the_options_of_ict_and_of_a_users_own_design_are_searched():
    lab = night(Pretend(lambda *_: 0.5), script(), gate=micro_gate("g.yaml", 1))
    context = resume.context(journal(), "", False, lab.loop)

    def tried(design):
        best = context.best.model_copy(update={"design": design, "provisional": None})
        history, keys = (best,), set()
        while len(history) < 12:
            view = context.model_copy(update={"best": best, "history": history})
            if not (found := builtin(view)):
                break
            history += (best.model_copy(update={"design": found.design}),)
            keys |= {k for k, v in found.design.options.items() if v != design.options.get(k)}
        return keys, len(history)

    assert tried(load_design("ict-dense")) == ({"window", "period", "training"}, 12)
    assert tried(load_design("mamba2", ["search={state_size: [16, 32, 64]}"])) == (
        {"state_size"},
        3,
    )
    with pytest.raises(InputError, match=r"search: .*Did you mean 'heads'"):
        resume.check_search(load_design("cells", ["search={writer.haeds: [2]}"]))


def test_a_loop_on_a_corpus_gives_commands_that_sit_the_same_gate():
    gate, text = prose_gate("g.yaml"), prepare([corpus_file()], None)
    workers = Pretend(walled)
    lab = night(workers, script(WIDE), gate=gate, corpus=text)
    Path("corpus.txt").unlink()
    assert {job.task.corpus for job in workers.done} == {text}
    _, _, design, *words = shlex.split(lab.exam(lab.experiments[1]).request.command)
    named = dict(zip(words[::2], words[1::2], strict=True))
    again = make_request(design, named["--gate"], corpus=[named["--corpus"]])
    assert again.gate.fingerprint == lab.loop.gate_fingerprint and text in again.command
    assert resume.find(journal(), None, None, False, "0" * 64) is None
    with pytest.raises(InputError, match="the corpus 000000000000 is not in"):
        make_request(design, gate, corpus=["0" * 64])


def test_a_higher_verdict_is_confirmed_however_small_its_mean_lead():
    def accuracy(options, job):
        return {4: 0.79, 8: 0.745}[options["writer.heads"]] if job.length == 160 else 0.99

    lab = night(Pretend(accuracy), script(FEW_HEADS))
    assert outcomes(lab) == ["start", "new best"] and not lab.best.confirmation.gap.wins


def test_a_lead_does_not_buy_the_loss_of_a_level():
    gate = yaml.safe_load(MICRO.read_text())
    gate["levels"][2] |= {"weights_of": "copy"}

    def accuracy(options, job):
        scores = {4: {48: 0.7, 160: 0.3}, 8: {48: 0.3, 160: 0.99}}
        return scores[options["writer.heads"]].get(job.length, 0.99)

    lab = night(Pretend(accuracy), script(FEW_HEADS), gate=write_yaml("g.yaml", gate))
    assert outcomes(lab) == ["start", "unconfirmed"]
    assert "It does not pass longer" in lab.experiments[1].detail


def test_a_proposal_that_cannot_be_applied_by_halves_ends_no_loop():
    ledger, tokens = load_design("ledger"), load_design("memory-tokens")
    resume.store(journal(), loop := resume.plan(ledger, None))
    note = {"hypothesis": "h", "refuted_if": "r", "proposer": "test"}
    change = journal().add(loop, Proposal(design=tokens, parent=1, **note)).change
    assert change["memory.kind"] == "tokens" and change["fidelity"] == 0
    assert vary(ledger, change).fingerprint == tokens.fingerprint


def test_a_proposal_that_is_refused_gives_way_to_builtin(gate):
    def backbone(context):
        found = script(WIDE)(context)
        return found and found.model_copy(update={"design": load_design("ledger-lora")})

    lab = night(Pretend(lambda *_: 0.5), backbone, gate=gate, exams=2)
    assert outcomes(lab) == ["start", "no better"] and "backbone" in lab.experiments[1].fallback


def test_values_added_to_the_search_are_used_when_the_loop_goes_on(gate):
    def heads(*values, named=True):
        write_yaml(
            "d.yaml", {"name": "d", "student": "notebook", "search": {"writer.heads": values}}
        )
        start = "d.yaml" if named else None
        lab = night(Pretend(lambda *_: 0.5), builtin, start, gate)
        return [x.design.options["writer"]["heads"] for x in lab.experiments]

    assert heads(8, 4) == [8, 4]
    assert heads(8, 4, 2) == [8, 4, 2]
    assert heads(8, 4, 2, 1, named=False) == [8, 4, 2, 1]


def test_a_larger_size_gets_the_precision_and_the_card_that_its_own_exam_would(gate):
    class HasBf16(Pretend):
        def answer(self, job):
            found = super().answer(job)
            bf16 = isinstance(job, SurveyJob)
            return found.model_copy(update={"precision": "bfloat16"}) if bf16 else found

        def submit(self, key, job, weights, limit, large):
            if isinstance(job, TrainJob):
                seen.add((job.size.name, job.precision, large))
            super().submit(key, job, weights, limit, large)

    seen = set()
    with patch("cogito.specs.exam.SMALL_TRIAL", 512 * 7 * 10**6):
        night(HasBf16(lambda *_: 0.99), script(), gate=gate, hours=0.2)
    assert {
        ("micro", "float32", False),
        ("5m", "bfloat16", False),
        ("10m", "bfloat16", True),
    } < seen


def test_a_loop_that_ends_leaves_no_experiment_suspended(gate, monkeypatch):
    begun, activity = [], ExperimentRunner.activity
    monkeypatch.setattr(
        ExperimentRunner, "activity", lambda self: begun.append(activity(self)) or begun[-1]
    )
    with pytest.raises(Killed):
        night(Pretend(walled, lives=2), builtin, gate=gate)
    assert [getgeneratorstate(x) for x in begun] == ["GEN_CLOSED"]
