"""Real exams, through the command line. They share one database, and so their controls."""

import shutil
import signal
import subprocess
from pathlib import Path

import pytest

import cogito as api
from tests.kit import (
    COMMAND,
    MICRO,
    PLANTED,
    alive,
    cogito,
    cogito_json,
    descendants,
    inline,
    micro_gate,
    planted_file,
)


@pytest.fixture(scope="module")
def first(tmp_path_factory):
    """An exam of cells that was killed part of the way, then run again."""
    folder = tmp_path_factory.mktemp("first")
    arguments = ["exam", "cells", "--gate", str(MICRO), "--db", str(folder / "runs.db")]
    with subprocess.Popen([*COMMAND, *arguments], stderr=subprocess.PIPE, text=True) as process:
        seen = [next(line for line in process.stderr if line.startswith("copy,")) for _ in "1234"]
        workers = descendants(process.pid)
        process.send_signal(signal.SIGKILL)
    killed = cogito_json("show", "last", *arguments[-2:])
    return folder, cogito_json(*arguments), killed, seen, workers


@pytest.fixture
def exam(first):
    shutil.copytree(first[0], ".", dirs_exist_ok=True)
    return first[1]


def sit(design, *more, gate=MICRO):
    """On one worker, since each takes seconds to load torch. The first exam has several."""
    return cogito_json("exam", design, "--gate", gate, "--workers", 1, *more)


def arms(exam, name):
    return [level["arms"][name] for level in exam["levels"]]


def test_cells_earns_scale_up(exam):
    assert (exam["design"], exam["gate"], exam["verdict"]) == ("cells", "micro", "scale up")
    for level in exam["levels"]:
        assert level["counts"] and level["passed"]
        arm = level["arms"]["candidate"]
        low, high = arm["intervals"]["accuracy"]
        assert level["floor"] < low <= arm["accuracy"] <= high
        assert 0 < arm["bits"] <= level["prize_bits"] == 6
        assert level["arms"]["no-memory"]["accuracy"] < 0.4
    assert cogito_json("show", exam["id"]) == exam
    assert len(list(Path("runs").glob("*.safetensors"))) == 2 * (4 + 1)  # two seeds of cells


def test_an_interrupted_exam_goes_on_where_it_stopped(first, exam):
    _, _, killed, seen, workers = first
    assert (killed["id"], killed["verdict"], len(seen)) == (exam["id"], None, 4)
    for name, arm in killed["levels"][0]["arms"].items():  # to the second, so none was run again
        assert arm["seeds"] == exam["levels"][0]["arms"][name]["seeds"][:1]
    assert [listed["verdict"] for listed in cogito_json("verdicts")] == ["scale up"]
    assert not alive(workers)


def test_no_memory_is_not_ready_and_the_controls_are_reused(exam):
    printed = cogito("exam", "no-memory", "--gate", MICRO, "--workers", 1)
    assert "Verdict: not ready" in printed.stdout and "reused" in printed.stdout
    assert "\x1b" not in printed.stdout + printed.stderr
    assert max(map(len, printed.stdout.splitlines())) <= 80
    second = cogito_json("show", "last")
    assert [arm | {"reused": False, "seeds": 0} for arm in arms(second, "full-attention")] == [
        arm | {"seeds": 0} for arm in arms(exam, "full-attention")
    ]
    assert all(arm["reused"] for arm in arms(second, "uncompressed"))
    assert [arm["outcome"] for arm in arms(second, "candidate")] == [
        "finished",
        "not run",
        "not run",
    ]
    gap = cogito_json("compare", "last", exam["id"])["levels"][0]
    assert gap["ahead"] == "second" and gap["difference"] > 0.5


def test_a_task_that_leaks_its_answer_is_invalid():
    found = sit(
        "cells", gate=micro_gate("g.yaml", 1, task=f"{PLANTED}:LeakyCopy", steps=40, races=False)
    )
    assert found["verdict"] == "invalid" and "copy leaks" in found["reasons"][0]


def test_a_budget_too_small_for_full_attention_is_inconclusive():
    found = sit("cells", gate=micro_gate("g.yaml", steps=2, races=False))
    assert found["verdict"] == "inconclusive" and "full-attention failed" in found["reasons"][0]


@pytest.mark.parametrize("name", ["SeesNextToken", "KeepsBookOnItself"])
def test_an_unsound_student_is_invalid_and_fails_its_check(exam, name):
    assert sit(planted_file(name))["verdict"] == "invalid"
    assert cogito_json("check", planted_file(name), status=1)["faults"]


def test_rereading_the_raw_book_passes_every_level_and_still_does_not_scale_up(exam):
    found = sit(planted_file("Rereader"))
    assert all(level["passed"] for level in found["levels"])
    assert found["verdict"] == "promising"
    assert "raw tokens" in found["reasons"][0] and "read's operations" in found["reasons"][1]


