"""What the tests share: commands, files and jobs."""

import io
import json
import pickle
import subprocess
import sys
import time
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import replace
from functools import cache
from pathlib import Path
from unittest.mock import patch

import pytest
import torch
import yaml

from cogito.cli.main import main
from cogito.config.load_design import load_design
from cogito.config.snapshot import find_code
from cogito.execution.executor import Executor, to_stderr
from cogito.specs.jobs import TrainJob
from cogito.tasks.ingest import prepare
from cogito.tasks.load_gate import load_gate
from cogito.tasks.task import Random
from cogito.trial.hardware import WorkerContext
from cogito.trial.worker import perform

FIXTURES = Path(__file__).parent / "fixtures"
MICRO, PLANTED = FIXTURES / "micro.yaml", FIXTURES / "planted.py"
CPU = WorkerContext(torch.device("cpu"))
COMMAND = [sys.executable, "-m", "cogito"]


class Inline(Executor):
    """Real jobs, run in this process, which has loaded torch already."""

    size, echo = 1, staticmethod(to_stderr)

    def __init__(self, *_):
        self.waiting = {}

    def __exit__(self, *_):
        pass

    def warm(self, workers):
        pass

    def submit(self, key, job, weights, limit, large):
        self.waiting[key] = pickle.loads(pickle.dumps(job)), weights

    def cancel(self, key):
        del self.waiting[key]

    def poll(self):
        for key in list(self.waiting):
            job, weights = self.waiting.pop(key)
            with redirect_stdout(sys.stderr):
                news = perform(job, replace(CPU, weights=weights))
            yield key, news
            return
        time.sleep(0.01)


def inline(*arguments, status=0):
    """A command's JSON, or its error, with no process started."""
    with (
        patch("cogito.execution.local.LocalExecutor", Inline),
        patch("cogito.execution.fork_server.ForkServer"),
        patch("cogito.loop.experiment.SIZES", {}),  # or a loop's best would sit the larger sizes
    ):
        done = cogito(*arguments, "--json", status=status, here=True)
    return json.loads(done.stdout) if done.stdout else done.stderr


def _here(words):
    out, errors = io.StringIO(), io.StringIO()
    with (
        patch.object(sys, "argv", ["cogito", *words]),
        patch("signal.signal"),
        redirect_stdout(out),
        redirect_stderr(errors),
        pytest.raises(SystemExit) as ending,
    ):
        main()
    return subprocess.CompletedProcess(words, ending.value.code, out.getvalue(), errors.getvalue())


def cogito(*arguments, status=0, here=False):
    """A command that may train is a process of its own. The rest run here, a second sooner."""
    words = list(map(str, arguments))
    if here or words[0] not in ("exam", "stretch", "loop", "submit") or "--no-wait" in words:
        done = _here(words)
    else:
        pipes = {"capture_output": True, "text": True}
        done = subprocess.run([*COMMAND, *words], timeout=240, check=False, **pipes)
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


def pocket_gate(path="pocket.yaml", **recipe):
    """One level, which a full-attention student of 8K parameters learns in a second."""
    size = {"name": "pocket", "parameters": "8K", "width": 16, "heads": 2, "layers": 2}
    level = {"name": "copy", "role": "basic", "task": "copy", "options": {"letters": 2}}
    recipe = (
        yaml.safe_load(MICRO.read_text())["recipe"]
        | dict.fromkeys(("matrix_step", "other_step"), 0.04)
        | recipe
    )
    gate = {"name": "pocket", "sizes": [size | {"encoder_width": 16, "window": 16}]}
    gate |= {"controls": {"uncompressed": None}, "rules": {"cost_limit": None}, "recipe": recipe}
    return write_yaml(
        path, gate | {"levels": [level | {"length": 8, "prize_bits": 4, "books": 32}]}
    )


def write_files(files):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)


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


def prose_gate(path, levels=2, **recipe):
    """The micro gate's size and recipe, on a planted sentence and then on the next token."""
    gate = yaml.safe_load(MICRO.read_text())
    fact = {"task": "prose", "options": {"letters": 2, "sentence": "K {name} {value}!"}}
    gate["recipe"] |= recipe
    gate["levels"] = [
        {"name": "fact", "role": "basic", "length": 24, "prize_bits": 6, "books": 64} | fact,
        {"name": "next", "role": "reported", "task": "next-token", "length": 128, "books": 8}
        | {"prize_bits": 24, "weights_of": "fact"},
    ][:levels]
    return write_yaml(path, gate)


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
    student = find_code("student", f"{PLANTED}:{name}", FIXTURES)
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
