"""What an exam plans and stores, with workers that train nothing."""

from pathlib import Path

import pytest
import yaml

from cogito.exam.request import make_request
from cogito.exam.runner import run_exam
from cogito.exam.stretch import stretch, stretched_levels
from cogito.specs.jobs import SurveyJob, TrainJob
from cogito.specs.results import Hardware
from cogito.store.runs import Runs
from tests.kit import MICRO, corpus_file, prose_gate, write_yaml
from tests.loop.simulation import Pretend


def sat(workers=None, gate=MICRO, **asked):
    request, path = make_request("cells", str(gate), **asked), Path("runs.db").absolute()
    return run_exam(request, path, workers or Pretend(lambda *_: 0.99), None, print), Runs(path)


def stretched(exam, runs, length, arm, books=None):
    levels = stretched_levels(exam, None, length, length, books)
    return stretch(exam, levels, [arm], runs, Pretend(lambda *_: 0.99), None, print)


def added(exam):
    return {(r.key.level, r.key.arm) for r in exam.results if "@" in r.key.level}


def test_stretches_that_began_together_keep_each_others_scores():
    exam, runs = sat()
    for length, arm in ((96, "candidate"), (192, "candidate"), (96, "uncompressed")):
        stretched(exam, runs, length, arm)  # each from the exam as it was before any of them
    whole = runs.exam(exam.id)
    assert added(whole) == {
        ("lookup@96", "candidate"),
        ("lookup@96", "uncompressed"),
        ("lookup@192", "candidate"),
    }
    assert whole.verdict == exam.verdict and set(exam.results) < set(whole.results)
    fewer = stretched(exam, runs, 96, "candidate", books=8)
    assert added(fewer) == {("lookup@96", "candidate"), ("lookup@192", "candidate")}
    assert [level.books for level in fewer.stretches] == [8, 64] and fewer == runs.exam(exam.id)


def test_a_slower_twin_of_a_command_does_not_undo_the_finished_exam():
    exam, runs = sat()
    whole = stretched(exam, runs, 96, "candidate")
    for late in (exam.model_copy(update={"verdict": None, "results": ()}), exam):
        runs.save(late)
        assert runs.exam(exam.id) == whole


def test_a_level_that_has_no_pass_gets_no_second_try():
    gate = yaml.safe_load(Path(prose_gate("g.yaml")).read_text())
    gate["levels"][1]["start_from"] = gate["levels"][1].pop("weights_of")
    workers, asked = Pretend(lambda *_: 0.99), {"corpus": [corpus_file()], "arms": ["candidate"]}
    sat(workers, write_yaml("g.yaml", gate), finish=True, **asked)
    lines = [job.pass_line for job in workers.done if isinstance(job, TrainJob)]
    assert lines[0] > 0.7 and lines[1:] == [None]


@pytest.mark.parametrize(
    ("device", "size", "precision"),
    [("cpu", "tiny", "float32"), ("cpu", "5m", "bfloat16"), ("cuda:0", "tiny", "bfloat16")],
)
def test_a_cpu_keeps_bf16_for_the_sizes_that_gain_by_it(device, size, precision):
    class HasBf16(Pretend):
        def answer(self, job):
            if isinstance(job, SurveyJob):
                return Hardware(devices=[device], name="none", precision="bfloat16", torch="2")
            return super().answer(job)

    workers = HasBf16(lambda *_: 0.99)
    exam, _ = sat(workers, "standard", sizes=[size], levels=["learns"], arms=["candidate"])
    assert {job.precision for job in workers.done} == {exam.hardware.precision} == {precision}