def test_returning_any_value_regardless_of_the_key_fails_keyed_recall(exam):
    keyed = (
        "  - {name: keyed, task: keyed, options: {facts: 4, letters: 1, key_letters: 1},\n"
        "     length: 16, prize_bits: 2, start_from: copy, recipe: {races: false}}\n"
    )
    Path("g.yaml").write_text(MICRO.read_text().split("  - {name: longer")[0] + keyed)
    found = sit(planted_file("AnyValue"), gate="g.yaml")
    assert [(x["counts"], x["passed"]) for x in found["levels"]] == [(True, True)] * 2 + [
        (True, False)
    ]
    assert found["verdict"] == "promising" and "keyed is failed" in found["reasons"][0]


@pytest.mark.parametrize(
    ("trouble", "outcome", "detail"),
    [
        ("raises", "crashed", "planted.py, line"),
        ("dies", "crashed", "(`os.abort()`)"),
        ("hangs", "timed out", "no progress for 4 s from Troubled in `write`, at "),
        ("hoards", "out of memory", "allocate"),
    ],
)
def test_an_accident_is_an_outcome_and_never_a_score(exam, trouble, outcome, detail):
    patience = ["--timeout", 4] if trouble == "hangs" else []
    found = sit(planted_file("Troubled", trouble=trouble), "--level", "copy", *patience)
    arm = arms(found, "candidate")[0]
    assert (found["verdict"], arm["outcome"], arm["accuracy"]) == ("inconclusive", outcome, None)
    assert detail in arm["detail"] and "cogito/trial" not in arm["detail"]


def test_stretch_retrains_lost_weights_and_stops_an_arm_at_the_floor(exam):
    shutil.rmtree("runs")
    found = cogito_json("stretch", "last", "--to", 400, "--arm", "candidate", "--arm", "no-memory")
    assert [level["length"] for level in found["levels"]] == [96, 192, 384, 400]
    assert all(
        arm["accuracy"] > 0.8 and arm["cost"]["peak_bytes"] for arm in arms(found, "candidate")
    )
    assert [arm["outcome"] for arm in arms(found, "no-memory")] == ["finished"] + ["not run"] * 3
    after = cogito_json("show", "last")
    assert (after["levels"], after["stretches"]) == (exam["levels"], found["levels"])


def test_a_dry_run_tells_what_is_stored_and_stores_nothing(exam):
    before = Path("runs.db").read_bytes()
    trials = sit("notes", "--dry-run")["trials"]
    assert {(t["arm"] == "candidate", t["stored"], t["seconds"] > 0) for t in trials} == {
        (True, False, True),
        (False, True, False),
    }
    assert Path("runs.db").read_bytes() == before


def test_the_python_interface_and_fresh(exam):
    again = api.run_exam("cells", MICRO, levels="copy", fresh=True, quiet=True)
    assert not any(arm.reused for arm in again.levels[0].arms.values())
    assert again.levels[0].arms["candidate"].bits == arms(exam, "candidate")[0]["bits"]
    assert again.verdict == "inconclusive" and "lookup was not run" in again.reasons[0]
    assert api.load_exam() == again
    with pytest.raises(api.InputError, match=r"writer\.haeds"):
        api.run_exam("cells", options={"writer.haeds": 2})


@pytest.mark.parametrize("kind", ["student", "mixer"])
def test_a_new_design_works_as_written(exam, kind):
    cogito("new", "my-idea", "--kind", kind)
    found = sit("my-idea")
    assert found["levels"][0]["passed"] and found["wiring"]["read"]
    # At this size `uncompressed` reads in one layer, and the starter in two.
    why = {"student": "operations are 100% of", "mixer": "holds the book's raw tokens"}[kind]
    assert found["verdict"] == "promising" and why in found["reasons"][0]
    assert all(level["passed"] for level in found["levels"])
    assert "exists" in cogito("new", "my-idea", status=2).stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["cell"], "Did you mean 'cells'"),
        (["cells", "--gate", "quik"], "Did you mean 'quick'"),
        (["cells", "--level", "lokup"], "Did you mean 'lookup'"),
        (["cells", "--size", "7b"], "Use one of: tiny"),
        (["cells", "--seeds", "0"], "from 1 to 100"),
        (["cells", "--set", "adress=content"], "Did you mean 'address'"),
        (["cells", "--set", "address=near"], "should be 'content', 'position' or 'context'"),
        (["cells", "--gate", MICRO, "--set", "writer.tokens_per_note=7"], "Use a power of two"),
        (["cells", "--gate", MICRO, "--device", "tpu"], "Use cpu"),
        (["cells", "--gate", "short.yaml"], "Make it at least 6"),
        (["cells", "--gate", "prize.yaml"], "Mend the prize"),
        (["cells", "--gate", "state", "--level", "mod7"], "cells cannot sit a gate of empty books"),
        (["cells", "--stream", "training"], "give selection, final or"),
        (["cells", "--gate", "unfit.yaml"], "the control full-attention has"),
        (["Troubled.yaml", "--gate", MICRO], "Did you mean 'trouble'"),
    ],
)
def test_bad_input_exits_2_and_writes_nothing(arguments, message):
    micro_gate("short.yaml", length=4)
    micro_gate("prize.yaml", options={"letters": 2})
    Path("unfit.yaml").write_text(MICRO.read_text().replace("36K", "60"))
    planted_file("Troubled", truble="dies")
    before = sorted(Path().iterdir())
    assert message in inline("exam", *arguments, "--workers", 1, status=2)
    assert sorted(Path().iterdir()) == before
