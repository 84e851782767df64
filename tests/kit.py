"""Builders that the tests share: files, jobs, and made-up exams with chosen scores."""

import json
import subprocess
import sys
import time
from datetime import UTC, datetime
from functools import cache
from pathlib import Path

import torch
import yaml

from cogito.exam.request import audit_levels, make_request
from cogito.exam.verdict import judge
from cogito.specs.code import Code
from cogito.specs.design import load_design
from cogito.specs.exam import Exam, Result
from cogito.specs.jobs import TrainJob
from cogito.specs.results import Cost, Figures, Fit, Hardware, Intervals, Point, Score, Trial, Try
from cogito.store.runs import new_id
from cogito.tasks.corpus import prepare
from cogito.tasks.ladder import load_gate
from cogito.tasks.task import Random
from cogito.trial.hardware import Desk

FIXTURES = Path(__file__).parent / "fixtures"
MICRO, PLANTED = FIXTURES / "micro.yaml", FIXTURES / "planted.py"
CPU = Desk(torch.device("cpu"))
COMMAND = [sys.executable, "-m", "cogito"]


def cogito(*arguments, status=0):
    done = subprocess.run(
        [*COMMAND, *map(str, arguments)], capture_output=True, text=True, timeout=240, check=False
    )
    assert done.returncode == status, done.stderr + done.stdout
    assert "Traceback" not in done.stderr
    return done


def cogito_json(*arguments, status=0):
    return json.loads(cogito(*arguments, "--json", status=status).stdout)


def write_yaml(path, data):
    Path(path).write_text(yaml.safe_dump(data, sort_keys=False))
    return str(path)


def micro_gate(path, levels=3, **changes):
    """The micro gate's first levels. A change goes to the recipe, or else to the first level."""
    gate = yaml.safe_load(MICRO.read_text())
    gate["levels"] = gate["levels"][:levels]
    for key, value in changes.items():
        (gate["recipe"] if key in gate["recipe"] else gate["levels"][0])[key] = value
    return write_yaml(path, gate)


@cache
def made_up_text(words=40_000):
    """Sentences of recurring words. The same on any machine."""
    random = Random(0)
    letters = [*"etaon"]
    lexicon = ["".join(random.choice(letters, random.randint(2, 9))) for _ in range(600)]
    lexicon[::12] = [f"{word}é." for word in lexicon[::12]]
    return " ".join(lexicon[n] for n in random.randint(600, size=words) ** 2 // 600)


def corpus_file(path="corpus.txt"):
    Path(path).write_text(made_up_text(), encoding="utf-8")
    return path


def gate_with_corpus(name):
    return load_gate(name, prepare([corpus_file()], None) if name == "prose" else None)


def tiny_backbone(kind, folder="backbone"):
    """A random model, saved as the hub would give it, with a tokenizer of single characters."""
    import tokenizers
    import transformers

    sizes = {"hidden_size": 32, "num_hidden_layers": 4, "num_attention_heads": 2}
    sizes |= {"intermediate_size": 64, "vocab_size": 100, "initializer_range": 0.2}
    ends = dict.fromkeys(("bos_token_id", "eos_token_id"))
    torch.manual_seed(0)
    config = transformers.AutoConfig.for_model(kind, **sizes, **ends, pad_token_id=0)
    transformers.AutoModelForCausalLM.from_config(config).save_pretrained(folder)
    vocabulary = {chr(code): code - 32 for code in range(32, 127)}
    tokenizer = tokenizers.Tokenizer(tokenizers.models.BPE(vocabulary, []))
    transformers.PreTrainedTokenizerFast(tokenizer_object=tokenizer).save_pretrained(folder)
    return str(Path(folder).absolute())


def planted_file(name, **options):
    return write_yaml(
        f"{name}.yaml", {"name": name, "student": f"{PLANTED}:{name}", "options": options}
    )


def planted(name):
    student = Code.find("student", f"{PLANTED}:{name}", {}, FIXTURES)
    return load_design("no-memory").model_copy(update={"student": student})


def train_job(design, gate=MICRO, level="copy", pass_line=0.75, seed=0, **recipe):
    gate = load_gate(str(gate))
    level = gate.level(level)
    return TrainJob(
        design=load_design(design) if isinstance(design, str) else design,
        task=level.task,
        length=level.length,
        seed=seed,
        precision="float32",
        size=gate.sizes[0],
        **level.tokens,
        recipe=level.recipe.model_copy(update=recipe),
        pass_line=pass_line,
    )


def made_figures(accuracy, by_letter=None, by_depth=None, bits=None, by_book=None, **more):
    by_letter, by_depth = by_letter or [accuracy] * 32, by_depth or [accuracy] * 5
    bits = 64 * max(0, accuracy - 0.25) / 0.75 if bits is None else bits

    def around(value):
        return value - 0.02, value + 0.02

    return Figures(
        **more,
        accuracy=accuracy,
        exact=accuracy**8,
        bits=bits,
        by_letter=by_letter,
        by_depth=by_depth,
        by_book=by_book or [accuracy] * 64,
        intervals=Intervals(
            accuracy=around(accuracy),
            exact=around(accuracy**8),
            bits=around(bits),
            by_letter=list(map(around, by_letter)),
            by_depth=list(map(around, by_depth)),
        ),
    )


def made_cost(length, size, operations, **changes):
    fields = {
        "notebook_bytes": size * length,
        "read_operations": 1000 + operations * length,
        "bytes_per_token": size,
        "operations_per_token": operations,
        "peak_bytes": 1,
        "holds_book": False,
    }
    return Cost(**fields | changes)


RATES = {
    "candidate": 20,
    "written-state": 1,
    "no-ledger": 400,
    "full-attention": 400,
    "uncompressed": 100,
    "no-memory": 0,
}


@cache
def _asked(gate, seeds, sizes):
    request = make_request("cells", gate, sizes=sizes, seeds=seeds)
    return request, audit_levels(request.gate, request.gate.levels)


def made_exam(change=lambda seat: {}, gate="quick", seeds=None, sizes=(), name=None, **fields):
    """An exam that earns `scale up`, but for what `change` returns for a seat.

    None drops the seat. Else a dict may give outcome, parameters, curve, cost, or any figure.
    """
    request, audits = _asked(gate, seeds, sizes)
    if name:
        design = request.design.model_copy(update={"name": name, "options": {"name": name}})
        request = request.model_copy(update={"design": design})
    results = [
        _made_result(request, seat, **wanted)
        for seat in request.seats
        if (wanted := change(seat)) is not None
    ]
    hardware = Hardware(devices=["cpu"], name="none", precision="float32", torch="2")
    now = datetime.now(UTC)
    exam = Exam(
        id=new_id(10),
        created=now,
        first_started=now,
        request=request,
        hardware=hardware,
        audits=audits,
        results=sorted(results, key=lambda result: result.seat),
        **fields,
    )
    return exam.model_copy(update={"verdict": judge(exam)})


def _made_result(request, seat, outcome="finished", parameters=None, curve=None, cost=None, **figs):
    size, length = request.size(seat.size), request.gate.level(seat.level).length
    fit = Fit(shape=size.shape(8), parameters=parameters or size.parameters)
    if outcome != "finished":
        return Result(seat=seat, trial_id=new_id(20), trial=Trial(outcome=outcome, fit=fit))
    figs.setdefault("accuracy", 0.25 if seat.arm == "no-memory" else 0.99)
    points = [
        Point(step=step, length=length, loss=1, accuracy=accuracy)
        for step, accuracy in (curve or {50: figs["accuracy"]}).items()
    ]
    tried = Try(
        step_scale=1, steps=points[-1].step, extended=False, seconds=1, selection=1, curve=points
    )
    rate = RATES[seat.arm]
    cost = made_cost(length, **{"size": rate, "operations": rate} | (cost or {}))
    return Result(
        seat=seat,
        trial_id=new_id(20),
        trial=Trial(outcome=outcome, fit=fit, tries=[tried], chosen=0, weights="0" * 64),
        score_id=new_id(20),
        score=Score(outcome=outcome, figures=made_figures(**figs), cost=cost, seconds_per_book=1),
    )


def only(level=None, arm="candidate", seed=None, size=None, drop=False, **wanted):
    """A `change` for the seats that match."""

    def change(seat):
        pairs = zip((size, level, seed, arm), seat, strict=True)
        if all(asked in (None, value) for asked, value in pairs):
            return None if drop else dict(wanted)
        return {}

    return change


def both(first, second):
    return lambda seat: None if None in (pair := (first(seat), second(seat))) else pair[0] | pair[1]


def store(runs, *exams):
    """Save made-up exams, with their trials and scores."""
    from cogito.store.runs import save_exam, work_row

    with runs.database.session(write=True) as session:
        seen = set()
        for exam in exams:
            for result in exam.results:
                for key, value in (
                    (result.trial_id, result.trial),
                    (result.score_id, result.score),
                ):
                    if key and key not in seen:
                        seen.add(key)
                        session.add(work_row(key, exam.created, key, value))
            save_exam(session, exam)


def descendants(pid):
    lists = Path(f"/proc/{pid}/task").glob("*/children")
    children = [child for path in lists for child in _proc(path).split()]
    return children + [below for child in children for below in descendants(child)]


def alive(pids, patience=20):
    """Those that are still running, once they have had time to end."""
    deadline = time.monotonic() + patience
    while True:
        states = {pid: _proc(Path(f"/proc/{pid}/stat")) for pid in pids}
        left = [pid for pid, state in states.items() if state and ") Z " not in state]
        if not left or time.monotonic() > deadline:
            return left
        time.sleep(0.05)


def _proc(path):
    try:
        return path.read_text()
    except OSError:
        return ""
